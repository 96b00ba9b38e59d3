// Between a number in the text and the bits of a constant or a literal.
#include <cmath>

#include "rasm/amdgpu/constants.hpp"
#include "syntax/operand_text.hpp"

namespace rasm::amdgpu {
namespace {

using Literal = WrittenOperand::Literal;

constexpr auto float_names = std::to_array<std::string_view>(
    {"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"});
constexpr f64 inverse_two_pi = 0.15915494;

/// Whether `value` is a signed or an unsigned number of so many bits.
constexpr bool fits(i64 value, u32 bits) { return value >> bits == 0 || value >> (bits - 1) == -1; }

/// Rounds to the nearest even. Gives nothing on overflow or underflow.
std::optional<u32> narrow_float(f64 value, int exponent_bits, int fraction_bits) {
  const u32 sign = u32{std::signbit(value)} << (exponent_bits + fraction_bits);
  if (value == 0) return sign;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const f64 exact = std::ldexp(std::abs(value), fraction_bits - exponent);
  const f64 rounded = std::nearbyint(exact);
  const u64 bits =
      (static_cast<u64>(exponent + bias - 1) << fraction_bits) + static_cast<u64>(rounded);
  const u64 biased = bits >> fraction_bits;
  if (biased >= low_bits(exponent_bits) || (biased == 0 && rounded != exact)) return std::nullopt;
  return sign | static_cast<u32>(bits);
}

Conversion convert_real(const OperandSpec& spec, bool has_wide_room, Operand& number) {
  const OperandType type = spec.type;
  if (type == OperandType::f64) {
    if (has_wide_room || static_cast<u32>(number.value) == 0) return {};
    if (number.index == 0 && constant_code(number.value, type)) return {};
    number.value &= ~i64{0xffffffff};
    return {.warning = "a literal holds only the upper 32 bits of {operand}; the rest become 0"};
  }
  if (has_64_bits(type)) {
    if (number.index == 0 && constant_code(number.value, type)) return {};
    return {.error = "a 64-bit integer operand takes no floating-point literal; write its bits"};
  }

  const auto value = std::bit_cast<f64>(number.value);
  std::optional<u32> bits;
  if (type == OperandType::f16 || type == OperandType::f16x2) {
    bits = narrow_float(value, 5, 10);
  } else if (type == OperandType::bf16 || type == OperandType::bf16x2) {
    // The hardware's 1/(2π) in bf16 is cut off, not rounded.
    const bool is_constant = value == inverse_two_pi && number.index == 0;
    bits = is_constant ? float_constants(type).back() : narrow_float(value, 8, 7);
  } else {
    bits = narrow_float(value, 8, 23);
    if (type == OperandType::b16 && !narrow_float(value, 5, 10)) bits.reset();
  }
  if (!bits) return {.error = "{operand} is out of the range of this operand's type"};
  number.value = *bits;
  const bool reads_half = type == OperandType::b16 || spec.has(OperandSpec::f16_constants);
  if (!reads_half || constant_code(*bits, type)) return {};
  return {.warning =
              "{operand} is stored as an f32 here, of which {mnemonic} sees only the low half; "
              "write the 16 bits in hexadecimal"};
}

Conversion convert_wide_integer(Literal literal, const OperandSpec& spec, bool has_wide_room,
                                Operand& number) {
  const OperandType type = spec.type;
  const i64 value = number.value;
  if (literal == Literal::lit64 || (literal == Literal::if_needed &&
                                    spec.coding != Coding::literal && constant_code(value, type)))
    return {};
  if (!fits(value, 32)) {
    return {.error =
                literal == Literal::lit ? "{operand} does not fit in 32 bits; use lit64" : nullptr};
  }
  // For f64, a number that fits in a literal gives the upper half.
  if (type == OperandType::f64 || !has_wide_room) {
    number.value = literal_value(value, type);
    if (type == OperandType::i64) number.index = source_code::literal;  // 0xfffffff0 is not -16.
  } else if (literal == Literal::lit) {
    // As in LLVM, which widens it where it can.
    number.value = static_cast<u32>(value);
    number.index = source_code::wide_literal;
  }
  return {};
}

/// LLVM clears a 16-bit float's upper half, but not an integer's or that of `v_fmaak_f16`'s K.
bool keeps_upper_half(const OperandSpec& spec) {
  return spec.type == OperandType::b16 || spec.coding == Coding::literal;
}

void write_wide_literal(TextWriter& write, const Operand& number, const OperandSpec& spec) {
  const auto bits = static_cast<u64>(number.value);
  const bool real = spec.type == OperandType::f64;
  if (real && spec.coding == Coding::literal && bits >> 32 != 0 && static_cast<u32>(bits) == 0) {
    write(Hex{bits >> 32});
    return;
  }
  const bool could_be_narrow =
      real ? static_cast<u32>(bits) == 0 || fits(number.value, 32) : bits >> 32 == 0;
  if (could_be_narrow || constant_code(number.value, spec.type)) {
    write("lit64(", Hex{bits}, ')');
    return;
  }
  write(Hex{bits});
}

}  // namespace

Conversion convert_number(const WrittenOperand& written, const OperandSpec& spec,
                          const Layout* layout, Operand& number) {
  const Literal literal = written.literal;
  const bool wide_type = has_64_bits(spec.type);
  if (literal != Literal::if_needed)
    number.index = wide_type && (literal == Literal::lit64 || spec.coding == Coding::literal)
                       ? source_code::wide_literal
                       : source_code::literal;
  if (is_immediate(spec.type))
    return {.error = written.real ? "expected an integer, not {operand}" : nullptr};

  const bool has_wide_room = layout == nullptr || layout->literal_dwords == 2;
  if (written.real)
    return convert_real(
        spec,
        has_wide_room && (number.index != source_code::literal || spec.coding == Coding::literal),
        number);
  if (literal == Literal::lit32) {
    if (!fits(number.value, 32)) return {.error = "{operand} does not fit in 32 bits"};
    number.value = literal_value(number.value, spec.type);
    return {};
  }
  if (spec.type == OperandType::f64 && number.flags != 0 && !spec.neg && layout != nullptr)
    return {.error = "this form cannot change the sign of an f64 that is written as an integer"};
  if (wide_type) return convert_wide_integer(literal, spec, has_wide_room, number);
  if (!has_16_bits(spec.type)) return {};
  if (!fits(number.value, 16)) return {.error = "{operand} does not fit in 16 bits"};
  if (!keeps_upper_half(spec)) number.value &= 0xffff;
  return {};
}

void write_number(TextWriter& write, const Operand& number, const OperandSpec& spec,
                  const Layout& layout, bool llvm_dialect) {
  if (number.kind == OperandKind::constant && number.index != 0) {
    if (number.index < source_code::first_float) {
      write(static_cast<i32>(constant_value(number.index, OperandType::b32)));
      return;
    }
    write(float_names[number.index - source_code::first_float]);
    if (number.index == source_code::last_float && has_64_bits(spec.type)) write("309189532");
    return;
  }
  if (number.index == source_code::wide_literal) {
    write_wide_literal(write, number, spec);
    return;
  }
  if (number.index != source_code::literal) {
    write(Hex{static_cast<u64>(number.value)});
    return;
  }

  const u32 word = literal_word(number.value, spec.type);
  if (layout.format == Format::sopk && word + 16 <= 80) {
    write(static_cast<i32>(word));
    return;
  }
  const OperandType type = spec.type == OperandType::b16 ? OperandType::b32 : spec.type;
  // The word of an f64 literal may be 1, which is not the constant 1 but would be read as that.
  const bool looks_inline = spec.coding != Coding::literal &&
                            (constant_code(word, type) ||
                             (type == OperandType::f64 && constant_code(number.value, type)));
  const std::string_view exact = llvm_dialect ? "lit(" : "lit32(";
  if (has_16_bits(spec.type) && word > 0xffff) {
    const auto negative = static_cast<i32>(word);
    if (negative < 0 && fits(negative, 16) && keeps_upper_half(spec)) {
      looks_inline ? write("lit(", negative, ')') : write(negative);
      return;
    }
    write(exact, Hex{llvm_dialect ? word & 0xffff : word}, ')');
    return;
  }
  const bool would_widen = has_64_bits(type) && type != OperandType::f64 &&
                           layout.literal_dwords == 2 && (word >> 31 != 0 || looks_inline);
  if (would_widen) {
    write(exact, Hex{word}, ')');
    return;
  }
  if (looks_inline) {
    write("lit(", Hex{word}, ')');
    return;
  }
  write(Hex{word});
}

}  // namespace rasm::amdgpu
