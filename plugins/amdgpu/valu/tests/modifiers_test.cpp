#include <fmt/core.h>

#include <bit>
#include <cfenv>

#include "support/lane_cases.hpp"

namespace rasm::testing {
namespace {

constexpr u32 bits(f32 value) { return std::bit_cast<u32>(value); }

constexpr u32 infinity = 0x7f800000;
constexpr u32 default_nan = 0xffc00000;
constexpr u32 quiet_nan = 0x7fc00123;
constexpr u32 signaling_nan = 0x7f800456;
constexpr u32 quieted_nan = 0x7fc00456;

TEST(VectorModifiers, OmodWorksOnlyWithoutIeeeModeAndDenormalsBeforeRdna4) {
  WaveRig rig("gfx942");
  for (const bool ieee : {false, true}) {
    for (const u32 denormals : {0, 3}) {
      rig.descriptor.ieee_mode = ieee;
      rig.descriptor.denorm_mode_32 = denormals;
      expect_results(
          rig,
          {{"v_add_f32 v0, v1, 1.0 mul:4", {0, bits(2)}, bits(ieee || denormals != 0 ? 3 : 12)}});
    }
  }
}

TEST(VectorModifiers, OmodFlushesItsResultToPositiveZeroAndComesBeforeClamp) {
  expect_results(
      "gfx1201",
      {
          {"v_mul_f32 v0, v1, 1.0 mul:2", {0, bits(3)}, bits(6)},
          {"v_mul_f32 v0, v1, 1.0 div:2", {0, bits(-0x1p-126F)}, 0},
          {"v_mul_f32 v0, v1, 1.0 mul:2", {0, bits(-0.0F)}, 0},
          {"v_mul_f32 v0, v1, 1.0 clamp div:2", {0, bits(1.5)}, bits(0.75)},
          {"v_mul_f16 v0.h, v1.l, 1.0 mul:4", {7, 0x3c00}, 0x44000007},
          {"v_mul_f16 v0.l, v1.l, 1.0 div:2", {0, 0x8400}, 0},
          {"v_mul_f64 v[0:1], v[0:1], 1.0 mul:2\n v_mov_b32 v0, v1", {0, 0x3ff00000}, 0x40000000},
      });
}

TEST(VectorModifiers, ClampKeepsFloatsWithinZeroAndOne) {
  WaveRig rig("gfx1030");
  expect_results(
      rig,
      {
          {"v_add_f32 v0, v1, 0 clamp", {0, bits(0.25)}, bits(0.25)},
          {"v_add_f32 v0, v1, 0 clamp", {0, infinity}, bits(1)},
          {"v_add_f32 v0, v1, 0 clamp", {0, bits(-3)}, 0},
          {"v_add_f32 v0, v1, 0 clamp", {0, quiet_nan}, 0},
          {"v_pk_add_f16 v0, v1, 0 clamp", {0, 0x4400b800}, 0x3c000000},
          {"v_fma_mixhi_f16 v0, v1, 1.0, 0 clamp", {0x4400, bits(5)}, 0x3c004400},
          {"v_add_f64 v[0:1], v[0:1], 0 clamp\n v_or_b32 v0, v0, v1", {1, 0x3ff00000}, 0x3ff00000},
      });
  rig.descriptor.dx10_clamp = false;
  expect_results(rig, {{"v_add_f32 v0, v1, 0 clamp", {0, quiet_nan}, quiet_nan}});
}

TEST(VectorModifiers, SignsOfConstantsAndScalarsChangeToo) {
  expect_results("gfx1030",
                 {
                     {"v_mul_f32_e64 v0, neg(2.0), |-4.0|", {}, bits(-8)},
                     {"s_mov_b32 s0, -2.0\n v_mul_f32_e64 v0, -|s0|, -s0", {}, bits(-4)},
                     {"v_add_f64 v[0:1], neg(0.5), 0\n v_mov_b32 v0, v1", {}, 0xbfe00000},
                     {"v_add_f16_e64 v0, neg(0x4200), 0", {0}, 0xc200},
                 });
}

TEST(VectorModifiers, MixedSourcesAreHalvesOrWholeFloats) {
  for (const std::string_view target : {"gfx908", "gfx942", "gfx1030", "gfx1201"}) {
    expect_results(
        target,
        {
            {"v_fma_mix_f32 v0, v1, v1, v2 op_sel:[0,1,0] op_sel_hi:[1,1,0]",
             {0, 0x42004000, bits(1)},
             bits(7)},
            {"v_fma_mix_f32 v0, -v1, |v1|, -v2 op_sel:[0,1,0] op_sel_hi:[1,1,0]",
             {0, 0xc2004000, bits(1)},
             bits(-7)},
            {"v_fma_mix_f32 v0, v1, 2.0, 1.0 op_sel_hi:[0,1,0]", {0, bits(3)}, bits(7)},
            {"v_fma_mixlo_f16 v0, v1, 1.0, 0", {0xdead0000, bits(1 + 0x1.8p-10F)}, 0xdead3c02},
        });
  }
}

TEST(VectorModifiers, OverflowModeKeepsFiniteResultsFinite) {
  WaveRig rig("gfx1250");
  rig.descriptor.fp16_overflow = true;
  expect_results(rig, {
                          {"v_pk_add_f16 v0, v1, v1", {0, 0xfbff7c00}, 0xfbff7c00},
                          {"v_pk_fma_f16 v0, v1, v1, v1", {0, 0x60006000}, 0x7bff7bff},
                          {"v_pk_mul_bf16 v0, v1, v1", {0, 0x7f007f80}, 0x7f7f7f80},
                          {"v_pk_fma_bf16 v0, v1, v1, v1", {0, 0x7f007f80}, 0x7f7f7f80},
                          {"v_cvt_f16_f32 v0.l, v1", {0, bits(-1e9)}, 0xfbff},
                          {"v_cvt_pk_f16_f32 v0, v1, v2", {0, bits(1e9), infinity}, 0x7c007bff},
                          {"v_exp_f16 v0.l, v1.l", {0, 0x7000}, 0x7bff},
                          {"v_ldexp_f16 v0.l, v1.l, 0x7000", {0, 0x3c00}, 0x7bff},
                          {"v_rcp_f16 v0.l, v1.l", {0, 0}, 0x7c00},
                      });
}

TEST(VectorNans, TheFirstSourceNanComesOutOrElseTheNegativeDefault) {
  WaveRig rig("gfx1030");
  expect_results(
      rig, {
               {"v_add_f32 v0, v1, v2", {0, quiet_nan, signaling_nan}, quiet_nan},
               {"v_mul_f32 v0, v2, v1", {0, quiet_nan, signaling_nan}, quieted_nan},
               {"v_sub_f32 v0, 1.0, v1", {0, quiet_nan}, quiet_nan | 0x80000000},
               {"v_sub_f32 v0, v1, v1", {0, infinity}, default_nan},
               {"v_fma_f32 v0, 1.0, v2, v1", {0, quiet_nan, signaling_nan}, quieted_nan},
               {"v_fma_f32 v0, 0, v1, v2", {0, infinity, quiet_nan}, default_nan},
               {"v_sqrt_f32 v0, -1.0", {}, default_nan},
               {"v_log_f32 v0, -1.0", {}, default_nan},
               {"v_sin_f16 v0, v1", {0, 0x7c00}, 0xfe00},
               {"v_cvt_f16_f32 v0, v1", {0, 0x7f802000}, 0x7e01},
               {"v_max_f32 v0, v1, v2", {0, bits(1), signaling_nan}, quieted_nan},
               {"v_div_fixup_f32 v0, 1.0, v1, v2", {0, quiet_nan, signaling_nan}, quieted_nan},
           });
  rig.descriptor.ieee_mode = false;
  expect_results(rig, {
                          {"v_add_f32 v0, 1.0, v1", {0, signaling_nan}, signaling_nan},
                          {"v_max_f32 v0, v1, v2", {0, bits(1), signaling_nan}, bits(1)},
                      });
}

TEST(VectorAlu, DirectedRoundingEndsWithItsInstruction) {
  WaveRig rig("gfx942");
  rig.descriptor.round_mode_32 = 1;
  expect_results(rig, {{"v_add_f32 v0, 1.0, v1", {0, bits(1e-20)}, bits(1) + 1},
                       {"v_add_f16 v0, 1.0, v1", {0, 1}, 0x3c00}});
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

/// With these sources, each byte of the result is the truth table itself.
TEST(VectorAlu, BitopHasEveryTruthTable) {
  WaveRig rig("gfx950");
  for (u32 table = 0; table < 256; ++table) {
    const std::string wide = fmt::format("v_bitop3_b32 v0, v1, v2, v3 bitop3:{}", table);
    const std::string half = fmt::format("v_bitop3_b16 v0, v1, v2, v3 bitop3:{}", table);
    const std::vector<u32> sources{0, 0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa};
    expect_results(rig, {{wide, sources, table * 0x01010101}, {half, sources, table * 0x0101}});
  }
}

TEST(VectorAlu, CubeOperationsProjectOntoTheLongestAxis) {
  struct Face {
    std::array<f32, 3> point;
    std::array<f32, 4> id_s_t_major;
  };
  WaveRig rig("gfx942");
  for (const Face& face : {Face{{4, 1, 2}, {0, -2, -1, 8}},
                           {{-4, 1, 2}, {1, 2, -1, -8}},
                           {{1, 4, 2}, {2, 1, 2, 8}},
                           {{1, -4, 2}, {3, 1, -2, -8}},
                           {{4, 4, 4}, {4, 4, -4, 8}},
                           {{1, 2, -4}, {5, -1, -2, -8}}}) {
    for (u32 at = 0; const char* name : {"id", "sc", "tc", "ma"}) {
      const std::string text = fmt::format("v_cube{}_f32 v0, v1, v2, v3", name);
      expect_results(rig, {{text,
                            {0, bits(face.point[0]), bits(face.point[1]), bits(face.point[2])},
                            bits(face.id_s_t_major.at(at++))}});
    }
  }
}

TEST(VectorAlu, SwapAndLightingMultiply) {
  expect_results("gfx1030", {
                                {"v_swap_b32 v0, v1\n v_lshl_or_b32 v0, v0, 4, v1", {1, 2}, 0x21},
                                {"v_mullit_f32 v0, 2.0, 4.0, 1.0", {}, bits(8)},
                                {"v_mullit_f32 v0, 2.0, 4.0, 0", {}, 0xff7fffff},
                            });
}

}  // namespace
}  // namespace rasm::testing
