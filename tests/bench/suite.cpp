// Whole `rasm test` processes, by processor time: many small launches, and a few large ones.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "support/support.hpp"

namespace rasm::testing {
namespace {

std::string launch_file(u32 launches, u64 workgroups, std::string_view type, u32 bytes,
                        std::string_view tolerance) {
  std::string text =
      fmt::format("launch_format = 1\nfile = '{}'\nblock = 64\n", source_path("examples/copy.s"));
  for (u32 at = 0; at < launches; ++at) {
    text += fmt::format(R"(
[[launch]]
name = "{0}"
grid = {1}
args = [
  {{ name = "out", expect = {{ same_as = "in" {2} }} }},
  {{ name = "in", type = "{3}", shape = {4}, random = [0, 100], seed = {0} }},
]
)",
                        at, workgroups, tolerance, type, workgroups * 64 * 16 / bytes);
  }
  return text;
}

void run_suite(benchmark::State& state, const std::string& text, const std::string& targets,
               const std::string& checks) {
  const TemporaryFolder folder;
  const std::string path = folder.write("suite.toml", text);
  while (state.KeepRunning()) {
    const Outcome outcome = run_rasm({"test", path, "--arch", targets, "--check", checks});
    if (outcome.status != 0) state.SkipWithError(outcome.err.c_str());
    state.SetIterationTime(outcome.cpu_seconds);
    state.counters["peak_MiB"] = static_cast<double>(outcome.peak_bytes) / (1 << 20);
  }
}

[[maybe_unused]] const bool registered = [] {
  const std::string ten = fmt::to_string(fmt::join(ten_targets, ","));
  for (const std::string checks : {"none", "all"}) {
    const auto add = [&](std::string_view name, const std::string& text, const std::string& where) {
      benchmark::RegisterBenchmark(fmt::format("test/{}/check_{}", name, checks).c_str(), run_suite,
                                   text, where, checks)
          ->Iterations(3)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    };
    add("10000_cases_of_4KiB", launch_file(1000, 4, "u32", 4, ""), ten);
    add("4_cases_of_128MiB_u32", launch_file(2, 1 << 17, "u32", 4, ""), "gfx942,gfx1201");
    add("4_cases_of_128MiB_f16", launch_file(2, 1 << 17, "f16", 2, ", rtol = 1e-3"),
        "gfx942,gfx1201");
  }
  return true;
}();

}  // namespace
}  // namespace rasm::testing
