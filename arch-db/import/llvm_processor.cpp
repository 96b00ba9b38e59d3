#include "llvm_processor.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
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
#include <llvm/Support/SourceMgr.h>

#include <cstring>
#include <map>
#include <random>

extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUAsmParser();
void LLVMInitializeAMDGPUDisassembler();
}

namespace rasm::import {
namespace {

using namespace amdgpu;
using enum OperandType;

// The AMDGPU target's operand types and flags are in no installed header.
static_assert(LLVM_VERSION_MAJOR == 22, "check the numbers below against SIDefines.h");

struct NumberType {
  OperandType type;
  u16 accepts;
};

constexpr u16 any_number = accept::constant | accept::literal;

/// From `llvm::MCOI::OPERAND_FIRST_TARGET` on.
// clang-format off
constexpr auto number_types = std::to_array<NumberType>({
    {b32, any_number}, {b64, any_number}, {b16, any_number}, {f32, any_number}, {f64, any_number},
    {bf16, any_number}, {f16, any_number}, {bf16x2, any_number}, {f16x2, any_number},
    {f16x2, any_number}, {b16x2, any_number}, {f16x2, accept::literal}, {b32x2, any_number},
    {f32x2, any_number},
    {b16, accept::constant}, {b32, accept::constant}, {b64, accept::constant},
    {bf16, accept::constant}, {f16, accept::constant}, {f32, accept::constant},
    {f64, accept::constant}, {b16x2, accept::constant}, {bf16x2, accept::constant},
    {f16x2, accept::constant},
    {b32, accept::constant | accept::m0},  // A barrier's number.
    {f32, accept::literal}, {f16, accept::literal}, {f64, accept::literal},
    {b32, accept::constant}, {f32, accept::constant}, {f64, accept::constant},
});
// clang-format on
constexpr u32 sdwa_mask_type = 46;
constexpr u64 transcendental_flag = 1U << 16;
constexpr u32 dpp8_code = 0xe9;

const llvm::Target& amdgpu_target(const llvm::Triple& triple) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeAMDGPUDisassembler();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

/// Keeps the instruction that the parser made.
class Catcher final : public llvm::MCStreamer {
 public:
  explicit Catcher(llvm::MCContext& context) : MCStreamer(context) {}

  void emitInstruction(const llvm::MCInst& instruction, const llvm::MCSubtargetInfo&) override {
    caught = instruction;
  }
  bool emitSymbolAttribute(llvm::MCSymbol*, llvm::MCSymbolAttr) override { return true; }
  void emitCommonSymbol(llvm::MCSymbol*, u64, llvm::Align) override {}

  llvm::MCInst caught;
};

struct RegisterClass {
  u32 bits = 0;
  u16 accepts = 0;
  std::vector<llvm::MCRegister> examples;  ///< Vector registers, if it has any.
};

RegisterClass describe(const llvm::MCRegisterClass& members, const llvm::MCRegisterInfo& info) {
  static constexpr auto prefixes =
      std::to_array<std::pair<std::string_view, u16>>({{"SGPR_NULL", accept::null},
                                                       {"VGPR", accept::vgpr | accept::lds_direct},
                                                       {"AGPR", accept::agpr},
                                                       {"SGPR", accept::sgpr | accept::special},
                                                       {"M0", accept::m0},
                                                       {"EXEC", accept::exec}});
  RegisterClass described{.bits = members.getSizeInBits()};
  std::map<u16, std::vector<llvm::MCRegister>> by_kind;
  for (const llvm::MCRegister member : members) {
    const std::string_view name = info.getName(member);
    const auto* known = std::ranges::find_if(
        prefixes, [&](const auto& prefix) { return name.starts_with(prefix.first); });
    if (known == prefixes.end()) continue;
    described.accepts |= known->second;
    by_kind[known->second & (accept::vgpr | accept::agpr | accept::scalar)].push_back(member);
  }
  described.examples = by_kind.empty() ? std::vector<llvm::MCRegister>{members.getRegister(0)}
                                       : by_kind.begin()->second;
  return described;
}

std::string features(std::string_view processor, u32 wave_size) {
  const bool has_true16 = processor.starts_with("gfx1") && !processor.starts_with("gfx10");
  return "+wavefrontsize" + std::to_string(wave_size) + (has_true16 ? ",+real-true16" : "");
}

}  // namespace

struct LlvmProcessor::Parts {
  Parts(std::string_view name, u32 wave_size)
      : subtarget(target.createMCSubtargetInfo(triple, name, features(name, wave_size))),
        context(triple, assembly.get(), registers.get(), subtarget.get(), &sources, &options) {
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(""), {});
    sources.setDiagHandler([](const llvm::SMDiagnostic&, void*) {});
    options.MCNoWarn = true;
    files.reset(target.createMCObjectFileInfo(context, false));
    context.setObjectFileInfo(files.get());
    emitter.reset(target.createMCCodeEmitter(*instructions, context));
    disassembler.reset(target.createMCDisassembler(*subtarget, context));
    printer.reset(target.createMCInstPrinter(triple, 0, *assembly, *instructions, *registers));
    target.createNullTargetStreamer(catcher);
    parser.reset(llvm::createMCAsmParser(sources, context, catcher, *assembly));
    target_parser.reset(target.createMCAsmParser(*subtarget, *parser, *instructions, options));
    parser->setTargetParser(*target_parser);
    for (const u32 size : {32, 64}) {
      const std::unique_ptr<llvm::MCSubtargetInfo> sized(
          target.createMCSubtargetInfo(triple, "gfx1100", features("", size)));
      wave_modes[size / 64] = sized->getHwMode(llvm::MCSubtargetInfo::HwMode_RegInfo);
    }
  }

  const RegisterClass* register_class(const llvm::MCOperandInfo& operand, u32 mode) {
    const int id = instructions->getOpRegClassID(operand, mode);
    if (id < 0) return nullptr;
    const auto [found, is_new] = classes.try_emplace(id);
    if (is_new) found->second = describe(registers->getRegClass(id), *registers);
    return &found->second;
  }

  const RegisterClass* register_class(const llvm::MCOperandInfo& operand) {
    return register_class(operand, subtarget->getHwMode(llvm::MCSubtargetInfo::HwMode_RegInfo));
  }

  Code encode(const llvm::MCInst& instruction) const {
    llvm::SmallVector<char, 32> bytes;
    llvm::SmallVector<llvm::MCFixup, 2> fixups;
    emitter->encodeInstruction(instruction, bytes, fixups, *subtarget);
    Code code{.size = static_cast<u32>(bytes.size() / 4)};
    std::memcpy(code.words.data(), bytes.data(), std::min(bytes.size(), sizeof code.words));
    return code;
  }

  llvm::Triple triple{"amdgcn-amd-amdhsa"};
  const llvm::Target& target = amdgpu_target(triple);
  llvm::MCTargetOptions options;
  llvm::SourceMgr sources;
  std::unique_ptr<llvm::MCInstrInfo> instructions{target.createMCInstrInfo()};
  std::unique_ptr<llvm::MCRegisterInfo> registers{target.createMCRegInfo(triple)};
  std::unique_ptr<llvm::MCAsmInfo> assembly{target.createMCAsmInfo(*registers, triple, options)};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  llvm::MCContext context;
  Catcher catcher{context};
  std::unique_ptr<llvm::MCObjectFileInfo> files;
  std::unique_ptr<llvm::MCCodeEmitter> emitter;
  std::unique_ptr<llvm::MCDisassembler> disassembler;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  std::unique_ptr<llvm::MCAsmParser> parser;
  std::unique_ptr<llvm::MCTargetAsmParser> target_parser;
  std::map<int, RegisterClass> classes;
  std::array<u32, 2> wave_modes{};
};

LlvmProcessor::LlvmProcessor(std::string_view name, u32 wave_size)
    : parts_(std::make_unique<Parts>(name, wave_size)) {}

LlvmProcessor::~LlvmProcessor() = default;

u32 LlvmProcessor::opcode_count() const { return parts_->instructions->getNumOpcodes(); }

std::optional<Disassembly> LlvmProcessor::example(u32 opcode, u32 seed) const {
  const llvm::MCInstrDesc& descriptor = parts_->instructions->get(opcode);
  if (descriptor.isPseudo() || descriptor.getSize() == 0) return std::nullopt;
  std::minstd_rand random(seed);
  llvm::MCInst instruction;
  instruction.setOpcode(opcode);
  for (const llvm::MCOperandInfo& operand : descriptor.operands()) {
    const RegisterClass* choices = parts_->register_class(operand);
    if (choices == nullptr) {
      instruction.addOperand(llvm::MCOperand::createImm(0));
      continue;
    }
    const std::size_t few = std::min<std::size_t>(choices->examples.size(), 64);
    instruction.addOperand(
        llvm::MCOperand::createReg(choices->examples[seed == 0 ? 0 : random() / 8 % few]));
  }
  if (parts_->instructions->getName(opcode).contains("dpp8"))
    instruction.getOperand(instruction.size() - 1) = llvm::MCOperand::createImm(dpp8_code);
  std::optional<Disassembly> read = disassemble(parts_->encode(instruction));
  return read && read->opcode == opcode ? read : std::nullopt;
}

std::optional<Disassembly> LlvmProcessor::disassemble(const Code& code) const {
  const llvm::ArrayRef bytes(reinterpret_cast<const u8*>(code.words.data()), sizeof code.words);
  llvm::MCInst instruction;
  u64 size = 0;
  if (parts_->disassembler->getInstruction(instruction, size, bytes, 0, llvm::nulls()) !=
      llvm::MCDisassembler::Success)
    return std::nullopt;

  Disassembly read{.opcode = instruction.getOpcode(), .code = code};
  read.code.size = size / 4;
  std::string text;
  llvm::raw_string_ostream stream(text);
  parts_->printer->printInst(&instruction, 0, "", *parts_->subtarget, stream);
  read.text = llvm::StringRef(text).trim();
  for (const llvm::MCOperand& operand : instruction) {
    LlvmOperandValue& value = read.operands.emplace_back(operand.isReg());
    if (operand.isReg()) value.number = operand.getReg().id();
    if (operand.isImm()) value.number = operand.getImm();
    if (operand.isExpr()) operand.getExpr()->evaluateAsAbsolute(value.number);
  }
  return read;
}

std::optional<Code> LlvmProcessor::assemble(const std::string& text) const {
  llvm::MCAsmParser& parser = *parts_->parser;
  const std::string line = text + '\n';
  // The lexer holds tokens of the line before until it has reached that one's end.
  parser.getLexer().setBuffer(line);
  while (parser.getLexer().Lex().getLoc().getPointer() != line.data()) {
  }
  const llvm::SMLoc start = parser.getTok().getLoc();
  const llvm::StringRef name = parser.getTok().getString();
  parser.getLexer().Lex();

  llvm::ParseInstructionInfo info;
  llvm::SmallVector<std::unique_ptr<llvm::MCParsedAsmOperand>, 16> operands;
  unsigned opcode = 0;
  u64 error_info = 0;
  const bool failed = parts_->target_parser->parseInstruction(info, name, start, operands) ||
                      parts_->target_parser->matchAndEmitInstruction(
                          start, opcode, operands, parts_->catcher, error_info, false) ||
                      parser.hasPendingError();
  parser.clearPendingErrors();
  while (parser.getTok().isNot(llvm::AsmToken::Eof)) parser.getLexer().Lex();
  if (failed) return std::nullopt;
  return parts_->encode(parts_->catcher.caught);
}

OperandFacts LlvmProcessor::operand(u32 opcode, u32 position) const {
  const llvm::MCInstrDesc& descriptor = parts_->instructions->get(opcode);
  const llvm::MCOperandInfo& operand = descriptor.operands()[position];
  OperandFacts facts;
  if (operand.OperandType == llvm::MCOI::OPERAND_PCREL) facts.type = label;
  if (const RegisterClass* members = parts_->register_class(operand)) {
    facts.dwords = divide_up(members->bits, 32);
    facts.accepts = members->accepts;
    facts.half = members->bits == 16;
    facts.type = facts.half ? b16 : b32;
    if (facts.dwords == 2) facts.type = b64;
    const RegisterClass* in_wave32 = parts_->register_class(operand, parts_->wave_modes[0]);
    const RegisterClass* in_wave64 = parts_->register_class(operand, parts_->wave_modes[1]);
    if (operand.OperandType == sdwa_mask_type ||
        (in_wave32 != nullptr && in_wave64 != nullptr && in_wave32->bits != in_wave64->bits))
      facts.type = mask;
  }
  // The assembler takes any scalar as a mask, whatever its class says.
  if (facts.type == mask) facts.accepts |= accept::scalar;
  const u32 number_type = operand.OperandType - llvm::MCOI::OPERAND_FIRST_TARGET;
  if (number_type < number_types.size()) {
    if (facts.type != mask) facts.type = number_types[number_type].type;
    facts.accepts |= number_types[number_type].accepts;
  }

  // An atomic's data and the operands of a swap are sources that are also written.
  bool is_tied = false;
  for (u32 other = 0; other < descriptor.getNumOperands(); ++other)
    is_tied |=
        descriptor.getOperandConstraint(other, llvm::MCOI::TIED_TO) == static_cast<int>(position);
  const bool is_source = is_tied && (descriptor.mayStore() || position > 0);
  facts.result = position < descriptor.getNumDefs() && !is_source;
  return facts;
}

u32 LlvmProcessor::traits(u32 opcode) const {
  const llvm::MCInstrDesc& descriptor = parts_->instructions->get(opcode);
  u32 traits = 0;
  const auto add = [&](bool holds, Row::Trait trait) { traits |= holds ? trait : 0; };
  const auto names = [&](llvm::ArrayRef<llvm::MCPhysReg> list, llvm::StringRef prefix) {
    return llvm::any_of(list, [&](llvm::MCPhysReg member) {
      return llvm::StringRef(parts_->registers->getName(member)).starts_with(prefix);
    });
  };
  add(descriptor.mayLoad(), Row::loads);
  add(descriptor.mayStore(), Row::stores);
  add(descriptor.isBranch(), Row::branches);
  add(descriptor.isCall(), Row::calls);
  add(descriptor.isBarrier(), Row::no_fall_through);
  add((descriptor.TSFlags & transcendental_flag) != 0, Row::transcendental);
  add(names(descriptor.implicit_uses(), "SCC"), Row::reads_scc);
  add(names(descriptor.implicit_defs(), "SCC"), Row::writes_scc);
  add(names(descriptor.implicit_uses(), "VCC"), Row::reads_vcc);
  add(names(descriptor.implicit_uses(), "EXEC"), Row::reads_exec);
  add(names(descriptor.implicit_defs(), "EXEC"), Row::writes_exec);
  add(names(descriptor.implicit_uses(), "M0"), Row::reads_m0);
  add(names(descriptor.implicit_defs(), "M0"), Row::writes_m0);
  for (u32 position = 0; position < descriptor.getNumOperands(); ++position) {
    const int tied = descriptor.getOperandConstraint(position, llvm::MCOI::TIED_TO);
    add(tied == 0 && !descriptor.mayStore(), Row::reads_result);
    add(tied == 1, Row::writes_source);
  }
  return traits;
}

}  // namespace rasm::import
