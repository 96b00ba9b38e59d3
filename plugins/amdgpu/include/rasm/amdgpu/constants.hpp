// Inline constants and literals: between operand codes and the bits that an operation sees.
//
// A constant's or literal's `Operand::index` is its operand code. Its `value` is zero-extended from
// 32 bits unless the type has 64.
#pragma once

#include <bit>
#include <optional>

#include "rasm/amdgpu/instruction_tables.hpp"

namespace rasm::amdgpu {

namespace source_code {
inline constexpr u32 zero = 128;  ///< Then 1 to 64, then -1 to -16.
inline constexpr u32 last_integer = 208;
inline constexpr u32 first_float = 240;  ///< ±0.5, ±1, ±2, ±4 and 1/(2π).
inline constexpr u32 last_float = 248;
inline constexpr u32 scc = 253;
inline constexpr u32 lds_direct = 254;
inline constexpr u32 wide_literal = 254;  ///< For an expression it is in `Operand::value`.
inline constexpr u32 literal = 255;
inline constexpr u32 first_vector = 256;
}  // namespace source_code

constexpr bool has_64_bits(OperandType type) {
  return type == OperandType::b64 || type == OperandType::i64 || type == OperandType::f64;
}

constexpr bool has_16_bits(OperandType type) { return type <= OperandType::bf16; }

namespace detail {
using FloatConstants = std::array<u64, 9>;
inline constexpr FloatConstants f16_constants{0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000,
                                              0xc000, 0x4400, 0xc400, 0x3118};
inline constexpr FloatConstants bf16_constants{0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000,
                                               0xc000, 0x4080, 0xc080, 0x3e22};
inline constexpr FloatConstants f32_constants{0x3f000000, 0xbf000000, 0x3f800000,
                                              0xbf800000, 0x40000000, 0xc0000000,
                                              0x40800000, 0xc0800000, 0x3e22f983};
inline constexpr FloatConstants f64_constants{
    std::bit_cast<u64>(0.5),  std::bit_cast<u64>(-0.5), std::bit_cast<u64>(1.0),
    std::bit_cast<u64>(-1.0), std::bit_cast<u64>(2.0),  std::bit_cast<u64>(-2.0),
    std::bit_cast<u64>(4.0),  std::bit_cast<u64>(-4.0), 0x3fc45f306dc9c882};
}  // namespace detail

/// The values of the codes from `first_float` on. An integer operand gets the f32 or f64 pattern,
/// and a packed one has zero in its upper half.
constexpr std::span<const u64, 9> float_constants(OperandType type) {
  if (type == OperandType::f16 || type == OperandType::f16x2) return detail::f16_constants;
  if (type == OperandType::bf16 || type == OperandType::bf16x2) return detail::bf16_constants;
  return has_64_bits(type) ? detail::f64_constants : detail::f32_constants;
}

constexpr i64 constant_value(u32 code, OperandType type) {
  if (code >= source_code::first_float)
    return static_cast<i64>(float_constants(type)[code - source_code::first_float]);
  const i64 step = i64{code} - source_code::zero;
  const i64 number = step <= 64 ? step : 64 - step;
  return has_64_bits(type) ? number : static_cast<u32>(number);
}

/// The code of the inline constant with these bits, if there is one.
constexpr std::optional<u32> constant_code(i64 value, OperandType type) {
  const u64 bits = has_64_bits(type) ? static_cast<u64>(value) : static_cast<u32>(value);
  i64 number = has_64_bits(type) ? value : static_cast<i32>(value);
  if (has_16_bits(type) && bits <= 0xffff) number = static_cast<i16>(value);
  if (number >= -16 && number <= 64)
    return static_cast<u32>(source_code::zero + (number >= 0 ? number : 64 - number));
  const std::span<const u64, 9> floats = float_constants(type);
  for (u32 at = 0; at < floats.size(); ++at)
    if (floats[at] == bits) return source_code::first_float + at;
  return std::nullopt;
}

/// What an operation sees of a 32-bit literal.
constexpr i64 literal_value(u32 word, OperandType type) {
  if (type == OperandType::f64) return static_cast<i64>(u64{word} << 32);
  return type == OperandType::i64 ? i64{static_cast<i32>(word)} : i64{word};
}

constexpr u32 literal_word(i64 value, OperandType type) {
  return static_cast<u32>(type == OperandType::f64 ? value >> 32 : value);
}

}  // namespace rasm::amdgpu
