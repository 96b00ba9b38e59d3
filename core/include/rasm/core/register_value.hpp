// A typed value of a kernel that is being built: registers not placed yet, a number, or LDS.
#pragma once

#include <string_view>

#include "rasm/core/instruction.hpp"

namespace rasm {

/// An element's type. `boolean` is one truth for the wave, 0 or 1; `mask` has a bit for each lane.
// clang-format off
enum class Type : u8 {
  u4, i4, u8, i8, u16, i16, u32, i32, u64, i64, pointer,
  fp4, fp6, bf6, fp8, bf8, fp8_fnuz, bf8_fnuz, bf16, f16, f32, f64, boolean, mask,
};
inline constexpr auto type_names = std::to_array<std::string_view>({
  "u4", "i4", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "ptr",
  "fp4", "fp6", "bf6", "fp8", "bf8", "fp8_fnuz", "bf8_fnuz", "bf16", "f16", "f32", "f64", "bool",
  "mask",
});
// clang-format on

constexpr std::string_view name_of(Type type) { return type_names[static_cast<u8>(type)]; }

/// A mask has one element for each 32 lanes.
constexpr u32 bits_of(Type type) {
  constexpr u8 bits[] = {4, 4, 8, 8, 16, 16, 32, 32, 64, 64, 64, 4,
                         6, 6, 8, 8, 8,  8,  16, 16, 32, 64, 32, 32};
  return bits[static_cast<u8>(type)];
}

constexpr bool is_integer(Type type) { return type <= Type::pointer; }
constexpr bool is_signed(Type type) { return is_integer(type) && static_cast<u8>(type) % 2 == 1; }
constexpr bool is_float(Type type) { return type >= Type::fp4 && type <= Type::f64; }
constexpr bool is_condition(Type type) { return type >= Type::boolean; }

/// `lds` is the address of an LDS allocation, and so a number too.
enum class Storage : u8 { none, literal, lds, scalar, vector, accumulator };

/// `count` elements, packed from bit 0 of consecutive registers. Bits past the last one are not
/// defined.
struct RegisterValue {
  Storage storage = Storage::none;
  Type type = Type::u32;
  bool placed = false;  ///< `index` is a register's own number, as for EXEC.
  u32 count = 1;
  u32 index = 0;  ///< Names the virtual register or the LDS allocation.
  u32 first = 0;  ///< The dword of the virtual register at which this view starts.
  u64 bits = 0;   ///< Of a number, zero-extended.

  static constexpr RegisterValue literal(u64 bits, Type type = Type::u32) {
    return {.storage = Storage::literal, .type = type, .bits = bits & low_bits<u64>(bits_of(type))};
  }
  static constexpr RegisterValue in_register(Storage file, u32 number, Type type = Type::u32,
                                             u32 count = 1) {
    return {.storage = file, .type = type, .placed = true, .count = count, .index = number};
  }

  constexpr bool present() const { return storage != Storage::none; }
  constexpr bool is_number() const {
    return storage == Storage::literal || storage == Storage::lds;
  }
  constexpr bool is_register() const { return storage >= Storage::scalar; }
  constexpr bool per_lane() const { return storage >= Storage::vector; }
  constexpr u32 bytes() const { return divide_up(count * bits_of(type), 8); }
  constexpr u32 dwords() const { return divide_up(count * bits_of(type), 32); }
  /// A number's value, with the sign of a signed type.
  constexpr i64 number() const {
    return is_signed(type) ? sign_extend(bits, bits_of(type)) : static_cast<i64>(bits);
  }

  /// The same bits read as other elements.
  constexpr RegisterValue as(Type other, u32 elements = 1) const {
    RegisterValue view = *this;
    view.type = other;
    view.count = elements;
    return view;
  }
  /// Some of the dwords, as `u32`.
  constexpr RegisterValue part(u32 from, u32 size = 1) const {
    RegisterValue view = as(Type::u32, size);
    view.first += from;
    if (is_number()) view.bits = from < 2 ? bit_field(bits, 32 * from, 32 * size) : 0;
    return view;
  }

  constexpr Operand operand() const {
    if (!present()) return {};
    if (is_number()) return Operand::literal(static_cast<i64>(bits), dwords());
    OperandKind file = storage == Storage::scalar ? OperandKind::scalar : OperandKind::vector;
    if (storage == Storage::accumulator) file = OperandKind::accumulator;
    if (placed) return Operand::registers(file, index + first, dwords());
    return {file, static_cast<u8>(dwords()), Operand::unplaced, index, first};
  }

  constexpr bool operator==(const RegisterValue&) const = default;
};

}  // namespace rasm
