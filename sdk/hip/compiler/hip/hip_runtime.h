// Debian's header, with new bodies for what LLVM no longer has or later programs no longer expect.
#pragma once

#include <hip/hip_runtime_api.h>

#define atomicInc __rasm_replaced_atomic_inc
#define atomicDec __rasm_replaced_atomic_dec
#define wall_clock64 __rasm_replaced_wall_clock
#define threadIdx __rasm_replaced_thread_index
#define blockIdx __rasm_replaced_block_index
#define blockDim __rasm_replaced_block_size
#define gridDim __rasm_replaced_grid_size
#include_next <hip/hip_runtime.h>
#undef atomicInc
#undef atomicDec
#undef wall_clock64
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim

#ifdef __HIP__

__device__ inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}

__device__ inline unsigned atomicDec(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}

__device__ inline long long wall_clock64() { return __builtin_readsteadycounter(); }

// `threadIdx.x` must be a number, not an object, for `printf`, `auto` and templates.
template <class Query>
struct __rasm_coordinates {
  __device__ static unsigned __x() { return Query{}(0); }
  __device__ static unsigned __y() { return Query{}(1); }
  __device__ static unsigned __z() { return Query{}(2); }
  __declspec(property(get = __x)) unsigned x;
  __declspec(property(get = __y)) unsigned y;
  __declspec(property(get = __z)) unsigned z;
  __device__ operator dim3() const { return dim3(__x(), __y(), __z()); }
};

static constexpr __rasm_coordinates<__HIP_ThreadIdx> threadIdx{};
static constexpr __rasm_coordinates<__HIP_BlockIdx> blockIdx{};
static constexpr __rasm_coordinates<__HIP_BlockDim> blockDim{};
static constexpr __rasm_coordinates<__HIP_GridDim> gridDim{};

#endif
