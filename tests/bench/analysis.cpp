// Instructions a second through `schedule` and `check`, on a matrix kernel's kind of code.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "rasm/analysis/check.hpp"
#include "rasm/analysis/schedule.hpp"
#include "rasm/assembler/assembler.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::testing {
namespace {

constexpr u32 loop_size = 200;

/// Loops of loads, matrix instructions and arithmetic, with many operations in flight.
struct Program {
  std::vector<Instruction> code;
  std::vector<Jump> jumps;

  Program(const Target& target, u32 size) {
    const bool cdna = target.has("agprs");
    const std::array<std::string_view, 8> forms{
        cdna ? "global_load_dwordx4 v[{0}:{0}+3], v0, s[0:1]"
             : "global_load_b128 v[{0}:{0}+3], v0, s[0:1]",
        "s_add_u32 s4, s4, 64",
        cdna ? "ds_read_b128 v[{0}+64:{0}+67], v1" : "ds_load_b128 v[{0}+64:{0}+67], v1",
        cdna ? "v_mfma_f32_16x16x16_f16 a[{0}:{0}+3], v[{1}:{1}+1], v[{1}+64:{1}+65], a[{0}:{0}+3]"
             : "v_pk_fma_f16 v[{0}+128], v[{1}], v[{1}+64], v[{0}+128]",
        "v_fma_f32 v2, s4, v3, v2",
        "v_exp_f32 v3, v2",
        "v_mul_f32 v4, v3, v[{1}]",
        "v_cmp_gt_f32 vcc{2}, v4, v5"};
    std::vector<Instruction> loop(loop_size);
    for (u32 at = 0; at < loop_size; ++at) {
      const u32 step = at / forms.size();
      const std::string line =
          at + 1 == loop_size
              ? "s_cbranch_scc1 0"
              : fmt::format(fmt::runtime(forms[at % forms.size()]), 8 + step % 14 * 4,
                            8 + (step + 4) % 14 * 4, cdna ? "" : "_lo");
      std::string_view text = line;
      Scope scope;
      target.codec().parse(text, scope, loop[at]);
    }
    while (code.size() < size) {
      jumps.push_back(
          {static_cast<u32>(code.size() + loop_size - 1), static_cast<u32>(code.size())});
      code.insert(code.end(), loop.begin(), loop.end());
    }
  }

  std::string scheduled_text(const Target& target) const {
    const std::vector<Insertion> insertions = schedule(target, code, jumps);
    auto insertion = insertions.begin();
    std::string text;
    for (u32 at = 0; at < code.size(); ++at) {
      if (at % loop_size == 0) text += "1:\n";
      for (; insertion != insertions.end() && insertion->before == at; ++insertion)
        text += to_string(target.codec(), insertion->instruction) + '\n';
      text += (at + 1) % loop_size == 0 ? "s_cbranch_scc1 1b" : to_string(target.codec(), code[at]);
      text += '\n';
    }
    return text;
  }
};

void scheduling(benchmark::State& state, const char* name, bool loops) {
  const Target& target = find_target(name);
  Program program(target, state.range());
  if (!loops) program.jumps.clear();
  while (state.KeepRunning())
    benchmark::DoNotOptimize(schedule(target, program.code, program.jumps));
  state.SetItemsProcessed(state.iterations() * program.code.size());
}

void checking(benchmark::State& state, const char* name) {
  const Target& target = find_target(name);
  const std::string text = Program(target, state.range()).scheduled_text(target);
  const CodeObject code = assemble(text, {.arch = name}).code_object();
  while (state.KeepRunning())
    if (!check(code).empty()) state.SkipWithError("scheduled code has findings");
  state.SetItemsProcessed(state.iterations() * state.range());
}

[[maybe_unused]] const bool registered = [] {
  for (const char* name : {"gfx942", "gfx1201", "gfx1250"}) {
    for (benchmark::internal::Benchmark* added :
         {benchmark::RegisterBenchmark(fmt::format("schedule/{}/straight", name).c_str(),
                                       scheduling, name, false),
          benchmark::RegisterBenchmark(fmt::format("schedule/{}/loops", name).c_str(), scheduling,
                                       name, true),
          benchmark::RegisterBenchmark(fmt::format("check/{}", name).c_str(), checking, name)})
      added->Arg(4000)->Arg(400000)->Unit(benchmark::kMillisecond);
  }
  return true;
}();

}  // namespace
}  // namespace rasm::testing
