#include "rasm/analysis/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>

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

/// Bytes outside ASCII are escaped one by one, since a symbol's name need not be UTF-8.
std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<u8>(c));
  }
  return quoted + '"';
}

std::string uri_of(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool plain = std::isalnum(static_cast<u8>(c)) != 0 || std::strchr("/-._~+", c) != nullptr;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<u8>(c));
  }
  return uri;
}

/// The members of a SARIF location.
std::string sarif_place(const Location& place) {
  if (place.line == 0) {
    const std::size_t colon = place.file.rfind(':');
    const std::string logical = fmt::format(R"("logicalLocations": [{{"name": {}}}])",
                                            json_string(place.file.substr(colon + 1)));
    if (colon == std::string::npos) return logical;
    return fmt::format(R"("physicalLocation": {{"artifactLocation": {{"uri": "{}"}}}}, {})",
                       uri_of(place.file.substr(0, colon)), logical);
  }
  const std::string columns = fmt::format(R"(, "startColumn": {}, "endColumn": {})", place.column,
                                          place.column + place.width);
  return fmt::format(
      R"("physicalLocation": {{"artifactLocation": {{"uri": "{}"}}, "region": {{"startLine": {}{}}}}})",
      uri_of(place.file), place.line, place.column == 0 ? "" : columns);
}

std::string sarif_result(const Finding& finding) {
  const Diagnostic& diagnostic = finding.diagnostic;
  std::string text = diagnostic.message;
  std::vector<std::string> related;
  for (const Diagnostic& note : diagnostic.notes) {
    if (note.location.file.empty()) {
      text += "; " + note.message;
      continue;
    }
    related.push_back(fmt::format(R"({{"id": {}, {}, "message": {{"text": {}}}}})", related.size(),
                                  sarif_place(note.location), json_string(note.message)));
  }
  return fmt::format(R"(
        {{
          "ruleId": "{}",
          "level": "{}",
          "message": {{"text": {}}},
          "locations": [{{{}}}],
          "relatedLocations": [{}]
        }})",
                     finding.check, diagnostic.severity == Severity::error ? "error" : "warning",
                     json_string(text), sarif_place(diagnostic.location), fmt::join(related, ", "));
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

std::string to_sarif(std::span<const Finding> findings) {
  std::set<std::string> rules;
  std::vector<std::string> results;
  for (const Finding& finding : findings) {
    rules.insert(fmt::format(R"({{"id": "{}"}})", finding.check));
    results.push_back(sarif_result(finding));
  }
  return fmt::format(R"({{
  "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
  "version": "2.1.0",
  "runs": [
    {{
      "tool": {{"driver": {{"name": "rasm", "rules": [{}]}}}},
      "results": [{}
      ]
    }}
  ]
}}
)",
                     fmt::join(rules, ", "), fmt::join(results, ","));
}

}  // namespace rasm
