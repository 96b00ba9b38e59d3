// Debian's header, for every wave32 processor and with a grid barrier that every processor has.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __HIP__
// The device library's barrier needs the global wave sync unit. One counter in memory does for the
// whole module, since a device runs one cooperative launch at a time.
extern "C" __device__ inline void __ockl_grid_sync() {
  constexpr unsigned phase = 1U << 16;
  static __device__ unsigned counter;
  __threadfence();
  __syncthreads();
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    const unsigned before = atomicAdd(&counter, 1U);
    if (before % phase == blocks - 1) atomicAdd(&counter, phase - blocks);
    while (__atomic_load_n(&counter, __ATOMIC_RELAXED) / phase == before / phase)
      __builtin_amdgcn_s_sleep(1);
  }
  __syncthreads();
  __threadfence();
}
#endif

// The header tells wave32 processors by name, and knows only a few.
#pragma push_macro("__gfx1030__")
#undef __gfx1030__
#define __gfx1030__ (__AMDGCN_WAVEFRONT_SIZE == 32)
#include_next <hip/hip_cooperative_groups.h>
#pragma pop_macro("__gfx1030__")
