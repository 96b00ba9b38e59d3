// A short, seeded stretch of each fuzzer.
#include "subjects.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/support.hpp"

namespace rasm::fuzz {
namespace {

std::string damaged(std::string input, Random& random) {
  for (u64 count = 1 + random() % 3; count > 0; --count)
    input[random() % input.size()] ^= 1 << random() % 8;
  if (random() % 8 == 0) input.resize(random() % input.size());
  return input;
}

class Fuzz : public ::testing::TestWithParam<std::string_view> {};

TEST_P(Fuzz, SeedsAreTakenAndDamagedOnesAtWorstRefused) {
  const Subject& subject = subject_named(GetParam());
  const u32 seeds = testing::long_mode() ? 20'000 : 100;
  Random random(1);
  u32 taken = 0;
  for (u32 number = 0; number < seeds; ++number) {
    SCOPED_TRACE(number);
    const std::string seed = subject.seed(number);
    ASSERT_NO_THROW(taken += !subject.outcome(seed).starts_with("refused"));
    for (u32 round = 0; round < 4; ++round) ASSERT_NO_THROW(subject.outcome(damaged(seed, random)));
  }
  EXPECT_GT(taken, seeds / 4);
}

std::vector<std::string_view> names() {
  std::vector<std::string_view> all(subjects.size());
  std::ranges::transform(subjects, all.begin(), &Subject::name);
  return all;
}

INSTANTIATE_TEST_SUITE_P(Each, Fuzz, ::testing::ValuesIn(names()),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace rasm::fuzz
