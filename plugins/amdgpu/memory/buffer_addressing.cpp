#include "memory/buffer_addressing.hpp"

#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::memory {
namespace {

constexpr u64 unlimited = ~u64{0};

u64 reduced(u64 size, u64 by) { return size - std::min(size, by); }

WideGroup swizzle(const BufferDescriptor& buffer, const WideGroup& index, const WideGroup& offset) {
  const u64 in_element = buffer.swizzle - 1;
  const u64 in_block = buffer.index_stride - 1;
  const WideGroup block = (index & ~in_block) * u64{buffer.stride};
  const WideGroup element = (offset & ~in_element) << std::countr_zero(buffer.index_stride);
  return block + element + ((index & in_block) << std::countr_zero(buffer.swizzle)) +
         (offset & in_element);
}

struct BufferSite {
  Transfer transfer;
  BufferAddress address;
  Window window;
};

void move_in_range(Wave& wave, BufferSite& site, const Transfer& transfer,
                   const PerLane<u64>& addresses, u64 in_range) {
  const u64 lanes = transfer.active(wave);
  move_global(wave, transfer, site.window, addresses, lanes & in_range);
  zero_result(wave, transfer, lanes & ~in_range);
}

/// Every address is found first, since the result may take the place of the address registers.
[[gnu::noinline]] void access_by_dword(Wave& wave, BufferSite& site,
                                       const BufferDescriptor& buffer) {
  const u32 dwords = site.transfer.bytes / 4;
  std::array<PerLane<u64>, largest_element / 4> addresses;
  std::array<u64, largest_element / 4> in_range{};
  for (u32 at = 0; at < dwords; ++at)
    in_range[at] = site.address.locate(wave, buffer, 4 * at, 4, addresses[at]);
  for (u32 at = 0; at < dwords; ++at)
    move_in_range(wave, site, site.transfer.dword(at), addresses[at], in_range[at]);
}

/// Each dword of a load or store has its own range check, and in a swizzled buffer its own place.
void access_buffer(Wave& wave, BufferSite* const& site) {
  const Transfer& transfer = site->transfer;
  const BufferDescriptor& buffer = site->address.descriptor(wave);
  PerLane<u64> addresses;
  const u64 in_range = site->address.locate(wave, buffer, 0, transfer.bytes, addresses);
  if (buffer.add_lane_id && buffer.swizzle == 4 &&
      move_if_split_in_scratch(wave, transfer, addresses, transfer.active(wave)))
    return;
  if (transfer.bytes > 4 && transfer.kind != AccessKind::atomic) {
    const u64 clipped = transfer.active(wave) & ~in_range;
    PerLane<u64> unused;
    if ((buffer.swizzle != 0 && buffer.swizzle < transfer.bytes) ||
        (clipped != 0 && (clipped & site->address.locate(wave, buffer, 0, 4, unused)) != 0)) {
      access_by_dword(wave, *site, buffer);
      return;
    }
  }
  move_in_range(wave, *site, transfer, addresses, in_range);
}

}  // namespace

DescriptorSource::DescriptorSource(Binding& binding)
    : layout_(&binding.target.buffer_layout()), descriptor_(layout_->decode(words_)) {
  const Operand& base = operand(binding, memory_slot::base);
  if (base.kind != OperandKind::scalar || base.is_null())
    throw Error("a buffer descriptor must be in four scalar registers");
  registers_ = binding.binder.source(base.part(0, 4));
}

BufferAddress::BufferAddress(Binding& binding)
    : descriptor(binding),
      scalar_offset_(binding.scalar(operand(binding, memory_slot::soffset))),
      constant_offset_(modifier(binding, Modifier::offset)) {
  const Operand& address = operand(binding, memory_slot::address);
  const bool indexed = modifier(binding, Modifier::idxen) != 0;
  if (indexed) index_ = rows(binding, address);
  if (modifier(binding, Modifier::offen) != 0) offset_ = rows(binding, address.part(indexed));
}

/// Every generation's rules come down to these.
struct BufferAddress::Limits {
  u64 records = unlimited;  ///< The index must be below this.
  u64 record = unlimited;   ///< Where an access must end, counted from its record's start.
  u64 buffer = unlimited;   ///< Likewise, from the first record's.
};

BufferAddress::Limits BufferAddress::limits(const BufferDescriptor& buffer,
                                            u64 scalar_offset) const {
  const BufferLayout& layout = descriptor.layout();
  if (buffer.format.data == DataFormat::invalid && !buffer.add_lane_id) return {.records = 0};
  if (layout.size_in_bytes) {
    if (buffer.swizzle != 0) return {};
    const bool structured = buffer.range == RangeCheck::structured;
    return {.record = structured ? reduced(buffer.stride, scalar_offset) : unlimited,
            .buffer = reduced(buffer.size, scalar_offset)};
  }
  if (!layout.range) {
    const bool indexed = index_ != Registers::none;
    if (buffer.add_lane_id && !indexed) return {};
    if (buffer.stride != 0 && (indexed || buffer.swizzle != 0)) return {.records = buffer.size};
  }
  if (buffer.range == RangeCheck::index) return {.records = buffer.size};
  if (buffer.range == RangeCheck::none) return {.records = buffer.size == 0 ? 0 : unlimited};
  if (buffer.range == RangeCheck::structured || (buffer.swizzle != 0 && buffer.stride != 0))
    return {.records = buffer.size, .record = buffer.stride};
  return {.record = reduced(buffer.size, scalar_offset)};
}

u64 BufferAddress::locate(const Wave& wave, const BufferDescriptor& buffer, u32 skip, u32 bytes,
                          PerLane<u64>& addresses) const {
  const BufferLayout& layout = descriptor.layout();
  const u64 scalar_offset = scalar_offset_(wave);
  const Limits limit = limits(buffer, scalar_offset);
  const u64 wrap = low_bits<u64>(layout.offset_bits);
  const auto vector = [&](RegisterOffset row, u32 first) {
    return row == Registers::none ? WideGroup{} : convert<u64>(read(wave.at(row) + first));
  };
  const auto offset_of = [&](u32 first) {
    return ((vector(offset_, first) + u64{constant_offset_}) & wrap) + u64{skip};
  };

  u64 in_range = 0;
  if (index_ == Registers::none && !buffer.add_lane_id && buffer.swizzle == 0) {
    const u64 start = buffer.base + scalar_offset;
    const u64 end = limit.records == 0 ? 0 : std::min(limit.record, limit.buffer);
    const u64 starts = Window{.size = end}.starts(bytes);
    for_each_group(wave.lanes, [&](u32 first) {
      const WideGroup offset = offset_of(first);
      write(&addresses[first], offset + start);
      in_range |= lane_bits(offset < starts) << first;
    });
    return in_range;
  }

  const u64 inner = buffer.swizzle != 0 && layout.swizzles_scalar_offset ? scalar_offset : 0;
  for (u32 first = 0; first < wave.lanes; first += group_lanes) {
    const WideGroup offset = offset_of(first);
    WideGroup index = vector(index_, first);
    if (buffer.add_lane_id) index += convert<u64>(lane_in_group + first);
    const WideGroup place = buffer.swizzle != 0 ? swizzle(buffer, index, (offset + inner) & wrap)
                                                : index * u64{buffer.stride} + offset;
    write(&addresses[first], place + (buffer.base + scalar_offset - inner));
    in_range |= (lane_bits(index < limit.records) & lane_bits(offset + bytes <= limit.record) &
                 lane_bits(place + bytes <= limit.buffer))
                << first;
  }
  return in_range;
}

void emit_buffer(Binding& binding, const Transfer& transfer) {
  binding.binder.emit<access_buffer>(
      binding.binder.keep(BufferSite{.transfer = transfer, .address = BufferAddress(binding)}));
}

void emit_fetch_status(Binding& binding) {
  const Operand& result = binding.instruction.dst[0];
  if (modifier(binding, Modifier::tfe) != 0 && result.dwords > 1)
    emit_copy(binding, result.part(result.dwords - 1), emit_lane_addresses(binding, 0, false));
}

}  // namespace rasm::amdgpu::memory
