// What each wave of a launch has for itself: its wait counters and its registers.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/kernel_rig.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view with_arguments = ".amdhsa_user_sgpr_kernarg_segment_ptr 1";

TEST(NamedWaits, EachWaitsForItsOwnCounterAlone) {
  for (const std::string_view target : {"gfx1030", "gfx1100", "gfx1151"}) {
    const auto findings = [&](std::string_view for_scalar, std::string_view for_vector) {
      KernelRig rig = KernelRig::from_assembly(target,
                                               fmt::format(R"(
          v_mov_b32 v0, 0
          s_load_dwordx2 s[4:5], s[0:1], 0
          s_waitcnt_{}
          global_load_dword v1, v0, s[4:5]
          global_load_dword v2, v0, s[4:5]
          s_waitcnt_{}
          v_mov_b32 v3, v1)",
                                                           for_scalar, for_vector),
                                               with_arguments);
      rig.buffer(1);
      return rig.run({});
    };
    SCOPED_TRACE(target);
    EXPECT_EQ(findings("lgkmcnt null, 0", "vmcnt null, 1"), "");
    for (const char* other : {"vmcnt null, 0", "vscnt null, 0", "expcnt null, 0"})
      EXPECT_THAT(findings(other, "vmcnt null, 0"), HasSubstr("[waits]")) << other;
    for (const char* other :
         {"vmcnt null, 2", "lgkmcnt null, 0", "vscnt null, 0", "expcnt null, 0"})
      EXPECT_THAT(findings("lgkmcnt null, 0", other), HasSubstr("[waits]")) << other;
  }
}

TEST(LaneReads, ComeFromTheWavesOwnRegisters) {
  for (const std::string_view target : {"gfx1100", "gfx1201"}) {
    KernelRig rig = KernelRig::from_opencl(target, R"(kernel void k(global uint* out) {
      uint own = id(x) * id(x);
      sync();
      out[id(x)] = __builtin_amdgcn_readlane(own, 5) - __builtin_amdgcn_readfirstlane(own);
    })");
    const std::span out = rig.buffer(96);
    ASSERT_EQ(rig.run({.block = {96, 1, 1}}), "");
    for (u32 item = 0; item < out.size(); ++item)
      ASSERT_EQ(out[item], 10 * (item / 32 * 32) + 25) << target;
  }
}

}  // namespace
}  // namespace rasm::testing
