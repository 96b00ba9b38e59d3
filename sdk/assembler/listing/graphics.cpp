#include "graphics.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>

#include "assembler/mc_target.hpp"
#include "code_object/container.hpp"

namespace rasm::listing {

struct GraphicsPrinter::State {
  explicit State(const Target& target) : mc(target, hsa_triple) {}

  assembler::McTarget mc;
  llvm::MCContext context{mc.triple, mc.syntax.get(), mc.registers.get(), mc.subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{
      mc.factory.createMCDisassembler(*mc.subtarget, context)};
  std::unique_ptr<llvm::MCCodeEmitter> encoder{
      mc.factory.createMCCodeEmitter(*mc.instructions, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      mc.factory.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers)};
};

GraphicsPrinter::GraphicsPrinter(const Target& target) : state_(std::make_unique<State>(target)) {}

GraphicsPrinter::~GraphicsPrinter() = default;

std::optional<std::string> GraphicsPrinter::print(std::span<const u32> words) const {
  const llvm::StringRef bytes = as_text(std::as_bytes(words));
  llvm::MCInst instruction;
  u64 size = 0;
  if (state_->decoder->getInstruction(instruction, size, llvm::arrayRefFromStringRef(bytes), 0,
                                      llvm::nulls()) != llvm::MCDisassembler::Success)
    return std::nullopt;

  std::string text;
  llvm::raw_string_ostream stream(text);
  state_->printer->printInst(&instruction, 0, "", *state_->mc.subtarget, stream);
  // LLVM marks an operand that it cannot take back with a comment.
  if (text.find("/*") != std::string::npos) return std::nullopt;
  llvm::SmallString<32> again;
  llvm::SmallVector<llvm::MCFixup, 1> fixups;
  state_->encoder->encodeInstruction(instruction, again, fixups, *state_->mc.subtarget);
  if (again != bytes) return std::nullopt;
  return llvm::StringRef(text).trim().str();
}

}  // namespace rasm::listing
