// Checks on the vector registers of a `WaveRig`.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>

#include "support/wave_rig.hpp"

namespace rasm::testing {

inline void expect_lanes(WaveRig& rig, u32 row, const std::function<u32(u32)>& wanted) {
  std::vector<u32> values(rig.lanes());
  for (u32 lane = 0; lane < rig.lanes(); ++lane) values[lane] = wanted(lane);
  EXPECT_EQ(std::vector(rig.v(row).begin(), rig.v(row).end()), values) << "v" << row;
}

/// Every lane starts with `registers` in v0 onwards, and must end with `result` in v0.
struct LaneCase {
  std::string_view text;
  std::vector<u32> registers;
  u32 result;
};

inline void expect_results(WaveRig& rig, std::initializer_list<LaneCase> cases) {
  for (const LaneCase& one : cases) {
    for (u32 row = 0; row < one.registers.size(); ++row)
      rig.fill(row, [&](u32) { return one.registers[row]; });
    rig.run(one.text);
    for (const u32 lane : {0U, rig.lanes() - 1}) {
      EXPECT_EQ(rig.v(0)[lane], one.result)
          << rig.target().name() << ": " << one.text << " gave 0x" << std::hex << rig.v(0)[lane];
    }
  }
}

inline void expect_results(std::string_view target, std::initializer_list<LaneCase> cases) {
  WaveRig rig(target);
  expect_results(rig, cases);
}

}  // namespace rasm::testing
