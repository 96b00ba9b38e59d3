#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/gfx1250/target.hpp"

namespace rasm::gfx1250 {

const amdgpu::BufferLayout& FamilyTarget::buffer_layout() const {
  static constexpr amdgpu::BufferLayout layout{
      .base = {0, 57},
      .size = {57, 45},
      .stride = {108, 14},
      .stride_scale = {122, 2},
      .swizzle = {124, 1},
      .index_stride = {},
      .add_lane_id = {},
      .channels = {},
      .format = {},
      .range = {125, 1},
      .swizzle_bytes = {0, 16},
      .size_in_bytes = true,
      .swizzles_scalar_offset = true,
      .offset_bits = 45,
  };
  return layout;
}

}  // namespace rasm::gfx1250
