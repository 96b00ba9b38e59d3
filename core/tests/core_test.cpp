#include <sys/stat.h>

#include <filesystem>

#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"
#include "support/matchers.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Registry, LoadsTheGoodPluginsBesideBadOnes) {
  const TemporaryFolder folder;
  const std::string good = build_path("tests/modules/made-up-0.so");
  const std::string whole = read_file(good);
  const std::vector<std::pair<std::string, std::string>> bad{
      {folder / "absent.so", "no such file"},
      {folder.write("text.so", "not a library"), "not a shared library"},
      {folder.write("cut.so", whole.substr(0, whole.size() / 2)), "truncated"},
      {build_path("lib/librasm-core.so"), "not a rasm plugin"},
      {build_path("tests/modules/made-up-1.so"), "interface version 2"},
  };
  for (const auto& [path, cause] : bad) {
    const Registry registry(std::array{path, good});
    ASSERT_EQ(registry.problems().size(), 1U) << path;
    EXPECT_THAT(registry.problems()[0].message, AllOf(HasSubstr(path), HasSubstr(cause)));
    ASSERT_EQ(registry.processors().size(), 1U);
    EXPECT_EQ(registry.processors()[0]->name, "made-up-1");
    EXPECT_EQ(registry.plugin_of(*registry.processors()[0]), "made-up-0");
  }
}

TEST(Registry, FindsPluginsInThePluginPathButNotInTheCurrentFolder) {
  const std::string modules = build_path("tests/modules");
  const auto archs = [&](const std::string& path) {
    return run_program(
        {"env", "-C", modules, "RASM_PLUGIN_PATH=" + path, build_path("bin/rasm"), "archs"});
  };
  EXPECT_THAT(archs(modules).out, AllOf(HasSubstr("made-up-1"), HasSubstr("gfx942")));
  EXPECT_THAT(archs(modules).err, HasSubstr("made-up-1.so"));
  for (const std::string path : {":", ".", "./"})
    EXPECT_THAT(archs(path).out, ::testing::Not(HasSubstr("made-up-1"))) << path;
}

TEST(Registry, ReadsTargetIds) {
  EXPECT_EQ(find_target("gfx942:xnack-:sramecc+").id(), "gfx942:sramecc+:xnack-");
  EXPECT_EQ(&find_target("gfx1100"), &find_target("gfx1100", {.wave_size = 32}));
  EXPECT_EQ(find_target("gfx90a").wave_size(), 64U);
  EXPECT_THAT([] { find_target("gfx943"); }, fails_with("unknown target 'gfx943'", "gfx942"));
  EXPECT_THAT([] { find_target("gfx1100:xnack+"); }, fails_with("gfx1100 does not have xnack"));
  EXPECT_THAT([] { find_target("gfx942:xnack"); }, fails_with("unknown target feature"));
  EXPECT_THAT([] { find_target("gfx942", {.wave_size = 32}); }, fails_with("wave32"));
}

TEST(Target, AnswersOnlyDeclaredCapabilities) {
  EXPECT_EQ(find_target("gfx950").capability("lds_bytes"), 163840);
  EXPECT_THAT([] { find_target("gfx950").has("lds_byte"); }, fails_with("did you mean lds_bytes?"));
}

TEST(Diagnostic, PutsTheCaretUnderTabsAndWideCharacters) {
  const Diagnostic diagnostic{
      .message = "wrong",
      .location = {.file = "k.s", .line = 3, .column = 5, .width = 2, .text = "\té v1"},
      .notes = {{.severity = Severity::note, .message = "why"}}};
  EXPECT_EQ(to_string(diagnostic), "k.s:3:5: error: wrong\n\té v1\n\t  ^~\nrasm: note: why\n");
}

TEST(OutputFile, LeavesTheOldFileUntilItIsCommitted) {
  const TemporaryFolder folder;
  const std::string path = folder.write("out", "old");
  OutputFile(path).write(as_bytes("abandoned"));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(OutputFile, KeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  const std::string path = folder.write("out", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder / "link");
  write_file(folder / "link", as_bytes("new"));
  EXPECT_EQ(read_file(path), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, NameThePathAndTheCause) {
  const TemporaryFolder folder;
  EXPECT_THAT([&] { read_file(folder / "absent"); }, fails_with("absent", "No such file"));
  EXPECT_THAT([&] { read_file(folder.path()); }, fails_with("Is a directory"));
  EXPECT_THAT([&] { write_file(folder / "no/out", {}); }, fails_with("no/out", "No such file"));
  EXPECT_THAT([] { write_file("/dev/full", as_bytes("x")); }, fails_with("No space left"));
}

}  // namespace
}  // namespace rasm::testing
