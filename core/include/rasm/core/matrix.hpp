// A target's matrix instructions: shapes, types, and which lane, register and bit has each element.
#pragma once

#include <array>
#include <string_view>

#include "rasm/core/instruction.hpp"

namespace rasm {

// GCC takes an enumerator such as `f32` to hide the type of that name.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

/// `fp8` and `bf8` are the OCP formats. `selector` is a sparse element's place in its group of
/// four.
// clang-format off
enum class MatrixType : u8 {
  none, f64, f32, xf32, f16, bf16, fp8, bf8, fp8_fnuz, bf8_fnuz, fp6, bf6, fp4,
  i32, i8, u8, i4, u4, selector, scale,
};
inline constexpr auto matrix_type_names = std::to_array<std::string_view>({
  "none", "f64", "f32", "xf32", "f16", "bf16", "fp8", "bf8", "fp8_fnuz", "bf8_fnuz", "fp6", "bf6",
  "fp4", "i32", "i8", "u8", "i4", "u4", "selector", "scale",
});
// clang-format on

#pragma GCC diagnostic pop

constexpr std::string_view name_of(MatrixType type) {
  return matrix_type_names[static_cast<u8>(type)];
}

constexpr u32 bits_of(MatrixType type) {
  constexpr u8 bits[] = {0, 64, 32, 32, 16, 16, 8, 8, 8, 8, 6, 6, 4, 32, 8, 8, 4, 4, 2, 8};
  return bits[static_cast<u8>(type)];
}

/// What one bit of the lane number says.
struct LaneBit {
  enum class Axis : u8 {
    column,
    row,
    block,
    copy,    ///< Lanes that differ only in this bit must hold the same elements.
    unused,  ///< Lanes with this bit set are not read.
  };

  Axis axis = Axis::unused;
  u8 bit = 0;  ///< Of the column, row or block number.

  constexpr bool operator==(const LaneBit&) const = default;
};

struct MatrixPlace {
  u32 lane = 0;  ///< The first, if there are copies.
  u32 item = 0;  ///< Counts the elements of that lane.
  u32 dword = 0;
  u32 bit = 0;  ///< An element that does not fit goes on in the next dword.

  constexpr bool operator==(const MatrixPlace&) const = default;
};

/// Some bits of an element's column, row and block make its lane. The others, in that order from
/// the lowest, count the items of the lane, which are packed from bit 0 of the first register.
struct MatrixLayout {
  MatrixType type = MatrixType::none;
  u8 rows = 0;
  u8 columns = 0;
  u8 blocks = 0;
  u8 pitch = 0;  ///< Bits from one item to the next.
  std::array<LaneBit, 6> lanes{};

  constexpr bool present() const { return type != MatrixType::none; }
  MatrixPlace locate(u32 row, u32 column, u32 block = 0) const;
  /// How many elements a lane holds.
  u32 items() const { return locate(rows - 1, columns - 1, blocks - 1).item + 1; }
  u32 dwords() const { return divide_up(items() * pitch, 32); }
  /// The bits of the lane number that tell copies apart.
  u32 copy_mask() const;
};

/// D = A * B + C for each block, where A is m x k and B is k x n. An opcode whose modifiers choose
/// its types has one of these for each choice.
struct MatrixInstruction {
  enum class Choice : u8 {
    none,
    format,      ///< The modifiers that name the formats of A and B have the two `codes`.
    signedness,  ///< The two `codes` are the bits that mark A and B as signed.
  };

  std::string_view name;  ///< Of its row.
  Opcode opcode = no_opcode;
  u8 m = 0;
  u8 n = 0;
  u8 k = 0;
  u8 blocks = 0;
  Choice choice = Choice::none;
  std::array<u8, 2> codes{};
  MatrixLayout a;  ///< If sparse, the m x k/2 stored elements: two for each four columns.
  MatrixLayout b;
  MatrixLayout c;
  MatrixLayout d;
  /// The first set of selectors, one for each stored element of a sparse A. They take C's operand,
  /// and C is in D's registers.
  MatrixLayout selectors;
  MatrixLayout a_scales;  ///< The first set; m x groups, each for an equal run of k.
  MatrixLayout b_scales;  ///< Likewise, groups x n.

  constexpr bool sparse() const { return selectors.present(); }
  constexpr bool scaled() const { return a_scales.present(); }
};

}  // namespace rasm
