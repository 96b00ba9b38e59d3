// What RDNA adds to the shared lowering: a workgroup spans two compute units, each with a cache.

#include "rasm/amdgpu/gpu_lowering.hpp"
#include "rasm/rdna/target.hpp"

namespace rasm::rdna {
namespace {

class FamilyLowering final : public amdgpu::GpuLowering {
 public:
  using GpuLowering::GpuLowering;

  void barrier(Emitter& out) const override {
    GpuLowering::barrier(out);
    const amdgpu::Sequence code(*this, out);
    code.emit(
        code.parse(code.has("buffer_gl0_inv") ? "buffer_gl0_inv" : "global_inv scope:SCOPE_SE"));
  }
};

}  // namespace

std::unique_ptr<Lowering> FamilyTarget::make_lowering() const {
  return std::make_unique<FamilyLowering>(*this);
}

}  // namespace rasm::rdna
