// The parts from which every vector memory instruction is put together when it is bound.
//
// A `Transfer` says what moves, and an `Emit` function where to. Whatever else an instruction does
// (d16, transposing, going on to LDS) is a step before or after these, on temporary registers.
#pragma once

#include "memory/atomics.hpp"
#include "memory/transfer.hpp"
#include "rasm/amdgpu/modifiers.hpp"

namespace rasm::amdgpu::memory {

/// Emits a transfer at the addresses that the instruction's operands and offset give.
using Emit = void (*)(Binding& binding, const Transfer& transfer);

void emit_global(Binding& binding, const Transfer& transfer);
void emit_flat(Binding& binding, const Transfer& transfer);
void emit_scratch(Binding& binding, const Transfer& transfer);
void emit_buffer(Binding& binding, const Transfer& transfer);
void emit_local(Binding& binding, const Transfer& transfer);
void emit_local_at(Binding& binding, const Transfer& transfer, const Operand& address, u32 offset);

struct LocalSite {
  Transfer transfer;
  RegisterOffset address;
  u32 offset;
  RunMover move_run;  ///< Null where the access may take no short cut.
};
static_assert(MicroOp::holds<LocalSite>);

/// Emits the step that shows the access to an observer, if there is one. The site does the rest.
LocalSite begin_local(Binding& binding, const Transfer& transfer, const Operand& address,
                      u32 offset);
void access_local(Wave& wave, const LocalSite& site);
/// Loads 1, 2 or 4 dwords from LDS at one offset, or 1 or 2 at each of two, to the result.
void emit_tiled_load(Binding& binding, u32 dwords, std::span<const u32> offsets);

inline bool overlap(const Operand& a, const Operand& b) {
  return a.kind == b.kind && a.index < b.index + b.dwords && b.index < a.index + a.dwords;
}

inline Operand& operand(Binding& binding, u32 slot) { return binding.instruction.src[slot]; }
inline i32 modifier(const Binding& binding, Modifier id) {
  return binding.instruction.modifiers.get(id);
}

/// The first of `dwords` vector registers. Throws `Error` unless the wave has them all.
RegisterOffset rows(const Binding& binding, const Operand& operand, u32 dwords = 1);
inline Operand temporary_rows(Binding& binding, u32 dwords = 1) {
  return binding.binder.temporary(OperandKind::vector, dwords);
}

Transfer load_into(const Binding& binding, const Operand& result, Element element);
Transfer store_from(const Binding& binding, const Operand& data, Element element);
/// An absent `result` is not written.
Transfer update_with(const Binding& binding, const Atomic& atomic, Space space,
                     const Operand& result, const Operand& data, const Operand& data2);

/// The part of a register that an instruction moves.
enum class Part : u8 { whole, low, high };

struct Shape {
  Element element;
  Part part = Part::whole;
};

struct NamedShape {
  std::string_view name;
  std::string_view lds_name;
  Shape shape;
};

inline constexpr NamedShape load_shapes[] = {
    {"u8", "u8", {{1}}},
    {"i8", "i8", {{1, true}}},
    {"u16", "u16", {{2}}},
    {"i16", "i16", {{2, true}}},
    {"b32", "b32", {{4}}},
    {"b64", "b64", {{8}}},
    {"b96", "b96", {{12}}},
    {"b128", "b128", {{16}}},
    {"d16_u8", "u8_d16", {{1}, Part::low}},
    {"d16_i8", "i8_d16", {{1, true}, Part::low}},
    {"d16_b16", "u16_d16", {{2}, Part::low}},
    {"d16_hi_u8", "u8_d16_hi", {{1}, Part::high}},
    {"d16_hi_i8", "i8_d16_hi", {{1, true}, Part::high}},
    {"d16_hi_b16", "u16_d16_hi", {{2}, Part::high}},
};

inline constexpr NamedShape store_shapes[] = {
    {"b8", "b8", {{1}}},
    {"b16", "b16", {{2}}},
    {"b32", "b32", {{4}}},
    {"b64", "b64", {{8}}},
    {"b96", "b96", {{12}}},
    {"b128", "b128", {{16}}},
    {"d16_hi_b8", "b8_d16_hi", {{1}, Part::high}},
    {"d16_hi_b16", "b16_d16_hi", {{2}, Part::high}},
};

void emit_load(Binding& binding, Emit emit, Shape shape);
void emit_store(Binding& binding, Emit emit, Shape shape);

/// Whether a 16-bit load from this space zeroes the other half of its register.
bool writes_whole_registers(const GpuTarget& target, Space space);
/// Copies the low half of `from` to one half of `to`, in the active lanes.
void emit_half(Binding& binding, const Operand& to, const Operand& from, Part part,
               bool zero_other_half);
/// A temporary with the register's upper half in its lower one.
Operand emit_upper_half(Binding& binding, const Operand& data);
/// Copies the active lanes.
void emit_copy(Binding& binding, const Operand& to, const Operand& from, u32 dwords = 1);
/// A temporary that has `step` times each lane's number, plus the LDS address in M0 if `from_m0`.
Operand emit_lane_addresses(Binding& binding, u32 step, bool from_m0);
/// The second half of a load straight to LDS: the lanes' results, one after another from M0 on.
void emit_store_at_m0(Binding& binding, const Operand& data, u32 dwords);

/// Orders host memory around an access with coherence bits, and lets a wave that spins yield.
void emit_release(Binding& binding, const Transfer& transfer);
void emit_acquire(Binding& binding, const Transfer& transfer);

/// Gives a row the meaning `bind(binding, args...)`.
template <class Bind, class... Args>
void add(OperationSet& operations, std::string_view row, Bind bind, Args... args) {
  operations.add(row, [=](Binding& binding) { bind(binding, args...); });
}

/// One function for each group of rows.
void add_vector_operations(OperationSet& operations);
void add_format_operations(OperationSet& operations);
void add_lds_operations(OperationSet& operations);
void add_wave_sync(OperationSet& operations);
void add_lane_exchanges(OperationSet& operations);
void add_transposing_loads(OperationSet& operations);
void add_scalar_memory_operations(OperationSet& operations);
void add_cache_operations(OperationSet& operations);

}  // namespace rasm::amdgpu::memory
