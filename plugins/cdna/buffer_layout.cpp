#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/cdna/target.hpp"

namespace rasm::cdna {

const amdgpu::BufferLayout& FamilyTarget::buffer_layout() const {
  // The layout's defaults are CDNA's fields, which the later layouts start from.
  static constexpr amdgpu::BufferLayout layout;
  return layout;
}

}  // namespace rasm::cdna
