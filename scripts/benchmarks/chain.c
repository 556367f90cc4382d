// The baseline for launch-latency: a chain of empty kernels, and a wait for the last.
// Usage: chain PLATFORM_NAME DEVICE_INDEX SIZE DEPENDENCY. With `event`, each launch waits on the
// one before; with `in-order`, only the last has an event. Prints the median nanoseconds of a chain.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(ok) if (!(ok)) { fprintf(stderr, "failed: %s\n", #ok); exit(1); }
enum { MOST = 100000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static cl_device_id find_device(const char *platform_name, unsigned index) {
    cl_platform_id platforms[16];
    cl_device_id devices[64];
    cl_uint count = 0;
    CHECK(!clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count; i++) {
        char name[256];
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcmp(name, platform_name)) continue;
        CHECK(!clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 64, devices, &count) && index < count);
        return devices[index];
    }
    CHECK(!"the platform is known to the system's loader");
}

static double chain(cl_command_queue queue, cl_kernel kernel, int size, int chained) {
    size_t one = 1;
    cl_event previous = NULL;
    clFinish(queue);
    double start = now();
    for (int i = 0; i < size; i++) {
        cl_event event = NULL, *wanted = chained || i == size - 1 ? &event : NULL;
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, previous != NULL,
                                      previous ? &previous : NULL, wanted));
        if (previous) clReleaseEvent(previous);
        previous = event;
    }
    clWaitForEvents(1, &previous);
    clReleaseEvent(previous);
    return now() - start;
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    const char *source = "kernel void empty() {}";
    cl_device_id device = find_device(argv[1], atoi(argv[2]));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);

    // The same warm-up and sampling time as a default visit.
    static double times[MOST];
    int size = atoi(argv[3]), chained = !strcmp(argv[4], "event"), count = 0;
    chain(queue, kernel, size, chained);
    for (double end = now() + 0.008e9; now() < end;) chain(queue, kernel, size, chained);
    for (double end = now() + 0.03e9; now() < end && count < MOST;)
        times[count++] = chain(queue, kernel, size, chained);
    qsort(times, count, sizeof *times, ascending);
    printf("%.0f\n", times[count / 2]);
}
