#include "rasm/emulator/statistics.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rasm/assembler/load.hpp"
#include "rasm/emulator/caches.hpp"
#include "rasm/emulator/occupancy.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view descriptor = R"(.amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_group_segment_fixed_size 32768)";

/// The counts of `instruction` in one wave, where v1 is `stride` times the lane and s[4:5] a
/// buffer.
Statistics::Counts counts_of(std::string_view target, u32 stride, std::string_view instruction) {
  KernelRig rig = KernelRig::from_assembly(
      target,
      fmt::format("s_load_dwordx2 s[4:5], s[0:1], 0\nv_mul_u32_u24 v1, {}, v0\n{}", stride,
                  instruction),
      descriptor);
  rig.buffer(1 << 16);
  const auto statistics = std::make_shared<Statistics>();
  rig.options = {.checks = Checks::none(),
                 .instruments = {statistics, std::make_shared<Caches>(Caches::Mode::coherent)}};
  EXPECT_EQ(rig.run({.block = {find_target(target).wave_size(), 1, 1}}), "");
  const Statistics::Profile profile = statistics->profiles().front();
  return std::next(profile.instructions.rbegin())->second;
}

TEST(Statistics, CountExecutionsAndMarkInexactInstructions) {
  KernelRig rig = KernelRig::from_assembly("gfx942", "v_cvt_f32_u32 v1, v0\nv_sin_f32 v1, v1");
  const auto statistics = std::make_shared<Statistics>();
  rig.options.instruments = {statistics};
  ASSERT_EQ(rig.run({.grid = {500, 1, 1}, .block = {100, 1, 1}}), "");
  std::vector<bool> inexact;
  const Statistics::Profile profile = statistics->profiles().front();
  for (const auto& [address, entry] : profile.instructions) {
    EXPECT_EQ(entry.executions, 1000U);
    EXPECT_EQ(entry.active_lanes, 50000U);
    inexact.push_back(entry.inexact);
  }
  EXPECT_THAT(inexact, ElementsAre(false, true, false));
  EXPECT_EQ(profile.launches, 1U);
  EXPECT_EQ(profile.waves, 1000U);
}

TEST(Statistics, CountTheLinesThatAnAccessTouches) {
  constexpr std::string_view load = "global_load_dword v2, v1, s[4:5]";
  const std::tuple<const char*, u32, std::string_view, u64, u64> cases[] = {
      {"gfx942", 0, load, 1, 1},
      {"gfx942", 4, load, 2, 2},
      {"gfx90a", 4, load, 4, 4},
      {"gfx1100", 4, load, 1, 1},
      {"gfx942", 8, load, 4, 2},
      {"gfx942", 512, load, 64, 2},
      {"gfx942", 4, "global_store_dword v1, v0, s[4:5] offset:2", 3, 2},
      {"gfx942", 128, "global_load_dwordx4 v[2:5], v1, s[4:5] offset:120", 65, 8},
      {"gfx942", 0, "s_load_dwordx8 s[8:15], s[4:5], 48", 2, 1},
  };
  for (const auto& [target, stride, instruction, lines, fewest] : cases) {
    const Statistics::Counts counts = counts_of(target, stride, instruction);
    EXPECT_EQ(counts.transactions, lines) << instruction << ", stride " << stride;
    EXPECT_EQ(counts.fewest_transactions, fewest) << instruction << ", stride " << stride;
    EXPECT_EQ(counts.cache.l2_hits + counts.cache.l2_misses, lines);
  }
}

TEST(Statistics, GiveHitsToTheInstructionThatHadThem) {
  const auto second_load = [](std::string_view between, std::string_view suffix) {
    const cache::Counts counts =
        counts_of(
            "gfx942", 4,
            fmt::format("global_load_dword v2, v1, s[4:5]\n{}\nglobal_load_dword v3, v1, s[4:5] {}",
                        between, suffix))
            .cache;
    return std::array{counts.l1_hits, counts.l1_misses, counts.l2_hits, counts.l2_misses};
  };
  EXPECT_THAT(second_load("", ""), ElementsAre(2, 0, 0, 0));
  EXPECT_THAT(second_load("", "offset:128"), ElementsAre(1, 1, 0, 1));
  EXPECT_THAT(second_load("", "nt"), ElementsAre(0, 2, 2, 0));
  EXPECT_THAT(second_load("", "sc0 sc1"), ElementsAre(0, 2, 0, 2));
  EXPECT_THAT(second_load("buffer_inv sc0", ""), ElementsAre(2, 0, 0, 0));
  EXPECT_THAT(second_load("buffer_inv sc1", ""), ElementsAre(0, 2, 0, 2));
}

TEST(Statistics, CountLdsBankConflicts) {
  constexpr std::string_view load = "ds_read_b32 v2, v1";
  constexpr std::string_view wide = "ds_read_b128 v[4:7], v1";
  // Lanes 0-3 and 4-7 ask for the same banks, and meet only in a store's phases.
  const std::string folded =
      "v_and_b32 v2, 3, v0\nv_lshlrev_b32 v2, 4, v2\n"
      "v_and_b32 v3, 4, v0\nv_lshl_add_u32 v1, v3, 5, v2\n"
      "v_and_b32 v3, 16, v0\nv_lshl_add_u32 v1, v3, 2, v1\n";
  const std::tuple<const char*, u32, std::string, u64, u64> cases[] = {
      {"gfx942", 0, std::string(load), 2, 0},
      {"gfx942", 4, std::string(load), 2, 0},
      {"gfx942", 8, std::string(load), 4, 2},
      {"gfx942", 128, std::string(load), 64, 62},
      {"gfx942", 132, std::string(load), 2, 0},
      {"gfx950", 128, std::string(load), 32, 30},
      {"gfx1100", 128, std::string(load), 32, 31},
      {"gfx1250", 8, std::string(load), 1, 0},
      {"gfx942", 1, "ds_read_u8 v2, v1", 2, 0},
      {"gfx942", 8, "ds_write_b64 v1, v[2:3]", 4, 0},
      {"gfx942", 16, std::string(wide), 8, 0},
      {"gfx950", 16, std::string(wide), 4, 0},
      {"gfx942", 256, std::string(wide), 64, 56},
      {"gfx942", 4, "ds_write2st64_b32 v1, v0, v0 offset1:1", 4, 0},
      {"gfx942", 0, "ds_add_u32 v1, v0", 64, 62},
      {"gfx942", 0, folded + "ds_write_b128 v1, v[4:7]", 16, 8},
      {"gfx942", 0, folded + std::string(wide), 8, 0},
      {"gfx942", 4, "s_mov_b64 exec, 1\nds_read_b32 v2, v1", 1, 0},
  };
  for (const auto& [target, stride, instruction, cycles, conflicts] : cases) {
    const Statistics::Counts counts = counts_of(target, stride, instruction);
    EXPECT_EQ(counts.lds_cycles, cycles) << target << ' ' << instruction << ", stride " << stride;
    EXPECT_EQ(counts.lds_bank_conflicts, conflicts) << instruction << ", stride " << stride;
  }
}

TEST(Statistics, AddUpLaunchesOfTheSameCodeAndKeepOtherCodeApart) {
  const auto statistics = std::make_shared<Statistics>();
  for (const char* body : {"s_nop 0", "s_nop 1\ns_nop 1\ns_nop 1\ns_nop 1", "s_nop 0"}) {
    KernelRig rig = KernelRig::from_assembly("gfx942", body);
    rig.options.instruments = {statistics};
    ASSERT_EQ(rig.run({}), "");
  }
  std::vector<std::pair<u64, u64>> seen;
  for (const Statistics::Profile& profile : statistics->profiles())
    seen.emplace_back(profile.launches, profile.total().executions);
  EXPECT_THAT(seen, ElementsAre(std::pair{1, 5}, std::pair{2, 4}));
  EXPECT_THAT(statistics->to_html(), AllOf(HasSubstr(R"(href="#k1")"), HasSubstr(R"(id="k1")")));
}

TEST(Report, PutsFindingsAndFaultsInPlaceAndKeepsNamesAsText) {
  const TemporaryFolder folder;
  const std::string file = folder.write("<i>&.s", kernel_source(find_target("gfx942"), R"(
      v_lshlrev_b32 v1, 7, v0
      ds_write_b32 v1, v0
      ds_read_b32 v2, v1
      v_mov_b32 v3, v2 // <script>alert(1)</script>
      s_cbranch_execnz fault
      v_mov_b32 v4, 12345
    fault:
      global_load_dword v5, v[2:3], off)",
                                                                descriptor));
  const Outcome outcome =
      run_rasm({"run", file, "--arch=gfx942", "--grid=1", "--block=64", "--report=-"});
  EXPECT_EQ(outcome.status, 1);
  const std::string& page = outcome.out;
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("<i>")), Not(HasSubstr("://")),
                          HasSubstr("&#60;script&#62;"), HasSubstr("&#60;i&#62;&#38;.s")));
  std::size_t at = 0;
  for (const char* part : {"2 findings", "LDS bank conflicts", "32×", "Occupancy: 1 of 8",
                           "Listing", "v_mov_b32_e32 v3, v2", "[waits]", "s_cbranch_execnz .L1",
                           "cold", "0x3039", "L1:", "global_load_dword", "[bounds]", "</html>"}) {
    at = page.find(part, at);
    ASSERT_NE(at, std::string::npos) << part;
  }
}

TEST(Report, IsWrittenForAKernelThatRanNoInstruction) {
  KernelRig rig = KernelRig::from_assembly("gfx942", ".long 0xffffffff");
  const auto statistics = std::make_shared<Statistics>();
  EXPECT_THAT(statistics->to_html(), HasSubstr("No kernel was launched"));
  rig.options.instruments = {statistics};
  EXPECT_THROW(static_cast<void>(rig.run({})), KernelFault);
  EXPECT_THAT(statistics->to_html(), HasSubstr("illegal instruction"));
}

TEST(Occupancy, AgreesWithTheCompiler) {
  std::string source;
  u32 count = 0;
  for (const u32 block : {64, 256, 768}) {
    const auto add = [&](const std::string& body) {
      source += fmt::format(
          "kernel __attribute__((reqd_work_group_size({}, 1, 1))) "
          "void k{}(global int* at) {{ {} }}\n",
          block, count++, body);
    };
    for (const u32 last : {3, 24, 40, 64, 72, 79})
      add(fmt::format(R"(__asm volatile("" ::: "v{}");)", last));
    if (block < 768) add(R"(__asm volatile("" ::: "v200");)");
    for (const u32 bytes : {10240, 20480, 61440})
      add(fmt::format("volatile local char x[{}]; x[*at] = 1;", bytes));
  }
  const TemporaryFolder folder;
  for (const std::string_view target : ten_targets) {
    for (const char* mode : {"-mno-cumode", "-mcumode", "-mwavefrontsize64"}) {
      if (mode != std::string_view("-mno-cumode") &&
          !find_target(target).has("paired_compute_units"))
        continue;
      const std::string text = compile_opencl(target, source, {"-S", mode});
      const CodeObject code = load(folder.write("k.s", text));
      constexpr std::string_view comment = "; Occupancy: ";
      std::size_t at = 0;
      for (const Kernel& kernel : code.kernels()) {
        at = text.find(comment, at) + comment.size();
        const u32 block = kernel.metadata->max_workgroup_size;
        const Occupancy held = occupancy(kernel, block);
        const u32 compilers = std::stoi(text.substr(at, 3));
        SCOPED_TRACE(fmt::format("{} {} {}", target, mode, kernel.name));
        // The compiler does not ask that registers have room for whole workgroups.
        if (block <= 256 && held.waves_per_workgroup <= 4) {
          EXPECT_EQ(held.waves_per_simd, compilers);
        } else {
          EXPECT_LE(held.waves_per_simd, compilers);
          EXPECT_GT(held.waves_per_simd + divide_up(held.waves_per_workgroup, 2), compilers);
        }
      }
    }
  }
}

TEST(Occupancy, SaysWhatWouldMakeRoomForOneMoreWorkgroup) {
  Kernel kernel{.target = &find_target("gfx942"), .descriptor = {.vgprs = 136}};
  Occupancy held = occupancy(kernel, 256);
  EXPECT_EQ(held.workgroups, 3U);
  EXPECT_EQ(held.limits.front().enough, 128U);
  held = occupancy(kernel, 256, 40000);
  EXPECT_EQ(held.workgroups, 1U);
  EXPECT_EQ(held.limits.front().enough, 32768U);
  EXPECT_EQ(occupancy(kernel, 1024).workgroups, 0U);
  EXPECT_EQ(occupancy(kernel, 64, u64{1} << 40).workgroups, 0U);
}

}  // namespace
}  // namespace rasm::testing
