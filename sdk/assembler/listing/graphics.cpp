#include "graphics.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Support/SourceMgr.h>

#include "assembler/mc_target.hpp"
#include "assembler/scanning.hpp"
#include "code_object/container.hpp"

namespace rasm::listing {
namespace {

/// Keeps the bytes of the last instruction.
class Recorder final : public assembler::SilentStreamer {
 public:
  Recorder(llvm::MCContext& context, const assembler::McTarget& mc)
      : SilentStreamer(context),
        encoder_(mc.factory.createMCCodeEmitter(*mc.instructions, context)) {}

  void emitInstruction(const llvm::MCInst& instruction,
                       const llvm::MCSubtargetInfo& subtarget) override {
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    encoder_->encodeInstruction(instruction, bytes, fixups, subtarget);
  }

  llvm::SmallString<32> bytes;

 private:
  std::unique_ptr<llvm::MCCodeEmitter> encoder_;
};

/// LLVM's decoder crashes if it finds no bytes where it looks for a literal. It reads no further
/// than its syntax's longest instruction, so it gets this one, and words that are padded to suit.
struct RoomySyntax final : llvm::MCAsmInfo {
  static constexpr u32 longest = 32;
  RoomySyntax() { MaxInstLength = longest; }
};

llvm::SourceMgr empty_source() {
  llvm::SourceMgr manager;
  manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(""), {});
  manager.setDiagHandler([](const llvm::SMDiagnostic&, void*) {});
  return manager;
}

}  // namespace

struct GraphicsPrinter::State {
  explicit State(const Target& target) : mc(target, hsa_triple) {
    // The recorder owns it. LLVM's parser asks it whether there is an `xnack_mask`.
    mc.factory.createNullTargetStreamer(recorder);
    parser->setTargetParser(*amdgpu);
    amdgpu->onBeginOfFile();
  }

  llvm::StringRef assemble(const std::string& line) {
    recorder.bytes.clear();
    parser->getLexer().setBuffer(line);
    parser->getLexer().Lex();
    assembler::assemble_with_llvm(*amdgpu, assembler::word_at(line.c_str()));
    if (parser->hasPendingError()) recorder.bytes.clear();
    parser->clearPendingErrors();
    return recorder.bytes;
  }

  assembler::McTarget mc;
  llvm::SourceMgr source = empty_source();
  llvm::MCContext context{mc.triple, mc.syntax.get(), mc.registers.get(), mc.subtarget.get()};
  Recorder recorder{context, mc};
  RoomySyntax roomy;
  llvm::MCContext decoding{mc.triple, &roomy, mc.registers.get(), mc.subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{
      mc.factory.createMCDisassembler(*mc.subtarget, decoding)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      mc.factory.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers)};
  std::unique_ptr<llvm::MCAsmParser> parser{
      llvm::createMCAsmParser(source, context, recorder, *mc.syntax)};
  std::unique_ptr<llvm::MCTargetAsmParser> amdgpu{
      mc.factory.createMCAsmParser(*mc.subtarget, *parser, *mc.instructions, mc.options)};
};

GraphicsPrinter::GraphicsPrinter(const Target& target) : state_(std::make_unique<State>(target)) {}

GraphicsPrinter::~GraphicsPrinter() = default;

std::optional<std::string> GraphicsPrinter::print(std::span<const u32> words) const {
  const llvm::StringRef bytes = as_text(std::as_bytes(words));
  std::array<u8, RoomySyntax::longest> padded{};
  std::ranges::copy(bytes, padded.begin());
  llvm::MCInst instruction;
  u64 size = 0;
  if (state_->decoder->getInstruction(instruction, size, padded, 0, llvm::nulls()) !=
          llvm::MCDisassembler::Success ||
      size != bytes.size())
    return std::nullopt;

  std::string text;
  llvm::raw_string_ostream stream(text);
  state_->printer->printInst(&instruction, 0, "", *state_->mc.subtarget, stream);
  text = llvm::StringRef(text).trim().str();
  if (text.find("/*") != std::string::npos) return std::nullopt;  // An operand is invalid.
  return state_->assemble(text + "\n\n") == bytes ? std::optional(text) : std::nullopt;
}

}  // namespace rasm::listing
