// Whole `rasm run` processes beside native code, on the same files.
#include "support/workloads.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace rasm::testing {
namespace {

constexpr int repeats = 3;

double least_of(const auto& measure) {
  double least = measure();
  for (int again = 1; again < repeats; ++again) least = std::min(least, measure());
  return least;
}

/// Each counter is a multiple of the native code's time.
void against_native(benchmark::State& state, std::string_view name, std::string_view target) {
  const Workload workload(name, target, true);
  while (state.KeepRunning()) {
    const double native = least_of([&] { return workload.run_native().cpu_seconds; });
    state.SetIterationTime(native);
    for (const std::string jit : {"off", "auto"}) {
      for (const std::string checks : {"none", "all"}) {
        const double emulated = least_of([&] {
          return workload.run_emulated({"--threads=1", "--jit=" + jit, "--check=" + checks})
              .cpu_seconds;
        });
        state.counters[fmt::format("jit_{}_check_{}", jit, checks)] = emulated / native;
        if (!workload.results_agree()) state.SkipWithError("wrong result");
      }
    }
  }
}

void with_caches(benchmark::State& state, std::string_view name, std::string_view target,
                 const std::string& mode) {
  const Workload workload(name, target, true);
  workload.run_native();
  const auto seconds = [&](const std::string& caches) {
    return least_of([&] {
      return workload.run_emulated({"--threads=1", "--check=none", "--cache=" + caches})
          .cpu_seconds;
    });
  };
  while (state.KeepRunning()) {
    const double unchecked = seconds("none");
    const double cached = seconds(mode);
    state.SetIterationTime(cached);
    state.counters["times_unchecked"] = cached / unchecked;
  }
  if (!workload.results_agree()) state.SkipWithError("wrong result");
}

void on_two_threads(benchmark::State& state, std::string_view name) {
  const Workload workload(name, "gfx942", true);
  const auto elapsed = [&](const std::string& threads) {
    return least_of([&] {
      const auto start = std::chrono::steady_clock::now();
      workload.run_emulated({"--threads=" + threads, "--check=none"});
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    });
  };
  while (state.KeepRunning()) {
    const double two = elapsed("2");
    state.SetIterationTime(two);
    state.counters["speed_up"] = elapsed("1") / two;
  }
}

void add(const std::string& name, auto function, const auto&... arguments) {
  benchmark::RegisterBenchmark(name.c_str(), function, arguments...)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

[[maybe_unused]] const bool registered = [] {
  for (const std::string_view name : workload_names) {
    add(fmt::format("threads/{}", name), on_two_threads, name);
    for (const std::string_view target : {"gfx90a", "gfx942", "gfx1100", "gfx1250"})
      for (const std::string mode : {"coherent", "strict"})
        add(fmt::format("cache/{}/{}/{}", target, name, mode), with_caches, name, target, mode);
    for (const std::string_view target : ten_targets)
      if (can_run_workload(name, target))
        add(fmt::format("workload/{}/{}", target, name), against_native, name, target);
  }
  for (const std::string_view name : further_workload_names)
    for (const std::string_view target : ten_targets)
      add(fmt::format("further/{}/{}", target, name), against_native, name, target);
  return true;
}();

}  // namespace
}  // namespace rasm::testing
