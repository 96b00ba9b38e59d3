// Makes an instance of any ALU instruction from the tables alone, for sweeps over opcodes.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/instruction_set.hpp"

namespace rasm::testing {

inline amdgpu::InstructionSet instruction_set(const Target& target) {
  return {target, static_cast<const amdgpu::GpuTarget&>(target).tables().instructions};
}

/// The form with the most freedom, or null if the target lacks the opcode outside dual issue.
inline const amdgpu::Variant* freest_variant(const amdgpu::InstructionSet& set, Opcode opcode) {
  for (const amdgpu::Form form : {amdgpu::Form::e64, amdgpu::Form::e32, amdgpu::Form::plain})
    if (const amdgpu::Variant* variant = set.find_variant(opcode, form)) return variant;
  return nullptr;
}

/// Each operand has registers of its own: vector ones where it can. They are not a multiple of
/// 4 KiB apart, where a host would take a load for depending on a store.
inline Operand sample_operand(const amdgpu::OperandSpec& spec, u32 dwords) {
  using namespace amdgpu;
  if (is_immediate(spec.type)) return Operand::immediate(0);
  if (spec.coding == Coding::vcc) return Operand::scalar(sreg::vcc, dwords);
  if (spec.coding == Coding::literal) {
    return {.kind = OperandKind::literal, .dwords = static_cast<u8>(dwords), .index = 255};
  }
  const u32 row = spec.is_result() ? 0 : 36 * (spec.slot - 1);
  if (spec.takes(accept::vgpr)) {
    Operand operand = Operand::vector(row, dwords);
    if (spec.has(OperandSpec::half)) operand.flags = Operand::low;
    return operand;
  }
  if (spec.takes(accept::agpr)) return Operand::registers(OperandKind::accumulator, row, dwords);
  return Operand::scalar(8 + 4 * spec.slot, dwords);
}

inline Instruction sample_instruction(const amdgpu::InstructionSet& set,
                                      const amdgpu::Variant& variant) {
  const amdgpu::Layout& layout = set.layout(variant);
  Instruction instruction{.opcode = variant.row, .form = static_cast<u8>(layout.form)};
  for (const amdgpu::OperandSpec& spec : set.operands(layout))
    amdgpu::operand_in(instruction, spec.slot) =
        sample_operand(spec, set.operand_dwords(spec, instruction));
  return instruction;
}

}  // namespace rasm::testing
