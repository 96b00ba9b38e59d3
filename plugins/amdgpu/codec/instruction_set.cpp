#include "rasm/amdgpu/instruction_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/constants.hpp"

namespace rasm::amdgpu {
namespace {

const GenerationTables& generation_of(const Target& target, const InstructionTables& tables) {
  const std::string_view name = target.processor().generation;
  const auto found = std::ranges::find(tables.generations, name, &GenerationTables::name);
  if (found == tables.generations.end())
    throw Error(fmt::format("the plugin has no instructions for the generation '{}'", name));
  return *found;
}

/// Formats 0 and 1 have 8 bits an element, 2 and 3 have 6, and 4 has 4.
u32 matrix_dwords(u32 most, i32 format) { return format > 4 ? most : most * (4 - format / 2) / 4; }

}  // namespace

InstructionSet::InstructionSet(const Target& target, const InstructionTables& tables)
    : tables_(&tables),
      generation_(&generation_of(target, tables)),
      wave_size_(target.wave_size()),
      register_banks_(target.has("vgpr_msb")) {
  for (u32 at = 1; at < tables.capabilities.size(); ++at)
    capabilities_ |= u64{target.has(text(tables.capabilities[at]))} << at;
  for (u32 code = 0; code < generation_->sources.size(); ++code) {
    const SourceCode source = generation_->sources[code];
    if (source.kind == OperandKind::scalar) scalar_codes_[source.index] = code;
    if (source.kind == OperandKind::special && code == source_code::scc)
      scalar_codes_[sreg::scc] = code;
  }
}

std::optional<Opcode> InstructionSet::find_row(std::string_view name) const {
  const auto found = std::ranges::lower_bound(tables_->rows, name, {},
                                              [&](const Row& row) { return text(row.name); });
  if (found == tables_->rows.end() || text(found->name) != name) return std::nullopt;
  return static_cast<Opcode>(found - tables_->rows.begin());
}

bool InstructionSet::has(Opcode opcode) const {
  return std::ranges::any_of(variants(opcode),
                             [&](const Variant& variant) { return available(variant); });
}

const Variant& InstructionSet::variant(Opcode opcode, u8 form, bool second) const {
  if (opcode >= tables_->rows.size()) throw Error("the instruction has no opcode");
  if (const Variant* found = find_variant(opcode, static_cast<Form>(form), second)) return *found;
  throw Error(
      fmt::format("{} is not in a form that this target has; resolve it first", name(opcode)));
}

const Layout& InstructionSet::layout(const Instruction& instruction) const {
  return layout(variant(instruction.opcode, instruction.form, false));
}

u32 InstructionSet::varying_dwords(const OperandSpec& spec, u32 most,
                                   const Instruction& instruction) {
  const Modifiers& modifiers = instruction.modifiers;
  const bool has_base = instruction.src[memory_slot::base].present();
  switch (spec.extent) {
    case Extent::data:
      return modifiers.get(Modifier::lds) != 0 ? 0 : most + modifiers.get(Modifier::tfe);
    case Extent::returned:
      return returns_old_value(modifiers) ? most : 0;
    case Extent::buffer_address:
      return modifiers.get(Modifier::idxen) + modifiers.get(Modifier::offen);
    case Extent::flat_address:
      return has_base ? 1 : 2;
    case Extent::scratch_address:
      return has_base ? 0 : 1;
    case Extent::matrix_a:
      return matrix_dwords(most,
                           modifiers.get(Modifier::cbsz) | modifiers.get(Modifier::matrix_a_fmt));
    case Extent::matrix_b:
      return matrix_dwords(most,
                           modifiers.get(Modifier::blgp) | modifiers.get(Modifier::matrix_b_fmt));
    case Extent::fixed:
    case Extent::optional:
      break;
  }
  return most;
}

}  // namespace rasm::amdgpu
