// Which slot, number and modifier each field of an instruction becomes.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "rasm/amdgpu/constants.hpp"
#include "support/instruction_words.hpp"

namespace rasm::amdgpu {
namespace {

/// Such as "v3*2", "-s4*1" or "literal(0x10)": the value as it is, not as the printer shows it.
std::string describe(const Operand& operand) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"", "s", "v", "a", "special", "constant", "literal", "immediate"});
  const std::string_view kind = kinds[static_cast<u32>(operand.kind)];
  std::string text = operand.is_number()
                         ? fmt::format("{}({:#x})", kind, operand.value)
                         : fmt::format("{}{}*{}", kind, operand.index, operand.dwords);
  if (operand.has(Operand::high)) text += ".h";
  if (operand.has(Operand::low)) text += ".l";
  if (operand.has(Operand::sext)) text = "sext:" + text;
  if (operand.has(Operand::abs)) text = '|' + text + '|';
  return operand.has(Operand::neg) ? '-' + text : text;
}

std::string describe(const InstructionSet& set, const Instruction& instruction) {
  std::string text(set.name(instruction.opcode));
  if (instruction.paired != no_opcode) text += fmt::format("+{}", set.name(instruction.paired));
  for (u32 slot = 0; slot < 8; ++slot) {
    const Operand& operand = operand_in(instruction, slot);
    if (operand.present())
      text += fmt::format(" {}{}={}", slot < 2 ? 'd' : 's', slot < 2 ? slot : slot - 2,
                          describe(operand));
  }
  const Modifiers& modifiers = instruction.modifiers;
  for (u32 at = 0; at < modifiers.size(); ++at)
    text += fmt::format(" {}:{}", modifier_names[modifiers.id_at(at)], modifiers.value_at(at));
  if (instruction.flipped_bits != Words{})
    text += fmt::format(" flipped:{:x}", fmt::join(instruction.flipped_bits, ","));
  return text;
}

struct Case {
  std::string_view processor;
  std::vector<u32> words;
  std::string_view expected;  ///< Empty if the words are no instruction.
};

// Each comment is the text that llvm-mc makes these words from.
// clang-format off
const std::vector<Case> cases{
    // v_addc_co_u32 v1, vcc, v2, v3, vcc
    {"gfx942", {0x38020702}, "v_add_co_ci_u32 d0=v1*1 d1=s106*2 s0=v2*1 s1=v3*1 s2=s106*2"},
    // v_add_co_ci_u32 v1, s4, v2, -1, s6
    {"gfx1030", {0xd5280401, 0x00198302},
     "v_add_co_ci_u32 d0=v1*1 d1=s4*1 s0=v2*1 s1=constant(0xffffffff) s2=s6*1"},
    // v_fmamk_f32 v1, 1.0, 0x40400000, v3
    {"gfx942", {0x2e0206f2, 0x40400000},
     "v_fmamk_f32 d0=v1*1 s0=constant(0x3f800000) s1=literal(0x40400000) s2=v3*1"},
    // s_add_u32 m0, null, src_scc
    {"gfx1100", {0x807dfd7c}, "s_add_co_u32 d0=s124*1 s0=s125*1 s1=special253*1"},
    // v_add_f64 v[0:1], -|1.0|, 1.5
    {"gfx1100", {0xd7270100, 0x2001fef2, 0x3ff80000},
     "v_add_f64 d0=v0*2 s0=-|constant(0x3ff0000000000000)| s1=literal(0x3ff8000000000000)"},
    // s_ashr_i64 s[0:1], -100, 1
    {"gfx942", {0x908081ff, 0xffffff9c},
     "s_ashr_i64 d0=s0*2 s0=literal(-0x64) s1=constant(0x1)"},
    // s_mov_b64 s[0:1], 0x80000000
    {"gfx942", {0xbe8001ff, 0x80000000}, "s_mov_b64 d0=s0*2 s0=literal(0x80000000)"},
    // s_mov_b64 s[0:1], 0x123456789
    {"gfx1250", {0xbe8001fe, 0x23456789, 0x00000001},
     "s_mov_b64 d0=s0*2 s0=literal(0x123456789)"},
    // s_cmp_lt_f16 s0, 1.0
    {"gfx1201", {0xbf51f200}, "s_cmp_lt_f16 s0=s0*1 s1=constant(0x3c00)"},
    // s_branch -3
    {"gfx942", {0xbf82fffd}, "s_branch s0=immediate(-0x3)"},
    // v_add_f16 v1.h, 1.0, v3.l
    {"gfx1100", {0x650206f2}, "v_add_f16 d0=v1*1.h s0=constant(0x3c00) s1=v3*1.l"},
    // v_add_f16 v200.l, v2.h, s3
    {"gfx1100", {0xd53208c8, 0x00000702}, "v_add_f16 d0=v200*1.l s0=v2*1.h s1=s3*1 op_sel:1"},
    // v_mov_b32_sdwa v1, sext(s2) dst_sel:BYTE_0 src0_sel:WORD_1
    {"gfx942", {0x7e0202f9, 0x008d1002},
     "v_mov_b32 d0=v1*1 s0=sext:s2*1 dst_sel:0 dst_unused:2 src0_sel:5"},
    // v_mov_b32 v1, v2 dpp8:[0,0,0,0,0,0,0,0] fi:1
    {"gfx1030", {0x7e0202ea, 0x00000002}, "v_mov_b32 d0=v1*1 s0=v2*1 dpp8:0 fi:1"},
    // v_pk_add_f16 v1, v2, v3 neg_hi:[0,1]
    {"gfx942", {0xd38f4201, 0x18020702},
     "v_pk_add_f16 d0=v1*1 s0=v2*1 s1=v3*1 op_sel_hi:3 neg_hi:2"},
    // v_dual_mov_b32 v2, v3 :: v_dual_cndmask_b32 v5, v4, v6
    {"gfx1100", {0xca120103, 0x02040d04},
     "v_mov_b32+v_cndmask_b32 d0=v2*1 d1=v5*1 s0=v3*1 s3=v4*1 s4=v6*1 s5=s106*1"},
    // v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[4:7], a[8:13], 0 cbsz:4 blgp:2
    {"gfx950", {0xd3ad8400, 0x52021104},
     "v_mfma_f32_16x16x128_f8f6f4 d0=a0*4 s0=v4*4 s1=a8*6 s2=constant(0x0) cbsz:4 blgp:2"},
    // v_wmma_scale_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], 0, v40, s1
    {"gfx1250", {0xcc350000, 0x04000328, 0xcc884000, 0x1a024110},
     "v_wmma_scale_f32_32x16x128_f4 d0=v0*16 s0=v16*16 s1=v32*8 s2=constant(0x0) s3=v40*1 s4=s1*1"},
    // s_load_dwordx2 s[2:3], s[4:5], -8
    {"gfx942", {0xc0060082, 0x001ffff8}, "s_load_b64 d0=s2*2 s3=s4*2 offset:-8"},
    // global_atomic_add v[2:3], a4, off
    {"gfx942", {0xdd088000, 0x00ff0402}, "global_atomic_add_u32 s0=v2*2 s1=a4*1"},
    // global_atomic_add_u32 v1, v2, v4, s[6:7] th:TH_ATOMIC_RETURN
    {"gfx1201", {0xee0d4006, 0x02100001, 0x00000002},
     "global_atomic_add_u32 d0=v1*1 s0=v2*1 s1=v4*1 s3=s6*2 th:1"},
    // scratch_load_dword v1, off, off
    {"gfx1030", {0xdc304000, 0x017f0000}, "scratch_load_b32 d0=v1*1"},
    // buffer_load_dword v[2:3], s[4:7], 8 idxen offen lds
    {"gfx942", {0xe0513000, 0x88010002},
     "buffer_load_b32 s0=v2*2 s3=s4*4 s4=constant(0x8) idxen:1 offen:1 lds:1"},
    // ds_write2_b32 v1, v2, v3 offset1:4
    {"gfx942", {0xd81c0400, 0x00030201},
     "ds_store_2addr_b32 s0=v1*1 s1=v2*1 s2=v3*1 offset1:4"},
    // Bits that the hardware ignores, and second ways to say the same.
    {"gfx1250", {0x7e000100}, "v_nop flipped:100,0,0,0"},
    {"gfx1250", {0xd0310000, 0x00000000, 0x7c7c0400},
     "tensor_load_to_lds s0=s0*4 s1=s4*8 flipped:400001,7c000000,0,0"},
    {"gfx942", {0xbe8000ff, 1}, "s_mov_b32 d0=s0*1 s0=literal(0x1)"},
    {"gfx942", {0xc0004041, 0x0a000000}, "s_load_b32 d0=s1*1 s3=s2*2 s4=s5*1 flipped:4000,a000005,0,0"},
    // A reserved code, a literal in VOP3 before RDNA, a tuple past v255, a missing literal, and a
    // row that only some processors of the generation have.
    {"gfx942", {0xbe80007d}, ""},
    {"gfx942", {0xd1010000, 0x000200ff, 1}, ""},
    {"gfx942", {0x7ffe7100}, ""},
    {"gfx942", {0xbe8000ff}, ""},
    {"gfx9-4-generic", {0xd3be0000, 0x04020100}, ""},
};
// clang-format on

TEST(Decoder, GivesEachFieldItsSlotAndValue) {
  for (const Case& known : cases) {
    SCOPED_TRACE(fmt::format("{} {:08x}", known.processor, fmt::join(known.words, " ")));
    const InstructionSet set = testing::instruction_set(known.processor);
    Instruction instruction;
    const Decoded decoded = set.decode(known.words, instruction);
    EXPECT_EQ(decoded.reading == Reading::invalid ? "" : describe(set, instruction),
              known.expected);
    EXPECT_EQ(decoded.size, known.expected.empty() ? 1 : known.words.size());
  }
}

TEST(Encoder, LeavesAFixupForAnExpression) {
  const InstructionSet set = testing::instruction_set("gfx1250");
  const auto fixup = [&](std::string_view row, i64 code) {
    Instruction instruction{.opcode = set.find_row(row).value(),
                            .form = static_cast<u8>(Form::plain)};
    instruction.dst[0] = Operand::scalar(0, 2);
    instruction.src[0] = {.kind = OperandKind::expression, .index = 9, .value = code};
    const Encoding encoding = set.encode(instruction);
    EXPECT_EQ(encoding.fixup.expression, 9U);
    return std::tuple(encoding.fixup.kind, encoding.fixup.offset, encoding.size);
  };
  EXPECT_EQ(fixup("s_branch", 0), std::tuple(Fixup::Kind::branch, 0, 1));
  EXPECT_EQ(fixup("s_mov_b64", 0), std::tuple(Fixup::Kind::literal32, 4, 2));
  EXPECT_EQ(fixup("s_mov_b64", source_code::wide_literal),
            std::tuple(Fixup::Kind::literal64, 4, 3));
}

TEST(Encoder, RefusesAnUnresolvedInstruction) {
  const InstructionSet set = testing::instruction_set("gfx942");
  EXPECT_THROW(set.encode({}), Error);
  EXPECT_THROW(set.encode({.opcode = set.find_row("v_add_f32").value()}), Error);
}

}  // namespace
}  // namespace rasm::amdgpu
