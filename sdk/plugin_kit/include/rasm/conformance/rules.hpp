// What every plugin must get right. `rasm_add_plugin_tests()` makes a test of each rule and target.
#pragma once

#include <string>
#include <vector>

#include "rasm/core/registry.hpp"

namespace rasm::conformance {

/// One target under one rule.
struct Trial {
  const Target& target;
  bool thorough = false;  ///< Takes many more random samples.
  std::vector<std::string> faults{};
};

struct Rule {
  const char* name;
  void (*test)(Trial&);

  /// A line for each way in which the target breaks the rule.
  std::vector<std::string> faults_of(const Target& target, bool thorough = false) const;
};

std::span<const Rule> rules();

/// The processors that a plugin serves, in each of their wave sizes.
std::vector<const Target*> targets_of(std::string_view plugin,
                                      const Registry& registry = Registry::standard());

}  // namespace rasm::conformance
