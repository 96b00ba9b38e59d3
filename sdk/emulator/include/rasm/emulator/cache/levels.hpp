// Caches that hold data: write-through L1s in front of L2s, which a fabric joins to memory.
//
// No cache is ever told of another's store. Each line of memory has a version, and each copy the
// version that it is true to. A snooping cache takes an older copy for a miss. Any other goes on
// using it, and holds the bytes that it hands out against the newest.
//
// Waves here often run one after another where a GPU runs them together, so a copy can be right by
// luck. An L1 therefore also notes when it synchronises: by an invalidation, an atomic, or a load
// that must pass it by. A copy that it took after another's store with no such moment in between,
// and still uses after the next one, would have been stale in another order.
#pragma once

#include <optional>

#include "rasm/core/cache_model.hpp"
#include "rasm/emulator/cache/paged_memory.hpp"
#include "rasm/emulator/cache/tags.hpp"

namespace rasm::cache {

/// A cache serves accesses up to its scope. Those of a wider one pass it by, and drop its copy.
struct Rules {
  bool snooping_l1 = true;
  bool snooping_l2 = true;  ///< A snooping L2 writes through; any other writes back.
  MemoryScope l1_scope = MemoryScope::wave;
  MemoryScope l2_scope = MemoryScope::device;
};

struct StaleRead {
  enum class Cause : u8 { old_l1_copy, lucky_l1_copy, old_l2_copy, not_written_back };

  Cause cause = Cause::old_l1_copy;
  u64 address = 0;               ///< Of the first byte that differs.
  u32 position = 0;              ///< Of that byte in the access's data.
  std::optional<Origin> missed;  ///< Empty if the store went past the caches.
};

/// Requests for one line each. One that passes a cache by is a miss there.
struct Counts {
  u64 l1_hits = 0;  ///< Loads only, since stores and atomics always go on to the L2.
  u64 l1_misses = 0;
  u64 l2_hits = 0;
  u64 l2_misses = 0;
  u64 memory_reads = 0;
  u64 memory_writes = 0;

  Counts& operator+=(const Counts& more);
};

/// What accesses bring to the caches, and what they learn there.
struct Traffic {
  Origin origin;
  Counts counts;
  std::optional<StaleRead> stale;  ///< The first since this was last emptied.
};

/// Bytes that follow one another both in one line and in an access's data.
struct Piece {
  u64 address = 0;
  u32 position = 0;
  u32 bytes = 0;
};

/// All in one line, in the order of their lanes.
using Pieces = std::span<const Piece>;

class L2;

/// Outlives its L2s, which may come and go.
class Fabric {
 public:
  Fabric(const CacheShape& l2_shape, const Rules& rules, PagedMemory::Finder find = {})
      : shape_(l2_shape), rules_(rules), memory_(l2_shape.line_bytes, std::move(find)) {}

  const Rules& rules() const { return rules_; }
  PagedMemory& memory() { return memory_; }

 private:
  friend class L1;
  friend class L2;

  struct alignas(64) Stripe : SpinLock {};

  /// Guards the set in every L2, and the lines of memory that belong in it.
  SpinLock& lock_of(u32 set) { return stripes_[set % stripes_.size()]; }

  std::array<Stripe, 256> stripes_;
  CacheShape shape_;
  Rules rules_;
  PagedMemory memory_;
  std::array<std::atomic<L2*>, CacheGeometry::most_dies> dies_{};
  std::atomic<u16> l1_count_ = 0;
  alignas(64) std::atomic<u64> clock_ = 0;  ///< Ticks whenever an L1 synchronises.
};

/// Safe to share between threads. It outlives its L1s, and writes back when it goes.
class L2 {
 public:
  /// `busy` says that much of it will be filled, and changes only the speed.
  explicit L2(Fabric& fabric, bool busy = false);
  L2(const L2&) = delete;
  L2& operator=(const L2&) = delete;
  ~L2();

  void write_back();
  /// Forgets all but the dirty bytes.
  void invalidate();
  /// Lines stay, but take up what the host or another launch has written.
  void refresh() { ++epoch_; }

 private:
  friend class L1;

  struct Line {
    u64 address;
    Page* page;
    u64 epoch;
    u32 version;
    bool dirty;
    bool listed;
  };

  /// One line of memory, and the right to work on it.
  struct Visit {
    Visit(L2& cache, u64 any_address);

    u64 address;
    Page& page;
    LineState& state;
    u32 set;
    std::scoped_lock<SpinLock> lock;
  };

  void prefetch(u64 address) const {
    tags_.prefetch(tags_.set_of(address));
    fabric_->memory().prefetch(address);
  }
  /// Fills an L1's line, and gives the version that it is true to.
  u32 fetch(u64 address, std::span<std::byte> bytes, Traffic& traffic);
  void read(Pieces pieces, std::byte* data, MemoryScope scope, Traffic& traffic);
  /// Gives the line's version from before.
  u32 write(Pieces pieces, const std::byte* data, MemoryScope scope, Traffic& traffic);
  void update(Pieces pieces, const CacheModel::Update& operation, MemoryScope scope,
              Traffic& traffic);
  /// With `unordered_from`, also finds what other L1s have stored from that time on.
  void check_l1_copy(const Piece& piece, const std::byte* bytes, std::optional<u64> unordered_from,
                     Traffic& traffic);

  bool snoops(const Visit& visit) const;
  std::optional<u32> enter(const Visit& visit, MemoryScope scope, Traffic& traffic);
  u32 hold(const Visit& visit, bool reread, Traffic& traffic);
  void fill(const Visit& visit, u32 slot);
  void for_each_dirty_run(u32 slot, u64 address, u32 bytes, const auto& action) const;
  void overlay_dirty(u32 slot, u64 address, std::span<std::byte> bytes) const;
  void flush(u32 slot);
  void mark_dirty(const Visit& visit, u32 slot, const Piece& piece);
  u32 publish(const Visit& visit, std::optional<u32> slot, Pieces pieces, const Origin& origin);
  void check(const Visit& visit, std::optional<u32> slot, const Piece& piece,
             const std::byte* bytes, Traffic& traffic);
  void compare(const Visit& visit, const Piece& piece, const std::byte* bytes,
               std::optional<StaleRead::Cause> copy, Traffic& traffic);
  void for_each_dirty_copy(const Visit& visit, u32 dies, const auto& action);

  std::size_t index(u32 slot, u64 address = 0) const {
    return std::size_t{slot} * line_bytes_ + (address & (line_bytes_ - 1));
  }

  Fabric* fabric_;
  u32 line_bytes_;
  u32 die_ = 0;
  Tags tags_;
  Zeroed<Line> lines_;
  Zeroed<std::byte> data_;
  ByteFlags dirty_;
  std::atomic<u64> epoch_ = 1;
  std::atomic<u64> first_valid_epoch_ = 1;
  std::mutex writing_back_;
  SpinLock list_lock_;
  std::vector<u32> dirty_slots_;
};

/// Safe to share between threads. Data is laid out as for `CacheModel`. A scalar store allocates
/// its line, and a vector store only updates one that is there.
class L1 {
 public:
  /// Its lines are no longer than the L2's.
  L1(L2& l2, const CacheShape& shape);

  void load(const MemoryAccess& access, std::span<std::byte> data, Traffic& traffic);
  void store(const MemoryAccess& access, std::span<const std::byte> data, Traffic& traffic);
  void atomic(const MemoryAccess& access, const CacheModel::Update& update, Traffic& traffic);
  void invalidate();

 private:
  struct Line {
    u64 address;
    u64 last_access;
    std::byte* bytes;
    const std::atomic<u32>* newest_version;
    u64 synchronised;  ///< When the cache last had, before it took this copy.
    Page* page;
    u32 version;
    u16 set;
    u16 way : 15;
    bool trusted : 1;  ///< As of `last_access`.
  };

  bool bypassed_by(const CachePolicy& policy) const;
  void synchronise();
  void sign(Origin& origin) const;
  void check(const Line& line, Piece piece, const std::byte* bytes, Traffic& traffic);
  void prefetch_misses(const MemoryAccess& access);
  template <u32 Bytes>
  void load_pieces(const MemoryAccess& access, std::byte* data, Traffic& traffic);
  u16& hint(u64 line_address);
  Line* find(u64 line_address);
  bool hit_plainly(Line& line, Traffic& traffic);
  Line* hold(u64 line_address, const MemoryAccess& access, Traffic& traffic);
  void drop(u64 address);
  void pass_on(const auto& request);

  L2* l2_;
  Rules rules_;
  u32 line_bytes_;
  u16 number_;
  SpinLock lock_;
  u64 synchronised_ = 0;
  u64 access_ = 1;  ///< Numbers the accesses.
  u64 first_valid_access_ = 1;
  u64 last_miss_ = 0;
  Tags tags_;
  Zeroed<Line> lines_;
  std::unique_ptr<std::byte[]> data_;
  std::array<u16, 1024> hints_{};  ///< By a hash of a line's address, the slot that it last had.
  std::vector<Piece> outgoing_;
};

}  // namespace rasm::cache
