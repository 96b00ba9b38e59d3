// Times every opcode but those of memory, matrices and control flow, on the first of the ten
// targets that has it. `ns` is for one instruction, and `adds` is that over the time of an add.
#include <benchmark/benchmark.h>

#include <array>
#include <bit>
#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/registry.hpp"
#include "support/sample_instruction.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

using amdgpu::Format;
using amdgpu::Row;

constexpr u32 copies = 128;
constexpr u32 sample_rows = 144;

/// Neither half is a denormal or a NaN in any float format, which some hosts are slow at.
u32 ordinary_value(u32 lane) { return 0x3f313a35 + lane * 0x00010001; }

void load_copies(WaveRig& rig, const Instruction& instruction) {
  for (u32 row = 0; row < sample_rows; ++row) rig.fill(row, ordinary_value);
  for (u32 index = 8; index < 48; ++index) rig.s(index) = ordinary_value(index);
  rig.load(std::vector(copies, instruction));
}

f64 processor_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

Instruction sample(const amdgpu::InstructionSet& set, Opcode opcode) {
  return sample_instruction(set, *freest_variant(set, opcode));
}

f64 add_ns(WaveRig& rig) {
  constexpr u32 runs = 1000;
  const amdgpu::InstructionSet set = instruction_set(rig.target());
  load_copies(rig, sample(set, *set.find_row("v_add_f32")));
  const f64 start = processor_ns();
  for (u32 run = 0; run < runs; ++run) rig.run();
  return (processor_ns() - start) / (runs * copies);
}

void report(benchmark::State& state, WaveRig& rig, f64 add) {
  const f64 start = processor_ns();
  for ([[maybe_unused]] const auto run : state) rig.run();
  const f64 each = (processor_ns() - start) / static_cast<f64>(state.iterations() * copies);
  state.counters["ns"] = each;
  state.counters["adds"] = each / add;
}

void time_opcode(benchmark::State& state, std::string_view target, Opcode opcode) {
  WaveRig rig(target);
  const f64 add = add_ns(rig);
  load_copies(rig, sample(instruction_set(rig.target()), opcode));
  report(state, rig, add);
}

/// Sources, modes and modifiers, on gfx942.
void form(benchmark::State& state, std::string_view text, u64 exec = ~u64{0}, u32 denormals = 3) {
  WaveRig rig("gfx942");
  const f64 add = add_ns(rig);
  Instruction instruction;
  Scope scope;
  rig.target().codec().parse(text, scope, instruction);
  rig.descriptor.denorm_mode_32 = denormals;
  load_copies(rig, instruction);
  rig.set_exec(exec);
  report(state, rig, add);
}

BENCHMARK_CAPTURE(form, vector, "v_fma_f32 v0, v2, v4, v6");
BENCHMARK_CAPTURE(form, scalar_and_constant, "v_fma_f32 v0, s8, v4, 2.0");
BENCHMARK_CAPTURE(form, partial_exec, "v_fma_f32 v0, v2, v4, v6", 0xfff0fff0);
BENCHMARK_CAPTURE(form, flushed, "v_fma_f32 v0, v2, v4, v6", ~u64{0}, 0);
BENCHMARK_CAPTURE(form, neg, "v_fma_f32 v0, -v2, v4, v6");
BENCHMARK_CAPTURE(form, clamp, "v_fma_f32 v0, v2, v4, v6 clamp");
BENCHMARK_CAPTURE(form, scalar_selector, "v_perm_b32 v0, v2, v4, s8");
BENCHMARK_CAPTURE(form, sdwa, "v_xor_b32_sdwa v0, v2, v4 src0_sel:WORD_1");
BENCHMARK_CAPTURE(form, dpp, "v_add_f32_dpp v0, v2, v4 row_shr:1 bound_ctrl:1");
BENCHMARK_CAPTURE(form, dpp_masked, "v_add_f32_dpp v0, v2, v4 row_bcast:15 row_mask:0xa");

bool is_timed(const Target& target, const amdgpu::InstructionSet& set, Opcode opcode) {
  const amdgpu::Variant* variant = freest_variant(set, opcode);
  if (variant == nullptr || !target.emulation().implements(opcode)) return false;
  const Format format = set.layout(*variant).format;
  const bool alu = format <= Format::sopc || (format >= Format::vop1 && format <= Format::vop3p);
  const std::string_view name = set.name(opcode);
  // What the formats and traits do not tell: matrices, jumps, waits and changes of mode.
  for (const std::string_view part :
       {"mfma", "mmac", "wmma", "barrier", "illegal", "reg_", "gpr_idx", "sendmsg", "sleep",
        "vskip", "branch", "call", "set_pc", "swap_pc", "add_pc"})
    if (name.find(part) != std::string_view::npos) return false;
  return alu && (set.row(opcode).traits & (Row::branches | Row::calls | Row::no_fall_through)) == 0;
}

const bool registered = [] {
  std::set<std::string_view> seen;
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    const amdgpu::InstructionSet set = instruction_set(target);
    for (std::size_t opcode = 0; opcode < set.tables().rows.size(); ++opcode) {
      if (!is_timed(target, set, opcode) || !seen.insert(set.name(opcode)).second) continue;
      const std::string title = "opcode/" + std::string(set.name(opcode)) + '/' + std::string(name);
      benchmark::RegisterBenchmark(title.c_str(), time_opcode, name, opcode)->Iterations(500);
    }
  }
  return true;
}();

}  // namespace
}  // namespace rasm::testing
