// Words `operands` and `modifiers` strings so that one string serves as many forms as it can.
#pragma once

#include "probe.hpp"

namespace rasm::import {

using Observations = std::vector<const Observation*>;

/// The two strings are chosen in the same way, each by itself.
struct Aspect {
  std::string_view key;
  /// One string for all these, as far as they agree.
  std::string (*describe)(const Observations& observations, const tables::Node& where);
  /// Whether the table compiler would make of this string just what was seen.
  bool (*explains)(std::string_view text, const Observation& seen, const tables::Node& where);
};

extern const std::array<Aspect, 2> aspects;

}  // namespace rasm::import
