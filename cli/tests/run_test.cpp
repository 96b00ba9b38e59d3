#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>

#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

class Run : public ::testing::Test {
 protected:
  Run() {
    static const std::string code = compile_opencl("gfx942", R"(
      kernel void scale(global float* out, global const float* in, float by, int add) {
        out[id(x)] += in[id(x)] * by + add;
      })");
    folder.write("k.co", code);
    folder.write("cut.co", code.substr(0, code.size() / 2));
    folder.write("in.bin",
                 as_text(std::as_bytes(std::span<const f32>(std::array<f32, 4>{1, 2, 3, 4}))));
  }

  Outcome rasm(const Words& arguments) const {
    Words command{"env", "-C", folder.path(), build_path("bin/rasm")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run_program(command);
  }

  Outcome run(const Words& specs, const std::string& block = "4") const {
    Words arguments{"run", "k.co", "--grid", "1", "--block", block};
    for (const std::string& spec : specs) arguments.insert(arguments.end(), {"--arg", spec});
    return rasm(arguments);
  }

  std::array<f32, 4> last_floats(std::string_view name) const {
    const std::string bytes = read_file(folder / name);
    std::array<f32, 4> values{};
    std::memcpy(values.data(), &bytes.at(bytes.size() - sizeof values), sizeof values);
    return values;
  }

  TemporaryFolder folder;
};

TEST_F(Run, TakesArgumentsInOrderByNameAndByOffset) {
  const std::vector<Words> spellings{
      {"out:o.bin:f32:4", "in:in.bin", "f32:2", "i32:-1"},
      {"add=i32:-1", "out:o.bin:f32:2x2", "by=f32:2", "in:in.bin"},
      {"@0x14=i32:-1", "@8=in:in.bin", "@16=f32:2", "@0=out:o.bin:u8:16"},
  };
  for (const Words& specs : spellings) {
    std::filesystem::remove(folder / "o.bin");
    const Outcome outcome = run(specs);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(last_floats("o.bin"), ElementsAre(1, 3, 5, 7));
  }
}

TEST_F(Run, KeepsAnArraysTypeAndShapeThroughInout) {
  ASSERT_EQ(run({"out:a.npy:f32:2x2", "in:in.bin", "f32:1", "i32:0"}).status, 0);
  ASSERT_EQ(run({"inout:a.npy:a.npy", "in:a.npy", "f32:10", "i32:0"}).status, 0);
  EXPECT_THAT(read_file(folder / "a.npy"),
              HasSubstr("'<f4', 'fortran_order': False, 'shape': (2, 2)"));
  EXPECT_THAT(last_floats("a.npy"), ElementsAre(11, 22, 33, 44));
}

TEST_F(Run, ShowsTheSignatureForWrongArguments) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"out:o.bin:f32:4"}, "takes 4 arguments, not 1"},
      {{"out:o.bin:f32:4", "in:in.bin", "u32:2", "i32:0"},
       "argument 3 of scale is float, but was given u32"},
      {{"out:o.bin:f32:4", "in:in.bin", "f32:2", "i64:0"}, "is int, but was given i64"},
      {{"out:o.bin:f32:4", "f64:1", "f32:2", "i32:0"}, "is float*, but was given f64"},
      {{"out:o.bin:f32:4", "in:in.bin", "in:in.bin", "i32:0"}, "was given a buffer"},
      {{"out:o.bin:f32:4", "in:in.bin", "f32:2", "sum=i32:0"}, "no argument named 'sum'"},
      {{"@0=out:o.bin:f32:4", "@4=u32:1"}, "two arguments are given for offset 0x4"},
  };
  for (const auto& [specs, message] : cases) {
    const Outcome outcome = run(specs);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_THAT(outcome.err, HasSubstr("scale(float* out, float* in, float by, int add)"));
  }
}

TEST_F(Run, ReportsAnOverrunAndLeavesTheOldOutput) {
  folder.write("o.bin", "old");
  const Outcome outcome = run({"out:o.bin:f32:8", "in:in.bin", "f32:2", "i32:0"}, "8");
  EXPECT_EQ(outcome.status, 1);
  for (const std::string part :
       {"global_load_dword", "4 bytes past the end of argument 2 (in, in.bin)",
        "workgroup 0,0,0, wave 0, lane 4"})
    EXPECT_THAT(outcome.err, HasSubstr(part));
  EXPECT_EQ(read_file(folder / "o.bin"), "old");
}

TEST_F(Run, TellsBadInputFromWrongUsage) {
  const auto with = [](Words words) {
    words.insert(words.begin(), {"run", "--grid", "1", "--block", "1"});
    return words;
  };
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {with({"cut.co"}), 1, "cut.co"},
      {with({"absent.co"}), 1, "No such file"},
      {with({"k.co", "--arch", "gfx943"}), 1, "did you mean gfx942"},
      {with({"k.co", "--kernel", "scael"}), 1, "scale"},
      {with({"k.co", "--arg", "u8:300"}), 1, "does not fit in u8"},
      {with({"k.co", "--arg", "@0=out:o:u8:4", "--arg", "@8=out:./o:u8:4"}), 1,
       "two arguments would be saved"},
      {with({"k.co", "--arg", "@0=out:o:f64:999999x999999"}), 1, "past the limit"},
      {with({"k.co", "--check", "bound"}), 2, "unknown check"},
      {with({"k.co", "--thread", "1"}), 2, "did you mean --threads"},
      {with({}), 2, "no input file"},
      {{"run", "k.co", "--grid", "1,x", "--block", "1"}, 2, "--grid"},
      {{"run", "k.co", "--grid", "1"}, 2, "--block is missing"},
      {{"rnu"}, 2, "did you mean run"},
  };
  for (const auto& [arguments, status, message] : cases) {
    const Outcome outcome = rasm(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Run, TakesTheBlockThatTheKernelFixes) {
  folder.write("k.s", ".kernel k, block=32,4\n.end_kernel\n");
  const Outcome outcome = rasm({"run", "k.s", "--arch", "gfx942", "--grid", "3", "--stats", "-"});
  EXPECT_THAT(outcome.out, HasSubstr(R"("s_endpgm": 6)")) << outcome.err;
}

TEST_F(Run, WritesNoOutputOverItsSourceOrAnotherOutput) {
  const std::string source = ".kernel k, block=1\n.arg out, ptr\n.end_kernel\n";
  const std::string launches = R"(launch_format = 1
file = "k.s"
launch = [{ name = "k", grid = 1, smoke = true, args = { type = "u64", value = 0 } }])";
  folder.write("k.s", source);
  folder.write("k.toml", launches);
  const std::vector<std::pair<Words, std::string>> cases{
      {{"run", "k.s", "--grid=1", "--arg=out:k.s:u8:1"}, "would replace the input"},
      {{"run", "k.s", "--grid=1", "--arg=u64:0", "--report=./k.s"}, "would replace the input"},
      {{"run", "k.s", "--grid=1", "--arg=out:o:u8:1", "--stats=./o"}, "two outputs"},
      {{"run", "k.s", "--grid=1", "--arg=in:k.toml", "--stats=k.toml"}, "would replace the input"},
      {{"test", "k.toml", "--junit=k.toml"}, "would replace the input"},
      {{"test", "k.toml", "--report=k.s"}, "would replace the input"},
      {{"exec", "./k.s", "--stats=k.s"}, "would replace the input"},
      {{"exec", "true", "--stats=o", "--report=o"}, "two outputs"},
  };
  for (auto [arguments, message] : cases) {
    arguments.emplace_back("--arch=gfx942");
    const Outcome outcome = rasm(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_EQ(read_file(folder / "k.s"), source);
  EXPECT_EQ(read_file(folder / "k.toml"), launches);
}

TEST_F(Run, SaysHowToGiveAKernelMoreStack) {
  folder.write("k.s", kernel_source(find_target("gfx1100"),
                                    "v_mov_b32 v1, 100\nscratch_store_b32 v1, v1, off",
                                    ".amdhsa_enable_private_segment 1\n"
                                    ".amdhsa_uses_dynamic_stack 1"));
  const auto with_stack = [&](const char* bytes) {
    return rasm({"run", "k.s", "--arch=gfx1100", "--grid=1", "--block=1", "--stack", bytes}).err;
  };
  EXPECT_THAT(with_stack("16"), HasSubstr("raise --stack"));
  EXPECT_EQ(with_stack("256"), "");
}

TEST_F(Run, NamesAMissingEndOfProgram) {
  std::string source = kernel_source(find_target("gfx90a"), "");
  folder.write("k.s", source.replace(source.find("s_endpgm"), 8, "s_nop 0"));
  EXPECT_THAT(rasm({"run", "k.s", "--arch=gfx90a", "--grid=1", "--block=1"}).err,
              HasSubstr("is an s_endpgm missing?"));
}

TEST_F(Run, NamesTheCauseOfASlipInTheSource) {
  folder.write("k.s", "v_mov_b32 v0, 1.0f\n.if cap.matrix_core\n.endif\n");
  EXPECT_THAT(rasm({"run", "k.s", "--arch=gfx942", "--grid=1"}).err,
              ::testing::AllOf(HasSubstr("takes no suffix"), HasSubstr("is misspelt")));
}

TEST_F(Run, WritesStatistics) {
  folder.write("k.s", kernel_source(find_target("gfx1100"), "v_mov_b32 v1, 1"));
  const Outcome outcome =
      rasm({"run", "k.s", "--arch", "gfx1100", "--grid", "3", "--block", "64", "--stats", "-"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(R"("v_mov_b32": 6)"));
  EXPECT_THAT(outcome.out, HasSubstr(R"("bit_exact": true)"));
}

TEST_F(Run, SaysWhereTheWavesWereOnCtrlC) {
  folder.write("k.s", kernel_source(find_target("gfx942"),
                                    "s_add_u32 s0, s0, 1\ns_addc_u32 s1, s1, 0\ns_branch k"));
  const Outcome outcome =
      run_program({"timeout", "--foreground", "-sINT", "2", build_path("bin/rasm"), "run",
                   folder / "k.s", "--arch", "gfx942", "--grid", "1", "--block", "1"});
  EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
  EXPECT_THAT(outcome.err, HasSubstr("k.s:1"));
}

TEST(Archs, ListsEveryGenerationByItsFirstWord) {
  const std::string listing = '\n' + run_rasm({"archs"}).out;
  for (const std::string_view target : ten_targets)
    EXPECT_THAT(listing, HasSubstr('\n' + std::string(target) + ' '));
}

}  // namespace
}  // namespace rasm::testing
