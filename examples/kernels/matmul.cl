// C = A B for square matrices. A work-group of BX by BY items stages TK columns of A and TK rows of
// B in local memory, and each item makes WX by WY entries of C.
#define ACROSS (BX * WX)
#define DOWN (BY * WY)

kernel void matmul(global float *c, global const float *a, global const float *b, int n) {
    local float a_tile[DOWN][TK], b_tile[TK][ACROSS];
    int x = get_local_id(0), y = get_local_id(1), item = y * BX + x;
    int left = get_group_id(0) * ACROSS, top = get_group_id(1) * DOWN;
    float sums[WY][WX] = {{0}};

    for (int start = 0; start < n; start += TK) {
        for (int i = item; i < DOWN * TK; i += BX * BY)
            a_tile[i / TK][i % TK] = a[(top + i / TK) * n + start + i % TK];
        for (int i = item; i < TK * ACROSS; i += BX * BY)
            b_tile[i / ACROSS][i % ACROSS] = b[(start + i / ACROSS) * n + left + i % ACROSS];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TK; k++)
            for (int row = 0; row < WY; row++)
                for (int column = 0; column < WX; column++)
                    sums[row][column] += a_tile[row * BY + y][k] * b_tile[k][column * BX + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int row = 0; row < WY; row++)
        for (int column = 0; column < WX; column++)
            c[(top + row * BY + y) * n + left + column * BX + x] = sums[row][column];
}
