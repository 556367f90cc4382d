// c[j][i] = the sum over k of a[k][i] * b[k][j], for square matrices, with 14 things to tune.
// A work-group of GX by GY items makes a tile of TX by TY entries, taking TK rows of a and b at a time.
//   VX, VY            the widths of the vectors along i and j
//   STAGE_A, STAGE_B  whether those rows go through local memory
//   LOAD_A, LOAD_B    how many items stand side by side to copy one such row
//   SPREAD_X, _Y      whether an item's vectors are spread across the tile, or lie together
//   UNROLL            rows in one step of the inner loop
#define float1 float
#define JOIN(a, b) a##b
#define VECTOR(lanes) JOIN(float, lanes)
typedef VECTOR(VX) across;
typedef VECTOR(VY) down;

#define NX (TX / GX / VX)
#define NY (TY / GY / VY)
#define AT_X(i) (SPREAD_X ? (i) * GX + x : x * NX + (i))
#define AT_Y(j) (SPREAD_Y ? (j) * GY + y : y * NY + (j))
#define COPY(tile, from, vectors, side, lanes) \
    _Pragma("unroll") for (int row = 0; row < TK; row += GX * GY / side) \
    _Pragma("unroll") for (int at = 0; at < vectors; at += side) \
        tile[row + item / side][at + item % side] = \
            from[(start + row + item / side) * (n / lanes) + at + item % side];

kernel __attribute__((reqd_work_group_size(GX, GY, 1)))
void gemm(int n, global const across *restrict a, global const down *restrict b, global across *c) {
    const int x = get_local_id(0), y = get_local_id(1), item = y * GX + x;
    a += get_group_id(0) * (TX / VX);
    b += get_group_id(1) * (TY / VY);
#if STAGE_A
    local across a_tile[TK][TX / VX];
#define A(k, i) a_tile[k][i]
#else
#define A(k, i) a[(start + (k)) * (n / VX) + (i)]
#endif
#if STAGE_B
    local down b_tile[TK][TY / VY];
#define B(k, j) b_tile[k][j]
#else
#define B(k, j) b[(start + (k)) * (n / VY) + (j)]
#endif
    across sums[NY * VY][NX];
#pragma unroll
    for (int j = 0; j < NY * VY; j++)
#pragma unroll
        for (int i = 0; i < NX; i++) sums[j][i] = 0;

    for (int start = 0; start < n; start += TK) {
#if STAGE_A
        COPY(a_tile, a, TX / VX, LOAD_A, VX)
#endif
#if STAGE_B
        COPY(b_tile, b, TY / VY, LOAD_B, VY)
#endif
        if (STAGE_A || STAGE_B) barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (int first = 0; first < TK; first += UNROLL) {
#pragma unroll
            for (int k = 0; k < UNROLL; k++) {
                across left[NX];
#pragma unroll
                for (int i = 0; i < NX; i++) left[i] = A(first + k, AT_X(i));
#pragma unroll
                for (int j = 0; j < NY; j++) {
                    union { down whole; float lanes[VY]; } right = {B(first + k, AT_Y(j))};
#pragma unroll
                    for (int lane = 0; lane < VY; lane++)
#pragma unroll
                        for (int i = 0; i < NX; i++) sums[j * VY + lane][i] += left[i] * right.lanes[lane];
                }
            }
        }
        if (STAGE_A || STAGE_B) barrier(CLK_LOCAL_MEM_FENCE);
    }

    c += get_group_id(1) * TY * (n / VX) + get_group_id(0) * (TX / VX);
#pragma unroll
    for (int j = 0; j < NY * VY; j++)
#pragma unroll
        for (int i = 0; i < NX; i++) c[(AT_Y(j / VY) * VY + j % VY) * (n / VX) + AT_X(i)] = sums[j][i];
}
