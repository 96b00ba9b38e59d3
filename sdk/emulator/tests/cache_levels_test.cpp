#include <gmock/gmock.h>

#include <cstring>
#include <numeric>
#include <random>

#include "rasm/core/files.hpp"
#include "rasm/emulator/cache/levels.hpp"
#include "support/support.hpp"

namespace rasm::cache {
namespace {

using enum MemoryType;
using ::testing::ElementsAre;

constexpr CacheShape l1_shape{.bytes = 1024, .line_bytes = 64, .ways = 4};
constexpr CacheShape l2_shape{.bytes = 8192, .line_bytes = 128, .ways = 4};
constexpr u64 l1_set_stride = l1_shape.bytes / l1_shape.ways;
constexpr u64 base = in_space(3, 0x40000);

constexpr CachePolicy past_l1{.scope = MemoryScope::device};
constexpr CachePolicy past_both{.scope = MemoryScope::system};
constexpr CachePolicy non_temporal{.non_temporal = true};

/// An L1 with accesses of one lane.
struct Client {
  Client(L2& l2, bool is_scalar) : l1(l2, l1_shape), scalar(is_scalar) {}

  MemoryAccess one_lane(AccessKind kind, const u64& address, u32 bytes, CachePolicy policy) const {
    return {Space::global, kind, scalar, policy, bytes, 1, {&address, 1}};
  }

  template <class T = u32>
  T load(u64 address, CachePolicy policy = {}) {
    T value{};
    l1.load(one_lane(AccessKind::load, address, sizeof value, policy),
            std::as_writable_bytes(std::span(&value, 1)), traffic);
    return value;
  }

  template <class T = u32>
  void store(u64 address, std::type_identity_t<T> value, CachePolicy policy = {}) {
    l1.store(one_lane(AccessKind::store, address, sizeof value, policy),
             std::as_bytes(std::span(&value, 1)), traffic);
  }

  /// Gives the old value.
  u32 add(u64 address, u32 amount) {
    u32 old = 0;
    const auto update = [&](u32 /*lane*/, std::span<std::byte> bytes) {
      std::memcpy(&old, bytes.data(), sizeof old);
      const u32 sum = old + amount;
      std::memcpy(bytes.data(), &sum, sizeof sum);
    };
    l1.atomic(one_lane(AccessKind::atomic, address, sizeof old, past_l1), update, traffic);
    return old;
  }

  bool hits(u64 address) {
    const u64 before = traffic.counts.l1_hits;
    load(address);
    return traffic.counts.l1_hits > before;
  }

  L1 l1;
  bool scalar;
  Traffic traffic;
};

/// Two dies, and one page of the host's at `base`.
template <class Fixture = ::testing::Test>
struct Device : Fixture {
  explicit Device(const Rules& rules = {}) : fabric(l2_shape, rules) { memory.map(base, page); }

  template <class T = u32>
  T peek(u64 address) {
    T value{};
    memory.read(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class T = u32>
  void poke(u64 address, std::type_identity_t<T> value) {
    memory.write(address, std::as_bytes(std::span(&value, 1)));
  }

  void retype(MemoryType type) { memory.set_type(base, Page::size, type); }

  alignas(8) std::array<std::byte, Page::size> page{};
  Fabric fabric;
  PagedMemory& memory = fabric.memory();
  L2 near{fabric};
  L2 far{fabric};
  Client scalar{near, true};
  Client vector{near, false};
  Client neighbour{near, false};
  Client remote{far, false};
};

using Coherent = Device<>;

struct WriteBack : Device<> {
  WriteBack() : Device({.snooping_l2 = false}) {}
};

TEST_F(Coherent, AnAtomicSeesAnUncachedStoreToTheLineItLeftInL2) {
  poke(base, 5);
  ASSERT_EQ(vector.add(base, 0), 5U);
  retype(uc);
  vector.store(base, 6);
  retype(rw);
  EXPECT_EQ(vector.add(base, 0), 6U);
  EXPECT_EQ(vector.traffic.counts.l2_hits, 0U);
}

TEST_F(WriteBack, AnUncachedLoadFlushesTheDirtyLine) {
  vector.store(base, 77);
  ASSERT_EQ(peek(base), 0U);
  retype(uc);
  EXPECT_EQ(vector.load(base), 77U);
  EXPECT_EQ(peek(base), 77U);
}

TEST_F(WriteBack, AnUncachedLoadAcrossLinesFlushesBoth) {
  const u64 seam = base + l2_shape.line_bytes;
  vector.store(seam - 4, 0x04030201);
  vector.store(seam, 0x08070605);
  ASSERT_EQ(peek<u64>(seam - 4), 0U);
  retype(uc);
  EXPECT_EQ(vector.load<u64>(seam - 4), 0x0807060504030201U);
}

TEST_F(WriteBack, AnUncachedStoreAcrossLinesKeepsTheDirtyBytesAroundIt) {
  using Words = std::array<u32, 4>;
  const u64 seam = base + l2_shape.line_bytes;
  vector.store<Words>(seam - 8, {1, 2, 3, 4});
  retype(uc);
  vector.store<std::array<u32, 2>>(seam - 4, {20, 30});
  EXPECT_THAT(peek<Words>(seam - 8), ElementsAre(1, 20, 30, 4));
  near.write_back();
  EXPECT_THAT(peek<Words>(seam - 8), ElementsAre(1, 20, 30, 4));
}

TEST_F(WriteBack, DiesThatShareALineWriteBackOnlyTheirOwnBytes) {
  vector.store<u8>(base, 0x11);
  remote.store<u8>(base + 1, 0x22);
  far.write_back();
  near.write_back();
  EXPECT_EQ(peek(base), 0x2211U);
}

/// The types that keep a page out of the L1s.
using PastL1 = Device<::testing::TestWithParam<MemoryType>>;
INSTANTIATE_TEST_SUITE_P(UcAndCc, PastL1, ::testing::Values(uc, cc));

TEST_P(PastL1, AScalarLoadDropsTheLineThatAStoreLeft) {
  scalar.store(base, 10);
  ASSERT_TRUE(scalar.hits(base));
  retype(GetParam());
  EXPECT_EQ(scalar.load(base), 10U);
  EXPECT_EQ(peek(base), 10U);
  retype(rw);
  EXPECT_FALSE(scalar.hits(base));
  neighbour.store(base, 11);
  EXPECT_EQ(scalar.load(base), 11U);
}

TEST_P(PastL1, AScalarLoadOfOddBytesDropsTheLine) {
  scalar.store(base, 0xa1b2c3d4);
  retype(GetParam());
  EXPECT_EQ(scalar.load<u16>(base + 1), 0xb2c3);
  retype(rw);
  EXPECT_FALSE(scalar.hits(base));
  neighbour.store(base, 0x01020304);
  EXPECT_EQ(scalar.load<u16>(base + 1), 0x0203);
}

TEST_P(PastL1, AScalarStoreDropsTheLineAndKeepsItsOtherBytes) {
  scalar.store<std::array<u32, 2>>(base, {1, 2});
  retype(GetParam());
  scalar.store(base + 4, 3);
  near.write_back();
  EXPECT_EQ(peek(base), 1U);
  EXPECT_EQ(peek(base + 4), 3U);
  retype(rw);
  EXPECT_FALSE(scalar.hits(base));
}

TEST_P(PastL1, DroppingALineLosesNoAtomicBesideAStore) {
  scalar.store(base + 4, 9);
  remote.add(base, 1);
  retype(GetParam());
  scalar.load(base + 8);
  EXPECT_EQ(peek(base), 1U);
  EXPECT_EQ(peek(base + 4), 9U);
}

TEST_F(Coherent, ScalarStoresReachMemoryAtOnceAndOutliveTheirLines) {
  for (u32 way = 0; way <= l1_shape.ways; ++way) {
    scalar.store(base + way * l1_set_stride, 100 + way);
    EXPECT_EQ(peek(base + way * l1_set_stride), 100 + way);
  }
  EXPECT_TRUE(scalar.hits(base + l1_set_stride));
  EXPECT_FALSE(scalar.hits(base));
  near.write_back();
  for (u32 way = 0; way <= l1_shape.ways; ++way)
    EXPECT_EQ(peek(base + way * l1_set_stride), 100 + way);
}

TEST_F(Coherent, EveryCachedTypeWritesThrough) {
  for (u32 value = 0; const MemoryType type : {rw, wb, nt}) {
    retype(type);
    scalar.store(base, ++value);
    EXPECT_EQ(peek(base), value);
    near.write_back();
    EXPECT_EQ(peek(base), value);
    EXPECT_EQ(scalar.hits(base), type != nt);
  }
}

TEST_F(Coherent, AStoreAcrossLinesWritesExactlyItsBytes) {
  const u64 seam = base + l1_shape.line_bytes;
  scalar.load<u64>(seam - 4);
  page.fill(std::byte{0xee});  // The caches' copies of the neighbours are now wrong.
  scalar.store(seam - 2, 0x04030201);
  EXPECT_EQ(peek<u64>(seam - 4), 0xeeee04030201eeeeU);
  near.write_back();
  EXPECT_EQ(peek<u64>(seam - 4), 0xeeee04030201eeeeU);
}

TEST_F(Coherent, AWriteBackLosesNoAtomicBesideAScalarStore) {
  for (const u64 line : {base, u64{0x9000}}) {  // Mapped, and sparse.
    scalar.store(line + 4, 9);
    remote.add(line, 1);
    near.write_back();
    EXPECT_EQ(peek(line), 1U);
    EXPECT_EQ(peek(line + 4), 9U);
  }
}

TEST_F(Coherent, AnEvictionLosesNoAtomicBesideAScalarStore) {
  scalar.store(base + 4, 9);
  remote.add(base, 1);
  for (u32 way = 1; way <= l1_shape.ways; ++way) scalar.load(base + way * l1_set_stride);
  EXPECT_EQ(peek(base), 1U);
  EXPECT_EQ(peek(base + 4), 9U);
}

TEST_F(Coherent, StoresOfTwoDiesAndAThirdsAtomicShareALine) {
  L2 third(fabric);
  Client other(third, true);
  scalar.store(base + 4, 4);
  other.store(base + 8, 8);
  remote.add(base, 1);
  near.write_back();
  third.write_back();
  EXPECT_THAT((peek<std::array<u32, 3>>(base)), ElementsAre(1, 4, 8));
}

TEST_F(Coherent, BothL1sSeeARemoteAtomic) {
  for (u32 value = 0; Client* reader : {&scalar, &vector}) {
    ASSERT_EQ(reader->load(base), value);
    ASSERT_TRUE(reader->hits(base));
    remote.add(base, 1);
    EXPECT_EQ(reader->load(base), ++value);
  }
}

TEST_F(Coherent, ARemoteAtomicBuildsOnAScalarStore) {
  scalar.store(base, 50);
  EXPECT_EQ(remote.add(base, 1), 50U);
  EXPECT_EQ(peek(base), 51U);
  EXPECT_EQ(scalar.load(base), 51U);
}

TEST_F(WriteBack, CachesComeAndGo) {
  constexpr u32 rounds = 3 * CacheGeometry::most_dies;
  for (u32 round = 0; round < rounds; ++round) {
    {
      const auto passing = std::make_unique<L2>(fabric);
      Client(*passing, true).store(base + 4, round);
      EXPECT_EQ(Client(*passing, false).load(base + 4), round);
    }
    EXPECT_EQ(peek(base + 4), round);
    EXPECT_EQ(remote.add(base, 1), round);
  }
}

TEST_F(Coherent, AnUncachedVectorLoadSeesTheHostAndDropsTheLine) {
  poke(base, 1);
  ASSERT_EQ(vector.load(base), 1U);
  poke(base, 2);
  ASSERT_EQ(vector.load(base), 1U) << "the caches hold data";
  retype(uc);
  EXPECT_EQ(vector.load(base), 2U);
  retype(rw);
  EXPECT_EQ(vector.load(base), 2U);
}

TEST_F(Coherent, AnUncachedVectorStoreDropsTheLine) {
  vector.load(base);
  retype(uc);
  vector.store(base, 2);
  retype(rw);
  EXPECT_FALSE(vector.hits(base));
  EXPECT_EQ(vector.load(base), 2U);
}

using Bypass = Device<::testing::TestWithParam<CachePolicy>>;
INSTANTIATE_TEST_SUITE_P(ByPolicy, Bypass, ::testing::Values(non_temporal, past_l1, past_both));

TEST_P(Bypass, ALoadDropsTheLine) {
  vector.load(base);
  vector.load(base, GetParam());
  EXPECT_FALSE(vector.hits(base));
  neighbour.store(base, 2);
  EXPECT_EQ(vector.load(base, GetParam()), 2U);
  EXPECT_EQ(vector.load(base), 2U);
}

TEST_P(Bypass, AStoreDropsTheLine) {
  vector.load(base);
  vector.store(base, 2, GetParam());
  EXPECT_FALSE(vector.hits(base));
  EXPECT_EQ(vector.load(base), 2U);
}

TEST_F(Coherent, UncachedLanesMakeOneTransactionForEachLine) {
  retype(uc);
  for (const auto [distance, transactions] : {std::pair{512U, 2U}, {16U, 1U}}) {
    const std::array<u64, 3> addresses{base, base + distance, 0};
    MemoryAccess access{.bytes = 16, .lanes = 0b011, .addresses = addresses};
    std::array<u32, 12> stored{};
    std::iota(stored.begin(), stored.begin() + 8, distance);
    std::array<u32, 12> loaded{};
    Traffic traffic;
    vector.l1.store(access, std::as_bytes(std::span(stored)), traffic);
    EXPECT_EQ(traffic.counts.l2_misses, transactions);
    EXPECT_EQ(traffic.counts.memory_writes, transactions);
    vector.l1.load(access, std::as_writable_bytes(std::span(loaded)), traffic);
    EXPECT_EQ(traffic.counts.memory_reads, transactions);
    EXPECT_EQ(loaded, stored);
  }
}

TEST_F(Coherent, ABlockSpansSparseAndMappedPagesInAnyOrder) {
  std::array<std::byte, Page::size> next{};
  memory.map(base + Page::size, next);
  constexpr u64 value = 0x0807060504030201;
  for (const i32 pages : {-1, 0, 1, 2}) {
    const u64 seam = base + pages * i64{Page::size};
    EXPECT_EQ(peek<u64>(seam - 4), 0U);
    poke<u64>(seam - 4, value);
    EXPECT_EQ(peek<u64>(seam - 4), value);
    EXPECT_EQ(vector.load<u64>(seam - 4), value);
  }
  for (const auto* host : {&page, &next}) {
    EXPECT_EQ(host->front(), std::byte{5});
    EXPECT_EQ(host->back(), std::byte{4});
  }
}

TEST_F(Coherent, AddressSpacesHaveTheirOwnBytesAndTypes) {
  const u64 elsewhere = in_space(4, 0x40000);
  memory.set_type(elsewhere, 1, uc);
  scalar.store(base, 1);
  scalar.store(elsewhere, 2);
  EXPECT_TRUE(scalar.hits(base));
  EXPECT_FALSE(scalar.hits(elsewhere));
  EXPECT_EQ(scalar.load(base), 1U);
  EXPECT_EQ(scalar.load(elsewhere), 2U);
}

struct RandomAccesses : Device<::testing::TestWithParam<Rules>> {
  RandomAccesses() : Device(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(ByRules, RandomAccesses,
                         ::testing::Values(Rules{}, Rules{.snooping_l1 = false},
                                           Rules{false, false, MemoryScope::workgroup,
                                                 MemoryScope::workgroup}));

/// Flat memory says what is newest. A load must give that, or else say that it is stale.
TEST_P(RandomAccesses, AreStaleExactlyWhenReportedAndLoseNoStore) {
  constexpr u32 span = 3 * l2_shape.bytes;
  const std::array clients{&scalar, &vector, &neighbour, &remote};
  std::vector<std::byte> flat(span + 8);
  std::minstd_rand random(1);
  u32 stale_reads = 0;
  for (u32 step = 0; step < (testing::long_mode() ? 1000000 : 20000); ++step) {
    Client& client = *clients[random() % clients.size()];
    const u32 at = random() % (random() % 4 == 0 ? span : 300);
    const CachePolicy policy{static_cast<MemoryScope>(random() % 8 == 0 ? random() % 4 : 0),
                             random() % 16 == 0};
    const u32 choice = random() % 64;
    u64 newest = 0;
    std::memcpy(&newest, &flat[at], sizeof newest);
    if (choice == 0) client.l1.invalidate();
    if (choice == 1) (at % 2 == 0 ? near : far).invalidate();
    if (choice == 2) (at % 2 == 0 ? near : far).write_back();
    if (choice < 16) {
      const u64 value = u64{random()} * random();
      client.store<u64>(base + at, value, policy);
      std::memcpy(&flat[at], &value, sizeof value);
      continue;
    }
    const bool wrong = client.load<u64>(base + at, policy) != newest;
    const auto stale = std::exchange(client.traffic.stale, {});
    if (!stale || stale->cause != StaleRead::Cause::lucky_l1_copy)
      ASSERT_EQ(stale.has_value(), wrong) << "step " << step;
    ASSERT_TRUE(!stale || stale->missed);
    stale_reads += stale.has_value();
  }
  EXPECT_EQ(stale_reads == 0, GetParam().snooping_l1);
  near.write_back();
  far.write_back();
  Bytes ended(flat.size());
  memory.read(base, ended);
  EXPECT_TRUE(ended == flat);
}

}  // namespace
}  // namespace rasm::cache
