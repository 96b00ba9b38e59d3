#include "rasm/amdgpu/gpu_lowering.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/amdgpu/matrix_tables.hpp"

namespace rasm::amdgpu {
namespace {

constexpr RegisterValue scalar_register(u32 number, Type type = Type::u32) {
  return RegisterValue::in_register(Storage::scalar, number, type);
}

Operand label_operand(u32 label) { return {.kind = OperandKind::expression, .index = label}; }

void read_local_ids(const Sequence& code, const WaveInputs& inputs, KernelDescriptor& descriptor) {
  const bool packed = code.target().has("packed_workitem_ids");
  const bool only_x = inputs.block[1] == 1 && inputs.block[2] == 1;
  // Last to first, so that x can stay in v0.
  for (u32 axis = 3; axis-- > 0;) {
    const RegisterValue& id = inputs.local_id[axis];
    if (!id.present()) continue;
    descriptor.workitem_id = std::max(descriptor.workitem_id, axis);
    if (!packed || (only_x && axis == 0)) {
      code.copy(id, RegisterValue::in_register(Storage::vector, axis));
    } else {
      code.emit("v_bfe_u32", {id}, {Operand::vector(0), 10 * axis, 10});
    }
  }
}

void read_lane_id(const Sequence& code, const RegisterValue& id) {
  code.emit("v_mbcnt_lo_u32_b32", {id}, {~0U, 0U});
  if (code.target().wave_size() == 64) code.emit("v_mbcnt_hi_u32_b32", {id}, {~0U, id});
}

}  // namespace

Instruction Sequence::make(std::string_view name, Arguments results, Arguments sources) const {
  Instruction instruction{.opcode = lowering_->find(name)};
  if (instruction.opcode == no_opcode)
    throw Error(fmt::format("{} has no {}", target().name(), name));
  std::ranges::copy(results, instruction.dst.begin());
  std::ranges::copy(sources, instruction.src.begin());
  return instruction;
}

Instruction Sequence::parse(std::string_view text) const {
  Scope no_symbols;
  Instruction instruction;
  lowering_->codec().parse(text, no_symbols, instruction);
  return instruction;
}

RegisterValue Sequence::scalar(std::string_view name, Arguments sources) const {
  const RegisterValue result = out_->temporary(Storage::scalar);
  emit(name, {result}, sources);
  return result;
}

RegisterValue Sequence::vector(std::string_view name, Arguments sources, Type type) const {
  const RegisterValue result = out_->temporary(Storage::vector, type);
  emit(name, {result}, sources);
  return result;
}

RegisterValue Sequence::copy_to(Storage storage, const RegisterValue& from) const {
  const RegisterValue result = out_->temporary(storage, from.type, from.count);
  copy(result, from);
  return result;
}

GpuLowering::GpuLowering(const GpuTarget& target)
    : target_(&target),
      codec_(&target.codec()),
      instructions_(target, target.tables().instructions) {
  const std::vector<Opcode> opcodes = codec_->opcodes();
  rows_.reserve(opcodes.size());
  for (const Opcode opcode : opcodes) rows_.emplace(instructions_.name(opcode), opcode);
}

Opcode GpuLowering::find(std::string_view name) const {
  const auto found = rows_.find(name);
  return found == rows_.end() ? no_opcode : found->second;
}

std::unique_ptr<Lowering> GpuTarget::make_lowering() const {
  return std::make_unique<GpuLowering>(*this);
}

void GpuLowering::require(std::string_view capability, std::string_view what) const {
  if (target_->has(capability)) return;
  throw Error(fmt::format("{} needs the capability '{}', which {} lacks", what, capability,
                          target_->name()));
}

void GpuLowering::multiply(Emitter& out, const MatrixInstruction& shape,
                           std::span<const RegisterValue, 4> operands) const {
  const Sequence code(*this, out);
  const auto& d = operands[0];
  Instruction product = code.make(shape.name, {d}, {operands[1], operands[2], operands[3]});
  choose_matrix_types(*target_, shape, product);
  code.emit(product);
}

void GpuLowering::jump(Emitter& out, u32 label) const {
  Sequence(*this, out).emit("s_branch", {}, {label_operand(label)});
}

void GpuLowering::jump_if_no_lanes(Emitter& out, u32 label) const {
  Sequence(*this, out).emit("s_cbranch_execz", {}, {label_operand(label)});
}

void GpuLowering::barrier(Emitter& out) const {
  const Sequence code(*this, out);
  if (code.has("s_barrier")) {
    code.emit("s_barrier");
    return;
  }
  code.emit(code.parse("s_barrier_signal -1"));
  code.emit(code.parse("s_barrier_wait -1"));
}

void GpuLowering::save_scc(Emitter& out, const RegisterValue& to) const {
  Sequence(*this, out).emit("s_cselect_b32", {to}, {1, 0U});
}

void GpuLowering::restore_scc(Emitter& out, const RegisterValue& from) const {
  Sequence(*this, out).emit("s_cmp_lg_u32", {}, {from, 0U});
}

RegisterValue GpuLowering::enter(Emitter& out, const WaveInputs& inputs,
                                 KernelDescriptor& descriptor) const {
  Sequence code(*this, out);
  descriptor.denorm_mode_32 = 3;
  descriptor.workgroup_processor_mode = !target_->has("lds_alignment_erratum");
  descriptor.kernarg_segment_ptr = inputs.arguments;
  u32 next_scalar = descriptor.user_sgpr_count = inputs.arguments ? 2 : 0;
  for (u32 axis = 0; axis < 3; ++axis) {
    const RegisterValue& id = inputs.group_id[axis];
    // The hardware gives z only with y, and compilers always ask for x.
    descriptor.workgroup_id[axis] =
        axis == 0 || id.present() || (axis == 1 && inputs.group_id[2].present());
    if (id.present() && target_->has("architected_sgprs")) {
      read_group_id(code, id, axis);
    } else if (id.present()) {
      code.copy(id, scalar_register(next_scalar));
    }
    next_scalar += descriptor.workgroup_id[axis] ? 1 : 0;
  }
  read_local_ids(code, inputs, descriptor);
  if (inputs.lane_id.present()) read_lane_id(code, inputs.lane_id);
  return scalar_register(0, Type::pointer);
}

void GpuLowering::read_group_id(Sequence& code, const RegisterValue& id, u32 axis) const {
  if (axis == 0) {
    code.copy(id, scalar_register(sreg::ttmp + 9));
    return;
  }
  const RegisterValue y_and_z = scalar_register(sreg::ttmp + 7);
  if (axis == 1) {
    code.emit("s_and_b32", {id}, {y_and_z, 0xffff});
    return;
  }
  code.emit("s_lshr_b32", {id}, {y_and_z, 16});
}

void GpuLowering::exit(Emitter& out) const { Sequence(*this, out).emit("s_endpgm"); }

Instruction GpuLowering::switch_banks(Banks from, Banks to) const {
  Instruction instruction{.opcode = find("s_set_vgpr_msb"), .form = static_cast<u8>(Form::plain)};
  // A trap handler reads the earlier banks from the upper byte.
  instruction.src[0] = Operand::immediate(from << 8 | to);
  return instruction;
}

RegisterLimits GpuLowering::limits(Storage file, u32 workgroup_size) const {
  const auto count = [&](std::string_view name) {
    return static_cast<u32>(target_->capability(name));
  };
  if (file == Storage::scalar) return {count("sgprs"), {2, 4}};

  const u32 simds = target_->has("lds_alignment_erratum") ? 2 : 4;
  const u32 waves = divide_up(divide_up(workgroup_size, target_->wave_size()), simds);
  const u32 shared = count("simd_vgpr_bytes") / (4 * target_->wave_size());
  const u32 granule = shared / 64;
  u32 addressable = count(file == Storage::vector ? "vgprs" : "agprs");
  if (file == Storage::vector && target_->has("unified_register_file"))
    addressable += count("agprs");
  const u32 alignment = target_->has("aligned_vgprs") ? 2 : 1;
  return {std::min(addressable, shared / waves / granule * granule), {alignment, alignment}};
}

Storage GpuLowering::matrix_storage() const {
  const bool separate = target_->has("agprs") && !target_->has("unified_register_file");
  return separate ? Storage::accumulator : Storage::vector;
}

const TransposeLoad& GpuLowering::transpose_load(u32 element_bits) const {
  require("transposing_lds_loads", "a transposing load");
  const std::span<const TransposeLoad> loads = transpose_loads();
  const auto found = std::ranges::find(loads, element_bits, &TransposeLoad::element_bits);
  if (found != loads.end()) return *found;
  throw Error(
      fmt::format("a transposing load takes elements of 16, 8, 6 or 4 bits, not {}", element_bits));
}

TransposeWidth GpuLowering::transpose_width(u32 element_bits) const {
  return transpose_load(element_bits).width;
}

BufferFields GpuLowering::buffer_fields() const {
  const BufferLayout& layout = target_->buffer_layout();
  // The options are the part of the last word that the size leaves.
  const u32 options = std::max(96, layout.size.first + layout.size.width);
  return {.defaults = layout.encode({}),
          .base = {layout.base.first, layout.base.width},
          .size = {layout.size.first, layout.size.width},
          .options = {static_cast<u16>(options), static_cast<u8>(128 - options)}};
}

TensorFields GpuLowering::tensor_fields() const {
  require("tensor_data_mover", "a tensor descriptor");
  throw Error(
      fmt::format("{} does not say where a tensor descriptor's fields are", target_->name()));
}

}  // namespace rasm::amdgpu
