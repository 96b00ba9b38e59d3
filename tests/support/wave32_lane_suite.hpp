// Tests of what came with waves of 32 lanes: more DPP, permutes and indexed moves; and later,
// compares with DPP, named halves and dual issue. It extends `cross_lane_suite.hpp`.
#pragma once

#include "support/cross_lane_suite.hpp"

namespace rasm::testing {

class Permutes : public LaneFixture {};

TEST_P(Permutes, DppSharesAndExchangesWithinRows) {
  for (const u32 number : {0, 5, 15}) {
    expect_control(fmt::format("row_share:{}", number),
                   [&](u32 lane) { return lane / 16 * 16 + number; });
    expect_control(fmt::format("row_xmask:{}", number), [&](u32 lane) { return lane ^ number; });
  }
}

TEST_P(Permutes, DppFetchesInactiveLanesButNotMissingOnes) {
  expect_control("row_shr:1", [](u32 lane) { return neighbour(lane, -1, 16); }, true);
  expect_control("row_xmask:9", [](u32 lane) { return lane ^ 9; }, true);
}

TEST_P(Permutes, Dpp8ReadsZeroFromInactiveLanesUnlessItFetchesThem) {
  constexpr std::array<u32, 8> selects{7, 0, 0, 3, 6, 1, 2, 5};
  for (const bool fetch : {false, true}) {
    reset(0x7bdef7bd'edb7f6de);
    rig.run(fmt::format("v_mov_b32_dpp v0, v1 dpp8:[7,0,0,3,6,1,2,5] {}", fetch ? "fi:1" : ""));
    expect_lanes(rig, 0, [&](u32 lane) {
      const u32 source = lane / 8 * 8 + selects[lane % 8];
      if (!active(lane)) return old;
      return fetch || active(source) ? 100 + source : 0;
    });
  }
}

TEST_P(Permutes, ControlsOfOtherFamiliesStopTheWave) {
  for (const u32 control : {0x100, 0x130, 0x13c, 0x142, 0x143, 0x1ff}) {
    rig.load(std::array<u32, 2>{0x7e0002fa, 0xff000001 | control << 8});
    EXPECT_THROW(rig.run(), Error) << control;
  }
}

TEST_P(Permutes, PermlaneSelectsInItsOwnRowOrTheOther) {
  constexpr u64 selects = 0x0fedcba9'87654321;
  rig.set_s64(4, selects);
  for (const u32 bits : {0, 1, 2, 3}) {
    for (const u32 across : {0, 16}) {
      reset(0xfffe7fff'bffdfff7);
      rig.run(fmt::format("v_permlane{}16_b32 v0, v1, s4, s5 op_sel:[{},{}]",
                          across != 0 ? "x" : "", bits & 1, bits >> 1));
      expect_lanes(rig, 0, [&](u32 lane) {
        const u32 source = (lane / 16 * 16 + (lane + 1) % 16) ^ across;
        if (active(lane) && (active(source) || (bits & 1) != 0)) return 100 + source;
        return active(lane) && bits == 2 ? 0 : old;
      });
    }
  }
}

TEST_P(Permutes, CmpxWritesOnlyItsOwnPartOfExec) {
  rig.s(sreg::exec + 1) = 0xa5a5a5a5;
  rig.s(sreg::vcc) = 0x1234;
  rig.wave().expand_exec();
  rig.run("v_cmpx_gt_u32 104, v1\n v_mov_b32 v0, 1");
  EXPECT_EQ(rig.s(sreg::exec), 0xfU);
  EXPECT_EQ(rig.s(sreg::exec + 1), rig.lanes() == 32 ? 0xa5a5a5a5 : 0);
  EXPECT_EQ(rig.s(sreg::vcc), 0x1234U);
  expect_lanes(rig, 0, [](u32 lane) { return lane < 4 ? 1 : old; });
}

TEST_P(Permutes, M0IndexesRegisters) {
  expect_results(
      rig,
      {
          {"s_mov_b32 m0, 2\n v_movrels_b32 v0, v1", {0, 1, 2, 3}, 3},
          {"s_mov_b32 m0, 1\n v_movreld_b32 v1, 9\n v_or_b32 v0, v1, v2", {0, 16, 2}, 25},
          {"s_mov_b32 m0, 1\n v_movrelsd_b32 v0, v2\n v_mov_b32 v0, v1", {0, 1, 2, 3}, 3},
          {"s_mov_b32 m0, 0x10002\n v_movrelsd_2_b32 v0, v1\n v_mov_b32 v0, v1", {0, 1, 2, 3}, 3},
          {"s_mov_b32 m0, 0x10002\n v_swaprel_b32 v0, v1\n v_lshl_or_b32 v0, v1, 4, v3",
           {0, 1, 2, 3},
           0x31},
          // Out of range, a read gives v0 and a write is dropped.
          {"s_mov_b32 m0, 5000\n v_movrels_b32 v2, v1\n v_not_b32 v0, v2", {7, 1, 2}, ~7U},
          {"s_mov_b32 m0, 5000\n v_movreld_b32 v0, v1", {7, 1}, 7},
      });
  reset(0x0f);
  rig.run("s_mov_b32 m0, -5\n v_movreld_b32 v5, v1");
  expect_lanes(rig, 0, [](u32 lane) { return lane < 4 ? 100 + lane : old; });
}

/// For the targets with DPP on compares and on the long encodings.
class WideDpp : public LaneFixture {};

TEST_P(WideDpp, CompareWritesZeroForLanesThatAreSwitchedOff) {
  const u64 all = low_bits<u64>(rig.lanes());
  const std::string vcc = rig.lanes() == 32 ? "vcc_lo" : "vcc";
  rig.set_s64(sreg::vcc, all);
  rig.run("v_cmp_lt_u32_dpp " + vcc + ", v1, v1 row_shr:1 row_mask:0xf bank_mask:0x7");
  EXPECT_EQ(rig.wave().mask(sreg::vcc), 0x0ffe0ffe'0ffe0ffe & all);
  rig.run("v_cmp_lt_u32_dpp " + vcc + ", v1, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1");
  EXPECT_EQ(rig.wave().mask(sreg::vcc), all);
  rig.run("v_cmpx_lt_u32_dpp v1, v1 row_shr:1 row_mask:0x5 bank_mask:0xf\n v_mov_b32 v0, 1");
  EXPECT_EQ(rig.wave().exec(), 0x0000fffe'0000fffe & all);
  expect_lanes(rig, 0, [&](u32 lane) { return active(lane) ? 1 : old; });
}

TEST_P(WideDpp, WorksWithThreeSourcesHalvesAndMixedPrecision) {
  rig.run("v_add3_u32_e64_dpp v0, v1, v1, 1 row_mirror row_mask:0xf bank_mask:0xf");
  expect_lanes(rig, 0, [](u32 lane) { return 201 + lane + (lane ^ 15); });

  rig.fill(0, [](u32) { return old; });
  rig.fill(1, [](u32 lane) { return (0x4000 + lane) << 16; });
  rig.run("v_mov_b16_dpp v0.l, v1.h quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf");
  expect_lanes(rig, 0, [](u32 lane) { return old + 0x4000 + (lane ^ 1); });

  rig.fill(2, [](u32) { return std::bit_cast<u32>(1.0F); });
  rig.run(
      "v_fma_mixhi_f16_e64_dpp v3, v1, v2, v4 op_sel:[1,0,0] op_sel_hi:[1,0,0] row_shl:1 "
      "row_mask:0xf bank_mask:0xf");
  expect_lanes(rig, 3, [](u32 lane) { return lane % 16 == 15 ? 0 : (0x4001 + lane) << 16; });
}

TEST_P(WideDpp, IsIllegalOnDoublesAndPackedMath) {
  constexpr u32 dpp16 = 250 | 261 << 9;
  constexpr u32 dpp8 = 233 | 261 << 9;
  rig.load(std::array<u32, 3>{0xd5030008, dpp16, 0xff00e404});
  EXPECT_NO_THROW(rig.run()) << "v_add_f32";
  for (const u32 marker : {dpp16, dpp8}) {
    for (const u32 first : {0xd6140008U, 0xcc0f0008U}) {  // v_fma_f64, v_pk_add_f16
      rig.load(std::array<u32, 3>{first, marker, 0xff00e404});
      EXPECT_THROW(rig.run(), Error);
    }
  }
}

TEST_P(WideDpp, NamedHalvesAreReadAndWrittenApart) {
  expect_results(rig,
                 {
                     {"v_add_f16 v0.h, v1.l, v1.h", {0x11112222, 0x40003c00}, 0x42002222},
                     {"v_add_f16_e64 v0.l, -v1.h, |v1.l|", {0x11112222, 0x4000bc00}, 0x1111bc00},
                     {"v_fmac_f16 v0.h, v1.l, v1.h", {0x3c002222, 0x40004000}, 0x45002222},
                     {"v_cvt_f32_f16 v0, v1.h", {0, 0x40003c00}, 0x40000000},
                     {"v_swap_b16 v0.l, v0.h", {0x11112222}, 0x22221111},
                     {"v_alignbit_b32 v0, v1, v1, v2.h", {0, 0x12345678, 0x00080004}, 0x78123456},
                     {"s_mov_b32 s0, 0x00050003\n v_add_nc_u16 v0.h, s0, v1.l op_sel:[1,0,1]",
                      {0, 1},
                      0x60000},
                 });
}

/// For the targets with dual issue, in wave32.
class DualIssue : public LaneFixture {};

TEST_P(DualIssue, BothHalvesReadBeforeEitherWrites) {
  expect_results(
      rig,
      {
          {"v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0\n v_lshl_or_b32 v0, v0, 4, v1",
           {1, 2},
           0x21},
          {"v_dual_mov_b32 v1, 7 :: v_dual_add_nc_u32 v0, v1, v2", {0, 1, 2}, 3},
          {"v_dual_mov_b32 v0, v1 :: v_dual_lshlrev_b32 v1, 1, v2", {0, 1, 2}, 1},
          {"v_dual_fmac_f32 v0, v1, v2 :: v_dual_fmac_f32 v1, v0, v3\n v_sub_f32 v0, v0, v1",
           {0x3f800000, 0x40000000, 0x40400000, 0x40800000},
           0x3f800000},
          {"v_dual_fmaak_f32 v1, v2, v2, 0x41000000 :: v_dual_fmamk_f32 v0, v1, 0x41000000, v3",
           {0, 0x3f800000, 0x40000000, 0x40000000},
           0x41200000},
          {"s_mov_b32 vcc_lo, -1\n v_dual_mov_b32 v3, 0 :: v_dual_cndmask_b32 v0, v2, v3",
           {0, 1, 2, 3},
           3},
      });
}

}  // namespace rasm::testing
