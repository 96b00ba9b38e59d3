// The LDS instructions that move values between lanes and touch no memory.
#include "memory/access.hpp"

namespace rasm::amdgpu::memory {
namespace {

struct Exchange {
  RegisterOffset result;
  RegisterOffset data;
  const PerLane<u32>* pattern;  ///< The other lanes' addresses, if they are not in a register.
  RegisterOffset address;
  u32 offset;
  u32 reach;  ///< The bits of a lane's number that an address can change.
  bool reads_inactive;

  /// The number of the other lane, for each of a group.
  Group partners(const Wave& wave, u32 first) const {
    const u32* addresses = pattern != nullptr ? pattern->data() : wave.at(address);
    return ((read(addresses + first) + offset) >> 2 & reach) | (first & ~reach);
  }
};

/// Each lane reads another. An inactive one reads as zero.
void pull(Wave& wave, const Exchange& args) {
  const u32 inactive = args.reads_inactive ? ~0U : 0;
  PerLane<u32> values;
  PerLane<u32> offsets;
  for_each_group(wave.lanes, [&](u32 first) {
    write(&values[first],
          read(wave.at(args.data) + first) & (read(&wave.lane_mask[first]) | inactive));
    write(&offsets[first], args.partners(wave, first) * 4);
  });
  loader({})(wave, {.result = args.result}, reinterpret_cast<std::byte*>(values.data()),
             offsets.data(), wave.exec());
}

/// Each lane writes another. The highest writer wins, and a lane that has none gets zero.
void push(Wave& wave, const Exchange& args) {
  PerLane<u32> partners;
  for_each_group(wave.lanes,
                 [&](u32 first) { write(&partners[first], args.partners(wave, first)); });
  PerLane<u32> values{};
  for_each_lane(wave.exec(), [&](u32 lane) { values[partners[lane]] = wave.at(args.data)[lane]; });
  for_each_group(wave.lanes, [&](u32 first) {
    blend(wave.at(args.result) + first, read(&values[first]), &wave.lane_mask[first]);
  });
}

Exchange by_address(Binding& binding) {
  const u32 lanes =
      std::min<u32>(binding.binder.layout.lanes, binding.target.capability("lds_permute_lanes"));
  return {.result = rows(binding, binding.instruction.dst[0]),
          .data = rows(binding, operand(binding, memory_slot::data)),
          .address = rows(binding, operand(binding, memory_slot::address)),
          .offset = static_cast<u32>(modifier(binding, Modifier::offset)),
          .reach = lanes - 1};
}

constexpr u32 swizzle_lanes = 32;

u32 swizzle_source(u32 pattern, u32 lane) {
  const u32 mask = bit_field(pattern, 0, 5);
  const u32 middle = bit_field(pattern, 5, 5);
  if (pattern >= 0xe000)
    return __builtin_bitreverse32(lane) >> 27 >> std::popcount(mask) | (lane & mask);
  if (pattern >= 0xc000) {
    const u32 rotated = bit_field(pattern, 10, 1) != 0 ? lane - middle : lane + middle;
    return (lane & mask) | (rotated & ~mask);
  }
  if (pattern >= 0x8000) return (lane & ~3U) | bit_field(pattern, 2 * (lane % 4), 2);
  return ((lane & mask) | middle) ^ bit_field(pattern, 10, 5);
}

void bind_swizzle(Binding& binding) {
  PerLane<u32> pattern;
  for (u32 lane = 0; lane < max_lanes; ++lane)
    pattern[lane] = 4 * swizzle_source(modifier(binding, Modifier::offset), lane % swizzle_lanes);
  binding.binder.emit<pull>(Exchange{.result = rows(binding, binding.instruction.dst[0]),
                                     .data = rows(binding, operand(binding, memory_slot::address)),
                                     .pattern = binding.binder.keep(pattern),
                                     .reach = swizzle_lanes - 1});
}

void bind_pull(Binding& binding, bool reads_inactive) {
  Exchange exchange = by_address(binding);
  exchange.reads_inactive = reads_inactive;
  binding.binder.emit<pull>(exchange);
}

}  // namespace

void add_lane_exchanges(OperationSet& operations) {
  operations.add("ds_swizzle_b32", bind_swizzle);
  operations.add("ds_permute_b32",
                 [](Binding& binding) { binding.binder.emit<push>(by_address(binding)); });
  add(operations, "ds_bpermute_b32", bind_pull, false);
  add(operations, "ds_bpermute_fi_b32", bind_pull, true);
}

}  // namespace rasm::amdgpu::memory
