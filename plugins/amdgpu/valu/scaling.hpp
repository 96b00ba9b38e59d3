// frexp and ldexp without branches or calls.
#pragma once

#include "valu/arithmetic.hpp"

namespace rasm::amdgpu::lane {

template <std::floating_point T>
struct Split {
  T mantissa;  ///< In [0.5, 1). A zero, an infinity or a NaN is itself, with the exponent 0.
  i32 exponent;
};

template <std::floating_point T>
RASM_LANE Split<T> frexp(T value) {
  using Format = FloatFormat<T>;
  const i32 boost = exponent_of(value) == 0 ? Format::width : 0;
  const T normal = value * power_of_two<T>(boost);
  const T mantissa = from_bits<T>((bits_of(normal) & ~Format::infinity) | bits_of(T{0.5}));
  const bool plain = is_finite(value) && value != 0;
  return {plain ? mantissa : value, plain ? exponent_of(normal) - boost - Format::bias + 1 : 0};
}

/// `value` is near 1. Only the second of the two products can round.
template <std::floating_point T>
RASM_LANE T scaled(T value, i32 exponent) {
  constexpr i32 reach = FloatFormat<T>::bias + FloatFormat<T>::width;
  const i32 total = clamp(exponent, -reach, reach);
  return value * power_of_two<T>(total >> 1) * power_of_two<T>(total - (total >> 1));
}

template <std::floating_point T>
RASM_LANE T ldexp(T value, i32 exponent) {
  const Split<T> parts = frexp(value);
  return scaled(parts.mantissa, parts.exponent + clamp(exponent, -4096, 4096));
}

}  // namespace rasm::amdgpu::lane
