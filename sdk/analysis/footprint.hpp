// An instruction's effects with all its registers on one axis, and what the analysis finds.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "rasm/core/scheduling_rules.hpp"

namespace rasm::analysis {

inline constexpr u32 nowhere = ~u32{0};

/// Half registers from `first` up to `end`: the scalar file, then the vector files.
struct Range {
  static constexpr u32 first_vector = 192;
  static constexpr u32 separate_accumulators = 1088;  ///< Past `first_vector`.
  static constexpr u32 registers = 1664;

  u16 first = 0;
  u16 end = 0;

  static constexpr Range of(u32 first_register, u32 count) {
    return {static_cast<u16>(2 * first_register), static_cast<u16>(2 * (first_register + count))};
  }

  constexpr bool overlaps(Range other) const { return first < other.end && other.first < end; }
  constexpr bool contains(Range other) const { return first <= other.first && other.end <= end; }
  constexpr auto operator<=>(const Range&) const = default;
};

struct Footprint {
  struct Use {
    Range range;
    u8 access;  ///< `RegisterUse::read` and `written`.
    u8 kind;    ///< One `register_kind`.
    u8 role;    ///< One bit, as in `Party::roles`.

    bool reads() const { return (access & RegisterUse::read) != 0; }
    bool writes() const { return (access & RegisterUse::written) != 0; }
  };

  u32 position = 0;
  Effects effects;
  std::array<Use, Effects::capacity> storage;

  std::span<const Use> uses() const { return {storage.data(), effects.size}; }

  /// The first register of `use` that lies in `range`.
  Operand first_in(const Use& use, Range range) const {
    const RegisterUse& whole = effects.storage[&use - storage.data()];
    const u32 skipped = std::max(range.first, use.range.first) / 2 - use.range.first / 2;
    return Operand::registers(whole.file, whole.index + skipped);
  }
};

/// Something that has to come before an instruction, and does not.
struct Need {
  enum class Kind : u8 { wait, hazard };

  Kind kind = Kind::wait;
  u8 rule = 0;          ///< An index into the events or the hazards.
  u8 distance = 0;      ///< Later operations of the event, or the hazard's clock since `producer`.
  u8 required = 0;      ///< The count that `weak_wait` should have, or the hazard's distance.
  bool writes = false;  ///< Whether the instruction writes `subject`, or only reads it.
  u32 position = 0;
  u32 producer = 0;
  u32 weak_wait = nowhere;  ///< The last wait on the event's counter since `producer`.
  Operand subject = {};     ///< The register at stake; absent for memory and for modes.
};

/// An instruction relies on the wait at `wait` to leave at most `count` on `counter`.
struct Reliance {
  u32 wait = 0;
  u8 counter = 0;
  u8 count = 0;
};

template <class Visit>
void for_each_bit(u64 set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<u32>(std::countr_zero(set)));
}

/// Sorts by `key()`, and keeps of each key the record with the least `age`.
template <class Record>
void sort_youngest(std::vector<Record>& records) {
  std::ranges::sort(records, {},
                    [](const Record& record) { return std::pair(record.key(), record.age); });
  records.erase(std::ranges::unique(records, {}, &Record::key).begin(), records.end());
}

/// Joins two paths: of the records with one `key()`, that with the least `age` stays. `into` is
/// sorted by key. Says whether it changed.
template <class Record>
bool keep_youngest(std::vector<Record>& into, std::span<const Record> from) {
  bool changed = false;
  for (const Record& record : from) {
    const auto place = std::ranges::lower_bound(into, record.key(), {}, &Record::key);
    if (place == into.end() || place->key() != record.key()) {
      into.insert(place, record);
    } else if (record.age < place->age) {
      *place = record;
    } else {
      continue;
    }
    changed = true;
  }
  return changed;
}

}  // namespace rasm::analysis
