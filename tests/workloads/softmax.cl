#include "gpu.h"
// Reductions through LDS, exponentials and division: base 2, a row of 1,024 for each workgroup.
static float reduce(__local float* parts, float own, bool by_maximum) {
  uint t = local_id();
  sync();
  parts[t] = own;
  for (uint gap = BLOCK / 2; gap > 0; gap /= 2) {
    sync();
    if (t < gap)
      parts[t] = by_maximum ? __builtin_fmaxf(parts[t], parts[t + gap]) : parts[t] + parts[t + gap];
  }
  sync();
  return parts[0];
}

KERNEL softmax(__global float* out, __global const float* in) {
  __local float parts[BLOCK];
  uint first = group_id() * 4 * BLOCK + local_id();
  float x[4], most = -__builtin_inff(), sum = 0;
  for (uint i = 0; i < 4; ++i) most = __builtin_fmaxf(most, x[i] = in[first + i * BLOCK]);
  most = reduce(parts, most, true);
  for (uint i = 0; i < 4; ++i) sum += x[i] = __builtin_amdgcn_exp2f(x[i] - most);
  sum = reduce(parts, sum, false);
  for (uint i = 0; i < 4; ++i) out[first + i * BLOCK] = x[i] / sum;
}
