#include <fmt/core.h>

#include <bit>

#include "support/matchers.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

/// Sources are s[0:1] and s[2:3], and the result is s[4:5], which starts as `before`.
struct Case {
  std::string_view text;
  u64 a, b;
  u64 result;
  int scc;  ///< -1 if it stays as it was.
  bool scc_before = false;
  u64 before = 0;
};

void check(std::string_view target, std::span<const Case> cases) {
  WaveRig rig(target);
  for (const Case& test : cases) {
    SCOPED_TRACE(fmt::format("{}: {} on {:#x}, {:#x}", target, test.text, test.a, test.b));
    rig.set_s64(0, test.a);
    rig.set_s64(2, test.b);
    rig.set_s64(4, test.before);
    rig.wave().set_scc(test.scc_before);
    rig.run(test.text);
    EXPECT_EQ(rig.s64(4), test.result);
    EXPECT_EQ(rig.wave().scc(), test.scc < 0 ? test.scc_before : test.scc != 0);
  }
}

TEST(ScalarAlu, GivesTheManualsResultsAndConditionCodes) {
  constexpr auto cases = std::to_array<Case>({
      {"s_add_u32 s4, s0, s2", 0xffffffff, 2, 1, 1},
      {"s_add_i32 s4, s0, s2", 0xffffffff, 2, 1, 0},
      {"s_add_i32 s4, s0, s2", 0x7fffffff, 1, 0x80000000, 1},
      {"s_sub_u32 s4, s0, s2", 1, 2, 0xffffffff, 1},
      {"s_sub_i32 s4, s0, s2", 0x80000000, 1, 0x7fffffff, 1},
      {"s_addc_u32 s4, s0, s2", 0xffffffff, 0, 0, 1, true},
      {"s_subb_u32 s4, s0, s2", 5, 5, 0xffffffff, 1, true},
      {"s_lshl2_add_u32 s4, s0, s2", 0x40000001, 3, 7, 1},
      {"s_mul_hi_i32 s4, s0, s2", 0xffffffff, 5, 0xffffffff, -1},
      {"s_mul_hi_u32 s4, s0, s2", 0xffffffff, 5, 4, -1},
      {"s_absdiff_i32 s4, s0, s2", 0x80000000, 1, 0x7fffffff, 1},
      {"s_min_i32 s4, s0, s2", 0xffffffff, 1, 0xffffffff, 1},
      {"s_max_u32 s4, s0, s2", 1, 2, 2, 0, true},
      {"s_addk_i32 s4, 0xfffe", 0, 0, 3, 0, true, 5},
      {"s_mulk_i32 s4, 0xffff", 0, 0, 0xfffffffb, -1, false, 5},
      {"s_movk_i32 s4, 0x8000", 0, 0, 0xffff8000, -1},
      {"s_cmov_b64 s[4:5], s[0:1]", 7, 0, 9, -1, false, 9},
      {"s_cselect_b64 s[4:5], -1, 0", 0, 0, ~u64{0}, -1, true},
      {"s_mov_b32 s4, 231", 0, 0, 231, -1},
      {"s_mov_b64 s[4:5], 1.0", 0, 0, std::bit_cast<u64>(1.0), -1},
      {"s_andn2_b64 s[4:5], s[0:1], s[2:3]", 0xf00000003, 0x100000001, 0xe00000002, 1},
      {"s_xnor_b32 s4, s0, s2", 0xffffffff, 0, 0, 0, true},
      {"s_lshl_b64 s[4:5], s[0:1], s2", 1, 64 + 33, u64{1} << 33, 1},
      {"s_ashr_i32 s4, s0, s2", 0x80000000, 31, 0xffffffff, 1},
      {"s_bfe_i32 s4, s0, s2", 0x0a00, 0x40008, 0xfffffffa, 1},
      {"s_bfe_u32 s4, s0, s2", 0xf0000000, 0x40001c, 0xf, 1},
      {"s_bfe_u64 s[4:5], s[0:1], s[2]", ~u64{0}, 0x00003c, 0, 0, true},
      {"s_bfm_b64 s[4:5], s0, s2", 4, 30, u64{15} << 30, -1},
      {"s_bitset0_b64 s[4:5], s0", 32, 0, 1, -1, false, 0x100000001},
      {"s_bitcmp1_b64 s[0:1], s2", u64{1} << 40, 40, 0, 1},
      {"s_bcnt0_i32_b64 s4, s[0:1]", 7, 0, 61, 1},
      {"s_ff1_i32_b64 s4, s[0:1]", 0, 0, 0xffffffff, -1},
      {"s_flbit_i32 s4, s0", 0xffff3333, 0, 16, -1},
      {"s_flbit_i32_b64 s4, s[0:1]", 1, 0, 63, -1},
      {"s_brev_b32 s4, s0", 6, 0, 0x60000000, -1},
      {"s_wqm_b32 s4, s0", 0x80000210, 0, 0xf0000ff0, 1},
      {"s_quadmask_b32 s4, s0", 0x80000210, 0, 0x86, 1},
      {"s_bitreplicate_b64_b32 s[4:5], s0", 0x80000005, 0, 0xc000000000000033, -1},
      {"s_pack_lh_b32_b16 s4, s0, s2", 0x11112222, 0x33334444, 0x33332222, -1},
      {"s_sext_i32_i8 s4, s0", 0x180, 0, 0xffffff80, -1},
      {"s_cmp_lt_i32 s0, s2", 0xffffffff, 0, 0, 1},
      {"s_cmp_lg_u64 s[0:1], s[2:3]", u64{1} << 32, 0, 0, 1},
      {"s_mov_b32 m0, 2\ns_nop 0\ns_movrels_b64 s[4:5], s[0:1]", 1, 0x500000006, 0x500000006, -1},
      {"s_mov_b32 m0, 3\ns_nop 0\ns_movreld_b32 s2, s0", 7, 0, u64{7} << 32, -1},
      {"s_mov_b32 s4, src_scc", 0, 0, 1, -1, true},
  });
  for (const std::string_view target : ten_targets) check(target, cases);
}

TEST(ScalarAlu, ExtendsShortNumbersByTheComparisonsType) {
  check("gfx942", std::to_array<Case>({{"s_cmpk_eq_u32 s0, 0xffff", 0xffff, 0, 0, 1},
                                       {"s_cmpk_eq_i32 s0, 0xffff", 0xffffffff, 0, 0, 1}}));
}

TEST(ScalarFloat, ComputesWhateverExecIs) {
  const auto bits = [](f32 value) { return std::bit_cast<u32>(value); };
  const auto cases = std::to_array<Case>({
      {"s_add_f32 s4, s0, s2", bits(1.5F), bits(2), bits(3.5F), -1},
      {"s_mov_b32 exec_lo, 0\ns_mul_f32 s4, s0, s2", bits(1.5F), bits(2), bits(3), -1},
      {"s_mov_b32 exec_lo, 6\ns_cvt_f32_u32 s4, exec_lo\ns_mov_b32 s5, exec_lo", 0, 0,
       u64{6} << 32 | bits(6), -1},
      {"s_fmac_f32 s4, s0, s2", bits(3), bits(2), bits(7), -1, false, bits(1)},
      {"s_fmamk_f32 s4, s0, 0x41200000, s2", bits(3), bits(2), bits(32), -1},
      {"s_cmp_lt_f32 s0, s2", bits(-1), bits(1), 0, 1},
      {"s_cmp_u_f16 s0, s2", 0x3c00, 0x4000, 0, 0, true},
      {"s_add_f16 s4, s0, s2", 0x12343c00, 0x4000, 0x4200, -1, false, 0xffffffff},
      {"s_cvt_hi_f32_f16 s4, s0", 0x40003c00, 0, bits(2), -1},
      {"s_round_mode 1\ns_add_f32 s4, s0, s2", bits(1), bits(1e-20F), bits(1) + 1, -1},
  });
  for (const std::string_view target : {"gfx1151", "gfx1201", "gfx1250"}) check(target, cases);
}

TEST(Exec, SavingInstructionsMaskLaterVectorOnes) {
  WaveRig rig("gfx942");
  rig.set_s64(0, 0x100000001);
  rig.run(
      "s_and_saveexec_b64 s[4:5], s[0:1]\nv_mov_b32 v1, 1\ns_xor_b64 exec, exec, s[4:5]\nv_mov_b32 "
      "v1, 2");
  EXPECT_EQ(rig.s64(4), ~u64{0});
  for (u32 lane = 0; lane < 64; ++lane) EXPECT_EQ(rig.v(1)[lane], lane % 32 == 0 ? 1U : 2U);
}

TEST(ControlFlow, LoopsAndCalls) {
  for (const std::string_view target : ten_targets) {
    WaveRig rig(target);
    rig.run(R"(s_call_b64 s[10:11], 2
               s_add_u32 s1, s0, 10
               s_endpgm
               s_add_u32 s0, s0, 1
               s_cmp_lt_u32 s0, 5
               s_cbranch_scc1 -3
               s_setpc_b64 s[10:11])");
    EXPECT_EQ(rig.s(1), 15U) << target;
  }
}

TEST(ControlFlow, TestsOnlyTheLowHalfOfAMaskInWave32) {
  for (const u32 lanes : {32, 64}) {
    WaveRig rig("gfx1100", lanes);
    rig.set_s64(sreg::vcc, u64{1} << 32);
    rig.run("s_cbranch_vccz 1\ns_mov_b32 s0, 1");
    EXPECT_EQ(rig.s(0), lanes == 64 ? 1U : 0U);
  }
}

TEST(ControlFlow, ForksAndJoins) {
  WaveRig rig("gfx942");
  rig.set_s64(20, 0xff);
  rig.run(R"(s_cbranch_i_fork s[20:21], 2
             v_mov_b32 v1, 1
             s_branch 1
             v_mov_b32 v1, 2
             s_cbranch_join s22)");
  for (u32 lane = 0; lane < 64; ++lane) EXPECT_EQ(rig.v(1)[lane], lane < 8 ? 2U : 1U);
}

TEST(ControlFlow, RunsASubvectorLoopOnceForEachHalf) {
  WaveRig rig("gfx1030", 64);
  rig.run(
      "s_subvector_loop_begin s0, 3\ns_add_u32 s1, s1, 1\nv_mov_b32 v1, s1\ns_subvector_loop_end "
      "s0, -3");
  EXPECT_EQ(rig.v(1)[0], 1U);
  EXPECT_EQ(rig.v(1)[63], 2U);
  EXPECT_EQ(rig.wave().exec(), ~u64{0});
}

TEST(Mode, FollowsAWriteFromARegister) {
  for (const u32 denormals : {0, 3}) {
    WaveRig rig("gfx942");
    rig.s(0) = denormals;
    rig.run(R"(s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0
               v_mul_f32 v1, 1.0, 5
               s_getreg_b32 s1, hwreg(HW_REG_MODE, 4, 4))");
    EXPECT_EQ(rig.v(1)[0], denormals == 0 ? 0U : 5U);
    EXPECT_EQ(rig.s(1), 12 + denormals);
  }
}

TEST(Mode, SkipsVectorInstructions) {
  WaveRig rig("gfx942");
  rig.s(0) = 4;
  rig.run("s_setvskip s0, 2\nv_mov_b32 v1, 1\ns_mov_b32 s1, 1\ns_setvskip 0, 0\nv_mov_b32 v2, 1");
  EXPECT_THAT((std::array{rig.v(1)[0], rig.s(1), rig.v(2)[0]}), ::testing::ElementsAre(0, 1, 1));
}

TEST(Mode, IndexesTheChosenOperands) {
  WaveRig rig("gfx942");
  for (u32 index = 0; index < 8; ++index) rig.fill(index, [&](u32) { return 10 * index; });
  rig.run(R"(s_set_gpr_idx_on 3, gpr_idx(SRC1,DST)
             v_add_u32 v10, v1, v2
             s_set_gpr_idx_idx 5
             v_writelane_b32 v10, 7, 1
             s_set_gpr_idx_off
             v_mov_b32 v10, v1)");
  EXPECT_EQ(rig.v(13)[0], 60U);
  EXPECT_EQ(rig.v(15)[1], 7U);
  EXPECT_EQ(rig.v(10)[0], 10U);
  EXPECT_THAT([&] { rig.run("s_set_gpr_idx_on 9, gpr_idx(DST)\nv_mov_b32 v250, 0"); },
              fails_with("index 9 leads past"));
}

TEST(Mode, ChoosesRegisterBanks) {
  WaveRig rig("gfx1250");
  rig.v(256 + 1)[0] = 3;
  rig.v(512 + 2)[0] = 4;
  rig.run(
      "s_set_vgpr_msb 0xc9\nv_add_nc_u32 v0, v1, v2\ns_getreg_b32 s0, hwreg(HW_REG_MODE, 12, 8)");
  EXPECT_EQ(rig.v(768)[0], 7U);
  EXPECT_EQ(rig.s(0), 0x27U);
}

TEST(Refusals, NameTheirReason) {
  WaveRig rig("gfx942");
  EXPECT_THAT([&] { rig.run("s_trap 2"); }, fails_with("trapped"));
  EXPECT_THAT([&] { rig.run("s_rfe_b64 s[0:1]"); }, fails_with("s_rfe_b64", "trap handler"));
  EXPECT_THAT([&] { rig.run("s_setpc_b64 s[0:1]"); }, fails_with("no code at 0x0"));
  EXPECT_THAT([&] { rig.run("s_mov_b32 m0, -1\ns_movreld_b32 s0, 1"); },
              fails_with("past the last"));
}

}  // namespace
}  // namespace rasm::testing
