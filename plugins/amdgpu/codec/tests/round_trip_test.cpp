// Whatever the decoder takes, the encoder gives back.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "instruction_sets.hpp"
#include "rasm/amdgpu/bits.hpp"
#include "support/support.hpp"

namespace rasm::amdgpu {
namespace {

using Stream = std::array<u32, 6>;

class RoundTrip : public ::testing::TestWithParam<std::string_view> {
 protected:
  /// One for each wave size.
  static std::vector<InstructionSet> sets() {
    std::vector<InstructionSet> all;
    for (const u32 wave_size : {32, 64})
      if (find_target(GetParam()).has(fmt::format("wave{}", wave_size)))
        all.push_back(instruction_set(GetParam(), wave_size));
    return all;
  }

  static std::optional<Instruction> round_trip(const InstructionSet& set, const Stream& words) {
    Instruction instruction;
    const Decoded decoded = set.decode(words, instruction);
    if (decoded.reading != Reading::instruction) return std::nullopt;
    const Encoding encoding = set.encode(instruction);
    if (!std::ranges::equal(encoding.words(), std::span(words).first(decoded.size))) {
      ADD_FAILURE() << fmt::format("{}: {:08x} became {:08x}", set.name(instruction.opcode),
                                   fmt::join(std::span(words).first(decoded.size), " "),
                                   fmt::join(encoding.words(), " "));
    }
    return instruction;
  }

  /// Each bit is set once in `2^sparseness` times.
  u32 noise(u32 sparseness) {
    u32 bits = ~0U;
    for (u32 step = 0; step < sparseness; ++step) bits &= random_();
    return bits;
  }

  /// Random fields under a variant's format and opcode, often with the codes that mean most.
  Stream words_of(const InstructionSet& set, const Variant& variant) {
    constexpr std::array<u32, 9> telling_codes{106, 124, 125, 126, 127, 193, 242, 254, 255};
    const Layout& layout = set.layout(variant);
    const u32 sparseness = 1 + random_() % 4;
    Words words{noise(sparseness), noise(sparseness), noise(sparseness), noise(sparseness)};
    for (const OperandSpec& spec : set.operands(layout))
      if (random_() % 4 == 0) write_bits(words, spec.field, telling_codes[random_() % 9]);
    for (u32 at = 0; at < words.size(); ++at)
      words[at] ^= (words[at] ^ layout.blank[at]) & layout.fixed_mask[at];
    write_bits(words, layout.opcode, variant.code);
    return {words[0], words[1], words[2], words[3], noise(1), noise(1)};
  }

 private:
  std::mt19937 random_{7};
};

TEST_P(RoundTrip, RandomWords) {
  const u32 count = testing::long_mode() ? 5'000'000 : 50'000;
  for (const InstructionSet& set : sets()) {
    u32 decoded = 0;
    for (u32 step = 0; step < count && !HasFailure(); ++step)
      decoded += round_trip(set, {noise(1), noise(1), noise(1), noise(1), noise(1)}).has_value();
    EXPECT_GT(decoded, count / 4);
  }
}

TEST_P(RoundTrip, EveryVariantWithRandomFields) {
  const u32 wanted = testing::long_mode() ? 500 : 10;
  for (const InstructionSet& set : sets()) {
    for (const Variant& variant : set.generation().variants) {
      if (!set.available(variant) || set.row(variant.row).has(Row::graphics)) continue;
      const Layout& layout = set.layout(variant);
      u32 reached = 0;
      for (u32 step = 0; step < 100 * wanted && reached < wanted; ++step) {
        const std::optional<Instruction> read = round_trip(set, words_of(set, variant));
        reached += read && read->form == static_cast<u8>(layout.form) &&
                   (layout.second ? read->paired : read->opcode) == variant.row;
      }
      ASSERT_EQ(reached, wanted) << set.name(variant.row) << " in form " << int(layout.form);
      ASSERT_FALSE(HasFailure());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Codec, RoundTrip, ::testing::ValuesIn(testing::ten_targets),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace rasm::amdgpu
