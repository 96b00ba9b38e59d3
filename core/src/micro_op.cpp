#include "rasm/core/micro_op.hpp"

#include <utility>

#include "rasm/core/diagnostic.hpp"

namespace rasm {

Operand Binder::temporary(OperandKind file, u32 dwords) {
  const bool scalar = file == OperandKind::scalar;
  u32& used = scalar ? scalar_temporaries_ : vector_temporaries_;
  const u32 available = scalar ? Wave::scalar_slots - Wave::first_temporary : Wave::temporary_rows;
  if (used + dwords > available) throw Error("the instruction needs too many temporary registers");
  const u32 first = std::exchange(used, used + dwords);
  return scalar ? Operand::scalar(Wave::first_temporary + first, dwords)
                : Operand::vector(RegisterLayout::first_temporary + first, dwords);
}

void Binder::begin_instruction(u64 first, u64 end) {
  address = first;
  next_address = end;
  inexact = false;
  scalar_temporaries_ = 0;
  vector_temporaries_ = 0;
}

}  // namespace rasm
