// Which part of a register each conversion and dot product reads and writes, worked out by hand.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

/// v0 starts as 0x11223344.
struct Case {
  std::string_view target;
  std::string_view text;
  std::array<u32, 3> sources;  ///< v1 to v3.
  u32 result;
};

void expect_all(std::initializer_list<Case> cases) {
  for (const Case& test : cases) {
    WaveRig rig(test.target);
    std::ranges::fill(rig.v(0), 0x11223344);
    for (u32 at = 0; at < test.sources.size(); ++at)
      std::ranges::fill(rig.v(1 + at), test.sources[at]);
    rig.set_exec(0xfffffffd);
    rig.run(test.text);
    EXPECT_EQ(fmt::format("{:#x}", rig.v(0)[0]), fmt::format("{:#x}", test.result)) << test.text;
    EXPECT_EQ(rig.v(0)[1], 0x11223344U) << test.text;
  }
}

constexpr u32 bits(f32 value) { return std::bit_cast<u32>(value); }

/// 1, 2, 3 and 4 in OCP fp8.
constexpr u32 four_bytes = 0x48444038;

// clang-format off
TEST(NarrowConversions, ReadTheSelectedPart) {
  expect_all({
      {"gfx950", "v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2", {four_bytes}, bits(3)},
      {"gfx942", "v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2", {four_bytes}, bits(1.5)},
      {"gfx950", "v_cvt_pk_f32_fp8_sdwa v[0:1], v2 src0_sel:WORD_1", {0, four_bytes}, bits(3)},
      {"gfx950", "v_cvt_scalef32_f32_fp8 v0, v1, 2.0 op_sel:[1,0,0]", {four_bytes}, bits(4)},
      {"gfx950", "v_cvt_scalef32_f32_fp8 v0, v1, 2.0 op_sel:[0,1,0]", {four_bytes}, bits(6)},
      {"gfx950", "v_cvt_scalef32_f16_fp8 v0, v1, 1.0 op_sel:[1,1,1]", {four_bytes}, 0x44003344},
      {"gfx950", "v_cvt_scalef32_pk_bf16_fp8 v0, v1, 1.0 op_sel:[1,0,0]", {four_bytes}, 0x40804040},
      {"gfx950", "v_cvt_scalef32_pk_f16_fp4 v0, v1, 1.0 op_sel:[0,1,0]", {0x00c20000}, 0xc0003c00},
      {"gfx1201", "v_cvt_f32_fp8 v0, v1 byte_sel:1", {four_bytes}, bits(2)},
      {"gfx1201", "v_cvt_f32_fp8 v0, v1 byte_sel:2", {four_bytes}, bits(3)},
      {"gfx1201", "v_cvt_pk_f32_fp8_e64 v[0:1], v2 op_sel:[1,0]", {0, four_bytes}, bits(3)},
      {"gfx1250", "v_cvt_f16_fp8 v0, v1 byte_sel:3", {four_bytes}, 0x11224400},
      {"gfx1250", "v_cvt_pk_f16_fp8_e64 v0, v1 op_sel:[1,0]", {four_bytes}, 0x44004200},
  });
}

TEST(NarrowConversions, WriteTheSelectedPartAndKeepTheRest) {
  expect_all({
      {"gfx950", "v_cvt_pk_fp8_f32 v0, v1, -v2", {bits(1), bits(2)}, 0x1122c038},
      {"gfx950", "v_cvt_pk_fp8_f32 v0, |v1|, v2 op_sel:[0,0,1]", {bits(-1), bits(2)}, 0x40383344},
      {"gfx950", "v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]", {bits(1)}, 0x11223844},
      {"gfx950", "v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,0,1]", {bits(1)}, 0x11383344},
      {"gfx950", "v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 2.0 op_sel:[0,0,1,1]", {bits(2), bits(12)}, 0x72223344},
      {"gfx950", "v_cvt_scalef32_pk_fp4_f16 v0, v1, 1.0 op_sel:[0,0,1,0]", {0x46003c00}, 0x11227244},
      {"gfx950", "v_cvt_scalef32_pk_fp8_f16 v0, -v1, 1.0 op_sel:[0,0,1]", {0x40003c00}, 0xc0b83344},
      {"gfx950", "v_cvt_sr_bf16_f32 v0, v1, v2 op_sel:[0,0,1]", {0x3f808000, 0x80000000}, 0x3f813344},
      {"gfx1201", "v_cvt_sr_bf8_f32 v0, v1, v2 byte_sel:1", {bits(1)}, 0x11223c44},
      {"gfx1201", "v_cvt_sr_bf8_f32 v0, v1, v2 byte_sel:2", {bits(1)}, 0x113c3344},
      {"gfx1201", "v_cvt_sr_bf8_f32_e64_dpp v0, v1, v2 byte_sel:3 row_shr:1", {bits(1)}, 0x11223344},
      {"gfx1201", "v_cvt_sr_bf8_f32_e64_dpp v0, v1, v2 byte_sel:3 row_shl:2", {bits(1)}, 0x3c223344},
  });
}

TEST(NarrowConversions, ClampAsksForE5m3) {
  expect_all({
      {"gfx1250", "v_cvt_f32_fp8 v0, v1 clamp", {0xfe}, bits(114688)},
      {"gfx1250", "v_cvt_f32_fp8 v0, v1 clamp", {0x01}, bits(0x1p-17)},
      {"gfx1250", "v_cvt_f32_fp8 v0, v1 clamp", {0xff}, 0xffc00000},
      {"gfx1250", "v_cvt_pk_fp8_f32 v0, v1, v2 clamp", {bits(1.125), bits(1e6)}, 0x1122ff79},
      {"gfx1250", "v_cvt_sr_fp8_f32 v0, v1, v2 clamp", {bits(1.0625), 0x80000000}, 0x11223379},
  });
}

TEST(DotProducts, ApplyModifiersToEachHalf) {
  // (1, 2) and (3, 4).
  constexpr u32 a = 0x40003c00;
  constexpr u32 b = 0x44004200;
  expect_all({
      {"gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3", {a, b, bits(20)}, bits(31)},
      {"gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3 neg_lo:[1,0,0]", {a, b, bits(20)}, bits(25)},
      {"gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3 neg_lo:[0,0,1] neg_hi:[0,1,0]", {a, b, bits(20)}, bits(-25)},
      {"gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[0,1,1]", {a, b}, bits(10)},
      {"gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3 clamp", {a, b}, bits(1)},
      {"gfx1030", "v_dot2_i32_i16 v0, v1, v2, v3 op_sel_hi:[0,1,1]", {0x00020001, 0x00040003}, 7},
      {"gfx1100", "v_dot2_f32_bf16 v0, v1, v2, v3", {0x40003f80, 0x40804040, bits(20)}, bits(31)},
      {"gfx1100", "v_dot2acc_f32_f16 v0, 2.0, v2", {0, b}, bits(14)},
      {"gfx950", "v_dot2c_f32_bf16_e64 v0, |v1|, v2", {0x40003f80, 0x40804040}, bits(-5)},
      {"gfx1100", "v_dot2_f16_f16 v0, -v1, v2, v3", {a, b, 0x3c00}, 0x1122c900},
      {"gfx1100", "v_dot2_bf16_bf16 v0, v1, 1.0, v3 op_sel:[0,0,1,1]", {0x40003f80, 0, 0x3f800000}, 0x40803344},
      {"gfx1201", "v_dot4_f32_fp8_bf8 v0, v1, v2, v3 neg_lo:[0,0,1]", {four_bytes, 0x403c3c3c, bits(4)}, bits(10)},
      {"gfx1201", "v_dot4_f32_bf8_fp8 v0, v2, v1, v3 neg_hi:[0,0,1]", {four_bytes, 0x403c3c3c, bits(-4)}, bits(18)},
      {"gfx1201", "v_dot4_f32_fp8_fp8 v0, v1, v1, 0", {four_bytes}, bits(30)},
      {"gfx1201", "v_dot4_f32_bf8_bf8 v0, v1, v1, 0", {0x403c3c3c}, bits(7)},
  });
}

TEST(DotProducts, FlushDenormalsWhereTheManualSays) {
  expect_all({
      {"gfx942", "v_dot2_f32_f16 v0, v1, v2, v3", {0x0001, 0x3c00, 5}, 0},
      {"gfx1100", "v_dot2_f32_f16 v0, v1, v2, v3", {0x0001, 0x3c00}, bits(0x1p-24)},
      {"gfx1100", "v_dot2_f16_f16 v0, v1, v2, v3", {0x0001, 0x3c00}, 0x11220001},
      {"gfx1100", "v_dot2_bf16_bf16 v0, v1, v2, v3", {0x0001, 0x3f80, 0x0001}, 0x11220000},
  });
}
// clang-format on

TEST(NarrowConversions, ScaleSelChoosesLanesAndBytes) {
  struct Selection {
    std::string_view text;
    u32 scale_sel;
    u32 first_lane;
    std::array<u32, 2> bytes;
  };
  constexpr std::string_view fp4 = "v_cvt_scale_pk8_f32_fp4 v[8:15], v0";
  constexpr std::string_view fp8 = "v_cvt_scale_pk8_f32_fp8 v[8:15], v[2:3]";
  WaveRig rig("gfx1250");
  std::ranges::fill(rig.v(0), 2);
  std::ranges::fill(rig.v(2), 0x38);
  rig.fill(4, [](u32 lane) { return 0x43424140 + 0x04040404 * lane; });
  for (const Selection& test : std::initializer_list<Selection>{{fp4, 0, 0, {0, 1}},
                                                                {fp4, 3, 16, {2, 3}},
                                                                {fp4, 4, 0, {0, 2}},
                                                                {fp4, 7, 16, {1, 3}},
                                                                {fp8, 1, 16, {0, 0}},
                                                                {fp8, 2, 0, {2, 2}},
                                                                {fp8, 4, 0, {1, 1}},
                                                                {fp8, 8, 0, {0, 1}}}) {
    rig.run(fmt::format("{}, v4 scale_sel:{}", test.text, test.scale_sel));
    for (const u32 lane : {3, 21}) {
      EXPECT_EQ(rig.v(8)[lane] >> 23,
                0x40 + 4 * (test.first_lane + lane % 16) + test.bytes[lane / 16])
          << test.text << " scale_sel:" << test.scale_sel;
    }
  }
}

struct IntegerDot {
  std::string_view target;
  std::string_view text;
  u32 width;
  bool a_signed;
  bool b_signed;
  bool sum_signed;
};

i64 integer_dot(const IntegerDot& dot, u32 a, u32 b, u32 addend) {
  const auto number = [](u32 word, u32 first, u32 width, bool is_signed) -> i64 {
    return is_signed ? sign_extend(word >> first, width) : bit_field(word, first, width);
  };
  i64 sum = number(addend, 0, 32, dot.sum_signed);
  for (u32 bit = 0; bit < 32; bit += dot.width)
    sum += number(a, bit, dot.width, dot.a_signed) * number(b, bit, dot.width, dot.b_signed);
  return sum;
}

TEST(DotProducts, IntegerOnesWrapOrSaturate) {
  const IntegerDot dots[] = {
      {"gfx908", "v_dot2_i32_i16 v0, v1, v2, v0", 16, true, true, true},
      {"gfx908", "v_dot2_u32_u16 v0, v1, v2, v0", 16, false, false, false},
      {"gfx908", "v_dot4_i32_i8 v0, v1, v2, v0", 8, true, true, true},
      {"gfx908", "v_dot4_u32_u8 v0, v1, v2, v0", 8, false, false, false},
      {"gfx908", "v_dot8_i32_i4 v0, v1, v2, v0", 4, true, true, true},
      {"gfx908", "v_dot8_u32_u4 v0, v1, v2, v0", 4, false, false, false},
      {"gfx908", "v_dot2c_i32_i16 v0, v1, v2", 16, true, true, true},
      {"gfx908", "v_dot4c_i32_i8 v0, v1, v2", 8, true, true, true},
      {"gfx908", "v_dot8c_i32_i4 v0, v1, v2", 4, true, true, true},
      {"gfx1250", "v_dot4_i32_iu8 v0, v1, v2, v0", 8, false, false, true},
      {"gfx1250", "v_dot4_i32_iu8 v0, v1, v2, v0 neg_lo:[1,0,0]", 8, true, false, true},
      {"gfx1100", "v_dot8_i32_iu4 v0, v1, v2, v0 neg_lo:[0,1,0]", 4, false, true, true},
      {"gfx1100", "v_dot8_i32_iu4 v0, v1, v2, v0 neg_lo:[1,1,0]", 4, true, true, true},
  };
  std::mt19937 random(5);
  for (const IntegerDot& dot : dots) {
    for (const bool clamp : {false, true}) {
      WaveRig rig(dot.target);
      const auto addend = [](u32 lane) { return (lane % 2 << 31) + lane - 16; };
      rig.fill(0, addend);
      for (const u32 source : {1, 2}) rig.fill(source, [&](u32) { return random(); });
      rig.run(std::string(dot.text) + (clamp ? " clamp" : ""));
      const i64 lowest = dot.sum_signed ? -(i64{1} << 31) : 0;
      for (u32 lane = 0; lane < rig.lanes(); ++lane) {
        const i64 sum = integer_dot(dot, rig.v(1)[lane], rig.v(2)[lane], addend(lane));
        const i64 wanted = clamp ? std::clamp<i64>(sum, lowest, lowest + 0xffffffff) : sum;
        ASSERT_EQ(rig.v(0)[lane], static_cast<u32>(wanted)) << dot.text << ", clamp " << clamp;
      }
    }
  }
}

TEST(Prng, StepsAShiftRegister) {
  expect_all({{"gfx950", "v_prng_b32 v0, v1", {0x40000001}, 0x80000002},
              {"gfx1250", "v_prng_b32 v0, v1", {0x80000002}, 0xc1}});
}

}  // namespace
}  // namespace rasm::testing
