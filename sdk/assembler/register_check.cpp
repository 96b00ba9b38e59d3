#include "register_check.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <map>

namespace rasm::assembler {
namespace {

using Place = std::pair<u32, u64>;

struct Function {
  const elf::Symbol* symbol = nullptr;
  std::optional<PackedDescriptor> descriptor;
  std::array<const RegisterUse*, 2> highest{};  ///< Vector, then accumulator.
};

std::map<Place, Function> functions_of(const elf::File& object, const Target& target) {
  std::map<std::string_view, PackedDescriptor> descriptors;
  for (const elf::Symbol& symbol : object.symbols) {
    if (!symbol.name.ends_with(".kd") || symbol.section >= object.sections.size()) continue;
    const std::span<const std::byte> bytes = object.sections[symbol.section].bytes;
    if (symbol.value + PackedDescriptor::size <= bytes.size()) {
      descriptors.try_emplace(symbol.name.substr(0, symbol.name.size() - 3), target,
                              bytes.subspan(symbol.value).first<PackedDescriptor::size>());
    }
  }
  std::map<Place, Function> functions;
  if (descriptors.empty()) return functions;
  for (const elf::Symbol& symbol : object.symbols) {
    const Place place{symbol.section, symbol.value};
    if (const auto found = descriptors.find(symbol.name); found != descriptors.end()) {
      functions.insert_or_assign(place, Function{&symbol, found->second});
    } else if (symbol.type == llvm::ELF::STT_FUNC) {
      functions.try_emplace(place, Function{.symbol = &symbol});
    }
  }
  return functions;
}

}  // namespace

RegisterCounts allowed_registers(const PackedDescriptor& descriptor) {
  constexpr u32 shared_granule = 8;
  const KernelDescriptor fields = descriptor.unpack();
  const u32 all = fields.vgprs + shared_granule * descriptor.get("shared_vgpr_count").value_or(0);
  return {.vgprs = all, .agprs = all - std::min(fields.accum_offset, all)};
}

std::optional<std::string> register_hint(std::string_view text) {
  constexpr std::size_t longest = 16;
  if (text.size() > longest) return std::nullopt;
  const llvm::StringRef name = text;
  for (const llvm::StringRef known : {"vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0",
                                      "null", "scc", "flat_scratch_lo", "flat_scratch_hi"}) {
    if (name.edit_distance_insensitive(known, true, 1) <= (known.size() > 2 ? 1 : 0))
      return fmt::format("; did you mean {}?", known.str());
  }
  const std::string lower = name.lower();
  const std::size_t number = lower.find_first_of("0123456789");
  for (const std::string_view file : {"v", "s", "a", "acc", "ttmp"})
    if (number == file.size() && lower.starts_with(file)) return "";
  return std::nullopt;
}

std::vector<Excess> find_excess_registers(std::span<const std::byte> file, const Target& target,
                                          std::span<const RegisterUse> uses) {
  if (uses.empty()) return {};
  const elf::File object = elf::read(file);
  std::map<Place, Function> functions = functions_of(object, target);
  for (const RegisterUse& use : uses) {
    const auto next = functions.upper_bound({use.instruction.section, use.instruction.offset});
    if (next == functions.begin()) continue;
    Function& function = std::prev(next)->second;
    const elf::Symbol& symbol = *function.symbol;
    if (symbol.section != use.instruction.section ||
        (symbol.size != 0 && use.instruction.offset - symbol.value >= symbol.size))
      continue;
    const RegisterUse*& highest = function.highest.at(use.accumulator);
    if (highest == nullptr || use.count > highest->count) highest = &use;
  }

  std::vector<Excess> found;
  for (const auto& [place, function] : functions) {
    for (const RegisterUse* use : function.highest) {
      if (use == nullptr || !function.descriptor) continue;
      const RegisterCounts allowed = allowed_registers(*function.descriptor);
      const u32 limit = use->accumulator ? allowed.agprs : allowed.vgprs;
      if (use->count <= limit) continue;
      found.push_back(
          {use->instruction.origin,
           fmt::format("{}{} is outside the {} such registers that kernel '{}' is given; "
                       "raise its .amdhsa_next_free_vgpr to {}",
                       use->accumulator ? 'a' : 'v', use->count - 1, limit, function.symbol->name,
                       allowed.vgprs + use->count - limit)});
    }
  }
  return found;
}

}  // namespace rasm::assembler
