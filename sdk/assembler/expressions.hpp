// Symbols and expressions, for a codec and for LLVM, kept within what LLVM can evaluate.
#pragma once

#include <llvm/MC/MCExpr.h>

#include "rasm/core/codec.hpp"
#include "sources.hpp"

namespace llvm {
class MCTargetAsmParser;
}

namespace rasm::assembler {

class Expressions final : public Scope {
 public:
  /// `amdgpu` is LLVM's own parser for the target.
  Expressions(llvm::MCAsmParser& parser, llvm::MCTargetAsmParser& amdgpu, Sources& sources);
  Expressions(const Expressions&) = delete;
  Expressions& operator=(const Expressions&) = delete;
  ~Expressions() override;

  std::optional<i64> constant(std::string_view name) override;
  bool defines(std::string_view name) override;
  Evaluated expression(std::string_view& text, bool stop_at_bar) override;
  void warn(const std::string& message, std::string_view where) override;

  /// The expression behind an `Evaluated` that is not known.
  const llvm::MCExpr& pending(u32 handle) const { return *pending_[handle]; }

  /// Reads an expression of plain numbers and absolute symbols, in the current buffer.
  std::optional<i64> quick_value(const char*& at);
  /// `.set` to a number. False, with nothing done, if LLVM should look at it.
  bool assign(std::string_view name, i64 value);
  void define(std::string_view name, i64 value);

  /// Raises `.amdgcn.next_free_vgpr` and `_sgpr`; LLVM sees that after `publish_registers`.
  void use_registers(u32 vgprs, u32 sgprs) {
    unpublished_[0] = std::max(unpublished_[0], vgprs);
    unpublished_[1] = std::max(unpublished_[1], sgprs);
  }
  void publish_registers();

  /// LLVM's hook for an operand of a binary operator. True after an error, as in LLVM.
  bool parse_term(const llvm::MCExpr*& term, llvm::SMLoc& end);
  /// Abandons the assembly if evaluating `expression` would take LLVM down.
  void vet(const llvm::MCExpr& expression, const char* at);

  /// The value of the directive's first operand, which stays unread.
  std::optional<i64> peek_operand();

 private:
  class Walker;

  Evaluated defer(const llvm::MCExpr* expression);
  bool parse_factor(const llvm::MCExpr*& factor, llvm::SMLoc& end);
  bool check_function_call();

  llvm::MCAsmParser& parser_;
  llvm::MCContext& context_;
  llvm::MCTargetAsmParser& amdgpu_;
  Sources& sources_;
  std::unique_ptr<Walker> walker_;
  std::vector<const llvm::MCExpr*> pending_;
  std::array<u32, 2> unpublished_{};
  u32 depth_ = 0;
  u32 terms_ = 0;
  const char* calls_checked_to_ = nullptr;
};

}  // namespace rasm::assembler
