#include "memory/access.hpp"

#include <atomic>

#include "rasm/amdgpu/mode.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu {
namespace memory {
namespace {

Transfer vector_transfer(const Binding& binding, AccessKind kind, Mover move, u32 bytes) {
  return {.move = move,
          .registers = {.stride = static_cast<u16>(binding.binder.layout.row_bytes())},
          .route = route_of(binding, kind),
          .kind = kind,
          .bytes = static_cast<u8>(bytes)};
}

/// LDS follows MODE. Memory keeps denormals, but for older f32 additions and comparisons.
u32 denormals_of(const Binding& binding, const Atomic& atomic, Space space) {
  const ModeField field = atomic.type == "f32" ? mode::denorm_32 : mode::denorm_16_64;
  const u32 by_mode = field.of(binding.binder.mode);
  if (space == Space::local) return by_mode;
  if (atomic.type != "f32" || atomic.name.ends_with("_num")) return Registers{}.denormals;
  if (atomic.name != "add") return by_mode;
  return binding.target.has("global_add_f32_flushes") ? 0 : Registers{}.denormals;
}

struct Merge {
  RegisterOffset to;
  RegisterOffset from;
  u32 shift;
  u32 taken;  ///< Of the shifted value.
  u32 kept;   ///< Of the old one.
};

void merge(Wave& wave, const Merge& args) {
  for_each_group(wave.lanes, [&](u32 first) {
    u32* to = wave.at(args.to) + first;
    const Group value = read(wave.at(args.from) + first) << args.shift;
    blend(to, (value & args.taken) | (read(to) & args.kept), &wave.lane_mask[first]);
  });
}

void take_upper_half(Wave& wave, const Registers& args) {
  for_each_group(wave.lanes, [&](u32 first) {
    write(wave.at(args.result) + first, read(wave.at(args.data) + first) >> 16);
  });
}

struct LaneAddresses {
  RegisterOffset result;
  u32 step;
  u32 m0_mask;
};

void make_lane_addresses(Wave& wave, const LaneAddresses& args) {
  const u32 start = wave.scalars[sreg::m0] & args.m0_mask;
  for_each_group(wave.lanes, [&](u32 first) {
    write(wave.at(args.result) + first, (lane_in_group + first) * args.step + start);
  });
}

void fence(Wave& /*wave*/, const std::memory_order& order) { std::atomic_thread_fence(order); }

CachePolicy policy_of(const Binding& binding, AccessKind kind) {
  const auto get = [&](Modifier id) { return modifier(binding, id); };
  const bool atomic = kind == AccessKind::atomic;
  if (binding.target.has("scope_in_field")) {
    // The hints that do not expect the nearest cache to be of use: NT, LU, NT_RT, NT_HT, NT_WB.
    // There is a set for each kind of access.
    constexpr std::array<u32, 3> non_temporal_hints{0b01011010, 0b11010010, 0b11001100};
    const u32 hints = non_temporal_hints[static_cast<u8>(kind)];
    return {static_cast<MemoryScope>(get(Modifier::scope)), (hints >> get(Modifier::th) & 1) != 0};
  }
  const bool non_temporal = (get(Modifier::nt) | get(Modifier::slc)) != 0;
  const bool system = get(Modifier::scc) != 0 || (atomic && get(Modifier::sc1) != 0);
  if (system) return {MemoryScope::system, non_temporal};
  if (atomic || get(Modifier::glc) != 0) return {MemoryScope::device, non_temporal};
  return {static_cast<MemoryScope>(get(Modifier::sc0) | get(Modifier::sc1) << 1), non_temporal};
}

}  // namespace

RegisterOffset rows(const Binding& binding, const Operand& operand, u32 dwords) {
  if (!operand.per_lane()) throw Error("the operand must be a vector register");
  return binding.binder.layout.offset(operand.part(0, dwords));
}

Transfer load_into(const Binding& binding, const Operand& result, Element element) {
  Transfer transfer = vector_transfer(binding, AccessKind::load, loader(element), element.bytes);
  transfer.registers.result = rows(binding, result, element.dwords());
  return transfer;
}

Transfer store_from(const Binding& binding, const Operand& data, Element element) {
  Transfer transfer = vector_transfer(binding, AccessKind::store, storer(element), element.bytes);
  transfer.registers.data = rows(binding, data, element.dwords());
  return transfer;
}

Transfer update_with(const Binding& binding, const Atomic& atomic, Space space,
                     const Operand& result, const Operand& data, const Operand& data2) {
  const Mover move = space == Space::local ? atomic.local : atomic.shared;
  Transfer transfer = vector_transfer(binding, AccessKind::atomic, move, atomic.bytes);
  const u32 dwords = atomic.bytes / 4;
  if (result.present()) transfer.registers.result = rows(binding, result, dwords);
  if (atomic.values > 0) transfer.registers.data = rows(binding, data, dwords);
  if (atomic.values > 1) transfer.registers.data2 = rows(binding, data2, dwords);
  transfer.registers.denormals = denormals_of(binding, atomic, space);
  return transfer;
}

void emit_load(Binding& binding, Emit emit, Shape shape) {
  const bool whole = shape.part == Part::whole;
  const Operand result = whole ? binding.instruction.dst[0] : temporary_rows(binding);
  const Transfer transfer = load_into(binding, result, shape.element);
  emit(binding, transfer);
  if (!whole) {
    const Space space = emit == emit_local ? Space::local : Space::global;
    emit_half(binding, binding.instruction.dst[0], result, shape.part,
              writes_whole_registers(binding.target, space));
  }
  emit_acquire(binding, transfer);
}

void emit_store(Binding& binding, Emit emit, Shape shape) {
  Operand data = operand(binding, memory_slot::data);
  if (shape.part == Part::high) data = emit_upper_half(binding, data);
  const Transfer transfer = store_from(binding, data, shape.element);
  emit_release(binding, transfer);
  emit(binding, transfer);
}

/// With ECC a register is written whole. Code for either setting runs as if it were on, as it is
/// on the devices that have it.
bool writes_whole_registers(const GpuTarget& target, Space space) {
  return target.has("sramecc") && target.options().sramecc != Setting::off &&
         (space != Space::local || target.has("ecc_zeroes_lds_d16"));
}

void emit_half(Binding& binding, const Operand& to, const Operand& from, Part part,
               bool zero_other_half) {
  const u32 shift = part == Part::high ? 16 : 0;
  const u32 taken = 0xffffU << shift;
  binding.binder.emit<merge>(
      Merge{rows(binding, to), rows(binding, from), shift, taken, zero_other_half ? 0 : ~taken});
}

Operand emit_upper_half(Binding& binding, const Operand& data) {
  const Operand half = temporary_rows(binding);
  binding.binder.emit<take_upper_half>(
      Registers{.result = rows(binding, half), .data = rows(binding, data)});
  return half;
}

void emit_copy(Binding& binding, const Operand& to, const Operand& from, u32 dwords) {
  for (u32 at = 0; at < dwords; ++at) {
    binding.binder.emit<merge>(
        Merge{rows(binding, to.part(at)), rows(binding, from.part(at)), 0, ~0U, 0});
  }
}

Operand emit_lane_addresses(Binding& binding, u32 step, bool from_m0) {
  const Operand addresses = temporary_rows(binding);
  const u32 lds_mask = std::bit_ceil<u32>(binding.target.capability("lds_bytes")) - 1;
  binding.binder.emit<make_lane_addresses>(
      LaneAddresses{rows(binding, addresses), step, from_m0 ? lds_mask : 0});
  return addresses;
}

/// Three dwords take the room of four.
void emit_store_at_m0(Binding& binding, const Operand& data, u32 dwords) {
  const Operand addresses = emit_lane_addresses(binding, 4 * std::bit_ceil(dwords), true);
  emit_local_at(binding, store_from(binding, data, {static_cast<u8>(4 * dwords)}), addresses,
                modifier(binding, Modifier::offset));
}

void emit_release(Binding& binding, const Transfer& transfer) {
  if (transfer.route.policy.scope >= MemoryScope::device)
    binding.binder.emit<fence>(std::memory_order_release);
}

void emit_acquire(Binding& binding, const Transfer& transfer) {
  const bool returns = transfer.registers.result != Registers::none;
  if (transfer.kind == AccessKind::atomic ? !returns
                                          : transfer.route.policy.scope == MemoryScope::wave)
    return;
  binding.binder.emit<fence>(std::memory_order_acquire);
  emit_poll(binding.binder);
}

}  // namespace memory

Route route_of(const Binding& binding, AccessKind kind) {
  Route route{.policy = memory::policy_of(binding, kind), .cached = binding.binder.cached()};
  for (const Space space : {Space::global, Space::local, Space::scratch})
    route.observed |= u32{binding.binder.observed(space)} << static_cast<u8>(space);
  return route;
}

void add_memory_operations(OperationSet& operations, const GpuTarget& /*target*/) {
  memory::add_vector_operations(operations);
  memory::add_format_operations(operations);
  memory::add_lds_operations(operations);
  memory::add_wave_sync(operations);
  memory::add_lane_exchanges(operations);
  memory::add_transposing_loads(operations);
  memory::add_scalar_memory_operations(operations);
  memory::add_cache_operations(operations);
}

}  // namespace rasm::amdgpu
