// Moves, selections and swaps within a lane, some of them indexed by M0.
#include "rasm/amdgpu/modifiers.hpp"
#include "valu/families.hpp"
#include "valu/lane_call.hpp"

namespace rasm::amdgpu {
namespace lane {
namespace {

template <class T>
RASM_LANE T cndmask(T if_clear, T if_set, bool condition) {
  return condition ? if_set : if_clear;
}

constexpr LaneOperation mov_b32 = tuned_lanewise<copy<u32>>();
constexpr LaneOperation mov_b16 = tuned_lanewise<copy<u16>>();

/// The lower register comes from the first source and the upper from the second; `op_sel` says
/// from which of each pair.
void bind_pk_mov(Binding& binding) {
  const Instruction& whole = binding.instruction;
  std::array<Instruction, 2> moves{};
  for (u32 half = 0; half < 2; ++half) {
    const Operand& source = whole.src[half];
    const u32 part = bit_field(whole.modifiers.get(Modifier::op_sel), half, 1);
    moves[half].dst[0] = whole.dst[0].part(half);
    moves[half].src[0] =
        source.is_register() ? source.part(part) : Operand::literal(source.value >> 32 * part);
  }
  if (untangle(binding.binder, moves[0], moves[1])) std::swap(moves[0], moves[1]);
  for (const Instruction& move : moves) emit_move(binding.binder, move.dst[0], move.src[0]);
}

void emit_swap(Binder& binder, const LaneOperation& move, const Operand& a, const Operand& b) {
  const Operand saved = emit_snapshot(binder, a);
  emit_call(binder, {.kernel = move.kernel, .result = a, .sources = {b}});
  emit_call(binder, {.kernel = move.kernel, .result = b, .sources = {saved}});
}

OperationSet::Bind bind_swap(const LaneOperation& move) {
  return [=](Binding& binding) {
    emit_swap(binding.binder, move, binding.instruction.dst[0], binding.instruction.src[0]);
  };
}

/// The bits of M0 that are added to a register's number.
struct IndexField {
  u32 first = 0;
  u32 width = 0;
};

constexpr IndexField not_indexed{};
constexpr IndexField whole_m0{0, 32};
constexpr IndexField source_index{0, 10};
constexpr IndexField result_index{16, 10};

/// An indexed register is worked on in a temporary one.
struct Indexed {
  RegisterLayout layout;
  RegisterOffset copy;
  u32 base;
  IndexField field;

  u32 number(const Wave& wave) const {
    return base + bit_field(wave.scalars[sreg::m0], field.first, field.width);
  }
};

/// Past the wave's registers, the hardware reads v0 and drops a write.
void load_indexed(Wave& wave, const Indexed& indexed) {
  const u32 number = indexed.number(wave);
  const RegisterOffset row = indexed.layout.row(number < indexed.layout.vectors ? number : 0);
  std::memcpy(wave.at(indexed.copy), wave.at(row), indexed.layout.row_bytes());
}

void store_indexed(Wave& wave, const Indexed& indexed) {
  const u32 number = indexed.number(wave);
  if (number >= indexed.layout.vectors) return;
  std::memcpy(wave.at(indexed.layout.row(number)), wave.at(indexed.copy),
              indexed.layout.row_bytes());
}

/// Points the operand at the copy.
Indexed emit_load(Binder& binder, Operand& operand, IndexField field) {
  const Operand copy = binder.temporary(OperandKind::vector);
  const Indexed indexed{binder.layout, binder.destination(copy), operand.index, field};
  binder.emit<load_indexed>(indexed);
  operand = with_flags(copy, operand.flags);
  return indexed;
}

OperationSet::Bind bind_movrel(IndexField source, IndexField result) {
  return [=](Binding& binding) {
    Binding move = binding;
    if (source.width != 0) emit_load(binding.binder, move.instruction.src[0], source);
    if (result.width == 0) {
      mov_b32(move);
      return;
    }
    const Indexed destination = emit_load(binding.binder, move.instruction.dst[0], result);
    mov_b32(move);
    binding.binder.emit<store_indexed>(destination);
  };
}

void bind_swaprel(Binding& binding) {
  Operand a = binding.instruction.dst[0];
  Operand b = binding.instruction.src[0];
  const std::array both{emit_load(binding.binder, a, result_index),
                        emit_load(binding.binder, b, source_index)};
  emit_swap(binding.binder, mov_b32, a, b);
  for (const Indexed& indexed : both) binding.binder.emit<store_indexed>(indexed);
}

}  // namespace

void add_moves(Table& table) {
  for (const auto* name : {"mov_b32", "accvgpr_read_b32", "accvgpr_write_b32", "accvgpr_mov_b32"})
    table.add(name, mov_b32);
  table.add("mov_b16", mov_b16);
  table.add("mov_b64", tuned_lanewise<copy<Dwords<2>>>());
  table.add_steps("pk_mov_b32", bind_pk_mov);
  table.add("cndmask_b32", tuned_lanewise<cndmask<u32>>());
  table.add("cndmask_b16", lanewise<cndmask<u16>>());
  table.add_steps("swap_b32", bind_swap(mov_b32));
  table.add_steps("swap_b16", bind_swap(mov_b16));
  table.add_steps("movrels_b32", bind_movrel(whole_m0, not_indexed));
  table.add_steps("movreld_b32", bind_movrel(not_indexed, whole_m0));
  table.add_steps("movrelsd_b32", bind_movrel(whole_m0, whole_m0));
  table.add_steps("movrelsd_2_b32", bind_movrel(source_index, result_index));
  table.add_steps("swaprel_b32", bind_swaprel);
}

}  // namespace lane

void emit_move(Binder& binder, const Operand& to, const Operand& from) {
  emit_call(binder, {.kernel = lane::mov_b32.kernel, .result = to, .sources = {from}});
}

}  // namespace rasm::amdgpu
