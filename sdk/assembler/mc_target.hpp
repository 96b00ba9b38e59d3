// LLVM's description of a target's container processor.
#pragma once

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

#include "rasm/core/target.hpp"

namespace rasm::assembler {

/// For one thread: LLVM keeps caches in it.
struct McTarget {
  McTarget(const Target& target, std::string_view triple_name, std::string_view more_features = "");

  llvm::Target factory;
  llvm::Triple triple;
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCInstrInfo> instructions;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
};

/// A base for streamers that only look at what they are given.
class SilentStreamer : public llvm::MCStreamer {
 public:
  explicit SilentStreamer(llvm::MCContext& context) : MCStreamer(context) {}

  bool emitSymbolAttribute(llvm::MCSymbol*, llvm::MCSymbolAttr) override { return false; }
  void emitCommonSymbol(llvm::MCSymbol*, u64, llvm::Align) override {}
};

/// Has LLVM's own parser read and emit the statement whose mnemonic is its current token.
void assemble_with_llvm(llvm::MCTargetAsmParser& amdgpu, std::string_view mnemonic);

}  // namespace rasm::assembler
