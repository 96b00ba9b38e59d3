#include "support/wave32_lane_suite.hpp"

namespace rasm::testing {
namespace {

auto in_both_sizes(std::initializer_list<std::string_view> targets) {
  std::vector<WaveKind> kinds;
  for (const std::string_view target : targets)
    kinds.insert(kinds.end(), {{target, 32}, {target, 64}});
  return ::testing::ValuesIn(kinds);
}

const auto every_generation =
    in_both_sizes({"gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"});
const auto up_to_rdna2 = in_both_sizes({"gfx1010", "gfx1030"});
const auto from_rdna3 = in_both_sizes({"gfx1100", "gfx1151", "gfx1201"});
const ::testing::PrintToStringParamName by_name;

class EarlyRdna : public LaneFixture {};

TEST_P(EarlyRdna, CompareWithDppIsIllegal) {
  for (const u32 marker : {250, 233, 234}) expect_illegal({0x7d840200 | marker, 0xff00e401});
}

TEST_P(EarlyRdna, SixteenBitResultsKeepTheOtherHalf) {
  expect_results(rig, {
                          {"v_add_f16 v0, v1, v1", {old, 0x3c00}, old + 0x4000},
                          {"v_cvt_f16_f32 v0, 1.0", {old}, old + 0x3c00},
                          {"v_sat_pk_u8_i16 v0, v1", {old, 0x0100ffff}, 0xff00},
                          {"v_pk_fmac_f16 v0, 2.0, v1", {0x3c003c00, 0x3c003c00}, 0x3c004200},
                      });
}

class LateRdna : public LaneFixture {};

TEST_P(LateRdna, Permlane64TradesHalvesOnlyInWave64) {
  rig.set_exec(~u64{8});
  rig.run("v_permlane64_b32 v0, v1");
  expect_lanes(rig, 0,
               [&](u32 lane) { return rig.lanes() == 64 && lane != 3 ? 100 + (lane ^ 32) : old; });
}

TEST_P(LateRdna, ADoubleResultLeavesBothRegistersOfAnInactiveLane) {
  rig.fill(2, [](u32) { return old; });
  rig.fill(3, [](u32) { return old + 1; });
  rig.set_exec(~u64{0x80000002});
  rig.run("v_cvt_f64_u32 v[2:3], v1");
  for (u32 lane = 0; lane < rig.lanes(); ++lane) {
    EXPECT_EQ(rig.v64(2, lane),
              active(lane) ? std::bit_cast<u64>(100.0 + lane) : u64{old + 1} << 32 | old);
  }
}

TEST_P(LateRdna, PackedFmacSeesAConstantInBothHalves) {
  expect_results(rig, {{"v_pk_fmac_f16 v0, 0x40004000, v1", {0x3c003c00, 0x3c003c00}, 0x42004200}});
}

INSTANTIATE_TEST_SUITE_P(Rdna, CrossLane, every_generation, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, Permutes, every_generation, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, Sdwa, up_to_rdna2, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, EarlyRdna, up_to_rdna2, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, WideDpp, from_rdna3, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, LateRdna, from_rdna3, by_name);
INSTANTIATE_TEST_SUITE_P(Rdna, DualIssue,
                         ::testing::Values(WaveKind{"gfx1100", 32}, WaveKind{"gfx1151", 32},
                                           WaveKind{"gfx1201", 32}),
                         by_name);

TEST(Rdna4, VariablePermlaneTakesASelectFromEachLane) {
  WaveRig rig("gfx1201", 64);
  rig.fill(1, [](u32 lane) { return 100 + lane; });
  rig.fill(2, [](u32 lane) { return lane * lane; });
  rig.run("v_permlane16_var_b32 v0, v1, v2\n v_permlanex16_var_b32 v1, v1, v2");
  expect_lanes(rig, 0, [](u32 lane) { return 100 + (lane & 48) + lane * lane % 16; });
  expect_lanes(rig, 1,
               [](u32 lane) { return 100 + (~lane & 16) + (lane & 32) + lane * lane % 16; });
}

TEST(Rdna4, PseudoScalarTranscendentalsIgnoreExec) {
  WaveRig rig("gfx1201");
  rig.set_exec(0);
  rig.s(1) = std::bit_cast<u32>(-4.0F);
  rig.s(3) = ~0U;
  rig.run("v_s_rsq_f32 s2, |s1|\n v_s_exp_f16 s3, 2.0\n v_mov_b32 v0, 1");
  EXPECT_EQ(rig.s(2), std::bit_cast<u32>(0.5F));
  EXPECT_EQ(rig.s(3), 0x4400U);
  expect_lanes(rig, 0, [](u32) { return 0; });
}

}  // namespace
}  // namespace rasm::testing
