#include "support/cross_lane_suite.hpp"

namespace rasm::testing {
namespace {

const auto every_generation = ::testing::Values(WaveKind{"gfx908", 64}, WaveKind{"gfx90a", 64},
                                                WaveKind{"gfx942", 64}, WaveKind{"gfx950", 64});

class WholeWave : public LaneFixture {};

TEST_P(WholeWave, DppShiftsAndRotatesAcrossRows) {
  expect_control("wave_shl:1", [](u32 lane) { return neighbour(lane, 1, 64); });
  expect_control("wave_shr:1", [](u32 lane) { return neighbour(lane, -1, 64); });
  expect_control("wave_rol:1", [](u32 lane) { return (lane + 1) % 64; });
  expect_control("wave_ror:1", [](u32 lane) { return (lane + 63) % 64; });
}

TEST_P(WholeWave, DppBroadcastsToLaterRows) {
  expect_control("row_bcast:15",
                 [](u32 lane) { return lane < 16 ? Source() : lane / 16 * 16 - 1; });
  expect_control("row_bcast:31", [](u32 lane) { return lane < 32 ? Source() : 31; });
}

TEST_P(WholeWave, DppCarryIsZeroInLanesThatAreSwitchedOff) {
  rig.fill(2, [](u32) { return ~0U; });
  rig.run("v_add_co_u32_dpp v0, vcc, v1, v2 row_shl:1 row_mask:0x9 bank_mask:0xf");
  EXPECT_EQ(rig.s64(sreg::vcc), 0x7fff0000'00007fffU);
}

TEST_P(WholeWave, CmpxWritesItsDestinationAndExec) {
  rig.set_exec(~u64{2});
  rig.run("v_cmpx_gt_u32 vcc, 140, v1\n v_mov_b32 v0, 1");
  EXPECT_EQ(rig.s64(sreg::vcc), low_bits<u64>(40) - 2);
  EXPECT_EQ(rig.wave().exec(), low_bits<u64>(40) - 2);
  expect_lanes(rig, 0, [&](u32 lane) { return active(lane) ? 1 : old; });
}

TEST_P(WholeWave, OnlyInstructionsWithOpSelKeepTheOtherHalf) {
  expect_results(rig, {
                          {"v_add_f16 v0, v1, v1", {old, 0x3c00}, 0x4000},
                          {"v_add_u16_e64 v0, v1, v1", {old, 0x10003}, 6},
                          {"v_cvt_f16_f32 v0, 1.0", {old}, 0x3c00},
                          {"v_mad_legacy_u16 v0, v1, v1, v1", {old, 3}, 12},
                          {"v_mad_u16 v0, v1, v1, v1", {old, 3}, old + 12},
                          {"v_mad_u16 v0, v1, v1, v1 op_sel:[1,0,0,1]", {5, 0x20003}, 0x90005},
                          {"v_sat_pk_u8_i16 v0, v1", {old, 0x0100ffff}, 0xff00},
                      });
}

TEST_P(WholeWave, CompareWithDppIsIllegal) { expect_illegal({0x7d9402fa, 0xff00e401}); }

INSTANTIATE_TEST_SUITE_P(Cdna, WholeWave, every_generation, ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Cdna, CrossLane, every_generation, ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Cdna, Sdwa, every_generation, ::testing::PrintToStringParamName());

class Pairs : public LaneFixture {};

TEST_P(Pairs, DppMovesAndMasksBothRegisters) {
  expect_control("row_newbcast:3", [](u32 lane) { return lane / 16 * 16 + 3; });
  reset(~u64{0});
  for (u32 lane = 0; lane < 64; ++lane) {
    rig.set_v64(2, lane, std::bit_cast<u64>(lane + 1.0 / 3));
    rig.set_v64(4, lane, 0x1111111122222222);
    rig.set_v64(6, lane, 0x1111111122222222);
  }
  rig.run(R"(v_fract_f64_dpp v[4:5], v[2:3] row_newbcast:1 row_mask:0x5 bank_mask:0xf
             v_cvt_f64_i32_dpp v[6:7], v1 row_newbcast:1 row_mask:0x1 bank_mask:0xf)");
  for (u32 lane = 0; lane < 64; ++lane) {
    const f64 whole = (lane & ~15U) + 1;
    EXPECT_EQ(rig.v64(4, lane),
              lane % 32 < 16 ? std::bit_cast<u64>(whole + 1.0 / 3 - whole) : 0x1111111122222222);
    EXPECT_EQ(rig.v64(6, lane), lane < 16 ? std::bit_cast<u64>(101.0) : 0x1111111122222222);
  }
}

TEST_P(Pairs, OtherDppControlsStopTheWave) {
  rig.load(std::array<u32, 2>{0x7e0864fa, 0xff011102});  // v_fract_f64 with row_shr:1
  EXPECT_THROW(rig.run(), Error);
}

TEST_P(Pairs, PackedMoveGathersTwoRegisters) {
  expect_results(
      rig, {
               {"v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]\n v_lshl_or_b32 v0, v0, 4, v1",
                {1, 2},
                0x21},
               {"v_pk_mov_b32 v[0:1], v[2:3], 5 op_sel:[1,0]\n v_lshl_or_b32 v0, v0, 4, v1",
                {1, 2, 3, 4},
                0x45},
               {"v_pk_mul_f32 v[0:1], v[2:3], 2.0 op_sel_hi:[1,0]\n v_mov_b32 v0, v1",
                {0, 0, 0, 0x40000000},
                0x40800000},
           });
}

INSTANTIATE_TEST_SUITE_P(Cdna, Pairs,
                         ::testing::Values(WaveKind{"gfx90a", 64}, WaveKind{"gfx942", 64},
                                           WaveKind{"gfx950", 64}),
                         ::testing::PrintToStringParamName());

TEST(Cdna4, PermlaneSwapsTradeRowsAndHalvesBetweenRegisters) {
  for (const u32 distance : {16, 32}) {
    WaveRig rig("gfx950");
    rig.fill(0, [](u32 lane) { return lane; });
    rig.fill(1, [](u32 lane) { return 100 + lane; });
    rig.run(fmt::format("v_permlane{}_swap_b32 v0, v1", distance));
    expect_lanes(rig, 0,
                 [&](u32 lane) { return (lane & distance) != 0 ? 100 + lane - distance : lane; });
    expect_lanes(rig, 1,
                 [&](u32 lane) { return (lane & distance) != 0 ? 100 + lane : lane + distance; });
  }
}

}  // namespace
}  // namespace rasm::testing
