#include "gpu_emulation.hpp"

#include <algorithm>

#include "operand_steps.hpp"
#include "rasm/amdgpu/instruction_set.hpp"
#include "rasm/amdgpu/mode.hpp"
#include "wave_start.hpp"

namespace rasm::amdgpu {
namespace {

void expand_exec(Wave& wave, const NoArguments& /*args*/) { wave.expand_exec(); }

bool names_exec(const Operand& operand) {
  return operand.kind == OperandKind::scalar && operand.index + operand.dwords > sreg::exec;
}

class GpuEmulation final : public Emulation {
 public:
  explicit GpuEmulation(const GpuTarget& target)
      : target_(&target),
        instructions_(target, target.tables().instructions),
        operations_(instructions_),
        starter_(target),
        has_banks_(target.has("vgpr_msb")),
        has_indexing_(target.has("gpr_index_mode")),
        has_scratch_buffer_(!target.has("architected_flat_scratch")) {
    target.add_operations(operations_);
  }

  RegisterLayout register_layout(const KernelDescriptor& descriptor) const override {
    // Work-item ids are loaded however few registers the descriptor claims.
    const u32 allocated = std::max(descriptor.vgprs, 4U);
    const u32 vectors = std::min<u32>(allocated, target_->capability("vgprs"));
    const u32 lanes = target_->wave_size();
    if (target_->has("unified_register_file"))
      return {lanes, allocated, vectors, std::min(descriptor.accum_offset, allocated)};
    // A separate accumulator file is allocated to the same size.
    return {lanes, target_->has("agprs") ? 2 * vectors : vectors, vectors, vectors};
  }

  u32 initial_mode(const KernelDescriptor& descriptor) const override {
    u32 value = mode::round_32.in(0, descriptor.round_mode_32);
    value = mode::round_16_64.in(value, descriptor.round_mode_16_64);
    value = mode::denorm_32.in(value, descriptor.denorm_mode_32);
    value = mode::denorm_16_64.in(value, descriptor.denorm_mode_16_64);
    value = mode::fp16_overflow.in(value, descriptor.fp16_overflow);
    if (!target_->has("ieee_mode_bit")) return value;
    return mode::ieee.in(mode::dx10_clamp.in(value, descriptor.dx10_clamp), descriptor.ieee_mode);
  }

  u32 entry_skip(const KernelDescriptor& descriptor) const override {
    return descriptor.kernarg_preload_length != 0 ? target_->capability("kernarg_preload_header")
                                                  : 0;
  }

  void start(const DispatchState& dispatch, Workgroup& workgroup) const override {
    starter_.start(dispatch, workgroup);
  }

  void bind(const Instruction& instruction, Binder& binder) const override {
    const Format format = instructions_.layout(instruction).format;
    if (is_skipped(format, binder.mode)) return;

    Binding binding{instruction, binder, *target_, operations_};
    resolve_special_sources(binding);
    if (has_banks_ && is_vector(format)) apply_register_banks(binding);
    if (instruction.paired != no_opcode) {
      operations_.bind(binding, OperationSet::pair);
    } else if (is_indexed(format, binder.mode)) {
      bind_indexed(binding);
    } else {
      operations_.bind(binding);
    }
    if (std::ranges::any_of(instruction.dst, names_exec)) binder.emit<expand_exec>(NoArguments{});
  }

  Reach describe(const Instruction& instruction, u32 mode, Effects& effects) const override {
    const Format format = instructions_.layout(instruction).format;
    if (is_skipped(format, mode)) {
      effects = {};
      return {};
    }
    target_->scheduling().describe(instruction, has_banks_ ? banks_in(mode) : 0, effects);
    if (is_indexed(format, mode)) {
      for (RegisterUse& use : std::span(effects.storage).first(effects.size))
        if (use.per_lane()) use.flags |= RegisterUse::indexed;
    }
    const std::string_view name = instructions_.name(instruction.opcode);
    const bool is_buffer = format == Format::mubuf || format == Format::mtbuf;
    return {
        .global = format == Format::smem || (format > Format::ds && format != Format::scratch),
        .local = format == Format::flat || effects.has(Effects::reads_lds) ||
                 effects.has(Effects::writes_lds),
        .scratch = format == Format::flat || format == Format::scratch ||
                   (is_buffer && has_scratch_buffer_),
        .other_waves = name.starts_with("s_barrier") || name == "ds_gws_barrier",
    };
  }

  bool implements(Opcode opcode) const override { return operations_.implements(opcode); }
  std::string_view refusal(Opcode opcode) const override { return operations_.refusal(opcode); }

 private:
  static bool is_vector(Format format) { return format > Format::smem; }

  bool is_skipped(Format format, u32 mode) const {
    return has_indexing_ && is_vector(format) && mode::vskip.of(mode) != 0;
  }

  bool is_indexed(Format format, u32 mode) const {
    return has_indexing_ && is_vector(format) && format < Format::ds &&
           mode::gpr_index.of(mode) != 0;
  }

  const GpuTarget* target_;
  InstructionSet instructions_;
  OperationSet operations_;
  WaveStarter starter_;
  bool has_banks_;
  bool has_indexing_;
  bool has_scratch_buffer_;
};

}  // namespace

std::unique_ptr<Emulation> make_emulation(const GpuTarget& target) {
  return std::make_unique<GpuEmulation>(target);
}

}  // namespace rasm::amdgpu
