// Tests of DPP and of lane reads that hold on every GPU. A family's suite includes this once, and
// instantiates `CrossLane` for its targets and wave sizes.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <random>

#include "support/lane_cases.hpp"
#include "support/matchers.hpp"

namespace rasm::testing {

struct WaveKind {
  std::string_view target;
  u32 lanes;

  friend void PrintTo(const WaveKind& kind, std::ostream* out) {
    *out << kind.target << "_wave" << kind.lanes;
  }
};

/// v1 has 100 plus the lane's number, and v0 `old`.
class LaneFixture : public ::testing::TestWithParam<WaveKind> {
 protected:
  using Source = std::optional<u32>;
  static constexpr u32 old = 0xdead0000;

  LaneFixture() { reset(~u64{0}); }

  void reset(u64 exec) {
    rig.fill(0, [](u32) { return old; });
    rig.fill(1, [](u32 lane) { return 100 + lane; });
    rig.set_exec(exec);
  }

  bool active(u32 lane) { return bit_field(rig.wave().exec(), lane, 1) != 0; }

  /// Runs a move with this control under every setting of the bits that stop a write.
  void expect_control(const std::string& control, const std::function<Source(u32)>& source_of,
                      bool fetch_inactive = false) {
    std::mt19937_64 random(7);
    for (u32 trial = 0; trial < 8; ++trial) {
      const bool bound_ctrl = (trial & 1) != 0;
      const u32 masks = (trial & 2) != 0 ? random() & 0xff : 0xff;
      const u64 exec = ((trial & 4) != 0 ? random() : ~u64{0}) & low_bits<u64>(rig.lanes());
      const std::string text =
          fmt::format("v_mov_b32_dpp v0, v1 {} row_mask:{} bank_mask:{} {} {}", control, masks >> 4,
                      masks & 15, bound_ctrl ? "bound_ctrl:1" : "", fetch_inactive ? "fi:1" : "");
      SCOPED_TRACE(fmt::format("{} under {:#x}", text, exec));
      reset(exec);
      rig.fill(2, [](u32) { return 0; });
      rig.run(text + "\n v_mov_b32 v2, 1");
      expect_lanes(rig, 0, [&](u32 lane) {
        if (!active(lane) || (masks >> (4 + lane / 16) & masks >> lane / 4 % 4 & 1) == 0)
          return old;
        const Source source = source_of(lane);
        if (source && (fetch_inactive || active(*source))) return 100 + *source;
        return bound_ctrl ? 0 : old;
      });
      EXPECT_EQ(rig.wave().exec(), exec);
      EXPECT_EQ(std::ranges::count(rig.v(2), 1U), std::popcount(exec))
          << "the next instruction has all of EXEC";
    }
  }

  /// The lane `distance` away, if it is in the same group of `size`.
  static Source neighbour(u32 lane, i32 distance, u32 size) {
    const u32 other = lane + distance;
    return other / size == lane / size ? Source(other) : std::nullopt;
  }

  void expect_illegal(std::initializer_list<u32> words) {
    rig.load(std::span(words.begin(), words.size()));
    EXPECT_THAT([&] { rig.run(); }, fails_with("illegal instruction"));
  }

  WaveRig rig{GetParam().target, GetParam().lanes};
};

class CrossLane : public LaneFixture {};

TEST_P(CrossLane, DppPermutesQuads) {
  expect_control("quad_perm:[1,0,3,2]", [](u32 lane) { return lane ^ 1; });
  expect_control("quad_perm:[2,2,2,2]", [](u32 lane) { return lane / 4 * 4 + 2; });
  expect_control("quad_perm:[3,0,1,2]", [](u32 lane) { return lane / 4 * 4 + (lane + 3) % 4; });
}

TEST_P(CrossLane, DppShiftsAndRotatesWithinRows) {
  for (const i32 count : {1, 4, 15}) {
    expect_control(fmt::format("row_shl:{}", count),
                   [&](u32 lane) { return neighbour(lane, count, 16); });
    expect_control(fmt::format("row_shr:{}", count),
                   [&](u32 lane) { return neighbour(lane, -count, 16); });
    expect_control(fmt::format("row_ror:{}", count),
                   [&](u32 lane) { return lane / 16 * 16 + (lane + 16 - count) % 16; });
  }
}

TEST_P(CrossLane, DppMirrorsRowsAndHalfRows) {
  expect_control("row_mirror", [](u32 lane) { return lane / 16 * 16 + 15 - lane % 16; });
  expect_control("row_half_mirror", [](u32 lane) { return lane / 8 * 8 + 7 - lane % 8; });
}

TEST_P(CrossLane, DppReadsEveryLaneBeforeItWritesAndThenNegates) {
  rig.fill(0, [](u32 lane) { return std::bit_cast<u32>(static_cast<f32>(lane * lane)); });
  rig.run("v_add_f32_dpp v0, -v0, v0 row_shr:1 row_mask:0xf bank_mask:0xf");
  expect_lanes(rig, 0, [](u32 lane) {
    return std::bit_cast<u32>(static_cast<f32>(lane % 16 == 0 ? lane * lane : 2 * lane - 1));
  });
}

TEST_P(CrossLane, ReadFirstLaneTakesTheLowestActiveOneOrElseLaneZero) {
  for (const u32 first : {0U, 5U, rig.lanes() - 1, 64U}) {
    rig.set_exec(~low_bits<u64>(first));
    rig.run("v_readfirstlane_b32 s24, v1");
    EXPECT_EQ(rig.s(24), 100 + first % 64);
  }
}

TEST_P(CrossLane, ReadLaneAndWriteLaneIgnoreExecAndUpperBitsOfTheLane) {
  rig.fill(141, [](u32 lane) { return 500 + lane; });
  rig.set_exec(0);
  rig.s(2) = 3 * rig.lanes() - 1;
  rig.s(31) = 9;
  rig.run(R"(v_readlane_b32 s4, v141, 2
             v_readlane_b32 s5, v1, 31
             v_readlane_b32 s6, v141, s2
             v_writelane_b32 v0, 7, s2
             v_writelane_b32 v0, s4, 3)");
  EXPECT_EQ(rig.s(4), 502U);
  EXPECT_EQ(rig.s(5), 131U);
  EXPECT_EQ(rig.s(6), 499 + rig.lanes());
  expect_lanes(rig, 0, [&](u32 lane) {
    if (lane == 3) return 502U;
    return lane == rig.lanes() - 1 ? 7 : old;
  });
}

TEST_P(CrossLane, MaskedBitCountCountsTheLanesBelow) {
  constexpr u64 mask = 0xf00dfacec0ffee11;
  rig.set_s64(4, mask);
  rig.run("v_mbcnt_lo_u32_b32 v0, s4, 3\n v_mbcnt_hi_u32_b32 v0, s5, v0");
  expect_lanes(rig, 0, [](u32 lane) { return 3 + std::popcount(mask & low_bits<u64>(lane)); });
}

/// A literal's value is no operand code: 231 is not `src_flat_scratch_base_hi`, nor 256 v0.
TEST_P(CrossLane, LiteralsThatLookLikeOperandCodesAreNumbers) {
  for (u32 value = 65; value < 512; ++value) {
    rig.run(fmt::format("v_mov_b32 v0, {0}\n v_xor_b32 v2, {0}, v1\n s_mov_b32 s0, {0}", value));
    ASSERT_EQ(rig.v(0)[1], value);
    ASSERT_EQ(rig.v(2)[1], value ^ 101);
    ASSERT_EQ(rig.s(0), value);
  }
}

/// For the targets that have SDWA.
class Sdwa : public LaneFixture {};

TEST_P(Sdwa, SelectsAndExtendsSources) {
  constexpr u32 word = 0xdead7eef;
  expect_results(
      rig,
      {
          {"v_mov_b32_sdwa v0, v1 src0_sel:BYTE_0", {0, word}, 0xef},
          {"v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1", {0, word}, 0x7e},
          {"v_mov_b32_sdwa v0, v1 src0_sel:BYTE_2", {0, word}, 0xad},
          {"v_mov_b32_sdwa v0, v1 src0_sel:BYTE_3", {0, word}, 0xde},
          {"v_mov_b32_sdwa v0, v1 src0_sel:WORD_0", {0, word}, 0x7eef},
          {"v_mov_b32_sdwa v0, v1 src0_sel:WORD_1", {0, word}, 0xdead},
          {"v_mov_b32_sdwa v0, v1 src0_sel:DWORD", {0, word}, word},
          {"v_mov_b32_sdwa v0, sext(v1) src0_sel:BYTE_0", {0, word}, 0xffffffef},
          {"v_mov_b32_sdwa v0, sext(v1) src0_sel:BYTE_1", {0, word}, 0x7e},
          {"v_mov_b32_sdwa v0, sext(v1) src0_sel:WORD_1", {0, word}, 0xffffdead},
          {"s_mov_b32 s1, 0x11223344\n v_or_b32_sdwa v0, s1, v1 src0_sel:BYTE_2 src1_sel:WORD_1",
           {0, 0x05000000},
           0x522},
          {"v_subrev_f16_sdwa v0, -v1, |v1| src0_sel:WORD_1 src1_sel:WORD_0",
           {~0U, 0x3c00c000},
           0x4200},
          {"v_cvt_f32_f16_sdwa v0, v1 src0_sel:WORD_1", {0, 0xc0003c00}, 0xc0000000},
          {"v_cvt_f16_i16_sdwa v0, sext(v1) src0_sel:BYTE_1", {0, 0xfe00}, 0xc000},
      });
}

TEST_P(Sdwa, PlacesTheResult) {
  constexpr u32 before = 0xaabbccdd;
  expect_results(
      rig,
      {
          {"v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PAD", {before, 0x1c2}, 0xc200},
          {"v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE",
           {before, 0x142},
           0xaabb42dd},
          {"v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT",
           {before, 0x80},
           0xffff8000},
          {"v_mov_b32_sdwa v0, v1 dst_sel:BYTE_3 dst_unused:UNUSED_SEXT",
           {before, 0x7f},
           0x7f000000},
          {"v_mov_b32_sdwa v0, v1 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE",
           {before, 0x12345678},
           0xaabb5678},
          {"v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_SEXT",
           {before, 0x8000},
           0x80000000},
          {"v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PAD",
           {before, 0x12345678},
           0x12345678},
          {"v_cvt_f16_f32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD",
           {before, 0x40000000},
           0x40000000},
          {"v_cvt_f16_f32_sdwa v0, v1 clamp dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE",
           {before, 0x40000000},
           0x3c00ccdd},
          {"v_cvt_f16_f32_sdwa v0, v1 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE",
           {before, 0x40000000},
           0xaabb4000},
          {"v_cvt_f16_f32_sdwa v0, v1 dst_sel:WORD_0 dst_unused:UNUSED_SEXT",
           {before, 0xc0000000},
           0xffffc000},
      });
}

TEST_P(Sdwa, ComparesPartsAndLeavesInactiveLanesAlone) {
  rig.fill(2, [](u32 lane) { return lane << 24 | 0x0500; });
  rig.set_exec(0xfe);
  rig.run(fmt::format(R"(v_cmp_lt_u32_sdwa {}, v2, v2 src0_sel:BYTE_3 src1_sel:BYTE_1
                         v_mov_b32_sdwa v0, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3)",
                      rig.lanes() == 32 ? "s4" : "s[4:5]"));
  EXPECT_EQ(rig.s64(4), 0x1eU);
  expect_lanes(rig, 0, [&](u32 lane) { return active(lane) ? old + lane : old; });
}

TEST_P(Sdwa, IsIllegalOn64BitOperands) {
  rig.load(std::array<u32, 2>{0x7e1002f9, 0x00060604});
  EXPECT_NO_THROW(rig.run()) << "v_mov_b32";
  expect_illegal({0x7e1008f9, 0x00060604});
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Sdwa);

}  // namespace rasm::testing
