// The rows of the LDS instructions that touch memory.
#include <fmt/core.h>

#include "memory/access.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::memory {
namespace {

constexpr std::string_view no_gds = "the emulator has no global data share (GDS)";

void bind_load(Binding& binding, Shape shape) {
  const u32 bytes = shape.element.bytes;
  if (bytes >= 4 && std::has_single_bit(bytes)) {
    const u32 offset = modifier(binding, Modifier::offset);
    emit_tiled_load(binding, bytes / 4, {&offset, 1});
  } else {
    emit_load(binding, emit_local, shape);
  }
}

void emit_local_by_lane(Binding& binding, const Transfer& transfer) {
  operand(binding, memory_slot::address) = emit_lane_addresses(binding, 4, true);
  emit_local(binding, transfer);
}

/// An instruction with two addresses. Its offsets count elements, or with `stride64` 64 of them.
struct Pair {
  u8 bytes;
  u32 step;

  u32 dwords() const { return bytes / 4; }
  u32 offset(const Binding& binding, u32 which) const {
    return modifier(binding, which == 0 ? Modifier::offset0 : Modifier::offset1) * step;
  }
};

/// A source of the second access, safe from the result of the first.
Operand preserved(Binding& binding, u32 slot, const Operand& first_result) {
  const Operand& source = operand(binding, slot);
  if (!overlap(source, first_result)) return source;
  const Operand copy = temporary_rows(binding, source.dwords);
  emit_copy(binding, copy, source, source.dwords);
  return copy;
}

void bind_pair_load(Binding& binding, Pair pair) {
  const std::array offsets{pair.offset(binding, 0), pair.offset(binding, 1)};
  if (offsets[1] == offsets[0] + pair.bytes) {
    emit_tiled_load(binding, 2 * pair.dwords(), std::span(offsets).first(1));
  } else {
    emit_tiled_load(binding, pair.dwords(), offsets);
  }
}

void bind_pair_store(Binding& binding, Pair pair) {
  for (const u32 which : {0, 1}) {
    // With equal offsets only the first value is stored.
    if (which == 1 && pair.offset(binding, 1) == pair.offset(binding, 0)) return;
    emit_local_at(binding,
                  store_from(binding, operand(binding, memory_slot::data + which), {pair.bytes}),
                  operand(binding, memory_slot::address), pair.offset(binding, which));
  }
}

void bind_pair_exchange(Binding& binding, Pair pair) {
  const Atomic& swap = find_atomic("swap", pair.bytes == 4 ? "b32" : "b64");
  const Operand& result = binding.instruction.dst[0];
  const Operand first_result = result.part(0, pair.dwords());
  const Operand address = preserved(binding, memory_slot::address, first_result);
  const std::array data{operand(binding, memory_slot::data),
                        preserved(binding, memory_slot::data2, first_result)};
  for (const u32 which : {0, 1}) {
    const Transfer transfer = update_with(binding, swap, Space::local,
                                          result.part(which * pair.dwords()), data[which], {});
    emit_local_at(binding, transfer, address, pair.offset(binding, which));
  }
}

void bind_atomic(Binding& binding, const Atomic& atomic) {
  emit_local(binding, update_with(binding, atomic, Space::local, binding.instruction.dst[0],
                                  operand(binding, memory_slot::data),
                                  operand(binding, memory_slot::data2)));
}

/// `ds_cmpst` takes the value to compare with first.
void bind_swapped_atomic(Binding& binding, const Atomic& atomic) {
  std::swap(operand(binding, memory_slot::data), operand(binding, memory_slot::data2));
  bind_atomic(binding, atomic);
}

struct TwoPlaces {
  RegisterOffset result;  ///< Two rows: the place that changes, and the one that is read.
  RegisterOffset address;
  u32 offset;
};

/// The distance in dwords is the offset's low 15 bits or, with its top bit, the address's high 15.
void find_two_places(Wave& wave, const TwoPlaces& args) {
  const bool in_address = bit_field(args.offset, 15, 1) != 0;
  for (u32 lane = 0; lane < wave.lanes; ++lane) {
    const u32 address = wave.at(args.address)[lane];
    const u32 place = in_address ? bit_field(address, 0, 17) : address;
    wave.at(args.result)[lane] = place;
    wave.at(args.result)[wave.lanes + lane] =
        place + 4 * sign_extend(in_address ? address >> 17 : args.offset, 15);
  }
}

/// The `src2` forms take their data from a second place in LDS.
void bind_atomic_from_lds(Binding& binding, const Atomic& atomic) {
  const Operand places = temporary_rows(binding, 2);
  const Operand data = temporary_rows(binding, 2);
  binding.binder.emit<find_two_places>(
      TwoPlaces{rows(binding, places, 2), rows(binding, operand(binding, memory_slot::address)),
                static_cast<u32>(modifier(binding, Modifier::offset))});
  emit_local_at(binding, load_into(binding, data, {atomic.bytes}), places.part(1), 0);
  emit_local_at(binding, update_with(binding, atomic, Space::local, {}, data, {}), places, 0);
}

struct Count {
  RegisterOffset leader;  ///< A mask of the first active lane.
  RegisterOffset value;
  RegisterOffset result;
};

void count_lanes(Wave& wave, const Count& args) {
  const u64 exec = wave.exec();
  wave.write(args.leader, exec & -exec);
  std::fill_n(wave.at(args.value), wave.lanes, std::popcount(exec));
}

void share_old_count(Wave& wave, const Count& args) {
  const u64 exec = wave.exec();
  for_each_lane(exec, [&](u32 lane) {
    wave.at(args.result)[lane] = wave.at(args.value)[std::countr_zero(exec)];
  });
}

/// One lane adds or subtracts the number of active ones, and they all get the old value.
void bind_counter(Binding& binding, const Atomic& atomic) {
  const Operand value = temporary_rows(binding);
  const Count count{binding.binder.source(binding.binder.temporary(OperandKind::scalar, 2)),
                    rows(binding, value), rows(binding, binding.instruction.dst[0])};
  binding.binder.emit<count_lanes>(count);
  Transfer transfer = update_with(binding, atomic, Space::local, value, value, {});
  transfer.lanes = count.leader;
  operand(binding, memory_slot::address) = emit_lane_addresses(binding, 0, true);
  emit_local(binding, transfer);
  binding.binder.emit<share_old_count>(count);
}

/// Only 32 bits of the count come from a register, however many the operand has.
void bind_barrier_arrival(Binding& binding, const Atomic& atomic) {
  const Operand count = temporary_rows(binding, 2);
  Operand& data = operand(binding, memory_slot::data);
  emit_copy(binding, count, data);
  data = count;
  bind_atomic(binding, atomic);
}

template <class Bind, class... Args>
void add_local(OperationSet& operations, std::string_view row, Bind bind, Args... args) {
  operations.add(row, [=](Binding& binding) {
    if (modifier(binding, Modifier::gds) != 0) throw Error(std::string(no_gds));
    bind(binding, args...);
  });
}

void add_loads_and_stores(OperationSet& operations) {
  for (const auto& [name, lds_name, shape] : load_shapes)
    add_local(operations, fmt::format("ds_load_{}", lds_name), bind_load, shape);
  for (const auto& [name, lds_name, shape] : store_shapes)
    add_local(operations, fmt::format("ds_store_{}", lds_name), emit_store, emit_local, shape);
  add_local(operations, "ds_load_addtid_b32", emit_load, emit_local_by_lane, Shape{});
  add_local(operations, "ds_store_addtid_b32", emit_store, emit_local_by_lane, Shape{});

  for (const u8 bytes : {4, 8}) {
    for (const auto& [form, elements] : {std::pair{"2addr", 1U}, {"2addr_stride64", 64U}}) {
      const Pair pair{bytes, bytes * elements};
      add_local(operations, fmt::format("ds_load_{}_b{}", form, 8 * bytes), bind_pair_load, pair);
      add_local(operations, fmt::format("ds_store_{}_b{}", form, 8 * bytes), bind_pair_store, pair);
      add_local(operations, fmt::format("ds_storexchg_{}_rtn_b{}", form, 8 * bytes),
                bind_pair_exchange, pair);
    }
  }
}

void add_atomics(OperationSet& operations) {
  for (const Atomic& atomic : atomics()) {
    const auto add_form = [&](std::string_view name, std::string_view form, auto bind) {
      add_local(operations, fmt::format("ds_{}{}_{}", name, form, atomic.type), bind,
                std::cref(atomic));
    };
    if (atomic.name == "swap") {
      add_form("storexchg", "_rtn", bind_atomic);
      add_form("write", "_src2", bind_atomic_from_lds);
      continue;
    }
    for (const std::string_view form : {"", "_rtn"}) {
      if (atomic.name == "cmpswap") add_form("cmpst", form, bind_swapped_atomic);
      add_form(atomic.name == "cmpswap" ? "cmpstore" : atomic.name, form, bind_atomic);
    }
    if (atomic.values == 1) add_form(atomic.name, "_src2", bind_atomic_from_lds);
  }
  add_local(operations, "ds_append", bind_counter, std::cref(find_atomic("add", "u32")));
  add_local(operations, "ds_consume", bind_counter, std::cref(find_atomic("sub", "u32")));
  add_local(operations, "ds_atomic_barrier_arrive_rtn_b64", bind_barrier_arrival,
            std::cref(barrier_arrive));
  add_local(operations, "ds_atomic_async_barrier_arrive_b64", bind_atomic,
            std::cref(barrier_arrive_once));
}

void add_refusals(OperationSet& operations) {
  for (const char* row : {"ds_gws_sema_br", "ds_gws_sema_p", "ds_gws_sema_release_all",
                          "ds_gws_sema_v", "ds_ordered_count"})
    operations.refuse(row, no_gds);
  for (const char* row : {"ds_bvh_stack_push4_pop1_rtn_b32", "ds_bvh_stack_push8_pop1_rtn_b32",
                          "ds_bvh_stack_push8_pop2_rtn_b64"})
    operations.refuse(row, "it serves the ray-tracing hardware");
  for (const char* row :
       {"ds_add_gs_reg_rtn", "ds_sub_gs_reg_rtn", "ds_direct_load", "ds_param_load"})
    operations.refuse(row, "it is for graphics shaders");
}

}  // namespace

void add_lds_operations(OperationSet& operations) {
  add_loads_and_stores(operations);
  add_atomics(operations);
  add_refusals(operations);
}

}  // namespace rasm::amdgpu::memory
