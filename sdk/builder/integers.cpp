// Integer operations that no target has an instruction for.

#include "builder/arithmetic.hpp"

namespace rasm::builder {
namespace {

/// Granlund and Montgomery's multiplication by a 33-bit inverse.
Value quotient_by_number(const Value& dividend, u32 divisor) {
  const auto bits = static_cast<u32>(std::bit_width(divisor - 1));
  const auto inverse = static_cast<u32>((((u64{1} << bits) - divisor) << 32) / divisor + 1);
  const Value estimate = multiply_high(dividend, inverse);
  return (estimate + ((dividend - estimate) >> 1)) >> (bits - 1);
}

/// An inverse from the float unit, kept just too small and improved by one Newton step, gives a
/// quotient that is short by at most two.
Value quotient_by_value(const Value& dividend, const Value& divisor) {
  constexpr f32 just_below_two_to_32 = 0x1p32F - 512;
  Value inverse = (reciprocal(divisor.to(Type::f32)) * just_below_two_to_32).to(Type::u32);
  if (!divisor.raw().per_lane()) inverse = uniform(inverse);
  inverse = inverse + multiply_high(inverse, -divisor * inverse);
  Value quotient = multiply_high(dividend, inverse);
  Value rest = dividend - quotient * divisor;
  for (u32 round = 0; round < 2; ++round) {
    const Value is_short = rest >= divisor;
    quotient = select(is_short, quotient + 1, quotient);
    rest = select(is_short, rest - divisor, rest);
  }
  return quotient;
}

}  // namespace

Value integer_quotient(const Value& a, const Value& b) {
  const u32 bits = bits_of(a.type());
  if (is_signed(a.type())) {
    const Type magnitude = bits == 64 ? Type::u64 : Type::u32;
    const Value sign = (a ^ b) >> (bits - 1);
    return ((abs(a).as(magnitude) / abs(b).as(magnitude)).as(a.type()) ^ sign) - sign;
  }
  const bool by_number = b.raw().is_number();
  if (by_number && std::has_single_bit(b.raw().bits)) return a >> std::countr_zero(b.raw().bits);
  if (bits == 64) throw Error("a 64-bit integer can be divided only by a power of two");
  return by_number ? quotient_by_number(a, static_cast<u32>(b.raw().bits))
                   : quotient_by_value(a, b);
}

Value wide_product(const Value& a, const Value& b) {
  const Value low = a.part(0) * b.part(0);
  const Value carried = multiply_high(a.part(0), b.part(0));
  const Value crossed = a.part(1) * b.part(0);
  return pack({low, carried + crossed + a.part(0) * b.part(1)}).as(a.type());
}

}  // namespace rasm::builder
