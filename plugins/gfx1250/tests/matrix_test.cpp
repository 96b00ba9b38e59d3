// How k and the rows are numbered is a convention. What a kernel can observe is which registers'
// elements meet in a product, under which scale, and where the sum goes; these tests check that.
#include <gtest/gtest.h>

#include <bit>

#include "support/matrix_rig.hpp"

namespace rasm::testing {
namespace {

struct Item {
  MatrixType type;
  u32 lane;
  u32 index;
};

/// Makes one item of a lane the number 1.
void set_one(const MatrixOperand& operand, const Item& item) {
  const u32 width = bits_of(item.type);
  const u32 exponent = width == 8 ? 7 : 1;
  const u32 fraction_bits = width == 4 ? 1 : 3;
  const u64 bits = u64{exponent} << (fraction_bits + item.index * width % 32);
  operand.dword(item.index * width / 32)[item.lane] = static_cast<u32>(bits);
  operand.dword(item.index * width / 32 + 1)[item.lane] = static_cast<u32>(bits >> 32);
}

TEST(ScaledWmma, PairsItemsOfDifferentWidthsUnderTheRightScale) {
  using enum MatrixType;
  constexpr std::string_view by_32 = "v_wmma_scale_f32_16x16x128_f8f6f4";
  constexpr std::string_view by_16 = "v_wmma_scale16_f32_16x16x128_f8f6f4";
  struct Case {
    std::string_view row;
    Item a;
    Item b;
    int scale_byte;
  };
  for (const Case& test : std::initializer_list<Case>{
           {by_32, {fp6, 19, 0}, {fp6, 16, 0}, 1},
           {by_32, {fp4, 19, 0}, {fp4, 16, 0}, 1},
           {by_16, {fp6, 3, 16}, {fp6, 0, 16}, 1},
           {by_16, {fp4, 3, 32}, {fp4, 0, 32}, 4},
           {by_32, {fp6, 3, 16}, {fp8, 16, 0}, 0},
           {by_32, {fp4, 3, 31}, {fp8, 16, 15}, 0},
           {by_32, {fp4, 19, 0}, {fp8, 0, 16}, 1},
           {by_16, {fp4, 19, 16}, {fp8, 16, 16}, 3},
           {by_16, {fp8, 19, 0}, {fp8, 16, 0}, 1},
       }) {
    WaveRig rig("gfx1250");
    const MatrixRig gpu(rig, matrix_named(rig.target(), test.row, test.a.type, test.b.type));
    set_one(gpu.a, test.a);
    set_one(gpu.b, test.b);
    // Byte i of row 3's scales is 2 to the i.
    gpu.a_scales.dword(0)[3] = 0x8281807f;
    gpu.a_scales.dword(1)[3] = 0x86858483;
    gpu.b_scales.fill_with(127);
    gpu.run();
    EXPECT_EQ(std::bit_cast<float>(gpu.d.dword(3)[0]), 1 << test.scale_byte)
        << test.row << ", lane " << test.a.lane << ", item " << test.a.index;
  }
}

TEST(ScaledWmma, ThirtyTwoRowsAreTwoRunsOfRegistersWithOneRegisterOfScales) {
  struct Case {
    Item a;
    u32 scale_lane;
    u32 result_dword;
    u32 result_lane;
  };
  for (const Case& test : std::initializer_list<Case>{{{MatrixType::fp4, 0, 0}, 0, 0, 0},
                                                      {{MatrixType::fp4, 0, 64}, 16, 8, 0},
                                                      {{MatrixType::fp4, 24, 0}, 8, 0, 16},
                                                      {{MatrixType::fp4, 24, 67}, 24, 8, 16}}) {
    WaveRig rig("gfx1250");
    const MatrixRig gpu(rig, matrix_named(rig.target(), "v_wmma_scale_f32_32x16x128_f4"));
    set_one(gpu.a, test.a);
    gpu.b.fill_with(2);
    gpu.b_scales.fill_with(127);
    gpu.a_scales.fill_with(127);
    gpu.a_scales.dword(0)[test.scale_lane] = 0x82828282;
    gpu.run();
    EXPECT_EQ(std::bit_cast<f32>(gpu.d.dword(test.result_dword)[test.result_lane]), 8)
        << "lane " << test.a.lane << ", item " << test.a.index;
  }
}

}  // namespace
}  // namespace rasm::testing
