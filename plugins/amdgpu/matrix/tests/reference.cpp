#include "reference.hpp"

#include <llvm/ADT/APFloat.h>

#include <cmath>

namespace rasm::testing {
namespace {

using llvm::APFloat;

const llvm::fltSemantics& semantics_of(MatrixType type) {
  // clang-format off
  switch (type) {
    case MatrixType::f64: return APFloat::IEEEdouble();
    case MatrixType::f16: return APFloat::IEEEhalf();
    case MatrixType::bf16: return APFloat::BFloat();
    case MatrixType::fp8: return APFloat::Float8E4M3FN();
    case MatrixType::bf8: return APFloat::Float8E5M2();
    case MatrixType::fp8_fnuz: return APFloat::Float8E4M3FNUZ();
    case MatrixType::bf8_fnuz: return APFloat::Float8E5M2FNUZ();
    case MatrixType::fp6: return APFloat::Float6E2M3FN();
    case MatrixType::bf6: return APFloat::Float6E3M2FN();
    case MatrixType::fp4: return APFloat::Float4E2M1FN();
    case MatrixType::scale: return APFloat::Float8E8M0FNU();
    default: return APFloat::IEEEsingle();
  }
  // clang-format on
}

APFloat converted(APFloat value, MatrixType type) {
  bool lost = false;
  value.convert(semantics_of(type), APFloat::rmNearestTiesToEven, &lost);
  return value;
}

bool is_signed_integer(MatrixType type) {
  return type == MatrixType::i32 || type == MatrixType::i8 || type == MatrixType::i4;
}
bool is_unsigned_integer(MatrixType type) {
  return type == MatrixType::u8 || type == MatrixType::u4;
}

}  // namespace

f64 value_of_code(MatrixType type, u64 code) {
  code &= low_bits<u64>(bits_of(type));
  if (is_signed_integer(type)) return static_cast<f64>(sign_extend(code, bits_of(type)));
  if (is_unsigned_integer(type)) return static_cast<f64>(code);
  if (type == MatrixType::xf32) code &= ~u64{0x1fff};
  const APFloat value(semantics_of(type), llvm::APInt(bits_of(type), code));
  // Converting E8M0's NaN, which has no fraction, would give an infinity.
  if (value.isNaN()) return value.isNegative() ? -NAN : NAN;
  return converted(value, MatrixType::f64).convertToDouble();
}

u64 code_of_value(MatrixType type, f64 value) {
  if (is_signed_integer(type) || is_unsigned_integer(type))
    return static_cast<i64>(value) & low_bits<u64>(bits_of(type));
  return converted(APFloat(value), type).bitcastToAPInt().getZExtValue();
}

f64 largest_value(MatrixType type) {
  return converted(APFloat::getLargest(semantics_of(type)), MatrixType::f64).convertToDouble();
}

}  // namespace rasm::testing
