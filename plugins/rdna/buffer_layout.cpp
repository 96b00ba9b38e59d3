#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/rdna/target.hpp"

namespace rasm::rdna {
namespace {

using amdgpu::BufferLayout;

// Sets of number formats.
constexpr u8 fixed = 0x3f;  // From unorm to sint.
constexpr u8 unscaled = 0x33;
constexpr u8 floating = 0x80;
constexpr u8 any = fixed | floating;
constexpr u8 wide = 0x30 | floating;

constexpr BufferLayout rdna1{
    .range = {124, 2},
    .always_set = {120, 1},  // RESOURCE_LEVEL
    .numbered_formats = {0, fixed, any, fixed, wide, any, any, any, fixed, fixed, fixed, wide, any,
                         wide, wide},
};

constexpr BufferLayout rdna3{
    .swizzle = {62, 2},
    .format = {108, 6},
    .range = {124, 2},
    .swizzle_bytes = {0, 4, 8, 16},
    .numbered_formats = {0, fixed, any, fixed, wide, any, floating, floating, unscaled, fixed,
                         fixed, wide, any, wide, wide},
};

constexpr BufferLayout rdna4 = [] {
  BufferLayout layout = rdna3;
  layout.stride_scale = {114, 2};
  layout.swizzles_scalar_offset = true;
  return layout;
}();

}  // namespace

const BufferLayout& FamilyTarget::buffer_layout() const {
  const i64 version = capability("buffer_descriptor_version");
  if (version == 10) return rdna1;
  return version == 11 ? rdna3 : rdna4;
}

}  // namespace rasm::rdna
