// The tables that arch-db's compiler generates into each plugin.
#pragma once

#include <span>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/amdgpu/matrix_tables.hpp"
#include "rasm/amdgpu/symbols.hpp"
#include "rasm/core/target.hpp"

namespace rasm::amdgpu {

struct SchedulingTable;

/// One member for each kind of table.
struct FamilyTables {
  std::span<const DescriptorField> (*descriptor_fields)(std::string_view generation);
  InstructionTables instructions;
  std::span<const Processor> processors;
  std::span<const SymbolGroup> symbols;
  std::span<const MatrixTable> matrices;
  std::span<const SchedulingTable* const> scheduling;  ///< One for each processor.
};

}  // namespace rasm::amdgpu

// Hidden, so that each plugin has its own.
#pragma GCC visibility push(hidden)
namespace rasm::generated {

std::span<const DescriptorField> descriptor_fields(std::string_view generation);
amdgpu::InstructionTables instructions();
std::span<const Processor> processors();
std::span<const amdgpu::SymbolGroup> symbols();
std::span<const amdgpu::MatrixTable> matrices();
std::span<const amdgpu::SchedulingTable* const> scheduling();

inline amdgpu::FamilyTables family_tables() {
  return {
      .descriptor_fields = &descriptor_fields,
      .instructions = instructions(),
      .processors = processors(),
      .symbols = symbols(),
      .matrices = matrices(),
      .scheduling = scheduling(),
  };
}

}  // namespace rasm::generated
#pragma GCC visibility pop
