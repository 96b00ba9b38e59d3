// What Debian's HIP headers and device library expect of the compiler, and clang 22 does not give.
#pragma once
#ifdef __HIP__
#pragma clang system_header

#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif

__device__ inline _Float16 __llvm_amdgcn_rcp_f16(_Float16 x) { return __builtin_amdgcn_rcph(x); }

using __rasm_half_pair = _Float16 __attribute__((ext_vector_type(2)));
__device__ inline __rasm_half_pair __llvm_amdgcn_rcp_2f16(__rasm_half_pair x) {
  return {__llvm_amdgcn_rcp_f16(x.x), __llvm_amdgcn_rcp_f16(x.y)};
}

#endif
