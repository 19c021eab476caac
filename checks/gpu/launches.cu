// Launches an empty kernel MILLIONS million times. After each million it prints the microseconds
// that one took, and the process's resident memory in MiB.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

__global__ void nothing() {}

int main(int argc, char** argv) {
  for (int million = 0; million < (argc > 1 ? std::atoi(argv[1]) : 1); ++million) {
    cudaFree(nullptr);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 1'000'000; ++i) nothing<<<1, 32>>>();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    double size_pages = 0;
    double resident_pages = 0;
    std::ifstream("/proc/self/statm") >> size_pages >> resident_pages;
    std::printf("%.3f %.1f\n", took.count(), resident_pages / 256);
    std::fflush(stdout);
  }
}
