#include "memory/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "memory/atomics.hpp"
#include "rasm/core/cache_model.hpp"
#include "rasm/core/diagnostic.hpp"
#include "rasm/core/observer.hpp"

namespace rasm::amdgpu {
namespace memory {
namespace {

using Hosts = std::array<std::byte*, max_lanes>;
using Stage = std::array<std::byte, max_lanes * largest_element>;

u64 own_offset(const Wave& wave, u64 address) {
  return (address - aperture::wave_scratch) / (4 * wave.lanes) * 4 + address % 4;
}

u64 scratch_bytes_per_lane(const Wave& wave) {
  return wave.scratch.size >> std::countr_zero(wave.lanes) & ~u64{3};
}

PerLane<u64> widen(const Wave& wave, const PerLane<u32>& offsets) {
  PerLane<u64> wide;
  for_each_group(wave.lanes,
                 [&](u32 first) { write(&wide[first], convert<u64>(read(&offsets[first]))); });
  return wide;
}

void show(const Wave& wave, const MemoryAccess& access, const Route& route) {
  if (access.lanes != 0 && route.observes(access.space))
    wave.dispatcher->observer->access(wave, access);
}

/// A global access to the wave's own scratch is shown as the scratch access that it is.
void show_as_scratch(const Wave& wave, MemoryAccess access, const Route& route) {
  if (!route.observes(Space::scratch)) return;
  PerLane<u64> offsets{};
  for_each_lane(access.lanes,
                [&](u32 lane) { offsets[lane] = own_offset(wave, access.addresses[lane]); });
  access.space = Space::scratch;
  access.addresses = {offsets.data(), access.addresses.size()};
  show(wave, access, route);
}

MemoryAccess only(MemoryAccess access, u64 lanes) {
  access.lanes &= lanes;
  return access;
}

MemoryFault fault_of(const MemoryAccess& access, u32 lane) {
  return {.space = access.space,
          .kind = access.kind,
          .address = access.addresses[lane],
          .bytes = access.bytes,
          .lane = access.scalar ? MemoryFault::no_lane : lane};
}

void check_atomic(const MemoryAccess& access) {
  for_each_lane(access.lanes, [&](u32 lane) {
    if (access.addresses[lane] % access.bytes != 0) {
      throw Error(fmt::format("lane {} has the address {:#x}, but a {}-byte atomic must be aligned",
                              lane, access.addresses[lane], access.bytes));
    }
    if (access.space == Space::scratch && access.bytes > 4)
      throw Error(fmt::format("lane {} points at scratch, which has no 64-bit atomics", lane));
  });
}

/// The lanes of an access that are wholly in range, and where their bytes start.
struct Reach {
  Hosts hosts;
  u64 direct = 0;
  u64 cached = 0;
};

void reach_private(const Wave& wave, const MemoryAccess& access, const Route& route, Reach& reach) {
  const bool local = access.space == Space::local;
  const u64 size = local ? wave.workgroup->lds.size() : scratch_bytes_per_lane(wave);
  for_each_lane(access.lanes, [&](u32 lane) {
    const u64 offset = access.addresses[lane];
    if (offset >= Window{.size = size}.starts(access.bytes)) {
      wave.dispatcher->out_of_range(wave, fault_of(access, lane));
      return;
    }
    reach.direct |= u64{1} << lane;
    reach.hosts[lane] = local ? wave.workgroup->lds.data() + offset
                              : wave.scratch.host + interleave(wave, offset, lane);
  });
  show(wave, only(access, reach.direct), route);
}

void reach_global(const Wave& wave, const MemoryAccess& access, const Route& route, Reach& reach) {
  const Allocation* allocation = nullptr;
  u64 global = 0;
  u64 scratch = 0;
  for_each_lane(access.lanes, [&](u32 lane) {
    const u64 address = access.addresses[lane];
    if (allocation == nullptr || !allocation->contains(address, access.bytes))
      allocation = wave.find(address);
    if (allocation != nullptr && allocation->contains(address, access.bytes) &&
        (allocation->writable || access.kind == AccessKind::load)) {
      (allocation == &wave.scratch ? scratch : global) |= u64{1} << lane;
      reach.hosts[lane] = allocation->at(address);
      return;
    }
    MemoryFault fault = fault_of(access, lane);
    if (in_wave_scratch(address)) {
      fault.space = Space::scratch;
      fault.address = own_offset(wave, address);
    } else if (access.kind != AccessKind::load) {
      throw fault;  // NOLINT(*-throw-by-value-catch-by-reference): `MemoryFault` is a plain value.
    }
    wave.dispatcher->out_of_range(wave, fault);
  });
  show(wave, only(access, global), route);
  if (scratch != 0) show_as_scratch(wave, only(access, scratch), route);
  reach.cached = route.cached ? global : 0;
  reach.direct = (global | scratch) & ~reach.cached;
}

/// Reports what is out of range, and shows the rest to the observer.
Reach reach_of(const Wave& wave, const MemoryAccess& access, const Route& route) {
  Reach reach;
  if (access.space == Space::global) {
    reach_global(wave, access, route, reach);
  } else {
    reach_private(wave, access, route, reach);
  }
  return reach;
}

void copy(AccessKind kind, std::byte* host, std::byte* data, u64 bytes) {
  if (kind == AccessKind::load) {
    std::memcpy(data, host, bytes);
  } else {
    std::memcpy(host, data, bytes);
  }
}

/// LDS keeps the part of an access that is in range: whole dwords of a load, any bytes of a store.
void copy_start_of_local(Wave& wave, const MemoryAccess& access, u32 lane, std::byte* data) {
  const std::span<std::byte> lds = wave.workgroup->lds;
  const u64 offset = access.addresses[lane];
  if (offset >= lds.size()) return;
  const u64 bytes = (lds.size() - offset) & ~u64{access.kind == AccessKind::load ? 3U : 0U};
  copy(access.kind, &lds[offset], data, bytes);
}

/// A load that may read past a buffer's ends gives the bytes that are inside.
void load_part_of_global(const Wave& wave, const MemoryAccess& access, u32 lane, std::byte* data) {
  for (u32 byte = 0; byte < access.bytes; ++byte) {
    const u64 address = access.addresses[lane] + byte;
    const Allocation* allocation = wave.dispatcher->find(address);
    data[byte] = allocation != nullptr && allocation->contains(address, 1)
                     ? *allocation->at(address)
                     : std::byte{0};
  }
}

void apply_atomic(Wave& wave, const Transfer& transfer, const MemoryAccess& access) {
  static constexpr PerLane<u32> at_base{};
  const auto apply = [&](u32 lane, std::byte* host) {
    transfer.move(wave, transfer.registers, host, at_base.data(), u64{1} << lane);
  };
  check_atomic(access);
  const Reach reach = reach_of(wave, access, transfer.route);
  for_each_lane(reach.direct, [&](u32 lane) { apply(lane, reach.hosts[lane]); });
  zero_result(wave, transfer, access.lanes & ~(reach.direct | reach.cached));
  if (reach.cached == 0) return;
  wave.dispatcher->cache->atomic(
      wave, only(access, reach.cached),
      [&](u32 lane, std::span<std::byte> bytes) { apply(lane, bytes.data()); });
}

/// The mover works on a stage in which the lanes' bytes lie side by side, for `carry` to move.
void move_by_stage(Wave& wave, const Transfer& what, u64 lanes, std::byte* stage,
                   const auto& carry) {
  PerLane<u32> offsets;
  for (u32 lane = 0; lane < max_lanes; ++lane) offsets[lane] = lane * what.bytes;
  const auto move = [&] { what.move(wave, what.registers, stage, offsets.data(), lanes); };
  if (what.kind == AccessKind::store) move();
  carry(std::span(stage, wave.lanes * what.bytes));
  if (what.kind == AccessKind::load) move();
}

[[gnu::noinline]] void move_by_lane(Wave& wave, const Transfer& what, const MemoryAccess& access) {
  if (what.kind == AccessKind::atomic) {
    apply_atomic(wave, what, access);
    return;
  }
  alignas(64) Stage stage{};
  move_by_stage(wave, what, access.lanes, stage.data(),
                [&](std::span<std::byte> data) { transfer(wave, access, what.route, data); });
}

void use_cache(const Wave& wave, const MemoryAccess& access, std::span<std::byte> data) {
  if (access.kind == AccessKind::load) {
    wave.dispatcher->cache->load(wave, access, data);
  } else {
    wave.dispatcher->cache->store(wave, access, data);
  }
}

/// The lanes of an atomic whose host address is not a multiple of its size.
u64 misaligned_lanes(const Wave& wave, const Transfer& transfer, const std::byte* base,
                     const PerLane<u32>& offsets) {
  if (transfer.kind != AccessKind::atomic) return 0;
  const auto start = static_cast<u32>(reinterpret_cast<std::uintptr_t>(base));
  u64 misaligned = 0;
  for_each_group(wave.lanes, [&](u32 first) {
    misaligned |= lane_bits(((read(&offsets[first]) + start) & (transfer.bytes - 1U)) != 0)
                  << first;
  });
  return misaligned;
}

[[gnu::always_inline]] inline bool fits(const Wave& wave, const Transfer& transfer,
                                        const Window& window, const PerLane<u64>& addresses,
                                        u64 lanes, PerLane<u32>& offsets) {
  const u64 start = window.start;
  const u64 starts = window.starts(transfer.bytes);
  u64 stray = 0;
  for_each_group(wave.lanes, [&](u32 first) {
    const WideGroup offset = read<WideGroup>(&addresses[first]) - start;
    write(&offsets[first], convert<u32>(offset));
    stray |= lane_bits(offset >= starts) << first;
  });
  return ((stray | misaligned_lanes(wave, transfer, window.host, offsets)) & lanes) == 0;
}

/// The site keeps no window, so that none of its short cuts leads past the caches.
[[gnu::noinline]] void move_cached(Wave& wave, const Transfer& what, const PerLane<u64>& addresses,
                                   u64 lanes) {
  const MemoryAccess access = describe(wave, what, Space::global, addresses, lanes);
  const u64 leader = addresses[std::countr_zero(lanes)];
  const Window window = Window::around(wave.dispatcher->find(leader), leader, what.kind);
  PerLane<u32> offsets;
  if (what.kind == AccessKind::atomic || !fits(wave, what, window, addresses, lanes, offsets)) {
    move_by_lane(wave, what, access);
    return;
  }
  show(wave, access, what.route);
  alignas(64) Stage stage;
  move_by_stage(wave, what, lanes, stage.data(),
                [&](std::span<std::byte> data) { use_cache(wave, access, data); });
}

}  // namespace

Transfer Transfer::dword(u32 index) const {
  Transfer part = *this;
  part.bytes = 4;
  part.move = kind == AccessKind::load ? loader({}) : storer({});
  (kind == AccessKind::load ? part.registers.result : part.registers.data) +=
      index * registers.stride;
  return part;
}

Window Window::around(const Allocation* allocation, u64 address, AccessKind kind) {
  constexpr u64 largest = u64{1} << 32;
  if (allocation == nullptr || (kind != AccessKind::load && !allocation->writable)) return {};
  const u64 before = address - allocation->address;
  const u64 skipped = allocation->size > largest ? before - std::min(before, largest / 2) : 0;
  return {.start = allocation->address + skipped,
          .size = std::min(allocation->size - skipped, largest),
          .host = allocation->host + skipped};
}

void move_global(Wave& wave, const Transfer& transfer, Window& window,
                 const PerLane<u64>& addresses, u64 lanes) {
  if (lanes == 0) return;
  const auto access = [&] { return describe(wave, transfer, Space::global, addresses, lanes); };
  const u64 leader = addresses[std::countr_zero(lanes)];
  // Every wave has its scratch at the same address, so no site may remember one.
  const bool scratch = in_wave_scratch(leader);
  if (!scratch && leader - window.start >= window.size) [[unlikely]] {
    if (transfer.route.cached) {
      move_cached(wave, transfer, addresses, lanes);
      return;
    }
    window = Window::around(wave.dispatcher->find(leader), leader, transfer.kind);
  }
  const Window reached =
      scratch ? Window{wave.scratch.address, wave.scratch.size, wave.scratch.host} : window;

  PerLane<u32> offsets;
  if (!fits(wave, transfer, reached, addresses, lanes, offsets)) [[unlikely]] {
    move_by_lane(wave, transfer, access());
    return;
  }
  if (scratch && transfer.route.observes(Space::scratch))
    show_as_scratch(wave, access(), transfer.route);
  if (!scratch && transfer.route.observes(Space::global)) show(wave, access(), transfer.route);
  if (!scratch) window.look_ahead(wave, transfer.bytes, [&](u32 lane) { return offsets[lane]; });
  transfer.move(wave, transfer.registers, reached.host, offsets.data(), lanes);
}

void move_scratch(Wave& wave, const Transfer& transfer, const PerLane<u32>& offsets, u64 lanes) {
  const u32 alignment = std::min<u32>(transfer.bytes, 4);
  const u64 starts = Window{.size = scratch_bytes_per_lane(wave)}.starts(transfer.bytes);
  u64 stray = stray_lanes(wave, offsets, starts);
  PerLane<u32> interleaved;
  for_each_group(wave.lanes, [&](u32 first) {
    const Group offset = read(&offsets[first]);
    write(&interleaved[first], interleave(wave, offset, lane_in_group + first));
    stray |= lane_bits((offset & (alignment - 1)) != 0) << first;
  });
  if ((stray & lanes) != 0 || transfer.kind == AccessKind::atomic) {
    move_by_lane(wave, transfer,
                 describe(wave, transfer, Space::scratch, widen(wave, offsets), lanes));
    return;
  }
  if (transfer.route.observes(Space::scratch))
    show(wave, describe(wave, transfer, Space::scratch, widen(wave, offsets), lanes),
         transfer.route);
  if (transfer.bytes <= 4) {
    transfer.move(wave, transfer.registers, wave.scratch.host, interleaved.data(), lanes);
    return;
  }
  for (u32 index = 0; index < transfer.bytes / 4U; ++index) {
    const Transfer part = transfer.dword(index);
    part.move(wave, part.registers, wave.scratch.host + index * 4 * wave.lanes, interleaved.data(),
              lanes);
  }
}

bool move_if_split_in_scratch(Wave& wave, const Transfer& transfer, const PerLane<u64>& addresses,
                              u64 lanes) {
  if (lanes == 0 || !in_wave_scratch(addresses[std::countr_zero(lanes)])) return false;
  const u64 last_start = 4 - std::min<u32>(transfer.bytes, 4);
  u64 split = 0;
  for_each_group(wave.lanes, [&](u32 first) {
    split |= lane_bits((read<WideGroup>(&addresses[first]) & u64{3}) > last_start) << first;
  });
  if ((split & lanes) == 0) return false;
  PerLane<u32> offsets{};
  for_each_lane(lanes, [&](u32 lane) { offsets[lane] = own_offset(wave, addresses[lane]); });
  move_scratch(wave, transfer, offsets, lanes);
  return true;
}

void move_local_with_care(Wave& wave, const Transfer& transfer, const PerLane<u32>& offsets,
                          u64 lanes) {
  std::byte* lds = wave.workgroup->lds.data();
  const u64 stray = stray_local_lanes(wave, offsets, transfer.bytes) |
                    misaligned_lanes(wave, transfer, lds, offsets);
  if ((stray & lanes) != 0) {
    move_by_lane(wave, transfer,
                 describe(wave, transfer, Space::local, widen(wave, offsets), lanes));
    return;
  }
  if (transfer.route.observes(Space::local))
    show(wave, describe(wave, transfer, Space::local, widen(wave, offsets), lanes), transfer.route);
  transfer.move(wave, transfer.registers, lds, offsets.data(), lanes);
}

void zero_result(Wave& wave, const Transfer& transfer, u64 lanes) {
  if (lanes == 0 || transfer.registers.result == Registers::none) return;
  static constexpr PerLane<u32> at_base{};
  std::array<std::byte, largest_element> zeros{};
  loader({transfer.bytes})(wave, transfer.registers, zeros.data(), at_base.data(), lanes);
}

}  // namespace memory

void transfer(Wave& wave, const MemoryAccess& access, const Route& route,
              std::span<std::byte> data) {
  using namespace memory;
  const Reach reach = reach_of(wave, access, route);
  for_each_lane(access.lanes & ~reach.cached, [&](u32 lane) {
    std::byte* own = &data[lane * access.bytes];
    if ((reach.direct >> lane & 1) == 0) {
      if (access.space == Space::local) copy_start_of_local(wave, access, lane, own);
      if (access.space == Space::global && access.kind == AccessKind::load)
        load_part_of_global(wave, access, lane, own);
    } else if (access.space == Space::scratch) {
      for (u32 byte = 0; byte < access.bytes; ++byte) {
        const u64 at = interleave(wave, access.addresses[lane] + byte, lane);
        copy(access.kind, wave.scratch.host + at, own + byte, 1);
      }
    } else {
      copy(access.kind, reach.hosts[lane], own, access.bytes);
    }
  });
  if (reach.cached != 0) use_cache(wave, only(access, reach.cached), data);
}

void arrive_at_lds_barrier(Wave& wave, u32 offset, const Route& route) {
  const memory::Transfer arrival{.move = memory::barrier_arrive_once.local,
                                 .route = route,
                                 .kind = AccessKind::atomic,
                                 .bytes = memory::barrier_arrive_once.bytes};
  memory::move_local(wave, arrival, {{offset}}, 1);
}

}  // namespace rasm::amdgpu
