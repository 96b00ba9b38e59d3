// Finds every instruction that LLVM both disassembles and assembles for a processor.
#pragma once

#include <map>

#include "formats.hpp"
#include "llvm_processor.hpp"

namespace rasm::import {

/// One form of one instruction.
struct Place {
  const tables::Shape* shape = nullptr;
  u32 opcode = 0;  ///< Counted from the shape's base.

  auto operator<=>(const Place&) const = default;
};

/// The text of an instruction, or of one half of a pair.
class Statement {
 public:
  Statement(std::string_view text, const tables::Shape& shape);

  /// With no form suffix, and a half as it is spelt alone.
  const std::string& name() const { return name_; }
  bool suffixed() const { return suffixed_; }
  /// What is between the commas. The last has the modifiers too.
  const std::vector<std::string>& operands() const { return operands_; }
  /// The modifier's whole word, or nothing.
  std::string_view modifier(amdgpu::Modifier id) const;

 private:
  std::string name_;
  bool suffixed_ = false;
  std::vector<std::string> operands_;
};

bool is_graphics(std::string_view name);

/// LLVM's variants of each place, such as with and without a returned value, the fullest first.
/// Every modifier that can be left out is at its default.
using Examples = std::map<Place, std::vector<Disassembly>>;

Examples sweep(const LlvmProcessor& processor, const tables::GenerationFormats& formats);

/// Assembles text in the form that `shape` has, naming the form if the text does not.
std::optional<Code> assemble_as(const LlvmProcessor& processor, const std::string& text,
                                const tables::Shape& shape);

}  // namespace rasm::import
