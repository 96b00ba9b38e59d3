// A plugin's folder can change the instructions it inherits, and its mistakes name file and line.
#include <gmock/gmock.h>

#include "opcodes.hpp"
#include "support/support.hpp"
#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

/// A generation `next` that inherits from CDNA3, with one more file.
class PluginTables {
 public:
  PluginTables(std::string_view file, std::string_view text) {
    folder_.write("processors.toml", R"([[generation]]
name = "next"
inherits = "cdna3"
processors = [{ name = "gfx9999", container = "gfx942", about = "a test" }]
)");
    path = folder_.write(file, text);
  }

  Database database() const {
    return {{testing::source_path("arch-db"), folder_.path()}, std::array{std::string("next")}};
  }

  std::string path;

 private:
  testing::TemporaryFolder folder_;
};

TEST(InheritedInstructions, CanBeAddedRenumberedAndRemoved) {
  const PluginTables plugin("opcodes.toml", R"(
[v_average_f32]
operands = "vdst:b32 <- src0:f32, src1:f32"
next = { vop2 = 0x01, forms = "e32 e64" }
[v_add_f32]
next = { vop2 = 0x02 }
[v_sub_f32]
next = false
)");
  const Database database = plugin.database();
  const Generation& next = *database.find_generation("next");
  const GenerationFormats formats = read_formats(database, next);
  const OpcodeRows rows = read_opcodes(database);
  const auto codes = [&](std::string_view name) {
    std::vector<u32> found;
    if (const std::optional<Node> entry = rows.at(name).entry(next))
      for (const FormOfRow& form : forms_of(database, rows.at(name), *entry, formats))
        found.push_back(form.code);
    return found;
  };
  EXPECT_THAT(codes("v_average_f32"), ::testing::ElementsAre(0x01, 0x101));
  EXPECT_THAT(codes("v_add_f32"), ::testing::ElementsAre(0x02));
  EXPECT_THAT(codes("v_sub_f32"), ::testing::IsEmpty());
  EXPECT_THAT(codes("v_fma_f32"), ::testing::ElementsAre(0x1cb));
  EXPECT_THAT(compile_instructions(database), ::testing::HasSubstr("v_average_f32"));
}

struct Mistake {
  std::string_view file;
  std::string_view text;
  u32 line;
  std::string_view message;
};

constexpr std::string_view rows = "opcodes.toml";
constexpr std::string_view formats = "formats.toml";

// clang-format off
constexpr auto mistakes = std::to_array<Mistake>({
    {rows, "[x]\nnxt = { sopp = 99 }", 2, "did you mean next"},
    {rows, "[x]\nrdna4-rdna1 = { sopp = 99 }", 2, "runs backwards"},
    {rows, "[x]\nnext = true", 2, "a table, or false"},
    {rows, "[x]\noperand = ''", 2, "did you mean operands"},
    {rows, "[x]\nnext = { sopp = 128 }", 2, "128 is not between 0 and 127"},
    {rows, "[x]\nnext = { vopd = 1 }", 2, "give a format of this generation"},
    {rows, "[x]\nnext = { sopp = 99, form = 'plain' }", 2, "did you mean forms"},
    {rows, "[x]\nnext = { vop1 = 120, forms = 'e32 dpp8' }", 2, "has the form 'dpp8'"},
    {rows, "[x]\nnext = { vop1 = 120, e64 = { suffix = true } }", 2, "does not list the form 'e64'"},
    {rows, "[x]\nnext = { sopp = 99, vop1 = 120 }", 2, "no listed form is in the format 'vop1'"},
    {rows, "[x]\nnext = { sopp = 99, requires = 'wave33' }", 2, "unknown capability"},
    {rows, "[x]\n\noperands = 'vdst:b32 <-'\nnext = { sopp = 99 }", 3, "has no field 'vdst'"},
    {rows, "[x]\noperands = 'src0'\nnext = { sopc = 99 }", 2, "'src0' needs a type"},
    {rows, "[x]\noperands = 'src0:f33'\nnext = { sopc = 99 }", 2, "did you mean f32"},
    {rows, "[x]\noperands = 'src0:b48'\nnext = { sopc = 99 }", 2, "not 1 to 32 dwords"},
    {rows, "[x]\noperands = 'src0:b32 scaler'\nnext = { sopc = 99 }", 2, "did you mean scalar"},
    {rows, "[x]\noperands = 'src0:b32 vgpr'\nnext = { sopc = 99 }", 2, "'src0' can hold nothing"},
    {rows, "[x]\noperands = 'src0:b32, src0:b32'\nnext = { sopc = 99 }", 2, "share bit 0"},
    {rows, "[x]\nmodifiers = 'clamp omod bitop3'\nnext = { vop3 = 1000 }", 2, "share bit 59"},
    {rows, "[x]\nmodifiers = 'clmp'\nnext = { sopp = 99 }", 2, "did you mean clamp"},
    {rows, "[x]\nmodifiers = 'neg[3]'\nnext = { sopp = 99 }", 2, "other elements"},
    {rows, "[x]\ntraits = 'load'\nnext = { sopp = 99 }", 2, "did you mean loads"},
    {rows, "[x]\noperation = 'y'\nnext = { sopp = 99 }", 2, "there is no row 'y'"},
    {rows, "[x]\nnext = { sopp = 0 }", 2, "'x' and 's_nop' have the same sopp opcode"},
    {rows, "[x]\nnext = { vop3 = 0x101 }", 2, "'x' and 'v_add_f32' have the same vop3 opcode"},
    {rows, "[x]\nnext = { sopp = 99, spelling = 's_nop' }", 2, "already spells the row 's_nop'"},
    {rows, "[s_nop]\ncdna3 = { sopp = 99 }", 2, "two entries for cdna3"},
    {rows, "[s_nop]\noperands = ''", 2, "is already defined"},
    {formats, "[[layout]]\nformats = 'vop4'", 2, "'vop4' is not known"},
    {formats, "[[layout]]\nformats = 'ds'\nopcode = '33:30'", 3, "within one dword"},
    {formats, "[[layout]]\nformats = 'sopp'\nopcode = '38:32'", 3, "past the format's 32 bits"},
    {formats, "[[layout]]\nformats = 'ds'\nfixed = { '1:0' = 4 }", 3, "not between 0 and 3"},
    {formats, "[[layout]]\nformats = 'ds'\nmodifiers.fast = { bits = '0' }", 3, "'fast' is not"},
    {formats, "[[layout]]\nformats = 'ds'\nmodifiers.nv = { flags = 'usual' }", 3, "'bits' is missing"},
    {formats, "[[layout]]\nformats = 'ds'\noperands.addr = { bit = '0' }", 3, "did you mean bits"},
});
// clang-format on

using InstructionMistake = ::testing::TestWithParam<Mistake>;

TEST_P(InstructionMistake, IsAnErrorWithFileAndLine) {
  const PluginTables plugin(GetParam().file, GetParam().text);
  try {
    compile_instructions(plugin.database());
    FAIL() << "accepted: " << GetParam().text;
  } catch (const Error& error) {
    const Diagnostic& diagnostic = error.diagnostics().front();
    EXPECT_THAT(diagnostic.message, ::testing::HasSubstr(GetParam().message));
    EXPECT_EQ(diagnostic.location.file, plugin.path);
    EXPECT_EQ(diagnostic.location.line, GetParam().line);
  }
}

INSTANTIATE_TEST_SUITE_P(Tables, InstructionMistake, ::testing::ValuesIn(mistakes));

}  // namespace
}  // namespace rasm::tables
