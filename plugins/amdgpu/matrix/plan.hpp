// A matrix layout worked out into the offsets that the kernels follow.
//
// A and B are unpacked into strips: one item of sixteen neighbouring lanes, as host floats. In
// every layout a strip is sixteen rows of A or sixteen columns of B at one k, and sixteen lanes of
// a register of C or D are sixteen columns of a row. So nothing is ever transposed.
#pragma once

#include <array>
#include <vector>

#include "rasm/core/matrix.hpp"

namespace rasm::amdgpu::matrix {

inline constexpr u32 strip_lanes = 16;
/// Of one unpacked operand.
inline constexpr u32 max_strips = 256;
inline constexpr u32 max_result_dwords = 2048;

/// How much of the host's vector register file a kernel keeps its sums in: half.
#ifdef __AVX512F__
inline constexpr u32 accumulator_bytes = 32 * 64 / 2;
#else
inline constexpr u32 accumulator_bytes = 16 * 32 / 2;
#endif

enum class Pattern : u8 {
  dense,
  sparse,  ///< Each element of A chooses one of four strips of B.
  quads,   ///< 4 x 4 blocks: a strip holds four of them side by side.
};

/// The rows of a tile, whose sums stay in host registers from the first k to the last.
constexpr u32 tile_rows(Pattern pattern, u32 element_bytes) {
  return pattern == Pattern::quads ? 4 : accumulator_bytes / (strip_lanes * element_bytes);
}

/// The lanes that an operand is read from.
struct Extent {
  u32 lanes = 0;   ///< Of the wave.
  u32 groups = 0;  ///< Of sixteen lanes, from lane 0.
  u32 items = 0;   ///< In each lane.

  u32 strips() const { return groups * items; }
};

using Unpack = void (*)(const u32* registers, const Extent& extent, void* strips);
Unpack unpacker(MatrixType type);

/// Gives each selector as the distance in bytes to the strip of B that it chooses.
void unpack_selectors(const u32* registers, const Extent& extent, u32 first_bit, u32* strips);

struct Factor {
  Unpack unpack = nullptr;
  Extent extent;
  Extent scale_extent;
  std::vector<u8> scale_strips;  ///< For each strip, the strip of scales that it is multiplied by.
};

/// Offsets into the unpacked operands, in elements.
struct Offsets {
  u16 a = 0;
  u16 b = 0;
  u16 selector = 0;
};

struct Tile {
  Offsets start;
  std::array<u16, 16> rows{};  ///< In C and D, in dwords; 16-bit elements count as widened.
};

struct Plan {
  /// Throws `Error` for a layout that the kernels cannot follow.
  Plan(const MatrixInstruction& matrix, u32 lanes);

  Pattern pattern;
  bool reads_registers;  ///< A and B are f32, and so are strips already. They must be apart from D.
  Factor a;
  Factor b;
  Extent selectors;
  u32 result_dwords;           ///< Over all lanes.
  std::vector<Offsets> terms;  ///< One for each product of a sum, in the order of k.
  std::vector<Tile> tiles;
};

}  // namespace rasm::amdgpu::matrix
