// Whole `rasm exec` processes: start-up, the cost of a launch, and a kernel beside `rasm run`.
#include <benchmark/benchmark.h>

#include "support/support.hpp"

namespace rasm::testing {
namespace {

Outcome play(benchmark::State& state, const std::string& scene, u32 count,
             const std::string& checks = "all") {
  Outcome outcome = run_rasm({"exec", "--arch=gfx942", "--threads=1", "--check=" + checks, "--",
                              build_path("tests/hip-scenes"), scene, std::to_string(count)});
  if (outcome.out != "hipSuccess\n") state.SkipWithError("the program failed");
  return outcome;
}

void hip_start(benchmark::State& state, const std::string& scene) {
  while (state.KeepRunning()) state.SetIterationTime(play(state, scene, 1).cpu_seconds);
}

/// The time is that of one launch.
void hip_empty_launch(benchmark::State& state, const std::string& scene) {
  constexpr u32 launches = 1'000'000;
  while (state.KeepRunning()) {
    const Outcome few = play(state, scene, launches / 100);
    const Outcome many = play(state, scene, launches);
    state.SetIterationTime(many.cpu_seconds / launches);
    state.counters["grown_bytes"] =
        static_cast<double>(many.peak_bytes) - static_cast<double>(few.peak_bytes);
  }
}

void hip_kernel(benchmark::State& state, const std::string& checks) {
  constexpr u32 rounds = 100'000;
  while (state.KeepRunning()) {
    const Outcome direct =
        run_rasm({"run", build_path("tests/hip-scenes"), "--arch=gfx942", "--kernel=churn",
                  "--grid=1024", "--block=256", "--threads=1", "--check=" + checks,
                  "--arg=out:/dev/null:u32:262144", "--arg=u32:" + std::to_string(rounds)});
    if (direct.status != 0) state.SkipWithError("rasm run failed");
    const double seconds = play(state, "churn", rounds, checks).cpu_seconds;
    state.SetIterationTime(seconds);
    state.counters["times_rasm_run"] = seconds / direct.cpu_seconds;
  }
}

void once(benchmark::internal::Benchmark* run) { run->UseManualTime()->Iterations(1); }
void often(benchmark::internal::Benchmark* run) { run->UseManualTime()->Iterations(20); }

BENCHMARK_CAPTURE(hip_start, no_kernel, "start")->Apply(often)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(hip_start, one_launch, "queue")->Apply(often)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(hip_empty_launch, queued, "queue")->Apply(once)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(hip_empty_launch, awaited, "wait-for-each")
    ->Apply(once)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(hip_kernel, unchecked, "none")->Apply(once)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(hip_kernel, checked, "all")->Apply(once)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rasm::testing
