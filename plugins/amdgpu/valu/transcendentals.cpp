// Reciprocals, roots, exponentials and waves. The manual gives only their accuracy, so these are
// Taylor series in IEEE arithmetic: within one unit in the last place, and the same on every host.
#include <numbers>
#include <string>

#include "valu/families.hpp"
#include "valu/scaling.hpp"

namespace rasm::amdgpu::lane {
namespace {

/// `Term(First) + x * Term(First + 1) + ...`, up to `Term(Last)`.
template <auto Term, u32 First, u32 Last, class T>
RASM_LANE T series(T x) {
  constexpr auto coefficient = static_cast<T>(Term(First));
  if constexpr (First == Last) {
    return coefficient;
  } else {
    return fma(series<Term, First + 1, Last>(x), x, coefficient);
  }
}

constexpr f64 power_over_factorial(f64 base, u32 n) {
  return n == 0 ? 1 : power_over_factorial(base, n - 1) * base / n;
}

constexpr f64 exp2_term(u32 n) { return power_over_factorial(std::numbers::ln2, n); }
constexpr f64 log2_term(u32 n) { return 2 * std::numbers::log2e / (2 * n + 1); }
constexpr f64 sine_term(u32 n) {
  return (n % 2 == 0 ? 1 : -1) * power_over_factorial(2 * std::numbers::pi, 2 * n + 1);
}

template <std::floating_point T>
RASM_LANE T rcp(T x) {
  return 1 / x;
}

template <std::floating_point T>
RASM_LANE T sqrt(T x) {
  return __builtin_elementwise_sqrt(x);
}

template <std::floating_point T>
RASM_LANE T rough_rsq(T x) {
  return 1 / sqrt(x);
}

/// A step of Newton's method takes out the second rounding.
RASM_LANE f32 rsq(f32 x) {
  const f32 rough = rough_rsq(x);
  const f64 y = rough;
  const auto refined = static_cast<f32>(fma(fma(-x * y, y, 1.0), y / 2, y));
  return is_nan(refined) ? rough : refined;
}

RASM_LANE f32 exp2(f32 x) {
  const f32 bounded = clamp<f32>(x, -200, 200);
  const f32 whole = rndne(bounded);
  const f32 result = scaled(series<exp2_term, 0, 7>(bounded - whole), static_cast<i32>(whole));
  return is_nan(x) ? x : result;
}

/// Only an infinity gives one, so that the narrowing sees an overflow.
RASM_LANE f32 exp2_for_16_bits(f32 x) {
  return is_finite(x) ? min(exp2(x), std::numeric_limits<f32>::max()) : exp2(x);
}

/// With m within a factor of √2 of 1, ln m is 2 artanh((m - 1) / (m + 1)).
RASM_LANE f32 log2(f32 x) {
  const Split<f32> parts = frexp(x);
  const bool small = parts.mantissa < std::numbers::sqrt2_v<f32> / 2;
  const f64 m = small ? 2 * parts.mantissa : parts.mantissa;
  const f64 s = (m - 1) / (m + 1);
  const auto result =
      static_cast<f32>(fma<f64>(series<log2_term, 0, 5>(s * s), s, parts.exponent - small));
  const f32 special =
      x == 0 ? -std::numeric_limits<f32>::infinity() : std::numeric_limits<f32>::quiet_NaN();
  const f32 if_positive = is_finite(x) ? result : x;
  return x > 0 ? if_positive : special;
}

/// Angles are in turns; this one is within a quarter of zero.
RASM_LANE f32 small_sine(f64 turns) {
  return static_cast<f32>(series<sine_term, 0, 6>(turns * turns) * turns);
}

RASM_LANE f32 sin(f32 x) {
  const f32 turns = x == 0 ? x : x - rndne(x);
  return small_sine(abs(turns) > 0.25F ? copysign(0.5F, turns) - turns : turns);
}

RASM_LANE f32 cos(f32 x) { return small_sine(0.25 - abs(x - rndne(x))); }

/// The manual fixes the result below 2^-10 and from 8 on.
RASM_LANE f32 tanh(f32 x) {
  const f64 exponent = min(abs(x), 8.0F) * 2 * std::numbers::log2e;
  const f64 whole = rndne(exponent);
  const f64 growth =
      series<exp2_term, 0, 9>(exponent - whole) * power_of_two<f64>(static_cast<i32>(whole));
  const f32 size = abs(x) >= 8 ? 1 : static_cast<f32>((growth - 1) / (growth + 1));
  return abs(x) >= 0x1p-10F ? copysign(size, x) : x;
}

void activate_first_lane(Wave& wave, const RegisterOffset& /*unused*/) { wave.lane_mask[0] = ~0U; }

struct FirstLane {
  RegisterOffset to;
  RegisterOffset from;
};

void take_first_lane(Wave& wave, const FirstLane& move) {
  wave.write(move.to, wave.read(move.from));
  wave.expand_exec();
}

/// `v_s_rcp_f32` and its like run on one lane, whatever EXEC is, and write a scalar register.
OperationSet::Bind pseudo_scalar(const LaneOperation& operation) {
  return [=](Binding& binding) {
    Binder& binder = binding.binder;
    const Operand row = binder.temporary(OperandKind::vector);
    const FirstLane move{binder.destination(binding.instruction.dst[0]), binder.source(row)};
    Binding vector = binding;
    vector.instruction.dst[0] = row;
    binder.emit<activate_first_lane>(RegisterOffset{});
    operation.with(zeroes_upper_half)(vector);
    binder.emit<take_first_lane>(move);
  };
}

constexpr u32 approximate = inexact | rounds_to_nearest;

template <auto Function, auto For16Bits = Function>
void add_function(Table& table, const std::string& name, u32 f32_traits) {
  const auto single = tuned_lanewise<Function>(approximate | f32_traits);
  const auto half = lanewise<For16Bits, f16(f16)>(approximate);
  table.add(name + "_f32", single);
  table.add_legacy(name + "_f16", half);
  table.add(name + "_bf16", lanewise<For16Bits, bf16(bf16)>(approximate));
  table.add_steps("s_" + name + "_f32", pseudo_scalar(single));
  table.add_steps("s_" + name + "_f16", pseudo_scalar(half));
}

}  // namespace

void add_transcendentals(Table& table) {
  add_function<rcp<f32>>(table, "rcp", flushes_denormals);
  add_function<sqrt<f32>>(table, "sqrt", flushes_denormals);
  add_function<rsq, rough_rsq<f32>>(table, "rsq", flushes_denormals);
  add_function<exp2, exp2_for_16_bits>(table, "exp", flushes_denormals);
  add_function<log2>(table, "log", flushes_denormals);
  add_function<sin>(table, "sin", 0);
  add_function<cos>(table, "cos", 0);
  add_function<tanh>(table, "tanh", 0);
  table.add("rcp_iflag_f32", lanewise<rcp<f32>>(approximate | flushes_denormals));
  table.add("exp_legacy_f32", lanewise<exp2>(approximate | flushes_denormals));
  table.add("log_legacy_f32", lanewise<log2>(approximate | flushes_denormals));
  table.add("rcp_f64", lanewise<rcp<f64>>(approximate));
  table.add("sqrt_f64", lanewise<sqrt<f64>>(approximate));
  table.add("rsq_f64", lanewise<rough_rsq<f64>>(approximate));
}

}  // namespace rasm::amdgpu::lane
