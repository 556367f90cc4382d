// Multiplies a vector by a number, in place. Each work item takes W elements.
kernel void scale(global float *v, float factor, int n) {
    for (int step = 0; step < W; step++) {
        int i = get_global_id(0) * W + step;
        if (i < n) v[i] *= factor;
    }
}
