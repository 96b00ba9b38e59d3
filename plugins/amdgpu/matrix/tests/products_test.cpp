// Runs matrix instructions on random operands, against three plain loops on the host.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "reference.hpp"
#include "support/matchers.hpp"
#include "support/matrix_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

/// An operand's values on the host.
struct Values {
  Values() = default;
  explicit Values(const MatrixOperand& operand) : layout(operand.layout()) {
    for (u32 at = 0; at < u32{layout.blocks} * layout.rows * layout.columns; ++at) {
      const u64 code = operand.get(at / layout.columns % layout.rows, at % layout.columns,
                                   at / layout.columns / layout.rows);
      const bool is_number = layout.type != MatrixType::selector;
      all.push_back(is_number ? value_of_code(layout.type, code) : static_cast<f64>(code));
    }
  }

  f64& operator()(u32 row, u32 column, u32 block = 0) {
    return all[(block * layout.rows + row) * layout.columns + column];
  }

  /// Replaces each element by `value_at(old values, row, column, block)`.
  void change(const std::function<f64(Values&, u32, u32, u32)>& value_at) {
    Values old = *this;
    for (u32 at = 0; at < all.size(); ++at) {
      all[at] = value_at(old, at / layout.columns % layout.rows, at % layout.columns,
                         at / layout.columns / layout.rows);
    }
  }
  void change(f64 (*function)(f64)) {
    for (f64& value : all) value = function(value);
  }

  MatrixLayout layout;
  std::vector<f64> all;
};

f64 negated(f64 value) { return -value; }
f64 absolute(f64 value) { return std::abs(value); }

/// One instruction with random operands, and the host's copy of them, which a test may change to
/// say what a modifier should do.
class Trial {
 public:
  Trial(WaveRig& rig, const MatrixInstruction& matrix) : gpu(rig, matrix) {
    // Whatever a layout does not name must make no difference.
    for (u32 index = 0; index < 106; ++index) rig.fill(index, [&](u32) { return random_(); });
    for (const MatrixOperand& operand : {gpu.a, gpu.b, gpu.c, gpu.a_scales, gpu.b_scales})
      randomise(operand);
    read();
  }
  Trial(WaveRig& rig, std::string_view row) : Trial(rig, matrix_named(rig.target(), row)) {}

  void randomise(const MatrixOperand& operand) {
    operand.fill([&](u32, u32, u32) { return random_code(operand.layout().type); });
  }

  void read() {
    a = Values(gpu.a);
    b = Values(gpu.b);
    c = Values(gpu.c);
    selectors = Values(gpu.selectors);
    a_scales = Values(gpu.a_scales);
    b_scales = Values(gpu.b_scales);
  }

  void expect_result(const std::string& text, const MatrixOperand& d) {
    gpu.rig.run(text);
    const MatrixInstruction& matrix = gpu.matrix;
    for (u32 at = 0; at < c.all.size(); ++at) {
      const u32 block = at / matrix.n / matrix.m;
      const u32 row = at / matrix.n % matrix.m;
      const u32 column = at % matrix.n;
      ASSERT_EQ(d.get(row, column, block), code_of_value(matrix.d.type, sum(row, column, block)))
          << gpu.rig.target().name() << " wave" << gpu.rig.lanes() << ": " << text << "\nblock "
          << block << ", row " << row << ", column " << column;
    }
  }
  void expect_result(std::string_view modifiers = "") { expect_result(gpu.text(modifiers), gpu.d); }

  MatrixRig gpu;
  Values a, b, c, selectors, a_scales, b_scales;

 private:
  u64 random_code(MatrixType type) {
    if (type == MatrixType::scale) return 120 + random_() % 14;
    if (type == MatrixType::i32) return random_();
    if (bits_of(type) >= 16) {
      const f64 size = std::uniform_real_distribution(0.01, 4.0)(random_);
      return code_of_value(type, random_() % 2 == 0 ? size : -size);
    }
    const u64 code = random_() & low_bits(bits_of(type));
    return std::isfinite(value_of_code(type, code)) ? code : 0;
  }

  f64 sum(u32 row, u32 column, u32 block) {
    const MatrixInstruction& matrix = gpu.matrix;
    const bool is_single = matrix.d.type != MatrixType::f64 && matrix.d.type != MatrixType::i32;
    f64 total = c(row, column, block);
    for (u32 term = 0; term < matrix.a.columns; ++term) {
      const u32 k = matrix.sparse() ? term / 2 * 4 + static_cast<u32>(selectors(row, term)) : term;
      f64 left = a(row, term, block);
      f64 right = b(k, column, block);
      if (matrix.scaled()) {
        left *= a_scales(row, k * matrix.a_scales.columns / matrix.k);
        right *= b_scales(k * matrix.b_scales.rows / matrix.k, column);
      }
      total = is_single ? std::fmaf(left, right, total) : std::fma(left, right, total);
    }
    return total;
  }

  std::mt19937 random_{7};
};

struct Machine {
  std::string_view name;
  u32 wave_size;
};

class EveryMatrixInstruction : public ::testing::TestWithParam<Machine> {};

TEST_P(EveryMatrixInstruction, IsOneChainOfFusedMultiplyAdds) {
  WaveRig rig(GetParam().name, GetParam().wave_size);
  ASSERT_FALSE(rig.target().matrix_instructions().empty());
  for (const MatrixInstruction& matrix : rig.target().matrix_instructions()) {
    // The quick mode has each format on each side, but not each pair.
    const bool is_sampled = matrix.choice != MatrixInstruction::Choice::format ||
                            (matrix.codes[0] + 1) % 5 == matrix.codes[1];
    if (is_sampled || long_mode()) Trial(rig, matrix).expect_result();
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, EveryMatrixInstruction,
                         ::testing::Values(Machine{"gfx908", 64}, Machine{"gfx90a", 64},
                                           Machine{"gfx942", 64}, Machine{"gfx950", 64},
                                           Machine{"gfx1100", 32}, Machine{"gfx1100", 64},
                                           Machine{"gfx1151", 32}, Machine{"gfx1201", 32},
                                           Machine{"gfx1201", 64}, Machine{"gfx1250", 32}),
                         [](const auto& test) {
                           return fmt::format("{}_wave{}", test.param.name, test.param.wave_size);
                         });

TEST(MatrixProduct, IgnoresExec) {
  WaveRig rig("gfx942");
  rig.set_exec(0xf0);
  Trial(rig, "v_mfma_f32_16x16x16_f16").expect_result();
}

TEST(MatrixProduct, TakesAConstantForC) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"gfx942", "v_mfma_f32_32x32x1_2b_f32"}, {"gfx942", "v_mfma_f64_16x16x4_f64"},
      {"gfx942", "v_mfma_i32_16x16x32_i8"},    {"gfx1100", "v_wmma_f16_16x16x16_f16"},
      {"gfx1201", "v_wmma_f16_16x16x16_f16"},  {"gfx1250", "v_wmma_bf16f32_16x16x32_bf16"},
      {"gfx1250", "v_wmma_bf16_16x16x32_bf16"}};
  for (const auto& [target, row] : cases) {
    WaveRig rig(target);
    Trial trial(rig, row);
    trial.c.change([](f64) { return -2.0; });
    const bool is_integer = trial.gpu.matrix.c.type == MatrixType::i32;
    trial.expect_result(trial.gpu.text("", is_integer ? "-2" : "-2.0"), trial.gpu.d);
  }
}

TEST(MatrixProduct, ReadsAllOperandsBeforeItWrites) {
  WaveRig rig("gfx1250");
  for (const u32 first : {0, 16, 28, 32, 36}) {
    Trial trial(rig, "v_wmma_f32_32x16x128_f4");
    trial.gpu.d = MatrixOperand(rig, trial.gpu.matrix.d, first);
    trial.expect_result(trial.gpu.text() + " unchecked", trial.gpu.d);
  }
}

TEST(MatrixProduct, F32FactorsMayBeInTheResultsRegisters) {
  WaveRig rig("gfx942");
  Trial trial(rig, "v_mfma_f32_32x32x1_2b_f32");
  trial.c.change([](f64) { return 0.0; });
  trial.gpu.d = MatrixOperand(rig, trial.gpu.matrix.d, 0);
  trial.expect_result(trial.gpu.text("", "0"), trial.gpu.d);
}

TEST(MatrixProduct, CbszBroadcastsABlockOfAToItsNeighbours) {
  WaveRig rig("gfx942");
  for (const std::string_view row :
       {"v_mfma_f32_32x32x1_2b_f32", "v_mfma_i32_16x16x4_4b_i8", "v_mfma_f32_4x4x4_16b_f16"}) {
    for (u32 cbsz = 1; 1U << cbsz <= matrix_named(rig.target(), row).blocks; ++cbsz) {
      const u32 group = 1U << cbsz;
      for (const u32 abid : {0U, group - 1}) {
        Trial trial(rig, row);
        trial.a.change([&](Values& a, u32 m, u32 k, u32 block) {
          return a(m, k, block - block % group + abid);
        });
        trial.expect_result(fmt::format("cbsz:{} abid:{}", cbsz, abid));
      }
    }
  }
}

TEST(MatrixProduct, BlgpPermutesTheLanesOfB) {
  WaveRig rig("gfx90a");
  for (u32 blgp = 1; blgp < 8; ++blgp) {
    // In this instruction, block b of B is lanes 16b to 16b + 15.
    Trial trial(rig, "v_mfma_f32_16x16x1_4b_f32");
    trial.b.change([&](Values& b, u32 k, u32 n, u32 block) {
      const u32 sources[] = {block, block % 2, block % 2 + 2, (block + 1) % 4, 0, 1, 2, 3};
      return b(k, n, sources[blgp]);
    });
    trial.expect_result(fmt::format("blgp:{}", blgp));
  }
}

TEST(MatrixProduct, NegatesF64Operands) {
  WaveRig rig("gfx942");
  for (u32 source = 0; source < 3; ++source) {
    Trial trial(rig, "v_mfma_f64_4x4x4_4b_f64");
    std::array{&trial.a, &trial.b, &trial.c}[source]->change(negated);
    trial.expect_result(fmt::format("neg:[{:d},{:d},{:d}]", source == 0, source == 1, source == 2));
  }
}

TEST(MatrixProduct, NegatesLowAndHighHalvesSeparately) {
  for (const std::string_view target : {"gfx1100", "gfx1201"}) {
    WaveRig rig(target);
    Trial trial(rig, "v_wmma_f16_16x16x16_f16");
    trial.a.change([](Values& a, u32 m, u32 k, u32) { return k % 2 == 0 ? -a(m, k) : a(m, k); });
    trial.b.change([](Values& b, u32 k, u32 n, u32) { return k % 2 == 1 ? -b(k, n) : b(k, n); });
    trial.c.change(absolute);
    trial.c.change(negated);
    trial.expect_result("neg_lo:[1,0,1] neg_hi:[0,1,1]");
  }
}

TEST(MatrixProduct, OpSelChoosesTheUpperHalvesAndKeepsTheLower) {
  WaveRig rig("gfx1100");
  Trial trial(rig, "v_wmma_bf16_16x16x16_bf16");
  trial.randomise(trial.gpu.c.moved(0, 16));
  trial.c = Values(trial.gpu.c.moved(0, 16));
  trial.gpu.d.fill_with(0x1234);
  trial.expect_result(trial.gpu.text("op_sel:[0,0,1]"), trial.gpu.d.moved(0, 16));
  EXPECT_EQ(trial.gpu.d.get(5, 9), 0x1234U);
}

TEST(MatrixProduct, ChoosesASetOfSelectors) {
  struct Case {
    std::string_view target;
    u32 wave_size;
    std::string_view row;
    std::string_view modifiers;
    u32 first_bit;
  };
  for (const Case& test : {Case{"gfx942", 64, "v_smfmac_f32_16x16x32_f16", "abid:3", 24},
                           Case{"gfx942", 64, "v_smfmac_f32_16x16x32_f16", "cbsz:1 abid:3", 0},
                           Case{"gfx942", 64, "v_smfmac_i32_32x32x32_i8", "abid:3", 16},
                           Case{"gfx950", 64, "v_smfmac_f32_16x16x64_bf16", "abid:1", 16},
                           Case{"gfx950", 64, "v_smfmac_i32_16x16x128_i8", "abid:1", 0},
                           Case{"gfx1201", 32, "v_swmmac_f32_16x16x32_f16", "index_key:1", 16},
                           Case{"gfx1201", 64, "v_swmmac_f32_16x16x32_f16", "index_key:1", 8}}) {
    WaveRig rig(test.target, test.wave_size);
    Trial trial(rig, test.row);
    trial.selectors = Values(trial.gpu.selectors.moved(0, test.first_bit));
    trial.expect_result(test.modifiers);
  }
}

TEST(MatrixProduct, ChoosesASetOfScales) {
  struct Case {
    std::string_view target;
    std::string_view row;
    std::string_view modifiers;
    u32 lanes;
    u32 a_bit;
    u32 b_bit;
  };
  for (const Case& test : {Case{"gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4",
                                "op_sel:[1,0,0] op_sel_hi:[1,1,0]", 0, 24, 16},
                           Case{"gfx1250", "v_wmma_scale16_f32_16x16x128_f8f6f4",
                                "matrix_a_scale:1 matrix_b_scale:1", 16, 0, 0}}) {
    WaveRig rig(test.target);
    Trial trial(rig, test.row);
    trial.gpu.a_scales = trial.gpu.a_scales.moved(test.lanes, test.a_bit);
    trial.gpu.b_scales = trial.gpu.b_scales.moved(test.lanes, test.b_bit);
    trial.randomise(trial.gpu.a_scales);
    trial.randomise(trial.gpu.b_scales);
    trial.read();
    trial.expect_result(test.modifiers);
  }
}

TEST(MatrixProduct, TakesScalesInOtherFormats) {
  WaveRig rig("gfx1250");
  Trial trial(rig, "v_wmma_scale_f32_32x16x128_f4");
  trial.gpu.a_scales.fill_with(0x3c);
  trial.gpu.b_scales.fill_with(0x42);
  trial.a_scales.change([](f64) { return 1.5; });
  trial.b_scales.change([](f64) { return 2.5; });
  trial.expect_result("matrix_a_scale_fmt:2 matrix_b_scale_fmt:2");
  trial.a_scales.change([](f64) { return 0x1.8p-8; });
  trial.b_scales.change([](f64) { return 0x1.4p-7; });
  trial.expect_result("matrix_a_scale_fmt:1 matrix_b_scale_fmt:1");
}

TEST(MatrixProduct, TakesUniformScales) {
  WaveRig wmma("gfx1250");
  Trial trial(wmma, "v_wmma_scale_f32_16x16x128_f8f6f4");
  wmma.s(4) = 0x55aa0081;
  trial.a_scales.change([](f64) { return 4.0; });
  trial.b_scales.change([](f64) { return 1.0; });
  trial.expect_result(trial.gpu.text("", "", "s4, 0"), trial.gpu.d);

  WaveRig mfma("gfx950");
  Trial other(mfma, "v_mfma_scale_f32_16x16x128_f8f6f4");
  other.a_scales.change([](f64) { return 4.0; });
  other.b_scales.change([](f64) { return 0.5; });
  other.expect_result(other.gpu.text("unchecked", "", "4.0, 0.5"), other.gpu.d);
}

/// Gives D's first element when every element of each operand has the same value.
f64 uniform_product(WaveRig& rig, const MatrixInstruction& matrix, f64 a, f64 b, f64 c,
                    std::string_view modifiers = "") {
  const MatrixRig gpu(rig, matrix);
  gpu.a.fill_with(code_of_value(matrix.a.type, a));
  gpu.b.fill_with(code_of_value(matrix.b.type, b));
  gpu.c.fill_with(code_of_value(matrix.c.type, c));
  gpu.run(modifiers);
  return value_of_code(matrix.d.type, gpu.d.get(0, 0));
}

f64 uniform_product(WaveRig& rig, std::string_view row, f64 a, f64 b, f64 c) {
  return uniform_product(rig, matrix_named(rig.target(), row), a, b, c);
}

TEST(MatrixProduct, AHugeScaleAndATinyOneCancel) {
  WaveRig rig("gfx950");
  const MatrixRig gpu(rig, matrix_named(rig.target(), "v_mfma_scale_f32_16x16x128_f8f6f4"));
  gpu.a_scales.fill_with(254);
  gpu.b_scales.fill_with(0);
  EXPECT_EQ(uniform_product(rig, gpu.matrix, 448, 0.5, 1), 448 * 64 + 1);
  gpu.b_scales.fill_with(255);
  EXPECT_TRUE(std::isnan(uniform_product(rig, gpu.matrix, 448, 0.5, 1)));
}

TEST(MatrixProduct, ClampSaturatesIntegerSums) {
  WaveRig rig("gfx1201");
  const MatrixInstruction& matrix =
      matrix_named(rig.target(), "v_wmma_i32_16x16x16_iu8", MatrixType::u8, MatrixType::i8);
  EXPECT_EQ(uniform_product(rig, matrix, 255, 1, 0x7fffffff), -0x1p31 + 16 * 255 - 1);
  EXPECT_EQ(uniform_product(rig, matrix, 255, 1, 0x7fffffff, "clamp"), 0x7fffffff);
  EXPECT_EQ(uniform_product(rig, matrix, 255, -1, -0x1p31 + 5, "clamp"), -0x1p31);
}

TEST(MatrixProduct, Fp16OverflowSaturatesOverflowsButNotInfinities) {
  WaveRig rig("gfx1250");
  EXPECT_EQ(uniform_product(rig, "v_wmma_f16_16x16x32_f16", 256, 256, 0), INFINITY);
  rig.descriptor.fp16_overflow = true;
  EXPECT_EQ(uniform_product(rig, "v_wmma_f16_16x16x32_f16", 256, 256, 0), 65504);
  EXPECT_EQ(uniform_product(rig, "v_wmma_f32_16x16x32_bf16", 0x1p100, -0x1p100, 0),
            -largest_value(MatrixType::f32));
  EXPECT_EQ(uniform_product(rig, "v_wmma_f32_16x16x32_bf16", 1, 1, -INFINITY), -INFINITY);
}

TEST(MatrixProduct, DenormalsFollowEachGenerationsRule) {
  WaveRig flushing("gfx90a");
  EXPECT_EQ(uniform_product(flushing, "v_mfma_f32_16x16x16_f16", 0x1p-20, 1, 0), 0);
  EXPECT_EQ(uniform_product(flushing, "v_mfma_f32_16x16x16_bf16", 0x1p-70, 0x1p-70, 0), 0);
  WaveRig keeping("gfx942");
  EXPECT_EQ(uniform_product(keeping, "v_mfma_f32_16x16x16_f16", 0x1p-20, 1, 0), 0x1p-16);
  EXPECT_EQ(uniform_product(keeping, "v_mfma_f32_16x16x4_f32", 0x1p-140, 1, 0), 0x1p-138);
  keeping.descriptor.denorm_mode_32 = 0;
  EXPECT_EQ(uniform_product(keeping, "v_mfma_f32_16x16x4_f32", 0x1p-140, 1, 0x1p-145), 0x1p-145);
}

TEST(MatrixProduct, EveryNanResultIsTheDefaultOne) {
  WaveRig rig("gfx942");
  const MatrixRig gpu(rig, matrix_named(rig.target(), "v_mfma_f32_16x16x4_f32"));
  gpu.a.set(3, 1, 0, 0x7fa12345);
  gpu.b.set(2, 5, 0, 0x7f800000);
  gpu.run();
  EXPECT_EQ(gpu.d.get(3, 0), 0xffc00000);
  EXPECT_EQ(gpu.d.get(0, 5), 0xffc00000);
  EXPECT_EQ(gpu.d.get(0, 0), 0U);
}

TEST(MatrixProduct, ASparseProductDoesNotReadTheRowsThatItSkips) {
  WaveRig rig("gfx942");
  const MatrixRig gpu(rig, matrix_named(rig.target(), "v_smfmac_f32_16x16x32_f16"));
  gpu.selectors.fill([](u32, u32 term, u32) { return term % 2; });
  gpu.a.fill_with(0x3c00);
  gpu.b.fill([](u32 k, u32, u32) { return k % 4 < 2 ? 0x3c00 : 0x7e00; });
  gpu.run();
  EXPECT_EQ(value_of_code(MatrixType::f32, gpu.d.get(7, 7)), 16);
}

TEST(MatrixProduct, ALoneScalePrefixIsRefused) {
  WaveRig rig("gfx950");
  EXPECT_THAT([&] { rig.run("v_mfma_ld_scale_b32 v0, v1"); }, fails_with("first half"));
}

}  // namespace
}  // namespace rasm::testing
