// What sets CDNA apart from the other families. A plugin that inherits from it derives from this.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::cdna {

class FamilyTarget : public amdgpu::GpuTarget {
 public:
  using GpuTarget::GpuTarget;

  const amdgpu::BufferLayout& buffer_layout() const override;
  std::unique_ptr<Lowering> make_lowering() const override;
};

}  // namespace rasm::cdna
