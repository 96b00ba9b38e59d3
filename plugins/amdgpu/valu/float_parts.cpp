// The parts of a float: its integer and fraction, and its mantissa and exponent.
#include <string>

#include "valu/families.hpp"
#include "valu/scaling.hpp"

namespace rasm::amdgpu::lane {
namespace {

template <class T>
using Computed = std::conditional_t<Float16<T>, f32, T>;

/// Rounding keeps the sign anyway. Saying so stops the compiler from making it an f16 operation,
/// which most hosts have only for one value at a time.
template <auto Round, Float T>
RASM_LANE Computed<T> whole(Computed<T> value) {
  return Float16<T> ? copysign(Round(value), value) : Round(value);
}

/// Never 1, even for a tiny negative number.
template <Float T>
RASM_LANE Computed<T> fract(Computed<T> value) {
  const auto below_one = static_cast<Computed<T>>(from_bits<T>(FloatFormat<T>::one - 1));
  return min(below_one, value - floor(value));
}

template <std::floating_point T>
RASM_LANE T frexp_mant(T value) {
  return frexp(value).mantissa;
}

template <std::floating_point T>
RASM_LANE i32 frexp_exp(T value) {
  return frexp(value).exponent;
}

/// Stays within f32, so that the narrowing sees the overflow.
RASM_LANE f32 ldexp_for_f16(f32 value, i32 exponent) {
  return value * power_of_two<f32>(clamp(exponent, -64, 64));
}

template <Float T>
void add_parts(Table& table, const std::string& type) {
  using Wide = Computed<T>;
  table.add_legacy("floor_" + type, lanewise<whole<floor<Wide>, T>, T(T)>());
  table.add_legacy("ceil_" + type, lanewise<whole<ceil<Wide>, T>, T(T)>());
  table.add_legacy("trunc_" + type, lanewise<whole<trunc<Wide>, T>, T(T)>());
  table.add_legacy("rndne_" + type, lanewise<whole<rndne<Wide>, T>, T(T)>());
  table.add_legacy("fract_" + type, lanewise<fract<T>, T(T)>());
  table.add_legacy("frexp_mant_" + type, lanewise<frexp_mant<Wide>, T(T)>());
}

}  // namespace

void add_float_parts(Table& table) {
  add_parts<f16>(table, "f16");
  add_parts<f32>(table, "f32");
  add_parts<f64>(table, "f64");
  table.add_legacy("frexp_exp_i16_f16", lanewise<frexp_exp<f32>, i16(f16)>());
  table.add("frexp_exp_i32_f32", lanewise<frexp_exp<f32>>());
  table.add("frexp_exp_i32_f64", lanewise<frexp_exp<f64>>());
  table.add_legacy("ldexp_f16", lanewise<ldexp_for_f16, f16(f16, i16)>());
  table.add("ldexp_f32", lanewise<ldexp<f32>>());
  table.add("ldexp_f64", lanewise<ldexp<f64>>());
}

}  // namespace rasm::amdgpu::lane
