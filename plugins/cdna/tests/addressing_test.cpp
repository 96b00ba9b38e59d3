// Where CDNA's global and scratch instructions reach.
#include <gmock/gmock.h>

#include "support/memory_rig.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

TEST(CdnaAddressing, ScratchIsTheWavesOwnWithDwordsInterleaved) {
  MemoryRig rig("gfx950");
  rig.set_exec(0b11);
  rig.fill(0, [](u32) { return 0x100; });
  rig.fill(1, [](u32 lane) { return 7 + lane; });
  rig.run("scratch_store_dword v0, v1, off offset:16");
  const std::span scratch(rig.wave().scratch.host, rig.wave().scratch.size);
  EXPECT_THAT((peek<std::array<u32, 3>>(scratch, 0x110 * 64)), ElementsAre(7, 8, 0));
}

TEST(CdnaAddressing, ScratchAddsScalarVectorAndNegativeOffsets) {
  MemoryRig rig("gfx942");
  rig.scratch(5, 0x58) = 1;
  rig.scratch(5, 0x38) = 2;
  rig.scratch(5, 0x8) = 3;
  rig.s(2) = 0x40;
  rig.fill(0, [](u32) { return 0x20; });
  rig.run(
      "scratch_load_dword v1, v0, s2 offset:-8\n scratch_load_dword v2, off, s2 offset:-8\n"
      "scratch_load_dword v3, off, off offset:8");
  EXPECT_THAT((std::array{rig.v(1)[5], rig.v(2)[5], rig.v(3)[5]}), ElementsAre(1, 2, 3));
}

TEST(CdnaAddressing, GlobalTakesItsAddressAsItIs) {
  MemoryRig rig("gfx950");
  rig.scratch(0, 0x20) = 1;
  rig.fill64(0, [&](u32) { return rig.base + 0x20; });
  rig.run("global_load_dword v2, v[0:1], off");
  EXPECT_EQ(rig.v(2)[0], mark(0x20));
}

TEST(CdnaAddressing, AVectorOffsetIsUnsigned) {
  MemoryRig rig("gfx908");
  rig.set_s64(0, rig.base - 0xfffffff0);
  rig.fill(0, [](u32) { return 0xfffffff8; });
  rig.run("global_load_dword v1, v0, s[0:1] offset:-4");
  EXPECT_EQ(rig.v(1)[0], mark(4));
}

TEST(CdnaAddressing, ABufferIsStoredToStraightFromLds) {
  MemoryRig rig("gfx908");
  number_dwords(rig.lds());
  rig.describe({.base = rig.base, .size = 1024, .stride = 8, .add_lane_id = true});
  rig.s(sreg::m0) = 0x400;
  rig.run("buffer_store_lds_dword s[4:7], 0 offset:4 lds");
  EXPECT_EQ(peek(rig.memory, 3 * 8 + 4), mark(0x404 + 3 * 4));
}

}  // namespace
}  // namespace rasm::testing
