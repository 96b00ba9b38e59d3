#include "rasm/core/effects.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

#include "../row_facts.hpp"
#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/matrix.hpp"
#include "rasm/core/registry.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

Instruction parse(const Target& target, std::string_view text) {
  Scope scope;
  Instruction instruction;
  target.codec().parse(text, scope, instruction);
  return instruction;
}

Effects effects_of(const Target& target, const Instruction& instruction, Banks banks = 0) {
  Effects effects;
  target.scheduling().describe(instruction, banks, effects);
  return effects;
}

/// Such as `w:v4+2 r:s126+2`, with `p` for a partial write and `e` for an early one.
std::string registers_of(const Effects& effects) {
  std::vector<std::string> words;
  for (const RegisterUse& use : effects.registers()) {
    const auto letter = [&](RegisterUse::Flag flag, const char* text) {
      return use.has(flag) ? text : "";
    };
    words.push_back(
        fmt::format("{}{}{}{}:{}{}{}{}{}", letter(RegisterUse::read, "r"),
                    letter(RegisterUse::written, "w"), letter(RegisterUse::partial, "p"),
                    letter(RegisterUse::early_clobber, "e"), "?sva"[static_cast<u8>(use.file)],
                    use.index, use.dwords > 1 ? fmt::format("+{}", use.dwords) : "",
                    letter(RegisterUse::low_half, ".l"), letter(RegisterUse::high_half, ".h")));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

TEST(Effects, ListEveryRegisterThatIsUsed) {
  const struct {
    std::string_view target, text, registers;
    Banks banks = 0;
  } cases[] = {
      {"gfx942", "v_add_f32 v1, s2, v3", "w:v1 r:s2 r:v3 r:s126+2"},
      {"gfx1100", "v_fmac_f32 v1, 2.0, v3", "rw:v1 r:v3 r:s126"},
      {"gfx942", "s_addc_u32 s0, s1, 5", "w:s0 r:s1 rw:s128"},
      {"gfx942", "s_and_saveexec_b64 s[0:1], vcc", "w:s0+2 r:s106+2 rw:s126+2 w:s128"},
      {"gfx942", "s_cmov_b32 s0, s1", "wp:s0 r:s1 r:s128"},
      {"gfx1030", "v_cmpx_eq_u32 v0, v1", "r:v0 r:v1 rw:s126"},
      {"gfx1030", "v_add_co_u32 v0, null, v1, v2", "w:v0 r:v1 r:v2 r:s126"},
      {"gfx942", "v_div_fmas_f32 v0, v1, v2, v3", "w:v0 r:v1 r:v2 r:v3 r:s126+2 r:s106+2"},
      {"gfx942", "v_swap_b32 v0, v1", "rw:v0 rw:v1 r:s126+2"},
      {"gfx942", "v_writelane_b32 v0, s1, 3", "wp:v0 r:s1"},
      {"gfx942", "v_mov_b32_dpp v0, v1 row_shr:1", "wp:v0 r:v1 r:s126+2"},
      {"gfx942", "v_mov_b32 v0, src_vccz", "w:v0 r:s106+2 r:s126+2"},
      {"gfx942", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0", "we:a0+16 r:v0+2 r:v2+2"},
      {"gfx1030", "global_load_short_d16_hi v0, v1, s[2:3]", "wp:v0.h r:v1 r:s2+2 r:s126"},
      {"gfx942", "buffer_atomic_add v0, off, s[4:7], 0 sc0", "rw:v0 r:s4+4 r:s126+2"},
      {"gfx942", "buffer_atomic_add v0, off, s[4:7], 0", "r:v0 r:s4+4 r:s126+2"},
      {"gfx942", "buffer_load_dword v1, s[4:7], 0 offen lds", "r:v1 r:s4+4 r:s126+2 r:s124"},
      {"gfx1100", "v_dual_mov_b32 v0, v2 :: v_dual_fmac_f32 v1, v3, v5",
       "w:v0 rw:v1 r:v2 r:v3 r:v5 r:s126"},
      {"gfx1250", "v_fma_f32 v0, v1, v2, v3", "w:v768 r:v1 r:v258 r:v515 r:s126", 0b11'10'01'00},
      {"gfx1250", "buffer_store_b32 v1, v2, s[4:7], null offen", "r:v258 r:v769 r:s4+4 r:s126",
       0b11'10'10'01},
      {"gfx1250", "global_load_async_to_lds_b32 v1, v[2:3], off", "r:v258+2 r:v769 r:s126",
       0b11'10'10'01},
  };
  for (const auto& [name, text, registers, banks] : cases) {
    const Target& target = find_target(name);
    EXPECT_EQ(registers_of(effects_of(target, parse(target, text), banks)), registers) << text;
  }
}

TEST(Effects, KeepUnplacedRegistersByName) {
  const Target& target = find_target("gfx1250");
  Instruction instruction{.opcode = *target.codec().find("v_mov_b32")};
  instruction.dst[0] = {OperandKind::vector, 1, Operand::unplaced, 70000, 3};
  instruction.src[0] = Operand::literal(5);
  const Effects effects = effects_of(target, instruction, 0xff);
  EXPECT_EQ(registers_of(effects), "w:v70000 r:s126");
  EXPECT_TRUE(effects.storage[0].has(RegisterUse::unplaced));
  EXPECT_EQ(effects.storage[0].offset, 3);
  EXPECT_FALSE(effects.side_effects);
}

TEST(Effects, SayWhereControlGoes) {
  const Target& target = find_target("gfx942");
  for (const auto& [text, flow] : {std::pair{"s_branch 1", Flow::jump},
                                   {"s_cbranch_scc0 1", Flow::branch},
                                   {"s_setpc_b64 s[0:1]", Flow::indirect_jump},
                                   {"s_swappc_b64 s[0:1], s[2:3]", Flow::call},
                                   {"s_endpgm", Flow::end},
                                   {"s_barrier", Flow::next}}) {
    EXPECT_EQ(effects_of(target, parse(target, text)).flow, flow) << text;
    EXPECT_TRUE(effects_of(target, parse(target, text)).side_effects) << text;
  }
}

TEST(Effects, OfAWaitThatWasMadeAreThatWait) {
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    const std::span<const Counter> counters = target.scheduling().rules().counters;
    for (u32 counter = 0; counter < counters.size(); ++counter) {
      for (u8 count = 0; count < counters[counter].most; ++count) {
        Wait asked;
        asked.counts[counter] = count;
        Wait left = asked;
        const std::string text = to_string(target.codec(), *target.scheduling().take_wait(left));
        EXPECT_EQ(left, Wait{});
        EXPECT_THAT(text, ::testing::HasSubstr(counters[counter].name));
        EXPECT_EQ(effects_of(target, parse(target, text)).wait, asked) << name << ": " << text;
      }
    }
  }
}

TEST(SchedulingTables, NameOnlyRowsThatExist) {
  for (const std::string_view name : ten_targets) {
    const auto& target = dynamic_cast<const amdgpu::GpuTarget&>(find_target(name));
    const amdgpu::InstructionSet instructions(target, target.tables().instructions);
    for (const amdgpu::SchedulingTable* table : target.tables().scheduling) {
      for (const amdgpu::RowGroup& group : table->groups) {
        std::istringstream patterns{std::string(group.rows)};
        for (std::string pattern; patterns >> pattern;) {
          EXPECT_FALSE(rows_named(instructions, pattern.substr(pattern[0] == '!')).empty())
              << pattern;
        }
      }
    }
  }
}

TEST(SchedulingTables, HaveCuresThatAssemble) {
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name, {.wave_size = name == "gfx1100" ? 64U : 0U});
    for (const Hazard& hazard : target.scheduling().rules().hazards)
      if (!hazard.cure.empty()) EXPECT_NO_THROW(parse(target, hazard.cure)) << hazard.name;
  }
}

// LLVM's scheduling model gives a matrix instruction four cycles more than its passes.
TEST(SchedulingTables, HaveThePassesThatLlvmHas) {
  for (const std::string_view name : {"gfx908", "gfx90a", "gfx942", "gfx950"}) {
    const Target& target = find_target(name);
    std::string listing;
    std::vector<u32> expected;
    for (const MatrixInstruction& matrix : target.matrix_instructions()) {
      const bool sparse = matrix.name.starts_with("v_smfmac");
      if (matrix.name.find("f8f6f4") != std::string_view::npos) continue;
      Instruction instruction{.opcode = matrix.opcode};
      instruction.dst[0] = Operand::registers(OperandKind::accumulator, 0, matrix.d.dwords());
      instruction.src = {Operand::vector(0, matrix.a.dwords()),
                         Operand::vector(16, matrix.b.dwords()),
                         sparse ? Operand::vector(32) : instruction.dst[0]};
      ASSERT_FALSE(target.codec().resolve(instruction)) << matrix.name;
      listing += to_string(target.codec(), instruction) + '\n';
      expected.push_back(effects_of(target, instruction).passes + 4);
    }
    std::istringstream report(
        output_of({llvm_tool("llvm-mca"), "-mtriple=amdgcn-amd-amdhsa",
                   fmt::format("-mcpu={}", name), "-iterations=1", "-resource-pressure=false"},
                  listing));
    std::vector<u32> latencies;
    for (std::string line; std::getline(report, line);) {
      u32 micro_ops = 0;
      u32 latency = 0;
      if (line.find(" v_") != std::string::npos && std::istringstream(line) >> micro_ops >> latency)
        latencies.push_back(latency);
    }
    EXPECT_EQ(latencies, expected) << listing;
  }
}

}  // namespace
}  // namespace rasm::testing
