#include "rasm/analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "listing.hpp"

namespace rasm {
namespace {

/// Whether the line has `rasm: allow(a, b)` with this check among those named.
bool allows(std::string_view line, std::string_view check) {
  constexpr std::string_view opening = "rasm: allow(";
  const std::size_t start = line.find(opening);
  if (start == std::string_view::npos) return false;
  line.remove_prefix(start + opening.size());
  line = line.substr(0, line.find(')'));
  while (!line.empty()) {
    const std::string_view name = line.substr(0, line.find_first_of(", "));
    if (name == check) return true;
    line.remove_prefix(std::min(name.size() + 1, line.size()));
  }
  return false;
}

}  // namespace

Location locate(const CodeObject& code, std::string_view name, u64 address) {
  Location place = code.source_location(address).value_or(Location{});
  if (place.line == 0) {
    const elf::Symbol* symbol = code.symbol_at(address);
    place.file = fmt::format("{}{}", name, name.empty() ? "" : ":");
    place.file += symbol != nullptr ? fmt::format("{}+{:#x}", symbol->name, address - symbol->value)
                                    : fmt::format("{:#x}", address);
  }
  if (!place.text.empty()) return place;
  place.column = 0;
  const Target& target = analysis::target_at(code, address);
  const Instruction instruction = analysis::instruction_at(code, target, address);
  if (instruction.opcode == no_opcode) return place;
  place.text = "  ";
  target.codec().print(instruction, {.llvm_dialect = true}, place.text);
  return place;
}

void Waivers::add(std::string_view waiver) {
  const std::size_t at = waiver.find('@');
  if (at == 0 || at == std::string_view::npos || at + 1 == waiver.size()) {
    throw Error(fmt::format("'{}' is not CHECK@PLACE, such as waits@gemm.s:88 or bounds@gemm+0x1a4",
                            waiver));
  }
  places_by_check_.emplace_back(waiver.substr(0, at), waiver.substr(at + 1));
}

bool Waivers::cover(std::string_view check, const Location& place) const {
  if (allows(place.text, check)) return true;
  const std::string whole =
      place.line == 0 ? place.file : fmt::format("{}:{}", place.file, place.line);
  return std::ranges::any_of(places_by_check_, [&](const auto& waiver) {
    const std::string& end = waiver.second;
    return waiver.first == check &&
           (whole == end || whole.ends_with(':' + end) || whole.ends_with('/' + end));
  });
}

}  // namespace rasm
