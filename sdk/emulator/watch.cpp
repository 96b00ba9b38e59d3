#include "rasm/emulator/watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "rasm/emulator/arrays.hpp"
#include "rasm/emulator/caches.hpp"
#include "rasm/emulator/statistics.hpp"
#include "trace/tracer.hpp"

namespace rasm {
namespace {

using Kind = Watch::Setting::Kind;

/// Hands a setting's text to `apply`, if it was given.
void if_given(Watch::Values& values, const std::string& name, const auto& apply) try {
  if (const std::string& text = values[name]; !text.empty()) apply(text);
} catch (const Error& error) {
  throw BadSetting(fmt::format("--{}: {}", name, error.what()));
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

void for_each_given(Watch::Values& values, const std::string& name, const auto& apply) {
  if_given(values, name, [&](auto& text) {
    for (const std::string& line : lines_of(text)) apply(line);
  });
}

f64 parse_seconds(std::string_view text) {
  const auto seconds = std::bit_cast<f64>(ElementType::named("f64").parse(text));
  if (seconds > 0) return seconds;
  throw Error("it must be more than 0 seconds");
}

/// Nothing unless a trace or a place is asked for.
std::optional<emulator::TraceOptions> trace_options(Watch::Values& values) {
  using emulator::TraceOptions;
  TraceOptions trace{.every_instruction = !values["trace"].empty(),
                     .places = lines_of(values["print-at"]),
                     .stop = values["stop-at"],
                     .kernel = values["in-kernel"]};
  if (trace.places.empty() && trace.stop.empty()) {
    for (const char* name : {"print", "visit"})
      if_given(values, name, [](auto&) { throw Error("it needs --print-at or --stop-at"); });
    if (!trace.every_instruction) {
      for (const char* name : {"in-kernel", "workgroup", "wave", "lane", "as"})
        if_given(values, name,
                 [](auto&) { throw Error("it needs --trace, --print-at or --stop-at"); });
      return std::nullopt;
    }
  }
  if_given(values, "workgroup",
           [&](auto& text) { trace.workgroups = TraceOptions::parse_workgroups(text); });
  if_given(values, "wave", [&](auto& text) { trace.waves = TraceOptions::parse_list(text); });
  if_given(values, "lane", [&](auto& text) { trace.lanes = TraceOptions::parse_list(text); });
  if_given(values, "as", [&](auto& text) { trace.type.emplace(text); });
  if_given(values, "print", [&](auto& text) {
    for (std::string list : lines_of(text)) {
      std::ranges::replace(list, ',', '\n');
      for (const std::string& probe : lines_of(list)) trace.probes.emplace_back(probe, trace.type);
    }
  });
  if_given(values, "visit", [&](auto& text) {
    trace.visit = ElementType::named("u32").parse(text);
    if (trace.visit == 0) throw Error("visits count from 1");
  });
  return trace;
}

/// Null if none are to be modelled. Settings that would be idle without caches bring coherent ones.
std::shared_ptr<Caches> make_caches(Watch::Values& values) {
  const std::string& geometry = values["cache-geometry"];
  const bool described = !geometry.empty() || !values["memory-type"].empty();
  std::string mode = values["cache"];
  if (mode.empty())
    mode = described || !values["stats"].empty() || !values["report"].empty() ? "coherent" : "none";
  if (mode == "none" && !described) return nullptr;
  if (mode == "none") throw BadSetting("--cache: a geometry or a memory type needs caches");
  if (mode != "coherent" && mode != "strict")
    throw BadSetting(fmt::format("--cache: unknown mode '{}'; use coherent, strict or none", mode));

  auto caches = std::make_shared<Caches>(
      mode == "strict" ? Caches::Mode::strict : Caches::Mode::coherent,
      geometry.empty() ? GeometryChanges() : GeometryChanges::read(geometry));
  for_each_given(values, "memory-type", [&](std::string_view line) {
    const std::size_t equals = line.rfind('=');
    if (equals == std::string_view::npos)
      throw Error(fmt::format("'{}' is not ARG=TYPE, such as flags=uc or 2=uc", line));
    caches->set_memory_type(line.substr(0, equals), memory_type_named(line.substr(equals + 1)));
  });
  return caches;
}

}  // namespace

std::vector<Watch::Setting> Watch::settings() {
  return {
      {"threads", Kind::text, "N", "host threads; by default one for each core"},
      {"jit", Kind::text, "WHEN", "compile hot loops: auto (the default), off or always"},
      {"check", Kind::text, "LIST",
       fmt::format("all (the default), none, or some of {}", fmt::join(Checks::names(), ","))},
      {"allow", Kind::repeated, "CHECK@PLACE", "waive a check at a line, or a symbol+offset"},
      {"timeout", Kind::text, "SECONDS", "stop a longer launch, and say where its waves are"},
      {"cache", Kind::text, "MODE",
       "model the caches: coherent, strict (finds stale reads) or none"},
      {"cache-geometry", Kind::input, "FILE.toml", "cache sizes that replace the target's"},
      {"memory-type", Kind::repeated, "ARG=TYPE", "rw, uc, cc, wb or nt for an argument's buffer"},
      {"stats", Kind::report, "FILE.json", "each instruction's executions and memory costs"},
      {"report", Kind::report, "FILE.html", "the same as a page, with findings and occupancy"},
      {"trace", Kind::flag, "", "print each instruction, with the values that it writes"},
      {"print-at", Kind::repeated, "PLACE", "print a wave's state at a label or [FILE:]LINE"},
      {"stop-at", Kind::text, "PLACE", "the same, and end the run there"},
      {"print", Kind::repeated, "LIST", "what to print there: v[4:7]:f16,s2,exec,lds[0:255]:f32"},
      {"visit", Kind::text, "N", "only the Nth time that a wave gets there"},
      {"workgroup", Kind::text, "X[,Y[,Z]]", "trace only these; each is a number, A-B or *"},
      {"wave", Kind::text, "LIST", "trace only these waves of a workgroup, such as 0,2-3"},
      {"lane", Kind::text, "LIST", "show only these lanes"},
      {"in-kernel", Kind::text, "TEXT", "trace only kernels with this in their names"},
      {"as", Kind::text, "TYPE", "show values in this type, or as bits with b8 to b64"},
  };
}

Watch::Watch(Values values) : caches_(make_caches(values)) {
  if_given(values, "threads",
           [&](auto& text) { options_.threads = ElementType::named("u32").parse(text); });
  if_given(values, "jit", [&](auto& text) { options_.jit = parse_jit(text); });
  if_given(values, "check", [&](auto& text) { options_.checks = Checks::parse(text); });
  for_each_given(values, "allow", [&](auto& line) { options_.waivers.add(line); });
  if_given(values, "timeout", [&](auto& text) { options_.timeout_seconds = parse_seconds(text); });
  if (caches_) options_.instruments.push_back(caches_);
  const auto statistics = std::make_shared<Statistics>();
  if (const std::string& path = values["stats"]; !path.empty())
    reports_.emplace_back(path, [statistics] { return statistics->to_json(); });
  if (const std::string& path = values["report"]; !path.empty())
    reports_.emplace_back(path, [statistics] { return statistics->to_html(); });
  if (!reports_.empty()) options_.instruments.push_back(statistics);
  if (const std::optional trace = trace_options(values)) {
    // On one thread, workgroups come in the same order each time.
    if (options_.threads == 0 && !trace->has_one_workgroup()) options_.threads = 1;
    const auto tracer = std::make_shared<emulator::Tracer>(*trace);
    options_.instruments.push_back(tracer);
    require_traced_ = [tracer] { tracer->require_shown(); };
  }
}

void Watch::validate(const Kernel& kernel) const {
  if (caches_) caches_->validate(kernel);
}

void Watch::write_reports() {
  for (Report& report : reports_) {
    report.file.write(as_bytes(report.text()));
    report.file.commit();
  }
  if (require_traced_) require_traced_();
  if (caches_) caches_->require_arguments_found();
}

}  // namespace rasm
