#include "support/matchers.hpp"
#include "support/support.hpp"
#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

using rasm::testing::fails_with;
using rasm::testing::TemporaryFolder;

constexpr std::string_view two_generations = R"([[generation]]
name = "old"
processors = [{ name = "one", elf_machine = 1, about = "" }]
[[generation]]
name = "new"
inherits = "old"
processors = [
  { name = "two", container = "one", about = "" },
  { name = "three", container = "one", about = "" },
  { name = "four", container = "one", about = "", capabilities = { size = 4 } },
]
)";

std::string compile(std::string_view processors, std::string_view capabilities) {
  const TemporaryFolder folder;
  folder.write("processors.toml", processors);
  folder.write("capabilities/all.toml", capabilities);
  return compile_processors(Database({folder.path()}, std::array<std::string, 2>{"old", "new"}));
}

TEST(Capabilities, TakeTheMostSpecificValue) {
  EXPECT_THAT(compile(two_generations, R"(
    feature = { about = "", on = ["old"], off = ["two"] }
    size = { about = "", default = 9, old = 1, three = 3 })"),
              ::testing::HasSubstr("{1, 1},\n  {0, 1},\n  {1, 3},\n  {1, 4},\n"));
}

TEST(Capabilities, MistakesHaveTheirFileAndLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[size]\nabout = ''\nolt = 1", "all.toml:3:7: error: 'olt' is not a generation"},
      {"[size]\nabout = ''\nold = 'big'", "all.toml:3:7: error: 'old' must be an integer"},
      {"[size]\nold = 1", "all.toml:1:1: error: 'about' is missing"},
      {"[size]\nabout = ", "all.toml:2:"},
      {"[other]\nabout = ''", "processors.toml:10:"},
  };
  for (const auto& mistake : cases)
    EXPECT_THAT([&] { compile(two_generations, mistake.first); }, fails_with(mistake.second));
}

TEST(Processors, MistakesHaveTheirFileAndLine) {
  EXPECT_THAT([] { compile("[[generation]]\nnmae = 'old'", ""); },
              fails_with("processors.toml:2:", "unknown key 'nmae'; did you mean name?"));
  EXPECT_THAT([] { compile(std::string(two_generations) + "[[generation]]\nname = 'two'", ""); },
              fails_with("processors.toml:13:", "'two' is defined twice"));
  EXPECT_THAT([] { compile("[[generation]]\nname = 'old'\nprocessors = []", ""); },
              fails_with("processors.toml:1:", "needs a processor"));
  EXPECT_THAT([] { compile("format = 2\nnovelty = 1", ""); },
              fails_with("processors.toml:1:", "need a later rasm"));
}

TEST(Processors, HaveAPlainNameAndOneContainer) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"name = 'a:b', elf_machine = 2", "letters, digits and _ or -"},
      {"name = 'a'", "give its elf_machine"},
      {"name = 'a', elf_machine = 2, container = 'one'", "give its elf_machine"},
      {"name = 'a', elf_machine = 1", "write container = \"one\""},
      {"name = 'a', container = 'a'", "not a processor that LLVM knows"},
  };
  for (const auto& mistake : cases) {
    std::string processors(two_generations);
    processors.insert(processors.rfind(']'), "{ about = '', " + mistake.first + " }");
    EXPECT_THAT([&] { compile(processors, "size.about = ''"); },
                fails_with("processors.toml:11:", mistake.second));
  }
}

TEST(Scheduling, NamesOnlyRowsThatExist) {
  const TemporaryFolder folder;
  folder.write("opcodes.toml", "[v_one]\n[v_two]");
  folder.write("scheduling.toml", "[[classes]]\nmine = 'v_* !v_one v_tow'");
  EXPECT_THAT([&] { compile_scheduling(Database({folder.path()}, {})); },
              fails_with("scheduling.toml:2:", "no row is named 'v_tow'"));
}

TEST(Database, ChoosesAPluginsOwnGenerationsAndMissesNoneOfItsFiles) {
  const TemporaryFolder folder;
  folder.write("db/processors.toml", two_generations);
  folder.write("db-more/processors.toml",
               "[[generation]]\nname = 'own'\nprocessors = [{ name = 'five' }]");
  Database database({folder / "db", folder / "db-more"}, {});
  database.choose_added_generations();
  ASSERT_EQ(database.chosen().size(), 1U);
  EXPECT_EQ(database.chosen().front()->name, "own");

  database.require_all_read();
  folder.write("db-more/capability.toml", "");
  EXPECT_THAT([&] { database.require_all_read(); }, fails_with("capability.toml", "capabilities"));
}

}  // namespace
}  // namespace rasm::tables
