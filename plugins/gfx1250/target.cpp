#include "rasm/gfx1250/target.hpp"

#include "tensor_data_mover.hpp"

namespace rasm::gfx1250 {

void FamilyTarget::add_operations(amdgpu::OperationSet& operations) const {
  GpuTarget::add_operations(operations);
  add_tensor_operations(operations);
}

}  // namespace rasm::gfx1250
