#include <gtest/gtest.h>

#include <bit>

#include "rasm/core/registry.hpp"
#include "support/matrix_rig.hpp"

namespace rasm::testing {
namespace {

const MatrixInstruction& matrix_of(std::string_view target, u32 wave_size, std::string_view row) {
  return matrix_named(find_target(target, {.wave_size = wave_size}), row);
}

TEST(WmmaLayout, Rdna3RepeatsAllOfKInEverySixteenLanes) {
  const MatrixInstruction& matrix = matrix_of("gfx1100", 32, "v_wmma_i32_16x16x16_iu8");
  EXPECT_EQ(place_of(matrix.a, 3, 0), "lane 3, dword 0, bit 0");
  EXPECT_EQ(place_of(matrix.a, 3, 15), "lane 3, dword 3, bit 24");
  EXPECT_EQ(matrix.a.copy_mask(), 16U);
  EXPECT_EQ(matrix_of("gfx1100", 64, "v_wmma_i32_16x16x16_iu8").a.copy_mask(), 48U);
}

TEST(WmmaLayout, Rdna3DealsResultRowsOutToTheLaneGroups) {
  const MatrixLayout& narrow = matrix_of("gfx1100", 32, "v_wmma_f32_16x16x16_f16").d;
  EXPECT_EQ(place_of(narrow, 0, 5), "lane 5, dword 0, bit 0");
  EXPECT_EQ(place_of(narrow, 1, 5), "lane 21, dword 0, bit 0");
  EXPECT_EQ(place_of(narrow, 2, 5), "lane 5, dword 1, bit 0");
  EXPECT_EQ(place_of(narrow, 15, 5), "lane 21, dword 7, bit 0");
  const MatrixLayout& wide = matrix_of("gfx1100", 64, "v_wmma_f32_16x16x16_f16").d;
  for (u32 row = 0; row < 4; ++row)
    EXPECT_EQ(wide.locate(row, 5), MatrixPlace{.lane = 16 * row + 5});
  EXPECT_EQ(place_of(wide, 15, 5), "lane 53, dword 3, bit 0");
}

TEST(WmmaLayout, Rdna4SplitsKOverFourLaneGroupsInWave64) {
  const MatrixInstruction& halves = matrix_of("gfx1201", 64, "v_wmma_f16_16x16x16_f16");
  const MatrixInstruction& bytes = matrix_of("gfx1201", 64, "v_wmma_f32_16x16x16_fp8_fp8");
  EXPECT_EQ(place_of(halves.a, 3, 8), "lane 35, dword 0, bit 0");
  EXPECT_EQ(place_of(bytes.a, 3, 15), "lane 51, dword 0, bit 24");
  EXPECT_EQ(place_of(bytes.d, 13, 5), "lane 53, dword 1, bit 0");
  EXPECT_EQ(place_of(halves.d, 13, 5), "lane 53, dword 0, bit 16");
}

TEST(SwmmacLayout, IsNotTheDenseOneInWave32) {
  const MatrixInstruction& halves = matrix_of("gfx1201", 32, "v_swmmac_f32_16x16x32_f16");
  EXPECT_EQ(place_of(halves.a, 3, 4), "lane 19, dword 0, bit 0");
  EXPECT_EQ(place_of(halves.a, 3, 9), "lane 3, dword 2, bit 16");
  EXPECT_EQ(place_of(halves.b, 10, 5), "lane 21, dword 1, bit 0");
  EXPECT_EQ(place_of(halves.selectors, 3, 4), "lane 19, dword 0, bit 0");
  const MatrixInstruction& bytes = matrix_of("gfx1201", 32, "v_swmmac_f32_16x16x32_fp8_fp8");
  EXPECT_EQ(place_of(bytes.a, 3, 9), "lane 19, dword 0, bit 8");
  EXPECT_EQ(place_of(bytes.b, 10, 5), "lane 5, dword 2, bit 16");
  EXPECT_EQ(place_of(bytes.selectors, 3, 8), "lane 19, dword 0, bit 0");
}

TEST(SwmmacLayout, UsesAllFourLaneGroupsInWave64) {
  const MatrixInstruction& halves = matrix_of("gfx1201", 64, "v_swmmac_f32_16x16x32_f16");
  EXPECT_EQ(place_of(halves.a, 3, 9), "lane 35, dword 0, bit 16");
  EXPECT_EQ(place_of(halves.b, 20, 5), "lane 37, dword 2, bit 0");
  EXPECT_EQ(place_of(halves.selectors, 3, 9), "lane 35, dword 0, bit 2");
  const MatrixInstruction& bytes = matrix_of("gfx1201", 64, "v_swmmac_f32_16x16x32_fp8_fp8");
  EXPECT_EQ(place_of(bytes.a, 3, 4), "lane 35, dword 0, bit 0");
  EXPECT_EQ(place_of(bytes.b, 10, 5), "lane 37, dword 0, bit 16");
  EXPECT_EQ(place_of(bytes.selectors, 3, 4), "lane 35, dword 0, bit 0");
}

TEST(Swmmac, MultipliesFp8AsTheExpandedMatrixWould) {
  WaveRig rig("gfx1201");
  const MatrixRig gpu(rig, matrix_named(rig.target(), "v_swmmac_f32_16x16x32_fp8_fp8"));
  // The codes of -2 to 2, and the six pairs of places in a group of four.
  constexpr u32 codes[] = {0xc0, 0xb8, 0, 0x38, 0x40};
  constexpr u32 pairs[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
  const auto a_at = [](u32 m, u32 term) { return (7 * m + 3 * term) % 5; };
  const auto b_at = [](u32 k, u32 n) { return (k * k + n) % 5; };
  const auto place = [&](u32 m, u32 term) { return pairs[(m + term / 2) % 6][term % 2]; };
  gpu.a.fill([&](u32 m, u32 term, u32) { return codes[a_at(m, term)]; });
  gpu.b.fill([&](u32 k, u32 n, u32) { return codes[b_at(k, n)]; });
  gpu.c.fill([](u32 m, u32 n, u32) { return std::bit_cast<u32>(static_cast<f32>(m * n)); });
  gpu.selectors.fill([&](u32 m, u32 term, u32) { return place(m, term); });
  gpu.run();

  for (u32 m = 0; m < 16; ++m) {
    std::array<i32, 32> expanded{};
    for (u32 term = 0; term < 16; ++term)
      expanded[term / 2 * 4 + place(m, term)] = a_at(m, term) - 2;
    for (u32 n = 0; n < 16; ++n) {
      i32 sum = m * n;
      for (u32 k = 0; k < 32; ++k) sum += expanded[k] * (static_cast<i32>(b_at(k, n)) - 2);
      ASSERT_EQ(std::bit_cast<f32>(static_cast<u32>(gpu.d.get(m, n))), sum) << m << ", " << n;
    }
  }
}

}  // namespace
}  // namespace rasm::testing
