#include "rasm/explain/explain.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>

#include "rasm/core/codec.hpp"
#include "rasm/core/instruction_forms.hpp"
#include "rasm/core/registry.hpp"
#include "support/matchers.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::vector<u8> encoded_by_llvm(const std::string& arch, const std::string& statement) {
  const std::string listing = output_of(
      {llvm_tool("llvm-mc"), "-triple=amdgcn", "-mcpu=" + arch, "-show-encoding"}, statement);
  const std::regex byte("0x(..)");
  std::vector<u8> bytes;
  for (std::sregex_iterator at(listing.begin() + listing.find("encoding:"), listing.end(), byte),
       end;
       at != end; ++at)
    bytes.push_back(std::stoi(at->str(1), nullptr, 16));
  return bytes;
}

u64 value_of(const InstructionForm::Field& field, const std::vector<u8>& bytes) {
  u64 value = 0;
  u32 taken = 0;
  for (const auto [first, width] : field.pieces)
    for (u32 bit = first; bit < first + width; ++bit)
      value |= u64{bit_field(bytes.at(bit / 8), bit % 8, 1)} << taken++;
  return value;
}

TEST(Forms, HaveTheirFieldsWhereLlvmPutsThem) {
  struct Case {
    std::string arch, statement;
    std::map<std::string, u64> fields;
  };
  const std::vector<Case> cases{
      {"gfx942", "v_add_f32_e32 v1, s2, v3", {{"vdst", 1}, {"src0", 2}, {"src1", 3}}},
      {"gfx1100", "v_add_f32_e64 v1, -s2, v3 mul:4", {{"src0.neg", 1}, {"src1", 259}, {"omod", 2}}},
      {"gfx90a", "v_mov_b32_dpp v1, v2 row_shl:1 bank_mask:5", {{"src0", 2}, {"bank_mask", 5}}},
      {"gfx1201",
       "global_store_b32 v1, v2, s[4:5] offset:9",
       {{"addr", 1}, {"data", 2}, {"base", 4}}},
      {"gfx950", "ds_read_b32 a7, v2 offset:513", {{"vdst", 7}, {"vdst.acc", 1}, {"offset", 513}}},
      {"gfx1250", "s_load_b32 s1, s[6:7], s9", {{"sdst", 1}, {"base", 3}, {"soffset", 9}}},
  };
  for (const auto& [arch, statement, wanted] : cases) {
    SCOPED_TRACE(statement);
    const Target& target = find_target(arch);
    const std::string mnemonic = statement.substr(0, statement.find(' '));
    const std::vector forms =
        dynamic_cast<const FormGuide&>(target.codec()).forms(find_instruction(target, mnemonic));
    const auto form = std::ranges::find(forms, mnemonic, &InstructionForm::mnemonic);
    ASSERT_NE(form, forms.end());
    const std::vector<u8> bytes = encoded_by_llvm(arch, statement);
    EXPECT_EQ(form->bytes, bytes.size());
    std::map<std::string, u64> found;
    for (const InstructionForm::Field& field : form->fields) {
      const u64 value = value_of(field, bytes);
      if (wanted.contains(field.name)) found[field.name] = value;
      if (field.name == "opcode" || field.name == "encoding")
        EXPECT_EQ(std::stoul(field.about.substr(2), nullptr, field.about[1] == 'b' ? 2 : 16),
                  value);
    }
    EXPECT_EQ(found, wanted);
  }
}

TEST(Explain, CoversEveryInstruction) {
  for (const std::string_view arch : ten_targets) {
    const Target& target = find_target(arch);
    for (const Opcode opcode : target.codec().opcodes())
      ASSERT_THAT(explain_instruction(target, opcode), HasSubstr("  opcode  ")) << arch;
    for (const MatrixInstruction& matrix : target.matrix_instructions())
      ASSERT_THAT(matrix_tables(target, matrix), HasSubstr("0,0")) << matrix.name;
  }
}

TEST(Explain, HelpsWithAWrongName) {
  const auto finding = [](const char* name) {
    return [=] { find_instruction(find_target("gfx1030"), name); };
  };
  EXPECT_THAT(finding("v_ad_f32"), fails_with("did you mean v_add_f32?"));
  EXPECT_THAT(finding("v_cvt_pk"), fails_with("v_cvt_pk_u8_f32"));
  EXPECT_THAT(finding("v_accvgpr_read_b32"), fails_with("gfx1030 has no", "gfx908 gfx90a"));
  EXPECT_THAT(explain_availability("V_ADDC_CO_U32"), HasSubstr("v_add_co_ci_u32 is on"));
}

// In the CDNA3 manual's terms: lane 37 has A[5][8..11], and D[8..11][5].
TEST(Explain, PlacesMatrixElementsAsTheManualDoes) {
  const Target& target = find_target("gfx942");
  const MatrixInstruction& matrix =
      find_matrix(target, find_instruction(target, "v_mfma_f32_16x16x16_f16"), "");
  const std::vector<std::string> a{"a"};
  const std::vector<std::string> d{"d"};
  EXPECT_THAT(matrix_tables(target, matrix, a), ContainsRegex("\n  37 +5,8 +5,9 +5,10 +5,11\n"));
  EXPECT_THAT(matrix_tables(target, matrix, d), ContainsRegex("\n  37 +8,5 +9,5 +10,5 +11,5\n"));

  const std::string picture = matrix_picture(target, matrix, d);
  const std::regex cell(R"("lane">(\d+)<.*\n.*"register">([^<]*)<)");
  const std::vector<std::smatch> cells(std::sregex_iterator(picture.begin(), picture.end(), cell),
                                       {});
  ASSERT_EQ(cells.size(), 256);
  EXPECT_EQ(cells[10 * 16 + 5].format("$1 $2"), "37 +2");
  EXPECT_THAT([&] { matrix_tables(target, matrix, std::array{std::string("selectors")}); },
              fails_with("use a, b, c, d"));
}

}  // namespace
}  // namespace rasm::testing
