// What sets gfx1250 apart from the other families. A plugin that inherits from it derives from
// this.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::gfx1250 {

class FamilyTarget : public amdgpu::GpuTarget {
 public:
  using GpuTarget::GpuTarget;

  void add_operations(amdgpu::OperationSet& operations) const override;
  const amdgpu::BufferLayout& buffer_layout() const override;
  std::unique_ptr<Lowering> make_lowering() const override;
};

}  // namespace rasm::gfx1250
