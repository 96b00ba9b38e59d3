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

// clang-format off
const std::vector<Case> cases{
@CASES@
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
