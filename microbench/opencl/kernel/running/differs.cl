// Sets the flag if two buffers differ. Comparing on the device saves reading back the many outputs
// that are the same to the last bit.
kernel void differs(global const uchar *a, global const uchar *b, ulong size, global int *flag) {
    ulong at = get_global_id(0) * 16;
    if (at + 16 <= size) {
        if (any(*(global const uint4 *)(a + at) != *(global const uint4 *)(b + at))) atomic_or(flag, 1);
    } else {
        for (; at < size; at++)
            if (a[at] != b[at]) atomic_or(flag, 1);
    }
}
