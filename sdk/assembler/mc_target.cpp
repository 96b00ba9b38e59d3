#include "mc_target.hpp"

#include <fmt/core.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/TargetParser.h>

#include "rasm/core/diagnostic.hpp"

namespace llvm {
extern cl::opt<unsigned> AsmMacroMaxNestingDepth;  // NOLINT: LLVM defines it, but in no header.
}

namespace rasm::assembler {
namespace {

const llvm::Target& amdgcn() {
  static const llvm::Target* const found = [] {
    // This copy of LLVM is private to the library, so its handlers disturb nobody.
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw Error(reason); });
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
    llvm::AsmMacroMaxNestingDepth = ~0U;  // `Sources` has the limit.
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUDisassembler();
    std::string problem;
    return llvm::TargetRegistry::lookupTarget(llvm::Triple("amdgcn"), problem);
  }();
  return *found;
}

std::string features_of(const Target& target) {
  const TargetOptions& options = target.options();
  std::string features = fmt::format("+wavefrontsize{}", options.wave_size);
  for (const auto& [name, setting] :
       {std::pair("xnack", options.xnack), std::pair("sramecc", options.sramecc)}) {
    if (setting != Setting::any)
      features += fmt::format(",{}{}", setting == Setting::on ? '+' : '-', name);
  }
  return features;
}

}  // namespace

McTarget::McTarget(const Target& target, std::string_view triple_name,
                   std::string_view more_features)
    : factory(amdgcn()), triple(llvm::Triple::normalize(triple_name)) {
  if (!triple.isAMDGCN())
    throw Error(fmt::format("'{}' is not an AMD GPU triple; use amdgcn-amd-amdhsa", triple_name));
  if (llvm::AMDGPU::parseArchAMDGCN(target.processor().container) == llvm::AMDGPU::GK_NONE) {
    throw Error(fmt::format("LLVM does not know {}; its plugin must give it a container",
                            target.processor().container));
  }
  registers.reset(factory.createMCRegInfo(triple));
  syntax.reset(factory.createMCAsmInfo(*registers, triple, options));
  instructions.reset(factory.createMCInstrInfo());
  subtarget.reset(
      factory.createMCSubtargetInfo(triple, target.processor().container,
                                    fmt::format("{},{}", features_of(target), more_features)));
}

void assemble_with_llvm(llvm::MCTargetAsmParser& amdgpu, std::string_view mnemonic) {
  const llvm::SMLoc at = llvm::SMLoc::getFromPointer(mnemonic.begin());
  const std::string name = llvm::StringRef(mnemonic).lower();
  llvm::ParseInstructionInfo info;
  llvm::SmallVector<std::unique_ptr<llvm::MCParsedAsmOperand>, 8> operands;
  u32 opcode = 0;
  u64 error_info = 0;
  amdgpu.getParser().Lex();
  if (!amdgpu.parseInstruction(info, name, at, operands) && !amdgpu.getParser().hasPendingError())
    amdgpu.matchAndEmitInstruction(at, opcode, operands, amdgpu.getStreamer(), error_info, false);
}

}  // namespace rasm::assembler
