#include "rasm/emulator/watch.hpp"

#include <fmt/format.h>

#include <bit>
#include <sstream>

#include "rasm/emulator/arrays.hpp"
#include "rasm/emulator/statistics.hpp"

namespace rasm {
namespace {

using Kind = Watch::Setting::Kind;

/// Hands a setting's text to `apply`, if it was given.
void if_given(Watch::Values& values, const std::string& name, const auto& apply) try {
  if (const std::string& text = values[name]; !text.empty()) apply(text);
} catch (const Error& error) {
  throw BadSetting(fmt::format("--{}: {}", name, error.what()));
}

f64 parse_seconds(std::string_view text) {
  const auto seconds = std::bit_cast<f64>(ElementType::named("f64").parse(text));
  if (seconds > 0) return seconds;
  throw Error("it must be more than 0 seconds");
}

}  // namespace

std::vector<Watch::Setting> Watch::settings() {
  return {
      {"threads", Kind::text, "N", "host threads; by default one for each core"},
      {"check", Kind::text, "LIST",
       fmt::format("all (the default), none, or some of {}", fmt::join(Checks::names(), ","))},
      {"allow", Kind::repeated, "CHECK@PLACE", "waive a check at a line, or a symbol+offset"},
      {"timeout", Kind::text, "SECONDS", "stop a longer launch, and say where its waves are"},
      {"stats", Kind::report, "FILE.json", "list the instructions that were executed"},
  };
}

Watch::Watch(Values values) {
  if_given(values, "threads",
           [&](auto& text) { options_.threads = ElementType::named("u32").parse(text); });
  if_given(values, "check", [&](auto& text) { options_.checks = Checks::parse(text); });
  if_given(values, "allow", [&](auto& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) options_.waivers.add(line);
  });
  if_given(values, "timeout", [&](auto& text) { options_.timeout_seconds = parse_seconds(text); });
  if (const std::string& path = values["stats"]; !path.empty()) {
    const auto statistics = std::make_shared<Statistics>();
    options_.instruments.push_back(statistics);
    reports_.emplace_back(path, [statistics] { return statistics->to_json(); });
  }
}

void Watch::write_reports() {
  for (Report& report : reports_) {
    report.file.write(as_bytes(report.text()));
    report.file.commit();
  }
}

}  // namespace rasm
