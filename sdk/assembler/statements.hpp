// Reads instructions, labels, and simple assignments and data straight from the source text.
//
// LLVM's statement loop costs more for a line than parsing and encoding it does. So once LLVM has
// handed over a statement, the lines after it are taken too, up to one that only LLVM can read.
#pragma once

#include "emitter.hpp"

namespace rasm::assembler {

class Statements {
 public:
  Statements(llvm::MCAsmParser& parser, llvm::MCTargetAsmParser& amdgpu, Sources& sources,
             Expressions& expressions, Emitter& emitter, const Target& target);

  const Target& target() const { return *target_; }
  void set_target(const Target& target);
  void set_extension(Extension& extension) { extension_ = &extension; }
  void expect_macros() { has_macros_ = true; }

  /// `at` is what LLVM takes for an instruction, or a label that the extension captures.
  void read_from_instruction(const char* at);
  /// False, with nothing read, if LLVM must handle this directive.
  bool read_from_directive(const char* at);

  /// Runs `read`, which advances its text, as one statement. Gives the newline after it.
  const char* read_statement(const char* at, const char* operands,
                             llvm::function_ref<void(std::string_view&)> read);
  /// Leaves LLVM at the statement after this newline.
  void hand_back(const char* newline);

 private:
  /// Each gives the newline that ends its statement, or null if that is not for us.
  const char* statement(const char* at);
  const char* instruction(const char* at);
  const char* label(std::string_view name, const char* after_colon);
  const char* assignment(std::string_view name, const char* value);
  const char* data(std::string_view directive, const char* values);
  template <class Read>
  const char* numbers(u32 size, const char* values, const Read& read);
  const char* string(const char* quote, bool terminated);
  const char* comment(const char* at);

  /// Has LLVM's own parser read an instruction of a graphics format.
  void read_foreign(std::string_view mnemonic);
  void read_on(const char* newline);
  const char* line_end(const char* at) const;
  std::string_view kept_comment(const char* at) const;
  const char* report(const Error& error, const char* at);

  llvm::MCAsmParser& parser_;
  llvm::MCTargetAsmParser& amdgpu_;
  Sources& sources_;
  Expressions& expressions_;
  Emitter& emitter_;
  Extension* extension_ = nullptr;
  const Target* target_;
  const Codec* codec_ = nullptr;
  bool has_macros_ = false;
  bool writes_text_;
  bool one_at_a_time_;
};

}  // namespace rasm::assembler
