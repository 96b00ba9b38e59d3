// The LDS instructions that are more than a plain load or store.
#include <fmt/core.h>

#include <random>

#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

struct TwoAddresses {
  std::string_view form;
  u32 bytes, step, offset0, offset1;

  u32 place(u32 lane, u32 which) const {
    return 16 * lane + (which == 0 ? offset0 : offset1) * step;
  }
  std::string offsets() const { return fmt::format("offset0:{} offset1:{}", offset0, offset1); }
  std::string_view result() const { return bytes == 4 ? "v[0:1]" : "v[0:3]"; }
  std::string_view values() const { return bytes == 4 ? "v4, v6" : "v[4:5], v[6:7]"; }
};

constexpr TwoAddresses pairs[] = {
    {"2", 4, 4, 2, 3},   {"2", 4, 4, 255, 0},     {"2", 8, 8, 4, 5},
    {"2", 8, 8, 255, 2}, {"2st64", 4, 256, 1, 9}, {"2st64", 8, 512, 7, 2},
};

u32 value_of(u32 lane, u32 which, u32 dword) { return 0x1000 * (2 * which + dword + 1) + lane; }

/// Calls `check` for each dword that an instruction moves. The result overwrites the address.
void run_pairs(std::string_view text, const auto& check) {
  for (const std::string_view target : ten_targets) {
    MemoryRig rig(target);
    for (const TwoAddresses& pair : pairs) {
      number_dwords(rig.lds().first(8192));
      rig.fill(0, [](u32 lane) { return 16 * lane; });
      for (u32 at = 0; at < 4; ++at)
        rig.fill(4 + at, [&](u32 lane) { return value_of(lane, at / 2, at % 2); });
      const std::string line = fmt::format(fmt::runtime(text), pair.form, 8 * pair.bytes,
                                           pair.result(), pair.values(), pair.offsets());
      SCOPED_TRACE(fmt::format("{}: {}", target, line));
      rig.run(line);
      const u32 dwords = pair.bytes / 4;
      for (u32 lane = 0; lane < rig.lanes(); ++lane) {
        for (u32 at = 0; at < 2 * dwords; ++at) {
          const u32 place = pair.place(lane, at / dwords) + at % dwords * 4;
          check(place, rig.v(at)[lane], peek(rig.lds(), place),
                value_of(lane, at / dwords, at % dwords));
        }
      }
    }
  }
}

TEST(Lds, TwoAddressLoadsScaleTheirOffsetsByTheElement) {
  run_pairs("ds_read{0}_b{1} {2}, v0 {4}",
            [](u32 place, u32 result, u32, u32) { ASSERT_EQ(result, mark(place)); });
}

TEST(Lds, TwoAddressStoresScaleTheirOffsetsByTheElement) {
  run_pairs("ds_write{0}_b{1} v0, {3} {4}",
            [](u32, u32, u32 stored, u32 value) { ASSERT_EQ(stored, value); });
}

TEST(Lds, TwoAddressExchangesScaleTheirOffsetsByTheElement) {
  run_pairs("ds_wrxchg{0}_rtn_b{1} {2}, v0, {3} {4}",
            [](u32 place, u32 result, u32 stored, u32 value) {
              ASSERT_EQ(result, mark(place));
              ASSERT_EQ(stored, value);
            });
}

TEST(Lds, EqualOffsetsStoreTheFirstValue) {
  MemoryRig rig("gfx1030");
  rig.fill(1, [](u32) { return 1; });
  rig.fill(2, [](u32) { return 2; });
  rig.run("ds_write2_b32 v0, v1, v2 offset0:3 offset1:3");
  EXPECT_EQ(peek(rig.lds(), 12), 1U);
}

TEST(Lds, SixteenBitLoadsKeepTheOtherHalfUnlessThereIsEcc) {
  const std::tuple<std::string_view, std::string_view, u32> cases[] = {
      {"gfx1100", "ds_read_u16_d16 v1, v0", 0x11118081},
      {"gfx1100", "ds_read_u16_d16_hi v1, v0", 0x80812222},
      {"gfx1100", "ds_read_i8_d16 v1, v0", 0x1111ff81},
      {"gfx1100", "ds_read_u8_d16_hi v1, v0", 0x00812222},
      {"gfx1100", "global_load_d16_hi_i8 v1, v0, s[0:1]", 0xff812222},
      {"gfx90a:sramecc-", "global_load_short_d16 v1, v0, s[0:1]", 0x11118081},
      {"gfx90a:sramecc+", "global_load_short_d16 v1, v0, s[0:1]", 0x00008081},
      {"gfx942", "ds_read_u16_d16_hi v1, v0", 0x80810000},
      {"gfx1250", "ds_load_u16_d16_hi v1, v0", 0x80812222},
  };
  for (const auto& [target, text, expected] : cases) {
    MemoryRig rig(target);
    poke(rig.lds(), 0, 0x77778081U);
    poke(rig.memory, 0, 0x77778081U);
    rig.fill(1, [](u32) { return 0x11112222; });
    rig.set_exec(1);
    rig.run(text);
    EXPECT_THAT(rig.first(1, 2), ElementsAre(expected, 0x11112222)) << target << ' ' << text;
  }
}

TEST(Lds, HighHalvesAreStored) {
  MemoryRig rig("gfx942");
  rig.fill(1, [](u32) { return 0x44332211; });
  rig.run("ds_write_b16_d16_hi v0, v1\n ds_write_b8_d16_hi v0, v1 offset:3");
  EXPECT_EQ(peek(rig.lds(), 0), 0x33004433U);
}

TEST(Lds, AddtidStartsAtM0) {
  MemoryRig rig("gfx1100");
  number_dwords(rig.lds());
  rig.s(sreg::m0) = 0xabcd0100;
  rig.run("ds_load_addtid_b32 v1 offset:8\n ds_store_addtid_b32 v1 offset:1024");
  EXPECT_EQ(rig.v(1)[5], mark(0x108 + 20));
  EXPECT_EQ(peek(rig.lds(), 0x500 + 20), mark(0x108 + 20));
}

TEST(Lds, AppendAndConsumeCountTheActiveLanes) {
  MemoryRig rig("gfx942");
  poke(rig.lds(), 24, 100U);
  rig.s(sreg::m0) = 16;
  rig.set_exec(0b10110);
  rig.run("ds_append v1 offset:8\n ds_append v2 offset:8\n ds_consume v3 offset:8");
  EXPECT_THAT(rig.first(1, 5), ElementsAre(0, 100, 100, 0, 100));
  EXPECT_THAT(rig.first(3, 5), ElementsAre(0, 106, 106, 0, 106));
  EXPECT_EQ(peek(rig.lds(), 24), 103U);
}

TEST(Lds, Src2FormsTakeTheirDataFromLds) {
  MemoryRig rig("gfx1010");
  poke(rig.lds(), 64, 5U);
  poke(rig.lds(), 72, 7U);
  poke(rig.lds(), 60, 100U);
  rig.set_exec(1);
  rig.v(0)[0] = 64;
  rig.v(1)[0] = 64 | 0x7fffU << 17;
  rig.run("ds_add_src2_u32 v0 offset:2\n ds_add_src2_u32 v1 offset:0x8000");
  EXPECT_EQ(peek(rig.lds(), 64), 112U);
}

TEST(Lds, TheGlobalDataShareIsRefused) {
  MemoryRig rig("gfx1030");
  EXPECT_THAT([&] { rig.run("ds_add_u32 v0, v1 gds"); }, fails_with("global data share"));
}

TEST(LaneExchange, SwizzleFollowsItsPattern) {
  const std::pair<u32, std::array<u32, 6>> cases[] = {
      {0x801b, {3, 2, 1, 0, 7, 6}},        // Each four reversed.
      {0x401f, {16, 17, 18, 19, 20, 21}},  // Halves swapped.
      {0x007c, {3, 3, 3, 3, 7, 7}},        // A broadcast in each four.
      {0xc020, {1, 2, 3, 4, 5, 6}},        // Rotated left.
      {0xc420, {31, 0, 1, 2, 3, 4}},       // Rotated right.
      {0xe000, {0, 16, 8, 24, 4, 20}},     // FFT.
      {0xe010, {0, 8, 4, 12, 2, 10}},
  };
  MemoryRig rig("gfx942");
  for (const auto& [pattern, sources] : cases) {
    rig.fill(0, [](u32 lane) { return lane; });
    rig.run(fmt::format("ds_swizzle_b32 v0, v0 offset:{}", pattern));
    for (u32 lane = 0; lane < sources.size(); ++lane) {
      EXPECT_EQ(rig.v(0)[lane], sources[lane]) << pattern;
      EXPECT_EQ(rig.v(0)[32 + lane], 32 + sources[lane]) << pattern;
    }
  }
}

TEST(LaneExchange, PermutesReachAsFarAsTheirGenerationAllows) {
  const std::tuple<std::string_view, u32, u32> cases[] = {
      {"gfx942", 64, 64}, {"gfx1030", 64, 32}, {"gfx1100", 32, 32}, {"gfx1201", 64, 64}};
  std::mt19937_64 random(1);
  for (const auto& [target, lanes, reach] : cases) {
    MemoryRig rig(target, lanes);
    const u64 exec = (random() | 0x1111111111111111) & low_bits<u64>(lanes);
    rig.set_exec(exec);
    rig.fill(0, [&](u32) { return random(); });
    rig.fill(1, [](u32 lane) { return 100 + lane; });
    rig.run("ds_bpermute_b32 v2, v0, v1 offset:12\n ds_permute_b32 v3, v0, v1 offset:12");
    std::vector<u32> pulled(lanes);
    std::vector<u32> pushed(lanes);
    for (u32 lane = 0; lane < lanes; ++lane) {
      const u32 other = lane / reach * reach + (rig.v(0)[lane] + 12) / 4 % reach;
      if ((exec >> lane & exec >> other & 1) == 0) continue;
      pulled[lane] = 100 + other;
      pushed[other] = 100 + lane;
    }
    EXPECT_EQ(rig.first(2, lanes), pulled) << target;
    EXPECT_EQ(rig.first(3, lanes), pushed) << target;
  }
}

TEST(LaneExchange, FetchInactiveReadsEveryLane) {
  MemoryRig rig("gfx1201");
  rig.fill(1, [](u32 lane) { return 100 + lane; });
  rig.set_exec(1);
  rig.run("ds_bpermute_fi_b32 v2, v0, v1 offset:80");
  EXPECT_THAT(rig.first(2, 2), ElementsAre(120, 0));
}

/// The lanes whose elements lane 13 gets, in order; it takes the same element of each.
struct Transposing {
  std::string_view target, text;
  u32 bits, element;
  std::vector<u32> sources;
};

TEST(TransposingLoad, GivesALaneOneColumnOfItsTile) {
  const std::vector<u32> sixteen{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const std::vector<u32> square{8, 9, 10, 11, 12, 13, 14, 15};
  const Transposing cases[] = {
      {"gfx950", "ds_read_b64_tr_b16 v[4:5], v0", 16, 1, {3, 7, 11, 15}},
      {"gfx950", "ds_read_b64_tr_b8 v[4:5], v0", 8, 5, {1, 3, 5, 7, 9, 11, 13, 15}},
      {"gfx950", "ds_read_b96_tr_b6 v[4:6], v0", 6, 13, sixteen},
      {"gfx950", "ds_read_b64_tr_b4 v[4:5], v0", 4, 13, sixteen},
      {"gfx1201", "global_load_tr_b128 v[4:7], v0, s[0:1]", 16, 5, square},
      {"gfx1201", "global_load_tr_b64 v[4:5], v0, s[0:1]", 8, 5, square},
      {"gfx1250", "ds_load_tr16_b128 v[4:7], v0", 16, 5, square},
      {"gfx1250", "ds_load_tr8_b64 v[4:5], v0", 8, 5, {4, 5, 6, 7, 12, 13, 14, 15}},
      {"gfx1250",
       "ds_load_tr6_b96 v[4:6], v0",
       6,
       13,
       {0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27}},
      {"gfx1250",
       "global_load_tr4_b64 v[4:5], v0, s[0:1]",
       4,
       13,
       {0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23}},
  };
  using Bits = unsigned __int128;
  std::mt19937 random(1);
  for (const auto& [target, text, bits, element, sources] : cases) {
    MemoryRig rig(target);
    for (u32 at = 0; at < 1024; ++at) rig.lds()[at] = rig.memory[at] = std::byte(random());
    rig.fill(0, [](u32 lane) { return 16 * lane; });
    rig.run(text);
    for (u32 half = 0; half < rig.lanes(); half += 32) {
      Bits loaded = 0;
      for (u32 at = 0; at < 4; ++at) loaded |= Bits{rig.v(4 + at)[half + 13]} << 32 * at;
      for (u32 at = 0; at < sources.size(); ++at) {
        const auto row = peek<Bits>(rig.memory, 16 * (half + sources[at]));
        EXPECT_TRUE(bit_field(loaded, at * bits, bits) == bit_field(row, element * bits, bits))
            << text << ", element " << at;
      }
    }
  }
}

TEST(TransposingLoad, InWave64TheUpperLanesGetTheSecondHalf) {
  MemoryRig narrow("gfx1201", 32);
  MemoryRig wide("gfx1201", 64);
  for (MemoryRig* rig : {&narrow, &wide})
    rig->fill(0, [](u32 lane) { return lane < 32 ? 16 * lane : ~0U; });
  narrow.run("global_load_tr_b128 v[4:7], v0, s[0:1]");
  wide.run("global_load_tr_b128 v[4:5], v0, s[0:1]");
  for (u32 lane = 0; lane < 64; ++lane)
    EXPECT_EQ(wide.v64(4, lane), narrow.v64(4 + lane / 32 * 2, lane % 32));
}

TEST(LoadToLds, LanesFollowOneAnotherFromM0) {
  const std::tuple<std::string_view, std::string_view, u32, u32> cases[] = {
      {"gfx908", "buffer_load_dword v0, s[4:7], 0 offen offset:16 lds", 4, 4},
      {"gfx90a", "global_load_dword v0, s[0:1] offset:16 lds", 4, 4},
      {"gfx942", "global_load_lds_dword v0, s[0:1] offset:16", 4, 4},
      {"gfx950", "global_load_lds_dwordx3 v0, s[0:1] offset:16", 12, 16},
      {"gfx950", "buffer_load_dwordx4 v0, s[4:7], 0 offen offset:16 lds", 16, 16},
      {"gfx1030", "buffer_load_format_x v0, s[4:7], 0 offen offset:16 lds", 4, 4},
  };
  for (const auto& [target, text, bytes, step] : cases) {
    MemoryRig rig(target);
    rig.describe({.base = rig.base, .size = 8192});
    rig.fill(0, [](u32 lane) { return 32 * lane; });
    rig.s(sreg::m0) = 256;
    rig.set_exec(low_bits<u64>(rig.lanes()) - 2);
    rig.run(text);
    for (u32 at = 0; at < step * rig.lanes(); at += 4) {
      const bool written = at / step != 1 && at % step < bytes;
      ASSERT_EQ(peek(rig.lds(), 256 + 16 + at), written ? mark(at / step * 32 + 16 + at % step) : 0)
          << text << " at " << at;
    }
  }
}

TEST(LoadToLds, BytesAreExtendedAndClippedLanesWriteZero) {
  MemoryRig rig("gfx942");
  number_dwords(rig.lds());
  rig.describe({.base = rig.base, .size = 4});
  rig.fill(0, [](u32 lane) { return 3 + lane; });
  rig.run("buffer_load_sbyte v0, s[4:7], 0 offen lds");
  EXPECT_EQ(peek<u64>(rig.lds(), 0), 0xffffffa0U);
}

}  // namespace
}  // namespace rasm::testing
