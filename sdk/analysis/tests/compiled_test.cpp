// Holds the checks against clang: what it writes raises nothing, and less than that is found.
#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "checking.hpp"
#include "rasm/core/files.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

class Compiled : public ::testing::TestWithParam<std::string_view> {
 protected:
  static std::string compile(const std::string& level) {
    return compile_opencl(GetParam(), read_file(source_path("sdk/analysis/tests/kernels.cl")),
                          {"-S", level, "-fno-verbose-asm"});
  }
};

/// Empties the functions that stand for kernels when another calls them, whose waits are there
/// by convention.
std::vector<std::string> kernel_lines(const std::string& assembly) {
  std::vector<std::string> lines;
  std::istringstream stream(assembly);
  bool in_function = false;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with("__clang_ocl_kern_imp_")) in_function = true;
    if (line.starts_with(".Lfunc_end")) in_function = false;
    const bool is_instruction = line.starts_with('\t') && !line.starts_with("\t.");
    if (!in_function || !is_instruction) lines.push_back(line);
  }
  return lines;
}

std::string joined(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

/// The line with one more operation left in flight or one wait state fewer, and with nothing left.
std::vector<std::string> mutants_of(const std::string& line) {
  static const std::regex wait(
      R"(\t(s_waitcnt vmcnt\(|s_wait_loadcnt 0x|s_wait_dscnt 0x)([0-8])(\)?))");
  static const std::regex no_op(R"(\ts_nop ([1-9][0-9]*))");
  // Clang waits on xcnt more often than it has to.
  static const std::regex any(R"(\t(s_wait(?!_xcnt)|s_nop|v_nop).*)");
  std::smatch parts;
  if (std::regex_match(line, parts, wait))
    return {"", fmt::format("{}{}{}", parts.str(1), std::stoi(parts[2]) + 1, parts.str(3))};
  if (std::regex_match(line, parts, no_op))
    return {"", fmt::format("s_nop {}", std::stoi(parts[1]) - 1)};
  return std::regex_match(line, any) ? std::vector<std::string>{""} : std::vector<std::string>{};
}

TEST_P(Compiled, UnoptimisedCodeRaisesNothing) {
  EXPECT_EQ(report(GetParam(), compile("-O0"), {.strict = true}), "");
}

TEST_P(Compiled, OptimisedCodeRaisesNothingAndEachMutantIsFoundAndFixed) {
  const std::string assembly = compile("-O3");
  EXPECT_EQ(report(GetParam(), assembly, {.strict = true}), "");

  const CheckOptions options{.name = "k.s", .strict = true};
  const auto assemble = [](std::string_view text) { return assembled(GetParam(), text); };
  std::vector<std::string> lines = kernel_lines(assembly);
  u32 mutants = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string original = lines[at];
    for (const std::string& mutant : mutants_of(original)) {
      lines[at] = mutant;
      const std::string source = joined(lines);
      const FixedSource fixed = fix(source, assemble, options);
      EXPECT_NE(fixed.text, source)
          << original << " as '" << mutant << "' before " << lines[at + 1];
      EXPECT_EQ(text_of(fixed.remaining), "");
      ++mutants;
    }
    lines[at] = original;
  }
  EXPECT_GT(mutants, 20);
}

INSTANTIATE_TEST_SUITE_P(, Compiled, ::testing::ValuesIn(ten_targets),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace rasm::testing
