#include <gmock/gmock.h>

#include "rasm/core/matrix.hpp"
#include "rasm/core/registry.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

class Example : public ::testing::TestWithParam<std::tuple<std::string, std::string_view>> {
 protected:
  static void expect_right_results(bool from_assembly) {
    const auto& [name, arch] = GetParam();
    std::vector<std::string> command{build_path("examples/" + name), std::string(arch)};
    if (from_assembly) command.push_back(source_path("examples/" + name + ".s"));
    const Outcome outcome = run_program(command);
    if (name == "gemm" && find_target(arch).matrix_instructions().empty()) {
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(outcome.err, HasSubstr("matrix_cores"));
    } else {
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_THAT(outcome.out, HasSubstr("results match the host's"));
    }
  }
};

TEST_P(Example, GivesTheHostsResultsFromTheBuilder) { expect_right_results(false); }

TEST_P(Example, GivesTheHostsResultsFromPortableAssembly) { expect_right_results(true); }

INSTANTIATE_TEST_SUITE_P(TenTargets, Example,
                         ::testing::Combine(::testing::Values("copy", "reduce", "transpose",
                                                              "gemm"),
                                            ::testing::ValuesIn(ten_targets)),
                         [](const auto& about) {
                           return std::get<0>(about.param) + '_' +
                                  std::string(std::get<1>(about.param));
                         });

}  // namespace
}  // namespace rasm::testing
