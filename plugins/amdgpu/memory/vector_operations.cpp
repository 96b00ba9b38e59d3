// The rows of the flat, global, scratch, buffer and cluster instructions.
#include <fmt/core.h>

#include "memory/buffer_addressing.hpp"

namespace rasm::amdgpu::memory {
namespace {

struct Family {
  std::string_view name;
  Emit emit;
};

constexpr Family flat{"flat", emit_flat};
constexpr Family global{"global", emit_global};
constexpr Family scratch{"scratch", emit_scratch};
constexpr Family buffer{"buffer", emit_buffer};
// A multicast load reaches only the workgroups that ask for the same data, so each may as well
// load it for itself.
constexpr Family cluster{"cluster", emit_global};

constexpr std::pair<std::string_view, Element> loads_to_lds[] = {
    {"ubyte", {1}}, {"sbyte", {1, true}}, {"ushort", {2}},   {"sshort", {2, true}},
    {"dword", {4}}, {"dwordx3", {12}},    {"dwordx4", {16}},
};

void bind_load_to_lds(Binding& binding, Emit emit, Element element) {
  const Operand data = temporary_rows(binding, element.dwords());
  emit(binding, load_into(binding, data, element));
  emit_store_at_m0(binding, data, element.dwords());
}

void bind_load(Binding& binding, Emit emit, Shape shape) {
  if (modifier(binding, Modifier::lds) != 0) {
    bind_load_to_lds(binding, emit, shape.element);
    return;
  }
  emit_load(binding, emit, shape);
  emit_fetch_status(binding);
}

void bind_store_from_m0(Binding& binding) {
  const Operand data = temporary_rows(binding);
  emit_local_at(binding, load_into(binding, data, {}), emit_lane_addresses(binding, 4, true),
                modifier(binding, Modifier::offset));
  emit_buffer(binding, store_from(binding, data, {}));
}

/// Asynchronous copies finish at once. The instruction's offset counts on both sides.
void bind_copy_to_lds(Binding& binding, Element element) {
  const Operand data = temporary_rows(binding, element.dwords());
  emit_global(binding, load_into(binding, data, element));
  emit_local_at(binding, store_from(binding, data, element), operand(binding, memory_slot::data),
                modifier(binding, Modifier::offset));
}

void bind_copy_from_lds(Binding& binding, Element element) {
  const Operand data = temporary_rows(binding, element.dwords());
  emit_local_at(binding, load_into(binding, data, element), operand(binding, memory_slot::data),
                modifier(binding, Modifier::offset));
  emit_global(binding, store_from(binding, data, element));
}

void bind_atomic(Binding& binding, Emit emit, const Atomic& atomic) {
  const Operand& data = operand(binding, memory_slot::data);
  Operand result;
  if (returns_old_value(binding.instruction.modifiers))
    result = emit == emit_buffer ? data : binding.instruction.dst[0];
  const Transfer transfer =
      update_with(binding, atomic, Space::global, result, data, data.part(atomic.bytes / 4));
  emit(binding, transfer);
  emit_acquire(binding, transfer);
}

/// The lane's number times four stands in for the vector address.
void emit_global_by_lane(Binding& binding, const Transfer& transfer) {
  Operand& base = operand(binding, memory_slot::base);
  if (!base.present() || base.is_null()) base = Operand::literal(0, 2);
  operand(binding, memory_slot::address) = emit_lane_addresses(binding, 4, false);
  binding.instruction.modifiers.set(Modifier::scale_offset, 0);
  emit_global(binding, transfer);
}

struct BlockMask {
  RegisterOffset result;
  u32 bit;
};

void choose_block_lanes(Wave& wave, const BlockMask& args) {
  wave.write<u64>(args.result, bit_field(wave.scalars[sreg::m0], args.bit, 1) ? wave.exec() : 0);
}

/// M0 has a bit for each of 32 registers. Those that the wave does not have are left out.
void bind_block(Binding& binding, Emit emit, AccessKind kind) {
  constexpr u32 block_dwords = 32;
  const bool loading = kind == AccessKind::load;
  const Operand block = loading ? binding.instruction.dst[0] : operand(binding, memory_slot::data);
  const RegisterOffset lanes =
      binding.binder.source(binding.binder.temporary(OperandKind::scalar, 2));
  const i32 offset = modifier(binding, Modifier::offset);
  binding.instruction.modifiers.set(Modifier::scale_offset, 0);
  for (u32 at = 0; at < block_dwords && block.index + at < binding.binder.layout.vectors; ++at) {
    binding.binder.emit<choose_block_lanes>(BlockMask{lanes, at});
    Transfer transfer = (loading ? load_into : store_from)(binding, block.part(at), {});
    transfer.lanes = lanes;
    binding.instruction.modifiers.set(Modifier::offset, offset + 4 * at);
    emit(binding, transfer);
  }
}

void add_loads_and_stores(OperationSet& operations) {
  for (const auto& [family, emit] : {flat, global, scratch, buffer}) {
    for (const auto& [name, lds_name, shape] : load_shapes)
      add(operations, fmt::format("{}_load_{}", family, name), bind_load, emit, shape);
    for (const auto& [name, lds_name, shape] : store_shapes)
      add(operations, fmt::format("{}_store_{}", family, name), emit_store, emit, shape);
  }
  for (const u8 bytes : {4, 8, 16}) {
    const Shape shape{{bytes}};
    add(operations, fmt::format("cluster_load_b{}", 8 * bytes), emit_load, cluster.emit, shape);
    for (const auto& [family, emit] : {flat, global})
      add(operations, fmt::format("{}_load_monitor_b{}", family, 8 * bytes), emit_load, emit,
          shape);
  }
  for (const auto& [family, emit] : {global, scratch}) {
    add(operations, fmt::format("{}_load_block", family), bind_block, emit, AccessKind::load);
    add(operations, fmt::format("{}_store_block", family), bind_block, emit, AccessKind::store);
  }
  add(operations, "global_load_addtid_b32", emit_load, emit_global_by_lane, Shape{});
  add(operations, "global_store_addtid_b32", emit_store, emit_global_by_lane, Shape{});
}

void add_copies(OperationSet& operations) {
  for (const auto& [family, emit] : {global, scratch}) {
    for (const auto& [name, element] : loads_to_lds) {
      add(operations, fmt::format("{}_load_lds_{}", family, name), bind_load_to_lds, emit, element);
    }
  }
  operations.add("buffer_store_lds_dword", bind_store_from_m0);
  for (const u8 bytes : {1, 4, 8, 16}) {
    for (const Family& family : {global, cluster}) {
      add(operations, fmt::format("{}_load_async_to_lds_b{}", family.name, 8 * bytes),
          bind_copy_to_lds, Element{bytes});
    }
    add(operations, fmt::format("global_store_async_from_lds_b{}", 8 * bytes), bind_copy_from_lds,
        Element{bytes});
  }
}

void add_atomics(OperationSet& operations) {
  for (const auto& [family, emit] : {flat, global, buffer}) {
    for (const Atomic& atomic : atomics()) {
      add(operations, fmt::format("{}_atomic_{}_{}", family, atomic.name, atomic.type), bind_atomic,
          emit, std::cref(atomic));
    }
    add(operations, fmt::format("{}_atomic_fcmpswap_x2", family), bind_atomic, emit,
        std::cref(find_atomic("cmpswap", "f64")));
  }
  operations.refuse("global_atomic_ordered_add_b64",
                    "it orders the waves of a geometry shader's stream-out");
}

}  // namespace

void add_vector_operations(OperationSet& operations) {
  add_loads_and_stores(operations);
  add_copies(operations);
  add_atomics(operations);
}

}  // namespace rasm::amdgpu::memory
