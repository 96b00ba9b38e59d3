#include <fmt/core.h>
#include <gtest/gtest.h>
#include <llvm/Support/JSON.h>

#include <cstdlib>

#include "rasm/amdgpu/matrix_tables.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/registry.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

void for_each_element(const MatrixLayout& layout, u32 columns, const auto& visit) {
  for (u32 block = 0; block < layout.blocks; ++block)
    for (u32 row = 0; row < layout.rows; ++row)
      for (u32 column = 0; column < columns; ++column) visit(row, column, block);
}

TEST(MatrixLayouts, EveryMatrixOpcodeHasOne) {
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    for (const Opcode opcode : target.codec().opcodes()) {
      const std::string_view row = target.codec().name(opcode);
      const bool is_matrix = row.starts_with("v_mfma_") || row.starts_with("v_smfmac_") ||
                             row.starts_with("v_wmma_") || row.starts_with("v_swmmac_");
      const bool described =
          amdgpu::find_matrix_instruction(target, Instruction{.opcode = opcode}) != nullptr;
      EXPECT_EQ(described, is_matrix && row.find("_ld_scale") == std::string_view::npos)
          << name << ' ' << row;
    }
  }
}

TEST(MatrixLayouts, ChosenTypesAreFoundAgain) {
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    for (const MatrixInstruction& matrix : target.matrix_instructions()) {
      Instruction instruction{.opcode = matrix.opcode};
      amdgpu::choose_matrix_types(target, matrix, instruction);
      EXPECT_EQ(amdgpu::find_matrix_instruction(target, instruction), &matrix) << matrix.name;
    }
  }
}

/// Compares with one table of the calculator, which lists a sparse operand by its full k and gives
/// the place of each four columns' pair.
void expect_same(const MatrixLayout& layout, const llvm::json::Value& value, bool paired,
                 u32 first_bit = 0) {
  const llvm::json::Object& table = *value.getAsObject();
  const u32 columns = layout.columns * (paired ? 2 : 1);
  ASSERT_EQ(table.getInteger("rows"), layout.rows);
  ASSERT_EQ(table.getInteger("cols"), columns);
  ASSERT_EQ(table.getInteger("width"), bits_of(layout.type) * (paired ? 2 : 1));
  ASSERT_EQ(table.getArray("copies")->back().getAsInteger(), layout.copy_mask());
  const std::array arrays{table.getArray("lane"), table.getArray("reg"), table.getArray("bit")};
  std::size_t at = 0;
  u32 wrong = 0;
  for_each_element(layout, columns, [&](u32 row, u32 column, u32 block) {
    const MatrixPlace place = layout.locate(row, paired ? column / 4 * 2 : column, block);
    const std::array<i64, 3> ours{place.lane, place.dword, place.bit + first_bit};
    for (u32 part = 0; part < ours.size(); ++part)
      if ((*arrays[part])[at].getAsInteger() != ours[part]) ++wrong;
    ++at;
  });
  EXPECT_EQ(wrong, 0U);
}

void expect_same(const llvm::json::Object& line) {
  const std::string mnemonic = line.getString("mnemonic")->str();
  const Target& target = find_target(line.getString("target")->str(),
                                     {.wave_size = static_cast<u32>(*line.getInteger("wave"))});
  SCOPED_TRACE(fmt::format("{} wave{} {}", target.name(), target.wave_size(), mnemonic));
  const std::optional<Opcode> opcode = target.codec().find(mnemonic);
  ASSERT_TRUE(opcode);
  const MatrixInstruction* matrix = amdgpu::find_matrix_instruction(target, {.opcode = *opcode});
  ASSERT_NE(matrix, nullptr);
  ASSERT_EQ(line.getInteger("blocks"), matrix->blocks);
  ASSERT_EQ(line.getBoolean("sparse"), matrix->sparse());
  expect_same(matrix->a, *line.get("A"), matrix->sparse());
  expect_same(matrix->b, *line.get("B"), false);
  expect_same(matrix->d, *line.get("D"), false);
  if (const llvm::json::Value* high = line.get("D_opsel")) expect_same(matrix->d, *high, false, 16);
  if (!matrix->sparse()) return;
  u32 first_bit = 0;
  for (const llvm::json::Value& set : *line.getArray("index")) {
    expect_same(matrix->selectors, set, true, first_bit);
    first_bit += 2 * matrix->selectors.items();
  }
  EXPECT_EQ(first_bit, 32U);
}

TEST(MatrixLayouts, AgreeWithTheMatrixInstructionCalculator) {
  const char* path = std::getenv("RASM_MATRIX_LAYOUTS");
  if (path == nullptr) GTEST_SKIP() << "RASM_MATRIX_LAYOUTS does not name the calculator's tables";
  const std::string text = output_of({"gzip", "--decompress", "--stdout", "--force", path});
  ASSERT_FALSE(text.empty());
  for (llvm::StringRef rest = text; !rest.empty();) {
    const auto [line, next] = rest.split('\n');
    expect_same(*llvm::cantFail(llvm::json::parse(line)).getAsObject());
    rest = next;
  }
}

}  // namespace
}  // namespace rasm::testing
