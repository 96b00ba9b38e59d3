// Plugins that are built against the installed kit alone.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "installation.hpp"
#include "rasm/core/files.hpp"
#include "support/instruction_words.hpp"
#include "support/workloads.hpp"

namespace rasm::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<u32> words_in(const std::string& path) {
  const std::string bytes = read_file(path);
  const auto* words = reinterpret_cast<const u32*>(bytes.data());
  return {words, words + bytes.size() / 4};
}

std::string without_line(std::string text, std::string_view part) {
  const std::size_t first = text.rfind('\n', text.find(part));
  return text.erase(first, text.find('\n', first + 1) - first);
}

void expect_tests_pass(const std::string& folder, const std::string& name, u32 count) {
  const Outcome outcome = run_program({folder + '/' + name + "_plugin_tests", "--gtest_brief=1"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("PASSED  ] " + std::to_string(count) + " tests"));
}

class Gfx906 : public ::testing::Test {
 protected:
  static const std::string& folder() {
    static const std::string built =
        build_project(installed("share/rasm/examples/plugin-gfx906"), "gfx906", "g++");
    return built;
  }
};

TEST_F(Gfx906, Conforms) { expect_tests_pass(folder(), "gfx906", 8); }

TEST_F(Gfx906, InstallsWhereRasmFindsIt) {
  EXPECT_THAT(installed_rasm({"archs"}).out, Not(HasSubstr("gfx906")));
  cmake({"--build", folder(), "--target", "install"});
  EXPECT_THAT(installed_rasm({"archs"}).out, HasSubstr("MI50"));
  fs::remove(installed("lib/rasm/plugins/gfx906.so"));
}

TEST_F(Gfx906, RunsTheWorkloadsThatNeedNoMatrixCores) {
  // `Workload` asks this process's registry, which reads the variable once.
  ::setenv("RASM_PLUGIN_PATH", folder().c_str(), 1);
  u32 count = 0;
  for (const std::string_view name : workload_names) {
    if (!can_run_workload(name, "gfx906")) continue;
    const Workload workload(name, "gfx906", false);
    workload.run_native();
    workload.run_emulated({});
    EXPECT_TRUE(workload.results_agree()) << name;
    ++count;
  }
  ::unsetenv("RASM_PLUGIN_PATH");
  EXPECT_EQ(count, 5U);
}

/// The numbers, from 1, of the lines that llvm-mc refuses.
std::set<u32> refused_by_llvm(const std::string& processor, const std::string& text) {
  std::istringstream errors(
      run_program({llvm_tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=" + processor}, text)
          .err);
  std::set<u32> lines;
  for (std::string line; std::getline(errors, line);)
    if (line.starts_with("<stdin>:") && line.find(" error: ") != std::string::npos)
      lines.insert(std::stoul(line.substr(8)));
  return lines;
}

bool takes(const Codec& codec, std::string_view statement) try {
  Scope scope;
  Instruction instruction;
  codec.parse(statement, scope, instruction);
  return true;
} catch (const SyntaxError&) {
  return false;
}

TEST_F(Gfx906, TakesThoseOfTheMi100sInstructionsThatLlvmDoes) {
  const Registry registry(std::array{folder(), build_path("lib/rasm/plugins/cdna.so")});
  const auto& parent = static_cast<const amdgpu::GpuTarget&>(registry.target("gfx908"));
  const amdgpu::InstructionSet set(parent, parent.tables().instructions);
  RandomWords random;
  std::vector<std::string> statements;
  std::string text;
  for (const amdgpu::Variant& variant : set.generation().variants) {
    for (u32 step = 0; step < 2000; ++step) {
      Instruction read;
      if (set.decode(random.of(set, variant), read).reading != Reading::instruction) continue;
      read.flipped_bits = {};
      if (read.opcode != variant.row || parent.codec().resolve(read)) continue;
      text += statements.emplace_back(to_string(parent.codec(), read)) + '\n';
      break;
    }
  }
  const std::set<u32> by_parent = refused_by_llvm("gfx908", text);
  const std::set<u32> by_own = refused_by_llvm("gfx906", text);
  for (u32 line = 1; line <= statements.size(); ++line) {
    if (by_parent.contains(line)) continue;
    EXPECT_EQ(takes(registry.target("gfx906").codec(), statements[line - 1]),
              !by_own.contains(line))
        << statements[line - 1];
  }
  EXPECT_GT(statements.size() - by_own.size(), 1500U);
  EXPECT_GT(by_own.size() - by_parent.size(), 30U);
}

TEST(MadeUpProcessor, HasItsNewInstructionInEveryCommand) {
  const std::string source = installed("share/rasm/examples/plugin-kestrel");
  const std::string plugin = build_project(source, "kestrel", RASM_CLANG);
  expect_tests_pass(plugin, "kestrel", 9);

  const std::string code =
      installed_rasm({"as", source + "/morton.s", "--arch=kestrel", "-o-"}, plugin).out;
  const std::string listing = installed_rasm({"dis", "-"}, plugin, code).out;
  EXPECT_THAT(listing, AllOf(HasSubstr("--kestrel"), HasSubstr("v_morton_b32 v")));
  EXPECT_TRUE(installed_rasm({"as", "-", "-o-"}, plugin, listing).out == code);
  EXPECT_THAT(installed_rasm({"dis", "-"}, "", code).err, HasSubstr("unknown target 'kestrel'"));

  EXPECT_EQ(installed_rasm({"check", "-"}, plugin, listing).status, 0);
  EXPECT_THAT(installed_rasm({"check", "-"}, plugin, without_line(listing, "s_nop")).err,
              HasSubstr("morton_result"));

  const std::string out = plugin + "/out";
  installed_rasm({"run", "-", "--grid=1", "--block=64", "--arg=out:" + out + ":u32:64"}, plugin,
                 code);
  std::vector<u32> expected(64);
  for (u32 cell = 0; cell < 64; ++cell)
    for (u32 bit = 0; bit < 6; ++bit)
      expected[cell] |= (cell >> bit & 1) << (bit % 3 * 2 + bit / 3);
  EXPECT_EQ(words_in(out), expected);

  const std::string compiled =
      ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nv_morton_b32 v0, v1, 2";
  EXPECT_EQ(installed_rasm({"as", "-", "--arch=kestrel", "-o-"}, plugin, compiled).status, 0);
}

TEST(NewPlugin, WritesASkeletonThatBuildsAndPasses) {
  const std::string source = fresh_folder("skeleton") + "/my-gpu";
  ASSERT_EQ(installed_rasm({"new-plugin", source, "--inherits=rdna3"}).status, 0);
  expect_tests_pass(build_project(source, "my-gpu", "g++", {"-GNinja"}), "my-gpu", 16);
}

TEST(NewPlugin, RefusesBadNamesAndKeepsWhatIsThere) {
  const TemporaryFolder folder;
  const std::string kept = folder.write("mine/plugin.cpp", "work");
  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> cases{
      {{"new-plugin"}, 2, "name the plugin"},
      {{"new-plugin", folder / "a\"b"}, 2, "cannot name a processor"},
      {{"new-plugin", folder / "x", "--inherits=gfx942"}, 2, "cdna1, cdna2"},
      {{"new-plugin", folder / "gfx942"}, 1, "is taken"},
      {{"new-plugin", folder / "mine/"}, 1, "already exists"},
      {{"new-plugin", kept + "/x"}, 1, "Not a directory"},
  };
  for (const auto& [arguments, status, message] : cases) {
    const Outcome outcome = installed_rasm(arguments);
    EXPECT_EQ(outcome.status, status) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_EQ(read_file(kept), "work");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(FromNothing, RunsAKernelAndIsToldWhatItStillLacks) {
  const std::string source = source_path("tests/package/from_nothing");
  const std::string plugin = build_project(source, "bare", RASM_CLANG, {"-GNinja"});
  const std::string text = read_file(source + "/fill.s");
  const std::string code = installed_rasm({"as", "-", "--arch=bare1", "-o-"}, plugin, text).out;
  EXPECT_THAT(installed_rasm({"dis", "-", "--addresses"}, plugin, code).out,
              ContainsRegex("v_copy_e32 v1, v0 .* 7e0a0300"));
  installed_rasm({"run", "-", "--grid=1", "--block=4", "--arg=out:" + plugin + "/out:u32:4"},
                 plugin, code);
  EXPECT_THAT(words_in(plugin + "/out"), ::testing::ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(
      installed_rasm({"check", "-", "--arch=bare1"}, plugin, without_line(text, "s_wait")).err,
      HasSubstr("s_wait_loadcnt"));

  // Its tables have these faults on purpose.
  EXPECT_THAT(run_program({plugin + "/bare_plugin_tests"}).out,
              AllOf(HasSubstr("OK ] bare1_wave64.RandomWords"), HasSubstr("OK ] bare1_wave64.ACut"),
                    HasSubstr("v_unknown has no meaning"),
                    HasSubstr("scalar_stores is 1, but it lacks s_store_dword"),
                    HasSubstr("through global: bare1 has no global_load_u8")));
}

}  // namespace
}  // namespace rasm::testing
