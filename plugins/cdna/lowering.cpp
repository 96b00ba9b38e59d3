// What CDNA adds to the shared lowering: its transposing LDS reads.

#include "rasm/amdgpu/gpu_lowering.hpp"
#include "rasm/cdna/target.hpp"

namespace rasm::cdna {
namespace {

class FamilyLowering final : public amdgpu::GpuLowering {
 public:
  using GpuLowering::GpuLowering;

 protected:
  std::span<const amdgpu::TransposeLoad> transpose_loads() const override {
    // The 6-bit read takes 12 bytes from an address that is a multiple of 16.
    static constexpr amdgpu::TransposeLoad loads[] = {
        {16, "ds_read_b64_tr_b16", {8, 8}},
        {8, "ds_read_b64_tr_b8", {8, 8}},
        {6, "ds_read_b96_tr_b6", {12, 16}},
        {4, "ds_read_b64_tr_b4", {8, 8}},
    };
    return loads;
  }
};

}  // namespace

std::unique_ptr<Lowering> FamilyTarget::make_lowering() const {
  return std::make_unique<FamilyLowering>(*this);
}

}  // namespace rasm::cdna
