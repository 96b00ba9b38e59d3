// The float formats of eight bits and fewer, and their conversions from and to f32.
//
// As in floats.hpp, nothing here branches on a value.
#pragma once

#include <algorithm>

#include "rasm/amdgpu/floats.hpp"

namespace rasm::amdgpu {

constexpr f32 power_of_two(i32 exponent) {
  return std::bit_cast<f32>(static_cast<u32>(exponent + 127) << 23);
}

struct NarrowFormat {
  enum class Specials : u8 {
    none,
    top_is_nan,            ///< The highest magnitude is NaN, and there is no infinity.
    negative_zero_is_nan,  ///< FNUZ; there is no infinity either.
    ieee,
  };

  u32 exponent_bits;
  u32 fraction_bits;
  i32 bias;
  Specials specials;
  bool is_signed = true;

  RASM_LANE constexpr u32 magnitude_bits() const { return exponent_bits + fraction_bits; }
  RASM_LANE constexpr u32 width() const { return magnitude_bits() + (is_signed ? 1 : 0); }
  RASM_LANE constexpr u32 sign() const { return is_signed ? 1U << magnitude_bits() : 0; }
  /// How many low bits of an f32's fraction it lacks.
  RASM_LANE constexpr u32 dropped_bits() const { return 23 - fraction_bits; }
  /// The difference between an f32's exponent field and its own, in the f32's position.
  RASM_LANE constexpr u32 rebias() const { return static_cast<u32>(127 - bias) << 23; }
  RASM_LANE constexpr f32 smallest_normal() const { return power_of_two(1 - bias); }

  /// The code of the largest finite number.
  RASM_LANE constexpr u32 largest() const {
    const u32 top = low_bits(magnitude_bits());
    if (specials == Specials::ieee) return top - (1U << fraction_bits);
    return specials == Specials::top_is_nan ? top - 1 : top;
  }
  /// The code of what overflows, where it does not saturate.
  RASM_LANE constexpr u32 overflow() const {
    return largest() + (specials == Specials::none ? 0 : 1);
  }
  RASM_LANE constexpr u32 nan() const {
    return overflow() | (specials == Specials::ieee ? 1U << (fraction_bits - 1) : 0);
  }
};

namespace narrow {

inline constexpr NarrowFormat fp8{4, 3, 7, NarrowFormat::Specials::top_is_nan};
inline constexpr NarrowFormat bf8{5, 2, 15, NarrowFormat::Specials::ieee};
inline constexpr NarrowFormat fp8_fnuz{4, 3, 8, NarrowFormat::Specials::negative_zero_is_nan};
inline constexpr NarrowFormat bf8_fnuz{5, 2, 16, NarrowFormat::Specials::negative_zero_is_nan};
inline constexpr NarrowFormat fp6{2, 3, 1, NarrowFormat::Specials::none};
inline constexpr NarrowFormat bf6{3, 2, 3, NarrowFormat::Specials::none};
inline constexpr NarrowFormat fp4{2, 1, 1, NarrowFormat::Specials::none};
inline constexpr NarrowFormat e5m3{5, 3, 15, NarrowFormat::Specials::top_is_nan, false};
/// The 16-bit formats, for stochastic rounding.
inline constexpr NarrowFormat half{5, 10, 15, NarrowFormat::Specials::ieee};
inline constexpr NarrowFormat brain{8, 7, 127, NarrowFormat::Specials::ieee};

}  // namespace narrow

/// The value of the code in the low bits of `bits`.
template <const NarrowFormat& Format>
RASM_LANE f32 widened(u32 bits) {
  using enum NarrowFormat::Specials;
  if constexpr (Format.specials == ieee) {
    static_assert(Format.exponent_bits == 5, "it must be the top of an f16");
    return from_bits<f16>(bits << (16 - Format.width()));
  } else {
    const u32 magnitude = bits & low_bits(Format.magnitude_bits());
    const f32 as_normal = from_bits<f32>((magnitude << Format.dropped_bits()) + Format.rebias());
    // Without its hidden bit a denormal is the smaller of the two, and a normal number the larger.
    const f32 as_denormal = __builtin_fmaf(as_normal, 2, -Format.smallest_normal());
    u32 result = std::min(bits_of(as_normal), bits_of(as_denormal));
    const bool nan = Format.specials == top_is_nan
                         ? magnitude == Format.nan()
                         : Format.specials != none && (bits & 0xff) == Format.nan();
    result = nan ? 0x7fc00000 : result;
    return from_bits<f32>(result | (bits & Format.sign()) << (31 - Format.magnitude_bits()));
  }
}

/// Two to the power of a biased exponent. 255 is NaN.
RASM_LANE f32 widened_e8m0(u32 bits) {
  const u32 exponent = bits & 0xff;
  return from_bits<f32>(exponent << 23 | (exponent == 0 || exponent == 0xff ? 0x400000 : 0));
}

namespace detail {

/// The code for `value`, whose magnitude has been rounded as if there were no largest exponent.
template <const NarrowFormat& Format>
RASM_LANE u32 finished_code(f32 value, u32 magnitude, bool saturate) {
  const u32 limit = saturate ? Format.largest() : Format.overflow();
  const u32 code = is_nan(value) ? Format.nan() : std::min(magnitude, limit);
  const bool is_unsigned_zero =
      Format.specials == NarrowFormat::Specials::negative_zero_is_nan && code == 0;
  return is_negative(value) && !is_unsigned_zero ? code | Format.sign() : code;
}

}  // namespace detail

/// Rounds to the nearest even. With `saturate`, infinities too become the largest number.
template <const NarrowFormat& Format>
RASM_LANE u32 nearest_code(f32 value, bool saturate) {
  constexpr u32 dropped = Format.dropped_bits();
  const f32 size = __builtin_fabsf(value);
  const u32 aligned = bits_of(size) - Format.rebias();
  const u32 normal = (aligned + low_bits(dropped - 1) + bit_field(aligned, dropped, 1)) >> dropped;
  // This number's last place is a denormal's, so the host's addition does the rounding.
  constexpr f32 anchor = Format.smallest_normal() * power_of_two(dropped);
  const u32 denormal = bits_of(size + anchor) - bits_of(anchor);
  return detail::finished_code<Format>(value, size < Format.smallest_normal() ? denormal : normal,
                                       saturate);
}

/// Adds the top bits of `random` below the last place that is kept, and truncates.
template <const NarrowFormat& Format>
RASM_LANE u32 stochastic_code(f32 value, u32 random, bool saturate) {
  constexpr u32 dropped = Format.dropped_bits();
  u32 aligned = magnitude_of(value) - Format.rebias();
  if constexpr (Format.rebias() != 0) {
    const bool is_small = magnitude_of(value) < bits_of(Format.smallest_normal());
    const f32 small = is_small ? __builtin_fabsf(value) : 0;
    aligned = is_small ? static_cast<i32>(small * power_of_two(22 + Format.bias)) : aligned;
  }
  return detail::finished_code<Format>(value, (aligned + (random >> (32 - dropped))) >> dropped,
                                       saturate);
}

/// Element `Index` of a run of `Width`-bit ones, in the low bits. `dword(i)` reads the run.
template <u32 Width, u32 Index>
RASM_LANE u32 packed_element(const auto& dword) {
  constexpr u32 first = Index * Width / 32;
  constexpr u32 shift = Index * Width % 32;
  if constexpr (shift + Width > 32) {
    return dword(first) >> shift | dword(first + 1) << (32 - shift);
  } else {
    return dword(first) >> shift;
  }
}

/// Calls `visit.operator()<0>()` and so on, unrolled, so that a loop around it can become SIMD.
template <u32 Count>
RASM_LANE void for_each_index(const auto& visit) {
  [&]<u32... Index>(std::integer_sequence<u32, Index...>) __attribute__((always_inline)) {
    (visit.template operator()<Index>(), ...);
  }(std::make_integer_sequence<u32, Count>{});
}

}  // namespace rasm::amdgpu
