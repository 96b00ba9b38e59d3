#include "gpu.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
// Matrix instructions: C (f32) = A * transpose(B), A and B f16, n x n row-major.
// A wave computes 2 x 2 tiles of 16 x 16. WAVE is the target's wave size.
#if defined(__GFX9__)
#define WAVE 64
#define STEP 16
typedef half4 operand;
typedef float4 tile;
#define FIRST_K(lane) (lane / 16 * 4)
#define ROW(lane, r) (lane / 16 * 4 + r)
#define MMA(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__GFX11__)
#define WAVE 32
#define STEP 16
typedef half16 operand;
typedef float8 tile;
#define FIRST_K(lane) 0
#define ROW(lane, r) (lane / 16 + 2 * r)
#define MMA(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c)
#elif defined(__gfx1250__)
#define WAVE 32
#define STEP 32
typedef half16 operand;
typedef float8 tile;
#define FIRST_K(lane) (lane / 16 * 16)
#define ROW(lane, r) (lane / 16 * 8 + r)
#define MMA(a, b, c) __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, b, 0, c, 0, 0)
#else
#define WAVE 32
#define STEP 16
typedef half8 operand;
typedef float8 tile;
#define FIRST_K(lane) (lane / 16 * 8)
#define ROW(lane, r) (lane / 16 * 8 + r)
#define MMA(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)
#endif

KERNEL hgemm(__global float* c, __global const half* a, __global const half* b, uint n) {
  uint lane = local_id() % WAVE, wave = global_id() / WAVE;
  uint row = wave / (n / 32) * 32, col = wave % (n / 32) * 32;
  tile acc[2][2] = {0};
  for (uint k = FIRST_K(lane), end = k + n; k != end; k += STEP) {
    operand fa[2], fb[2];
    for (uint i = 0; i < 2; ++i) {
      fa[i] = *(__global const operand*)(a + (row + 16 * i + lane % 16) * n + k);
      fb[i] = *(__global const operand*)(b + (col + 16 * i + lane % 16) * n + k);
    }
    for (uint i = 0; i < 2; ++i)
      for (uint j = 0; j < 2; ++j) acc[i][j] = MMA(fa[i], fb[j], acc[i][j]);
  }
  for (uint i = 0; i < 2; ++i)
    for (uint j = 0; j < 2; ++j)
      for (uint r = 0; r < 256 / WAVE; ++r)
        c[(row + 16 * i + ROW(lane, r)) * n + col + 16 * j + lane % 16] = acc[i][j][r];
}
