#include "checking.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

struct Case {
  std::string_view name, target, text;
};

constexpr Case cases[] = {
    {"StoreOnTheLoadCounter", "gfx1250", R"(
      global_load_b32 v1, v0, s[0:1]
      global_store_b32 v0, v2, s[0:1]
      s_wait_loadcnt 1
      v_mov_b32 v3, v1 ; !)"},
    {"StoreOnTheSharedCounter", "gfx942", R"(
      global_load_dword v1, v0, s[0:1]
      global_store_dword v0, v2, s[0:1]
      s_waitcnt vmcnt(1)
      v_mov_b32 v3, v1)"},
    {"TensorLoadAtALoopsEnd", "gfx1250", R"(
      tensor_load_to_lds s[0:3], s[4:11]
      s_wait_tensorcnt 0
    again:
      ds_load_b32 v1, v0 ; !
      s_wait_dscnt 0
      tensor_load_to_lds s[0:3], s[4:11]
      s_cbranch_scc1 again
      s_wait_tensorcnt 0)"},
    {"DoubleBufferedTensorLoads", "gfx1250", R"(
      tensor_load_to_lds s[0:3], s[4:11]
    again:
      tensor_load_to_lds s[12:15], s[4:11]
      s_wait_tensorcnt 1
      ds_load_b32 v1, v0
      s_wait_dscnt 0
      s_cbranch_scc1 again)"},
    {"FirstTransferAwaitedTooWeakly", "gfx1250", R"(
      global_load_async_to_lds_b32 v0, v0, s[0:1]
      global_store_async_from_lds_b32 v0, v1, s[0:1]
      s_wait_asynccnt 1
      ds_load_b32 v1, v0 ; !)"},
    {"TransferThatIsNeverAwaited", "gfx942", R"(
      ds_write_b32 v0, v1
      buffer_load_dword v0, s[0:3], 0 offen lds
      ds_read_b32 v1, v0 ; !)"},
    {"ScalarLoadsCompleteInAnyOrder", "gfx1030", R"(
      s_load_dword s2, s[0:1]
      s_load_dword s3, s[0:1]
      s_waitcnt lgkmcnt(1)
      s_mov_b32 s4, s2 ; !)"},
    {"ScalarLoadDoesNotAgeAnLdsRead", "gfx942", R"(
      ds_read_b32 v1, v0
      s_load_dword s3, s[0:1]
      s_waitcnt lgkmcnt(1)
      v_mov_b32 v2, v1 ; !)"},
    {"LdsReadsKeepTheirOrderBesideAScalarLoad", "gfx942", R"(
      ds_read_b32 v1, v0
      s_load_dword s3, s[0:1]
      ds_read_b32 v2, v0
      s_waitcnt lgkmcnt(1)
      v_mov_b32 v3, v1)"},
    {"FlatLoadIsOnBothCounters", "gfx1100", R"(
      flat_load_b32 v2, v[0:1]
      s_waitcnt vmcnt(0)
      v_mov_b32 v3, v2 ; !)"},
    {"FlatLoadsCompleteInAnyOrderOnCdna", "gfx90a", R"(
      flat_load_dword v2, v[0:1]
      flat_load_dword v3, v[0:1]
      s_waitcnt vmcnt(1) lgkmcnt(1)
      v_mov_b32 v4, v2 ; !)"},
    {"LoadOverwritesAFlatLoadThatWasNotFromLds", "gfx90a", R"(
      flat_load_dword v2, v[0:1]
      s_waitcnt lgkmcnt(0)
      global_load_dword v2, v[0:1], off
      s_waitcnt vmcnt(0)
      flat_load_dword v3, v[0:1]
      global_load_dword v3, v[0:1], off ; !)"},
    {"FullCounterHoldsBackLaterOperations", "gfx942", R"(
      ds_read_b32 v1, v0
      ds_read_b32 v2, v0
      .rept 14
      ds_read_b32 v3, v0
      .endr
      v_mov_b32 v4, v1
      v_mov_b32 v4, v2 ; !)"},
    {"ResultsArriveInOrder", "gfx1100", R"(
      global_load_b32 v1, v0, s[0:1]
      global_load_b32 v1, v0, s[0:1]
      v_mov_b32 v1, 0 ; !)"},
    {"ResultsArriveInAnyOrder", "gfx1201", R"(
      global_load_b32 v1, v0, s[0:1]
      global_load_b32 v1, v0, s[0:1] ; !)"},
    {"HalvesAreApart", "gfx1201", R"(
      global_load_d16_b16 v1, v0, s[0:1]
      global_load_d16_hi_b16 v1, v0, s[0:1]
      s_wait_loadcnt 1
      global_store_b16 v0, v1, s[0:1]
      global_store_b32 v0, v1, s[0:1] ; !)"},
    {"OnlyAReturningAtomicIsALoad", "gfx1030", R"(
      global_atomic_add v1, v0, v2, s[0:1] glc
      global_atomic_add v0, v2, s[0:1]
      s_waitcnt vmcnt(1)
      v_mov_b32 v3, v1 ; !)"},
    {"WaitOnOneSideOfABranch", "gfx942", R"(
      global_load_dword v1, v0, s[0:1]
      s_cbranch_scc1 over
      s_waitcnt vmcnt(0)
    over:
      v_mov_b32 v2, v1 ; !)"},
    {"LoadRoundALoop", "gfx942", R"(
    again:
      v_mov_b32 v2, v1 ; !
      global_load_dword v1, v0, s[0:1]
      s_cbranch_scc1 again)"},
    {"LongBranch", "gfx942", R"(
      global_load_dword v1, v0, s[0:1]
      s_getpc_b64 s[2:3]
    here:
      s_add_u32 s2, s2, far - here
      s_addc_u32 s3, s3, 0
      s_setpc_b64 s[2:3]
      v_mov_b32 v2, v1
      s_endpgm
    far:
      v_mov_b32 v2, v1 ; !)"},
    {"Subroutine", "gfx942", R"(
      global_load_dword v1, v0, s[0:1]
      s_call_b64 s[2:3], routine
      v_mov_b32 v2, v1
      s_endpgm
    routine:
      v_mov_b32 v2, v1 ; !
      s_setpc_b64 s[2:3])"},
    {"RegisterBanks", "gfx1250", R"(
      s_set_vgpr_msb 0x40
      global_load_b32 v1, v0, s[0:1]
      s_set_vgpr_msb 0
      v_mov_b32 v2, v1
      s_set_vgpr_msb 1
      v_mov_b32 v2, v1 ; !)"},
    {"LdsStoreAtTheFirstBarrier", "gfx1100", R"(
      ds_store_b32 v0, v1
      s_barrier ; !
      ds_store_b32 v0, v1 offset:256
      s_barrier)"},
    {"MacroLineComesOnce", "gfx942", R"(
      .rept 3
      ds_read_b32 v1, v0
      v_mov_b32 v2, v1 ; !
      .endr)"},
    {"WaivedLine", "gfx942", R"(
      ds_read_b32 v1, v0
      v_mov_b32 v2, v1 // rasm: allow(hazards, waits)
      ds_read_b32 v1, v0
      v_mov_b32 v2, v1 ; ! rasm: allow(hazards))"},
};

class Waits : public ::testing::TestWithParam<Case> {};

TEST_P(Waits, AreMissedOnTheMarkedLines) {
  expect_marked_findings(GetParam().target, GetParam().text);
}

INSTANTIATE_TEST_SUITE_P(, Waits, ::testing::ValuesIn(cases),
                         [](const auto& test) { return std::string(test.param.name); });

TEST(WaitFinding, NamesTheLoadAndTheWaitToChange) {
  EXPECT_EQ(report("gfx942", R"(ds_read_b32 v12, v0
ds_read_b32 v13, v0
ds_read_b32 v14, v0
ds_read_b32 v15, v0
s_waitcnt vmcnt(2) lgkmcnt(4)
  v_add_f32 v1, v12, v1)"),
            R"(k.s:6:17: error: v12 is read before the load that writes it has completed [waits]
  v_add_f32 v1, v12, v1
                ^~~
k.s:1:1: note: issued here; 3 later LDS operations are in flight on lgkmcnt
k.s:5:1: note: change this to s_waitcnt vmcnt(2) lgkmcnt(3)
)");
}

TEST(WaitFinding, OfReplayIsAPrecautionUnlessTheTargetAsksForReplay) {
  constexpr std::string_view code = "global_store_b32 v0, v1, s[0:1]\n v_mov_b32 v0, 0";
  EXPECT_EQ(report("gfx1250", code), "");
  EXPECT_THAT(report("gfx1250", code, {.strict = true}), HasSubstr("s_wait_xcnt 0x0"));
  EXPECT_THAT(report("gfx1250:xnack+", code), HasSubstr("s_wait_xcnt 0x0"));
}

TEST(StrongWaits, AreListedWithWhatIsEnough) {
  constexpr std::string_view code = R"(
    global_load_dword v1, v0, s[0:1]
    global_load_dword v2, v0, s[0:1]
    s_waitcnt vmcnt(0) lgkmcnt(0) ; !
    v_mov_b32 v3, v1
    s_waitcnt vmcnt(0)
    v_mov_b32 v3, v2
    s_waitcnt vmcnt(0) ; !
    ds_write_b32 v0, v3
    global_store_dword v0, v3, s[0:1]
    s_waitcnt vmcnt(0) lgkmcnt(0)
    s_barrier
    s_endpgm)";
  expect_marked_findings("gfx942", code, {.strong_waits = true});
  EXPECT_THAT(report("gfx942", code, {.strong_waits = true}),
              ::testing::AllOf(HasSubstr("s_waitcnt vmcnt(1) is enough [strong-waits]"),
                               HasSubstr("warning: nothing needs this wait")));
  expect_marked_findings(
      "gfx942", "ds_read_b32 v1, v0\n s_waitcnt lgkmcnt(1)\n v_mov_b32 v2, v1 ; !\n s_endpgm",
      {.strong_waits = true});
}

TEST(Fix, PutsCuresAfterLabelsAndIntoMacros) {
  const FixedSource fixed = fix(
      R"(.macro twice
  v_mov_b32_dpp v2, v1 row_shr:1
.endm
  ds_read_b32 v1, v0
top: v_mov_b32 v1, v1 // why
  twice)",
      [](std::string_view text) { return assembled("gfx942", text); }, {.name = "k.s"});
  EXPECT_THAT(fixed.remaining, ::testing::IsEmpty());
  EXPECT_EQ(fixed.text, R"(.macro twice
  s_nop 1
  v_mov_b32_dpp v2, v1 row_shr:1
.endm
  ds_read_b32 v1, v0
top: s_waitcnt lgkmcnt(0)
     v_mov_b32 v1, v1 // why
  twice)");
}

}  // namespace
}  // namespace rasm::testing
