#include <amd_comgr.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "rasm/assembler/load.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

Outcome exec(std::string_view arch, const Words& options, const Words& command) {
  Words arguments{"exec", "--arch", std::string(arch)};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());
  return run_rasm(arguments);
}

std::string scenes() { return build_path("tests/hip-scenes"); }

Outcome play(const std::string& scene, std::string_view arch = "gfx942",
             const Words& options = {}) {
  return exec(arch, options, {scenes(), scene, "3"});
}

Outcome shell(const std::string& script, const Words& options = {}) {
  return exec("gfx942", options, {"sh", "-c", script, scenes()});
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  const std::size_t at = text.find(part);
  return at == std::string_view::npos ? 0 : 1 + occurrences(text.substr(at + 1), part);
}

class HipPrograms : public ::testing::TestWithParam<std::string_view> {};

TEST_P(HipPrograms, FindEachCallAsDocumented) {
  const Outcome outcome = exec(GetParam(), {}, {build_path("tests/hip-client"), "--gtest_brief=1"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_P(HipPrograms, Print) {
  const Outcome outcome = play("greet", GetParam());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out,
            "lane 0: text  | 0.00|  -7|10000000000|z|100%\n"
            "lane 1: text  | 1.50|  -7|10000000000|z|100%\nhipSuccess\n");
}

TEST_P(HipPrograms, Assert) {
  const Outcome outcome = play("assert", GetParam());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "hipErrorAssert\n");
  EXPECT_THAT(outcome.err, HasSubstr("assertion `value == 1' failed"));
}

INSTANTIATE_TEST_SUITE_P(On, HipPrograms, ::testing::ValuesIn(ten_targets),
                         [](const auto& test) { return std::string(test.param); });

TEST(Exec, TurnsAFaultIntoAnErrorAndAReport) {
  const std::array<std::array<std::string, 3>, 4> cases{{
      {"overrun", "hipErrorIllegalAddress\nhipErrorIllegalAddress\nhipSuccess\n",
       "4 bytes past the end of allocation"},
      {"freed", "hipErrorIllegalAddress\n", "[bounds]"},
      {"trespass", "hipErrorIllegalAddress\n", "[bounds]"},
      {"endless", "hipErrorLaunchTimeOut\n", "did not finish"},
  }};
  for (const auto& [scene, results, report] : cases) {
    const Outcome outcome =
        play(scene, "gfx942", {scene == "endless" ? "--timeout=0.05" : "--timeout=60"});
    EXPECT_EQ(outcome.status, 1) << scene;
    EXPECT_EQ(outcome.out, results) << scene;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(report), HasSubstr("kernels.hip:")));
  }
}

TEST(Exec, ShowsAFindingOnceAndLetsTheProgramGoOn) {
  const Outcome outcome = play("race");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "hipSuccess\n");
  EXPECT_EQ(outcome.err, exec("gfx942", {}, {scenes(), "race", "1"}).err);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("[races]"), HasSubstr("in kernel race")));
  EXPECT_EQ(play("race", "gfx942", {"--check=none"}).status, 0);
}

TEST(Exec, PassesOnTheStatusUnlessAnyChildHadAFinding) {
  EXPECT_EQ(shell("$0 greet; exit 7").status, 7);
  EXPECT_EQ(shell("kill -TERM $$").status, 128 + 15);
  EXPECT_EQ(shell("cd /; LD_LIBRARY_PATH= $0 race; exit 0").status, 1);
}

TEST(Exec, WritesReportsForEachProcessThatLaunches) {
  const TemporaryFolder folder;
  ASSERT_EQ(shell("$0 start; $0 queue 5; $0 greet", {"--stats", folder / "s.json"}).status, 0);
  EXPECT_THAT(read_file(folder / "s.json"), AllOf(HasSubstr("nothing"), Not(HasSubstr("greet"))));
  EXPECT_THAT(read_file(folder / "s.2.json"), HasSubstr("greet"));
}

TEST(Exec, FinishesQueuedKernelsAtExit) {
  EXPECT_THAT(play("greet-and-leave").out, HasSubstr("lane 0"));
}

TEST(Exec, NamesAnUnsupportedCallOnce) {
  const Outcome outcome = play("graphs");
  EXPECT_EQ(outcome.out, "hipErrorNotSupported\nhipErrorNotSupported\n");
  EXPECT_EQ(occurrences(outcome.err, "hipGraphCreate"), 1);
}

TEST(Exec, SaysWhichTargetsAProgramHas) {
  const Outcome outcome = play("greet", "gfx1101");
  EXPECT_EQ(outcome.out, "hipErrorNoBinaryForGpu\n");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("no code for gfx1101"), HasSubstr("gfx1100")));
}

TEST(Exec, RefusesWrongUsage) {
  EXPECT_EQ(run_rasm({"exec", "--", "true"}).status, 2);
  EXPECT_EQ(exec("gfx942", {}, {}).status, 2);
  EXPECT_EQ(exec("gfx942", {"--devices=0"}, {"true"}).status, 2);
  EXPECT_EQ(exec("gfx942", {"--check=what"}, {"true"}).status, 2);
  EXPECT_EQ(exec("gfx1", {}, {"true"}).status, 1);
  EXPECT_THAT(exec("gfx942", {}, {"./absent"}).err, HasSubstr("cannot run './absent'"));
  EXPECT_EQ(run_rasm({"hipcc", "a.hip"}).status, 2);
}

/// ROCm's own device library makes `grid.sync()` this way on the older processors.
TEST(GlobalWaveSync, HoldsEveryWorkgroupUntilAllHaveCome) {
  for (const char* arch : {"gfx90a", "gfx1030"}) {
    KernelRig rig = KernelRig::from_opencl(arch, R"(
kernel void k(global volatile uint* counts, global uint* seen) {
  for (uint round = 0; round < 3; ++round) {
    if (id(x) == 0) __atomic_fetch_add(&counts[round], 1, __ATOMIC_SEQ_CST);
    if (id(x) == 0) __builtin_amdgcn_ds_gws_barrier(39, 0);
    sync();
    if (id(x) == 127) seen[group(x)] += counts[round];
  }
})");
    rig.buffer(3);
    const std::span seen = rig.buffer(40);
    EXPECT_EQ(rig.run({.grid = {40, 1, 1}, .block = {128, 1, 1}}), "");
    EXPECT_EQ(std::ranges::count(seen, 120), 40);
    EXPECT_THROW(std::ignore = rig.run({.grid = {39, 1, 1}, .block = {128, 1, 1}}), KernelFault);
  }
}

/// The HIP functions of a library, with their versions.
std::set<std::string> exports_of(const std::string& library) {
  std::istringstream lines(output_of({llvm_tool("llvm-nm"), "-Dj", "--defined-only", library}));
  std::set<std::string> names;
  for (std::string name; lines >> name;)
    if (!name.starts_with("hip_") && !name.starts_with("amd_dbgapi")) names.insert(name);
  return names;
}

TEST(StandIn, ExportsAllThatTheRealLibraryDoes) {
  const std::set<std::string> real = exports_of(RASM_REAL_HIP);
  ASSERT_GT(real.size(), 300);
  for (const int release : {5, 6, 7}) {
    const auto own = exports_of(build_path(fmt::format("lib/rasm/hip/libamdhip64.so.{}", release)));
    for (const std::string& name : real) EXPECT_TRUE(own.contains(name)) << name;
  }
}

class OnAGpu : public ::testing::Test {
 protected:
  static Words command(const std::string& source, const Words& more) {
    Words words{build_path("bin/rasm"), "run", source, "--grid=2", "--block=32"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  Words copy(const std::string& where) const {
    return command(source_path("examples/copy.s"),
                   {where, "--arg=out:" + folder / "out.bin:u8:1024",
                    "--arg=in:" + folder.write("in.bin", data)});
  }

  TemporaryFolder folder;
  std::string data = std::string(500, 'a') + std::string(524, 'b');
};

TEST_F(OnAGpu, RunsThroughHipForTheGpusOwnTarget) {
  for (const char* where : {"--device=hip", "--compare"}) {
    std::filesystem::remove(folder / "out.bin");
    const Outcome outcome = exec("gfx1201", {"--stats", folder / "s.json"}, copy(where));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(read_file(folder / "out.bin"), data);
    EXPECT_THAT(read_file(folder / "s.json"), HasSubstr("global_store_b128"));
  }
}

TEST_F(OnAGpu, ShowsWhereResultsDiffer) {
  const std::string source = folder.write("clock.s", R"(.kernel clock
.arg out, ptr
.sreg now, 2
.vreg at
.vreg value
  s_memtime %now
  v_mov_b32 %value, %now[0]
  v_mov_b32 %at, 28
  store.global %out, %at, %value
.end_kernel)");
  const Outcome outcome =
      exec("gfx942", {}, command(source, {"--compare", "--arg=out:" + folder / "t.npy:u32:4x5"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("differs in 1 of its 20 u32 elements"), HasSubstr("[1, 2] is")));
}

TEST_F(OnAGpu, FailsWithTheRuntimesError) {
  const std::string source =
      folder.write("loop.s", ".kernel loop\nagain: s_branch again\n.end_kernel");
  const Outcome outcome = exec("gfx942", {}, command(source, {"--device=hip"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("deadlock"), HasSubstr("hipErrorLaunchFailure")));
}

TEST_F(OnAGpu, SaysSoWhenTheRealRuntimeFindsNone) {
  if (std::filesystem::exists("/dev/kfd")) GTEST_SKIP() << "this machine has a GPU";
  const Outcome outcome = run_program(copy("--device=hip"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no GPU to run on: the HIP runtime answers hipErrorNoDevice"));
}

std::string text_at(amd_comgr_metadata_node_t map, const char* key) {
  amd_comgr_metadata_node_t node{};
  std::string text(100, '\0');
  std::size_t size = 0;
  EXPECT_EQ(amd_comgr_metadata_lookup(map, key, &node), AMD_COMGR_STATUS_SUCCESS) << key;
  EXPECT_EQ(amd_comgr_get_metadata_string(node, &size, nullptr), AMD_COMGR_STATUS_SUCCESS);
  EXPECT_EQ(amd_comgr_get_metadata_string(node, &size, text.data()), AMD_COMGR_STATUS_SUCCESS);
  return text.substr(0, size - 1);
}

/// A code object of ours in AMD's own reader.
struct InComgr {
  CodeObject code;
  amd_comgr_data_t data{};

  InComgr(std::string_view arch, u32 version)
      : code(load(source_path("examples/reduce.s"),
                  {.arch = std::string(arch), .assembler = {.code_object_version = version}})) {
    const std::string_view bytes = as_text(code.bytes());
    EXPECT_EQ(amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data), 0);
    EXPECT_EQ(amd_comgr_set_data(data, bytes.size(), bytes.data()), 0);
  }
  InComgr(const InComgr&) = delete;
  InComgr& operator=(const InComgr&) = delete;
  ~InComgr() { amd_comgr_release_data(data); }
};

TEST(Comgr, FindsOurKernelsThroughTheirMetadata) {
  for (const std::string_view arch : ten_targets) {
    const InComgr object(arch, 6);
    const Kernel& kernel = object.code.kernel();
    std::array<amd_comgr_metadata_node_t, 3> path{};
    ASSERT_EQ(amd_comgr_get_data_metadata(object.data, path.data()), 0);
    ASSERT_EQ(amd_comgr_metadata_lookup(path[0], "amdhsa.kernels", &path[1]), 0);
    ASSERT_EQ(amd_comgr_index_list_metadata(path[1], 0, &path[2]), 0);
    EXPECT_EQ(text_at(path[2], ".group_segment_fixed_size"),
              std::to_string(kernel.descriptor.group_segment_bytes));

    amd_comgr_symbol_t symbol{};
    u64 address = 0;
    ASSERT_EQ(amd_comgr_symbol_lookup(object.data, text_at(path[2], ".symbol").c_str(), &symbol),
              0);
    ASSERT_EQ(amd_comgr_symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_VALUE, &address), 0);
    EXPECT_EQ(address, kernel.descriptor_address);
  }
}

/// Debian's release tells only these processors, and only in version 4.
TEST(Comgr, NamesOurTargets) {
  for (const std::string arch : {"gfx908", "gfx90a:xnack-", "gfx1010", "gfx1030"}) {
    const InComgr object(arch, 4);
    std::array<char, 100> isa{};
    std::size_t size = 0;
    ASSERT_EQ(amd_comgr_get_data_isa_name(object.data, &size, nullptr), 0);
    ASSERT_EQ(amd_comgr_get_data_isa_name(object.data, &size, isa.data()), 0);
    EXPECT_EQ(isa.data(), "amdgcn-amd-amdhsa--" + arch);
  }
}

}  // namespace
}  // namespace rasm::testing
