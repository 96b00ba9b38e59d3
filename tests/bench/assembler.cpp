// `rasm as` and `rasm dis` beside llvm-mc and llvm-objdump, as whole programs on one thread. The
// time shown is rasm's processor time; `speedup` and `memory_ratio` compare it with LLVM's.
#include "rasm/assembler/assembler.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "rasm/code_object/writer.hpp"
#include "support/support.hpp"

namespace rasm {
namespace {

using testing::llvm_tool;
using testing::Outcome;
using Command = std::vector<std::string>;

enum class Style : u8 { plain, symbolic, macros, data, functions, kernels };

/// A GEMM kernel's mix. `{0}` to `{2}` are single vector registers, `{3}` and `{4}` four of them,
/// `{5}` is a scalar register and `{6}` an offset.
constexpr auto patterns = std::to_array<std::string_view>({
    "v_mfma_f32_16x16x32_bf16 {3}, {4}, {4}, {3}",
    "v_mfma_f32_16x16x32_f16 {3}, {4}, {3}, {3}",
    "ds_read_b128 {3}, {0} offset:{6}",
    "ds_write_b128 {0}, {4} offset:{6}",
    "buffer_load_dwordx4 {3}, {0}, s[8:11], {5} offen offset:{6}",
    "global_store_dword {0}, {1}, s[4:5] offset:{6}",
    "v_fma_f32 {0}, {1}, -{2}, {5}",
    "v_add_u32 {0}, {5}, {1}",
    "v_mul_f32 {0}, 0x3fb8aa3b, {1}",
    "v_cvt_pk_bf16_f32 {0}, {1}, {2}",
    "v_cndmask_b32 {0}, {1}, {2}, vcc",
    "v_mov_b32_dpp {0}, {1} row_shr:1 row_mask:0xf bank_mask:0xf",
    "s_add_u32 {5}, {5}, {6}",
    "s_waitcnt vmcnt(3) lgkmcnt(0)",
});

class SourceWriter {
 public:
  explicit SourceWriter(Style style) : style_(style) {}

  std::string write(u32 lines) && {
    constexpr u32 block_lines = 64;
    text_ = ".macro scale to, from\n v_mul_f32 \\to, s0, \\from\n v_max_f32 \\to, 0, \\to\n.endm\n";
    if (style_ > Style::macros) return write_directives(lines);
    for (u32 block = 0; block < lines / block_lines; ++block) {
      text_ += fmt::format("label_{}:\n", block);
      u32 line = 2;
      for (; style_ == Style::symbolic && line < 2 + symbols; ++line)
        text_ += fmt::format(".set vgprValu{}, {} * 4 + 8\n", line - 2, random_() % 32);
      for (; line < block_lines; ++line) add_instruction();
      text_ += fmt::format("  s_cbranch_scc1 label_{}\n", block);
    }
    return std::move(text_);
  }

 private:
  static constexpr u32 symbols = 8;

  std::string write_directives(u32 lines) {
    constexpr std::string_view data = ".long {1:#x}, {0}\n.short -{0} & 7, 3\n.float 0.{1}\n";
    constexpr std::string_view function =
        ".text\n.globl f{0}\n.type f{0},@function\nf{0}:\n  s_endpgm\n.size f{0}, . - f{0}\n";
    constexpr std::string_view descriptor =
        ".p2align 8\n.rodata\n.amdhsa_kernel f{0}\n.amdhsa_next_free_vgpr 8\n"
        ".amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel\n";
    std::string item(style_ == Style::data ? data : function);
    if (style_ == Style::kernels) item += descriptor;
    for (u32 left = lines / std::ranges::count(item, '\n'); left != 0; --left)
      text_ += fmt::format(fmt::runtime(item), left, random_());
    return std::move(text_);
  }

  std::string vectors(u32 count) {
    const u32 first = random_() % 64 / count * count;
    if (style_ != Style::symbolic)
      return count == 1 ? fmt::format("v{}", first) : fmt::format("v[{}:{}]", first, first + 3);
    const std::string start = fmt::format("vgprValu{}+{}", random_() % symbols, first);
    return count == 1 ? fmt::format("v[{}]", start) : fmt::format("v[{0}:{0}+3]", start);
  }

  void add_instruction() {
    const std::string_view pattern = style_ == Style::macros && random_() % 2 == 0
                                         ? "scale {0}, {1}"
                                         : patterns.at(random_() % patterns.size());
    text_ += "  ";
    text_ += fmt::format(fmt::runtime(pattern), vectors(1), vectors(1), vectors(1), vectors(4),
                         vectors(4), fmt::format("s{}", random_() % 100), random_() % 256 * 16);
    text_ += style_ == Style::symbolic ? " // as generators remark\n" : "\n";
  }

  Style style_;
  std::mt19937 random_{1};
  std::string text_;
};

Outcome run(const Command& command) {
  // A child's peak memory starts from its parent's, so that is reset first.
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
  const Outcome outcome = testing::run_program(command);
  if (outcome.status != 0) throw Error(outcome.err);
  return {.cpu_seconds = outcome.cpu_seconds, .peak_bytes = outcome.peak_bytes};
}

void compare(benchmark::State& state, const Command& ours, const Command& theirs) {
  double our_seconds = 0;
  double their_seconds = 0;
  while (state.KeepRunning()) {
    const Outcome rasm = run(ours);
    const Outcome llvm = run(theirs);
    state.SetIterationTime(rasm.cpu_seconds);
    our_seconds += rasm.cpu_seconds;
    their_seconds += llvm.cpu_seconds;
    state.counters["memory_ratio"] =
        static_cast<double>(rasm.peak_bytes) / static_cast<double>(llvm.peak_bytes);
  }
  state.counters["speedup"] = their_seconds / our_seconds;
  state.SetItemsProcessed(state.iterations() * state.range());
}

Command as_command(const std::string& source, const std::string& output) {
  return {testing::build_path("bin/rasm"), "as", "--arch=gfx950", source, "-o", output};
}

void as(benchmark::State& state, Style style) {
  const testing::TemporaryFolder folder;
  const std::string source = folder.write(
      "in.s", state.range() == 1 ? "s_endpgm\n" : SourceWriter(style).write(state.range()));
  compare(state, as_command(source, folder / "out"),
          {llvm_tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-filetype=obj",
           source, "-o", folder / "out"});
}

void dis(benchmark::State& state) {
  const testing::TemporaryFolder folder;
  run(as_command(folder.write("in.s", SourceWriter(Style::plain).write(state.range())),
                 folder / "code"));
  compare(state, {testing::build_path("bin/rasm"), "dis", folder / "code"},
          {llvm_tool("llvm-objdump"), "-d", folder / "code"});
}

void assemble_in_memory(benchmark::State& state) {
  const std::string source = SourceWriter(Style::plain).write(state.range());
  while (state.KeepRunning())
    benchmark::DoNotOptimize(assemble(source, {.arch = "gfx950"}).code_object());
}

void write_code_object(benchmark::State& state) {
  const std::vector<u32> code(state.range());
  const std::array kernels{KernelImage{code, {}, {.name = "k"}}};
  while (state.KeepRunning())
    benchmark::DoNotOptimize(make_code_object(find_target("gfx950"), kernels));
}

void whole_programs(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Unit(benchmark::kMillisecond)->Iterations(1)->Arg(500'000);
  if (testing::long_mode()) benchmark->Arg(5'000'000);
}

BENCHMARK_CAPTURE(as, one_line, Style::plain)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond)
    ->Iterations(20)
    ->Arg(1);
BENCHMARK_CAPTURE(as, plain, Style::plain)->Apply(whole_programs);
BENCHMARK_CAPTURE(as, symbolic, Style::symbolic)->Apply(whole_programs);
BENCHMARK_CAPTURE(as, macros, Style::macros)->Apply(whole_programs);
BENCHMARK_CAPTURE(as, data, Style::data)->Apply(whole_programs);
BENCHMARK_CAPTURE(as, functions, Style::functions)->Apply(whole_programs);
BENCHMARK_CAPTURE(as, kernels, Style::kernels)->Apply(whole_programs);
BENCHMARK(dis)->Apply(whole_programs);
BENCHMARK(assemble_in_memory)->Arg(64)->Unit(benchmark::kMicrosecond);
BENCHMARK(write_code_object)->Arg(100)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rasm
