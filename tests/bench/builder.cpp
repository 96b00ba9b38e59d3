// The builder, from its first call to a finished code object.

#include <benchmark/benchmark.h>

#include "rasm/builder/kernel_builder.hpp"
#include "rasm/core/codec.hpp"

namespace rasm {
namespace {

u64 count_instructions(const Target& target, std::span<const u32> words) {
  u64 count = 0;
  for (Instruction instruction; !words.empty(); ++count)
    words = words.subspan(target.codec().decode(words, instruction).size);
  return count;
}

/// Loads, LDS traffic, scalar and vector arithmetic and divergent branches, with 128 values live.
KernelBuilder mixed_kernel(const Target& target, i64 rounds) {
  KernelBuilder k(target, "mixed", {.block = Dim3{256, 1, 1}});
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  Value key = k.argument("key", Type::u32);
  const Value at = k.local_id(0) * 16;
  const Value tile = k.lds("tile", 4096);
  std::vector<Value> live(128);
  for (u32 which = 0; which < live.size(); ++which) live[which] = at + which;
  Variable total = k.vector(0.0F);
  for (i64 round = 0; round < rounds; ++round) {
    const Value data = k.load_global({in, at, round % 64 * 16}, 16);
    k.store_local(tile + at, data);
    key = key * 33 + 7;
    for (u32 which = 0; which < 4; ++which) {
      Value& value = live[(4 * round + which) % live.size()];
      value = (value ^ data[which]) + (live[(7 * round + which) % live.size()] >> 3) * key;
    }
    const Value real = k.load_local(tile + at, Type::f32);
    total = fma(real, 0.5F, total);
    if (round % 8 == 0) k.when(real < total, [&] { total *= real; });
  }
  for (const Value& value : live) k.store_global(out + at, value);
  k.store_global(out + at, total);
  return k;
}

void build_large_kernel(benchmark::State& state, const char* arch) {
  const Target& target = find_target(arch);
  const auto size_of = [&](i64 rounds) {
    return count_instructions(target, mixed_kernel(target, rounds).image().code);
  };
  const i64 rounds = state.range(0) * 200 / static_cast<i64>(size_of(400) - size_of(200));
  const u64 instructions = size_of(rounds);
  for ([[maybe_unused]] auto turn : state)
    benchmark::DoNotOptimize(mixed_kernel(target, rounds).finish());
  state.counters["instructions"] = static_cast<double>(instructions);
  state.SetItemsProcessed(state.iterations() * static_cast<i64>(instructions));
}

void build_small_kernel(benchmark::State& state, const char* arch) {
  const Target& target = find_target(arch);
  for ([[maybe_unused]] auto turn : state) {
    KernelBuilder k(target, "copy");
    const Value out = k.pointer("out");
    const Value offset = k.global_id(0) * 16;
    k.store_global(out + offset, k.load_global(k.pointer("in") + offset, 16));
    benchmark::DoNotOptimize(k.finish());
  }
}

void sizes(benchmark::internal::Benchmark* family) {
  family->Arg(25'000)->Arg(100'000)->Arg(400'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(build_large_kernel, gfx942, "gfx942")->Apply(sizes);
BENCHMARK_CAPTURE(build_large_kernel, gfx1100, "gfx1100")->Apply(sizes);
BENCHMARK_CAPTURE(build_large_kernel, gfx1250, "gfx1250")->Apply(sizes);
BENCHMARK_CAPTURE(build_small_kernel, gfx942, "gfx942")->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(build_small_kernel, gfx1250, "gfx1250")->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rasm
