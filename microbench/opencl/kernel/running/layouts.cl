// Follows a user's source, and helps the kernel that says what its types and macros are.
// Types are compared through pointers, so that neither qualifiers nor address spaces get in the way.
#define MICROBENCH_IS(x, T) __builtin_types_compatible_p( \
    __typeof__(&(x)), const volatile global T *)
#define MICROBENCH_VECTOR(x, T, n) (MICROBENCH_IS(x, T##2) ? n + 2 : MICROBENCH_IS(x, T##3) ? n + 3 \
    : MICROBENCH_IS(x, T##4) ? n + 4 : MICROBENCH_IS(x, T##8) ? n + 5 : MICROBENCH_IS(x, T##16) ? n + 6 : 0)
#define MICROBENCH_ANY(x, T, n) (MICROBENCH_IS(x, T) ? n + 1 : MICROBENCH_VECTOR(x, T, n))

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define MICROBENCH_DOUBLE(x) MICROBENCH_ANY(x, double, 0)
#else
#define MICROBENCH_DOUBLE(x) 0
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define MICROBENCH_HALF(x) MICROBENCH_ANY(x, half, 12)
#else
#define MICROBENCH_HALF(x) (MICROBENCH_IS(x, half) ? 13 : 0)
#endif

// The type's place in the table of layouts.py, from 1, or 0 for a struct.
#define MICROBENCH_TYPE(x) (MICROBENCH_DOUBLE(x) ?: MICROBENCH_ANY(x, float, 6) ?: MICROBENCH_HALF(x) \
    ?: MICROBENCH_IS(x, signed char) * 19 ?: MICROBENCH_ANY(x, char, 18) ?: MICROBENCH_ANY(x, uchar, 24) \
    ?: MICROBENCH_ANY(x, short, 30) ?: MICROBENCH_ANY(x, ushort, 36) ?: MICROBENCH_ANY(x, int, 42) \
    ?: MICROBENCH_ANY(x, uint, 48) ?: MICROBENCH_ANY(x, long, 54) ?: MICROBENCH_ANY(x, ulong, 60))

#define MICROBENCH_QUOTE(...) #__VA_ARGS__
#define MICROBENCH_TEXT(...) MICROBENCH_QUOTE(__VA_ARGS__)
int microbench_differ(constant char *microbench_a, constant char *microbench_b) {
    while (*microbench_a && *microbench_a == *microbench_b) microbench_a++, microbench_b++;
    return *microbench_a != *microbench_b;
}
