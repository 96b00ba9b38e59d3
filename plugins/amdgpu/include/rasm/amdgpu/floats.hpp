// The GPU's floating-point types, and the rules for denormals, NaNs and overflow that they share.
//
// Everything here works on one value without branching, so that a loop over lanes becomes SIMD.
#pragma once

#include <bit>
#include <concepts>
#include <type_traits>

#include "rasm/amdgpu/mode.hpp"

/// For what a lane loop calls: a call that remained would keep the loop scalar.
#define RASM_LANE [[gnu::always_inline]] inline

namespace rasm::amdgpu {

/// IEEE binary16. It widens exactly, and narrows in the host's rounding mode.
struct Half {
  u16 bits;

  Half() = default;
  RASM_LANE explicit Half(f32 value) : bits(std::bit_cast<u16>(static_cast<_Float16>(value))) {}
  RASM_LANE operator f32() const { return std::bit_cast<_Float16>(bits); }
};

/// The upper half of an f32. It narrows to the nearest even in every rounding mode.
struct BrainFloat {
  u16 bits;

  BrainFloat() = default;
  RASM_LANE explicit BrainFloat(f32 value) {
    const u32 wide = std::bit_cast<u32>(value);
    const u32 rounded = wide + 0x7fff + (wide >> 16 & 1);
    bits = static_cast<u16>((__builtin_isnan(value) ? wide | 0x400000 : rounded) >> 16);
  }
  RASM_LANE operator f32() const { return std::bit_cast<f32>(u32{bits} << 16); }
};

using f16 = Half;
using bf16 = BrainFloat;

template <class T>
concept Float16 = std::same_as<T, f16> || std::same_as<T, bf16>;
template <class T>
concept Float = Float16<T> || std::same_as<T, f32> || std::same_as<T, f64>;

template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <Float T>
struct FloatFormat {
  using Bits = BitsOf<T>;

  static constexpr u32 width = 8 * sizeof(T);
  static constexpr u32 exponent_bits = std::same_as<T, f16> ? 5 : 8 + 3 * std::same_as<T, f64>;
  static constexpr u32 fraction_bits = width - 1 - exponent_bits;
  static constexpr i32 bias = (1 << (exponent_bits - 1)) - 1;

  static constexpr Bits sign = Bits{1} << (width - 1);
  static constexpr Bits magnitude = sign - 1;
  static constexpr Bits fraction = low_bits<Bits>(fraction_bits);
  static constexpr Bits infinity = magnitude - fraction;
  static constexpr Bits quiet = Bits{1} << (fraction_bits - 1);
  static constexpr Bits one = Bits{bias} << fraction_bits;
  /// What an invalid operation gives.
  static constexpr Bits default_nan = sign | infinity | quiet;
};

template <Float T>
RASM_LANE BitsOf<T> bits_of(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

/// Takes the low bits.
template <Float T>
RASM_LANE T from_bits(std::integral auto bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <Float T>
RASM_LANE BitsOf<T> magnitude_of(T value) {
  return bits_of(value) & FloatFormat<T>::magnitude;
}

/// The exponent field, with its bias.
template <Float T>
RASM_LANE i32 exponent_of(T value) {
  return static_cast<i32>(magnitude_of(value) >> FloatFormat<T>::fraction_bits);
}

template <Float T>
RASM_LANE bool is_negative(T value) {
  return (bits_of(value) & FloatFormat<T>::sign) != 0;
}

template <Float T>
RASM_LANE bool is_nan(T value) {
  if constexpr (Float16<T>) {
    return magnitude_of(value) > FloatFormat<T>::infinity;
  } else {
    return __builtin_isnan(value);
  }
}

template <Float T>
RASM_LANE bool is_signaling(T value) {
  return is_nan(value) && (bits_of(value) & FloatFormat<T>::quiet) == 0;
}

template <Float T>
RASM_LANE bool is_infinite(T value) {
  return magnitude_of(value) == FloatFormat<T>::infinity;
}

template <Float T>
RASM_LANE bool is_finite(T value) {
  return magnitude_of(value) < FloatFormat<T>::infinity;
}

template <Float T>
RASM_LANE bool is_denormal(T value) {
  return static_cast<BitsOf<T>>(magnitude_of(value) - 1) < FloatFormat<T>::fraction;
}

template <Float T>
RASM_LANE T quieted(T nan) {
  return from_bits<T>(bits_of(nan) | FloatFormat<T>::quiet);
}

template <Float T>
RASM_LANE T negated(T value) {
  return from_bits<T>(bits_of(value) ^ FloatFormat<T>::sign);
}

/// `condition ? a : b`, in a form that vectorises for the 16-bit types too.
template <Float T>
RASM_LANE T choose(bool condition, T a, T b) {
  const auto first = bits_of(a);
  const auto second = bits_of(b);
  return from_bits<T>(condition ? first : second);
}

/// A denormal becomes a zero of its sign.
template <Float T>
RASM_LANE T flushed(T value, bool enabled = true) {
  using Format = FloatFormat<T>;
  const BitsOf<T> bits = bits_of(value);
  const BitsOf<T> kept = enabled ? Format::sign : Format::sign | Format::magnitude;
  return from_bits<T>((bits & Format::infinity) == 0 ? bits & kept : bits);
}

/// `a + b`, made odd if it is inexact, so that narrowing it rounds as the exact sum would.
/// The host must be rounding to nearest.
template <std::floating_point T>
RASM_LANE T sum_rounded_to_odd(T a, T b) {
  const T sum = a + b;
  const T b_part = sum - a;
  const T error = (a - (sum - b_part)) + (b - b_part);
  const BitsOf<T> toward_zero = bits_of(sum) - (is_negative(error) != is_negative(sum) ? 1 : 0);
  return __builtin_islessgreater(error, T{0}) ? from_bits<T>(toward_zero | 1) : sum;
}

/// The same for a conversion, in any rounding mode of the host.
RASM_LANE f32 rounded_to_odd(f64 value) {
  const auto near = static_cast<f32>(value);
  const u32 toward_zero = bits_of(near) - (__builtin_fabs(near) > __builtin_fabs(value) ? 1 : 0);
  return __builtin_islessgreater(f64{near}, value) ? from_bits<f32>(toward_zero | 1) : near;
}

/// The floating-point fields of MODE, small enough for a micro-op. By default it is IEEE 754.
class FloatMode {
 public:
  constexpr FloatMode() = default;
  constexpr explicit FloatMode(u32 mode)
      : bits_(static_cast<u16>(overflow_bit.in(bit_field(mode, 0, overflow_bit.first),
                                               mode::fp16_overflow.of(mode)))) {}

  /// bf16 keeps its denormals in every mode.
  template <Float T>
  constexpr bool flushes_inputs() const {
    return !std::same_as<T, bf16> && (denorm<T>.of(bits_) & 1) == 0;
  }
  template <Float T>
  constexpr bool flushes_results() const {
    return !std::same_as<T, bf16> && (denorm<T>.of(bits_) & 2) == 0;
  }
  template <Float T>
  constexpr Rounding rounding() const {
    return static_cast<Rounding>(round<T>.of(bits_));
  }
  constexpr bool ieee() const { return mode::ieee.of(bits_) != 0; }
  /// Whether clamping turns a NaN into zero.
  constexpr bool dx10_clamp() const { return mode::dx10_clamp.of(bits_) != 0; }
  /// Whether a 16-bit result that overflows is the largest finite number.
  constexpr bool saturates() const { return overflow_bit.of(bits_) != 0; }

  /// A copy with another value in one of the fields below `fp16_overflow`.
  constexpr FloatMode with(ModeField field, u32 value) const {
    FloatMode changed;
    changed.bits_ = static_cast<u16>(field.in(bits_, value));
    return changed;
  }

 private:
  static constexpr ModeField overflow_bit{10, 1};
  template <class T>
  static constexpr ModeField denorm = sizeof(T) == 4 ? mode::denorm_32 : mode::denorm_16_64;
  template <class T>
  static constexpr ModeField round = sizeof(T) == 4 ? mode::round_32 : mode::round_16_64;

  u16 bits_ = 0x3f0;
};

/// Rounds once. With `saturate`, a finite number never becomes an infinity.
template <Float16 T>
RASM_LANE T narrowed(f32 value, bool saturate = false) {
  const T result(value);
  const u16 step = saturate ? 1 : 0;
  return from_bits<T>(result.bits - (is_infinite(result) && is_finite(value) ? step : 0));
}

template <Float16 T>
RASM_LANE T narrowed_toward_zero(f32 value) {
  const T near(value);
  const bool too_far = __builtin_fabsf(near) > __builtin_fabsf(value);
  return from_bits<T>(near.bits - (too_far ? 1 : 0));
}

/// The two halves of a register.
template <class T>
RASM_LANE T low_half(u32 packed) {
  return std::bit_cast<T>(static_cast<u16>(packed));
}
template <class T>
RASM_LANE T high_half(u32 packed) {
  return low_half<T>(packed >> 16);
}
template <class T>
RASM_LANE u32 pack_halves(T low, T high) {
  return u32{std::bit_cast<u16>(low)} | u32{std::bit_cast<u16>(high)} << 16;
}

}  // namespace rasm::amdgpu
