// Every matrix instruction's speed, and the core's own f32 FMA peak to hold it against.
//
// A sparse instruction counts as its full k, as in AMD's figures.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "rasm/core/registry.hpp"
#include "support/matrix_rig.hpp"

namespace rasm::testing {
namespace {

#ifdef __AVX512F__
constexpr u32 host_lanes = 16;
#elif __AVX__
constexpr u32 host_lanes = 8;
#else
constexpr u32 host_lanes = 4;
#endif

/// Runs independent FMAs on registers alone, and gives the number of operations.
f64 fma_burst() {
  using Vector [[clang::ext_vector_type(host_lanes)]] = f32;
  constexpr u32 chains = 12;
  constexpr u32 rounds = 100000;
  f32 factor = 0.5;
  benchmark::DoNotOptimize(factor);
  Vector sums[chains];
  for (u32 chain = 0; chain < chains; ++chain) sums[chain] = factor * chain;
  for (u32 round = 0; round < rounds; ++round) {
#pragma unroll
    for (Vector& sum : sums) sum = __builtin_elementwise_fma(sum, Vector(factor), Vector(factor));
  }
  Vector total = 0;
  for (const Vector& sum : sums) total += sum;
  benchmark::DoNotOptimize(total);
  return 2.0 * host_lanes * chains * rounds;
}

/// The best of many short bursts, in operations a second.
f64 fma_peak() {
  static const f64 peak = [] {
    f64 best = 0;
    for (u32 attempt = 0; attempt < 50; ++attempt) {
      const std::clock_t start = std::clock();
      const f64 operations = fma_burst() + fma_burst() + fma_burst() + fma_burst();
      best = std::max(best, operations * CLOCKS_PER_SEC / static_cast<f64>(std::clock() - start));
    }
    return best;
  }();
  return peak;
}

void report(benchmark::State& state, f64 operations) {
  constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["flops"] = {operations, rate};
  state.counters["percent_of_peak"] = {100 * operations / fma_peak(), rate};
}

void host_fma_peak(benchmark::State& state) {
  f64 operations = 0;
  while (state.KeepRunning()) operations = fma_burst();
  report(state, operations);
}
BENCHMARK(host_fma_peak)->Name("matrix/host_fma_peak");

/// A finite number of either sign and of a moderate size.
u64 ordinary_code(MatrixType type, std::mt19937_64& random) {
  const u32 width = bits_of(type);
  if (type == MatrixType::scale) return 125 + random() % 4;
  if (width < 8) return random();
  const u64 size = u64{0x38} << (width - 8) | (random() & low_bits<u64>(width - 5));
  return size | random() << (width - 1);
}

void matrix_instruction(benchmark::State& state, std::string_view target, std::size_t index) {
  constexpr u32 repeats = 256;
  WaveRig rig(target);
  const MatrixInstruction& matrix = rig.target().matrix_instructions()[index];
  MatrixRig gpu(rig, matrix);
  std::mt19937_64 random(1);
  for (const MatrixOperand& operand : {gpu.a, gpu.b, gpu.selectors, gpu.a_scales, gpu.b_scales})
    operand.fill([&](u32, u32, u32) { return ordinary_code(operand.layout().type, random); });
  std::string text;
  for (u32 repeat = 0; repeat < repeats; ++repeat) {
    // As in a GEMM, a few tiles take turns, and each accumulates in place.
    const u32 first = 112 + repeat % 4 * matrix.c.dwords();
    const bool accumulators = rig.target().capability("agprs") != 0;
    gpu.c = MatrixOperand(rig, matrix.c, first, accumulators);
    gpu.d = MatrixOperand(rig, matrix.d, first, accumulators);
    text += gpu.text() + '\n';
  }
  rig.load(text);
  while (state.KeepRunning()) rig.run();
  report(state, 2.0 * repeats * matrix.m * matrix.n * matrix.k * matrix.blocks);
}

const bool registered = [] {
  for (const std::string_view target :
       {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"}) {
    const auto all = find_target(target).matrix_instructions();
    for (std::size_t index = 0; index < all.size(); ++index) {
      const MatrixInstruction& matrix = all[index];
      // Mixed formats cost the mean of the two.
      if (matrix.a.type != matrix.b.type) continue;
      const std::string name =
          fmt::format("matrix/{}/{}/{}", target, matrix.name, name_of(matrix.a.type));
      benchmark::RegisterBenchmark(name.c_str(), matrix_instruction, target, index)->MinTime(0.02);
    }
  }
  return true;
}();

}  // namespace
}  // namespace rasm::testing
