#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "rasm/emulator/cache/levels.hpp"

namespace rasm::cache {
namespace {

/// The active lanes whose bytes follow straight on those of the active lane before them.
u64 following_lanes(const MemoryAccess& access) {
  const std::span<const u64> addresses = access.addresses;
  u64 following = 0;
  for (u64 lane = 1; lane < addresses.size(); ++lane)
    following |= u64{addresses[lane] == addresses[lane - 1] + access.bytes} << lane;
  return following & access.lanes & access.lanes << 1;
}

/// Joins neighbouring lanes, and cuts the result at the ends of lines.
[[gnu::always_inline]] inline void for_each_piece(const MemoryAccess& access, u32 line_bytes,
                                                  const auto& visit) {
  const u64 following = following_lanes(access);
  const u64* addresses = access.addresses.data();
  const u32 bytes = access.bytes;
  for (u64 leaders = access.lanes & ~following; leaders != 0; leaders &= leaders - 1) {
    const u32 lane = std::countr_zero(leaders);
    u32 left = following == 0 ? bytes : bytes * (1 + std::countr_one(following >> lane >> 1));
    Piece piece{addresses[lane], lane * bytes};
    do {
      piece.bytes = std::min<u32>(left, line_bytes - (piece.address & (line_bytes - 1)));
      visit(piece);
      piece.address += piece.bytes;
      piece.position += piece.bytes;
      left -= piece.bytes;
    } while (left != 0);
  }
}

bool kept_in_l1(MemoryType type) { return type == MemoryType::rw || type == MemoryType::wb; }

}  // namespace

L1::L1(L2& l2, const CacheShape& shape)
    : l2_(&l2),
      rules_(l2.fabric_->rules()),
      line_bytes_(shape.line_bytes),
      number_(l2.fabric_->l1_count_++),
      tags_(shape),
      lines_(make_zeroed<Line>(shape.lines())),
      data_(std::make_unique_for_overwrite<std::byte[]>(shape.bytes)) {}

bool L1::bypassed_by(const CachePolicy& policy) const {
  return policy.non_temporal || policy.scope > rules_.l1_scope;
}

void L1::synchronise() {
  if (!rules_.snooping_l1) synchronised_ = ++l2_->fabric_->clock_;
}

void L1::sign(Origin& origin) const {
  origin.l1 = number_;
  origin.time = l2_->fabric_->clock_;
}

void L1::check(const Line& line, Piece piece, const std::byte* bytes, Traffic& traffic) {
  if (traffic.stale) return;
  sign(traffic.origin);
  const bool kept_across = line.synchronised != synchronised_;
  l2_->check_l1_copy(piece, bytes, kept_across ? std::optional(line.synchronised) : std::nullopt,
                     traffic);
}

u16& L1::hint(u64 line_address) {
  constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
  return hints_[(line_address * golden_ratio >> 40) % hints_.size()];
}

/// Also finds a line that has been invalidated.
L1::Line* L1::find(u64 line_address) {
  u16& slot = hint(line_address);
  if (lines_[slot].address != line_address || lines_[slot].page == nullptr) {
    const u32 set = tags_.set_of(line_address);
    const u32 way = tags_.find(set, line_address);
    if (way == Tags::no_way) return nullptr;
    slot = tags_.slot(set, way);
  }
  return &lines_[slot];
}

/// The commonest outcome of `hold`: the copy is valid, and nothing can be wrong with it.
[[gnu::always_inline]] inline bool L1::hit_plainly(Line& line, Traffic& traffic) {
  if (line.last_access < first_valid_access_ || line.synchronised != synchronised_ ||
      line.version != *line.newest_version || !kept_in_l1(line.page->type()))
    return false;
  ++traffic.counts.l1_hits;
  line.trusted = true;
  line.last_access = access_;
  tags_.touch(line.set, line.way);
  return true;
}

/// An access that misses once mostly misses again, and the L2's tags are far from the host's core.
void L1::prefetch_misses(const MemoryAccess& access) {
  constexpr u32 lines_ahead = 16;
  u64 last = ~u64{0};
  u32 count = 0;
  for (const u64 address : access.addresses) {
    const u64 line_address = address & ~u64{line_bytes_ - 1};
    if (std::exchange(last, line_address) == line_address) continue;
    l2_->prefetch(line_address);
    if (++count == lines_ahead) return;
  }
}

/// Null if the line's memory type keeps it out.
L1::Line* L1::hold(u64 line_address, const MemoryAccess& access, Traffic& traffic) {
  Line* line = find(line_address);
  if (line != nullptr && line->last_access == access_) return line;
  if ((line == nullptr || line->last_access < first_valid_access_) &&
      std::exchange(last_miss_, access_) != access_)
    prefetch_misses(access);
  Page& page = line != nullptr ? *line->page : l2_->fabric_->memory().page(line_address);
  if (!kept_in_l1(page.type())) return nullptr;
  if (line == nullptr) {
    const u32 set = tags_.set_of(line_address);
    const u32 way = tags_.victim(set);
    const u32 slot = hint(line_address) = tags_.slot(set, way);
    line = &lines_[slot];
    *line = {.address = line_address,
             .bytes = &data_[slot * line_bytes_],
             .newest_version = &page.state(line_address).version,
             .page = &page,
             .set = static_cast<u16>(set),
             .way = static_cast<u16>(way)};
  }
  const std::atomic<u32>& version = *line->newest_version;
  if (line->last_access >= first_valid_access_ &&
      (!rules_.snooping_l1 || line->version == version)) {
    ++traffic.counts.l1_hits;
  } else {
    ++traffic.counts.l1_misses;
    line->version = l2_->fetch(line_address, {line->bytes, line_bytes_}, traffic);
    line->synchronised = synchronised_;
  }
  const u32 newest = version;
  line->trusted = rules_.snooping_l1 ||
                  (line->version == newest && (newest == 0 || line->synchronised == synchronised_));
  line->last_access = access_;
  tags_.use(line->set, line->way, line_address);
  return line;
}

void L1::drop(u64 address) {
  Line* line = find(address & ~u64{line_bytes_ - 1});
  if (line == nullptr) return;
  tags_.clear(line->set, line->way);
  *line = {};
}

/// Makes one request of the L2 for each line that the outgoing pieces touch.
void L1::pass_on(const auto& request) {
  const auto line_of = [&](const Piece& piece) { return piece.address & ~u64{line_bytes_ - 1}; };
  if (!std::ranges::is_sorted(outgoing_, {}, line_of)) {
    std::ranges::sort(outgoing_, {}, [&](const Piece& piece) {
      return std::pair(line_of(piece), piece.position);
    });
  }
  for (auto first = outgoing_.begin(); first != outgoing_.end();) {
    const auto end = std::find_if(first, outgoing_.end(), [&](const Piece& piece) {
      return line_of(piece) != line_of(*first);
    });
    request(Pieces(first, end));
    first = end;
  }
  outgoing_.clear();
}

/// `Bytes` is the size that a lone lane most likely has. What no line serves is left outgoing.
template <u32 Bytes>
void L1::load_pieces(const MemoryAccess& access, std::byte* data, Traffic& traffic) {
  const u64 now = access_;
  const u64 line_mask = ~u64{line_bytes_ - 1};
  Line* lines = lines_.get();
  for_each_piece(access, line_bytes_, [&](const Piece piece) {
    const u64 line_address = piece.address & line_mask;
    Line* line = &lines[hint(line_address)];
    if (line->address != line_address || (line->last_access != now && !hit_plainly(*line, traffic)))
        [[unlikely]] {
      line = hold(line_address, access, traffic);
      if (line == nullptr) {
        outgoing_.push_back(piece);
        return;
      }
    }
    const std::byte* from = line->bytes + (piece.address - line_address);
    if (piece.bytes == Bytes) [[likely]] {
      std::memcpy(data + piece.position, from, Bytes);
    } else {
      std::memcpy(data + piece.position, from, piece.bytes);
    }
    if (!line->trusted) [[unlikely]]
      check(*line, piece, data + piece.position, traffic);
  });
}

void L1::load(const MemoryAccess& access, std::span<std::byte> data, Traffic& traffic) {
  const std::scoped_lock lock(lock_);
  ++access_;
  if (bypassed_by(access.policy)) {
    for_each_piece(access, line_bytes_, [&](const Piece& piece) { outgoing_.push_back(piece); });
  } else if (access.bytes == 16) {
    load_pieces<16>(access, data.data(), traffic);
  } else if (access.bytes == 8) {
    load_pieces<8>(access, data.data(), traffic);
  } else {
    load_pieces<4>(access, data.data(), traffic);
  }
  pass_on([&](Pieces pieces) {
    drop(pieces.front().address);
    ++traffic.counts.l1_misses;
    l2_->read(pieces, data.data(), access.policy.scope, traffic);
  });
  if (access.policy.scope > rules_.l1_scope) synchronise();
}

void L1::store(const MemoryAccess& access, std::span<const std::byte> data, Traffic& traffic) {
  const std::scoped_lock lock(lock_);
  ++access_;
  sign(traffic.origin);
  prefetch_misses(access);
  const bool bypassed = bypassed_by(access.policy);
  for_each_piece(access, line_bytes_, [&](const Piece& piece) { outgoing_.push_back(piece); });
  pass_on([&](Pieces pieces) {
    const u64 line_address = pieces.front().address & ~u64{line_bytes_ - 1};
    Traffic uncounted;
    Line* line =
        access.scalar && !bypassed ? hold(line_address, access, uncounted) : find(line_address);
    const u32 before = l2_->write(pieces, data.data(), access.policy.scope, traffic);
    if (line == nullptr) return;
    if (bypassed || !kept_in_l1(line->page->type())) {
      drop(line_address);
    } else {
      for (const Piece& piece : pieces)
        std::memcpy(line->bytes + (piece.address - line_address), &data[piece.position],
                    piece.bytes);
      if (line->version == before) ++line->version;
    }
  });
}

void L1::atomic(const MemoryAccess& access, const CacheModel::Update& update, Traffic& traffic) {
  const std::scoped_lock lock(lock_);
  sign(traffic.origin);
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const u32 lane = std::countr_zero(lanes);
    outgoing_.push_back({access.addresses[lane], lane * access.bytes, access.bytes});
  }
  pass_on([&](Pieces pieces) {
    drop(pieces.front().address);
    l2_->update(pieces, update, access.policy.scope, traffic);
  });
  synchronise();
}

void L1::invalidate() {
  const std::scoped_lock lock(lock_);
  first_valid_access_ = ++access_;
  synchronise();
}

}  // namespace rasm::cache
