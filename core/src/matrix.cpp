#include "rasm/core/matrix.hpp"

namespace rasm {

MatrixPlace MatrixLayout::locate(u32 row, u32 column, u32 block) const {
  const std::array<u32, 3> position{column, row, block};
  const std::array<u32, 3> extent{columns, rows, blocks};
  std::array<u32, 3> in_lane{};
  MatrixPlace place;
  for (u32 at = 0; at < lanes.size(); ++at) {
    if (lanes[at].axis >= LaneBit::Axis::copy) continue;
    const auto axis = static_cast<u32>(lanes[at].axis);
    place.lane |= bit_field(position[axis], lanes[at].bit, 1) << at;
    in_lane[axis] |= 1U << lanes[at].bit;
  }
  u32 weight = 1;
  for (u32 axis = 0; axis < position.size(); ++axis) {
    for (u32 bit = 1; bit < extent[axis]; bit *= 2) {
      if ((in_lane[axis] & bit) != 0) continue;
      if ((position[axis] & bit) != 0) place.item += weight;
      weight *= 2;
    }
  }
  place.dword = place.item * pitch / 32;
  place.bit = place.item * pitch % 32;
  return place;
}

u32 MatrixLayout::copy_mask() const {
  u32 mask = 0;
  for (u32 at = 0; at < lanes.size(); ++at)
    if (lanes[at].axis == LaneBit::Axis::copy) mask |= 1U << at;
  return mask;
}

}  // namespace rasm
