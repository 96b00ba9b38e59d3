// Scalar floating point. Each operation is its vector twin, run on uniform sources.
#include <fmt/core.h>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "scalar.hpp"

namespace rasm::amdgpu {
namespace {

constexpr RegisterOffset exec_offset = Wave::scalar_offset(sreg::exec);

enum class Result : u8 { dword, half, scc };

struct Detour {
  RegisterOffset saved_exec;
  RegisterOffset from;
  RegisterOffset to;
  u32 mask;
};

void enable_lanes(Wave& wave, const Detour& detour) {
  wave.write(detour.saved_exec, wave.read<u64>(exec_offset));
  if (wave.all_active) return;
  wave.write(exec_offset, ~u64{0});
  wave.expand_exec();
}

void take_result(Wave& wave, const Detour& detour) {
  const u64 saved = wave.read<u64>(detour.saved_exec);
  if (saved != wave.read<u64>(exec_offset)) {
    wave.write(exec_offset, saved);
    wave.expand_exec();
  }
  wave.write(detour.to, wave.read(detour.from) & detour.mask);
}

void bind_twin(Binding& binding, std::string_view twin, Result result) {
  Binder& binder = binding.binder;
  Instruction& instruction = binding.instruction;
  const Operand saved_exec = binder.temporary(OperandKind::scalar, 2);
  const Operand outcome =
      result == Result::scc ? binder.temporary(OperandKind::scalar, binding.target.wave_size() / 32)
                            : binder.temporary(OperandKind::vector);
  const Operand destination =
      result == Result::scc ? Operand::scalar(sreg::scc) : instruction.dst[0];
  constexpr std::array<u32, 3> masks{~0U, 0xffff, 1};
  const Detour detour{binder.source(saved_exec), binder.source(outcome),
                      binder.destination(destination), masks.at(static_cast<u8>(result))};

  for (Operand& source : instruction.src)
    if (source.kind == OperandKind::scalar && source.index - sreg::exec < 2)
      source.index += saved_exec.index - sreg::exec;
  instruction.dst[0] = outcome;
  instruction.form = static_cast<u8>(Form::e64);
  binder.emit<enable_lanes>(detour);
  binding.operations.bind(binding, twin);
  binder.emit<take_result>(detour);
}

void add_twin(OperationSet& set, std::string_view name, Result result) {
  set.add(fmt::format("s_{}", name), [twin = fmt::format("v_{}", name), result](Binding& binding) {
    bind_twin(binding, twin, result);
  });
}

void add_for_type(OperationSet& set, std::string_view type, Result result) {
  for (const std::string_view name : {"add", "sub", "mul", "min", "max", "min_num", "max_num",
                                      "minimum", "maximum", "ceil", "floor", "trunc", "rndne"})
    add_twin(set, fmt::format("{}_{}", name, type), result);
  for (const std::string_view order :
       {"lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt"})
    add_twin(set, fmt::format("cmp_{}_{}", order, type), Result::scc);
  set.add(fmt::format("s_fmac_{}", type), [type, result](Binding& binding) {
    read_destination(binding, 2);
    bind_twin(binding, fmt::format("v_fma_{}", type), result);
  });
}

}  // namespace

void add_scalar_float(OperationSet& operations) {
  add_for_type(operations, "f32", Result::dword);
  add_for_type(operations, "f16", Result::half);
  for (const std::string_view name : {"cvt_f32_i32", "cvt_f32_u32", "cvt_i32_f32", "cvt_u32_f32",
                                      "cvt_f32_f16", "cvt_pk_rtz_f16_f32"})
    add_twin(operations, name, Result::dword);
  add_twin(operations, "cvt_f16_f32", Result::half);
  for (const std::string_view row : {"s_fmaak_f32", "s_fmamk_f32"})
    operations.add(row, [](Binding& binding) { bind_twin(binding, "v_fma_f32", Result::dword); });
  operations.add("s_cvt_hi_f32_f16", [](Binding& binding) {
    binding.instruction.modifiers.set(Modifier::op_sel, 1);
    bind_twin(binding, "v_cvt_f32_f16", Result::dword);
  });
}

}  // namespace rasm::amdgpu
