// What LLVM's MC layer can tell about one processor's instructions, with no LLVM type showing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rasm/amdgpu/instruction_tables.hpp"

namespace rasm::import {

/// An instruction's words, with room for a literal and for a probe that makes it longer.
struct Code {
  std::array<u32, 8> words{};
  u32 size = 0;

  amdgpu::Words head() const { return {words[0], words[1], words[2], words[3]}; }
  bool operator==(const Code&) const = default;
};

struct LlvmOperandValue {
  bool is_register = false;
  i64 number = 0;

  bool operator==(const LlvmOperandValue&) const = default;
};

struct Disassembly {
  u32 opcode = 0;  ///< LLVM's.
  Code code;
  std::string text;
  std::vector<LlvmOperandValue> operands;
};

/// From an operand's register class and type.
struct OperandFacts {
  amdgpu::OperandType type = amdgpu::OperandType::number;
  u32 dwords = 0;
  u16 accepts = 0;
  bool half = false;
  bool result = false;
};

class LlvmProcessor {
 public:
  LlvmProcessor(std::string_view name, u32 wave_size);
  ~LlvmProcessor();

  u32 opcode_count() const;

  /// An instruction with this opcode of LLVM's, if this processor's disassembler knows it. With
  /// seed 0 every register is the first of its file; other seeds scatter them.
  std::optional<Disassembly> example(u32 opcode, u32 seed) const;
  std::optional<Disassembly> disassemble(const Code& code) const;
  std::optional<Code> assemble(const std::string& text) const;

  OperandFacts operand(u32 opcode, u32 position) const;
  /// Bits of `amdgpu::Row::Trait`, as LLVM's descriptor has them.
  u32 traits(u32 opcode) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rasm::import
