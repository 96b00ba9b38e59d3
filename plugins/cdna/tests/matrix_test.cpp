#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "rasm/core/registry.hpp"
#include "support/matchers.hpp"
#include "support/matrix_rig.hpp"

namespace rasm::testing {
namespace {

constexpr u32 bits(f32 value) { return std::bit_cast<u32>(value); }

TEST(MfmaLayout, FourByFourBlocksLieSideBySide) {
  const MatrixInstruction& matrix = matrix_named(find_target("gfx90a"), "v_mfma_f32_4x4x4_16b_f16");
  EXPECT_EQ(place_of(matrix.a, 2, 0), "lane 2, dword 0, bit 0");
  EXPECT_EQ(place_of(matrix.a, 2, 3, 5), "lane 22, dword 1, bit 16");
  EXPECT_EQ(place_of(matrix.d, 2, 1), "lane 1, dword 2, bit 0");
}

TEST(MfmaLayout, NeighbouringKShareARegister) {
  const MatrixInstruction& matrix = matrix_named(find_target("gfx942"), "v_mfma_f32_16x16x16_f16");
  EXPECT_EQ(place_of(matrix.a, 0, 0), "lane 0, dword 0, bit 0");
  EXPECT_EQ(place_of(matrix.a, 0, 1), "lane 0, dword 0, bit 16");
  EXPECT_EQ(place_of(matrix.a, 0, 4), "lane 16, dword 0, bit 0");
}

TEST(MfmaLayout, EightRegistersOfBytesAreTwoRunsOfK) {
  const Target& target = find_target("gfx950");
  const MatrixInstruction& mixed =
      matrix_named(target, "v_mfma_f32_16x16x128_f8f6f4", MatrixType::fp8, MatrixType::fp6);
  EXPECT_EQ(place_of(mixed.a, 1, 64 + 16), "lane 17, dword 4, bit 0");
  EXPECT_EQ(place_of(mixed.b, 64 + 5, 1), "lane 33, dword 0, bit 30");
  const MatrixInstruction& sparse = matrix_named(target, "v_smfmac_i32_32x32x64_i8");
  EXPECT_EQ(place_of(sparse.b, 52, 17), "lane 49, dword 5, bit 0");
}

TEST(Mfma, ReadsFp8AsTheConversionsDo) {
  // 0x40 is 1 in the FNUZ formats and 2 in the OCP ones.
  for (const auto& [target, size] : {std::pair{"gfx942", 1.0F}, {"gfx950", 2.0F}}) {
    for (const std::string type : {"fp8", "bf8"}) {
      WaveRig rig(target);
      const std::string row = "v_mfma_f32_16x16x32_" + type;
      const MatrixRig gpu(rig, matrix_named(rig.target(), row + "_fp8"));
      gpu.a.fill([](u32 m, u32 k, u32) { return k == 0 ? 0x40 + m % 2 * 0x80 : 0; });
      gpu.b.fill_with(size == 1 ? 0x40 : 0x38);
      rig.run(gpu.text() + "\nv_cvt_f32_" + type + " v110, v0");
      for (u32 m = 0; m < 16; ++m) {
        EXPECT_EQ(rig.v(110)[m], bits(m % 2 == 0 ? size : -size)) << target << ' ' << type;
        EXPECT_EQ(gpu.d.get(m, 3), rig.v(110)[m]) << target << ' ' << type;
      }
    }
  }
}

TEST(Mfma, TakesCFromAConstantOrFromEitherRegisterFile) {
  WaveRig rig("gfx942");
  std::ranges::fill(rig.v(4), 100);
  std::ranges::fill(rig.a(4), 200);
  std::ranges::fill(rig.v(0), 0x01010101);
  std::ranges::fill(rig.a(0), 0x02020202);
  rig.run(R"(v_mfma_i32_4x4x4_16b_i8 v[8:11], v0, v0, 42
             v_mfma_i32_4x4x4_16b_i8 v[12:15], v0, a0, v[4:7]
             v_mfma_i32_4x4x4_16b_i8 a[8:11], a0, a0, a[4:7])");
  EXPECT_EQ(rig.v(11)[63], 4U + 42);
  EXPECT_EQ(rig.v(12)[0], 8U + 100);
  EXPECT_EQ(rig.a(8)[0], 16U + 200);
}

TEST(Mfma, RefusesScalarsWhereItReadsRows) {
  WaveRig rig("gfx942");
  for (const char* text : {"v_mfma_i32_4x4x4_16b_i8 v[8:11], s12, v0, 0 unchecked",
                           "v_mfma_i32_4x4x4_16b_i8 v[8:11], v0, m0, 0 unchecked",
                           "v_smfmac_i32_32x32x32_i8 v[0:15], v[16:17], v[20:23], s0 unchecked"})
    EXPECT_THAT([&] { rig.run(text); }, fails_with("sparse indices must be in vector registers"));
}

}  // namespace
}  // namespace rasm::testing
