// What LLVM's parser calls for each statement. Instructions go to the plugin's codec, and
// directives, after a look at them, to LLVM's own AMDGPU parser.
#pragma once

#include <llvm/MC/MCParser/MCTargetAsmParser.h>

#include "mc_target.hpp"
#include "statements.hpp"

namespace rasm::assembler {

class TargetParser final : public llvm::MCTargetAsmParser, private Host {
 public:
  /// `object` is the parser's streamer, or null if that writes text.
  TargetParser(llvm::MCAsmParser& parser, Streamer* object, const McTarget& mc, Sources& sources,
               const Target& target, const AssemblerOptions& options);
  TargetParser(const TargetParser&) = delete;
  TargetParser& operator=(const TargetParser&) = delete;
  ~TargetParser() override;

  const Emitter& emitter() const { return emitter_; }

  using Operands = llvm::OperandVector;
  using Status = llvm::ParseStatus;

  void Initialize(llvm::MCAsmParser& parser) override;
  void onBeginOfFile() override;
  void onEndOfFile() override;
  Status parseDirective(llvm::AsmToken directive) override;
  bool parseInstruction(llvm::ParseInstructionInfo&, llvm::StringRef, llvm::SMLoc,
                        Operands&) override {
    return false;
  }
  bool matchAndEmitInstruction(llvm::SMLoc at, u32&, Operands&, llvm::MCStreamer&, u64&,
                               bool) override;
  bool isLabel(llvm::AsmToken&) override { return !extension_->capturing(); }
  void doBeforeLabelEmit(llvm::MCSymbol* symbol, llvm::SMLoc at) override;
  bool parsePrimaryExpr(const llvm::MCExpr*& term, llvm::SMLoc& end) override {
    return expressions_.parse_term(term, end);
  }
  bool parseRegister(llvm::MCRegister& found, llvm::SMLoc& start, llvm::SMLoc& end) override {
    return amdgpu_->parseRegister(found, start, end);
  }
  Status tryParseRegister(llvm::MCRegister& found, llvm::SMLoc& start, llvm::SMLoc& end) override {
    return amdgpu_->tryParseRegister(found, start, end);
  }
  void convertToMapAndConstraints(u32, const Operands&) override {}

 private:
  const Target& target() const override { return statements_.target(); }
  Scope& scope() override { return expressions_; }
  void define(std::string_view name, i64 value) override { expressions_.define(name, value); }
  Origin origin(const char* at) override { return sources_.origin(at); }
  void report(Severity severity, const std::string& message, std::string_view where) override {
    sources_.report(severity, message, where);
  }
  void insert(std::string text, std::vector<Origin> origins) override;
  void add_metadata(KernelMetadata kernel) override { kernels_.push_back(std::move(kernel)); }

  bool offer_to_extension(std::string_view name);
  Status own_directive(std::string_view name, const char* at);
  void guard_directive(std::string_view name, const char* at);
  void guard_repetition(std::string_view name, const char* at);
  void tag_new_macro();
  Status read_target(const char* at);
  Status read_wave_size(const char* at);
  Status read_metadata(const char* at);
  Status read_print(const char* at);
  void emit_note(std::span<const std::byte> note);
  void emit_kernel_metadata();

  llvm::MCAsmParser& parser_;
  Streamer* object_;
  Sources& sources_;
  const AssemblerOptions& options_;
  std::unique_ptr<llvm::MCTargetAsmParser> amdgpu_;
  Expressions expressions_;
  Emitter emitter_;
  Statements statements_;
  std::unique_ptr<Extension> extension_;

  std::string new_macro_;
  Body new_macro_body_;
  std::string inserted_;
  std::vector<Origin> inserted_origins_;
  std::vector<KernelMetadata> kernels_;
};

}  // namespace rasm::assembler
