// Seeded random statements for every form of an instruction: mostly legal, often just not.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/instruction_set.hpp"

namespace rasm::testing {

struct Statement {
  std::string text;
  bool overflows = false;  ///< It has a number that is too large for its field.
};

/// It writes the text itself, so that it shares no mistake with rasm's printer.
class StatementMaker {
 public:
  /// The symbols that statements may use.
  static constexpr std::string_view prelude = ".set two, 2\n.set ten, 10\n";

  StatementMaker(const amdgpu::GpuTarget& target, u64 seed);

  const amdgpu::InstructionSet& set() const { return set_; }
  Statement make(const amdgpu::Variant& variant);

 private:
  u32 below(u64 limit) { return random_() % limit; }
  bool one_in(u32 count) { return below(count) == 0; }
  /// Now and then, in those statements that are to have mistakes.
  bool errs(u32 count) { return careless_ && one_in(count); }
  std::string pick(std::string_view words);
  std::string pick_symbol(std::string_view group);

  std::string half(const amdgpu::Variant& variant);
  std::string suffix(const amdgpu::Layout& layout);
  std::string operand(const amdgpu::OperandSpec& spec, u32 dwords);
  std::string value(const amdgpu::OperandSpec& spec, u32 dwords);
  std::string registers(std::string_view prefix, u32 count, u32 dwords);
  std::string number(amdgpu::OperandType type, bool literal);
  std::string integer(i64 value);
  i64 number_for_field(i64 lowest, i64 highest);
  std::string immediate(const amdgpu::OperandSpec& spec);
  std::string counters(std::string_view group);

  std::string modifiers(const amdgpu::Layout& layout, Instruction& chosen);
  std::string modifier(const amdgpu::ModifierSpec& spec, Instruction& chosen);
  std::string list(u32 count, u32 limit);
  std::string dpp_control();
  std::string swizzle();
  std::string buffer_format();

  const amdgpu::GpuTarget* target_;
  amdgpu::InstructionSet set_;
  std::mt19937_64 random_;
  bool true16_;
  std::vector<const amdgpu::Variant*> second_halves_;

  std::string_view name_;
  bool dual_ = false;
  bool careless_ = false;
  bool overflows_ = false;
  bool accumulators_ = false;
};

}  // namespace rasm::testing
