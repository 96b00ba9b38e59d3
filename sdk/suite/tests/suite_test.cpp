#include "rasm/suite/suite.hpp"

#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <set>
#include <sstream>

#include "support/matchers.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;
using Verdict = TestCase::Verdict;

class LaunchFile : public ::testing::Test {
 protected:
  LaunchFile() {
    folder.write("copy.s", read_file(source_path("examples/copy.s")));
    folder.write("idle.s", ".kernel idle, block=1\n.arg data, ptr\n.end_kernel\n");
  }

  std::string write(std::string_view launch, std::string_view name = "t") const {
    return folder.write(
        "a.toml", fmt::format("launch_format = 1\n[[launch]]\nname = \"{}\"\n{}\n", name, launch));
  }

  /// Every message that a launch earns on gfx942, so nothing if it passes.
  std::string complaints(std::string_view launch) const try {
    Suite suite = plan_suite(std::array{write(launch)}, {.targets = {"gfx942"}});
    run_suite(suite);
    const TestCase& only = suite.cases.at(0);
    EXPECT_EQ(only.verdict, only.diagnostics.empty() ? Verdict::passed : Verdict::failed);
    return only.diagnostics.empty() ? "" : Error(only.diagnostics).what();
  } catch (const Error& error) {
    return error.what();
  }

  /// The kernel leaves the buffer alone, so its contents meet its expectation.
  static std::string idle(std::string_view buffer) {
    return fmt::format("file = 'idle.s'\ngrid = 1\nargs = [{{ {} }}]", buffer);
  }

  template <class T>
  void write_npy(std::string_view name, std::string_view type, std::vector<u64> extents,
                 std::vector<T> elements) const {
    const Allocation memory{.size = elements.size() * sizeof(T),
                            .host = reinterpret_cast<std::byte*>(elements.data())};
    OutputFile file(folder / name);
    write_array({&memory, {std::string(type), std::move(extents)}}, name, file);
    file.commit();
  }

  TemporaryFolder folder;
};

TEST(Examples, PassOnEveryTarget) {
  const Outcome outcome = run_rasm({"test", source_path("examples"), "--arch", "all"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("needs matrix_cores"));
}

TEST_F(LaunchFile, PassesWhatAgrees) {
  write_npy<f64>("f64.npy", "<f8", {2}, {0.1, -3});
  write_npy<u16>("bits.npy", "<V2", {2}, {0x3f80, 0xc040});
  write_npy<f32>("complex.npy", "<c8", {1}, {1, 2});
  write_npy<u8>("bool.npy", "|b1", {2}, {1, 0});
  folder.write("raw.bin", "\1\2\3\4");
  for (const std::string_view buffer : {
           "type = 'int8', shape = 3, ramp = [126, 1], expect.values = [126, 127, -128]",
           "type = 'u8', shape = 2, ramp = [1, -1], expect.values = [1, 0]",
           "type = 'f16', shape = [2, 2], ramp = [1, 0.5], expect.values = [[1, 1.5], [2, 2.5]]",
           "type = 'u64', values = ['18446744073709551615'], expect.fill = '0xffffffffffffffff'",
           "type = 'f32', values = [1.05, inf], expect = { values = [1, inf], rtol = 0.1 }",
           "type = 'f32', values = [-0.0], expect = { fill = 0, atol = 0 }",
           "type = 'f32', values = [nan], expect = { fill = nan, equal_nan = true }",
           "type = 'i32', values = [-1], expect = { fill = 1, atol = 2 }",
           "type = 'bf16', file = 'f64.npy', expect.values = [0.1, -3]",
           "type = 'bf16', file = 'bits.npy', expect.values = [1, -3]",
           "file = 'complex.npy', expect.values = [[1, 2]]",
           "file = 'bool.npy', expect.values = [1, 0]",
           "type = 'u16', file = 'raw.bin', expect.values = [0x201, 0x403]",
       })
    EXPECT_EQ(complaints(idle(buffer)), "") << buffer;
}

// SplitMix64's first outputs for the seed 1234567 are those of its reference implementation.
TEST_F(LaunchFile, MakesTheSameRandomNumbersEverywhere) {
  for (const std::string_view buffer : {
           "type = 'u64', random = [0, '0xffffffffffffffff'], expect.values = "
           "[6457827717110365317, 3203168211198807973, '9817491932198370423']",
           "type = 'i8', random = [-50, 49], expect.values = [-15, -33, 3]",
           "type = 'f16', random = [-1, 1], expect.values = [-0.2998, -0.653, 0.0644]",
       })
    EXPECT_EQ(complaints(idle(fmt::format("shape = 3, seed = 1234567, {}", buffer))), "");
}

TEST_F(LaunchFile, FailsWhatDiffersOrIsUnclear) {
  write_npy<i32>("wide.npy", "<i4", {1, 2}, {1, 2});
  write_npy<f64>("large.npy", "<f8", {1}, {1e6});
  folder.write("raw.bin", "abc");
  folder.write("several.NPZ", "PK");
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"type = 'i32', values = [[1, 2], [3, 4]], expect.ramp = [1, 2]", "[1, 0] is 3; expected 5"},
      {"type = 'f32', shape = 999, fill = 1, expect.fill = 2", "999 of 999 elements differ"},
      {"type = 'f32', values = [nan], expect = { fill = 1, atol = 1e30 }", "is nan; expected 1"},
      {"type = 'f32', values = [1], expect = { fill = nan, atol = 1, equal_nan = true }", "is 1;"},
      {"type = 'fp8', values = [nan], expect.fill = nan", "equal_nan"},
      {"type = 'f32', values = [1], expect = { fill = inf, rtol = 1 }", "is 1; expected inf"},
      {"type = 'f32', values = [-0.0], expect.fill = 0", "is -0; expected 0"},
      {"type = 'i64', values = [9007199254740993], expect.fill = 9007199254740992", "differs"},
      {"type = 'u32', shape = 1, expect.fill = 0", "[0] was not written"},
      {"type = 'bf8_fnuz', shape = 1, expect = { fill = 0, atol = 1e9 }", "[0] was not written"},
      {"type = 'u32', shape = 0, fill = 0, expect.fill = 0", "no elements"},
      {"type = 'u32', shape = 1, fill = 0", "a.toml:2:1: error: the launch expects nothing"},
      {"type = 'u32', shape = 1", "or an 'expect'"},
      {"type = 'u32', shape = 1, expect.atol = 1", "'expect' needs one of"},
      {"type = 'f32', shape = 1, expect = { fill = 0, atol = inf }", "a tolerance is finite"},
      {"type = 'f32', shape = 1, expect = { fill = 0, atoll = 1 }", "did you mean atol?"},
      {"shap = 1", "a.toml:6:11: error: unknown key 'shap'"},
      {"type = 'u8', fill = 0, ramp = [0, 1]", "'ramp' does not go with 'fill'"},
      {"type = 'u8', value = 1, expect.fill = 1", "'expect' does not go with 'value'"},
      {"type = 'u8', shape = 1, fill = 256, expect.fill = 0", "'256' does not fit in u8"},
      {"type = 'u8', values = [[1, 2], [3]], expect.fill = 0", "expected a row of 2"},
      {"type = 'u8', shape = 2, random = [3, 2], expect.fill = 0", "above the high one"},
      {"type = 'u8', shape = [0x100000000, 0x100000000], expect.fill = 0", "too large"},
      {"type = 'u8', shape = 2, expect.values = [1]", "the buffer's shape is [2]"},
      {"shape = [2, 1], expect.file = 'wide.npy'", "this is [1, 2] of i32"},
      {"type = 'f32', expect.file = 'wide.npy'", "this is i32, but the buffer is f32"},
      {"type = 'f16', expect.file = 'large.npy'", "do not fit in f16"},
      {"type = 'u16', expect.file = 'raw.bin'", "no whole number of u16"},
      {"expect.file = 'several.NPZ'", "save the array as .npy"},
      {"expect.file = 'gone.npy'", "gone.npy"},
      {"name = 'data', expect.same_as = 'data'", "not a buffer with contents"},
  };
  for (const auto& [buffer, message] : cases)
    EXPECT_THAT(complaints(idle(buffer)), HasSubstr(message)) << buffer;
}

TEST_F(LaunchFile, RefusesBadSettingsAtTheirLine) {
  const std::string rest = idle("type = 'u8', values = [1], expect.fill = 1");
  for (const std::string_view setting :
       {"blok = 1", "targets = 'gfx0'", "targets = 'x*'", "targets = []", "needs = 'magic'",
        "check = 'some'", "timeout = 0", "block = [1, 1, 1, 1]", "wave_size = 16", "lds = -1",
        "smoke = 'yes'", "defines = 1", "= 1"})
    EXPECT_THAT(complaints(fmt::format("{}\n{}", setting, rest)), HasSubstr("a.toml:4:"))
        << setting;
}

TEST_F(LaunchFile, NamesItsFormatAndHasLaunches) {
  const auto reading = [&](std::string_view text) {
    return [path = folder.write("b.toml", text)] { plan_suite(std::array{path}); };
  };
  EXPECT_THAT(reading("launch_format = 2\nnew = 1"), fails_with("needs a newer rasm"));
  EXPECT_THAT(reading("[[launch]]"), fails_with("launch_format = 1"));
  EXPECT_THAT(reading("launch_format = 1"), fails_with("no [[launch]]"));
  EXPECT_THAT(reading(""), fails_with("no launch file"));
  EXPECT_THAT([&] { plan_suite(std::array{folder.path()}); }, fails_with("has no launch files"));
}

TEST_F(LaunchFile, FailsOnAFaultThoughItExpectsNothing) {
  const auto copy = [&](u32 bytes) {
    return complaints(fmt::format(R"(file = 'copy.s'
      grid = 1
      block = 1
      smoke = true
      args = [{{ name = 'in', type = 'u8', shape = {}, fill = 1 }},
              {{ name = 'out', type = 'u8', shape = 16, fill = 0 }}])",
                                  bytes));
  };
  EXPECT_EQ(copy(16), "");
  EXPECT_THAT(copy(8), HasSubstr("8 bytes past the end of 'in'"));
}

TEST_F(LaunchFile, GivesEachTargetFreshBuffers) {
  folder.write("once.s", R"(.kernel once, block=1
    .arg out, ptr
    .vreg one
    .if cap.wave_size == 64
      v_mov_b32 %one, 1
      store.global %out, %one
    .endif
    .end_kernel)");
  const std::string path =
      write("file = 'once.s'\ngrid = 1\nargs = [{ type = 'u32', expect.values = [1] }]");
  Suite suite = plan_suite(std::array{path}, {.targets = {"gfx942", "gfx1100"}});
  run_suite(suite, {{"threads", "1"}});
  EXPECT_EQ(suite.cases.at(0).verdict, Verdict::passed);
  EXPECT_EQ(suite.cases.at(1).verdict, Verdict::failed);
}

TEST_F(LaunchFile, DoesNotPassByBeingSkipped) {
  const std::string path =
      write("needs = 'matrix_cores'\n" + idle("type = 'u8', values = [1], expect.fill = 1"));
  const auto status = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"test", path});
    return run_rasm(options).status;
  };
  EXPECT_EQ(status({"--arch", "gfx1*"}), 0);
  EXPECT_EQ(status({"--arch", "gfx1*", "--no-skips"}), 1);
  EXPECT_EQ(status({"--arch", "gfx103*"}), 1);
  EXPECT_EQ(status({"--arch", "gfx942,gfx1030"}), 1);
  EXPECT_EQ(status({"--arch", "gfx942", "--filter", "no such launch"}), 1);
  EXPECT_EQ(status({"--arch", "gfx942", "--shard", "2/2"}), 1);
  EXPECT_EQ(status({"--arch", "gfx942", "--shard", "0/2"}), 2);
  EXPECT_EQ(status({"--arch", "gfx9*", "--trace"}), 2);
  EXPECT_EQ(status({}), 1);
}

TEST(Shards, TakeEachCaseOnceAndEqualShares) {
  const std::array examples{source_path("examples")};
  const Suite whole = plan_suite(examples);
  std::multiset<std::string> names;
  for (u32 shard = 1; shard <= 7; ++shard) {
    const Suite part = plan_suite(examples, {.shard = shard, .shards = 7});
    EXPECT_NEAR(part.count(Verdict::pending), whole.count(Verdict::pending) / 7.0, 0.99);
    for (const TestCase& one : part.cases) names.insert(one.launch->name + one.target);
  }
  EXPECT_EQ(names.size(), whole.cases.size());
  for (const TestCase& one : whole.cases) EXPECT_EQ(names.count(one.launch->name + one.target), 1);
}

TEST_F(LaunchFile, GivesJunitInWhichTextStaysText) {
  const std::string path =
      write("needs = 'agprs'\n" + idle("type = 'u8', values = [1], expect.fill = 2"),
            R"(<b>&\"é\"]]>\u0001)");
  const Outcome outcome = run_rasm({"test", path, "--arch", "gfx942,gfx1030*", "--junit", "-"});
  EXPECT_EQ(outcome.status, 1);
  std::istringstream text(outcome.out);
  boost::property_tree::ptree xml;
  read_xml(text, xml);
  const auto& file = xml.get_child("testsuites.testsuite");
  EXPECT_EQ(file.get<int>("<xmlattr>.tests"), 2);
  EXPECT_EQ(file.get<int>("<xmlattr>.failures"), 1);
  EXPECT_EQ(file.get<std::string>("testcase.<xmlattr>.name"), "<b>&\"é\"]]>\ufffd [gfx942]");
  EXPECT_THAT(file.get<std::string>("testcase.failure"), HasSubstr("\n  [0] is 1; expected 2"));
  EXPECT_EQ(file.back().second.get<std::string>("skipped.<xmlattr>.message"), "needs agprs");
}

}  // namespace
}  // namespace rasm::testing
