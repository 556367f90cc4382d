// Two ways to add up n values: each item of `sums` adds a share, and a second launch adds the shares.
kernel void sums(global const int *values, global int *partial, int n) {
    int sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += values[i];
    partial[get_global_id(0)] = sum;
}

kernel void atomic(global const int *values, global int *total) {
    atomic_add(total, values[get_global_id(0)]);
}
