#include "rasm/emulator/caches.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "rasm/assembler/load.hpp"
#include "rasm/core/codec.hpp"
#include "support/kernel_rig.hpp"
#include "support/workloads.hpp"

namespace rasm::testing {
namespace {

using enum Caches::Mode;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

constexpr u32 block = 128;
constexpr u32 groups = 48;

std::string compile_sharing(std::string_view target, std::vector<std::string> flags,
                            bool system_scope = false) {
  flags.emplace_back("-S");
  flags.emplace_back(system_scope ? R"(-DSCOPE="")" : R"(-DSCOPE="agent")");
  flags.push_back(fmt::format("-DORDER=__MEMORY_SCOPE_{}", system_scope ? "SYSTEM" : "DEVICE"));
  return compile_opencl(target, read_file(source_path("sdk/emulator/tests/sharing.cl")), flags);
}

CodeObject assembled(std::string_view text) {
  const TemporaryFolder folder;
  return load(folder.write("k.s", text));
}

std::string without(std::string_view mnemonic, const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    if (line.find(mnemonic) == std::string::npos) kept += line + '\n';
  return kept;
}

/// So that workgroups share compute units, and lines are evicted.
GeometryChanges cramped() {
  GeometryChanges changes;
  changes.set("compute_units", 8);
  changes.set("vector_l1.bytes", 2048);
  changes.set("vector_l1.ways", 4);
  changes.set("l2.bytes", 8192);
  return changes;
}

struct Sharing {
  Sharing(const CodeObject& code, Caches::Mode mode, const GeometryChanges& geometry = {})
      : rig(code), caches(std::make_shared<Caches>(mode, geometry)) {
    rig.options.checks = Checks::none();
    rig.options.threads = 1;
    rig.options.instruments = {caches};
  }

  std::string run(std::string_view kernel, u32 grid, std::optional<u32> parameter = {}) {
    rig.arguments.resize(3);
    if (parameter) rig.arguments.push_back(Argument::of(*parameter));
    std::ranges::fill(data, 0);
    std::ranges::fill(flag, 0);
    std::ranges::fill(out, 0);
    return rig.run({.grid = {grid, 1, 1}, .block = {block, 1, 1}}, kernel);
  }

  void expect_all_to_be_right() {
    for (const u32 writer : {0, 1}) {
      EXPECT_EQ(run("message", 2, writer), "");
      EXPECT_EQ(out[100], 142U);
    }
    for (const auto& [kernel, parameter] : {std::pair{"lock", std::optional<u32>()},
                                            {"swap_loops", std::nullopt},
                                            {"last_one_sums", groups},
                                            {"within_workgroup", groups}}) {
      EXPECT_EQ(run(kernel, groups, parameter), "") << kernel;
      EXPECT_THAT(out, Each(groups)) << kernel;
    }
  }

  KernelRig rig;
  std::shared_ptr<Caches> caches;
  std::span<u32> data = rig.buffer(block * groups);
  std::span<u32> flag = rig.buffer(1);
  std::span<u32> out = rig.buffer(block);
};

struct CachesOn : ::testing::TestWithParam<std::string_view> {};
INSTANTIATE_TEST_SUITE_P(TenTargets, CachesOn, ::testing::ValuesIn(ten_targets),
                         [](const auto& target) { return std::string(target.param); });

TEST_P(CachesOn, CorrectCompiledCodeIsRightAndRaisesNothing) {
  const bool rdna = find_target(GetParam()).has("paired_compute_units");
  const std::vector<std::string> builds{
      compile_sharing(GetParam(), {"-O3"}),
      compile_sharing(GetParam(), {"-O0"}, true),
      compile_sharing(GetParam(), {"-O3", rdna ? "-mcumode" : "-mtgsplit"}, GetParam() == "gfx908"),
  };
  for (const std::string& build : builds) {
    const CodeObject code = assembled(build);
    Sharing(code, coherent, cramped()).expect_all_to_be_right();
    Sharing(code, strict).expect_all_to_be_right();
    Sharing crowded(code, strict, cramped());
    crowded.rig.options.threads = 4;
    crowded.expect_all_to_be_right();
  }
}

TEST_P(CachesOn, AMissingInvalidationIsFoundWhicheverWorkgroupRunsFirst) {
  const bool rdna = find_target(GetParam()).codec().find("buffer_gl0_inv").has_value();
  const CodeObject code = assembled(
      without("wbinv", without(rdna ? "gl0_inv" : "_inv", compile_sharing(GetParam(), {}))));
  Sharing sharing(code, strict);
  EXPECT_THAT(sharing.run("message", 2, 1),
              AllOf(HasSubstr("a load reads stale data at offset 0 of the buffer [cache]"),
                    HasSubstr("it missed this store, by wave 0 of workgroup 1,0,0"),
                    HasSubstr("global_store"), HasSubstr("inv")));
  EXPECT_EQ(sharing.out[0], 0U);
  EXPECT_THAT(sharing.run("message", 2, 0), HasSubstr("it can miss this store"));
  EXPECT_EQ(sharing.out[0], 42U);
  sharing.rig.options.threads = 4;
  EXPECT_THAT(sharing.run("message", 2, 1), HasSubstr("[cache]"));

  sharing.caches->set_memory_type("data", MemoryType::uc);
  EXPECT_EQ(sharing.run("message", 2, 1), "");
  Sharing forgiving(code, coherent);
  EXPECT_EQ(forgiving.run("message", 2, 1), "");
  EXPECT_EQ(forgiving.out[0], 42U);
}

TEST(StrictCaches, FindAMissingWriteBackWhereDiesHaveTheirOwnL2) {
  for (const auto& [target, write_back] :
       {std::pair{"gfx942", "buffer_wbl2"}, {"gfx950", "buffer_wbl2"}, {"gfx1250", "global_wb"}}) {
    const CodeObject code = assembled(without(write_back, compile_sharing(target, {})));
    Sharing sharing(code, strict);
    for (const u32 writer : {0, 1}) {
      EXPECT_THAT(sharing.run("message", 2, writer),
                  AllOf(HasSubstr("another die's L2"), HasSubstr(write_back)));
      EXPECT_EQ(sharing.data[0], 42U) << "a launch ends with a write-back";
    }
    GeometryChanges one_die;
    one_die.set("dies", 1);
    EXPECT_EQ(Sharing(code, strict, one_die).run("message", 2, 1), "");
  }
}

TEST(StrictCaches, FindABarrierThatLacksItsInvalidationBetweenTwoComputeUnits) {
  const auto findings = [](const char* mode) {
    const std::string text = without("buffer_gl0_inv", compile_sharing("gfx1100", {mode}));
    return Sharing(assembled(text), strict).run("within_workgroup", 2, 2);
  };
  EXPECT_THAT(findings("-mno-cumode"), HasSubstr("buffer_gl0_inv"));
  EXPECT_EQ(findings("-mcumode"), "");
}

constexpr std::string_view pointer_in_s0 = ".amdhsa_user_sgpr_kernarg_segment_ptr 1";

TEST(StrictCaches, KeepTheScalarCacheApartFromVectorStores) {
  for (const std::string between : {"", "s_dcache_inv"}) {
    KernelRig rig = KernelRig::from_assembly("gfx942",
                                             fmt::format(R"(
        s_load_dwordx2 s[4:5], s[0:1], 0
        s_load_dword s6, s[4:5], 0
        v_mov_b32 v1, 7
        global_store_dword v0, v1, s[4:5]
        {}
        s_load_dword s6, s[4:5], 0)",
                                                         between),
                                             pointer_in_s0);
    rig.buffer(1);
    rig.options = {.checks = Checks::none(), .instruments = {std::make_shared<Caches>(strict)}};
    const std::string findings = rig.run({});
    if (between.empty()) {
      EXPECT_THAT(findings,
                  AllOf(HasSubstr("k.s:7:"), HasSubstr("k.s:5:"), HasSubstr("s_dcache_inv")));
    } else {
      EXPECT_EQ(findings, "");
    }
  }
}

TEST(StrictCaches, ReportASpinOnAStaleFlagAndLetItEnd) {
  KernelRig rig = KernelRig::from_assembly("gfx90a", R"(
      s_load_dwordx2 s[4:5], s[0:1], 0
      s_cmp_eq_u32 s2, 0
      s_cbranch_scc1 spin
      v_mov_b32 v1, 1
      global_store_dword v0, v1, s[4:5]
      s_endpgm
    spin:
      global_load_dword v1, v0, s[4:5]
      v_cmp_eq_u32 vcc, 0, v1
      s_cbranch_vccnz spin)",
                                           pointer_in_s0);
  rig.buffer(1);
  rig.options.checks = Checks::none();
  rig.options.threads = 1;
  rig.options.instruments = {std::make_shared<Caches>(strict)};
  EXPECT_THAT(rig.run({.grid = {2, 1, 1}}), AllOf(HasSubstr("k.s:9:"), HasSubstr("[cache]")));
}

TEST(CachesOfLaunches, ThatRunTogetherLoseNoAtomic) {
  constexpr u32 launches = 20;
  Sharing sharing(assembled(compile_sharing("gfx942", {})), strict);
  const Kernel& kernel = sharing.rig.module().code().kernel("lock");
  Launch launch{.grid = {groups, 1, 1}, .block = {block, 1, 1}};
  set_arguments(launch, kernel, sharing.rig.arguments);
  sharing.rig.options.shares_memory = true;
  const auto repeat = [&] {
    for (u32 count = 0; count < launches; ++count)
      EXPECT_TRUE(run(sharing.rig.module(), kernel, launch, sharing.rig.options).empty());
  };
  std::thread other(repeat);
  repeat();
  other.join();
  EXPECT_THAT(sharing.out, Each(2 * launches * groups));
  EXPECT_GT(sharing.caches->counts().memory_writes, 2 * launches * groups);
}

TEST(CacheOptions, LeaveTheWorkloadsRight) {
  for (const std::string_view target : {"gfx942", "gfx1100"}) {
    for (const std::string_view name : workload_names) {
      const Workload workload(name, target, false);
      workload.run_native();
      for (const std::string mode : {"coherent", "strict"}) {
        workload.run_emulated({"--cache", mode});
        EXPECT_TRUE(workload.results_agree()) << name << ' ' << mode;
      }
    }
  }
}

struct CacheCommand : ::testing::Test {
  Outcome run(const std::vector<std::string>& options) const {
    std::vector<std::string> arguments{"run", kernel, "--kernel=message", "--grid=2", "--block=64"};
    for (const char* name : {"data", "flag", "out"})
      arguments.push_back(fmt::format("--arg=out:{}:u32:128", folder / name));
    arguments.emplace_back("--arg=u32:1");
    arguments.insert(arguments.end(), options.begin(), options.end());
    return run_rasm(arguments);
  }

  TemporaryFolder folder;
  std::string kernel = folder.write("k.s", without("buffer_wbl2", compile_sharing("gfx942", {})));
};

TEST_F(CacheCommand, TakesModesMemoryTypesAndGeometry) {
  EXPECT_EQ(run({"--cache=coherent"}).status, 0);
  const Outcome stale = run({"--cache=strict"});
  EXPECT_EQ(stale.status, 1);
  EXPECT_THAT(stale.err, HasSubstr("argument 1 (data"));
  for (const char* type : {"data=uc", "1=CC", "@0=uc"})
    EXPECT_EQ(run({"--cache=strict", "--memory-type", type}).status, 0) << type;
  EXPECT_EQ(run({"--cache=strict", "--memory-type=out=uc"}).status, 1);
  const std::string geometry = folder.write("g.toml",
                                            "\xef\xbb\xbf"
                                            "dies = 1\r\n[l2]\r\nways = 8\r\n");
  EXPECT_EQ(run({"--cache=strict", "--cache-geometry", geometry}).status, 0);
}

TEST_F(CacheCommand, RefusesWhatMakesNoSense) {
  auto file = [&, count = 0](std::string_view text) mutable {
    return "--cache-geometry=" + folder.write(fmt::format("{}.toml", ++count), text);
  };
  const std::tuple<std::string, int, std::string> cases[] = {
      {"--cache=fast", 2, "coherent, strict or none"},
      {"--memory-type=data", 2, "ARG=TYPE"},
      {"--memory-type=data=xx", 2, "rw, uc, cc, wb or nt"},
      {"--memory-type=dato=uc", 1, "no pointer argument 'dato'"},
      {"--memory-type=writer=uc", 1, "no pointer argument 'writer'"},
      {"--memory-type=@24=uc", 1, "a buffer in no launch"},
      {"--cache-geometry=" + folder / "absent", 1, "absent"},
      {file("\n[l3]\nways = 2"), 1, ".toml:3:1: error: unknown key 'l3.ways'"},
      {file("dies = 0"), 1, "dies must be 1 to 32"},
      {file("dies = 7"), 1, "cannot be shared equally"},
      {file("dies = '2'"), 1, "whole number"},
      {file("l2.line_bytes = 96"), 1, "power of two"},
      {file("l2.line_bytes = 32"), 1, "must be at least"},
      {file("vector_l1.bytes = 1000"), 1, "no multiple"},
      {file("[l2"), 1, ".toml:1:"},
  };
  for (const auto& [option, status, message] : cases) {
    const Outcome outcome = run({option});
    EXPECT_EQ(outcome.status, status) << option;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace rasm::testing
