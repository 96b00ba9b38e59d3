// Lane functions that several kinds of instruction share.
#pragma once

#include <limits>

#include "rasm/amdgpu/lane_function.hpp"

namespace rasm::amdgpu {
namespace lane {

template <class T>
RASM_LANE T copy(T value) {
  return value;
}

template <class T>
RASM_LANE T add(T a, T b) {
  return a + b;
}

template <class T>
RASM_LANE T subtract(T a, T b) {
  return a - b;
}

template <class T>
RASM_LANE T multiply(T a, T b) {
  return a * b;
}

// The compiler's own functions, because it can vectorise them and they need no library.

template <std::floating_point T>
RASM_LANE T fma(T a, T b, T c) {
  return __builtin_elementwise_fma(a, b, c);
}

template <std::floating_point T>
RASM_LANE T floor(T value) {
  return __builtin_elementwise_floor(value);
}

template <std::floating_point T>
RASM_LANE T ceil(T value) {
  return __builtin_elementwise_ceil(value);
}

template <std::floating_point T>
RASM_LANE T trunc(T value) {
  return __builtin_elementwise_trunc(value);
}

template <std::floating_point T>
RASM_LANE T rndne(T value) {
  return __builtin_elementwise_roundeven(value);
}

template <std::floating_point T>
RASM_LANE T abs(T value) {
  return __builtin_elementwise_abs(value);
}

template <std::floating_point T>
RASM_LANE T copysign(T magnitude, T sign) {
  return __builtin_elementwise_copysign(magnitude, sign);
}

/// For the signature `f16(f16, f16, f16)`: the product is exact, and the sum is left so that
/// narrowing rounds it correctly. Two roundings in one direction do no harm.
RASM_LANE f32 fma_for_f16(FloatMode mode, f32 a, f32 b, f32 c) {
  const bool nearest = mode.rounding<f16>() == Rounding::nearest_even;
  return choose(nearest, sum_rounded_to_odd(a * b, c), a * b + c);
}

/// Within the range of normal numbers.
template <std::floating_point T>
RASM_LANE T power_of_two(i32 exponent) {
  using Format = FloatFormat<T>;
  return from_bits<T>(static_cast<BitsOf<T>>(exponent + Format::bias) << Format::fraction_bits);
}

template <class T>
RASM_LANE T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
RASM_LANE T max(T a, T b) {
  return a > b ? a : b;
}

template <class T>
RASM_LANE T clamp(T value, T lowest, T highest) {
  return min(max(value, lowest), highest);
}

template <std::integral Narrow, std::integral Wide>
RASM_LANE Narrow saturated(Wide value) {
  using Limits = std::numeric_limits<Narrow>;
  return static_cast<Narrow>(clamp<Wide>(value, Limits::min(), Limits::max()));
}

/// Truncates and saturates. A NaN becomes zero.
template <std::integral To, std::floating_point From>
RASM_LANE To to_integer(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto past_highest = static_cast<From>(u64{Limits::max()} + 1);
  const From safe = value < past_highest ? max<From>(value, Limits::min()) : 0;
  return value >= past_highest ? Limits::max() : static_cast<To>(safe);
}

/// Rounds toward zero in every mode.
RASM_LANE u32 cvt_pk_rtz_f16(FloatMode mode, f32 low, f32 high) {
  const bool flush = mode.flushes_results<f16>();
  return pack_halves(flushed(narrowed_toward_zero<f16>(low), flush),
                     flushed(narrowed_toward_zero<f16>(high), flush));
}

enum class End : u8 { min, max };

/// What a minimum or maximum does with a NaN.
enum class NanRule : u8 {
  by_ieee_mode,  ///< A number wins, but in IEEE mode a signalling NaN wins over that.
  number_wins,   ///< `minimumNumber` of IEEE 754-2019.
  nan_wins,      ///< Its `minimum`.
};

/// Orders floats by their bits, with -0 below +0.
template <Float T>
RASM_LANE auto rank(T value) {
  using Signed = std::make_signed_t<BitsOf<T>>;
  return static_cast<Signed>(bits_of(value) ^ (is_negative(value) ? FloatFormat<T>::magnitude : 0));
}

template <End Which, NanRule Rule, Float T>
RASM_LANE Chosen<T> extreme(FloatMode mode, T a, T b) {
  const bool first = Which == End::min ? rank(a) < rank(b) : rank(a) > rank(b);
  const T signaling = quieted(choose(is_signaling(a), a, b));
  const bool signals = is_signaling(a) || is_signaling(b);
  if constexpr (Rule == NanRule::nan_wins) {
    return {choose(signals, signaling, choose(is_nan(a) || (first && !is_nan(b)), a, b))};
  }
  const T number = choose(is_nan(b) || (first && !is_nan(a)), a, b);
  if constexpr (Rule == NanRule::number_wins) return {choose(is_nan(number), quieted(a), number)};
  return {choose(signals && mode.ieee(), signaling, number)};
}

}  // namespace lane

template <>
inline constexpr Datapath datapath_of<lane::subtract<f32>> = Datapath::subtracts;
template <>
inline constexpr Datapath datapath_of<lane::subtract<f64>> = Datapath::subtracts;
template <>
inline constexpr Datapath datapath_of<lane::fma<f32>> = Datapath::multiply_adds;
template <>
inline constexpr Datapath datapath_of<lane::fma<f64>> = Datapath::multiply_adds;
template <>
inline constexpr Datapath datapath_of<lane::fma_for_f16> = Datapath::multiply_adds;

}  // namespace rasm::amdgpu
