#include "gpu.h"
// Scattered LDS accesses and many barriers: a bitonic sort of each 512 keys.
KERNEL sort(__global uint* out, __global const uint* in) {
  __local uint keys[2 * BLOCK];
  uint t = local_id(), first = group_id() * 2 * BLOCK;
  keys[t] = in[first + t], keys[t + BLOCK] = in[first + t + BLOCK];
  for (uint size = 2; size <= 2 * BLOCK; size *= 2)
    for (uint gap = size / 2; gap > 0; gap /= 2) {
      sync();
      uint at = 2 * t - (t & (gap - 1)), a = keys[at], b = keys[at + gap];
      if ((a > b) == ((at & size) == 0)) keys[at] = b, keys[at + gap] = a;
    }
  sync();
  out[first + t] = keys[t], out[first + t + BLOCK] = keys[t + BLOCK];
}
