#include "rasm/amdgpu/family_plugin.hpp"
#include "target.hpp"

namespace rasm::cdna {

void FamilyTarget::add_operations(amdgpu::OperationSet& operations) const {
  GpuTarget::add_operations(operations);
}

}  // namespace rasm::cdna

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::cdna::FamilyTarget>);
