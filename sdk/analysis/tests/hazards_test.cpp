#include <fmt/core.h>

#include "checking.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

/// The distances are those of the manuals' tables.
TEST(Hazards, NeedTheirDistanceAndNoMore) {
  constexpr std::string_view mfma_32 = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]";
  constexpr std::string_view mfma_16 = "v_mfma_f32_16x16x16f16 v[4:7], v[0:1], v[2:3], v[8:11]";
  constexpr std::string_view dgemm = "v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], v[8:15]";
  constexpr std::string_view wmma = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
  constexpr std::string_view read_a0 = "v_accvgpr_read_b32 v9, a3";
  const struct {
    std::string_view target, first, second;
    u32 distance;
    std::string_view filler = "s_nop 0";
  } cases[] = {
      {"gfx908", "s_setreg_b32 hwreg(HW_REG_MODE), s0", "s_getreg_b32 s1, hwreg(HW_REG_MODE)", 2},
      {"gfx908", "s_setreg_b32 hwreg(HW_REG_MODE), s0", "s_getreg_b32 s1, hwreg(HW_REG_HW_ID)", 0},
      {"gfx90a", "v_cmp_eq_u32 vcc, v0, v1", "v_mov_b32 v2, src_vccz", 5},
      {"gfx90a", "v_readfirstlane_b32 s0, v0", "v_readlane_b32 s1, v1, s0", 4},
      {"gfx90a", "v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v0, v1, v2, v3", 4},
      {"gfx90a", "v_readfirstlane_b32 s0, v0", "global_load_dword v1, v0, s[0:1]", 5},
      {"gfx90a", "v_readfirstlane_b32 s0, v0", "v_mov_b32 v1, s0", 0},
      {"gfx942", "v_readfirstlane_b32 s0, v0", "v_mov_b32 v1, s0", 2},
      {"gfx90a", "global_store_dwordx4 v0, v[4:7], s[0:1]", "v_mov_b32 v6, 0", 1},
      {"gfx942", "global_store_dwordx4 v0, v[4:7], s[0:1]", "v_mov_b32 v6, 0", 2},
      {"gfx942", "global_store_dwordx2 v0, v[4:5], s[0:1]", "v_mov_b32 v4, 0", 0},
      {"gfx90a", "buffer_store_dwordx4 v[4:7], off, s[0:3], s4", "v_mov_b32 v6, 0", 0},
      {"gfx942", "s_mov_b32 m0, 1", "s_movrels_b32 s0, s1", 1},
      {"gfx90a", "s_mov_b32 m0, 0", "buffer_load_dword off, s[0:3], 0 lds", 1},
      {"gfx942", "v_mov_b32 v0, 1", "v_mov_b32_dpp v1, v0 row_shr:1", 2},
      {"gfx942", "v_cmpx_eq_u32 vcc, v0, v1", "v_mov_b32_dpp v1, v0 row_shr:1", 5},
      {"gfx1030", "v_mov_b32 v0, 1", "v_mov_b32_dpp v1, v0 row_shr:1", 0},
      {"gfx942", "v_exp_f32 v0, v1", "v_add_f32 v2, v0, v0", 1},
      {"gfx942", "v_exp_f32 v0, v1", "v_log_f32 v2, v0", 0},
      {"gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1", "v_mov_b32 v2, v0", 1},
      {"gfx950", "v_mov_b32 v0, 1", "v_permlane16_swap_b32 v0, v1", 2},
      {"gfx908", mfma_32, read_a0, 18},
      {"gfx90a", mfma_32, read_a0, 19},
      {"gfx942", mfma_32, read_a0, 11},
      {"gfx950", mfma_32, read_a0, 12},
      {"gfx942", mfma_32, mfma_32, 0},
      {"gfx942", mfma_16, "v_mfma_f32_16x16x16f16 v[20:23], v[0:1], v[2:3], v[6:9]", 5},
      {"gfx942", mfma_16, "v_mfma_f32_16x16x16f16 v[20:23], v[4:5], v[2:3], 0", 7},
      {"gfx942", mfma_16, "v_mov_b32 v9, 0", 3},
      {"gfx942", "v_mov_b32 v2, 0", mfma_16, 2},
      {"gfx942", dgemm, "v_mov_b32 v0, v9", 11},
      {"gfx950", dgemm, "v_mov_b32 v0, v9", 19},
      {"gfx942", dgemm, "ds_write_b32 v0, v9", 18},
      {"gfx950", "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[8:15], v[16:23], 0", "v_mov_b32 v4, v0",
       12},
      {"gfx950", "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[8:11], v[16:19], 0 cbsz:4 blgp:4",
       "v_mov_b32 v4, v0", 8},
      {"gfx90a", "v_dot2_f32_f16 v0, v1, v2, v0", "v_mov_b32 v3, v0", 3},
      {"gfx90a", "v_dot2_f32_f16 v0, v1, v2, v0", "v_dot2_f32_f16 v0, v1, v2, v0", 0},
      {"gfx908", "v_accvgpr_write_b32 a3, v0", read_a0, 3},
      {"gfx1010", "global_store_dword v0, v1, s[0:1]", "s_mov_b32 s0, 0", 1, "v_nop"},
      {"gfx1010", "s_load_dword s2, s[0:1]", "v_readfirstlane_b32 s0, v0", 1, "s_mov_b32 null, 0"},
      {"gfx1010", "s_mov_b32 s0, exec_lo", "v_cmpx_eq_u32 v0, v1", 1, "s_waitcnt_depctr 0xfffe"},
      {"gfx1100", "v_cmpx_eq_u32 v0, v1", "v_permlane16_b32 v2, v3, 0, 0", 1, "v_mov_b32 v9, 0"},
      {"gfx1100", "v_exp_f32 v0, v1", "v_mov_b32 v2, v0", 6, "v_mov_b32 v9, 0"},
      {"gfx1100", "v_exp_f32 v0, v1", "v_mov_b32 v2, v0", 2, "v_log_f32 v9, v8"},
      {"gfx1151", "v_exp_f32 v0, v1", "v_mov_b32 v2, v0", 0},
      {"gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], 0",
       "v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[12:15], 0", 1, "v_nop"},
      {"gfx1250", wmma, "v_mov_b32 v30, v0", 4, "v_nop"},
      {"gfx1250", wmma, wmma, 0},
      {"gfx1250", "v_exp_f32 v0, v1", "v_mov_b32 v1, 0", 1, "v_nop"},
      {"gfx90a:xnack+", "s_load_dword s2, s[0:1]", "s_load_dword s0, s[4:5]", 1},
      {"gfx90a", "s_load_dword s2, s[0:1]", "s_load_dword s0, s[4:5]", 0},
  };
  for (const auto& [target, first, second, distance, filler] : cases) {
    const auto apart = [&](u32 count, std::string_view mark) {
      return fmt::format("{}\n.rept {}\n{}\n.endr\n{} {}", first, count, filler, second, mark);
    };
    expect_marked_findings(target, apart(distance, ""));
    if (distance != 0) expect_marked_findings(target, apart(distance - 1, "; !"));
  }
}

TEST(Hazards, AreMeasuredAlongTheShortestPath) {
  expect_marked_findings("gfx942", R"(
    again:
      v_mov_b32_dpp v1, v0 row_shr:1 ; !
      v_readfirstlane_b32 s0, v2
      s_cbranch_scc1 over
      s_nop 7
    over:
      global_store_dword v0, v1, s[0:1] ; !
      v_mov_b32 v0, 1
      s_cbranch_scc0 again)");
}

TEST(Hazards, MayNeedABranchInBetween) {
  expect_marked_findings("gfx1010", R"(
      ds_write_b32 v0, v1
      global_store_dword v0, v1, s[0:1]
      s_cbranch_scc1 over
    over:
      ds_write_b32 v0, v1 ; !)");
}

TEST(Hazards, CountTheTimeThatAMatrixInstructionIsHeldUp) {
  constexpr std::string_view code = R"(
      v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0
      v_mfma_f32_32x32x8_f16 a[16:31], v[0:1], v[2:3], 0
      s_nop 2
      v_accvgpr_read_b32 v9, a3)";
  EXPECT_EQ(report("gfx942", code), "");
  EXPECT_THAT(report("gfx942", code, {.strict = true}), HasSubstr("put s_nop 6 in between"));
}

TEST(Hazards, LetTheFirstRegistersOfAMatrixResultBeReadEarlyAfterOtherWork) {
  const auto code = [](std::string_view between, std::string_view read) {
    return fmt::format(
        "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0\n{}\nv_accvgpr_read_b32 v9, {}", between,
        read);
  };
  constexpr std::string_view work = ".rept 4\n v_mov_b32 v8, 0\n .endr";
  EXPECT_EQ(report("gfx942", code(work, "a1")), "");
  EXPECT_THAT(report("gfx942", code(work, "a1"), {.strict = true}), HasSubstr("s_nop 6"));
  EXPECT_THAT(report("gfx942", code(work, "a2")), HasSubstr("s_nop 6"));
  EXPECT_THAT(report("gfx942", code("s_nop 9", "a0")), HasSubstr("s_nop 0"));
}

TEST(Hazards, ThatShippedCodeIgnoresAreReportedOnRequest) {
  for (const auto& [target, code] :
       {std::pair{"gfx942", "v_cmp_eq_u32 vcc, v0, v1\n v_cndmask_b32 v0, v1, v2, vcc ; !"},
        {"gfx950", "s_mov_b32 m0, 0\n buffer_load_dword off, s[0:3], 0 lds ; !"},
        {"gfx1250", "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], 0\n v_mov_b32 v8, 0 ; !"},
        {"gfx1201",
         "v_mov_b32 v0, s0\n s_mov_b32 s1, 1\n s_mov_b32 s2, 1\n v_mov_b32 v0, s2\n"
         "v_mov_b32 v0, s1 ; !"}}) {
    EXPECT_EQ(report(target, code), "");
    expect_marked_findings(target, code, {.strict = true});
  }
}

TEST(HazardFinding, NamesBothInstructionsAndTheCure) {
  EXPECT_EQ(
      report("gfx942", "v_readfirstlane_b32 s1, v0\ns_nop 1\nglobal_load_dword v1, v0, s[0:1]"),
      R"(k.s:3:27: error: s1 is read too soon: vector memory does not wait for the vector ALU's scalar results [hazards]
global_load_dword v1, v0, s[0:1]
                          ^~~~~~
k.s:1:1: note: the hazard 'scalar_to_memory' starts here; it needs 5 wait states in between, and has 2
v_readfirstlane_b32 s1, v0
^~~~~~~~~~~~~~~~~~~
rasm: note: put s_nop 2 in between
)");
}

}  // namespace
}  // namespace rasm::testing
