// Buffer loads and stores that convert between an element's format and the registers' types.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "memory/buffer_addressing.hpp"
#include "rasm/amdgpu/floats.hpp"

namespace rasm::amdgpu::memory {
namespace {

using ElementBits = unsigned __int128;
using Widths = std::array<u8, 4>;

/// For each `DataFormat`, x first; x is in the lowest bits.
constexpr std::array<Widths, data_format_count> component_widths{{
    {},
    {8},
    {16},
    {8, 8},
    {32},
    {16, 16},
    {11, 11, 10},
    {10, 11, 11},
    {2, 10, 10, 10},
    {10, 10, 10, 2},
    {8, 8, 8, 8},
    {32, 32},
    {16, 16, 16, 16},
    {32, 32, 32},
    {32, 32, 32, 32},
}};

u32 bytes_of(const Widths& widths) { return (widths[0] + widths[1] + widths[2] + widths[3]) / 8; }

f32 from_half(u32 bits) { return low_half<f16>(bits); }
u32 truncated_half(f32 value) { return narrowed_toward_zero<f16>(value).bits; }

/// One component of an element, and the 32 or 16 bits that stand for it in a register.
struct Component {
  u32 width;
  NumberFormat number;
  bool d16;

  bool is_integer() const { return number == NumberFormat::uint || number == NumberFormat::sint; }
  bool is_signed() const {
    return number == NumberFormat::snorm || number == NumberFormat::sscaled ||
           number == NumberFormat::sint;
  }
  bool is_normalised() const {
    return number == NumberFormat::unorm || number == NumberFormat::snorm;
  }
  u32 register_width() const { return d16 ? 16 : 32; }
  i64 integer(u32 bits, u32 of_width) const {
    return is_signed() ? sign_extend(bits, of_width) : bits;
  }
  i64 largest() const { return low_bits<u64>(width - is_signed()); }
  i64 smallest() const { return is_signed() ? -largest() - 1 : 0; }
  /// The 10-bit and 11-bit floats are an f16 without its sign and its last bits.
  u32 missing_half_bits() const { return width == 16 ? 0 : 15 - width; }

  u32 from_real(f64 value) const {
    return d16 ? f16(rounded_to_odd(value)).bits : std::bit_cast<u32>(static_cast<f32>(value));
  }
  u32 one() const { return is_integer() ? 1 : from_real(1); }

  u32 load(u32 bits) const {
    if (is_integer()) return integer(bits, width) & low_bits(register_width());
    if (number == NumberFormat::floating && width == 32)
      return d16 ? truncated_half(std::bit_cast<f32>(bits)) : bits;
    if (number == NumberFormat::floating) return from_real(from_half(bits << missing_half_bits()));
    const auto value = static_cast<f64>(integer(bits, width));
    return from_real(is_normalised() ? std::max(value / largest(), -1.0) : value);
  }

  u32 store(u32 bits) const {
    if (is_integer()) return std::clamp(integer(bits, register_width()), smallest(), largest());
    const f32 value = d16 ? from_half(bits) : std::bit_cast<f32>(bits);
    if (number == NumberFormat::floating) {
      if (width == register_width()) return bits;
      if (width == 32) return bits_of(value);
      return width < 16 && value <= 0 ? 0 : truncated_half(value) >> missing_half_bits();
    }
    if (std::isnan(value)) return 0;
    const f64 lowest = is_normalised() && is_signed() ? -largest() : smallest();
    const f64 scaled = is_normalised() ? std::nearbyint(f64{value} * largest()) : value;
    return static_cast<i64>(std::clamp<f64>(scaled, lowest, largest()));
  }
};

struct FormatSite {
  BufferAddress address;
  Route route;
  AccessKind kind;
  RegisterOffset values;  ///< A row for each component.
  u32 count;
  bool d16;
  std::optional<BufferFormat> typed;  ///< The instruction's, which overrides the descriptor's.
};

/// One execution's view of its elements.
struct Elements {
  const FormatSite& site;
  const BufferDescriptor& buffer;
  BufferFormat format;
  Widths widths;

  Component component(u32 at) const { return {widths[at], format.number, site.d16}; }
  u32 first_bit(u32 at) const { return at == 0 ? 0 : first_bit(at - 1) + widths[at - 1]; }
  Channel channel(u32 at) const {
    if (!site.typed) return buffer.channels[at];
    return widths[at] == 0 ? Channel::zero : BufferDescriptor{}.channels[at];
  }

  u32 load(ElementBits element, u32 at) const {
    if (channel(at) < Channel::x) return channel(at) == Channel::one ? component(0).one() : 0;
    // A format with fewer components repeats them.
    const u32 present = 4 - std::ranges::count(widths, 0);
    if (present == 0) return 0;
    const u32 source = (static_cast<u32>(channel(at)) - static_cast<u32>(Channel::x)) % present;
    return component(source).load(bit_field(element, first_bit(source), widths[source]));
  }

  /// The first value stands in for those that the instruction does not have.
  ElementBits store(const u32* values, u32 stride) const {
    ElementBits element = 0;
    for (u32 at = 0; at < widths.size() && widths[at] != 0; ++at) {
      const u32 bits = component(at).store(values[at < site.count ? at * stride : 0]);
      element |= ElementBits{bits & low_bits(widths[at])} << first_bit(at);
    }
    return element;
  }
};

/// An element is in range as a whole or not at all.
void access_formatted(Wave& wave, FormatSite* const& site) {
  const BufferDescriptor& buffer = site->address.descriptor(wave);
  const BufferFormat format = site->typed.value_or(buffer.format);
  const Elements elements{*site, buffer, format, component_widths[static_cast<u8>(format.data)]};
  const u32 bytes = bytes_of(elements.widths);
  PerLane<u64> addresses;
  const u64 in_range = bytes == 0 ? 0 : site->address.locate(wave, buffer, 0, bytes, addresses);
  const MemoryAccess access{.kind = site->kind,
                            .policy = site->route.policy,
                            .bytes = bytes,
                            .lanes = wave.exec() & in_range,
                            .addresses = {addresses.data(), wave.lanes}};

  std::array<std::byte, max_lanes * largest_element> stage{};
  u32* values = wave.at(site->values);
  if (site->kind == AccessKind::store) {
    for_each_lane(access.lanes, [&](u32 lane) {
      const ElementBits element = elements.store(values + lane, wave.lanes);
      std::memcpy(&stage[lane * bytes], &element, bytes);
    });
  }
  transfer(wave, access, site->route, std::span(stage).first(wave.lanes * bytes));
  if (site->kind == AccessKind::store) return;
  for_each_lane(wave.exec(), [&](u32 lane) {
    const auto element = read<ElementBits>(&stage[lane * bytes]);
    for (u32 at = 0; at < site->count; ++at)
      values[at * wave.lanes + lane] = elements.load(element, at);
  });
}

struct Form {
  u32 count;
  Part part;
  bool typed;
};

void emit_formatted(Binding& binding, Form form, AccessKind kind, const Operand& values) {
  FormatSite site{BufferAddress(binding),
                  route_of(binding, kind),
                  kind,
                  rows(binding, values, form.count),
                  form.count,
                  form.part != Part::whole,
                  {}};
  if (form.typed)
    site.typed = site.address.descriptor.layout().typed_format(modifier(binding, Modifier::format));
  binding.binder.emit<access_formatted>(binding.binder.keep(site));
}

/// Two 16-bit values share a register.
void bind_load(Binding& binding, Form form) {
  const Operand& result = binding.instruction.dst[0];
  const bool to_lds = modifier(binding, Modifier::lds) != 0;
  const bool direct = form.part == Part::whole && !to_lds;
  const Operand values = direct ? result : temporary_rows(binding, form.count);
  emit_formatted(binding, form, AccessKind::load, values);
  if (to_lds) {
    emit_store_at_m0(binding, values, 1);
    return;
  }
  for (u32 at = 0; !direct && at < form.count; ++at) {
    const Part part = at % 2 == 1 ? Part::high : form.part;
    emit_half(binding, result.part(at / 2), values.part(at), part,
              at % 2 == 0 && writes_whole_registers(binding.target, Space::global));
  }
  emit_fetch_status(binding);
}

void bind_store(Binding& binding, Form form) {
  Operand values = operand(binding, memory_slot::data);
  if (form.part != Part::whole) {
    const Operand packed = std::exchange(values, temporary_rows(binding, form.count));
    for (u32 at = 0; at < form.count; ++at) {
      const bool high = at % 2 == 1 || form.part == Part::high;
      const Operand source = packed.part(at / 2);
      emit_half(binding, values.part(at), high ? emit_upper_half(binding, source) : source,
                Part::low, true);
    }
  }
  emit_formatted(binding, form, AccessKind::store, values);
}

void add_form(OperationSet& operations, std::string_view name, Form form) {
  const std::string_view family = form.typed ? "tbuffer" : "buffer";
  add(operations, fmt::format("{}_load_{}", family, name), bind_load, form);
  add(operations, fmt::format("{}_store_{}", family, name), bind_store, form);
}

}  // namespace

void add_format_operations(OperationSet& operations) {
  for (const bool typed : {false, true}) {
    for (u32 count = 1; count <= 4; ++count) {
      const std::string_view components("xyzw", count);
      add_form(operations, fmt::format("format_{}", components), {count, Part::whole, typed});
      add_form(operations, fmt::format("d16_format_{}", components), {count, Part::low, typed});
    }
  }
  add_form(operations, "d16_hi_format_x", {1, Part::high, false});
}

}  // namespace rasm::amdgpu::memory
