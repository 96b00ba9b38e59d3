// What gfx1250 adds to the shared lowering: clusters, transposing loads and tensor descriptors.

#include "rasm/amdgpu/gpu_lowering.hpp"
#include "rasm/gfx1250/target.hpp"

namespace rasm::gfx1250 {
namespace {

using amdgpu::Sequence;

class FamilyLowering final : public amdgpu::GpuLowering {
 public:
  using GpuLowering::GpuLowering;

  RegisterValue enter(Emitter& out, const WaveInputs& inputs,
                      KernelDescriptor& descriptor) const override {
    // The replay mode in which s_wait_xcnt is the program's job.
    const Sequence code(*this, out);
    code.emit(code.parse("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1"));
    return GpuLowering::enter(out, inputs, descriptor);
  }

  TensorFields tensor_fields() const override {
    constexpr u16 group1 = 128;
    constexpr u16 group2 = 384;
    constexpr u16 group3 = 512;
    return {
        .defaults = {1, 0, 0, 2U << 30},  // One valid descriptor, of the image type.
        .short_dwords = 12,
        .local_address = {32, 32},
        .global_address = {64, 57},
        .log2_element_bytes = {group1 + 16, 2},
        .extents = {{{group1 + 48, 32},
                     {group1 + 80, 32},
                     {group2, 32},
                     {group2 + 32, 32},
                     {group3 + 48, 32}}},
        .tile = {{{group1 + 112, 16},
                  {group1 + 128, 16},
                  {group1 + 144, 16},
                  {group2 + 112, 16},
                  {group3 + 80, 16}}},
        .strides = {{{group1 + 160, 48}, {group1 + 208, 48}, {group2 + 64, 48}, {group3, 48}}},
    };
  }

 protected:
  std::span<const amdgpu::TransposeLoad> transpose_loads() const override {
    static constexpr amdgpu::TransposeLoad loads[] = {
        {16, "ds_load_tr16_b128", {16, 16}},
        {8, "ds_load_tr8_b64", {8, 8}},
        {6, "ds_load_tr6_b96", {12, 12}},
        {4, "ds_load_tr4_b64", {8, 8}},
    };
    return loads;
  }

  /// In a launch with clusters the usual registers count clusters, and TTMP6 has the workgroup's
  /// place in its cluster and the cluster's last place, four bits each.
  void read_group_id(Sequence& code, const RegisterValue& id, u32 axis) const override {
    const auto place_field = [&](u32 first) {
      return code.scalar("s_bfe_u32", {Operand::scalar(sreg::ttmp + 6), first | 4U << 16});
    };
    const RegisterValue cluster = code.out().temporary(Storage::scalar);
    GpuLowering::read_group_id(code, cluster, axis);
    const RegisterValue size = code.scalar("s_add_co_u32", {place_field(12 + 4 * axis), 1});
    const RegisterValue in_clusters = code.scalar(
        "s_add_co_u32", {code.scalar("s_mul_i32", {cluster, size}), place_field(4 * axis)});
    Instruction read_cluster = code.parse("s_getreg_b32 s0, hwreg(HW_REG_IB_STS2, 6, 4)");
    read_cluster.dst[0] = id.operand();
    code.emit(read_cluster);
    restore_scc(code.out(), id);
    code.emit("s_cselect_b32", {id}, {in_clusters, cluster});
  }
};

}  // namespace

std::unique_ptr<Lowering> FamilyTarget::make_lowering() const {
  return std::make_unique<FamilyLowering>(*this);
}

}  // namespace rasm::gfx1250
