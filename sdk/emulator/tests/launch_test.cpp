#include <fmt/core.h>

#include <cfenv>
#include <numeric>

#include "support/kernel_rig.hpp"
#include "support/matchers.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Launches : public ::testing::TestWithParam<std::string_view> {};

INSTANTIATE_TEST_SUITE_P(TenTargets, Launches, ::testing::ValuesIn(ten_targets),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(Launches, NumberEveryWorkItemOfAPartialGridInThreeDimensions) {
  for (const std::string version : {"4", "5", "6"}) {
    KernelRig rig = KernelRig::from_opencl(GetParam(), R"(
      kernel void k(global uint* out) {
        uint x = group(x) * 5 + id(x), y = group(y) * 7 + id(y), z = group(z) * 3 + id(z);
        out[(z * 14 + y) * 12 + x] += 1000000 * __builtin_amdgcn_workgroup_size_y() + 1000 * z + 20 * y + x +
                                      100000 * (((constant uint*)__builtin_amdgcn_dispatch_ptr())[3] == 12);
      })",
                                           {"-mcode-object-version=" + version});
    const std::span out = rig.buffer(12 * 14 * 4);
    ASSERT_EQ(rig.run({.grid = {3, 2, 2}, .block = {5, 7, 3}, .remainder = {2, 0, 1}}), "");
    for (u32 at = 0; at < out.size(); ++at)
      ASSERT_EQ(out[at], 7100000 + 1000 * (at / 168) + 20 * (at / 12 % 14) + at % 12) << version;
  }
}

TEST(Launch, KeepsClearOfTheCallersRoundingMode) {
  KernelRig rig =
      KernelRig::from_opencl("gfx942", "kernel void k(global float* x) { x[0] += x[1]; }");
  const std::span x = rig.buffer<f32>(2);
  x[0] = 1;
  x[1] = 0x1p-30;
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(rig.run({}), "");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(x[0], 1);
}

TEST_P(Launches, HaveDynamicLdsHiddenArgumentsGlobalsAndAStack) {
  KernelRig rig = KernelRig::from_opencl(GetParam(), R"(
    global uint calls = 100;
    global uint* global pointer = &calls;
    __attribute__((noinline)) uint factorial(uint n) {
      volatile uint table[8] = {1};
      for (uint i = 1; i <= n; ++i) table[i] = i * table[i - 1];
      return table[n];
    }
    kernel void k(global uint* out, local uint* shared) {
      local uint fixed[3];
      if (id(x) < 3) fixed[id(x)] = factorial(id(x) + 3);
      shared[id(x)] = id(x);
      sync();
      out[id(x)] = shared[127 - id(x)] + fixed[id(x) % 3] + *(constant uint*)__builtin_amdgcn_implicitarg_ptr();
      __atomic_fetch_add(pointer, 1, __ATOMIC_RELAXED);
    })");
  const std::span out = rig.buffer(128);
  rig.arguments.push_back(Argument::local(512));
  rig.options.threads = 1;
  ASSERT_EQ(rig.run({.grid = {2, 1, 1}, .block = {128, 1, 1}}), "");
  for (u32 at = 0; at < 128; ++at)
    EXPECT_EQ(out[at], 127 - at + (std::array{6, 24, 120}).at(at % 3) + 2);
  EXPECT_EQ(*reinterpret_cast<const u32*>(rig.module().variable("calls")->host), 356U);
}

TEST_P(Launches, FinishWhenEachWorkgroupWaitsForALaterOne) {
  // The second loop counts its trips, so its state never repeats.
  for (const std::string trip : {"", "++trips"}) {
    for (const u32 threads : {1, 2, 5}) {
      KernelRig rig = KernelRig::from_opencl(GetParam(), R"(
        kernel void k(global uint* done, global uint* spent) {
          uint trips = 0;
          if (id(x) == 0) while (group(x) < 99 && !__atomic_load_n(&done[group(x) + 1], __ATOMIC_ACQUIRE)) TRIP;
          sync();
          if (id(x) == 64) __atomic_store_n(&done[group(x)], 1, __ATOMIC_RELEASE);
          if (id(x) == 0) spent[group(x)] = trips;
        })",
                                             {"-DTRIP=" + trip});
      const std::span done = rig.buffer(100);
      rig.buffer(100);
      rig.options.threads = threads;
      ASSERT_EQ(rig.run({.grid = {100, 1, 1}, .block = {128, 1, 1}}), "");
      EXPECT_THAT(std::vector(done.begin(), done.end()), Each(1));
    }
  }
}

TEST(Launch, LetsABarrierCompleteWithoutWavesThatHaveEnded) {
  KernelRig rig = KernelRig::from_opencl("gfx942", R"(
    kernel void k(global uint* out) {
      if (__builtin_amdgcn_readfirstlane(id(x)) >= 128) return;
      sync();
      out[id(x)] = 1;
    })");
  const std::span out = rig.buffer(256);
  ASSERT_EQ(rig.run({.block = {256, 1, 1}}), "");
  EXPECT_EQ(std::reduce(out.begin(), out.end()), 128U);
}

/// Blocks that are bound one after another would lie side by side, if nothing kept them apart.
TEST(Launch, RunsAHotLoopThatIsAChainOfBlocks) {
  for (u32 blocks = 4; blocks < 44; blocks += 2) {
    std::string body = fmt::format("s_mov_b32 s8, {}\ns_branch top\ntop:\n", 200'000 / blocks);
    for (u32 block = 0; block < blocks; ++block)
      body +=
          fmt::format(".rept {}\nv_add_u32 v1, v0, v1\n.endr\ns_branch 1f\n1:\n", 3 + block % 5);
    KernelRig rig = KernelRig::from_assembly("gfx942", body + R"(
      .rept 9
      v_add_u32 v1, v0, v1
      .endr
      s_sub_u32 s8, s8, 1
      s_cmp_lg_u32 s8, 0
      s_cbranch_scc1 top)");
    rig.options = {.threads = 1, .jit = Jit::automatic, .checks = Checks::none()};
    EXPECT_EQ(rig.run({.block = {64, 1, 1}}), "");
  }
}

TEST(Launch, PreloadsArguments) {
  for (const std::string_view target : {"gfx90a", "gfx942", "gfx1250"}) {
    KernelRig rig = KernelRig::from_opencl(
        target, "kernel void k(global uint* out, uint a, ulong b) { *out = a + (b >> 32); }",
        {"-mllvm", "-amdgpu-kernarg-preload-count=3"});
    ASSERT_GT(rig.module().code().kernel().descriptor.kernarg_preload_length, 0U);
    const std::span out = rig.buffer(1);
    rig.arguments.insert(rig.arguments.end(), {Argument::of(u32{5}), Argument::of(u64{7} << 32)});
    ASSERT_EQ(rig.run({}), "");
    EXPECT_EQ(out[0], 12U) << target;
  }
}

TEST(Launch, GivesEachWaveItsIndex) {
  for (const std::string_view target : {"gfx1201", "gfx1250"}) {
    for (const u32 lanes : {32U, find_target(target).has("wave64") ? 64U : 32U}) {
      KernelRig rig = KernelRig::from_opencl(target, R"(
        uint wave_id(void) __asm("llvm.amdgcn.wave.id");
        kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void k(global uint* out) {
          out[group(x) * 1024 + id(x)] = wave_id();
        })",
                                             {lanes == 64 ? "-mwavefrontsize64" : "-w"});
      const std::span out = rig.buffer(2048);
      ASSERT_EQ(rig.run({.grid = {2, 1, 1}, .block = {1024, 1, 1}}), "");
      for (u32 at = 0; at < out.size(); ++at) ASSERT_EQ(out[at], at % 1024 / lanes) << target;
    }
  }
}

TEST(Clusters, NumberTheirWorkgroupsAndMeetAtTheirBarrier) {
  KernelRig rig = KernelRig::from_opencl("gfx1250", R"(
    kernel void k(global uint* count, global uint* out) {
      uint cluster = __builtin_amdgcn_cluster_id_y() * 2 + __builtin_amdgcn_cluster_id_x();
      __atomic_fetch_add(&count[cluster], 1, __ATOMIC_SEQ_CST);
      __builtin_amdgcn_s_cluster_barrier();
      #define place(d) (__builtin_amdgcn_cluster_id_##d() * (__builtin_amdgcn_cluster_workgroup_max_id_##d() + 1) + \
                        __builtin_amdgcn_cluster_workgroup_id_##d())
      out[place(y) * 4 + place(x)] = __atomic_load_n(&count[cluster], __ATOMIC_SEQ_CST) * 100 +
                                     cluster * 10 + __builtin_amdgcn_cluster_workgroup_flat_id();
    })");
  rig.buffer(4);
  const std::span out = rig.buffer(4 * 6);
  ASSERT_EQ(rig.run({.grid = {4, 6, 1}, .block = {64, 1, 1}, .cluster = Dim3{2, 3, 1}}), "");
  for (u32 y = 0; y < 6; ++y)
    for (u32 x = 0; x < 4; ++x)
      EXPECT_EQ(out[y * 4 + x], 6 * 64 * 100 + (y / 3 * 2 + x / 2) * 10 + y % 3 * 2 + x % 2);
}

TEST(NamedBarriers, HoldOnlyTheirMembers) {
  // Wave 0 waits for wave 2 at barrier 1, while wave 1 has no part in it.
  KernelRig rig = KernelRig::from_assembly(
      "gfx1250", R"(
      s_load_b64 s[2:3], s[0:1], 0
      s_bfe_u32 s4, ttmp8, 0x50019
      s_barrier_join 1
      s_wait_kmcnt 0
      s_cmp_eq_u32 s4, 1
      s_cbranch_scc1 done
      v_mov_b32 v1, 0
      v_mov_b32 v2, 1
      global_atomic_add_u32 v1, v2, s[2:3] scope:SCOPE_DEV
      s_wait_storecnt 0
      s_mov_b32 m0, 0x20001
      s_barrier_signal m0
      s_barrier_wait 1
      global_load_b32 v2, v1, s[2:3] scope:SCOPE_DEV
      s_wait_loadcnt 0
      v_lshlrev_b32 v3, 2, s4
      global_store_b32 v3, v2, s[2:3] offset:4
    done:)",
      ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_named_barrier_count 1");
  const std::span out = rig.buffer(4);
  ASSERT_EQ(rig.run({.block = {96, 1, 1}}), "");
  EXPECT_THAT(std::vector(out.begin(), out.end()), ElementsAre(64, 64, 0, 64));
}

TEST(Faults, ADeadlockSaysWhereTheWavesAre) {
  KernelRig barrier = KernelRig::from_assembly("gfx1201", "s_nop 0\ns_barrier_wait -1");
  EXPECT_THAT([&] { (void)barrier.run({.block = {64, 1, 1}}); },
              fails_with("deadlock", "k.s:2", "wave 0 of workgroup 0,0,0 and 1 more"));
  for (const u32 threads : {1, 3}) {
    KernelRig spin = KernelRig::from_opencl(
        "gfx942",
        "kernel void k(global uint* flag) { while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)); }");
    spin.buffer(1);
    spin.options.threads = threads;
    EXPECT_THAT([&] { (void)spin.run({.grid = {8, 1, 1}}); }, fails_with("deadlock", "k+0x"));
  }
}

TEST(Faults, ALoopThatAdvancesOnlyInMemoryIsNoDeadlock) {
  KernelRig rig = KernelRig::from_assembly("gfx942", R"(
      s_load_dwordx2 s[4:5], s[0:1], 0
      s_waitcnt lgkmcnt(0)
    again:
      v_mov_b32 v1, 1
      global_atomic_add v1, v0, v1, s[4:5] sc0
      s_waitcnt vmcnt(0)
      v_lshrrev_b32 v1, 16, v1
      v_cmp_eq_u32 vcc, 0, v1
      s_cbranch_vccnz again)",
                                           ".amdhsa_user_sgpr_kernarg_segment_ptr 1");
  const std::span count = rig.buffer(1);
  ASSERT_EQ(rig.run({}), "");
  EXPECT_EQ(count[0], 65537U);
}

TEST(Faults, ATimeoutOrCancellationStopsAnEndlessCount) {
  KernelRig rig =
      KernelRig::from_assembly("gfx942", "s_add_u32 s0, s0, 1\ns_addc_u32 s1, s1, 0\ns_branch k");
  rig.options.timeout_seconds = 0.05;
  EXPECT_THAT([&] { (void)rig.run({.grid = {1000, 1, 1}}); },
              fails_with("did not finish in 0.05 s", "k.s:1"));
  const std::atomic<bool> cancel = true;
  rig.options = {.cancel = &cancel};
  EXPECT_THAT([&] { (void)rig.run({}); }, fails_with("interrupted", "k.s:1"));
}

TEST(Faults, NameTheirCauseAndPlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"s_trap 2", "trapped"},
      {".long 0xffffffff", "0xffffffff is an illegal instruction on gfx942"},
      {"s_rfe_b64 s[0:1]", "cannot run"},
      {"global_load_dword v0, v[2:3], off", "outside every buffer"},
  };
  for (const auto& [line, cause] : cases) {
    KernelRig rig = KernelRig::from_assembly("gfx942", "v_mov_b64 v[2:3], 0\n" + line);
    EXPECT_THAT([&] { (void)rig.run({}); }, fails_with(cause, "workgroup 0,0,0, wave 0"));
  }
}

TEST(Faults, LdsBoundsAreAFindingOnlyWhenChecked) {
  KernelRig rig = KernelRig::from_assembly("gfx942", "v_lshlrev_b32 v1, 2, v0\nds_write_b32 v1, v0",
                                           ".amdhsa_group_segment_fixed_size 64");
  EXPECT_THAT(
      rig.run({.grid = {9, 1, 1}, .block = {64, 1, 1}}),
      ::testing::AllOf(HasSubstr("k.s:2"), HasSubstr("4 bytes past the end of the workgroup's LDS"),
                       HasSubstr("[bounds]"), HasSubstr("lane 16")));
  rig.options.checks = Checks::none();
  EXPECT_EQ(rig.run({.block = {64, 1, 1}}), "");
}

TEST(Launch, RefusesImpossibleShapes) {
  KernelRig rig = KernelRig::from_assembly("gfx942", "");
  const std::vector<std::pair<Launch, std::string>> cases{
      {{.block = {1025, 1, 1}}, "1 to 1024 work-items"},
      {{.block = {0x80000000, 0x80000000, 4}}, "1 to 1024 work-items"},
      {{.grid = {0, 1, 1}}, "a grid of 0,1,1"},
      {{.grid = {1 << 30, 1, 1}, .block = {64, 1, 1}}, "4294967295 work-items"},
      {{.cluster = Dim3{2, 1, 1}}, "gfx942 has no clusters"},
      {{.dynamic_lds = 65537}, "past the limit of 65536"},
  };
  for (const auto& shape : cases)
    EXPECT_THAT([&] { (void)rig.run(shape.first); }, fails_with(shape.second));
}

}  // namespace
}  // namespace rasm::testing
