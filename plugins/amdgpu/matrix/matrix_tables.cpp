#include "rasm/amdgpu/matrix_tables.hpp"

#include <algorithm>

#include "rasm/amdgpu/modifiers.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::amdgpu {
namespace {

void make_fnuz(MatrixType& type) {
  if (type == MatrixType::fp8) type = MatrixType::fp8_fnuz;
  if (type == MatrixType::bf8) type = MatrixType::bf8_fnuz;
}

std::array<Modifier, 2> format_modifiers(const Target& target) {
  if (target.has("matrix_broadcast")) return {Modifier::cbsz, Modifier::blgp};
  return {Modifier::matrix_a_fmt, Modifier::matrix_b_fmt};
}

std::array<u8, 2> chosen_codes(const Target& target, MatrixInstruction::Choice choice,
                               const Modifiers& modifiers) {
  if (choice == MatrixInstruction::Choice::none) return {};
  if (choice == MatrixInstruction::Choice::signedness) {
    const auto is_signed = static_cast<u8>(modifiers.get(Modifier::neg_lo));
    return {bit_field(is_signed, 0, 1), bit_field(is_signed, 1, 1)};
  }
  const auto [a, b] = format_modifiers(target);
  return {static_cast<u8>(modifiers.get(a)), static_cast<u8>(modifiers.get(b))};
}

}  // namespace

std::vector<MatrixInstruction> select_matrix_instructions(const Target& target,
                                                          std::span<const MatrixTable> tables) {
  const bool fnuz = target.has("fp8_fnuz");
  std::vector<MatrixInstruction> selected;
  for (const MatrixTable& table : tables) {
    if (table.generation != target.processor().generation || table.wave_size != target.wave_size())
      continue;
    for (MatrixInstruction matrix : table.instructions) {
      const std::optional<Opcode> opcode = target.codec().find(matrix.name);
      if (!opcode || target.codec().name(*opcode) != matrix.name) continue;
      matrix.opcode = *opcode;
      if (fnuz) {
        make_fnuz(matrix.a.type);
        make_fnuz(matrix.b.type);
      }
      // A plugin's own table comes last, and replaces what it inherits.
      std::erase_if(selected, [&](const MatrixInstruction& earlier) {
        return earlier.opcode == matrix.opcode && earlier.codes == matrix.codes;
      });
      selected.push_back(matrix);
    }
  }
  std::ranges::sort(selected, {}, [](const MatrixInstruction& matrix) {
    return std::pair(matrix.opcode, matrix.codes);
  });
  return selected;
}

void choose_matrix_types(const Target& target, const MatrixInstruction& matrix,
                         Instruction& instruction) {
  const auto [a, b] = matrix.codes;
  if (matrix.choice == MatrixInstruction::Choice::signedness) {
    instruction.modifiers.set(Modifier::neg_lo, a | b << 1);
  } else if (matrix.choice == MatrixInstruction::Choice::format) {
    const auto [a_format, b_format] = format_modifiers(target);
    instruction.modifiers.set(a_format, a);
    instruction.modifiers.set(b_format, b);
  }
}

const MatrixInstruction* find_matrix_instruction(const Target& target,
                                                 const Instruction& instruction) {
  const auto choices = std::ranges::equal_range(target.matrix_instructions(), instruction.opcode,
                                                {}, &MatrixInstruction::opcode);
  if (choices.empty()) return nullptr;
  const auto codes = chosen_codes(target, choices.front().choice, instruction.modifiers);
  const auto found = std::ranges::find(choices, codes, &MatrixInstruction::codes);
  return found == choices.end() ? nullptr : &*found;
}

}  // namespace rasm::amdgpu
