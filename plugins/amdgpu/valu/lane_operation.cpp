// Turns an instruction into steps, from the outside in: DPP, the two halves of packed math, SDWA,
// the host's rounding mode, the lane loop, and then omod and clamp.
#include "rasm/amdgpu/lane_operation.hpp"

#include <utility>

#include "rasm/amdgpu/constants.hpp"
#include "rasm/core/diagnostic.hpp"
#include "valu/dpp.hpp"
#include "valu/lane_call.hpp"
#include "valu/sdwa.hpp"

namespace rasm::amdgpu {
namespace {

constexpr u32 result_select_bit = 3;

/// -0 becomes +0.
template <class T>
RASM_LANE T scale_result(T value, f32 factor) {
  return flushed(value * factor) + T{0};
}

RASM_LANE f16 scale_half_result(FloatMode mode, f16 value, f32 factor) {
  const f16 scaled = narrowed<f16>(value * factor, mode.saturates());
  return choose(exponent_of(scaled) == 0, from_bits<f16>(0), scaled);
}

template <Float T>
RASM_LANE BitsOf<T> clamp_result(FloatMode mode, BitsOf<T> bits) {
  const T value = from_bits<T>(bits);
  const BitsOf<T> at_most_one = bits > FloatFormat<T>::one ? FloatFormat<T>::one : bits;
  const BitsOf<T> nan = mode.dx10_clamp() ? 0 : bits;
  const BitsOf<T> number = is_negative(value) ? 0 : at_most_one;
  return is_nan(value) ? nan : number;
}

const LaneKernel* scaling_kernel(LaneType type) {
  if (type.bytes == 2) return lanewise<scale_half_result>().kernel;
  return (type.bytes == 4 ? lanewise<scale_result<f32>>() : lanewise<scale_result<f64>>()).kernel;
}

const LaneKernel* clamping_kernel(LaneType type) {
  if (type.kind == LaneType::Kind::brain_float) return lanewise<clamp_result<bf16>>().kernel;
  if (type.bytes == 2) return lanewise<clamp_result<f16>>().kernel;
  return (type.bytes == 4 ? tuned_lanewise<clamp_result<f32>>() : lanewise<clamp_result<f64>>())
      .kernel;
}

/// Before RDNA4, omod works only outside IEEE mode and where denormal results are flushed.
bool takes_omod(const Binding& binding, const LaneCall& call) {
  const LaneType type = call.kernel->result;
  if (type.kind != LaneType::Kind::ieee_float) return false;
  const bool flushes =
      type.bytes == 4 ? call.mode.flushes_results<f32>() : call.mode.flushes_results<f64>();
  return !binding.target.has("ieee_mode_bit") || (flushes && !call.mode.ieee());
}

void emit_output_modifiers(Binding& binding, const LaneCall& call, bool clamps) {
  const LaneType type = call.kernel->result;
  LaneCall step{.result = call.result, .sources = {call.result}, .mode = call.mode};
  const u32 omod = binding.instruction.modifiers.get(Modifier::omod);
  if (omod != 0 && takes_omod(binding, call)) {
    constexpr std::array<f32, 4> factors{1, 2, 4, 0.5};
    step.kernel = scaling_kernel(type);
    step.sources[1] = Operand::literal(bits_of(factors.at(omod)));
    emit_call(binding.binder, step);
  }
  if (clamps && type.is_float()) {
    step.kernel = clamping_kernel(type);
    emit_call(binding.binder, step);
  }
}

FloatMode mode_for(const LaneOperation& operation, const Binding& binding) {
  FloatMode mode = float_mode(binding);
  if (operation.has(LaneOperation::flushes_denormals))
    mode = mode.with(mode::denorm_32, 0).with(mode::denorm_16_64, 0);
  if (operation.has(LaneOperation::keeps_denormals))
    mode = mode.with(mode::denorm_32, 3).with(mode::denorm_16_64, 3);
  if (operation.has(LaneOperation::keeps_denormal_inputs)) {
    mode = mode.with(mode::denorm_32, mode.flushes_results<f32>() ? 1 : 3)
               .with(mode::denorm_16_64, mode.flushes_results<f64>() ? 1 : 3);
  }
  if (operation.has(LaneOperation::rounds_to_nearest))
    mode = mode.with(mode::round_32, 0).with(mode::round_16_64, 0);
  return mode;
}

Rounding rounding_of(const LaneCall& call) {
  const LaneType type = call.kernel->result;
  if (type.kind != LaneType::Kind::ieee_float) return Rounding::nearest_even;
  return type.bytes == 4 ? call.mode.rounding<f32>() : call.mode.rounding<f64>();
}

/// LLVM reads a bf16 inline constant from the lower half, and the manual from the upper. A source
/// that selects only the upper half would otherwise be zero, so it follows the manual.
void lift_bf16_constants(const LaneOperation& operation, Binding& binding) {
  const Modifiers& modifiers = binding.instruction.modifiers;
  u32 upper = modifiers.get(Modifier::op_sel);
  if (operation.has(LaneOperation::packed)) upper &= modifiers.get(Modifier::op_sel_hi);
  for (u32 slot = 0; slot < operation.kernel->source_count; ++slot) {
    Operand& source = binding.instruction.src[slot];
    if (operation.kernel->sources[slot].kind == LaneType::Kind::brain_float &&
        source.kind == OperandKind::constant && source.index >= source_code::first_float &&
        bit_field(upper, slot, 1) != 0 && binding.target.has("bf16_constants_in_upper_half"))
      source.value <<= 16;
  }
}

/// Takes the operands from the instruction, with `op_sel` as flags on those of 16 bits.
LaneCall make_call(const LaneOperation& operation, const Binding& binding, bool clamps) {
  const Instruction& instruction = binding.instruction;
  const LaneKernel& kernel =
      clamps && operation.saturating != nullptr ? *operation.saturating : *operation.kernel;
  const u32 op_sel =
      operation.has(LaneOperation::own_modifiers) ? 0 : instruction.modifiers.get(Modifier::op_sel);
  const auto selected = [&](const Operand& operand, LaneType type, u32 bit) {
    const bool high = type.bytes == 2 && bit_field(op_sel, bit, 1) != 0;
    return high ? with_flags(operand, operand.flags | Operand::high) : operand;
  };
  LaneCall call{.kernel = &kernel,
                .mode = mode_for(operation, binding),
                .keeps_other_half = !operation.has(LaneOperation::zeroes_upper_half)};
  if (kernel.result.kind == LaneType::Kind::mask) {
    call.flags = instruction.dst[0];
  } else {
    call.result = selected(instruction.dst[0], kernel.result, result_select_bit);
    if (kernel.flagged) call.flags = instruction.dst[1];
  }
  for (u32 slot = 0; slot < kernel.source_count; ++slot)
    call.sources[slot] = selected(instruction.src[slot], kernel.sources[slot], slot);
  if (call.result.has(Operand::high)) call.keeps_other_half = true;
  if (operation.has(LaneOperation::accumulates))
    call.sources[kernel.source_count - 1] = call.result;
  return call;
}

void bind_once(const LaneOperation& operation, Binding& binding) {
  const bool clamps = binding.instruction.modifiers.get(Modifier::clamp) != 0 &&
                      !operation.has(LaneOperation::own_modifiers);
  const bool sdwa = static_cast<Form>(binding.instruction.form) == Form::sdwa;
  LaneCall call = make_call(operation, binding, clamps);
  if (sdwa) begin_sdwa(binding, call);
  if (operation.has(LaneOperation::reversed)) std::swap(call.sources[0], call.sources[1]);

  if (operation.subtracting != nullptr && call.sources[1].has(Operand::neg)) {
    call.kernel = operation.subtracting;
    call.sources[1].flags ^= Operand::neg;
  }

  const Rounding rounding = rounding_of(call);
  if (rounding != Rounding::nearest_even) emit_host_rounding(binding.binder, rounding);
  emit_call(binding.binder, call);
  emit_output_modifiers(binding, call, clamps);
  if (rounding != Rounding::nearest_even)
    emit_host_rounding(binding.binder, Rounding::nearest_even);
  if (sdwa) end_sdwa(binding, call);
}

/// Half of a register, or one register of a pair.
Operand packed_part(const Binding& binding, const Operand& operand, u32 bytes, bool upper) {
  if (bytes == 2) return with_flags(operand, upper ? Operand::high : Operand::low);
  const bool splat = !operand.per_lane() && binding.target.has("packed_f32_scalar_splat");
  if (operand.is_register()) return with_flags(operand.part(upper && !splat ? 1 : 0), 0);
  return Operand::literal(static_cast<u32>(upper && !splat ? operand.value >> 32 : operand.value));
}

Binding packed_half(const LaneOperation& operation, const Binding& binding, bool upper) {
  const Instruction& whole = binding.instruction;
  const Modifiers& modifiers = whole.modifiers;
  const bool selects = !upper || modifiers.has(Modifier::op_sel_hi);
  const u32 op_sel = selects ? modifiers.get(upper ? Modifier::op_sel_hi : Modifier::op_sel) : ~0U;
  const u32 neg = modifiers.get(upper ? Modifier::neg_hi : Modifier::neg_lo);
  const u32 bytes = operation.kernel->result.bytes;
  Binding half = binding;
  half.instruction.form = static_cast<u8>(Form::e64);
  half.instruction.modifiers.set(Modifier::op_sel, 0);
  half.instruction.dst[0] = packed_part(binding, whole.dst[0], bytes, upper);
  for (u32 slot = 0; slot < operation.kernel->source_count; ++slot) {
    Operand& source = half.instruction.src[slot];
    source = packed_part(binding, whole.src[slot], bytes, bit_field(op_sel, slot, 1) != 0);
    if (bit_field(neg, slot, 1) != 0) source.flags |= Operand::neg;
  }
  return half;
}

void bind_packed(const LaneOperation& operation, Binding& binding) {
  if (static_cast<Form>(binding.instruction.form) == Form::sdwa)
    throw Error("SDWA has no documented meaning for packed math");
  Binding low = packed_half(operation, binding, false);
  Binding high = packed_half(operation, binding, true);
  const bool high_first = untangle(binding.binder, low.instruction, high.instruction);
  bind_once(operation, high_first ? high : low);
  bind_once(operation, high_first ? low : high);
}

void set_exec(Wave& wave, const RegisterOffset& mask) {
  wave.scalars[sreg::exec] = wave.read(mask);
  if (wave.lanes == max_lanes) wave.scalars[sreg::exec + 1] = wave.read(mask + 4);
  wave.expand_exec();
}

}  // namespace

FloatMode float_mode(const Binding& binding) {
  const FloatMode mode(binding.binder.mode);
  return binding.target.has("ieee_mode_bit") ? mode
                                             : mode.with(mode::ieee, 1).with(mode::dx10_clamp, 1);
}

void LaneOperation::operator()(Binding& binding) const {
  Binder& binder = binding.binder;
  Operand& flags = binding.instruction.dst[kernel->result.kind == LaneType::Kind::mask ? 0 : 1];
  if (has(writes_exec) && !flags.present())
    flags = Operand::scalar(sreg::exec, binder.layout.lanes / 32);
  if (has(inexact)) binder.inexact = true;
  lift_bf16_constants(*this, binding);

  const bool narrowed_mask = begin_dpp(binding);
  if (has(packed)) {
    bind_packed(*this, binding);
  } else {
    bind_once(*this, binding);
  }
  if (narrowed_mask) end_dpp(binder, flags);
  if (has(writes_exec)) binder.emit<set_exec>(binder.destination(flags));
}

}  // namespace rasm::amdgpu
