// Moves values between the lanes of a register.
#pragma once

#include "rasm/amdgpu/lane_loop.hpp"

namespace rasm::amdgpu {

/// Sixteen lanes as one vector, for the shuffles that a loop cannot express.
using RowVector = u32 __attribute__((vector_size(4 * row_lanes), may_alias));

/// `to[n] = from[index[n]]` for one row of `to`. `from` is a whole register, of which only the
/// lanes from `first` to `end` are read: whole rows, and most often one.
RASM_LANE void gather_row(RowVector& to, const u32* from, const RowVector& index, u32 first,
                          u32 end) {
  RowVector values;
  std::memcpy(&values, from + first, sizeof values);
  to = __builtin_shufflevector(values, index);
  for (u32 row = first + row_lanes; row < end; row += row_lanes) {
    std::memcpy(&values, from + row, sizeof values);
    to = index >= row ? __builtin_shufflevector(values, index) : to;
  }
}

/// A row of a register, or of `Wave::lane_mask`.
RASM_LANE RowVector& row_at(u32* lanes) { return *reinterpret_cast<RowVector*>(lanes); }

}  // namespace rasm::amdgpu
