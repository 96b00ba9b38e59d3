#include "rasm/amdgpu/symbols.hpp"

#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {

Symbols::Symbols(const GpuTarget& target, std::string_view group) {
  const FamilyTables& tables = target.tables();
  const auto found = std::ranges::find(tables.symbols, group, &SymbolGroup::name);
  if (found == tables.symbols.end()) return;
  group_ = found->symbols;
  const auto processor = std::ranges::find(tables.processors, target.name(), &Processor::name);
  const auto position = static_cast<u32>(processor - tables.processors.begin());
  for (const Symbol& symbol : group_)
    if (bit_field(symbol.processors, position, 1) != 0) own_.push_back(&symbol);
}

const Symbol* Symbols::find(std::string_view name) const {
  const auto found = std::ranges::find(own_, name, &Symbol::name);
  return found == own_.end() ? nullptr : *found;
}

std::string_view Symbols::name_of(u32 value) const {
  const auto found = std::ranges::find(own_, value, &Symbol::value);
  return found == own_.end() ? std::string_view() : (*found)->name;
}

bool Symbols::known(std::string_view name) const {
  return std::ranges::find(group_, name, &Symbol::name) != group_.end();
}

}  // namespace rasm::amdgpu
