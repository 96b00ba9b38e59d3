// A hash table from names to small values, filled once and then only read.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm::amdgpu {

/// It views the names, which must outlive it.
template <class Value>
class NameTable {
 public:
  /// It can take up to `most` names.
  explicit NameTable(std::size_t most) : slots_(std::bit_ceil(2 * most + 2)) {}

  /// A name that is there already keeps its value.
  void add(std::string_view name, Value value) {
    Slot& slot = slots_[position(name)];
    if (slot.name == nullptr) slot = {name.data(), static_cast<u32>(name.size()), value};
  }

  const Value* find(std::string_view name) const {
    const Slot& slot = slots_[position(name)];
    return slot.name == nullptr ? nullptr : &slot.value;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    for (const Slot& slot : slots_)
      if (slot.name != nullptr) all.emplace_back(slot.name, slot.size);
    return all;
  }

 private:
  struct Slot {
    const char* name = nullptr;
    u32 size = 0;
    Value value{};
  };

  static u64 eight_bytes(const char* at) {
    u64 bytes = 0;
    std::memcpy(&bytes, at, sizeof bytes);
    return bytes;
  }

  static u64 hash(std::string_view name) {
    constexpr u64 odd = 0x9e3779b97f4a7c15;
    const std::size_t size = name.size();
    u64 mixed = 0;
    if (size < 8) {
      for (const char c : name) mixed = mixed << 8 | static_cast<u8>(c);
    } else {
      mixed = eight_bytes(name.begin()) * odd + eight_bytes(&name[(size - 8) / 2]);
      mixed = std::rotr(mixed * odd, 29) + eight_bytes(&name[size - 8]) + size;
    }
    return (mixed ^ mixed >> 32) * odd >> 40;
  }

  /// A call to memcmp would cost as much as all the rest.
  static bool same(const char* known, std::string_view name) {
    if (name.size() < 8)
      return std::ranges::mismatch(name, std::string_view(known, name.size())).in1 == name.end();
    const std::size_t last = name.size() - 8;
    for (std::size_t at = 0; at < last; at += 8)
      if (eight_bytes(known + at) != eight_bytes(&name[at])) return false;
    return eight_bytes(known + last) == eight_bytes(&name[last]);
  }

  [[gnu::always_inline]] std::size_t position(std::string_view name) const {
    for (std::size_t at = hash(name);; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.name == nullptr || (slot.size == name.size() && same(slot.name, name))) return at;
    }
  }

  std::vector<Slot> slots_;
};

}  // namespace rasm::amdgpu
