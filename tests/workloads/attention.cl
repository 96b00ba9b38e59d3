#include "gpu.h"
#pragma OPENCL FP_CONTRACT OFF
// Attention with a running softmax in base 2: a query of 16 for each lane, and tiles of keys in LDS
// that are also the values.
KERNEL attention(__global float* out, __global const float* in, uint keys) {
  __local float tile[16][16];
  float q[16], o[16] = {0}, most = -1000, sum = 0;
  for (uint d = 0; d < 16; ++d) q[d] = in[global_id() * 16 + d];
  for (uint first = 0; first < keys; first += 16) {
    sync();
    tile[local_id() / 16][local_id() % 16] = in[first * 16 + local_id()];
    sync();
    for (uint k = 0; k < 16; ++k) {
      float score = 0;
      for (uint d = 0; d < 16; ++d) score = __builtin_fmaf(q[d], tile[k][d], score);
      float before = most;
      most = __builtin_fmaxf(most, score);
      float kept = __builtin_amdgcn_exp2f(__builtin_fmaxf(before - most, -30));
      float weight = __builtin_amdgcn_exp2f(__builtin_fmaxf(score - most, -30));
      sum = __builtin_fmaf(sum, kept, weight);
      for (uint d = 0; d < 16; ++d) o[d] = __builtin_fmaf(weight, tile[k][d], o[d] * kept);
    }
  }
  for (uint d = 0; d < 16; ++d) out[global_id() * 16 + d] = o[d] / sum;
}
