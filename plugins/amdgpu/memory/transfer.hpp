// The middle stage of an access: from the lanes' addresses to host bytes, with every check.
//
// When all lanes fall in one stretch of host memory, the mover works on it directly. Otherwise the
// access becomes a `MemoryAccess` and goes lane by lane through `transfer`, which finds the faults.
#pragma once

#include "memory/lane_group.hpp"
#include "memory/movers.hpp"
#include "rasm/amdgpu/memory_operations.hpp"

namespace rasm::amdgpu::memory {

/// All of an access but its addresses.
struct Transfer {
  Mover move = nullptr;
  Registers registers;
  u16 lanes = Wave::scalar_offset(sreg::exec);  ///< Where the mask of those that take part is.
  Route route;
  AccessKind kind = AccessKind::load;
  u8 bytes = 0;

  bool scalar() const { return registers.stride == sizeof(u32); }
  u64 active(const Wave& wave) const {
    return wave.read<u64>(lanes) & ~u64{0} >> (-wave.lanes & 63);
  }
  /// One dword of a wider load or store.
  Transfer dword(u32 index) const;
};

inline MemoryAccess describe(const Wave& wave, const Transfer& transfer, Space space,
                             const PerLane<u64>& addresses, u64 lanes) {
  return {.space = space,
          .kind = transfer.kind,
          .scalar = transfer.scalar(),
          .policy = transfer.route.policy,
          .bytes = transfer.bytes,
          .lanes = lanes,
          .addresses = {addresses.data(), transfer.scalar() ? 1 : wave.lanes}};
}

/// A site's memory of the allocation that it reached last, or of 4 GiB of it.
struct Window {
  u64 start = 0;
  u64 size = 0;
  std::byte* host = nullptr;
  std::array<u32, 8> last_offsets{};  ///< By wave.

  /// How many offsets an access of this size can start at.
  u64 starts(u32 bytes) const { return size < bytes ? 0 : size - bytes + 1; }

  /// Waves take turns at their loops, which hides the strides from the host's prefetcher. This asks
  /// for what the wave will reach on its next trip, and for what comes next in each row, which the
  /// other sites of an unrolled loop will want. `offset_of` takes a lane.
  [[gnu::always_inline]] void look_ahead(const Wave& wave, u32 bytes, const auto& offset_of) {
    constexpr u32 along_row = 128;
    const u32 leader = offset_of(0);
    const u32 stride =
        leader - std::exchange(last_offsets[wave.index % last_offsets.size()], leader);
    const auto guess = [origin = reinterpret_cast<std::uintptr_t>(host)](u32 offset) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point anywhere.
      return reinterpret_cast<const void*>(origin + offset);
    };
    for_each_group(wave.lanes, [&](u32 first) {
      __builtin_prefetch(guess(offset_of(first) + stride));
      __builtin_prefetch(guess(offset_of(first) + along_row), 0, 2);
      if (bytes < largest_element) return;
      for (const u32 lane : {4, 8, 12}) __builtin_prefetch(guess(offset_of(first + lane) + stride));
    });
  }

  /// Empty if nothing is there, or if it may not be accessed so.
  static Window around(const Allocation* allocation, u64 address, AccessKind kind);
};

/// The whole range in which `Wave::scratch` starts.
constexpr bool in_wave_scratch(u64 address) {
  return address >> 40 == aperture::wave_scratch >> 40;
}

/// Where a byte of a lane's own memory is in the wave's scratch.
template <class T, class Lane>
T interleave(const Wave& wave, T offset, Lane lane) {
  return (offset >> 2) * (4 * wave.lanes) + lane * 4 + (offset & 3);
}

void move_global(Wave& wave, const Transfer& transfer, Window& window,
                 const PerLane<u64>& addresses, u64 lanes);
/// `offsets` are in each lane's own memory.
void move_scratch(Wave& wave, const Transfer& transfer, const PerLane<u32>& offsets, u64 lanes);
/// For addresses from the private segment buffer. Compilers count on a misaligned access going on
/// in the lane's own next dword, and not in its neighbour's. False if there is none such.
bool move_if_split_in_scratch(Wave& wave, const Transfer& transfer, const PerLane<u64>& addresses,
                              u64 lanes);
/// For what `move_local` cannot hand straight to the mover.
void move_local_with_care(Wave& wave, const Transfer& transfer, const PerLane<u32>& offsets,
                          u64 lanes);

/// The lanes whose offset is not below `starts`.
inline u64 stray_lanes(const Wave& wave, const PerLane<u32>& offsets, u32 starts) {
  u64 stray = 0;
  for_each_group(wave.lanes,
                 [&](u32 first) { stray |= lane_bits(read(&offsets[first]) >= starts) << first; });
  return stray;
}

inline u64 stray_local_lanes(const Wave& wave, const PerLane<u32>& offsets, u32 bytes) {
  return stray_lanes(wave, offsets, Window{.size = wave.workgroup->lds.size()}.starts(bytes));
}

[[gnu::always_inline]] inline void move_local(Wave& wave, const Transfer& transfer,
                                              const PerLane<u32>& offsets, u64 lanes) {
  if ((stray_local_lanes(wave, offsets, transfer.bytes) & lanes) != 0 ||
      transfer.route.observes(Space::local) || transfer.kind == AccessKind::atomic) {
    move_local_with_care(wave, transfer, offsets, lanes);
  } else {
    transfer.move(wave, transfer.registers, wave.workgroup->lds.data(), offsets.data(), lanes);
  }
}

/// Gives these lanes the result of an access that is out of range: zero, if it has a result.
void zero_result(Wave& wave, const Transfer& transfer, u64 lanes);

}  // namespace rasm::amdgpu::memory
