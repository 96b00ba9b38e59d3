// Decoding and encoding alone, over every variant of a generation in random order. That is harder
// on the host's caches and branch predictor than a real kernel is.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "support/instruction_words.hpp"

namespace rasm {
namespace {

std::vector<Instruction> instructions_of(const amdgpu::InstructionSet& set) {
  testing::RandomWords random;
  std::vector<Instruction> instructions;
  for (const amdgpu::Variant& variant : set.generation().variants) {
    Instruction instruction;
    if (set.decode(random.of(set, variant), instruction).reading == Reading::instruction)
      instructions.push_back(instruction);
  }
  std::ranges::shuffle(instructions, std::mt19937());
  return instructions;
}

void encode(benchmark::State& state, std::string_view processor) {
  const amdgpu::InstructionSet set = testing::instruction_set(processor);
  const std::vector<Instruction> instructions = instructions_of(set);
  while (state.KeepRunningBatch(std::ssize(instructions)))
    for (const Instruction& instruction : instructions)
      benchmark::DoNotOptimize(set.encode(instruction));
}

void decode(benchmark::State& state, std::string_view processor) {
  const amdgpu::InstructionSet set = testing::instruction_set(processor);
  const std::vector<Instruction> instructions = instructions_of(set);
  std::vector<u32> code;
  for (const Instruction& instruction : instructions)
    std::ranges::copy(set.encode(instruction).words(), std::back_inserter(code));
  Instruction instruction;
  while (state.KeepRunningBatch(std::ssize(instructions)))
    for (std::span<const u32> rest = code; !rest.empty();)
      rest = rest.subspan(set.decode(rest, instruction).size);
}

BENCHMARK_CAPTURE(encode, gfx950, "gfx950");
BENCHMARK_CAPTURE(encode, gfx1250, "gfx1250");
BENCHMARK_CAPTURE(decode, gfx950, "gfx950");
BENCHMARK_CAPTURE(decode, gfx1250, "gfx1250");

}  // namespace
}  // namespace rasm
