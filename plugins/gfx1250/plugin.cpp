#include "rasm/amdgpu/family_plugin.hpp"
#include "target.hpp"
#include "tensor_data_mover.hpp"

namespace rasm::gfx1250 {

void FamilyTarget::add_operations(amdgpu::OperationSet& operations) const {
  GpuTarget::add_operations(operations);
  add_tensor_operations(operations);
}

}  // namespace rasm::gfx1250

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::gfx1250::FamilyTarget>);
