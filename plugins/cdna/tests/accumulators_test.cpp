// Each wave has accumulator registers of its own, which no other wave or workgroup shows through.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rasm/assembler/load.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

class Accumulators : public ::testing::TestWithParam<std::string_view> {
 protected:
  /// Runs `body`, which leaves a result in v1, on workgroups of two waves, one after another.
  static std::vector<u32> results_of(std::string_view body, u32 workgroups) {
    const bool unified = find_target(GetParam()).has("unified_register_file");
    const TemporaryFolder folder;
    const std::string source = fmt::format(R"(
      .globl k
      .type k, @function
      k: s_load_dwordx2 s[4:5], s[0:1], 0
      v_lshl_add_u32 v0, s2, 7, v0
      {}
      v_lshlrev_b32 v0, 2, v0
      s_waitcnt lgkmcnt(0)
      global_store_dword v0, v1, s[4:5]
      s_endpgm
      .rodata
      .p2align 6
      .amdhsa_kernel k
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_next_free_sgpr 8
      .amdhsa_next_free_vgpr {}
      .end_amdhsa_kernel
    )",
                                           body, unified ? "512\n.amdhsa_accum_offset 256" : "256");
    KernelRig rig(load(folder.write("k.s", source), {.arch = std::string(GetParam())}));
    const std::span out = rig.buffer(128 * workgroups);
    rig.options.threads = 1;
    rig.options.checks = Checks::none();
    EXPECT_EQ(rig.run({.grid = {workgroups, 1, 1}, .block = {128, 1, 1}}), "");
    return {out.begin(), out.end()};
  }
};

INSTANTIATE_TEST_SUITE_P(Cdna, Accumulators,
                         ::testing::Values("gfx908", "gfx90a", "gfx942", "gfx950"));

TEST_P(Accumulators, OverlapNeitherVectorRegistersNorAnotherWaves) {
  const std::vector<u32> results = results_of(R"(
      v_add_u32 v255, 1000, v0
      v_add_u32 v1, 20000, v0
      v_accvgpr_write_b32 a0, v1
      v_add_u32 v1, 300000, v0
      v_accvgpr_write_b32 a255, v1
      s_barrier
      v_accvgpr_read_b32 v2, a0
      v_accvgpr_read_b32 v3, a255
      v_add3_u32 v1, v2, v3, v255)",
                                              1);
  for (u32 item = 0; item < results.size(); ++item) ASSERT_EQ(results[item], 321000 + 3 * item);
}

TEST_P(Accumulators, KeepNothingFromAnEarlierWorkgroup) {
  EXPECT_THAT(results_of(R"(
      v_accvgpr_read_b32 v2, a0
      v_accvgpr_read_b32 v3, a255
      v_add3_u32 v1, v2, v3, 7
      v_accvgpr_write_b32 a0, 1
      v_accvgpr_write_b32 a255, 2)",
                         3),
              ::testing::Each(7));
}

}  // namespace
}  // namespace rasm::testing
