#include "support/wave32_lane_suite.hpp"

namespace rasm::testing {
namespace {

const auto gfx1250 = ::testing::Values(WaveKind{"gfx1250", 32});
const ::testing::PrintToStringParamName by_name;

class VectorAlu : public LaneFixture {
 protected:
  void expect_permute(const std::string& text, const std::function<u32(u32)>& source_of) {
    SCOPED_TRACE(text);
    reset(0xfffdfff7);
    rig.run(text);
    expect_lanes(rig, 0, [&](u32 lane) { return active(lane) ? 100 + source_of(lane) : old; });
  }
};

/// Each operand has a bank of its own, whichever step reads or writes it.
TEST_P(VectorAlu, CrossLaneSourcesComeFromTheirOwnBank) {
  const std::vector<std::pair<std::string_view, u32>> flips{
      {"v_mov_b32_dpp v0, v1 row_xmask:3 row_mask:0xf bank_mask:0xf", 3},
      {"v_mov_b32_dpp v0, v1 dpp8:[1,0,3,2,5,4,7,6]", 1},
      {"v_add_nc_u32_dpp v0, v1, v2 row_mirror row_mask:0xf bank_mask:0xf", 15},
      {"v_add3_u32_e64_dpp v0, v1, v2, v2 row_half_mirror row_mask:0xf bank_mask:0xf", 7},
      {"v_permlane_xor_b32 v0, v1, 17, 32", 17},
      {"v_movrels_b32 v0, v1", 0},
      {"v_dual_mov_b32 v3, v1 :: v_dual_mov_b32 v0, v1", 0},
  };
  for (u32 bank = 0; bank < 4; ++bank)
    rig.fill(256 * bank + 1, [&](u32 lane) { return 1000 * bank + lane; });
  for (const auto& [text, flip] : flips) {
    for (u32 from = 0; from < 4; ++from) {
      const u32 to = (from + 1) % 4;
      SCOPED_TRACE(fmt::format("{} from bank {}", text, from));
      rig.fill(256 * to, [](u32) { return old; });
      rig.run(fmt::format("s_set_vgpr_msb {}\n{}", to << 6 | from, text));
      expect_lanes(rig, 256 * to, [&](u32 lane) { return 1000 * from + (lane ^ flip); });
    }
  }
  rig.run("s_set_vgpr_msb 2\n v_readlane_b32 s0, v1, 5\n v_readfirstlane_b32 s1, v1");
  EXPECT_EQ(rig.s(0), 2005U);
  EXPECT_EQ(rig.s(1), 2000U);
}

/// 230 and 231 are the codes of the flat scratch base, and 235 and on those of the apertures.
TEST_P(VectorAlu, LiteralsAreNumbersInEveryFormatAndWidth) {
  for (u32 value = 224; value < 256; ++value) {
    rig.run(fmt::format(R"(s_mov_b64 s[0:1], {0}
                           s_add_nc_u64 s[2:3], s[0:1], {0}
                           s_movk_i32 s4, {0}
                           v_mov_b64 v[2:3], {0}
                           v_add_nc_u64 v[4:5], {0}, v[2:3]
                           v_add3_u32 v6, v1, 1, {0}
                           v_pk_add_u16 v7, {0}, v1
                           v_dual_mov_b32 v8, {0} :: v_dual_add_nc_u32 v9, {0}, v1)",
                        value));
    const std::vector<u64> results{rig.s64(0),    rig.s64(2) / 2,    rig.s(4),
                                   rig.v64(2, 0), rig.v64(4, 0) / 2, rig.v(6)[0] - 101,
                                   rig.v(8)[0],   rig.v(7)[0] - 100, rig.v(9)[0] - 100};
    ASSERT_THAT(results, ::testing::Each(value));
  }
}

TEST_P(VectorAlu, PermutesWithinGroupsReadInactiveLanes) {
  expect_permute("v_permlane_bcast_b32 v0, v1, 11, 8", [](u32 lane) { return lane / 8 * 8 + 3; });
  expect_permute("v_permlane_up_b32 v0, v1, 3, 16",
                 [](u32 lane) { return neighbour(lane, -3, 16).value_or(lane); });
  expect_permute("v_permlane_down_b32 v0, v1, 5, 32",
                 [](u32 lane) { return neighbour(lane, 5, 32).value_or(lane); });
  expect_permute("v_permlane_down_b32 v0, v1, -1, 4", [](u32 lane) { return lane; });
  expect_permute("v_permlane_xor_b32 v0, v1, 2, 4", [](u32 lane) { return lane ^ 2; });
  expect_permute("v_permlane_xor_b32 v0, v1, 8, 8", [](u32 lane) { return lane & ~8U; });
  expect_permute("v_permlane_xor_b32 v0, v1, 64, 32", [](u32 lane) { return lane; });
}

TEST_P(VectorAlu, IndexGenerationGivesByteAddresses) {
  rig.run("v_permlane_idx_gen_b32 v0, v1, 8");
  expect_lanes(rig, 0, [](u32 lane) { return 4 * (lane / 8 * 8 + (100 + lane) % 8); });
}

TEST_P(VectorAlu, RowSwapWritesOnlyActiveLanes) {
  rig.set_exec(0xfffefffd);
  rig.run("v_permlane16_swap_b32 v0, v1");
  expect_lanes(rig, 0, [](u32 lane) { return lane > 16 ? 84 + lane : old; });
  expect_lanes(rig, 1, [](u32 lane) { return lane < 16 && lane != 1 ? old : 100 + lane; });
}

/// 1 + 3/256 lies between two bf16 numbers, and is nearer the upper or tied toward it.
TEST_P(VectorAlu, EveryBf16ResultIsRoundedAndNotTruncated) {
  constexpr u32 tie = 0x3f818000;
  expect_results(rig, {
                          {"v_fma_mixlo_bf16 v0, v1, 1.0, 0", {old, tie}, old + 0x3f82},
                          {"v_fma_mixlo_bf16 v0, v1, 1.0, 0", {old, tie - 1}, old + 0x3f81},
                          {"v_fma_mixlo_bf16 v0, v1, 1.0, 0", {old, 0x3f808000}, old + 0x3f80},
                          {"v_fma_mixhi_bf16 v0, v1, 1.0, 0", {7, tie}, 0x3f820007},
                          {"v_fma_mixlo_bf16 v0, v1, v1, v1 op_sel:[0,0,1] op_sel_hi:[1,1,1]",
                           {0, 0x3c403f80},
                           0x3f82},
                          {"v_fma_mix_f32_bf16 v0, v1, v1, -v1 op_sel:[0,0,1] op_sel_hi:[1,1,1]",
                           {0, 0xbc403f80},
                           tie},
                          {"v_cvt_pk_bf16_f32 v0, v1, v2", {0, tie, 0x3f80ffff}, 0x3f813f82},
                          {"v_pk_add_bf16 v0, v1, v2", {0, 0x3f803f80, 0x3c403bc0}, 0x3f823f81},
                          {"v_rcp_bf16 v0.l, v1.l", {0, 0x4040}, 0x3eab},
                      });
}

TEST_P(VectorAlu, ScalarsAndConstantsFillBothHalves) {
  expect_results(rig,
                 {
                     {"s_mov_b32 s2, 2.0\n v_pk_add_f32 v[0:1], s[2:3], v[2:3] op_sel_hi:[0,1]\n "
                      "v_mov_b32 v0, v1",
                      {0, 0, 0, 0},
                      0x40000000},
                     {"v_pk_add_bf16 v0, 1.0, v1 op_sel:[1,0]", {0, 0x3f804000}, 0x40004040},
                     {"v_pk_add_bf16 v0, 1.0, v1 op_sel_hi:[0,1]", {0, 0x3f804000}, 0x40004040},
                 });
}

TEST_P(VectorAlu, LongDualIssueHasThreeSourcesSignsAndDoubles) {
  expect_results(
      rig,
      {
          {"v_dual_fma_f32 v0, -v1, v2, v3 :: v_dual_bitop2_b32 v1, v0, v2 bitop3:0x14\n v_xor_b32 "
           "v0, v0, v1",
           {5, 0x3f800000, 0x40000000, 0x40800000},
           5},
          {"v_dual_add_f64 v[2:3], v[0:1], v[0:1] :: v_dual_mov_b32 v1, v3\n v_xor_b32 v0, v1, v3",
           {0, 0x3ff00000, 0, 9},
           0x40000009},
          {"s_mov_b32 s9, -1\n v_dual_cndmask_b32 v0, v1, -v2, s9 :: v_dual_mov_b32 v3, v0",
           {0, 1, 2},
           0x80000002},
      });
}

INSTANTIATE_TEST_SUITE_P(Gfx1250, VectorAlu, gfx1250, by_name);
INSTANTIATE_TEST_SUITE_P(Gfx1250, CrossLane, gfx1250, by_name);
INSTANTIATE_TEST_SUITE_P(Gfx1250, Permutes, gfx1250, by_name);
INSTANTIATE_TEST_SUITE_P(Gfx1250, WideDpp, gfx1250, by_name);
INSTANTIATE_TEST_SUITE_P(Gfx1250, DualIssue, gfx1250, by_name);

}  // namespace
}  // namespace rasm::testing
