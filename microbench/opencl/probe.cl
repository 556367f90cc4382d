// Takes time in proportion to `steps`, and gives an answer that the host can check.
kernel void probe(global uint *out, uint steps) {
    uint x = 1;
    for (uint i = 0; i < steps; i++)
        x = (x ^ (x >> 7)) * 2654435761u;
    *out = x;
}
