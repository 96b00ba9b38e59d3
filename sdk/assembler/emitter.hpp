// Puts parsed instructions into LLVM's streamer, as bytes with fixups or as text.
#pragma once

#include <llvm/ADT/StringSet.h>

#include "expressions.hpp"
#include "register_check.hpp"

namespace llvm {
class MCFragment;
}

namespace rasm::assembler {

class Streamer;

class Emitter {
 public:
  /// `object` is the parser's streamer, or null if that writes text.
  Emitter(llvm::MCAsmParser& parser, Streamer* object, Sources& sources, Expressions& expressions,
          const Target& target, const AssemblerOptions& options);

  /// `at` is the statement's start, and `comment` what is to follow it in text.
  void emit(const Codec& codec, const Instruction& instruction, const char* at,
            std::string_view comment);
  /// Call before LLVM's own codec emits an instruction.
  void expect_foreign(const char* at);
  void after_label() { open_use_ = {}; }
  void declare_external(std::string_view name) { externals_.insert(name); }

  /// Call at the end of the source, when every symbol has its meaning.
  void settle_fixups();

  /// These hold once the object has been written.
  std::vector<CodeOrigin> code_origins() const;
  std::vector<RegisterUse> register_uses() const;

 private:
  struct Mark {
    const llvm::MCFragment* fragment;
    u32 offset;
    u32 size;
    Origin origin;

    CodeOrigin resolved(Streamer& object) const;
  };
  struct OpenFixup {
    llvm::MCFragment* fragment;
    u32 index;
    Fixup::Kind kind;
  };
  struct Use {
    Mark mark;
    bool accumulator;
    u32 count;
  };
  /// The entry of `uses_` since the last label, for vector or for accumulator registers.
  struct OpenUse {
    u32 index = 0;
    u32 count = 0;
  };

  Mark mark(const char* at, u32 size);
  void note_registers(const Instruction& instruction, const char* at);
  void add_fixup(const Fixup& fixup);
  void settle(const OpenFixup& open);
  void check_defined(const llvm::MCExpr& expression, const OpenFixup& open);
  void emit_text(const Codec& codec, const Instruction& instruction, const Encoding& encoding,
                 std::string_view comment);

  llvm::MCAsmParser& parser_;
  llvm::MCContext& context_;
  Streamer* object_;
  Sources& sources_;
  Expressions& expressions_;
  const AssemblerOptions& options_;
  u32 general_sgprs_;

  std::vector<Mark> marks_;
  std::vector<OpenFixup> fixups_;
  std::vector<Use> uses_;
  std::array<OpenUse, 2> open_use_{};
  llvm::StringSet<> externals_;
};

}  // namespace rasm::assembler
