#include "gpu.h"
#pragma OPENCL FP_CONTRACT OFF
// f64 with division, and scalar loads: the softened pull of some bodies on each, along a line.
KERNEL nbody(__global double* out, __global const double* restrict in, uint others) {
  double x = in[global_id()] + 0.001 * global_id(), pull = 0;
  for (uint j = 0; j < others; ++j) {
    double d = in[j] - x;
    pull += d / __builtin_fma(d, d, 0.1);
  }
  out[global_id()] = pull;
}
