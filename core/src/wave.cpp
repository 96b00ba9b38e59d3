#include "rasm/core/wave.hpp"

#include <fmt/core.h>

#include "rasm/core/diagnostic.hpp"

namespace rasm {

static_assert(offsetof(Wave, scalars) == Wave::scalar_offset(0));

RegisterOffset RegisterLayout::offset(const Operand& operand) const {
  const u32 end = operand.index + operand.dwords;
  if (operand.kind == OperandKind::scalar) {
    if (end > Wave::scalar_slots) throw Error("the operand runs past the last scalar register");
    return Wave::scalar_offset(operand.index);
  }
  if (!operand.per_lane()) throw Error("the operand must be a register");
  if (operand.index >= first_temporary) return row(rows + operand.index - first_temporary);

  const bool is_vector = operand.kind == OperandKind::vector;
  const u32 first = is_vector ? 0 : first_accumulator;
  const u32 allocated = is_vector ? vectors : rows - first;
  if (end > allocated) {
    throw Error(fmt::format("{}{} is used, but the kernel descriptor allocates {} {} registers",
                            is_vector ? 'v' : 'a', end - 1, allocated,
                            is_vector ? "vector" : "accumulator"));
  }
  return row(first + operand.index);
}

}  // namespace rasm
