#include "llvm_codec.hpp"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/SourceMgr.h>

#include <cstring>

extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUAsmParser();
void LLVMInitializeAMDGPUDisassembler();
}

namespace rasm::testing {
namespace {

const llvm::Target& amdgpu(const llvm::Triple& triple) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeAMDGPUDisassembler();
  llvm::CrashRecoveryContext::Enable();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

std::string features_of(const Target& target) {
  std::string features = "+wavefrontsize" + std::to_string(target.wave_size());
  if (target.options().true16 != Setting::any)
    features += target.options().true16 == Setting::on ? ",+real-true16" : ",-real-true16";
  return features;
}

/// Files each instruction's words, or its error, under its line.
class Recorder final : public llvm::MCStreamer {
 public:
  Recorder(llvm::MCContext& context, const llvm::MCCodeEmitter& emitter, std::size_t lines)
      : MCStreamer(context), results(lines), emitter_(&emitter) {}

  void emitInstruction(const llvm::MCInst& instruction,
                       const llvm::MCSubtargetInfo& subtarget) override {
    llvm::SmallVector<char, 32> bytes;
    llvm::SmallVector<llvm::MCFixup, 2> fixups;
    emitter_->encodeInstruction(instruction, bytes, fixups, subtarget);
    const u32 line = getContext().getSourceManager()->FindLineNumber(instruction.getLoc());
    std::vector<u32>& words = results.at(line - 1).words;
    results[line - 1].relocated = !fixups.empty();
    words.resize(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
  }

  static void note(const llvm::SMDiagnostic& diagnostic, void* recorder) {
    if (diagnostic.getKind() != llvm::SourceMgr::DK_Error) return;
    static_cast<Recorder*>(recorder)->results.at(diagnostic.getLineNo() - 1).error =
        diagnostic.getMessage();
  }

  bool emitSymbolAttribute(llvm::MCSymbol*, llvm::MCSymbolAttr) override { return true; }
  void emitCommonSymbol(llvm::MCSymbol*, u64, llvm::Align) override {}

  std::vector<Assembled> results;

 private:
  const llvm::MCCodeEmitter* emitter_;
};

}  // namespace

struct LlvmCodec::Parts {
  explicit Parts(const Target& target)
      : subtarget(backend.createMCSubtargetInfo(triple, target.name(), features_of(target))) {}

  llvm::Triple triple{"amdgcn--"};
  const llvm::Target& backend = amdgpu(triple);
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCInstrInfo> instructions{backend.createMCInstrInfo()};
  std::unique_ptr<llvm::MCRegisterInfo> registers{backend.createMCRegInfo(triple)};
  std::unique_ptr<llvm::MCAsmInfo> syntax{backend.createMCAsmInfo(*registers, triple, options)};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  llvm::MCContext context{triple, syntax.get(), registers.get(), subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{backend.createMCDisassembler(*subtarget, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      backend.createMCInstPrinter(triple, 0, *syntax, *instructions, *registers)};
};

LlvmCodec::LlvmCodec(const Target& target) : parts_(std::make_unique<Parts>(target)) {}

LlvmCodec::~LlvmCodec() = default;

std::vector<Assembled> LlvmCodec::assemble(std::span<const std::string> lines,
                                           std::string_view prelude) const {
  const Parts& parts = *parts_;
  std::string text(prelude);
  const auto skipped = std::ranges::count(text, '\n');
  for (const std::string& line : lines) text += line + '\n';
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});

  llvm::MCContext context(parts.triple, parts.syntax.get(), parts.registers.get(),
                          parts.subtarget.get(), &sources);
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      parts.backend.createMCObjectFileInfo(context, false));
  context.setObjectFileInfo(sections.get());
  const std::unique_ptr<llvm::MCCodeEmitter> emitter(
      parts.backend.createMCCodeEmitter(*parts.instructions, context));
  Recorder recorder(context, *emitter, skipped + lines.size());
  parts.backend.createNullTargetStreamer(recorder);
  sources.setDiagHandler(&Recorder::note, &recorder);

  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources, context, recorder, *parts.syntax));
  const std::unique_ptr<llvm::MCTargetAsmParser> target_parser(parts.backend.createMCAsmParser(
      *parts.subtarget, *parser, *parts.instructions, parts.options));
  parser->setTargetParser(*target_parser);
  parser->Run(false);

  recorder.results.erase(recorder.results.begin(), recorder.results.begin() + skipped);
  for (Assembled& result : recorder.results)
    if (!result.error.empty()) result.words.clear();
  return recorder.results;
}

std::optional<Disassembled> LlvmCodec::disassemble(std::span<const u32> words) const {
  std::optional<Disassembled> result;
  // LLVM crashes on some words, such as those with a literal that their format cannot have.
  llvm::CrashRecoveryContext().RunSafely([&] {
    llvm::MCInst instruction;
    u64 size = 0;
    const llvm::ArrayRef bytes(reinterpret_cast<const u8*>(words.data()), words.size_bytes());
    if (parts_->decoder->getInstruction(instruction, size, bytes, 0, llvm::nulls()) !=
        llvm::MCDisassembler::Success)
      return;
    std::string text;
    llvm::raw_string_ostream stream(text);
    parts_->printer->printInst(&instruction, 0, "", *parts_->subtarget, stream);
    result = {llvm::StringRef(text).trim().str(), static_cast<u32>(size / 4)};
  });
  return result;
}

}  // namespace rasm::testing
