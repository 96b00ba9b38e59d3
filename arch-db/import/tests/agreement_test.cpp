// Holds the compiled tables against LLVM on words that the import tool never tried.

#include <gmock/gmock.h>

#include <algorithm>

#include "support/instruction_words.hpp"
#include "support/support.hpp"
#include "sweep.hpp"

namespace rasm::import {
namespace {

using namespace amdgpu;

/// LLVM's disassembler or printer crashes on a reserved selector, on a literal where none may be,
/// and on a matrix that it cannot cut down to its element format.
bool crashes_llvm(const InstructionSet& set, const Variant& variant, const Words& words) {
  const Layout& layout = set.layout(variant);
  const bool has_formats = set.name(variant.row).ends_with("f8f6f4");
  const auto is_reserved = [&](const ModifierSpec& spec) {
    const bool is_format = has_formats && (spec.id == Modifier::cbsz || spec.id == Modifier::blgp);
    return (read_bits(words, spec.field) & spec.mask) > (is_format ? 4 : spec.highest + spec.bias);
  };
  const auto is_misplaced = [&](const OperandSpec& spec) {
    const u32 code = read_bits(words, spec.field);
    if (spec.extent >= Extent::matrix_a) return code < 256 || code > 256 + 240;
    return spec.coding != Coding::vector && (code | 1) == 255 && !spec.takes(accept::literal);
  };
  return std::ranges::any_of(set.modifiers(layout), is_reserved) ||
         std::ranges::any_of(set.operands(layout), is_misplaced);
}

/// The manuals allow neither a 64-bit literal after VOP3 nor `lds_direct` in a pair.
bool is_llvms_mistake(const Disassembly& read) {
  const auto has = [&](const char* part) { return read.text.find(part) != std::string::npos; };
  return (read.code.size == 4 && has("lit64(")) || (has("v_dual_") && has("lds_direct"));
}

class Agreement : public ::testing::TestWithParam<std::string_view> {
 protected:
  /// What LLVM reads, if it also writes it back the same.
  std::optional<Disassembly> llvm_round_trip(const Code& code) const {
    std::optional<Disassembly> read = llvm.disassemble(code);
    return read && llvm.assemble(read->text) == read->code ? read : std::nullopt;
  }

  /// An instruction of this variant that LLVM reads and writes just as we do.
  std::optional<Code> common_example(const Variant& variant) {
    for (u32 attempt = 0; attempt < 200; ++attempt) {
      Instruction instruction;
      if (set.decode(random.of(set, variant), instruction).reading != Reading::instruction ||
          (set.layout(variant).second ? instruction.paired : instruction.opcode) != variant.row)
        continue;
      instruction.flipped_bits = {};
      const Encoding encoding = set.encode(instruction);
      Code code{.size = encoding.size};
      std::ranges::copy(encoding.words(), code.words.begin());
      if (crashes_llvm(set, variant, code.head())) continue;
      const std::optional<Disassembly> read = llvm_round_trip(code);
      if (!read) continue;
      EXPECT_THAT(read->text,
                  ::testing::HasSubstr(std::string(set.spelling(variant.row).substr(2))));
      return code;
    }
    return std::nullopt;
  }

  void compare_neighbour(const Variant& variant, Code code, u32 bit) const {
    code.words[bit / 32] ^= 1U << bit % 32;
    Instruction instruction;
    const Decoded ours = set.decode(code.words, instruction);
    // A word that we refuse may have become any other instruction, with no telling what is safe.
    if (ours.reading == Reading::graphics || (ours.reading == Reading::invalid && bit < 32)) return;
    if (crashes_llvm(set, variant, code.head())) return;
    if (ours.reading == Reading::instruction &&
        crashes_llvm(set, *set.find_variant(instruction.opcode, Form{instruction.form}),
                     code.head()))
      return;
    const std::optional<Disassembly> theirs = llvm_round_trip(code);
    if (theirs && !is_llvms_mistake(*theirs)) {
      EXPECT_TRUE(ours.reading == Reading::instruction && ours.size == theirs->code.size &&
                  instruction.flipped_bits == Words{})
          << "bit " << bit << " of " << theirs->text;
    }
  }

  const InstructionSet set = testing::instruction_set(GetParam());
  const LlvmProcessor llvm{GetParam(), set.wave_size()};
  testing::RandomWords random;
};

TEST_P(Agreement, NoBitThatMeansSomethingToLlvmIsIgnored) {
  const std::span<const Variant> variants = set.generation().variants;
  const u32 stride = testing::long_mode() ? 1 : 23;
  u32 tried = 0;
  u32 compared = 0;
  for (u32 at = 0; at < variants.size(); at += stride) {
    const Variant& variant = variants[at];
    if (!set.available(variant) || set.row(variant.row).has(Row::graphics)) continue;
    const std::optional<Code> example = common_example(variant);
    ++tried;
    compared += example.has_value();
    for (u32 bit = 0; example && bit < 32U * set.layout(variant).dwords; ++bit)
      compare_neighbour(variant, *example, bit);
  }
  EXPECT_GT(compared, tried * 9 / 10);
}

TEST_P(Agreement, GraphicsInstructionsHaveLlvmsNamesAndLengths) {
  for (u32 opcode = 0; opcode < llvm.opcode_count(); ++opcode) {
    const std::optional<Disassembly> theirs = llvm.example(opcode, 0);
    if (!theirs) continue;
    Instruction instruction;
    const Decoded ours = set.decode(theirs->code.words, instruction);
    if (!is_graphics(theirs->text)) {
      // LLVM also reads some words of other generations, but does not write them.
      EXPECT_FALSE(ours.reading == Reading::graphics && llvm_round_trip(theirs->code))
          << theirs->text;
      continue;
    }
    ASSERT_EQ(ours.reading, Reading::graphics) << theirs->text;
    EXPECT_EQ(ours.size, theirs->code.size) << theirs->text;
    EXPECT_TRUE(theirs->text.starts_with(set.spelling(instruction.opcode))) << theirs->text;
  }
}

INSTANTIATE_TEST_SUITE_P(Tables, Agreement, ::testing::ValuesIn(testing::ten_targets),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace rasm::import
