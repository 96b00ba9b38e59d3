#include "gpu.h"
// LDS traffic, barriers and FMA: C = A * B, n x n row-major, a 64 x 64 tile a workgroup.
KERNEL sgemm(__global float* c, __global const float* a, __global const float* b, uint n) {
  __local float ta[16][64], tb[16][64];
  uint t = local_id(), tx = t % 16 * 4, ty = t / 16 * 4;
  uint row = group_id() / (n / 64) * 64, col = group_id() % (n / 64) * 64;
  float acc[4][4] = {0};
  for (uint k0 = 0; k0 < n; k0 += 16) {
    for (uint e = t; e < 1024; e += BLOCK) {
      ta[e % 16][e / 16] = a[(row + e / 16) * n + k0 + e % 16];
      tb[e / 64][e % 64] = b[(k0 + e / 64) * n + col + e % 64];
    }
    sync();
    for (uint k = 0; k < 16; ++k)
      for (uint i = 0; i < 4; ++i)
        for (uint j = 0; j < 4; ++j)
          acc[i][j] = __builtin_fmaf(ta[k][ty + i], tb[k][tx + j], acc[i][j]);
    sync();
  }
  for (uint i = 0; i < 4; ++i)
    for (uint j = 0; j < 4; ++j) c[(row + ty + i) * n + col + tx + j] = acc[i][j];
}
