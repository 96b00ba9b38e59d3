#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "rasm/analysis/findings.hpp"

namespace rasm {
namespace {

using Json = nlohmann::ordered_json;

std::string uri_of(std::string_view path) {
  constexpr std::string_view unreserved = "/-._~+";
  std::string uri;
  for (const char c : path) {
    const bool plain =
        std::isalnum(static_cast<u8>(c)) != 0 || unreserved.find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<u8>(c));
  }
  return uri;
}

Json location_of(const Location& place) {
  Json location;
  std::string_view file = place.file;
  if (place.line == 0) {
    const std::size_t colon = file.rfind(':');
    location["logicalLocations"][0]["name"] = file.substr(colon + 1);
    if (colon == std::string_view::npos) return location;
    file = file.substr(0, colon);
  }
  Json& physical = location["physicalLocation"];
  physical["artifactLocation"]["uri"] = uri_of(file);
  if (place.line == 0) return location;
  physical["region"]["startLine"] = place.line;
  if (place.column == 0) return location;
  physical["region"]["startColumn"] = place.column;
  physical["region"]["endColumn"] = place.column + place.width;
  return location;
}

Json result_of(const Finding& finding) {
  const Diagnostic& diagnostic = finding.diagnostic;
  std::string text = diagnostic.message;
  Json related = Json::array();
  for (const Diagnostic& note : diagnostic.notes) {
    if (note.location.file.empty()) {
      text += "; " + note.message;
      continue;
    }
    Json location = location_of(note.location);
    location["id"] = related.size();
    location["message"]["text"] = note.message;
    related.push_back(std::move(location));
  }
  return {{"ruleId", finding.check},
          {"level", diagnostic.severity == Severity::error ? "error" : "warning"},
          {"message", {{"text", text}}},
          {"locations", Json::array({location_of(diagnostic.location)})},
          {"relatedLocations", related}};
}

}  // namespace

std::string to_sarif(std::span<const Finding> findings) {
  std::set<std::string_view> checks;
  Json rules = Json::array();
  Json results = Json::array();
  for (const Finding& finding : findings) {
    if (checks.insert(finding.check).second) rules.push_back({{"id", finding.check}});
    results.push_back(result_of(finding));
  }
  Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  Json& run = log["runs"][0];
  run["tool"]["driver"] = {{"name", "rasm"}, {"rules", std::move(rules)}};
  run["results"] = std::move(results);
  // A symbol's name need not be UTF-8.
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace rasm
