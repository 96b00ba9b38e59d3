// Buffer descriptors, their range rules and formats, and the scalar loads that use them.
#include <fmt/core.h>

#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using amdgpu::BufferDescriptor;
using amdgpu::BufferWords;
using amdgpu::Channel;
using amdgpu::DataFormat;
using amdgpu::NumberFormat;
using amdgpu::RangeCheck;
using ::testing::ElementsAre;

TEST(BufferDescriptor, ARawOneHasTheWordsThatKernelsWrite) {
  const std::pair<std::string_view, BufferWords> cases[] = {
      {"gfx942", {0x9abcdef0, 0x5678, 0x1003, 0x00027fac}},
      {"gfx1030", {0x9abcdef0, 0x5678, 0x1003, 0x31016fac}},
      {"gfx1100", {0x9abcdef0, 0x5678, 0x1003, 0x30016fac}},
      {"gfx1250", {0x9abcdef0, 0x06005678, 0x20, 0}},
  };
  for (const auto& [target, words] : cases)
    EXPECT_EQ(MemoryRig(target).buffer_layout().encode({.base = 0x56789abcdef0, .size = 0x1003}),
              words);
}

TEST(BufferDescriptor, DecodesToWhatWasEncoded) {
  for (const std::string_view target : ten_targets) {
    const amdgpu::BufferLayout& layout = MemoryRig(target).buffer_layout();
    BufferDescriptor buffer{.base = 0xfedcba987654,
                            .size = 0xffffffff,
                            .stride = 48,
                            .swizzle = layout.swizzle_bytes[1],
                            .index_stride = 32};
    if (layout.stride_scale) buffer.stride = 8 * 16383;
    if (layout.range) buffer.range = RangeCheck::structured;
    if (layout.format) buffer.format = {DataFormat::b2_10_10_10, NumberFormat::snorm};
    if (layout.channels) buffer.channels = {Channel::w, Channel::one, Channel::zero, Channel::x};
    EXPECT_EQ(layout.decode(layout.encode(buffer)), buffer) << target;
    EXPECT_THAT([&] { layout.encode({.stride = 16385}); }, fails_with("16385", "stride"));
    EXPECT_THAT([&] { layout.encode({.size = u64{1} << 45}); }, fails_with("size"));
  }
}

TEST(Buffer, EachDwordOfARawAccessHasItsOwnRangeCheck) {
  for (const std::string_view target : ten_targets) {
    SCOPED_TRACE(target);
    MemoryRig rig(target, 0, 64);
    rig.describe({.base = rig.base, .size = 62});
    rig.s(8) = 16;
    rig.fill(0, [](u32 lane) { return 20 + 8 * lane; });
    rig.fill(8, [](u32 lane) { return 20 + 8 * lane; });
    rig.run("buffer_load_dwordx4 v[0:3], v0, s[4:7], s8 offen offset:4");
    EXPECT_THAT(rig.first(0, 4), ElementsAre(mark(40), mark(48), mark(56), 0));
    EXPECT_THAT(rig.first(3, 4), ElementsAre(mark(52), 0, 0, 0));

    rig.run("buffer_store_dwordx2 v[10:11], v8, s[4:7], s8 offen offset:4");
    EXPECT_EQ(peek<u64>(rig.memory, 36), mark(36));
    EXPECT_EQ(peek<u64>(rig.memory, 56), u64{mark(60)} << 32);
  }
}

TEST(Buffer, AnAtomicIsInRangeAsAWholeOrNotAtAll) {
  MemoryRig rig("gfx1030");
  rig.describe({.base = rig.base, .size = 12});
  rig.set_exec(3);
  rig.fill(0, [](u32 lane) { return 8 * lane; });
  rig.fill64(2, [](u32) { return 1; });
  rig.run("buffer_atomic_swap_x2 v[2:3], v0, s[4:7], 0 offen glc");
  EXPECT_THAT(rig.first(2, 2), ElementsAre(mark(0), 0));
  EXPECT_EQ(peek(rig.memory, 8), mark(8));
}

TEST(Buffer, AnUnboundOneReadsZeros) {
  MemoryRig rig("gfx942");
  rig.describe({.base = rig.base, .size = 64, .format = {DataFormat::invalid}});
  rig.v(1)[0] = 1;
  rig.run("buffer_load_dword v1, off, s[4:7], 0");
  EXPECT_EQ(rig.v(1)[0], 0U);
}

TEST(Buffer, RecordsAreCheckedAsTheDescriptorSays) {
  // Lane 0 is within the second record, lane 1 past its end, and lane 2 in the third of two.
  const std::tuple<std::string_view, RangeCheck, std::vector<u32>> cases[] = {
      {"gfx942", RangeCheck::raw, {mark(28), mark(32), mark(32)}},
      {"gfx1100", RangeCheck::structured, {mark(28), 0, 0}},
      {"gfx1100", RangeCheck::index, {mark(28), mark(32), 0}},
      {"gfx1100", RangeCheck::none, {mark(28), mark(32), mark(32)}},
  };
  for (const auto& [target, range, expected] : cases) {
    MemoryRig rig(target);
    const u64 records = rig.buffer_layout().range ? 2 : 3;
    rig.describe({.base = rig.base, .size = records, .stride = 16, .range = range});
    rig.fill(0, [](u32 lane) { return lane < 2 ? 1 : lane; });
    rig.fill(1, [](u32 lane) { return lane < 2 ? 12 + 4 * lane : 0; });
    rig.run("buffer_load_dword v2, v[0:1], s[4:7], 0 idxen offen");
    EXPECT_EQ(rig.first(2, 3), expected) << target << ' ' << static_cast<int>(range);
    EXPECT_EQ(rig.v(2)[3], range == RangeCheck::none ? mark(48) : 0);
  }
}

TEST(Buffer, AStrideDoesNotStretchARawBuffer) {
  MemoryRig rig("gfx942", 64, 16);
  rig.describe({.base = rig.base, .size = 16, .stride = 4});
  rig.fill(0, [](u32 lane) { return 12 + 4 * lane; });
  rig.run("buffer_load_dword v1, v0, s[4:7], 0 offen");
  EXPECT_THAT(rig.first(1, 2), ElementsAre(mark(12), 0));
}

TEST(Buffer, SwizzlingInterleavesTheElementsOfRecords) {
  const std::tuple<std::string_view, u32, u32> cases[] = {{"gfx942", 4, 8},
                                                          {"gfx1030", 4, 16},
                                                          {"gfx1100", 16, 8},
                                                          {"gfx1201", 4, 32},
                                                          {"gfx1250", 16, 32}};
  for (const auto& [target, element, records] : cases) {
    MemoryRig rig(target);
    rig.describe(
        {.base = rig.base, .size = 64, .stride = 32, .swizzle = element, .index_stride = records});
    rig.fill(0, [](u32 lane) { return lane; });
    rig.s(8) = 16;
    rig.run("buffer_load_dwordx2 v[2:3], v0, s[4:7], s8 idxen offset:8");
    const u32 inner = rig.buffer_layout().swizzles_scalar_offset ? 16 : 0;
    for (u32 at = 0; at < 2 * rig.lanes(); ++at) {
      const u32 lane = at / 2;
      const u32 offset = inner + 8 + at % 2 * 4;
      const u32 place = (lane / records * 32 + offset / element * element) * records +
                        lane % records * element + offset % element;
      ASSERT_EQ(rig.v(2 + at % 2)[lane], mark(16 - inner + place)) << target << ' ' << at;
    }
  }
}

TEST(Buffer, ThePrivateSegmentIsTheScratchOfOtherInstructions) {
  for (const std::string_view target : {"gfx908", "gfx1030"}) {
    MemoryRig rig(target);
    rig.describe(amdgpu::scratch_descriptor(aperture::wave_scratch, rig.lanes()));
    rig.fill(0, [](u32 lane) { return 4 * lane; });
    rig.fill(1, [](u32 lane) { return 100 + lane; });
    rig.s(8) = 32 * rig.lanes();
    rig.run(
        "buffer_store_dword v1, v0, s[4:7], s8 offen offset:8\n scratch_load_dword v2, v0, off "
        "offset:40");
    EXPECT_EQ(rig.first(2, rig.lanes()), rig.first(1, rig.lanes()));
  }
}

struct Conversion {
  std::string_view format;
  u64 stored;
  std::array<u32, 4> values;
};

constexpr u32 f(f32 value) { return std::bit_cast<u32>(value); }

constexpr Conversion conversions[] = {
    {"8_8_8_8_UNORM", 0x33ff8000, {0, f(128 / 255.F), f(1), f(0.2F)}},
    {"8_8_SNORM", 0x7f81, {f(-1), f(1)}},
    {"8_SINT", 0xfe, {~1U}},
    {"16_16_USCALED", 0xffff0002, {f(2), f(65535)}},
    {"16_SSCALED", 0xfffd, {f(-3)}},
    {"16_16_16_16_FLOAT", 0x00017bffc0003c00, {f(1), f(-2), f(65504), f(0x1p-24F)}},
    {"2_10_10_10_UINT", 0xc0300801, {1, 2, 3, 3}},
    {"10_10_10_2_UINT", 0x0100300a, {2, 2, 3, 4}},
    {"10_11_11_FLOAT", 0x702003c0, {f(1), f(2), f(0.5F)}},
    {"32_32_FLOAT", 0x7f80000100000001, {1, 0x7f800001}},
};

TEST(BufferFormat, TypedAccessesConvertBothWays) {
  for (const std::string_view target : {"gfx1030", "gfx1100", "gfx1201"}) {
    MemoryRig rig(target);
    rig.describe({.base = rig.base, .size = 16});
    rig.set_exec(1);
    for (const auto& [format, stored, values] : conversions) {
      poke(rig.memory, 0, stored);
      poke(rig.memory, 8, u64{0});
      rig.run(fmt::format(
          "tbuffer_load_format_xyzw v[0:3], off, s[4:7], null format:[BUF_FMT_{0}]\n"
          "tbuffer_store_format_xyzw v[0:3], off, s[4:7], null format:[BUF_FMT_{0}] offset:8",
          format));
      for (u32 at = 0; at < 4; ++at) EXPECT_EQ(rig.v(at)[0], values[at]) << target << ' ' << format;
      EXPECT_EQ(peek<u64>(rig.memory, 8), stored) << target << ' ' << format;
    }
  }
}

TEST(BufferFormat, StoresClampToTheFormat) {
  MemoryRig rig("gfx942");
  rig.describe({.base = rig.base, .size = 4});
  rig.set_exec(1);
  rig.set_v64(0, 0, u64{f(-7)} << 32 | f(7));
  rig.set_v64(2, 0, u64{0x7fc00000} << 32 | f(0.5F));
  rig.run(
      "tbuffer_store_format_xyzw v[0:3], off, s[4:7], 0 "
      "format:[BUF_DATA_FORMAT_8_8_8_8,BUF_NUM_FORMAT_SNORM]");
  EXPECT_EQ(peek(rig.memory, 0), 0x0040817fU);
}

TEST(BufferFormat, TheDescriptorChoosesTheChannels) {
  MemoryRig rig("gfx942");
  rig.describe({.base = rig.base,
                .size = 6,
                .format = {DataFormat::b8_8_8_8, NumberFormat::uscaled},
                .channels = {Channel::z, Channel::x, Channel::one, Channel::zero}});
  poke(rig.memory, 0, 0x05040302U);
  rig.fill(8, [](u32 lane) { return 4 * lane; });
  rig.run(
      "buffer_load_format_xyzw v[0:3], v8, s[4:7], 0 offen\n"
      "buffer_load_format_d16_xyz v[4:5], v8, s[4:7], 0 offen");
  EXPECT_THAT(rig.first(0, 2), ElementsAre(f(4), 0));
  EXPECT_THAT(rig.first(1, 2), ElementsAre(f(2), 0));
  EXPECT_THAT(rig.first(2, 2), ElementsAre(f(1), f(1)));
  EXPECT_EQ(rig.v64(4, 0), 0x3c0040004400U);

  rig.set_v64(4, 0, 0x4800470046004500);
  rig.run("buffer_store_format_d16_xyzw v[4:5], v8, s[4:7], 0 offen");
  EXPECT_EQ(peek<u64>(rig.memory, 0), u64{mark(4)} << 32 | 0x08070605);
}

TEST(ScalarMemory, EachPartOfAnAddressIsRoundedDown) {
  MemoryRig rig("gfx1201");
  rig.set_s64(0, rig.base + 3);
  rig.s(2) = 7;
  rig.run(
      "s_load_b96 s[8:10], s[0:1], s2 offset:9\n s_load_i8 s11, s[0:1], 0\n s_load_u16 s12, "
      "s[0:1], 1");
  EXPECT_THAT((std::array{rig.s(8), rig.s(10), rig.s(11), rig.s(12)}),
              ElementsAre(mark(12), mark(20), 0xffffffa0, 0xa000));
}

TEST(ScalarMemory, ABufferLoadGivesZeroForEachDwordOutOfRange) {
  for (const std::string_view target : ten_targets) {
    MemoryRig rig(target, 0, 24);
    rig.describe({.base = rig.base, .size = 24});
    rig.s(10) = 1;
    rig.run("s_buffer_load_dwordx4 s[8:11], s[4:7], 16");
    EXPECT_THAT((std::array{rig.s(8), rig.s(9), rig.s(10)}), ElementsAre(mark(16), mark(20), 0));
  }
}

TEST(ScalarMemory, StoresIgnoreExec) {
  MemoryRig rig("gfx942");
  rig.set_exec(0);
  rig.set_s64(8, 0x1122334455667788);
  rig.s(2) = 2;
  rig.run("s_store_dwordx2 s[8:9], s[0:1], 8\n s_scratch_store_dword s8, s[0:1], s2");
  EXPECT_EQ(peek<u64>(rig.memory, 8), 0x1122334455667788U);
  EXPECT_EQ(peek(rig.memory, 128), 0x55667788U);
}

}  // namespace
}  // namespace rasm::testing
