AXPY = """
kernel void axpy(global float *y, global const float *x, float a, int n) {
    for (int k = 0; k < W; k++) {
        int i = get_global_id(0) * W + k;
        if (i < n) y[i] = y[i] + x[i] * a;
    }
}
"""
JOB = "--global n/W --arg n=64 --arg a=2.0 --arg x=random:n --arg y=random:n"


def statuses(result):
    return [case.status for case in result.cases]


def reasons(result):
    return [case.reason for case in result.cases]
