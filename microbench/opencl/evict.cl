// Reads a buffer larger than the caches. Reading leaves no dirty lines for the timed kernel to
// write back. The store keeps the loads alive; random data all but never triggers it.
kernel void evict(global uint4 *filler) {
    uint4 word = filler[get_global_id(0)];
    if ((word.x ^ word.y) == 0x9e3779b9u && (word.z ^ word.w) == 0x85ebca6bu)
        filler[get_global_id(0)].x = 0;
}

// Data that can't be compressed or left unmapped.
kernel void fill(global uint4 *filler) {
    uint4 x = ((uint)get_global_id(0) * 4 + (uint4)(1, 2, 3, 4)) * 2654435761u;
    filler[get_global_id(0)] = (x ^ (x >> 15)) * 2246822519u;
}
