// The baseline of cuda-launch. Usage: chain driver|runtime LAUNCHES. Prints the median nanoseconds.
#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void empty() {}

int main(int, char **words) {
    const bool by_driver = words[1][0] == 'd';
    const int launches = atoi(words[2]), warm_up = 30, samples = 100;
    cudaStream_t stream;
    cudaFunction_t function;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaGetFuncBySymbol(&function, (void *)empty);
    std::vector<double> times;
    for (int sample = -warm_up; sample < samples; sample++) {
        cudaDeviceSynchronize();
        auto start = std::chrono::steady_clock::now();
        for (int launch = 0; launch < launches; launch++) {
            if (by_driver) cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
            else empty<<<1, 1, 0, stream>>>();
        }
        if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
        std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
        if (sample >= 0) times.push_back(took.count());
    }
    std::sort(times.begin(), times.end());
    printf("%f\n", times[samples / 2]);
}
