// The import tool adds what is missing and touches nothing else.
#include "importer.hpp"

#include <gmock/gmock.h>

#include <filesystem>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"
#include "support/support.hpp"

namespace rasm::import {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Works on a copy of arch-db.
class Importer : public ::testing::Test {
 protected:
  Importer() {
    std::filesystem::copy(testing::source_path("arch-db"), folder_.path(),
                          std::filesystem::copy_options::recursive);
  }

  u32 run(std::vector<std::string> generations,
          std::map<std::string, std::string, std::less<>> rows = {}) const {
    return import_opcodes({folder_.path(), std::move(generations), std::move(rows)});
  }

  std::string text(std::string_view file) const { return read_file(folder_ / file); }

  void replace(std::string_view file, std::string_view from, std::string_view to) const {
    std::string contents = text(file);
    const std::size_t at = contents.find(from);
    ASSERT_NE(at, std::string::npos) << from;
    folder_.write(file, contents.replace(at, from.size(), to));
  }

  void remove_row(std::string_view file, const std::string& name) const {
    const std::string contents = text(file);
    const std::size_t start = contents.find("\n[" + name + "]\n");
    replace(file, contents.substr(start, contents.find("\n[", start + 1) - start), "");
  }

 private:
  testing::TemporaryFolder folder_;
};

constexpr std::string_view matrix = "opcodes/matrix.toml";
constexpr std::string_view control = "opcodes/control.toml";

TEST_F(Importer, FindsNothingToAddToTheShippedTables) { EXPECT_EQ(run({}), 0U); }

TEST_F(Importer, RestoresADeletedRowAndThenChangesNothing) {
  const std::string before = text(matrix);
  remove_row(matrix, "v_mfma_scale_f32_16x16x128_f8f6f4");
  EXPECT_EQ(run({"cdna4"}), 1U);
  EXPECT_EQ(text(matrix), before);
  EXPECT_EQ(run({"cdna4"}), 0U);
  EXPECT_EQ(text(matrix), before);
}

TEST_F(Importer, KeepsHandEditsInARowThatGainsAnEntry) {
  const std::string edited =
      "\n# About the row.\n[s_nop]\noperands = \"simm16:hex\"  # Ours.\ncdna1 = false\n"
      "cdna2 = { sopp = 0x7e }\n";
  remove_row(control, "s_nop");
  replace(control, "\n[s_round_mode]", edited + "\n# About the next.\n[s_round_mode]");
  EXPECT_EQ(run({"cdna1", "cdna2", "cdna3"}), 1U);
  EXPECT_THAT(text(control), HasSubstr(edited + "cdna3 = { sopp = 0x00, operands = "
                                                "\"simm16:number\" }\n\n# About the next.\n"));
}

TEST_F(Importer, PutsASpellingInTheRowItIsTold) {
  remove_row(control, "s_nop");
  EXPECT_EQ(run({"cdna2"}, {{"s_nop", "s_pause"}}), 1U);
  EXPECT_THAT(text(control), HasSubstr("[s_pause]\noperands = \"simm16:number\"\n"
                                       "cdna2 = { spelling = \"s_nop\", sopp = 0x00 }\n"));
  EXPECT_EQ(run({"cdna3"}), 1U);
  EXPECT_THAT(text(control), Not(HasSubstr("[s_nop]")));
}

TEST_F(Importer, AsksForACapabilityWhereProcessorsDifferAndWritesNothing) {
  remove_row(matrix, "v_mfma_f32_16x16x8_xf32");
  replace("capabilities/instructions.toml", "\"gfx942\"", "\"cdna3\"");
  const std::string before = text(matrix);
  EXPECT_THAT([&] { run({"cdna3"}); },
              ::testing::ThrowsMessage<Error>(
                  HasSubstr("only some processors of cdna3 have v_mfma_f32_16x16x8_xf32")));
  EXPECT_EQ(text(matrix), before);
}

}  // namespace
}  // namespace rasm::import
