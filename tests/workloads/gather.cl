#include "gpu.h"
// Loads from all over a table whose size is a power of two.
KERNEL gather(__global uint* out, __global const uint* in, uint n, uint loads) {
  uint at = global_id(), sum = 0;
  for (uint i = 0; i < loads; ++i) {
    at = at * 1664525 + 1013904223;
    sum += in[at >> 8 & (n - 1)];
  }
  out[global_id()] = sum;
}
