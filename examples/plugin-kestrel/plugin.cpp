// The meanings of the instructions that tables/opcodes.toml adds.
#include <rasm/amdgpu/family_plugin.hpp>
#include <rasm/amdgpu/lane_operation.hpp>
#include <rasm/cdna/target.hpp>

namespace {

using namespace rasm;

/// Moves bit n of the lower half to bit 2n.
constexpr u32 spread(u32 bits) {
  bits = ((bits & 0xff00) << 8) | (bits & 0xff);
  bits = (bits | bits << 4) & 0x0f0f0f0f;
  bits = (bits | bits << 2) & 0x33333333;
  return (bits | bits << 1) & 0x55555555;
}

/// What one lane computes: the place of (x, y) on a Z-order curve.
constexpr u32 morton_b32(u32 x, u32 y) { return spread(x) | spread(y) << 1; }

class OwnTarget final : public cdna::FamilyTarget {
 public:
  using FamilyTarget::FamilyTarget;

  void add_operations(amdgpu::OperationSet& operations) const override {
    FamilyTarget::add_operations(operations);
    operations.add("v_morton_b32", amdgpu::lanewise<morton_b32>());
  }
};

}  // namespace

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<OwnTarget>);
