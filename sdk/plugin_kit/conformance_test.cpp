// Registers a GoogleTest for each conformance rule and each target of the module RASM_PLUGIN_FILE.
// It is compiled with the plugin's tests, so that it suits whichever GoogleTest they use.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "rasm/conformance/rules.hpp"

namespace rasm::conformance {
namespace {

class RuleTest : public testing::Test {
 public:
  RuleTest(const Rule& rule, const Target& target) : rule_(&rule), target_(&target) {}

 private:
  void TestBody() override {
    const bool thorough = std::getenv("RASM_LONG_TESTS") != nullptr;
    for (const std::string& fault : rule_->faults_of(*target_, thorough)) ADD_FAILURE() << fault;
  }

  const Rule* rule_;
  const Target* target_;
};

const std::size_t target_count = [] {
  // The plugin's other tests then find it too.
  ::setenv("RASM_PLUGIN_PATH", RASM_PLUGIN_FILE, 1);
  const std::vector<const Target*> targets = targets_of(RASM_PLUGIN_NAME);
  for (const Target* target : targets) {
    std::string suite = std::string(target->name()) + "_wave" + std::to_string(target->wave_size());
    std::ranges::replace(suite, '-', '_');
    for (const Rule& rule : rules()) {
      testing::RegisterTest(suite.c_str(), rule.name, nullptr, nullptr, __FILE__, __LINE__,
                            [&rule, target] { return new RuleTest(rule, *target); });
    }
  }
  return targets.size();
}();

TEST(Plugin, LoadsAndServesAProcessor) {
  for (const Diagnostic& problem : Registry::standard().problems())
    EXPECT_EQ(problem.message.find(RASM_PLUGIN_FILE), std::string::npos) << problem.message;
  EXPECT_GT(target_count, 0U);
}

}  // namespace
}  // namespace rasm::conformance
