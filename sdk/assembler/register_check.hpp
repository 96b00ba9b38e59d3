// Holds the vector registers that a kernel's code names against those that its descriptor asks for.
#pragma once

#include "rasm/code_object/descriptor.hpp"
#include "source_files.hpp"

namespace rasm::assembler {

/// Each is one more than the highest register's number.
struct RegisterCounts {
  u32 sgprs = 0;
  u32 vgprs = 0;
  u32 agprs = 0;
};

/// Scalar registers from `general_sgprs` on, such as VCC, do not count.
inline RegisterCounts count_registers(const Instruction& instruction, u32 general_sgprs) {
  RegisterCounts counts;
  const auto count = [&](const Operand& operand) {
    if (!operand.is_register()) return;
    const u32 end = operand.index + operand.dwords;
    if (operand.kind == OperandKind::vector) {
      counts.vgprs = std::max(counts.vgprs, end);
    } else if (operand.kind == OperandKind::accumulator) {
      counts.agprs = std::max(counts.agprs, end);
    } else if (operand.index < general_sgprs) {
      counts.sgprs = std::max(counts.sgprs, end);
    }
  };
  for (const Operand& operand : instruction.dst) count(operand);
  for (const Operand& operand : instruction.src) count(operand);
  return counts;
}

/// The vector and accumulator registers that the hardware gives a wave.
RegisterCounts allowed_registers(const PackedDescriptor& descriptor);

/// If the text is one slip away from a register's, "; did you mean ...?" or "".
std::optional<std::string> register_hint(std::string_view text);

/// The instruction that names the highest register of one file between two labels.
struct RegisterUse {
  CodeOrigin instruction;
  bool accumulator = false;
  u32 count = 0;
};

struct Excess {
  Origin origin = nullptr;
  std::string message;
};

/// At most one for each kernel of a relocatable object and each register file.
std::vector<Excess> find_excess_registers(std::span<const std::byte> file, const Target& target,
                                          std::span<const RegisterUse> uses);

}  // namespace rasm::assembler
