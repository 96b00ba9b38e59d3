// Moves values between the lanes of a register.
#pragma once

#include "rasm/amdgpu/lane_loop.hpp"

namespace rasm::amdgpu {

using LaneArray = std::array<u32, max_lanes>;

/// Sixteen lanes as one vector, for the shuffles that a loop cannot express.
using RowVector = u32 __attribute__((vector_size(4 * row_lanes)));

/// `to[n] = from[index[n] % 16]` for one row.
RASM_LANE void permute_row(u32* to, const u32* from, const u32* index) {
  RowVector values;
  RowVector picks;
  std::memcpy(&values, from, sizeof values);
  std::memcpy(&picks, index, sizeof picks);
  const RowVector result = __builtin_shufflevector(values, picks);
  std::memcpy(to, &result, sizeof result);
}

/// `to[n] = from[index[n]]` for one row of `to`; `from` is a whole register.
RASM_LANE void gather_row(u32* __restrict to, const u32* from, const u32* index) {
  alignas(64) LaneFlags<row_lanes> strays;
  RASM_ALL_AT_ONCE(row_lanes)
  for (u32 lane = 0; lane < row_lanes; ++lane)
    strays[lane] = (index[lane] ^ index[0]) >= row_lanes ? -1 : 0;
  if (gather_flags<row_lanes>(strays) == 0) [[likely]] {
    permute_row(to, from + (index[0] & ~(row_lanes - 1)), index);
  } else {
    for (u32 lane = 0; lane < row_lanes; ++lane) to[lane] = from[index[lane]];
  }
}

/// Writes the lanes of one row that `enabled` has all ones for.
RASM_LANE void blend_row(u32* to, const u32* from, const u32* enabled) {
  detail::blend<row_lanes>(to, from, enabled, ~0U, 0);
}

}  // namespace rasm::amdgpu
