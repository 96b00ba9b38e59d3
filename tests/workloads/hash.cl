#include "gpu.h"
// Integer ALU in a uniform loop.
KERNEL hash(__global uint* out, __global const uint* in, uint rounds) {
  uint i = global_id(), h = in[i];
  for (uint r = 0; r < rounds; ++r) {
    h ^= h >> 16;
    h *= 0x85ebca6bu;
    h = (h << 13 | h >> 19) + r;
    h ^= h << 5;
  }
  out[i] = h;
}
