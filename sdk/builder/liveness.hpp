// Where each dword of each virtual register holds something that may yet be read.
#pragma once

#include "builder/program.hpp"

namespace rasm::builder {

/// From `start` up to `end`. Step `i` reads at `2 * i` and writes at `2 * i + 1`.
struct Range {
  u32 start = 0;
  u32 end = 0;
};

class Liveness {
 public:
  explicit Liveness(const Program& program);

  /// Sorted, and apart from each other.
  std::span<const Range> ranges(u32 value, u32 dword) const {
    const u32 unit = first_unit_[value] + dword;
    return {ranges_.data() + first_range_[unit], ranges_.data() + first_range_[unit + 1]};
  }

 private:
  std::vector<u32> first_unit_;   ///< For each value; a unit is one dword of one.
  std::vector<u32> first_range_;  ///< For each unit, and one more.
  std::vector<Range> ranges_;
};

}  // namespace rasm::builder
