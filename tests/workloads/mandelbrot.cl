#include "gpu.h"
#pragma OPENCL FP_CONTRACT OFF
// Floating point under a divergent EXEC mask.
KERNEL mandelbrot(__global uint* out, uint width, float step, uint limit) {
  uint i = global_id(), n = 0;
  float cr = (float)(i % width) * step - 2.0f, ci = (float)(i / width) * step - 1.25f;
  float zr = 0, zi = 0;
  for (; n < limit && zr * zr + zi * zi <= 4.0f; ++n) {
    float t = zr * zr - zi * zi + cr;
    zi = 2.0f * zr * zi + ci;
    zr = t;
  }
  out[i] = n;
}
