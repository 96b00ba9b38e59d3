// Where gfx1250's memory instructions reach, and its copies to and from LDS.
#include <gmock/gmock.h>

#include "rasm/amdgpu/shared_scratch.hpp"
#include "support/memory_rig.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

TEST(Gfx1250Addressing, AFlatPointerToScratchNamesItsLane) {
  MemoryRig rig("gfx1250");
  rig.run("s_mov_b64 s[2:3], src_flat_scratch_base_lo");
  ASSERT_EQ(rig.s64(2), amdgpu::shared_scratch::flat_base);

  constexpr u64 owners[] = {0, 1, 9};
  constexpr u32 offsets[] = {0x10, 0x14, 0xa0};
  rig.set_exec(0b111);
  for (u32 lane = 0; lane < 3; ++lane) {
    rig.set_v64(0, lane, rig.s64(2) + (owners[lane] << 52) + offsets[lane]);
    rig.scratch(owners[lane], offsets[lane] + 4) = 10 + lane;
    rig.scratch(owners[lane], offsets[lane] + 8) = 20 + lane;
  }
  rig.run("flat_load_b64 v[0:1], v[0:1] offset:4");
  EXPECT_THAT(rig.first(0, 3), ElementsAre(10, 11, 12));
  EXPECT_THAT(rig.first(1, 3), ElementsAre(20, 21, 22));
}

TEST(Gfx1250Addressing, AVectorOffsetIsSignedAndMayBeScaled) {
  MemoryRig rig("gfx1250");
  rig.set_s64(0, rig.base + 0x100);
  rig.s(2) = 3;
  rig.fill(0, [](u32) { return -4; });
  rig.fill(1, [](u32) { return 2; });
  rig.scratch(0, 8) = 77;
  rig.run(
      "global_load_b32 v2, v0, s[0:1]\n global_load_b96 v[4:6], v0, s[0:1] scale_offset\n"
      "flat_load_b64 v[8:9], v1, s[0:1] offset:4 scale_offset\n"
      "scratch_load_b32 v10, v1, off scale_offset\n s_load_b64 s[8:9], s[0:1], s2 scale_offset");
  EXPECT_THAT((std::array{rig.v(2)[0], rig.v(4)[0], rig.v(8)[0], rig.v(10)[0], rig.s(8)}),
              ElementsAre(mark(0xfc), mark(0x100 - 48), mark(0x114), 77, mark(0x118)));
}

TEST(Gfx1250Addressing, ABuffersOffsetsAreAddedInMoreThan32Bits) {
  MemoryRig rig("gfx1250");
  rig.fill(4, [](u32) { return 0xffff8200; });
  rig.describe({.base = rig.base - (u64{1} << 32), .size = u64{1} << 33});
  rig.load("buffer_load_b32 v0, v4, s[4:7], null offen offset:0x7e00");
  rig.run();
  EXPECT_EQ(rig.v(0)[0], mark(0));
  rig.describe({.base = rig.base, .size = 0x100});
  rig.run();
  EXPECT_EQ(rig.v(0)[0], 0U);
}

TEST(Gfx1250Addressing, ADescriptorOfZerosClipsEveryLane) {
  WaveRig rig("gfx1250");
  rig.fill(4, [](u32 lane) { return 0x1000 * lane; });
  rig.fill(0, [](u32) { return 1; });
  rig.run(
      "buffer_store_b32 v0, v4, s[40:43], null offen\n buffer_load_b32 v0, v4, s[40:43], null "
      "offen");
  EXPECT_THAT(rig.v(0), ::testing::Each(0));
}

TEST(Gfx1250Addressing, AnIndexIsHeldAgainstTheSizeInBytes) {
  MemoryRig rig("gfx1250");
  rig.describe({.base = rig.base, .size = 2 * 16, .stride = 16});
  rig.fill(4, [](u32 lane) { return 1 + lane; });
  rig.run("buffer_load_b32 v0, v4, s[4:7], null idxen");
  EXPECT_THAT(rig.first(0, 2), ElementsAre(mark(16), 0));

  rig.describe(
      {.base = rig.base, .size = 64, .stride = 16, .range = amdgpu::RangeCheck::structured});
  rig.run("buffer_load_b64 v[0:1], v4, s[4:7], null idxen offset:12");
  EXPECT_EQ(rig.v64(0, 0), mark(28));
}

TEST(Gfx1250Copy, EachLaneHasItsOwnPlaceInLdsAndTheOffsetCountsTwice) {
  for (const std::string family : {"global", "cluster"}) {
    MemoryRig rig("gfx1250");
    rig.s(sreg::m0) = 1;
    rig.fill(0, [](u32 lane) { return 16 * lane; });
    rig.fill(1, [](u32 lane) { return 32 * (31 - lane); });
    rig.fill(2, [](u32 lane) { return 4096 + 8 * lane; });
    rig.run(family +
            "_load_async_to_lds_b128 v1, v0, s[0:1] offset:16\n"
            "global_store_async_from_lds_b64 v2, v1, s[0:1] offset:24");
    EXPECT_EQ(peek(rig.lds(), 32 * 30 + 16 + 12), mark(16 + 16 + 12));
    EXPECT_EQ(peek(rig.memory, 4096 + 8 + 24), mark(16 + 16 + 8));
  }
}

TEST(Gfx1250Copy, ABarrierInLdsTurnsItsPhaseWhenTheCountRunsOut) {
  WaveRig rig("gfx1250");
  constexpr u64 three_arrivals = u64{2} << 32 | 2;
  poke(rig.lds(), 8, three_arrivals);
  rig.set_exec(1);
  rig.v(2)[0] = 2;
  rig.run("ds_atomic_barrier_arrive_rtn_b64 v[4:5], v0, v[2:3] offset:8");
  EXPECT_EQ(rig.v64(4, 0), three_arrivals);
  EXPECT_EQ(peek(rig.lds(), 8), 0U);
  rig.run("ds_atomic_async_barrier_arrive_b64 v0 offset:8");
  EXPECT_EQ(peek<u64>(rig.lds(), 8), three_arrivals | 0xe0000000);
}

}  // namespace
}  // namespace rasm::testing
