#include "builder/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "rasm/core/diagnostic.hpp"

namespace rasm::builder {
namespace {

f64 real_of(const RegisterValue& number) {
  if (is_signed(number.type)) return static_cast<f64>(number.number());
  if (!is_float(number.type)) return static_cast<f64>(number.bits);
  if (number.type == Type::f64) return std::bit_cast<f64>(number.bits);
  if (number.type == Type::f16) return std::bit_cast<_Float16>(static_cast<u16>(number.bits));
  return std::bit_cast<f32>(static_cast<u32>(number.bits << (32 - bits_of(number.type))));
}

u64 bf16_bits(f64 real) {
  // Adding and taking away a number whose last place is the result's rounds once, to even.
  constexpr int lowest_exponent = -126;
  if (std::isfinite(real) && std::abs(real) < 0x1p128) {
    const f64 bias = std::ldexp(1.5, std::max(std::ilogb(real), lowest_exponent) + 52 - 7);
    real = std::copysign(real + bias - bias, real);
  }
  return std::bit_cast<u32>(static_cast<f32>(real)) >> 16;
}

RegisterValue number_of(f64 real, Type type) {
  switch (type) {
    case Type::f64:
      return RegisterValue::literal(std::bit_cast<u64>(real), type);
    case Type::f32:
      return RegisterValue::literal(std::bit_cast<u32>(static_cast<f32>(real)), type);
    case Type::f16:
      return RegisterValue::literal(std::bit_cast<u16>(static_cast<_Float16>(real)), type);
    case Type::bf16:
      return RegisterValue::literal(bf16_bits(real), type);
    default:
      break;
  }
  // An integer saturates at 32 or 64 bits, and is 0 for a NaN.
  const u32 width = std::max(bits_of(type), 32U) - (is_signed(type) ? 1 : 0);
  const f64 bound = std::ldexp(1.0, static_cast<int>(width));
  if (std::isnan(real)) return RegisterValue::literal(0, type);
  if (real >= bound) return RegisterValue::literal(low_bits<u64>(width), type);
  if (real >= 0) return RegisterValue::literal(static_cast<u64>(real), type);
  return RegisterValue::literal(is_signed(type) ? static_cast<i64>(std::max(real, -bound)) : 0,
                                type);
}

template <class T>
bool holds(Operation comparison, T a, T b) {
  const std::array answers{a == b, a != b, (a < b), a <= b, (a > b), a >= b};
  return answers[static_cast<u8>(comparison) - static_cast<u8>(Operation::equal)];
}

f64 folded_real(Operation operation, std::span<const RegisterValue> operands) {
  using enum Operation;
  const f64 a = real_of(operands[0]);
  const f64 b = real_of(operands[operands.size() > 1 ? 1 : 0]);
  switch (operation) {
    case add:
      return a + b;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case divide:
      return a / b;
    case minimum:
      return a == b && std::signbit(b) ? b : std::fmin(a, b);
    case maximum:
      return a == b && std::signbit(a) ? b : std::fmax(a, b);
    case reciprocal:
      return 1 / a;
    case square_root:
      return std::sqrt(a);
    default:
      if (operands[0].type != Type::f32) return std::fma(a, b, real_of(operands[2]));
      return std::fma(static_cast<f32>(a), static_cast<f32>(b),
                      static_cast<f32>(real_of(operands[2])));
  }
}

u64 folded_bits(Operation operation, const RegisterValue& left, const RegisterValue& right) {
  using enum Operation;
  const auto a = static_cast<u64>(left.number());
  const auto b = static_cast<u64>(right.number());
  const bool with_sign = is_signed(left.type);
  const bool ascending = with_sign ? left.number() < right.number() : a < b;
  const u64 distance = b % bits_of(left.type);
  switch (operation) {
    case add:
      return a + b;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case multiply_high:
      return a * b >> 32;
    case divide:
      if (with_sign && right.number() == -1) return -a;
      return with_sign ? static_cast<u64>(left.number() / right.number()) : a / b;
    case minimum:
      return ascending ? a : b;
    case maximum:
      return ascending ? b : a;
    case bit_and:
      return a & b;
    case bit_or:
      return a | b;
    case bit_xor:
      return a ^ b;
    case and_not:
      return a & ~b;
    case shift_left:
      return a << distance;
    default:
      return with_sign ? static_cast<u64>(left.number() >> distance) : a >> distance;
  }
}

}  // namespace

RegisterValue converted_number(const RegisterValue& number, Type type) {
  if (!is_float(number.type) && !is_float(type))
    return RegisterValue::literal(number.number(), type);
  for (const Type narrow : {number.type, type}) {
    if (!is_float(narrow) || bits_of(narrow) >= 16) continue;
    if (number.bits == 0) return RegisterValue::literal(0, type);
    throw Error(
        fmt::format("a number of type {} is given by its bits, as in Value(0x38).as(Type::fp8, 1)",
                    name_of(narrow)));
  }
  return number_of(real_of(number), type);
}

RegisterValue folded(Operation operation, std::span<const RegisterValue> operands) {
  const RegisterValue& a = operands[0];
  if (is_comparison(operation)) {
    const RegisterValue& b = operands[1];
    bool truth = holds(operation, a.bits, b.bits);
    if (is_signed(a.type)) truth = holds(operation, a.number(), b.number());
    if (is_float(a.type)) truth = holds(operation, real_of(a), real_of(b));
    return RegisterValue::literal(truth, Type::boolean);
  }
  if (is_float(a.type)) return number_of(folded_real(operation, operands), a.type);
  return RegisterValue::literal(folded_bits(operation, a, operands[1]), a.type);
}

}  // namespace rasm::builder
