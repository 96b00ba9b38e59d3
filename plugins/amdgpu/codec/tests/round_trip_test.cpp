// Whatever the decoder takes, the encoder gives back.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/instruction_words.hpp"
#include "support/support.hpp"

namespace rasm::amdgpu {
namespace {

using RoundTrip = ::testing::TestWithParam<std::string_view>;

std::optional<Instruction> round_trip(const InstructionSet& set, std::span<const u32> words) {
  Instruction instruction;
  const Decoded decoded = set.decode(words, instruction);
  if (decoded.reading != Reading::instruction) return std::nullopt;
  const Encoding encoding = set.encode(instruction);
  if (!std::ranges::equal(encoding.words(), words.first(decoded.size))) {
    ADD_FAILURE() << fmt::format("{}: {:08x} became {:08x}", set.name(instruction.opcode),
                                 fmt::join(words.first(decoded.size), " "),
                                 fmt::join(encoding.words(), " "));
  }
  return instruction;
}

TEST_P(RoundTrip, RandomWords) {
  const u32 count = testing::long_mode() ? 5'000'000 : 50'000;
  testing::RandomWords random;
  for (const InstructionSet& set : testing::instruction_sets(GetParam())) {
    u32 decoded = 0;
    for (u32 step = 0; step < count && !HasFailure(); ++step)
      decoded += round_trip(set, random.any()).has_value();
    EXPECT_GT(decoded, count / 4);
  }
}

TEST_P(RoundTrip, EveryVariantWithRandomFields) {
  const u32 wanted = testing::long_mode() ? 500 : 10;
  testing::RandomWords random;
  for (const InstructionSet& set : testing::instruction_sets(GetParam())) {
    for (const Variant& variant : set.generation().variants) {
      if (!set.available(variant) || set.row(variant.row).has(Row::graphics)) continue;
      const Layout& layout = set.layout(variant);
      u32 reached = 0;
      for (u32 step = 0; step < 100 * wanted && reached < wanted; ++step) {
        const std::optional<Instruction> read = round_trip(set, random.of(set, variant));
        reached += read && read->form == static_cast<u8>(layout.form) &&
                   (layout.second ? read->paired : read->opcode) == variant.row;
      }
      ASSERT_EQ(reached, wanted) << set.name(variant.row) << " in form "
                                 << static_cast<u32>(layout.form);
      ASSERT_FALSE(HasFailure());
    }
  }
}

TEST_P(RoundTrip, ACutStreamIsNeverReadPastItsEnd) {
  const InstructionSet set = testing::instruction_set(GetParam());
  testing::RandomWords random;
  Instruction instruction;
  for (const Variant& variant : set.generation().variants) {
    const testing::InstructionWords words = random.of(set, variant);
    for (u32 size = 0; size < set.decode(words, instruction).size; ++size) {
      const Decoded cut = set.decode(std::span(words).first(size), instruction);
      ASSERT_TRUE(cut.reading == Reading::invalid || cut.size <= size) << set.name(variant.row);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Codec, RoundTrip, ::testing::ValuesIn(testing::ten_targets),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace rasm::amdgpu
