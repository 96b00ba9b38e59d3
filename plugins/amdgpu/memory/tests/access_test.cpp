// Every way of reaching memory, held against a plain array of bytes.
#include <fmt/core.h>

#include <random>

#include "rasm/amdgpu/shared_scratch.hpp"
#include "rasm/core/cache_model.hpp"
#include "rasm/core/observer.hpp"
#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

constexpr u32 extent = 2048;
constexpr u32 constant_offset = 32;
constexpr u32 address = 2;  // With v3.
constexpr u32 data = 4;

struct Size {
  u32 bytes;
  bool is_signed;
  std::string_view load, store, lds_load, lds_store;
};

constexpr Size sizes[] = {
    {1, false, "ubyte", "byte", "u8", "b8"},
    {1, true, "sbyte", "byte", "i8", "b8"},
    {2, false, "ushort", "short", "u16", "b16"},
    {2, true, "sshort", "short", "i16", "b16"},
    {4, false, "dword", "dword", "b32", "b32"},
    {8, false, "dwordx2", "dwordx2", "b64", "b64"},
    {12, false, "dwordx3", "dwordx3", "b96", "b96"},
    {16, false, "dwordx4", "dwordx4", "b128", "b128"},
};

/// `{0}` is the size's name and `{1}` the data registers.
struct Path {
  std::string_view load, store;
  Space space;
  bool pointers;
};

constexpr Path paths[] = {
    {"global_load_{} {}, v[2:3], off", "global_store_{} v[2:3], {}, off", Space::global, true},
    {"global_load_{} {}, v2, s[0:1]", "global_store_{} v2, {}, s[0:1]", Space::global, false},
    {"buffer_load_{} {}, v2, s[4:7], s8 offen", "buffer_store_{} {}, v2, s[4:7], s8 offen",
     Space::global, false},
    {"ds_read_{} {}, v2", "ds_write_{} v2, {}", Space::local, false},
    {"scratch_load_{} {}, v2, off", "scratch_store_{} v2, {}, off", Space::scratch, false},
    {"flat_load_{} {}, v[2:3]", "flat_store_{} v[2:3], {}", Space::global, true},
    {"flat_load_{} {}, v[2:3]", "flat_store_{} v[2:3], {}", Space::local, true},
    {"flat_load_{} {}, v[2:3]", "flat_store_{} v[2:3], {}", Space::scratch, true},
};

class Recorder final : public Observer {
 public:
  struct Seen {
    MemoryAccess access;
    std::vector<u64> addresses;
  };

  bool watches(Space /*space*/) const override { return true; }
  void access(const Wave& /*wave*/, const MemoryAccess& access) override {
    seen.push_back({access, {access.addresses.begin(), access.addresses.end()}});
  }

  std::vector<Seen> seen;
};

/// Goes straight to memory, and counts.
class PlainCache final : public CacheModel {
 public:
  void load(const Wave& wave, const MemoryAccess& access, std::span<std::byte> bytes) override {
    visit(wave, access, [&](u32 lane, std::span<std::byte> host) {
      std::ranges::copy(host, &bytes[lane * access.bytes]);
    });
  }
  void store(const Wave& wave, const MemoryAccess& access,
             std::span<const std::byte> bytes) override {
    visit(wave, access, [&](u32 lane, std::span<std::byte> host) {
      std::copy_n(&bytes[lane * access.bytes], access.bytes, host.begin());
    });
  }
  void atomic(const Wave& wave, const MemoryAccess& access, const Update& update) override {
    visit(wave, access, update);
  }
  void control(const Wave& /*wave*/, const CacheOperation& operation) override {
    operations.push_back(operation);
  }

  std::vector<CachePolicy> policies;
  std::vector<CacheOperation> operations;

 private:
  void visit(const Wave& wave, const MemoryAccess& access, const Update& update) {
    policies.push_back(access.policy);
    for (u32 lane = 0; lane < access.addresses.size(); ++lane) {
      if (bit_field(access.lanes, lane, 1) == 0) continue;
      const u64 at = access.addresses[lane];
      update(lane, {wave.find(at)->at(at), access.bytes});
    }
  }
};

/// One random access, and what it must do.
class Trial {
 public:
  Trial(MemoryRig& rig, const Path& path, const Size& size, std::mt19937_64& random)
      : rig_(&rig), path_(&path), size_(&size) {
    const u64 masks[] = {~u64{0}, ~u64{0}, random(), 0xffff0000ffff, ~u64{0} << 5};
    exec = masks[random() % std::size(masks)] & low_bits<u64>(rig.lanes());
    rig.set_exec(exec);
    const u32 pattern = random() % 8;
    const u32 start = random() % 64 * (random() % 4 == 0 ? 1 : 4);
    for (u32 lane = 0; lane < rig.lanes(); ++lane) {
      const u64 patterns[] = {lane * size.bytes, lane % 16 * size.bytes, lane / 16 * 48,
                              lane * 20,         random() % 400 * 4,     random() % 1600,
                              lane % 16 * 16,    lane % 16 * 8};
      offsets.push_back(start + patterns[pattern]);
      // An inactive lane's address is never looked at.
      rig.set_v64(address, lane, active(lane) ? origin(lane) + offsets[lane] : random());
      for (u32 at = 0; at < 4; ++at) rig.v(data + at)[lane] = random();
      for (u32 at = 0; at < size.bytes; ++at) byte(lane, at) = static_cast<std::byte>(random());
    }
  }

  bool active(u32 lane) const { return bit_field(exec, lane, 1) != 0; }

  void check_load() {
    std::vector<u32> expected = registers();
    for (u32 lane = 0; lane < rig_->lanes(); ++lane) {
      if (!active(lane)) continue;
      std::array<std::byte, 16> value{};
      if (size_->is_signed && byte(lane, size_->bytes - 1) >= std::byte{0x80})
        value.fill(std::byte{0xff});
      for (u32 at = 0; at < size_->bytes; ++at) value[at] = byte(lane, at);
      std::memcpy(&expected[4 * lane], value.data(), align_up(size_->bytes, 4));
    }
    run(path_->load, path_->load.starts_with("ds") ? size_->lds_load : size_->load);
    ASSERT_EQ(registers(), expected);
  }

  void check_store() {
    const std::span<std::byte> space = bytes();
    std::vector<std::byte> expected(space.begin(), space.end());
    const std::vector<u32> values = registers();
    for (u32 lane = 0; lane < rig_->lanes(); ++lane) {
      for (u32 at = 0; active(lane) && at < size_->bytes; ++at)
        expected[&byte(lane, at) - space.data()] = std::as_bytes(std::span(values))[16 * lane + at];
    }
    run(path_->store, path_->store.starts_with("ds") ? size_->lds_store : size_->store);
    ASSERT_EQ(std::memcmp(space.data(), expected.data(), space.size()), 0);
  }

  u64 exec;
  std::vector<u32> offsets;

 private:
  u64 origin(u32 lane) const {
    using namespace amdgpu::shared_scratch;
    if (!path_->pointers) return 0;
    if (path_->space == Space::global) return rig_->base;
    if (path_->space == Space::local) return aperture::shared;
    return rig_->target().has("shared_scratch") ? flat_base + (u64{lane} << first_lane_bit)
                                                : aperture::scratch;
  }

  std::span<std::byte> bytes() const {
    if (path_->space == Space::scratch) return {rig_->wave().scratch.host, extent * rig_->lanes()};
    return (path_->space == Space::global ? rig_->memory : rig_->lds()).first(extent);
  }

  std::byte& byte(u32 lane, u32 at) const {
    const u32 offset = offsets[lane] + constant_offset + at;
    if (path_->space != Space::scratch) return bytes()[offset];
    return reinterpret_cast<std::byte*>(&rig_->scratch(lane, offset))[offset % 4];
  }

  std::vector<u32> registers() const {
    std::vector<u32> values(4 * rig_->lanes());
    for (u32 at = 0; at < values.size(); ++at) values[at] = rig_->v(data + at % 4)[at / 4];
    return values;
  }

  void run(std::string_view text, std::string_view name) {
    const std::string registers =
        size_->bytes <= 4 ? "v4" : fmt::format("v[4:{}]", 3 + size_->bytes / 4);
    rig_->load(fmt::format(fmt::runtime(text), name, registers) +
               fmt::format(" offset:{}", constant_offset));
    // A site takes its short cuts once it knows its allocation.
    if (rig_->observer == nullptr && rig_->cache == nullptr) {
      rig_->set_exec(exec & -exec);
      rig_->run();
      rig_->set_exec(exec);
    }
    rig_->run();
  }

  MemoryRig* rig_;
  const Path* path_;
  const Size* size_;
};

void for_each_trial(MemoryRig& rig, const auto& check) {
  std::mt19937_64 random(rig.lanes());
  rig.describe({.base = rig.base, .size = extent});
  for (const Path& path : paths) {
    for (const Size& size : sizes) {
      for (u32 round = 0; round < (long_mode() ? 400 : 12); ++round) {
        SCOPED_TRACE(fmt::format("{}, wave{}, {} of {} in space {}, round {}", rig.target().name(),
                                 rig.lanes(), path.load, size.load, static_cast<int>(path.space),
                                 round));
        Trial trial(rig, path, size, random);
        ASSERT_NO_FATAL_FAILURE(check(trial, path, size));
      }
    }
  }
  EXPECT_TRUE(rig.out_of_range.empty());
}

void load_and_store(MemoryRig& rig) {
  for_each_trial(rig, [](Trial& trial, const Path&, const Size&) { trial.check_load(); });
  for_each_trial(rig, [](Trial& trial, const Path&, const Size&) { trial.check_store(); });
}

TEST(Access, MovesTheRightBytesOnEveryTarget) {
  for (const std::string_view target : ten_targets) {
    MemoryRig rig(target);
    load_and_store(rig);
  }
  MemoryRig wide("gfx1201", 64);
  load_and_store(wide);
}

TEST(Access, ASpillKeepsInactiveLanesAndMayBeMisaligned) {
  MemoryRig rig("gfx1100");
  rig.fill64(0, [](u32 lane) { return 0x0807060504030200 + lane; });
  rig.run("scratch_store_b64 off, v[0:1], s2 offset:8\n scratch_load_b32 v2, off, s2 offset:10");
  EXPECT_EQ(rig.scratch(5, 8), 0x04030205U);
  EXPECT_EQ(rig.v(2)[5], 0x06050403U);
  rig.set_exec(0b10);
  rig.run("scratch_load_b64 v[4:5], off, s2 offset:8");
  EXPECT_THAT(rig.first(5, 3), ElementsAre(0, 0x08070605, 0));
}

TEST(Access, MovesTheSameBytesThroughACache) {
  MemoryRig rig("gfx942");
  PlainCache cache;
  rig.cache = &cache;
  load_and_store(rig);
  for_each_trial(rig, [&](Trial& trial, const Path& path, const Size&) {
    cache.policies.clear();
    trial.check_load();
    ASSERT_EQ(cache.policies.size(), path.space == Space::global ? 1U : 0U);
  });

  rig.set_exec(3);
  rig.fill(2, [](u32) { return 0; });
  rig.fill(3, [](u32) { return 5; });
  poke(rig.memory, 0, 100U);
  cache.policies.clear();
  rig.run("global_atomic_add v4, v2, v3, s[0:1] sc0\n s_load_dword s8, s[0:1], 0");
  EXPECT_THAT(rig.first(4, 2), ElementsAre(100, 105));
  EXPECT_EQ(rig.s(8), 110U);
  EXPECT_EQ(cache.policies.size(), 2U);
}

TEST(Access, IsShownOnceToAnObserver) {
  MemoryRig rig("gfx1100");
  Recorder recorder;
  rig.observer = &recorder;
  AccessKind kind = AccessKind::load;
  for_each_trial(rig, [&](Trial& trial, const Path& path, const Size& size) {
    recorder.seen.clear();
    kind = kind == AccessKind::load ? AccessKind::store : AccessKind::load;
    if (kind == AccessKind::load) {
      trial.check_load();
    } else {
      trial.check_store();
    }
    ASSERT_EQ(recorder.seen.size(), 1U);
    const auto& [access, addresses] = recorder.seen[0];
    ASSERT_EQ(std::tie(access.space, access.kind, access.bytes, access.lanes),
              std::tuple(path.space, kind, size.bytes, trial.exec));
    const u64 start = constant_offset + (path.space == Space::global ? rig.base : 0);
    for (u32 lane = 0; lane < rig.lanes(); ++lane)
      ASSERT_TRUE(!trial.active(lane) || addresses[lane] == start + trial.offsets[lane]);
  });
}

TEST(Access, CarriesItsScopeAndTemporalHint) {
  using enum MemoryScope;
  const std::tuple<std::string_view, std::string_view, MemoryScope, bool> cases[] = {
      {"gfx908", "global_load_dword v1, v0, s[0:1]", wave, false},
      {"gfx908", "global_load_dword v1, v0, s[0:1] glc slc", device, true},
      {"gfx908", "s_load_dword s8, s[0:1], 0 glc", device, false},
      {"gfx942", "global_load_dword v1, v0, s[0:1] sc0", workgroup, false},
      {"gfx942", "global_store_dword v0, v1, s[0:1] nt sc1", device, true},
      {"gfx942", "global_load_dword v1, v0, s[0:1] sc0 sc1", system, false},
      {"gfx942", "global_atomic_add v1, v0, v1, s[0:1] sc0", device, false},
      {"gfx942", "global_atomic_add v0, v1, s[0:1] sc1", system, false},
      {"gfx1201", "global_load_b32 v1, v0, s[0:1] th:TH_LOAD_NT scope:SCOPE_DEV", device, true},
      {"gfx1201", "global_store_b32 v0, v1, s[0:1] th:TH_STORE_HT scope:SCOPE_SYS", system, false},
  };
  for (const auto& [target, text, scope, non_temporal] : cases) {
    MemoryRig rig(target);
    PlainCache cache;
    rig.cache = &cache;
    rig.run(text);
    ASSERT_EQ(cache.policies.size(), 1U) << text;
    EXPECT_EQ(cache.policies[0].scope, scope) << text;
    EXPECT_EQ(cache.policies[0].non_temporal, non_temporal) << text;
  }
}

TEST(Access, CacheInstructionsReachTheModel) {
  MemoryRig rig("gfx942");
  PlainCache cache;
  rig.cache = &cache;
  rig.run("buffer_wbl2 sc0 sc1\n buffer_inv sc1\n s_dcache_inv");
  std::vector<std::tuple<CacheLevel, MemoryScope, bool, bool>> seen;
  seen.reserve(cache.operations.size());
  for (const CacheOperation& each : cache.operations)
    seen.emplace_back(each.level, each.scope, each.write_back, each.invalidate);
  EXPECT_THAT(seen,
              ElementsAre(std::tuple(CacheLevel::l2, MemoryScope::system, true, false),
                          std::tuple(CacheLevel::vector_l1, MemoryScope::device, false, true),
                          std::tuple(CacheLevel::l2, MemoryScope::device, false, true),
                          std::tuple(CacheLevel::scalar_l1, MemoryScope::device, false, true)));
}

TEST(Access, ReachesAllOfABufferOfOver4GiB) {
  constexpr u64 size = (u64{1} << 32) + 4096;
  WaveRig rig("gfx942");
  const Allocation& large = rig.allocate(size);
  const std::span bytes(large.host, size);
  rig.load("global_load_dword v2, v[0:1], off");
  for (const auto& [even, odd] : {std::pair<u64, u64>{0, 8}, {size - 4, size - 8}, {4, size - 4}}) {
    poke(bytes, even, mark(even));
    poke(bytes, odd, mark(odd));
    for (u32 lane = 0; lane < rig.lanes(); ++lane)
      rig.set_v64(0, lane, large.address + (lane % 2 == 0 ? even : odd));
    rig.run();
    EXPECT_THAT(rig.v(2).first(2), ElementsAre(mark(even), mark(odd)));
  }
}

TEST(Access, OneFlatLoadReachesThreeSpacesAndTwoBuffers) {
  MemoryRig rig("gfx942");
  const Allocation& other = rig.allocate(4);
  poke({other.host, 4}, 0, 1U);
  poke(rig.lds(), 8, 2U);
  rig.scratch(3, 16) = 3;
  const u64 pointers[] = {rig.base + 4, other.address, aperture::shared + 8,
                          aperture::scratch + 16};
  rig.set_exec(0xf);
  rig.fill64(0, [&](u32 lane) { return pointers[lane % 4]; });
  rig.run("flat_load_dword v0, v[0:1]");
  EXPECT_THAT(rig.first(0, 4), ElementsAre(mark(4), 1, 2, 3));
}

}  // namespace
}  // namespace rasm::testing
