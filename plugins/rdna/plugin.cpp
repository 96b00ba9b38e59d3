#include "rasm/amdgpu/family_plugin.hpp"
#include "target.hpp"

namespace rasm::rdna {

void FamilyTarget::add_operations(amdgpu::OperationSet& operations) const {
  GpuTarget::add_operations(operations);
}

}  // namespace rasm::rdna

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::rdna::FamilyTarget>);
