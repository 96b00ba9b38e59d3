#include "installation.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "rasm/core/files.hpp"

namespace rasm::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> parts_of(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

TEST(Installation, RunsAKernelWithItsOwnLibraries) {
  const TemporaryFolder folder;
  const std::string sixteen = "0123456789abcdef";
  const Outcome outcome = installed_rasm(
      {"run", installed("share/rasm/examples/copy.s"), "--arch=gfx1250", "--grid=1", "--block=1",
       "--arg=out:" + folder / "out" + ":u8:16", "--arg=in:" + folder.write("in", sixteen)});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file(folder / "out"), sixteen);
  EXPECT_THAT(
      output_of({"ldd", installed("bin/rasm")}),
      AllOf(HasSubstr(installed("bin/../lib/librasm.so")), Not(HasSubstr(build_path("lib")))));
}

// An empty entry would be the current folder. Files are installed as they are built.
TEST(Installation, LooksForLibrariesOnlyRelativeToItself) {
  u32 entries = 0;
  for (const std::string& file : files_below(installed(""))) {
    if (!read_file(file).starts_with("\177ELF")) continue;
    const std::string dynamic = output_of({llvm_tool("llvm-readelf"), "--dynamic", file});
    const std::size_t label = dynamic.find("path: [");
    if (label == std::string::npos) continue;
    const std::size_t first = dynamic.find('[', label) + 1;
    for (const std::string& entry :
         parts_of(dynamic.substr(first, dynamic.find(']', first) - first), ':')) {
      EXPECT_THAT(entry, StartsWith("$ORIGIN")) << file;
      ++entries;
    }
  }
  EXPECT_GE(entries, 8U);
}

TEST(Installation, HasHeadersThatGccTakes) {
  std::string source;
  for (const std::string& header : files_below(installed("include")))
    source += fmt::format("#include \"{}\"\n", header);
  const std::string read =
      output_of({"g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-MD", "-MF-", "-fsyntax-only",
                 "-I" + installed("include"), "-xc++", "-"},
                source);
  EXPECT_THAT(read, HasSubstr("kernel_builder.hpp"));
  // A user needs no other library's headers.
  for (const char* library : {"/fmt/", "/boost/", "/llvm/", "/nlohmann/", "/toml++/"})
    EXPECT_EQ(read.find(library), std::string::npos) << library;
}

#ifdef __AVX2__
TEST(Installation, RefusesAProcessorThatIsTooOld) {
  const Outcome outcome = run_program(
      {"env", "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2", installed("bin/rasm"), "--version"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("needs a processor with AVX2"));
}
#endif

void expect_consumer_works(const std::string& folder) {
  EXPECT_THAT(output_of({folder + "/consumer"}), AllOf(StartsWith("144\n"), HasSubstr("'gfx0'")));
  EXPECT_THAT(installed_rasm({"dis", folder + "/gemm.co"}).out, HasSubstr("v_wmma"));
}

TEST(Consumer, FindsThePackage) {
  expect_consumer_works(build_project(source_path("tests/package/consumer"), "found", RASM_CLANG,
                                      {"-DRASM_URL=none"}));
}

// It is given this build as its own, which so is not made again.
TEST(Consumer, FetchesTheSources) {
  std::string source = source_path("");
  source.pop_back();
  const std::string folder =
      build_project(source_path("tests/package/consumer"), "fetched", "g++",
                    {"-DRASM_URL=none", "-DFETCHCONTENT_SOURCE_DIR_RASM=" + source,
                     "-DRASM_BUILD_FOLDER=" + build_path(""), "-DRASM_HOST_CPU=" RASM_HOST_CPU});
  expect_consumer_works(folder);
  EXPECT_THAT(output_of({"ldd", folder + "/consumer"}), HasSubstr(folder));
}

/// Each command that `rasm --help` lists, with the options that its own help starts a line with.
std::map<std::string, std::vector<std::string>> options_by_command() {
  std::map<std::string, std::vector<std::string>> all;
  for (const std::string& line : parts_of(installed_rasm({"--help"}).out, '\n')) {
    if (!line.starts_with("  ")) continue;
    const std::string command = line.substr(2, line.find(' ', 2) - 2);
    const std::string help = installed_rasm({command, "--help"}).out;
    for (const std::string& row : parts_of(help.substr(help.find("\noptions:")), '\n')) {
      const std::size_t name = row.find("--");
      if (row.starts_with("  -"))
        all[command].push_back(row.substr(name, row.find(' ', name) - name));
    }
  }
  return all;
}

TEST(Manual, HasEveryCommandAndOption) {
  const Outcome shown = run_program({"groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                                     installed("share/man/man1/rasm.1")});
  EXPECT_EQ(shown.err, "");
  const auto commands = options_by_command();
  EXPECT_GE(commands.size(), 8U);
  for (const auto& [command, options] : commands) {
    const std::size_t section = shown.out.find("\n   " + command + '\n');
    ASSERT_NE(section, std::string::npos) << command;
    for (const std::string& option : options)
      EXPECT_TRUE(option == "--help" || shown.out.find(option, section) != std::string::npos)
          << option;
  }
}

/// What bash offers for the last word, a line each.
std::string bash_offers(const std::string& words) {
  return output_of({"bash", "-c",
                    R"(source "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _rasm rasm "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\n' "${COMPREPLY[@]}")",
                    installed("share/bash-completion/completions/rasm"), words});
}

TEST(Completions, OfferCommandsOptionsAndTheirValues) {
  EXPECT_EQ(bash_offers("rasm di"), "dis\n");
  EXPECT_EQ(bash_offers("rasm run k.s --arch gfx125"), "gfx1250\ngfx1251\n");
  EXPECT_EQ(bash_offers("rasm run k.s --arch = gfx95"), "gfx950\n");
  EXPECT_EQ(bash_offers("rasm check --format s"), "sarif\n");
  EXPECT_EQ(bash_offers("rasm run k"), "\n");
  for (const auto& [command, options] : options_by_command()) {
    const std::string offered = bash_offers("rasm " + command + " --");
    for (const std::string& option : options) EXPECT_THAT(offered, HasSubstr(option + '\n'));
  }
  EXPECT_EQ(installed_rasm({"completions", "csh"}).status, 2);
}

}  // namespace
}  // namespace rasm::testing
