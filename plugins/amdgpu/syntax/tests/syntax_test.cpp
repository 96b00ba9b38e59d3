// What the differential test cannot ask LLVM: messages, rasm's own spellings, and the builder's
// needs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "rasm/amdgpu/modifiers.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/registry.hpp"
#include "support/support.hpp"

namespace rasm::amdgpu {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// `S1`, `lds` and `offset` are 7. Any other expression waits for later, with the handle 42.
class TestScope : public Scope {
 public:
  std::optional<i64> constant(std::string_view name) override {
    return defines(name) ? std::optional<i64>(7) : std::nullopt;
  }
  bool defines(std::string_view name) override {
    return name == "S1" || name == "lds" || name == "offset";
  }
  Evaluated expression(std::string_view& text, bool /*stop_at_bar*/) override {
    text.remove_prefix(std::min(text.find_first_of(", ]\n"), text.size()));
    return {.known = false, .value = 42};
  }
  /// `%v` and `%s`.
  Operand named_value(std::string_view& text) override {
    Operand value = text.starts_with("%v") ? Operand::vector(900) : Operand::scalar(901);
    value.flags = Operand::unplaced;
    text.remove_prefix(std::min<std::size_t>(2, text.size()));
    return value;
  }
  bool takes_row_names() override { return portable; }
  void warn(const std::string& message, std::string_view /*where*/) override {
    warnings.push_back(message);
  }

  bool portable = false;
  std::vector<std::string> warnings;
};

const Codec& codec_of(std::string_view processor) { return find_target(processor).codec(); }

Instruction parse(std::string_view processor, std::string_view text, TestScope&& scope = {}) {
  Instruction instruction;
  EXPECT_EQ(codec_of(processor).parse(text, scope, instruction), Reading::instruction);
  return instruction;
}

std::string reprint(std::string_view processor, std::string_view text) {
  return to_string(codec_of(processor), parse(processor, text));
}

struct Mistake {
  std::string_view processor;
  std::string_view text;
  std::string_view where;
  std::string_view message;
};

// clang-format off
constexpr auto mistakes = std::to_array<Mistake>({
    {"gfx942", "global_load_dwordx2 v[1:2], v[4:5], off", "v[1:2]", "v[1:2] must start at an even register on gfx942"},
    {"gfx942", "s_load_dwordx4 s[2:5], s[0:1], 0", "s[2:5]", "must start at a multiple of 4"},
    {"gfx1201", "s_barrier", "s_barrier", "gfx1201 has no s_barrier; use s_barrier_signal and s_barrier_wait"},
    {"gfx942", "v_ad_f32 v0, v1, v2", "v_ad_f32", "did you mean v_add_f32"},
    {"gfx942", "ds_load_b32 v0, v1", "ds_load_b32", "gfx942 spells ds_load_b32 as ds_read_b32"},
    {"gfx942", "buffer_load_dword v0, off, s[0:3], 0 offset:5000", "offset:5000", "offset must be from 0 to 4095"},
    {"gfx942", "buffer_load_dword v0, v1, s[0:3], 0", "v1", "v1 needs offen or idxen"},
    {"gfx942", "buffer_load_dword v0, v1, s[0:3], 0 ofen", "ofen", "did you mean offen"},
    {"gfx942", "global_load_dword v0, v[2:3], off glc", "glc", "takes no glc on gfx942"},
    {"gfx942", "global_load_dword v0, v[2:3], s[0:1]", "v[2:3]", "one with a scalar base"},
    {"gfx942", "global_atomic_add v0, v[2:3], v1, off", "global_atomic_add", "needs sc0 to return a value"},
    {"gfx1201", "global_atomic_add_u32 v[2:3], v1, off th:TH_ATOMIC_RETURN", "global_atomic_add_u32", "name a register for it"},
    {"gfx942", "v_add_f32 v0, s0, s1", "s1", "the constant bus carries 1"},
    {"gfx942", "v_fma_f32 v0, 1.5, v1, v2", "1.5", "takes no literal here; put it in a register"},
    {"gfx1030", "v_fma_f32 v0, 1.5, 2.5, v2", "2.5", "only one literal"},
    {"gfx1030", "v_cmp_eq_f32 vcc, v0, v1", "vcc", "must be one register in wave32"},
    {"gfx942", "v_add_f32 v0, v1", "v_add_f32", "takes 3 operands, not 2"},
    {"gfx942", "s_mov_b32 s0, v1", "v1", "expected a scalar register or a number, not v1"},
    {"gfx942", "s_mov_b32 s102, 0", "s102", "the last one on gfx942 is s101"},
    {"gfx942", "s_mov_b32 s0, null", "null", "gfx942 has no register null"},
    {"gfx1250", "v_mov_b32 v256, 0", "v256", "s_set_vgpr_msb"},
    {"gfx942", "s_mov_b32 s0, 0x100000000", "0x100000000", "does not fit in 32 bits"},
    {"gfx942", "s_nop 65536", "65536", "must be from -32768 to 65535"},
    {"gfx942", "s_waitcnt lgkmcnt(16)", "16", "lgkmcnt must be from 0 to 15"},
    {"gfx942", "s_waitcnt vmcont(0)", "vmcont", "did you mean vmcnt"},
    {"gfx942", "s_getreg_b32 s0, hwreg(HW_REG_MOD)", "HW_REG_MOD", "did you mean HW_REG_MODE"},
    {"gfx942", "ds_read_b32 v0, v1 offset:later", "later", "must be known here"},
    {"gfx942", "ds_read_b32 v0, v1 offset:4 offset:8", "offset:8", "contradicts offset:4"},
    {"gfx1030", "v_mov_b32 v0, v1 row_bcast:15", "row_bcast", "gfx1030 has no row_bcast"},
    {"gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2", "v2", "even register and the other odd"},
    {"gfx1100", "v_dual_add_f32 v0, v1, v2 :: v_dual_add_f32 v1, v5, v3", "v5", "its own register bank"},
    {"gfx1100", "v_dual_mov_b32 v0, v1", "", "expected '::'"},
    {"gfx1100", "v_add_f16_e32 v200.l, v0.l, v1.l", "v200.l", "below v128"},
    {"gfx942", "v_mov_b32_e32 v0, v1 flip:[0x200]", "v_mov_b32_e32", "would make another instruction"},
    {"gfx942", "v_add_f32_e32 v0, v1, s2 unchecked", "s2", "expected a vector register"},
    {"gfx942", "ds_read_b32 v0, v1 offset:65536 unchecked", "offset:65536", "would not hold"},
});
// clang-format on

TEST(Syntax, ErrorsPointAtTheMistakeAndGiveTheRule) {
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.text);
    try {
      parse(mistake.processor, mistake.text);
      ADD_FAILURE() << "no error";
    } catch (const SyntaxError& error) {
      EXPECT_THAT(error.what(), HasSubstr(std::string(mistake.message)));
      EXPECT_EQ(error.where(), mistake.where);
    }
  }
}

TEST(Syntax, OtherSpellingsGiveTheSameInstruction) {
  // clang-format off
  constexpr auto cases = std::to_array<std::array<std::string_view, 3>>({
      {"gfx942", "V_ADD_F32 V0, S2, V[3]", "v_add_f32_e32 v0, s2, v3"},
      {"gfx942", "s_and_b64 EXEC, VCC, S[2:3]\r\n", "s_and_b64 exec, vcc, s[2:3]"},
      {"gfx942", "s_mov_b32 s0, S1", "s_mov_b32 s0, 7"},
      {"gfx942", "s_add_u32 s0, lds, offset", "s_add_u32 s0, 7, 7"},
      {"gfx942", "buffer_load_dword v0, s[0:3], lds offen lds", "buffer_load_dword v0, s[0:3], 7 offen lds"},
      {"gfx942", "v_mov_b32 /* a */ v0 /* b */ , 1 // c", "v_mov_b32_e32 v0, 1"},
      {"gfx942", "v_accvgpr_read v0, acc[S1 + 1]", "v_accvgpr_read_b32 v0, a8"},
      {"gfx942", "s_mov_b32 s0, 1 + 2 | 4 * 3 >> 1", "s_mov_b32 s0, 7"},
      {"gfx942", "s_mov_b32 s0, -(S1 % 4) - ~0", "s_mov_b32 s0, -2"},
      {"gfx942", "global_load_dword v0, v1, s[0:1] nt offset:8 sc0", "global_load_dword v0, v1, s[0:1] offset:8 sc0 nt"},
      {"gfx942", "tbuffer_load_format_x v0, off, s[0:3], nfmt:7, dfmt:4, 0",
       "tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]"},
      {"gfx942", "v_dot2_u32_u16 v0, v1, v2, v3 op_sel:[0,0,0]", "v_dot2_u32_u16 v0, v1, v2, v3"},
      {"gfx1030", "v_fmaak_f16 v0, -100, v1, -100", "v_fmaak_f16 v0, lit32(0xffffff9c), v1, -100"},
      {"gfx1030", "v_cndmask_b32 v3, 0, 1",
       "v_cndmask_b32_sdwa v3, 0, 1, vcc_lo dst_sel:DWORD dst_unused:UNUSED_PRESERVE src0_sel:DWORD src1_sel:DWORD"},
      {"gfx1100", "v_add_f16 v0, v1, v2 op_sel:[1,0,1]", "v_add_f16_e64 v0.h, v1.h, v2.l op_sel:[1,0,1]"},
      {"gfx1201", "v_add_f16 v0.h, v1.l, v2", "v_add_f16_e32 v0.h, v1, v2"},
  });
  // clang-format on
  for (const auto& [processor, text, printed] : cases) EXPECT_EQ(reprint(processor, text), printed);
}

TEST(Syntax, ParsingStopsAtTheEndOfTheStatement) {
  for (const std::string_view rest : {"", "\ns_nop 1", "\r\n", "; comment", "// comment"}) {
    const std::string line = fmt::format("s_nop 0 {}", rest);
    std::string_view text = line;
    TestScope scope;
    Instruction instruction;
    codec_of("gfx942").parse(text, scope, instruction);
    EXPECT_EQ(text, rest);
  }
}

TEST(Syntax, GraphicsInstructionsAreLeftUnread) {
  for (const std::string_view line : {"image_load v0, v0, s[0:7] dmask:1",
                                      "exp mrt0 v0, v0, v0, v0", "lds_param_load v0, attr0.x"}) {
    std::string_view text = line;
    TestScope scope;
    Instruction instruction;
    EXPECT_EQ(codec_of("gfx1201").parse(text, scope, instruction), Reading::graphics);
    EXPECT_EQ(text, line);
  }
}

TEST(Syntax, LossesThatLlvmAllowsAreWarnedOf) {
  for (const std::string_view line : {"v_ceil_f64 v[0:1], 0.1", "v_add_u16 v0, 1.5, v1",
                                      "v_pk_add_f16 v0, v1, v2 op_sel:[0,0,1]"}) {
    std::string_view text = line;
    TestScope scope;
    Instruction instruction;
    codec_of("gfx942").parse(text, scope, instruction);
    EXPECT_EQ(scope.warnings.size(), 1) << line;
  }
}

TEST(Syntax, ValuesKnownLaterBecomeFixups) {
  constexpr auto cases = std::to_array<std::tuple<std::string_view, std::string_view, Fixup::Kind>>(
      {{"gfx942", "s_cbranch_scc1 glc", Fixup::Kind::branch},
       {"gfx942", "s_branch V0", Fixup::Kind::branch},
       {"gfx942", "s_call_b64 s[1:2], callee unchecked", Fixup::Kind::branch},
       {"gfx942", "s_mov_b64 s[1:2], table@abs32@lo unchecked", Fixup::Kind::literal32},
       {"gfx942", "s_add_u32 s0, s0, table@rel32@lo+4", Fixup::Kind::literal32},
       {"gfx1250", "s_mov_b64 s[0:1], table@abs64", Fixup::Kind::literal64}});
  for (const auto& [processor, text, kind] : cases) {
    const Fixup fixup = codec_of(processor).encode(parse(processor, text)).fixup;
    EXPECT_EQ(fixup.kind, kind) << text;
    EXPECT_EQ(fixup.expression, 42) << text;
  }
}

TEST(Syntax, ABrokenRuleIsPrintedAsAnOverride) {
  const Codec& codec = codec_of("gfx942");
  const Encoding encoding = codec.encode(parse("gfx942", "ds_read_b64 v[1:2], v0 unchecked"));
  EXPECT_THAT(encoding.words(), ElementsAre(0xd8ec0000, 0x01000000));
  Instruction decoded;
  codec.decode(encoding.words(), decoded);
  decoded.flipped_bits[1] = 0x100;
  EXPECT_EQ(to_string(codec, decoded), "ds_read_b64 v[1:2], v0 flip:[0x0,0x100] unchecked");
  std::string plain;
  codec.print(decoded, {.llvm_dialect = true}, plain);
  EXPECT_EQ(plain, "ds_read_b64 v[1:2], v0");
}

TEST(Syntax, PortableTextOnlyFillsSlots) {
  TestScope scope;
  scope.portable = true;
  const Instruction load = parse("gfx942", "ds_load_b32 %v, %s offset:4", std::move(scope));
  EXPECT_EQ(codec_of("gfx942").mnemonic(load.opcode), "ds_read_b32");
  EXPECT_EQ(load.form, Instruction::any_form);
  EXPECT_EQ(load.src[memory_slot::address].index, 901);
  EXPECT_EQ(load.modifiers.get(Modifier::offset), 4);
}

TEST(Syntax, ResolveChoosesTheShortestLegalForm) {
  const Codec& codec = codec_of("gfx942");
  const auto resolved = [&](const Operand& a, const Operand& b) {
    Instruction add{.opcode = *codec.find("v_add_f32"), .dst = {Operand::vector(0)}, .src = {a, b}};
    const std::optional<Violation> violation = codec.resolve(add);
    if (!violation) return to_string(codec, add);
    return fmt::format("source {}: {}", violation->operand - add.src.data(), violation->message);
  };
  EXPECT_EQ(resolved(Operand::literal(0x3f800000), Operand::vector(1)),
            "v_add_f32_e32 v0, 1.0, v1");
  EXPECT_EQ(resolved(Operand::literal(100), Operand::vector(1)), "v_add_f32_e32 v0, 0x64, v1");
  EXPECT_EQ(resolved(Operand::vector(1), Operand::scalar(2)), "v_add_f32_e64 v0, v1, s2");
  EXPECT_THAT(resolved(Operand::scalar(1), Operand::scalar(2)),
              HasSubstr("source 1: s2 is one scalar value too many"));
}

// Each line is cut, spliced and scrambled, in a buffer of exactly its size.
TEST(Syntax, DamagedTextIsRefusedOrSurvivesPrinting) {
  constexpr std::string_view letters = "[]():,|-+*/%. 019vsax\"{}&<~";
  std::mt19937 random(3);
  u32 taken = 0;
  for (u32 round = testing::long_mode() ? 200000 : 4000; round > 0; --round) {
    const Mistake& seed = mistakes[random() % mistakes.size()];
    std::string line(seed.text);
    const std::string_view other = mistakes[random() % mistakes.size()].text;
    const std::size_t at = random() % line.size();
    if (round % 3 == 0) line.replace(at, line.size(), other.substr(random() % other.size()));
    if (round % 3 == 1) line[at] = letters[random() % letters.size()];
    if (round % 3 == 2) line.erase(at, random() % 8);
    if (line.find('%') != std::string::npos) continue;

    const Codec& codec = codec_of(seed.processor);
    const std::vector<char> exact(line.begin(), line.end());
    std::string_view text(exact.data(), exact.size());
    TestScope scope;
    Instruction instruction;
    try {
      if (codec.parse(text, scope, instruction) != Reading::instruction) continue;
    } catch (const SyntaxError&) {
      continue;
    }
    const Encoding encoding = codec.encode(instruction);
    if (encoding.fixup.kind != Fixup::Kind::none) continue;
    ++taken;
    EXPECT_EQ(codec.encode(parse(seed.processor, to_string(codec, instruction))).storage,
              encoding.storage)
        << line;
  }
  EXPECT_GT(taken, 50);
}

}  // namespace
}  // namespace rasm::amdgpu
