#include "operand_steps.hpp"

#include <fmt/core.h>

#include <bit>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/amdgpu/mode.hpp"
#include "rasm/amdgpu/shared_scratch.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::amdgpu {
namespace {

enum SpecialSource : u8 {
  flat_scratch_base_low = 230,
  flat_scratch_base_high,
  shared_base = 235,
  shared_limit,
  private_base,
  private_limit,
  vccz = 251,
  execz,
  scc,
};

struct Condition {
  u32 source;
  RegisterOffset result;
};

void read_condition(Wave& wave, const Condition& condition) {
  const u32 tested = condition.source == vccz ? sreg::vcc : sreg::exec;
  wave.write<u64>(condition.result, condition.source == scc ? wave.scc() : wave.mask(tested) == 0);
}

u64 aperture_value(const Operand& source, const GpuTarget& target) {
  const u64 scratch =
      target.has("shared_scratch") ? shared_scratch::private_base : aperture::scratch;
  switch (source.index) {
    case shared_base:
      return aperture::shared;
    case shared_limit:
      return aperture::shared + aperture::size - 1;
    case private_base:
      return scratch;
    case private_limit:
      return scratch + aperture::size - 1;
    case flat_scratch_base_low:
      return shared_scratch::flat_base;
    case flat_scratch_base_high:
      return shared_scratch::flat_base >> (source.dwords == 2 ? 0 : 32);
    default:
      throw Error("this source operand is for graphics");
  }
}

struct IndexedCopy {
  RegisterOffset named;
  RegisterOffset temporary;
  u32 bytes;
  u32 enable;  ///< The bit of M0 that applies the index to this operand.
  u32 spare;   ///< Allocated registers after the named ones.

  std::byte* indexed(Wave& wave) const {
    const u32 m0 = wave.scalars[sreg::m0];
    const u32 index = (m0 & enable) != 0 ? bit_field(m0, 0, 8) : 0;
    if (index > spare)
      throw Error(fmt::format("the index {} leads past the kernel's last vector register", index));
    return wave.at<std::byte>(named + index * wave.lanes * 4);
  }
};

void copy_in(Wave& wave, const IndexedCopy& copy) {
  std::memcpy(wave.at(copy.temporary), copy.indexed(wave), copy.bytes);
}

void copy_out(Wave& wave, const IndexedCopy& copy) {
  std::memcpy(copy.indexed(wave), wave.at(copy.temporary), copy.bytes);
}

IndexedCopy redirect(Binder& binder, Operand& operand, u32 enable_bit) {
  const RegisterLayout& layout = binder.layout;
  const RegisterOffset named = binder.source(operand);
  const u32 bytes = operand.dwords * layout.row_bytes();
  const u32 end = layout.row(operand.kind == OperandKind::vector ? layout.vectors : layout.rows);
  operand.kind = OperandKind::vector;
  operand.index = binder.temporary(OperandKind::vector, operand.dwords).index;
  const IndexedCopy copy{named, binder.source(operand), bytes, 1U << enable_bit,
                         (end - named - bytes) / layout.row_bytes()};
  binder.emit<copy_in>(copy);
  return copy;
}

}  // namespace

void resolve_special_sources(Binding& binding) {
  for (Operand& source : binding.instruction.src) {
    if (source.kind != OperandKind::special) continue;
    if (source.index >= vccz && source.index <= scc) {
      const Operand temporary = binding.binder.temporary(OperandKind::scalar, 2);
      binding.binder.emit<read_condition>(
          Condition{source.index, binding.binder.source(temporary)});
      source.kind = OperandKind::scalar;
      source.index = temporary.index;
    } else {
      const u64 value = aperture_value(source, binding.target);
      source.value = static_cast<i64>(source.dwords == 2 ? value : static_cast<u32>(value));
      source.kind = OperandKind::literal;
    }
  }
}

Banks banks_in(u32 mode) { return std::rotr<u8>(mode::vgpr_msb.of(mode), 2); }

void apply_register_banks(Binding& binding) {
  const Banks banks = banks_in(binding.binder.mode);
  if (banks == 0) return;
  Effects effects;
  binding.target.scheduling().describe(binding.instruction, banks, effects);
  for (const RegisterUse& use : effects.registers())
    if (use.file == OperandKind::vector && use.slot != RegisterUse::implicit)
      operand_in(binding.instruction, use.slot).index = use.index;
}

void bind_indexed(Binding& binding) {
  constexpr u32 first_enable_bit = 12;
  Instruction& instruction = binding.instruction;
  for (u32 at = 0; at < 3; ++at)
    if (instruction.src[at].per_lane())
      redirect(binding.binder, instruction.src[at], first_enable_bit + at);
  std::optional<IndexedCopy> result;
  if (instruction.dst[0].per_lane())
    result = redirect(binding.binder, instruction.dst[0], first_enable_bit + 3);
  binding.operations.bind(binding);
  if (result) binding.binder.emit<copy_out>(*result);
}

}  // namespace rasm::amdgpu
