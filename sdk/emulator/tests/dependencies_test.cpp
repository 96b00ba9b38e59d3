#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/kernel_rig.hpp"
#include "support/matchers.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// The body finds the address of a buffer in s[2:3].
std::string run(std::string_view target, std::string_view body, u32 block = 64,
                std::string_view checks = "waits,hazards", std::string_view waiver = "") {
  const std::string_view start = target == "gfx1250"
                                     ? "s_load_b64 s[2:3], s[0:1]\n s_wait_kmcnt 0"
                                     : "s_load_dwordx2 s[2:3], s[0:1]\n s_waitcnt lgkmcnt(0)";
  KernelRig rig =
      KernelRig::from_assembly(target, fmt::format("v_lshlrev_b32 v0, 2, v0\n{}{}", start, body),
                               ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n .amdhsa_kernarg_size 8\n"
                               ".amdhsa_group_segment_fixed_size 4096");
  rig.buffer(4096);
  rig.options.checks = Checks::parse(checks);
  if (!waiver.empty()) rig.options.waivers.add(waiver);
  return rig.run({.grid = {3, 1, 1}, .block = {block, 1, 1}});
}

constexpr std::string_view both_faults = R"(
  global_load_dword v1, v0, s[2:3]
  v_mov_b32 v2, v1
  v_mov_b32_dpp v3, v2 row_shr:1)";

TEST(RunChecks, NameBothInstructionsTheWaveAndTheFix) {
  const std::string report = run("gfx942", both_faults);
  EXPECT_THAT(report, AllOf(HasSubstr("k.s:5:17: error: v1 is read before the load"),
                            HasSubstr("k.s:4:3: note: issued here"),
                            HasSubstr("s_waitcnt vmcnt(0)"), HasSubstr("wave 0, lane 0"),
                            HasSubstr("k.s:6:21: error: v2"), HasSubstr("put s_nop 1 in between")));
  EXPECT_EQ(report.find("[waits]"), report.rfind("[waits]"));
}

TEST(RunChecks, AreChosenByNameAndWaivedByPlace) {
  EXPECT_THAT(run("gfx942", both_faults, 64, "waits"),
              AllOf(HasSubstr("[waits]"), Not(HasSubstr("[hazards]"))));
  EXPECT_THAT(run("gfx942", both_faults, 64, "waits,hazards", "waits@k.s:5"),
              AllOf(HasSubstr("[hazards]"), Not(HasSubstr("[waits]"))));
  EXPECT_THAT(run("gfx942", both_faults, 64, "waits", "waits@15"), HasSubstr("[waits]"));
}

TEST(RunChecks, LetAWaivedLoadReadPastItsBufferButNeverAStore) {
  const auto copy_tail = [](std::string_view load_comment, u32 store_offset) {
    KernelRig rig = KernelRig::from_assembly("gfx942",
                                             fmt::format(R"(
      s_load_dwordx4 s[4:7], s[0:1]
      v_lshlrev_b32 v0, 3, v0
      s_waitcnt lgkmcnt(0)
      global_load_dwordx2 v[2:3], v0, s[6:7] {}
      s_waitcnt vmcnt(0)
      global_store_dwordx2 v0, v[2:3], s[4:5] offset:{} // rasm: allow(bounds))",
                                                         load_comment, store_offset),
                                             ".amdhsa_user_sgpr_kernarg_segment_ptr 1");
    const std::span out = rig.buffer(6);
    std::ranges::fill(out, 9);
    std::ranges::fill(rig.buffer<u8>(10), 1);
    EXPECT_EQ(rig.run({.block = {3, 1, 1}}), "");
    return std::vector(out.begin(), out.end());
  };
  constexpr std::string_view waiver = "// rasm: allow(bounds)";
  EXPECT_THAT(copy_tail(waiver, 0), ElementsAre(0x01010101, 0x01010101, 0x0101, 0, 0, 0));
  EXPECT_THAT([&] { copy_tail("", 0); }, fails_with("load", "[bounds]"));
  EXPECT_THAT([&] { copy_tail(waiver, 4); }, fails_with("store", "[bounds]"));
}

TEST(RunChecks, FollowOnlyThePathsThatWavesTake) {
  constexpr std::string_view body = R"(
    v_readfirstlane_b32 s4, v0
    global_load_dword v1, v0, s[2:3]
    s_cmp_eq_u32 s4, 512
    s_cbranch_scc1 over
    s_waitcnt vmcnt(0)
  over:
    v_mov_b32 v2, v1)";
  EXPECT_EQ(run("gfx942", body, 128), "");
  EXPECT_THAT(run("gfx942", body, 256), HasSubstr("wave 2"));
}

TEST(RunChecks, SeeThroughCalls) {
  EXPECT_THAT(run("gfx942", R"(
    s_call_b64 s[4:5], routine
    v_mov_b32 v2, v1
    s_endpgm
  routine:
    global_load_dword v1, v0, s[2:3]
    s_setpc_b64 s[4:5])"),
              HasSubstr("v1 is read before"));
}

TEST(RunChecks, OutlastAPathWithVeryManyStates) {
  EXPECT_THAT(run("gfx942", R"(
    s_mov_b32 s4, 0
  again:
    .irp bit, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
    s_bitcmp1_b32 s4, \bit
    s_cbranch_scc1 1f
    s_load_dword s[10 + \bit], s[2:3]
  1:
    .endr
    s_add_u32 s4, s4, 1
    s_cmp_eq_u32 s4, 0x7ffe
    s_cbranch_scc1 last
    s_waitcnt lgkmcnt(0)
    s_branch again
  last:
    s_mov_b32 s5, s10
    s_mov_b32 s5, s11)"),
              AllOf(HasSubstr("s11 is read"), Not(HasSubstr("s10 is read"))));
}

TEST(RunChecks, KnowWhichBufferATransferFills) {
  constexpr std::string_view body = R"(
    global_load_async_to_lds_b32 v0, v0, s[2:3]
    global_load_async_to_lds_b32 v0, v0, s[2:3] offset:1024
    s_wait_asynccnt 1
    ds_load_b32 v1, v0 offset:{})";
  EXPECT_EQ(run("gfx1250", fmt::format(body, 0)), "");
  EXPECT_THAT(
      run("gfx1250", fmt::format(body, 1024)),
      AllOf(HasSubstr("LDS is read before the transfer that fills it has completed [waits]"),
            HasSubstr("k.s:6:5: note: change this to s_wait_asynccnt 0x0")));
}

TEST(RunChecks, FindLdsOverwrittenUnderATransferOut) {
  constexpr std::string_view body = R"(
    global_store_async_from_lds_b32 v0, v0, s[2:3]
    {}
    ds_store_b32 v0, v0)";
  EXPECT_EQ(run("gfx1250", fmt::format(body, "s_wait_asynccnt 0")), "");
  EXPECT_THAT(run("gfx1250", fmt::format(body, "")), HasSubstr("LDS is overwritten before"));
}

TEST(RunChecks, FindATensorLoadThatTheNextTripReads) {
  constexpr std::string_view body = R"(
    s_mov_b64 s[4:5], 1
    s_mov_b32 s6, s2
    s_or_b32 s7, s3, 0x80000000
    s_mov_b32 s8, 0
    s_mov_b32 s9, 128 << 16
    s_mov_b32 s10, 1 << 16
    s_mov_b32 s11, 128 << 16
    s_mov_b32 s12, 1
    s_mov_b32 s13, 128
    s_mov_b64 s[14:15], 0
    s_mov_b32 s20, 2
  again:
    {}
    ds_load_b32 v1, v0
    s_wait_dscnt 0
    tensor_load_to_lds s[4:7], s[8:15]
    s_sub_co_u32 s20, s20, 1
    s_cbranch_scc0 again)";
  EXPECT_EQ(run("gfx1250", fmt::format(body, "s_wait_tensorcnt 0"), 32), "");
  EXPECT_THAT(run("gfx1250", fmt::format(body, ""), 32), HasSubstr("with s_wait_tensorcnt 0x0"));
}

TEST(RunChecks, AskForTheWaitBeforeTheBarrierWhicheverWaveRunsFirst) {
  constexpr std::string_view body = R"(
    v_readfirstlane_b32 s4, v0
    s_mov_b32 m0, s4
    s_nop 4
    s_barrier
    {}
    {}
    s_barrier
    s_waitcnt 0
    v_xor_b32 v1, {}, v0
    ds_read_b32 v1, v1)";
  for (const auto* fill : {"global_load_lds_dword v0, s[2:3]", "ds_write_b32 v0, v0"}) {
    EXPECT_EQ(run("gfx942", fmt::format(body, fill, "s_waitcnt 0", 256), 128), "");
    EXPECT_EQ(run("gfx942", fmt::format(body, fill, "", 4), 128), "");
    EXPECT_THAT(run("gfx942", fmt::format(body, fill, "", 256), 128),
                HasSubstr("must wait for it before a barrier"));
  }
}

TEST(RunChecks, AskForAStoreToCompleteBeforeAnotherWaveUpdatesIt) {
  constexpr std::string_view body = R"(
    {} v0, v0
    s_barrier
    v_xor_b32 v1, 256, v0
    {} v1, v0)";
  EXPECT_EQ(run("gfx942", fmt::format(body, "ds_add_u32", "ds_add_u32"), 128), "");
  for (const auto* update : {"ds_add_u32", "ds_write_b32"})
    EXPECT_THAT(run("gfx942", fmt::format(body, "ds_write_b32", update), 128),
                HasSubstr("must wait for it before a barrier"));
}

}  // namespace
}  // namespace rasm::testing
