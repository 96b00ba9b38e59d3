// Puts what an instruction lacks into words, for `rasm check` and `rasm run` alike.
#pragma once

#include "footprint.hpp"
#include "rasm/code_object/code_object.hpp"

namespace rasm::analysis {

/// Such as `v12` or `vcc`.
std::string name_of(const Operand& first_register);

/// The instructions that make up a wait, as text.
std::vector<std::string> wait_instructions(const Target& target, Wait wait);

/// Here a need's positions count dwords from the start of the image.
class Explainer {
 public:
  /// `name` stands for the file in messages.
  Explainer(const CodeObject& code, const Target& target, std::string_view name);

  /// Of needs of one kind at one instruction. The message lacks its check's name.
  Diagnostic explain(std::span<const Need> needs) const;

  Diagnostic at(u32 position, std::string message, Severity severity = Severity::note) const;

 private:
  std::string wait_message(const Need& need) const;
  void add_wait_notes(const Need& need, std::vector<Diagnostic>& notes) const;
  Diagnostic explain_hazard(const Need& need) const;
  Effects effects_at(u32 position) const;

  const CodeObject* code_;
  const Target* target_;
  const SchedulingRules* rules_;
  std::string_view name_;
};

}  // namespace rasm::analysis
