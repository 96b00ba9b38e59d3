#include "gpu.h"
// A private array that each lane indexes for itself, and that is too large for registers.
KERNEL scratch(__global uint* out, __global const uint* in, uint rounds) {
  uint own[128], h = in[global_id()];
  for (uint i = 0; i < 128; ++i) own[i] = h + i;
  for (uint r = 0; r < rounds; ++r) {
    h = h * 1664525 + own[h >> 25];
    own[h >> 18 & 127] = h;
  }
  out[global_id()] = h;
}
