#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "rasm/emulator/cache/levels.hpp"

namespace rasm::cache {
namespace {

constexpr u32 host_line_bytes = 64;

using LineBuffer = std::array<std::byte, CacheShape::longest_line>;

void prefetch_past(const void* start, u32 bytes) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(start) + bytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point anywhere.
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

}  // namespace

Counts& Counts::operator+=(const Counts& more) {
  l1_hits += more.l1_hits;
  l1_misses += more.l1_misses;
  l2_hits += more.l2_hits;
  l2_misses += more.l2_misses;
  memory_reads += more.memory_reads;
  memory_writes += more.memory_writes;
  return *this;
}

L2::Visit::Visit(L2& cache, u64 any_address)
    : address(any_address & ~u64{cache.line_bytes_ - 1}),
      page(cache.fabric_->memory().page(address)),
      state(page.state(address)),
      set(cache.tags_.set_of(address)),
      lock(cache.fabric_->lock_of(set)) {}

L2::L2(Fabric& fabric, bool busy)
    : fabric_(&fabric),
      line_bytes_(fabric.shape_.line_bytes),
      tags_(fabric.shape_, busy),
      lines_(make_zeroed<Line>(fabric.shape_.lines(), busy)),
      data_(make_zeroed<std::byte>(fabric.shape_.bytes, busy)),
      dirty_(fabric.shape_.bytes, busy) {
  for (; die_ < fabric.dies_.size(); ++die_)
    if (L2* none = nullptr; fabric.dies_[die_].compare_exchange_strong(none, this)) return;
  throw Error("a fabric takes at most 32 L2 caches");
}

L2::~L2() {
  write_back();
  fabric_->dies_[die_] = nullptr;
}

/// Callers take turns, so that none returns while another still has its lines in hand.
void L2::write_back() {
  const std::scoped_lock turn(writing_back_);
  std::unique_lock listing(list_lock_);
  const std::vector<u32> slots = std::exchange(dirty_slots_, {});
  listing.unlock();
  const u32 sets = fabric_->shape_.sets();
  for (const u32 slot : slots) {
    const std::scoped_lock lock(fabric_->lock_of(slot % sets));
    lines_[slot].listed = false;
    flush(slot);
  }
}

void L2::invalidate() { first_valid_epoch_ = ++epoch_; }

u32 L2::fetch(u64 address, std::span<std::byte> bytes, Traffic& traffic) {
  const Visit visit(*this, address);
  const u32 slot = hold(visit, false, traffic);
  std::memcpy(bytes.data(), &data_[index(slot, address)], bytes.size());
  return lines_[slot].version;
}

void L2::read(Pieces pieces, std::byte* data, MemoryScope scope, Traffic& traffic) {
  const Visit visit(*this, pieces.front().address);
  const std::optional<u32> slot = enter(visit, scope, traffic);
  traffic.counts.memory_reads += !slot;
  for (const Piece& piece : pieces) {
    std::byte* bytes = data + piece.position;
    if (slot) {
      std::memcpy(bytes, &data_[index(*slot, piece.address)], piece.bytes);
    } else {
      visit.page.read(piece.address, {bytes, piece.bytes});
    }
    check(visit, slot, piece, bytes, traffic);
  }
}

u32 L2::write(Pieces pieces, const std::byte* data, MemoryScope scope, Traffic& traffic) {
  const Visit visit(*this, pieces.front().address);
  const std::optional<u32> slot = enter(visit, scope, traffic);
  const bool through = !slot || snoops(visit);
  traffic.counts.memory_writes += through;
  for (const Piece& piece : pieces) {
    const std::byte* bytes = data + piece.position;
    if (slot) std::memcpy(&data_[index(*slot, piece.address)], bytes, piece.bytes);
    if (through) {
      visit.page.write(piece.address, {bytes, piece.bytes});
    } else {
      mark_dirty(visit, *slot, piece);
    }
  }
  return publish(visit, slot, pieces, traffic.origin);
}

/// What is written through is worked on in memory itself, where the host's atomics meet it.
void L2::update(Pieces pieces, const CacheModel::Update& operation, MemoryScope scope,
                Traffic& traffic) {
  const Visit visit(*this, pieces.front().address);
  const std::optional<u32> slot = enter(visit, scope, traffic);
  const bool through = !slot || snoops(visit);
  traffic.counts.memory_writes += through;
  for (const Piece& piece : pieces) {
    std::byte* copy = slot ? &data_[index(*slot, piece.address)] : nullptr;
    std::byte* bytes = through ? visit.page.host(piece.address) : copy;
    check(visit, slot, piece, bytes, traffic);
    operation(piece.position / piece.bytes, {bytes, piece.bytes});
    if (!through) {
      mark_dirty(visit, *slot, piece);
    } else if (copy != nullptr) {
      std::memcpy(copy, bytes, piece.bytes);
    }
  }
  publish(visit, slot, pieces, traffic.origin);
}

void L2::check_l1_copy(const Piece& piece, const std::byte* bytes,
                       std::optional<u64> unordered_from, Traffic& traffic) {
  const Visit visit(*this, piece.address);
  compare(visit, piece, bytes, StaleRead::Cause::old_l1_copy, traffic);
  for (u32 at = 0; unordered_from && !traffic.stale && at < piece.bytes; ++at) {
    const Origin* store = visit.page.last_store(piece.address + at);
    if (store != nullptr && store->l1 != traffic.origin.l1 && store->time >= *unordered_from)
      traffic.stale = {StaleRead::Cause::lucky_l1_copy, piece.address + at, piece.position + at,
                       *store};
  }
}

bool L2::snoops(const Visit& visit) const {
  return fabric_->rules().snooping_l2 || visit.page.type() == MemoryType::cc;
}

/// The slot that serves an access, or none if memory does.
std::optional<u32> L2::enter(const Visit& visit, MemoryScope scope, Traffic& traffic) {
  // Some targets have no wider scope than the device's, so that must see the host's stores too.
  if (visit.page.type() != MemoryType::uc && scope <= fabric_->rules().l2_scope)
    return hold(visit, scope >= MemoryScope::device, traffic);
  ++traffic.counts.l2_misses;
  if (const u32 way = tags_.find(visit.set, visit.address); way != Tags::no_way) {
    flush(tags_.slot(visit.set, way));
    tags_.clear(visit.set, way);
  }
  return std::nullopt;
}

u32 L2::hold(const Visit& visit, bool reread, Traffic& traffic) {
  u32 way = tags_.find(visit.set, visit.address);
  const bool present = way != Tags::no_way;
  if (!present) way = tags_.victim(visit.set);
  tags_.use(visit.set, way, visit.address);
  const u32 slot = tags_.slot(visit.set, way);
  const Line& line = lines_[slot];
  // Kernels walk along rows, so this asks for the next line too, which is likely in the next slot.
  const std::byte* below = visit.page.host(visit.address);
  for (u32 at = 0; at < 2 * line_bytes_; at += host_line_bytes) {
    prefetch_past(&data_[index(slot)], at);
    if (!present) prefetch_past(below, at);
  }
  prefetch_past(&line, 2 * sizeof line);
  if (!present) tags_.prefetch(tags_.set_of(visit.address + 2 * line_bytes_));
  if (!fabric_->rules().snooping_l2 && (!present || snoops(visit))) flush(slot);
  const bool hit = present && line.epoch >= first_valid_epoch_ &&
                   (line.version == visit.state.version || !snoops(visit));
  ++(hit ? traffic.counts.l2_hits : traffic.counts.l2_misses);
  traffic.counts.memory_reads += !hit;
  if (!hit || reread || line.epoch != epoch_) fill(visit, slot);
  return slot;
}

/// `action` takes the run's offset from `address`, and its bytes.
void L2::for_each_dirty_run(u32 slot, u64 address, u32 bytes, const auto& action) const {
  const std::size_t first = index(slot, address);
  for (u32 at = dirty_.run(first, bytes, false); at < bytes;) {
    const u32 length = dirty_.run(first + at, bytes - at, true);
    action(at, std::span<const std::byte>(&data_[first + at], length));
    at += length;
    if (at == bytes) return;
    at += dirty_.run(first + at, bytes - at, false);
  }
}

void L2::overlay_dirty(u32 slot, u64 address, std::span<std::byte> bytes) const {
  for_each_dirty_run(slot, address, bytes.size(),
                     [&](u32 at, auto run) { std::ranges::copy(run, &bytes[at]); });
}

void L2::fill(const Visit& visit, u32 slot) {
  Line& line = lines_[slot];
  line.address = visit.address;
  line.page = &visit.page;
  // Before the bytes, so that an invalidation that comes in between counts against them.
  line.epoch = epoch_;
  const bool newer_elsewhere = (visit.state.dirty_dies & ~(1U << die_)) != 0;
  line.version = visit.state.version - newer_elsewhere;
  std::byte* bytes = &data_[index(slot)];
  if (!line.dirty) {
    visit.page.read(visit.address, {bytes, line_bytes_});
    return;
  }
  LineBuffer below;
  visit.page.read(visit.address, {below.data(), line_bytes_});
  overlay_dirty(slot, visit.address, {below.data(), line_bytes_});
  std::memcpy(bytes, below.data(), line_bytes_);
}

/// Only the bytes that were stored, since the rest may be older than memory's.
void L2::flush(u32 slot) {
  Line& line = lines_[slot];
  if (!line.dirty) return;
  for_each_dirty_run(slot, line.address, line_bytes_,
                     [&](u32 at, auto run) { line.page->write(line.address + at, run); });
  dirty_.assign(index(slot), line_bytes_, false);
  line.dirty = false;
  line.page->state(line.address).dirty_dies &= ~(1U << die_);
}

void L2::mark_dirty(const Visit& visit, u32 slot, const Piece& piece) {
  Line& line = lines_[slot];
  dirty_.assign(index(slot, piece.address), piece.bytes, true);
  line.dirty = true;
  visit.state.dirty_dies |= 1U << die_;
  if (std::exchange(line.listed, true)) return;
  const std::scoped_lock lock(list_lock_);
  dirty_slots_.push_back(slot);
}

void L2::for_each_dirty_copy(const Visit& visit, u32 dies, const auto& action) {
  for (dies &= visit.state.dirty_dies; dies != 0; dies &= dies - 1) {
    L2& holder = *fabric_->dies_[std::countr_zero(dies)];
    action(holder, tags_.slot(visit.set, holder.tags_.find(visit.set, visit.address)));
  }
}

/// Makes these bytes the newest. What other dies have yet to write back of them never lands.
u32 L2::publish(const Visit& visit, std::optional<u32> slot, Pieces pieces, const Origin& origin) {
  for_each_dirty_copy(visit, ~(1U << die_), [&](L2& holder, u32 held) {
    for (const Piece& piece : pieces)
      holder.dirty_.assign(index(held, piece.address), piece.bytes, false);
  });
  if (!fabric_->rules().snooping_l1)
    for (const Piece& piece : pieces) visit.page.note_store(piece.address, piece.bytes, origin);
  const u32 before = visit.state.version;
  if (slot && lines_[*slot].version == before) ++lines_[*slot].version;
  visit.state.version.store(before + 1, std::memory_order_release);
  return before;
}

/// For bytes that come from the slot, or from memory if there is none.
void L2::check(const Visit& visit, std::optional<u32> slot, const Piece& piece,
               const std::byte* bytes, Traffic& traffic) {
  if (slot && !snoops(visit)) {
    if (lines_[*slot].version != visit.state.version)
      compare(visit, piece, bytes, StaleRead::Cause::old_l2_copy, traffic);
  } else if (visit.state.dirty_dies != 0) {
    compare(visit, piece, bytes, std::nullopt, traffic);
  }
}

/// `copy` says which cache the bytes are from. Without one they are memory's own.
void L2::compare(const Visit& visit, const Piece& piece, const std::byte* bytes,
                 std::optional<StaleRead::Cause> copy, Traffic& traffic) {
  if (traffic.stale) return;
  LineBuffer newest;
  if (copy) {
    visit.page.read(piece.address, {newest.data(), piece.bytes});
  } else {
    std::memcpy(newest.data(), bytes, piece.bytes);
  }
  for_each_dirty_copy(visit, ~0U, [&](L2& holder, u32 held) {
    holder.overlay_dirty(held, piece.address, {newest.data(), piece.bytes});
  });
  const u32 same = std::mismatch(bytes, bytes + piece.bytes, newest.begin()).first - bytes;
  if (same == piece.bytes) return;

  StaleRead stale{.cause = copy.value_or(StaleRead::Cause::not_written_back),
                  .address = piece.address + same,
                  .position = piece.position + same};
  for_each_dirty_copy(visit, ~(1U << die_), [&](L2& holder, u32 held) {
    if (holder.dirty_[index(held, stale.address)]) stale.cause = StaleRead::Cause::not_written_back;
  });
  if (const Origin* missed = visit.page.last_store(stale.address)) stale.missed = *missed;
  traffic.stale = stale;
}

}  // namespace rasm::cache
