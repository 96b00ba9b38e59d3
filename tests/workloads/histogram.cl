#include "gpu.h"
// Byte loads, LDS atomics and global atomics.
KERNEL histogram(__global uint* bins, __global const uchar* in, uint per_item) {
  __local uint part[256];
  uint t = local_id();
  part[t] = 0;
  sync();
  for (uint k = 0; k < per_item; ++k)
    __atomic_fetch_add(&part[in[(group_id() * per_item + k) * BLOCK + t]], 1, __ATOMIC_RELAXED);
  sync();
  __atomic_fetch_add(&bins[t], part[t], __ATOMIC_RELAXED);
}
