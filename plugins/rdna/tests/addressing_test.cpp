// Where RDNA's scalar, global, scratch and buffer instructions reach.
#include <gmock/gmock.h>

#include "support/memory_rig.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

class RdnaAddressing : public ::testing::TestWithParam<std::string_view> {
 protected:
  /// Nothing may be read from the slot of `null`.
  RdnaAddressing() { rig.s(sreg::null) = 0xdead0000; }

  MemoryRig rig{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Generations, RdnaAddressing, ::testing::Values("gfx1100", "gfx1201"));

TEST_P(RdnaAddressing, WithoutAScalarBaseTheAddressIsAVectorPair) {
  rig.fill64(0, [&](u32) { return rig.base + 0x200; });
  rig.run("global_load_b32 v2, v[0:1], off offset:32\n flat_load_b32 v3, v[0:1] offset:48");
  EXPECT_EQ(rig.v(2)[0], mark(0x220));
  EXPECT_EQ(rig.v(3)[0], mark(0x230));
}

TEST_P(RdnaAddressing, WithAScalarBaseOneVectorRegisterCounts) {
  rig.fill64(0, [](u32) { return 0xdead00000040; });
  rig.run("global_load_b32 v2, v0, s[0:1] offset:16\n global_load_addtid_b32 v3, s[0:1] offset:16");
  EXPECT_EQ(rig.v(2)[0], mark(0x50));
  EXPECT_THAT(rig.first(3, 2), ElementsAre(mark(16), mark(20)));
}

TEST_P(RdnaAddressing, ScratchAddsWhicheverOffsetsItHas) {
  for (u32 offset = 0; offset < 0x100; offset += 4) {
    for (const u32 lane : {0, 1}) rig.scratch(lane, offset) = offset + lane;
  }
  rig.set_exec(0b11);
  rig.s(2) = 0x70;
  rig.fill64(0, [](u32 lane) { return 0xbad00000020 + 0x10 * lane; });
  rig.run(
      "scratch_load_b32 v2, v0, off offset:16\n scratch_load_b32 v3, off, s2 offset:16\n"
      "scratch_load_b32 v4, v0, s2 offset:16\n scratch_load_b32 v5, off, off offset:16");
  EXPECT_THAT(rig.first(2, 2), ElementsAre(0x30, 0x41));
  EXPECT_THAT(rig.first(3, 2), ElementsAre(0x80, 0x81));
  EXPECT_THAT(rig.first(4, 2), ElementsAre(0xa0, 0xb1));
  EXPECT_THAT(rig.first(5, 2), ElementsAre(0x10, 0x11));
}

TEST_P(RdnaAddressing, AWideScratchStoreFeedsDwordLoads) {
  rig.set_exec(0x1f);
  for (u32 at = 0; at < 4; ++at)
    rig.fill(10 + at, [&](u32 lane) { return 0x1000 + 0x100 * at + lane; });
  rig.fill(2, [](u32 lane) { return 4 * lane; });
  rig.run("scratch_store_b128 off, v[10:13], off\n scratch_load_b32 v1, v2, off");
  EXPECT_THAT(rig.first(1, 5), ElementsAre(0x1000, 0x1101, 0x1202, 0x1303, 0));
}

TEST_P(RdnaAddressing, AScalarLoadsOffsetIsNullM0OrARegister) {
  rig.s(sreg::m0) = 0x40;
  rig.s(8) = 0x80;
  rig.run(
      "s_load_b32 s10, s[0:1], 0x20\n s_load_b32 s11, s[0:1], m0 offset:0x20\n"
      "s_load_b32 s12, s[0:1], s8 offset:0x20");
  EXPECT_THAT((std::array{rig.s(10), rig.s(11), rig.s(12)}),
              ElementsAre(mark(0x20), mark(0x60), mark(0xa0)));
}

TEST_P(RdnaAddressing, ABuffersOffsetIsNullM0OrARegister) {
  rig.describe({.base = rig.base, .size = 0x1000});
  rig.s(16) = 0xbad00010;
  rig.s(sreg::m0) = 0x40;
  rig.s(8) = 0x80;
  rig.fill(4, [](u32 lane) { return 0x20 + 0x10 * lane; });
  rig.run(
      "buffer_load_b32 v0, v4, s[4:7], null offen offset:16\n"
      "buffer_load_b32 v1, v4, s[4:7], m0 offen offset:16\n"
      "buffer_load_b32 v2, v4, s[4:7], s8 offen offset:16");
  EXPECT_THAT(rig.first(0, 2), ElementsAre(mark(0x30), mark(0x40)));
  EXPECT_EQ(rig.v(1)[0], mark(0x70));
  EXPECT_EQ(rig.v(2)[0], mark(0xb0));
}

TEST_P(RdnaAddressing, ABuffersOffsetsWrapBeforeTheRangeCheck) {
  rig.describe({.base = rig.base, .size = 0x1000});
  rig.fill(4, [](u32) { return 0xfffff200; });
  rig.run("buffer_load_b32 v0, v4, s[4:7], null offen offset:0xe00");
  EXPECT_EQ(rig.v(0)[0], mark(0));
}

TEST(RdnaBlock, M0ChoosesTheRegistersAndTheOthersKeepTheirPlace) {
  MemoryRig rig("gfx1201");
  rig.s(sreg::m0) = 0x80000005;
  rig.fill(0, [](u32 lane) { return 128 * lane; });
  rig.run("global_load_block v[8:39], v0, s[0:1] offset:4\n scratch_store_block off, v[8:39], s2");
  EXPECT_THAT((std::array{rig.v(8)[1], rig.v(9)[1], rig.v(10)[1], rig.v(39)[1]}),
              ElementsAre(mark(132), 0, mark(140), mark(256)));
  EXPECT_THAT((std::array{rig.scratch(1, 8), rig.scratch(1, 124)}),
              ElementsAre(mark(140), mark(256)));
}

}  // namespace
}  // namespace rasm::testing
