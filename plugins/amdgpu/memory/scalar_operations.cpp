// Scalar loads, stores and atomics.
#include <fmt/core.h>

#include "memory/buffer_addressing.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::memory {
namespace {

enum class Base : u8 { pointer, scratch, buffer };

constexpr u32 scratch_offset_unit = 64;

struct ScalarSite {
  Transfer transfer;
  RegisterOffset pointer;
  ScalarSource<u32> offset;
  u32 scale;
  i64 constant_offset;
  u64 alignment_mask;  ///< Each part of an address is rounded down by itself.
  DescriptorSource* descriptor;
  Window window;

  u64 total_offset(const Wave& wave) const {
    return (constant_offset + u64{offset(wave)} * scale) & alignment_mask;
  }
};

/// The first `bytes` of an access are in range.
struct Place {
  u64 address;
  u32 bytes;
};

Place place_of(const Wave& wave, const ScalarSite& site) {
  const u32 bytes = site.transfer.bytes;
  const u64 offset = site.total_offset(wave);
  if (site.descriptor == nullptr)
    return {(wave.read<u64>(site.pointer) & site.alignment_mask) + offset, bytes};
  const BufferDescriptor& buffer = (*site.descriptor)(wave);
  const u64 size = (buffer.size * std::max(buffer.stride, 1U)) & site.alignment_mask;
  return {(buffer.base & site.alignment_mask) + offset,
          static_cast<u32>(offset < size ? std::min<u64>(size - offset, bytes) : 0)};
}

/// Null unless the bytes can be used in place, with nobody to show them to.
std::byte* direct(const Wave& wave, ScalarSite& site, Place place) {
  const Transfer& transfer = site.transfer;
  Window& window = site.window;
  if (place.bytes != transfer.bytes) return nullptr;
  if (place.address - window.start >= window.starts(place.bytes)) [[unlikely]] {
    if (transfer.route.cached || transfer.route.observes(Space::global)) return nullptr;
    window = Window::around(wave.dispatcher->find(place.address), place.address, transfer.kind);
    if (place.address - window.start >= window.starts(place.bytes)) return nullptr;
  }
  return window.host + (place.address - window.start);
}

[[gnu::noinline]] void transfer_scalar(Wave& wave, const Transfer& what, Place place, void* data) {
  if (place.bytes == 0) return;
  const MemoryAccess access{.kind = what.kind,
                            .scalar = true,
                            .policy = what.route.policy,
                            .bytes = place.bytes,
                            .lanes = 1,
                            .addresses = {&place.address, 1}};
  transfer(wave, access, what.route, {static_cast<std::byte*>(data), place.bytes});
}

/// `T` is the bytes that are loaded, or the integer that is extended.
template <class T>
void load(Wave& wave, ScalarSite* const& site) {
  using Result = std::conditional_t<std::is_integral_v<T>, u32, T>;
  const Place place = place_of(wave, *site);
  if (const std::byte* host = direct(wave, *site, place)) [[likely]] {
    wave.write(site->transfer.registers.result, static_cast<Result>(read<T>(host)));
    return;
  }
  T value{};
  transfer_scalar(wave, site->transfer, place, &value);
  wave.write(site->transfer.registers.result, static_cast<Result>(value));
}

void store(Wave& wave, ScalarSite* const& site) {
  transfer_scalar(wave, site->transfer, place_of(wave, *site),
                  wave.at(site->transfer.registers.data));
}

void update(Wave& wave, ScalarSite* const& site) {
  const Place place = place_of(wave, *site);
  if (place.bytes == site->transfer.bytes) {
    move_global(wave, site->transfer, site->window, {{place.address}}, 1);
  } else {
    zero_result(wave, site->transfer, 1);
  }
}

/// `null` stands for temporaries, since it has too few registers behind it.
RegisterOffset scalars(Binding& binding, const Operand& operand, u32 dwords) {
  if (operand.kind != OperandKind::scalar) throw Error("the operand must be a scalar register");
  Binder& binder = binding.binder;
  return binder.source(operand.is_null() ? binder.temporary(OperandKind::scalar, dwords)
                                         : operand.part(0, dwords));
}

ScalarSite* make_site(Binding& binding, Base base, AccessKind kind, u32 bytes) {
  Binder& binder = binding.binder;
  const u64 alignment = std::min(bytes, 4U);
  const u32 scale = modifier(binding, Modifier::scale_offset) != 0 ? bytes : 1;
  return binder.keep(ScalarSite{
      .transfer = {.registers = {.stride = 4},
                   .route = route_of(binding, kind),
                   .kind = kind,
                   .bytes = static_cast<u8>(bytes)},
      .pointer = binder.source(operand(binding, memory_slot::base).part(0, 2)),
      .offset = binding.scalar(operand(binding, memory_slot::soffset)),
      .scale = base == Base::scratch ? scratch_offset_unit : scale,
      .constant_offset = static_cast<i64>(modifier(binding, Modifier::offset) & -alignment),
      .alignment_mask = -alignment,
      .descriptor = base == Base::buffer ? binder.keep(DescriptorSource(binding)) : nullptr,
  });
}

template <class T>
void bind_load(Binding& binding, Base base) {
  ScalarSite* site = make_site(binding, base, AccessKind::load, sizeof(T));
  site->transfer.registers.result =
      scalars(binding, binding.instruction.dst[0], divide_up<u32>(sizeof(T), 4));
  binding.binder.emit<load<T>>(site);
  emit_acquire(binding, site->transfer);
}

void bind_store(Binding& binding, Base base, u32 dwords) {
  ScalarSite* site = make_site(binding, base, AccessKind::store, 4 * dwords);
  site->transfer.registers.data = scalars(binding, operand(binding, memory_slot::data), dwords);
  emit_release(binding, site->transfer);
  binding.binder.emit<store>(site);
}

void bind_atomic(Binding& binding, Base base, const Atomic& atomic) {
  ScalarSite* site = make_site(binding, base, AccessKind::atomic, atomic.bytes);
  site->transfer.move = atomic.shared;
  Registers& registers = site->transfer.registers;
  registers.data =
      scalars(binding, operand(binding, memory_slot::data), atomic.values * atomic.bytes / 4);
  registers.data2 = registers.data + atomic.bytes;
  if (returns_old_value(binding.instruction.modifiers)) registers.result = registers.data;
  binding.binder.emit<update>(site);
  emit_acquire(binding, site->transfer);
}

template <u32 Count>
using Dwords = std::array<u32, Count>;

void add_loads(OperationSet& operations, std::string_view family, Base base) {
  using Bind = void (*)(Binding&, Base);
  constexpr std::pair<std::string_view, Bind> loads[] = {
      {"u8", bind_load<u8>},          {"i8", bind_load<i8>},
      {"u16", bind_load<u16>},        {"i16", bind_load<i16>},
      {"b32", bind_load<u32>},        {"b64", bind_load<Dwords<2>>},
      {"b96", bind_load<Dwords<3>>},  {"b128", bind_load<Dwords<4>>},
      {"b256", bind_load<Dwords<8>>}, {"b512", bind_load<Dwords<16>>},
  };
  for (const auto& [name, bind] : loads)
    add(operations, fmt::format("{}_load_{}", family, name), bind, base);
}

void add_stores(OperationSet& operations, std::string_view family, Base base) {
  for (const auto& [name, dwords] : {std::pair{"dword", 1U}, {"dwordx2", 2U}, {"dwordx4", 4U}})
    add(operations, fmt::format("{}_store_{}", family, name), bind_store, base, dwords);
}

/// These keep the older names, in which the type is a prefix if it is there at all.
void add_atomics(OperationSet& operations, std::string_view family, Base base) {
  for (const Atomic& atomic : atomics()) {
    if (atomic.type.find('f') != std::string_view::npos) continue;
    const bool ordered = atomic.name == "min" || atomic.name == "max";
    const std::string_view sign = atomic.type.starts_with('i') ? "s" : "u";
    add(operations,
        fmt::format("{}_atomic_{}{}{}", family, ordered ? sign : "", atomic.name,
                    atomic.bytes == 8 ? "_x2" : ""),
        bind_atomic, base, std::cref(atomic));
  }
}

}  // namespace

void add_scalar_memory_operations(OperationSet& operations) {
  for (const auto& [family, base] : {std::pair{"s", Base::pointer}, {"s_buffer", Base::buffer}}) {
    add_loads(operations, family, base);
    add_stores(operations, family, base);
    add_atomics(operations, family, base);
  }
  add(operations, "s_scratch_load_dword", bind_load<u32>, Base::scratch);
  add(operations, "s_scratch_load_dwordx2", bind_load<Dwords<2>>, Base::scratch);
  add(operations, "s_scratch_load_dwordx4", bind_load<Dwords<4>>, Base::scratch);
  add_stores(operations, "s_scratch", Base::scratch);
}

}  // namespace rasm::amdgpu::memory
