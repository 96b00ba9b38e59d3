// y = a * x + y as an ordinary HIP program: `rasm hipcc` compiles it, and `rasm exec` runs it.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void saxpy(float a, const float* x, float* y, unsigned count) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) y[at] += a * x[at];
}

int main() {
  constexpr unsigned count = 1000;
  float* x = nullptr;
  float* y = nullptr;
  if (hipMallocManaged(&x, count * sizeof *x) != hipSuccess ||
      hipMallocManaged(&y, count * sizeof *y) != hipSuccess)
    return 1;
  for (unsigned at = 0; at < count; ++at) {
    x[at] = at;
    y[at] = 1;
  }

  saxpy<<<(count + 255) / 256, 256>>>(2, x, y, count);
  if (hipGetLastError() != hipSuccess || hipDeviceSynchronize() != hipSuccess) return 1;
  std::printf("y[999] = %g\n", y[999]);
}
