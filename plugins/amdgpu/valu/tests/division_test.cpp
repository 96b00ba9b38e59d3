#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "reference.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

// What compilers emit for v[4:5] = v[0:1] / v[2:3].

constexpr std::string_view divide_f32 = R"(
    v_div_scale_f32 v6, s[0:1], v2, v2, v0
    v_div_scale_f32 v7, vcc, v0, v2, v0
    v_rcp_f32 v8, v6
    v_fma_f32 v9, -v6, v8, 1.0
    v_fmac_f32 v8, v9, v8
    v_mul_f32 v9, v7, v8
    v_fma_f32 v10, -v6, v9, v7
    v_fmac_f32 v9, v10, v8
    v_fma_f32 v6, -v6, v9, v7
    v_div_fmas_f32 v6, v6, v8, v9
    v_div_fixup_f32 v4, v6, v2, v0)";

constexpr std::string_view divide_f64 = R"(
    v_div_scale_f64 v[6:7], s[0:1], v[2:3], v[2:3], v[0:1]
    v_rcp_f64 v[8:9], v[6:7]
    v_div_scale_f64 v[10:11], vcc, v[0:1], v[2:3], v[0:1]
    v_fma_f64 v[12:13], -v[6:7], v[8:9], 1.0
    v_fmac_f64 v[8:9], v[8:9], v[12:13]
    v_fma_f64 v[12:13], -v[6:7], v[8:9], 1.0
    v_fmac_f64 v[8:9], v[8:9], v[12:13]
    v_mul_f64 v[12:13], v[10:11], v[8:9]
    v_fma_f64 v[6:7], -v[6:7], v[12:13], v[10:11]
    v_div_fmas_f64 v[6:7], v[6:7], v[8:9], v[12:13]
    v_div_fixup_f64 v[4:5], v[6:7], v[2:3], v[0:1])";

constexpr std::string_view divide_f16 = R"(
    v_cvt_f32_f16 v6, v0
    v_cvt_f32_f16 v7, v2
    v_rcp_f32 v8, v7
    v_mul_f32 v9, v6, v8
    v_fma_f32 v10, -v7, v9, v6
    v_fmac_f32 v9, v10, v8
    v_cvt_f16_f32 v9, v9
    v_div_fixup_f16 v4, v9, v2, v0)";

template <class T>
T from_bits(u64 bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
void expect_exact_quotients(std::string_view program) {
  WaveRig rig("gfx942");
  rig.load(program);
  std::mt19937_64 random(1);
  for (u32 round = 0; round < (long_mode() ? 300000 : 3000); ++round) {
    for (u32 lane = 0; lane < rig.lanes(); ++lane)
      for (const u32 row : {0, 2}) rig.set_v64(row, lane, random_value(type_of<T>, random));
    rig.run();
    for (u32 lane = 0; lane < rig.lanes(); ++lane) {
      const f64 numerator = from_bits<T>(rig.v64(0, lane));
      const f64 denominator = from_bits<T>(rig.v64(2, lane));
      const f64 wanted = static_cast<T>(numerator / denominator);
      const f64 got = from_bits<T>(rig.v64(4, lane));
      ASSERT_TRUE(std::isnan(wanted) ? std::isnan(got)
                                     : std::bit_cast<u64>(got) == std::bit_cast<u64>(wanted))
          << std::hexfloat << numerator << " / " << denominator << " gave " << got << ", not "
          << wanted;
    }
  }
}

TEST(VectorDivision, RoundsF16Correctly) { expect_exact_quotients<Binary16>(divide_f16); }
TEST(VectorDivision, RoundsF32Correctly) { expect_exact_quotients<f32>(divide_f32); }
TEST(VectorDivision, RoundsF64Correctly) { expect_exact_quotients<f64>(divide_f64); }

/// The host's sine has its own table of 2/π.
TEST(VectorDivision, SegmentsOfTwoOverPiReduceAnyAngle) {
  WaveRig rig("gfx942");
  rig.load(R"(v_trig_preop_f64 v[2:3], v[0:1], 0
              v_trig_preop_f64 v[4:5], v[0:1], 1
              v_trig_preop_f64 v[6:7], v[0:1], 2)");
  for (i32 exponent = 0; exponent < 1024; ++exponent) {
    const f64 angle = std::ldexp(std::numbers::sqrt2, exponent);
    rig.set_v64(0, 0, std::bit_cast<u64>(angle));
    rig.run();
    const f64 scaled = exponent >= 945 ? std::ldexp(angle, -128) : angle;
    f64 quarters = 0;
    for (const u32 row : {2, 4, 6}) {
      const f64 segment = from_bits<f64>(rig.v64(row, 0));
      const f64 product = scaled * segment;
      quarters += std::fmod(product, 4) + std::fmod(std::fma(scaled, segment, -product), 4);
    }
    ASSERT_NEAR(std::sin(quarters * std::numbers::pi / 2), std::sin(angle), 1e-13) << exponent;
  }
}

}  // namespace
}  // namespace rasm::testing
