// Moves values between the lanes of a register.
#pragma once

#include "rasm/amdgpu/lane_loop.hpp"

namespace rasm::amdgpu {

/// Sixteen lanes as one vector, for the shuffles that a loop cannot express.
using RowVector = u32 __attribute__((vector_size(4 * row_lanes), may_alias));

/// `to[n] = from[index[n] % 16]`. Compilers make this one shuffle only if they cannot share the
/// index's elements with other code, hence `volatile`.
RASM_LANE void permute_row(RowVector& to, const u32* from, const volatile RowVector& index) {
  const RowVector picks = index;
  to = __builtin_shufflevector(*reinterpret_cast<const RowVector*>(from), picks);
}

/// `to[n] = from[index[n]]` for one row of `to`. `from` is a whole register, of which only the
/// lanes from `first` to `end` are read: whole rows, and most often one.
RASM_LANE void gather_row(RowVector& to, const u32* from, const RowVector& index, u32 first,
                          u32 end) {
  permute_row(to, from + first, index);
  for (u32 row = first + row_lanes; row < end; row += row_lanes) {
    RowVector later;
    permute_row(later, from + row, index);
    to = index >= row ? later : to;
  }
}

/// A row of a register, or of `Wave::lane_mask`.
RASM_LANE RowVector& row_at(void* lanes) { return *static_cast<RowVector*>(lanes); }

}  // namespace rasm::amdgpu
