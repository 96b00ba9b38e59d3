#include "gpu.h"
// Overlapping global loads: a weighted 9 x 9 window over a grid with a border of 4.
KERNEL stencil(__global float* out, __global const float* in, uint n) {
  uint x = global_id() % n, y = global_id() / n;
  float sum = 0;
  for (uint dy = 0; dy < 9; ++dy)
    for (uint dx = 0; dx < 9; ++dx)
      sum = __builtin_fmaf(in[(y + dy) * (n + 8) + x + dx], dx + dy, sum);
  out[y * n + x] = sum;
}
