#include "gpu.h"
// Streaming memory and wave start-up: a dozen instructions a wave.
KERNEL saxpy(__global float* out, __global const float* x, __global const float* y, float a) {
  uint i = global_id();
  out[i] = __builtin_fmaf(a, x[i], y[i]);
}
