#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// Runs `body` from line 2, with a buffer in s[4:5] and each lane's offset in v1, then stores v2.
std::string findings_of(std::string_view body) {
  KernelRig rig = KernelRig::from_assembly(
      "gfx942",
      fmt::format("v_lshlrev_b32 v1, 2, v0\n{}\ns_load_dwordx2 s[4:5], s[0:1], "
                  "0\nglobal_store_dword v1, v2, s[4:5]",
                  body),
      ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 512\n"
      ".amdhsa_private_segment_fixed_size 16\n.amdhsa_enable_private_segment 1");
  rig.buffer(128);
  rig.options.checks = Checks::parse("uninit");
  return rig.run({.grid = {2, 1, 1}, .block = {64, 1, 1}});
}

TEST(Uninit, FindsWhatAnUnwrittenValueDecides) {
  const std::vector<std::array<std::string, 3>> cases{
      {"v_add_u32 v3, v9, v0\nv_mov_b32 v2, v3", "what is stored", "v9"},
      {"v_mov_b32 v2, s20", "what is stored", "s20"},
      {"v_accvgpr_read_b32 v2, a3", "what is stored", "a3"},
      {"v_cndmask_b32 v2, 1, v0, vcc", "what is stored", "vcc"},
      {"v_mul_f32 v2, 0, v9", "what is stored", "v9"},
      {"s_mov_b64 exec, 1\nv_mov_b32 v2, 1\ns_mov_b64 exec, -1", "what is stored", "v2"},
      {"ds_read_b32 v2, v1", "what is stored", "LDS"},
      {"ds_write_b16 v1, v0\nds_read_b32 v2, v1", "what is stored", "LDS"},
      {"scratch_load_dword v2, off, off offset:4", "what is stored", "scratch"},
      {"ds_write_b32 v1, v0\nds_write_b32 v1, v0 offset:256\ns_barrier\nds_write_b32 v1, "
       "v9\nds_read_b32 v2, v1",
       "what is stored", "LDS"},
      {"v_mov_b32 v2, 0\nds_write_b32 v9, v0", "an address", "v9"},
      {"v_mov_b32 v2, 0\ns_cmp_eq_u32 s20, 0\ns_cbranch_scc1 0", "a branch", "s20"},
      {"v_mov_b32 v2, 0\nv_cmpx_eq_u32 0, v9", "which lanes run", "v9"},
  };
  for (const auto& [body, decided, source] : cases) {
    EXPECT_THAT(findings_of(body), AllOf(HasSubstr("decides " + decided + " [uninit]"),
                                         HasSubstr(source), HasSubstr("read here")))
        << body;
  }
}

TEST(Uninit, PassesOverJunkThatDecidesNothing) {
  for (const std::string body : {
           "v_and_b32 v2, 0, v9",
           "v_xor_b32 v2, v9, v9",
           "v_mov_b32 v2, s2",
           "v_mov_b32 v8, 1\nv_mad_u64_u32 v[2:3], s[8:9], v0, v0, v[8:9]",
           "v_writelane_b32 v9, 5, 3\nv_readlane_b32 s8, v9, 3\nv_mov_b32 v2, s8",
           R"(scratch_store_dword off, v9, off
              v_mov_b32 v9, v0
              v_mov_b32 v2, v9
              scratch_load_dword v9, off, off)",
           "v_cmp_gt_u32 vcc, 0, v0\nv_cndmask_b32 v2, v0, v9, vcc",
           "ds_write_b16 v1, v0\nds_read_b32 v3, v1\nv_and_b32 v2, 0xffff, v3",
           "v_mov_b32 v2, 0\ns_or_b64 vcc, s[20:21], 1\ns_cbranch_vccz 0",
           R"(v_mov_b32 v8, 7
              s_set_gpr_idx_on 2, gpr_idx(SRC0)
              v_mov_b32 v2, v6
              s_set_gpr_idx_off)",
       })
    EXPECT_EQ(findings_of(body), "") << body;
}

TEST(Uninit, NamesBothInstructionsAndTheLane) {
  EXPECT_THAT(
      findings_of("s_mov_b64 exec, 31\nv_mov_b32 v3, 0\ns_mov_b64 exec, -1\nv_not_b32 v2, v3"),
      AllOf(HasSubstr("k.s:7"), HasSubstr("k.s:5"), HasSubstr("lane 5")));
}

TEST(Uninit, FindsAnUnwrittenPartOfATileOnEveryTarget) {
  for (const std::string_view target : ten_targets) {
    KernelRig rig = KernelRig::from_opencl(target, R"(
      kernel void k(global uint* out, uint writers) {
        local uint tile[128];
        if (id(x) < writers) tile[id(x)] = id(y) + id(z) + group(y) + group(z);
        sync();
        out[id(x)] = tile[127 - id(x)];
      })");
    rig.buffer(128);
    rig.arguments.push_back(Argument::of(128U));
    EXPECT_EQ(rig.run({.block = {128, 1, 1}}), "") << target;
    rig.arguments.back() = Argument::of(127U);
    EXPECT_THAT(rig.run({.block = {128, 1, 1}}), HasSubstr("[uninit]")) << target;
  }
}

}  // namespace
}  // namespace rasm::testing
