// What tests of memory instructions share: recognisable contents, and descriptors in registers.
#pragma once

#include <algorithm>
#include <cstring>

#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/amdgpu/gpu_target.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {

template <class T = u32>
T peek(std::span<const std::byte> bytes, u64 offset) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

template <class T>
void poke(std::span<std::byte> bytes, u64 offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// What `number_dwords` puts at an offset. It is never zero.
constexpr u32 mark(u64 offset) { return 0xa0000000 + static_cast<u32>(offset); }

inline void number_dwords(std::span<std::byte> bytes) {
  for (u64 at = 0; at + 4 <= bytes.size(); at += 4) poke(bytes, at, mark(at));
}

/// A wave with one buffer of numbered dwords, whose address is in s[0:1].
class MemoryRig : public WaveRig {
 public:
  static constexpr u32 descriptor_register = 4;

  explicit MemoryRig(std::string_view target, u32 wave_size = 0, u64 bytes = 8192)
      : WaveRig(target, wave_size) {
    const Allocation& allocation = allocate(bytes);
    base = allocation.address;
    memory = {allocation.host, allocation.size};
    number_dwords(memory);
    set_s64(0, base);
  }

  const amdgpu::BufferLayout& buffer_layout() const {
    return static_cast<const amdgpu::GpuTarget&>(target()).buffer_layout();
  }

  /// Puts it in s[4:7].
  void describe(const amdgpu::BufferDescriptor& buffer) {
    std::ranges::copy(buffer_layout().encode(buffer), &s(descriptor_register));
  }

  void fill64(u32 index, const auto& value_of_lane) {
    for (u32 lane = 0; lane < lanes(); ++lane) set_v64(index, lane, value_of_lane(lane));
  }

  /// A dword of a lane's private memory.
  u32& scratch(u32 lane, u32 offset) {
    return reinterpret_cast<u32*>(wave().scratch.host)[offset / 4 * lanes() + lane];
  }

  /// The first lanes of a register.
  std::vector<u32> first(u32 index, u32 count) {
    return {v(index).begin(), v(index).begin() + count};
  }

  u64 base = 0;
  std::span<std::byte> memory;
};

}  // namespace rasm::testing
