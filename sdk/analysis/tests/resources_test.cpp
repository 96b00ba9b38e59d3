#include <fmt/core.h>

#include "checking.hpp"
#include "rasm/code_object/writer.hpp"
#include "support/kernel_rig.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string with_lds(std::string_view body, u32 bytes, const CheckOptions& options = {}) {
  return report("gfx942",
                kernel_source(find_target("gfx942"), body,
                              fmt::format(".amdhsa_group_segment_fixed_size {}", bytes)),
                options);
}

/// The assembler would refuse these, so the code object is put together from its parts.
std::string with_descriptor(std::string_view target, std::string_view body,
                            const KernelDescriptor& descriptor, KernelMetadata metadata = {}) {
  const CodeObject code = assembled(target, fmt::format("{}\ns_endpgm", body));
  const std::span<const std::byte> text = code.elf().find_section(".text")->bytes;
  metadata.name = "k";
  const KernelImage image{.code = {reinterpret_cast<const u32*>(text.data()), text.size() / 4},
                          .descriptor = descriptor,
                          .metadata = metadata};
  return text_of(check(make_code_object(code.target(), std::span(&image, 1))));
}

TEST(Registers, BeyondTheDescriptorAreFound) {
  const KernelDescriptor small{.vgprs = 16, .sgprs = 16, .accum_offset = 8};
  EXPECT_EQ(with_descriptor("gfx942", "v_mov_b32 v7, s15\n v_accvgpr_write_b32 a7, 0", small), "");
  EXPECT_THAT(with_descriptor("gfx942", "v_mov_b32 v16, s16\n v_accvgpr_write_b32 a8, 0", small),
              AllOf(HasSubstr("k+0x0: error: v16 is beyond the 16 vector registers"),
                    HasSubstr("s16 is beyond the 16 scalar registers"),
                    HasSubstr("k+0x4: error: a8 is beyond the 8 accumulator registers"),
                    HasSubstr("[registers]")));
  EXPECT_THAT(with_descriptor("gfx1250", "s_set_vgpr_msb 0x40\n v_mov_b32 v1, 0", {.vgprs = 256}),
              HasSubstr("v257 is beyond the 256"));
}

TEST(Lds, BeyondTheDescriptorIsFoundWhereTheAddressIsKnown) {
  constexpr std::string_view by_lane =
      "v_lshlrev_b32 v1, 2, v0\n ds_write_b64 v1, v[2:3] offset:{}";
  EXPECT_EQ(with_lds(fmt::format(by_lane, 248), 256), "");
  EXPECT_THAT(with_lds(fmt::format(by_lane, 252), 256),
              HasSubstr("k.s:2:2: error: this reaches byte 259 of LDS, and k has 256 [lds]"));
  EXPECT_EQ(with_lds(fmt::format(by_lane, 252), 256, {.dynamic_lds = 4}), "");
  EXPECT_THAT(with_lds("v_mov_b32 v1, 16\n ds_read2st64_b32 v[2:3], v1 offset1:1", 256),
              HasSubstr("byte 275"));
  EXPECT_EQ(with_lds("v_sub_u32 v1, 0, v0\n ds_write_b8 v1, v2 offset:256", 256), "");
}

TEST(Lds, ThatOnlyALaunchCouldGiveIsAWarning) {
  EXPECT_THAT(with_lds("ds_write_b32 v0, v1", 0), HasSubstr("warning: k uses LDS"));
  EXPECT_THAT(with_lds("ds_write_b32 v0, v1", 0, {.dynamic_lds = 0}), HasSubstr("error:"));
  EXPECT_EQ(with_lds("ds_swizzle_b32 v0, v1", 0), "");
  EXPECT_THAT(with_lds("", 65536, {.dynamic_lds = 4}), HasSubstr("asks for 65540 bytes of LDS"));
}

TEST(Metadata, ThatDisagreesWithTheDescriptorIsFound) {
  const std::string source =
      kernel_source(find_target("gfx1100"), "",
                    ".amdhsa_group_segment_fixed_size 512\n .amdhsa_kernarg_size 8") +
      R"(
    .amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k, .kernarg_segment_size: 12, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 256, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 8, .vgpr_count: 100, .max_flat_workgroup_size: 64,
     .args: [{.offset: 8, .size: 8, .value_kind: by_value}]}
...
    .end_amdgpu_metadata)";
  const std::vector<Finding> findings = check(assembled("gfx1100", source));
  EXPECT_EQ(findings.size(), 6);
  EXPECT_THAT(text_of(findings),
              AllOf(HasSubstr(".group_segment_fixed_size 256, and its descriptor 512 [metadata]"),
                    HasSubstr(".wavefront_size 64, and its descriptor 32"),
                    HasSubstr(".kernarg_segment_size 12, and its descriptor 8"),
                    HasSubstr(".symbol k, and its descriptor is k.kd"),
                    HasSubstr(".vgpr_count 100, and its descriptor 64"),
                    HasSubstr("argument at offset 8 ends past")));
}

TEST(Layout, ThatAGpuCouldNotLaunchIsFound) {
  const std::string source = kernel_source(find_target("gfx1100"), "");
  const auto with = [&](std::string_view old, std::string_view text) {
    return report("gfx1100", std::string(source).replace(source.find(old), old.size(), text));
  };
  EXPECT_EQ(report("gfx1100", source), "");
  EXPECT_THAT(with("k:", "s_nop 0\nk:"), HasSubstr("put .p2align 8"));
  EXPECT_THAT(with("k:", ".data\nk:"), HasSubstr("no executable section [layout]"));
  EXPECT_THAT(with(".p2align 6", ".p2align 6\n.quad 0"), HasSubstr("put .p2align 6"));
  EXPECT_THAT(with(".globl k", ""), HasSubstr("add .globl k"));
}

}  // namespace
}  // namespace rasm::testing
