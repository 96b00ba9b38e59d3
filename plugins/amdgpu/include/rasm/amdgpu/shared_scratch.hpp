// Flat addresses of scratch on targets with `shared_scratch`, where a pointer names its lane.
#pragma once

#include "rasm/core/memory.hpp"

namespace rasm::amdgpu::shared_scratch {

/// `src_private_base`. Only the top six bits of an address say whether it lies here.
inline constexpr u64 private_base = u64{1} << 61;
inline constexpr u32 first_aperture_bit = 58;
inline constexpr u32 first_lane_bit = 52;
inline constexpr u32 lanes = 32;

/// `src_flat_scratch_base_lo` and `_hi`: the flat address of byte 0 of lane 0's private memory.
inline constexpr u64 flat_base = private_base | aperture::wave_scratch / lanes;

}  // namespace rasm::amdgpu::shared_scratch
