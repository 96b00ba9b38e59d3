// Compiled code against the interpreter, on one wave.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "rasm/core/codec.hpp"
#include "rasm/emulator/jit.hpp"
#include "support/instruction_words.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

using amdgpu::Format;

enum class Values : u8 {
  ordinary,  ///< Near 1 in every float format, so that compiled code seldom meets a NaN.
  arbitrary,
};

struct Start {
  Values values;
  u64 exec;
};

constexpr std::array<Start, 3> starts{{{Values::ordinary, ~u64{0}},
                                       {Values::ordinary, 0xf0ff'0001'8000'fffe},
                                       {Values::arbitrary, 0xffff'ffff'00ff'ffff}}};

class Comparison {
 public:
  Comparison(std::string_view target, u32 wave_size) : rig_(target, wave_size) {}

  WaveRig& rig() { return rig_; }

  /// Whether the program leaves the same registers either way, from each start.
  bool agrees(const auto& program) {
    std::array<std::vector<u32>, 2> outcomes;
    for (const bool compiled : {false, true}) {
      ::setenv("RASM_JIT", compiled ? "always" : "off", 1);
      rig_.load(program);
      for (const Start& start : starts) run(start, outcomes.at(compiled ? 1 : 0));
    }
    return outcomes[0] == outcomes[1];
  }

 private:
  void run(const Start& start, std::vector<u32>& outcome) {
    std::minstd_rand random(1);
    const auto value = [&](u32 /*lane*/ = 0) -> u32 {
      const u32 bits = random() ^ random() << 16;
      return start.values == Values::ordinary ? (bits & 0x007f01ff) | 0x3f003800 : bits;
    };
    const u32 rows = std::min<u32>(rig_.target().capability("vgprs"), 256);
    const bool accumulators = rig_.target().has("agprs");
    for (u32 row = 0; row < rows; ++row) {
      rig_.fill(row, value);
      if (accumulators) std::ranges::generate(rig_.a(row), value);
    }
    for (u32 index = 0; index < sreg::exec; ++index) rig_.s(index) = value();
    rig_.s(sreg::scc) = 0;
    rig_.set_exec(start.exec);
    try {
      rig_.run();
    } catch (const Error&) {
      outcome.push_back(0);
    }
    const Wave& wave = rig_.wave();
    const auto keep = [&](const auto& words) {
      std::ranges::copy(words, std::back_inserter(outcome));
    };
    keep(std::span(wave.scalars).first(Wave::zero));
    keep(std::span(wave.lane_mask).first(wave.lanes));
    outcome.push_back(wave.all_active ? 1 : 0);
    for (u32 row = 0; row < rows; ++row) {
      keep(rig_.v(row));
      if (accumulators) keep(rig_.a(row));
    }
  }

  WaveRig rig_;
};

bool is_arithmetic(const amdgpu::InstructionSet& set, const amdgpu::Variant& variant) {
  const Format format = set.layout(variant).format;
  const std::string_view name = set.name(variant.row);
  // These steer the wave, change its mode, read a clock or an address, or are never inlined.
  for (const std::string_view part :
       {"mfma", "mmac", "wmma", "barrier", "reg_", "gpr_idx", "sendmsg", "vskip", "branch", "call",
        "_pc_", "subvector", "cycles", "movrel"})
    if (name.find(part) != std::string_view::npos) return false;
  return set.available(variant) &&
         (format <= Format::sopc || (format >= Format::vop1 && format <= Format::vopd));
}

/// Random operands and modifiers for each form of each instruction, as far as they run.
std::vector<Instruction> sample_instructions(WaveRig& rig, u32 one_form_in) {
  ::setenv("RASM_JIT", "off", 1);
  const amdgpu::InstructionSet set = instruction_set(rig.target().name(), rig.lanes());
  RandomWords words;
  std::minstd_rand random(2);
  std::vector<Instruction> instructions;
  for (std::size_t opcode = 0; opcode < set.tables().rows.size(); ++opcode) {
    const std::span variants = set.variants(opcode);
    const std::size_t always =
        variants.empty() ? 0 : random() % std::min<std::size_t>(variants.size(), 2);
    for (const amdgpu::Variant& variant : variants) {
      if (!is_arithmetic(set, variant) ||
          (&variant != &variants[always] && random() % one_form_in != 0))
        continue;
      for (u32 attempt = 0; attempt < 20; ++attempt) try {
          Instruction instruction;
          if (rig.target().codec().decode(words.of(set, variant), instruction).reading !=
              Reading::instruction)
            continue;
          rig.load(std::span(&instruction, 1));
          rig.run();
          instructions.push_back(instruction);
          break;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): other operands may do.
        }
    }
  }
  std::ranges::shuffle(instructions, random);
  return instructions;
}

std::string listing(const Target& target, std::span<const Instruction> instructions) {
  std::string text;
  for (const Instruction& instruction : instructions)
    text += to_string(target.codec(), instruction) + '\n';
  return text;
}

TEST(CompiledCode, GivesTheInterpretersBitsForEveryArithmeticInstruction) {
  std::vector<std::pair<std::string_view, u32>> cases{{"gfx950", 64}, {"gfx1250", 32}};
  if (long_mode()) {
    for (const std::string_view target : ten_targets) {
      cases.emplace_back(target, 0);
      if (target.starts_with("gfx1") && target != "gfx1250") cases.emplace_back(target, 64);
    }
  }
  for (const auto& [target, wave_size] : cases) {
    Comparison comparison(target, wave_size);
    const std::vector<Instruction> all = sample_instructions(comparison.rig(), long_mode() ? 1 : 8);
    ASSERT_GT(all.size(), 400U);
    const u64 before = compiled_regions();
    constexpr std::size_t together = 10;
    for (std::size_t first = 0; first < all.size(); first += together) {
      const std::span program =
          std::span(all).subspan(first, std::min(together, all.size() - first));
      EXPECT_TRUE(comparison.agrees(program)) << target << '\n'
                                              << listing(comparison.rig().target(), program);
    }
    EXPECT_GT(compiled_regions() - before, all.size() / together / 2);
  }
}

struct Program {
  std::string_view name;
  std::string_view text;
};

// A branch's operand counts dwords from the next instruction.
constexpr auto programs = std::to_array<Program>({
    {"a loop that carries vectors and scalars", R"(
      s_mov_b32 s0, 9
      v_add_u32 v0, s0, v0
      v_xor_b32 v1, v0, v1
      s_sub_u32 s0, s0, 1
      s_cmp_lg_u32 s0, 0
      s_cbranch_scc1 -5)"},
    {"a loop that lanes leave one by one", R"(
      v_and_b32 v0, 15, v0
      v_add_f32 v1, v1, v2
      v_add_u32 v0, -1, v0
      v_cmpx_lt_i32 vcc, 0, v0
      s_cbranch_execnz -4)"},
    {"a NaN that comes up on a late trip", R"(
      s_mov_b32 s0, 12
      v_add_f32 v1, 2.0, v1
      v_mul_f32 v1, v1, v1
      v_sub_f32 v2, v1, v1
      v_add_u32 v3, v2, v3
      s_sub_u32 s0, s0, 1
      s_cmp_lg_u32 s0, 0
      s_cbranch_scc1 -6)"},
    {"a NaN in the last lanes of a long stretch", R"(
      v_writelane_b32 v9, -1, 63
      v_add_f32 v1, v1, v2
      v_add_co_u32 v3, vcc, v3, v4
      v_addc_co_u32 v5, vcc, v5, v6, vcc
      s_add_u32 s0, s0, s1
      v_mul_f32 v2, s0, v1
      v_mov_b32 v7, v8
      v_fmac_f32 v8, v9, v1)"},
    {"a carry that overwrites its own source", R"(
      v_add_co_u32 v0, s[0:1], s0, v1
      s_not_b32 s2, s1)"},
    {"results under two masks", R"(
      v_mov_b32 v0, 1
      v_cmp_gt_u32 vcc, v1, v2
      s_and_saveexec_b64 s[0:1], vcc
      v_add_u32 v0, 2, v0
      s_not_b64 exec, exec
      v_add_u32 v0, 4, v0
      s_mov_b64 exec, -1
      v_mov_b32 v3, v0)"},
    {"constants in another rounding mode", R"(
      s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1
      v_mov_b32 v0, 1.0
      v_add_f32 v1, 0x30000000, v0)"},
});

TEST(CompiledCode, KeepsValuesRightAcrossLoopsMasksAndRetreats) {
  Comparison comparison("gfx942", 64);
  for (const auto& [name, text] : programs) {
    const u64 before = compiled_regions();
    EXPECT_TRUE(comparison.agrees(text)) << name;
    EXPECT_GT(compiled_regions(), before) << name;
  }
}

}  // namespace
}  // namespace rasm::testing
