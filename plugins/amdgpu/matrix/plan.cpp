#include "plan.hpp"

#include <fmt/core.h>

#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::matrix {
namespace {

Extent extent_of(const MatrixLayout& layout, u32 lanes) {
  if (!layout.present()) return {};
  const MatrixPlace last = layout.locate(layout.rows - 1, layout.columns - 1, layout.blocks - 1);
  return {.lanes = lanes, .groups = last.lane / strip_lanes + 1, .items = last.item + 1};
}

u16 unpacked_offset(const MatrixPlace& place, const Extent& extent) {
  const u32 strip = place.lane / strip_lanes * extent.items + place.item;
  return strip * strip_lanes + place.lane % strip_lanes;
}

Factor factor_of(const MatrixLayout& layout, const MatrixLayout& scales, u32 lanes) {
  Factor factor{unpacker(layout.type), extent_of(layout, lanes), extent_of(scales, lanes), {}};
  if (!scales.present()) return factor;
  factor.scale_strips.resize(factor.extent.strips());
  // The axis along which strips lie has a scale for each element.
  const u32 rows_per_scale = layout.rows / scales.rows;
  const u32 columns_per_scale = layout.columns / scales.columns;
  for (u32 row = 0; row < layout.rows; row += rows_per_scale == 1 ? strip_lanes : 1) {
    for (u32 column = 0; column < layout.columns;
         column += columns_per_scale == 1 ? strip_lanes : 1) {
      const MatrixPlace scale = scales.locate(row / rows_per_scale, column / columns_per_scale);
      const u32 strip = unpacked_offset(layout.locate(row, column), factor.extent) / strip_lanes;
      factor.scale_strips[strip] = unpacked_offset(scale, factor.scale_extent) / strip_lanes;
    }
  }
  return factor;
}

/// Whether the low four lane bits are as a strip needs them.
bool forms_strips(const MatrixLayout& layout, LaneBit::Axis axis, Pattern pattern) {
  for (u8 bit = 0; layout.present() && bit < 4; ++bit) {
    const bool of_block = pattern == Pattern::quads && bit >= 2;
    const LaneBit needed =
        of_block ? LaneBit{LaneBit::Axis::block, static_cast<u8>(bit - 2)} : LaneBit{axis, bit};
    if (layout.lanes[bit] != needed) return false;
  }
  return true;
}

bool kernels_can_follow(const MatrixInstruction& matrix, const Plan& plan) {
  using enum LaneBit::Axis;
  const u32 strip_limit = matrix.d.type == MatrixType::f64 ? max_strips / 2 : max_strips;
  for (const MatrixLayout* layout : {&matrix.a, &matrix.selectors, &matrix.a_scales})
    if (!forms_strips(*layout, row, plan.pattern)) return false;
  for (const MatrixLayout* layout : {&matrix.b, &matrix.d, &matrix.b_scales})
    if (!forms_strips(*layout, column, plan.pattern)) return false;
  for (const Factor* factor : {&plan.a, &plan.b})
    if (factor->unpack == nullptr || factor->extent.strips() > strip_limit) return false;
  return plan.result_dwords <= max_result_dwords;
}

Pattern pattern_of(const MatrixInstruction& matrix) {
  if (matrix.sparse()) return Pattern::sparse;
  return matrix.n == 4 ? Pattern::quads : Pattern::dense;
}

}  // namespace

Plan::Plan(const MatrixInstruction& matrix, u32 lanes)
    : pattern(pattern_of(matrix)),
      reads_registers(matrix.a.type == MatrixType::f32 && matrix.b.type == MatrixType::f32 &&
                      !matrix.sparse() && !matrix.scaled()),
      a(factor_of(matrix.a, matrix.a_scales, lanes)),
      b(factor_of(matrix.b, matrix.b_scales, lanes)),
      selectors(extent_of(matrix.selectors, lanes)) {
  const u32 element_dwords = matrix.d.type == MatrixType::f64 ? 2 : 1;
  result_dwords = matrix.d.items() * element_dwords * lanes;
  if (!kernels_can_follow(matrix, *this))
    throw Error(fmt::format("the shared matrix kernels cannot run {}'s layout", matrix.name));

  const auto factor_offset = [&](const MatrixPlace& place, const Factor& factor) -> u16 {
    return reads_registers ? place.item * lanes + place.lane
                           : unpacked_offset(place, factor.extent);
  };
  // Each index bit moves an element by a distance of its own, so offsets add up.
  const auto offsets = [&](u32 row, u32 column, u32 term, u32 block) {
    const u32 k = matrix.sparse() ? term / 2 * 4 : term;
    return Offsets{factor_offset(matrix.a.locate(row, term, block), a),
                   factor_offset(matrix.b.locate(k, column, block), b),
                   unpacked_offset(matrix.selectors.locate(row, term), selectors)};
  };
  for (u32 term = 0; term < matrix.a.columns; ++term) terms.push_back(offsets(0, 0, term, 0));

  const u32 height = tile_rows(pattern, 4 * element_dwords);
  for (u32 block = 0; block < matrix.blocks; block += pattern == Pattern::quads ? 4 : 1) {
    for (u32 row = 0; row < matrix.m; row += height) {
      for (u32 column = 0; column < matrix.n; column += strip_lanes) {
        Tile& tile = tiles.emplace_back(Tile{offsets(row, column, 0, block)});
        for (u32 at = 0; at < height; ++at) {
          const MatrixPlace place = matrix.d.locate(row + at, column, block);
          tile.rows[at] = place.item * element_dwords * lanes + place.lane;
        }
      }
    }
  }
}

}  // namespace rasm::amdgpu::matrix
