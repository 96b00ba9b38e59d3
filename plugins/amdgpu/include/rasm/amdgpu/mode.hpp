// The fields of the MODE register, which `Binder::mode` holds.
#pragma once

#include "rasm/core/types.hpp"

namespace rasm::amdgpu {

enum class Rounding : u8 { nearest_even, up, down, toward_zero };

struct ModeField {
  u32 first;
  u32 width;

  constexpr u32 of(u32 mode) const { return bit_field(mode, first, width); }
  constexpr u32 in(u32 mode, u32 value) const { return with_bit_field(mode, first, width, value); }
};

namespace mode {

inline constexpr ModeField round_32{0, 2};
inline constexpr ModeField round_16_64{2, 2};
/// Bit 0 keeps denormal inputs, and bit 1 denormal results.
inline constexpr ModeField denorm_32{4, 2};
inline constexpr ModeField denorm_16_64{6, 2};
/// These two exist where the target has `ieee_mode_bit`.
inline constexpr ModeField dx10_clamp{8, 1};
inline constexpr ModeField ieee{9, 1};
/// Where the target has `vgpr_msb`: two bits each for the destination and three sources.
inline constexpr ModeField vgpr_msb{12, 8};
inline constexpr ModeField fp16_overflow{23, 1};
/// These two exist where the target has `gpr_index_mode`.
inline constexpr ModeField gpr_index{27, 1};
inline constexpr ModeField vskip{28, 1};

}  // namespace mode
}  // namespace rasm::amdgpu
