#include "emitter.hpp"

#include <fmt/format.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCSymbolELF.h>
#include <llvm/MC/MCValue.h>

#include "scanning.hpp"
#include "streamer.hpp"

namespace rasm::assembler {
namespace {

using llvm::MCBinaryExpr;
using llvm::MCExpr;
using llvm::MCFixup;
using llvm::MCSymbolRefExpr;

/// As in LLVM, a literal counts from its own address unless it is a difference or says `@abs`.
bool looks_relative(const MCExpr& expression, const llvm::MCAsmInfo& syntax) {
  if (const auto* symbol = llvm::dyn_cast<MCSymbolRefExpr>(&expression)) {
    return symbol->getSpecifier() == 0 ||
           !syntax.getSpecifierName(symbol->getSpecifier()).starts_with("abs");
  }
  if (const auto* binary = llvm::dyn_cast<MCBinaryExpr>(&expression)) {
    return binary->getOpcode() != MCBinaryExpr::Sub &&
           (looks_relative(*binary->getLHS(), syntax) || looks_relative(*binary->getRHS(), syntax));
  }
  const auto* unary = llvm::dyn_cast<llvm::MCUnaryExpr>(&expression);
  return unary != nullptr && looks_relative(*unary->getSubExpr(), syntax);
}

MCFixup make_fixup(const Fixup& fixup, u32 start, const MCExpr& value,
                   const llvm::MCAsmInfo& syntax) {
  if (fixup.kind == Fixup::Kind::branch)
    return MCFixup::create(start + fixup.offset, &value, llvm::FirstTargetFixupKind, true);
  return MCFixup::create(start + fixup.offset, &value,
                         fixup.kind == Fixup::Kind::literal64 ? llvm::FK_Data_8 : llvm::FK_Data_4,
                         looks_relative(value, syntax));
}

std::string encoding_comment(const Encoding& encoding) {
  constexpr std::array fixup_sizes{0U, 2U, 4U, 8U};
  const u32 unknown = fixup_sizes.at(static_cast<u32>(encoding.fixup.kind));
  std::string text = "; encoding: [";
  for (u32 at = 0; const std::byte byte : std::as_bytes(encoding.words()))
    text += at++ - encoding.fixup.offset < unknown
                ? "A,"
                : fmt::format("{:#04x},", std::to_integer<u8>(byte));
  text.back() = ']';
  return text;
}

std::string_view kind_name(const MCFixup& fixup) {
  if (fixup.getKind() == llvm::FirstTargetFixupKind) return "fixup_si_sopp_br";
  if (fixup.getKind() == llvm::FK_Data_8) return fixup.isPCRel() ? "FK_PCRel_8" : "FK_Data_8";
  return fixup.isPCRel() ? "FK_PCRel_4" : "FK_Data_4";
}

}  // namespace

Emitter::Emitter(llvm::MCAsmParser& parser, Streamer* object, Sources& sources,
                 Expressions& expressions, const Target& target, const AssemblerOptions& options)
    : parser_(parser),
      context_(parser.getContext()),
      object_(object),
      sources_(sources),
      expressions_(expressions),
      options_(options),
      general_sgprs_(target.capability("sgprs")) {}

void Emitter::emit(const Codec& codec, const Instruction& instruction, const char* at,
                   std::string_view comment) {
  const Encoding encoding = codec.encode(instruction);
  const std::string_view bytes = as_text(std::as_bytes(encoding.words()));
  if (object_ == nullptr) {
    note_registers(instruction, at);
    emit_text(codec, instruction, encoding, comment);
    return;
  }
  llvm::MCSection* section = object_->getCurrentSectionOnly();
  section->setHasInstructions(true);
  if (context_.getDwarfLocSeen()) llvm::MCDwarfLineEntry::make(object_, section);
  note_registers(instruction, at);
  if (options_.source_map) marks_.push_back(mark(sources_.origin(at), bytes.size()));
  if (encoding.fixup.kind != Fixup::Kind::none) {
    object_->ensureHeadroom(bytes.size());
    add_fixup(encoding.fixup);
  }
  object_->appendContents({bytes.data(), bytes.size()});
}

void Emitter::expect_foreign(const char* at) {
  constexpr u32 shortest_instruction = 4;
  if (object_ != nullptr && options_.source_map)
    marks_.push_back(mark(sources_.origin(at), shortest_instruction));
}

Emitter::Mark Emitter::mark(const char* at, u32 size) {
  return {object_->getCurrentFragment(), static_cast<u32>(object_->getCurFragSize()), size, at};
}

void Emitter::note_registers(const Instruction& instruction, const char* at) {
  const auto [sgprs, vgprs, agprs] = count_registers(instruction, general_sgprs_);
  expressions_.use_registers(vgprs, sgprs);

  for (const bool accumulator : {false, true}) {
    const u32 used = accumulator ? agprs : vgprs;
    OpenUse& open = open_use_[accumulator];
    if (used <= open.count || object_ == nullptr || instruction.unchecked) continue;
    if (std::exchange(open.count, used) == 0) {
      open.index = uses_.size();
      uses_.emplace_back();
    }
    uses_[open.index] = {mark(at, 0), accumulator, used};
  }
}

void Emitter::add_fixup(const Fixup& fixup) {
  const MCExpr& value = expressions_.pending(fixup.expression);
  llvm::MCFragment* fragment = object_->getCurrentFragment();
  object_->visitUsedExpr(value);
  fixups_.push_back({fragment, static_cast<u32>(fragment->getFixups().size()), fixup.kind});
  fragment->addFixup(make_fixup(fixup, fragment->getFixedSize(), value, *context_.getAsmInfo()));
}

void Emitter::settle_fixups() {
  for (const OpenFixup& open : fixups_) settle(open);
}

void Emitter::settle(const OpenFixup& open) {
  MCFixup& fixup = open.fragment->getFixups()[open.index];
  const MCExpr& expression = *fixup.getValue();
  const Origin origin = expression.getLoc().getPointer();
  expressions_.vet(expression, origin);
  check_defined(expression, open);

  // A symbol that has since become a number, or a distance, is no address to be relative to.
  llvm::MCValue value;
  const bool evaluated = expression.evaluateAsRelocatable(value, nullptr);
  if (evaluated && value.getAddSym() != nullptr && value.getSubSym() == nullptr) return;
  if (evaluated && value.getSpecifier() != 0) return;
  if (open.kind == Fixup::Kind::branch) {
    sources_.error("a branch needs a label, or a number that is defined before it", origin);
  } else if (open.kind == Fixup::Kind::literal32 && evaluated && value.isAbsolute() &&
             !llvm::isInt<32>(value.getConstant()) && !llvm::isUInt<32>(value.getConstant())) {
    sources_.error(fmt::format("{:#x} does not fit in a 32-bit literal", value.getConstant()),
                   origin);
  }
  fixup = MCFixup::create(fixup.getOffset(), &expression, fixup.getKind());
}

/// A name that nothing defines or declares is more likely a slip than an external symbol.
void Emitter::check_defined(const MCExpr& expression, const OpenFixup& open) {
  if (const auto* binary = llvm::dyn_cast<MCBinaryExpr>(&expression)) {
    check_defined(*binary->getLHS(), open);
    check_defined(*binary->getRHS(), open);
  } else if (const auto* unary = llvm::dyn_cast<llvm::MCUnaryExpr>(&expression)) {
    check_defined(*unary->getSubExpr(), open);
  }
  const auto* reference = llvm::dyn_cast<MCSymbolRefExpr>(&expression);
  if (reference == nullptr || reference->getSpecifier() != 0) return;
  const auto& symbol = static_cast<const llvm::MCSymbolELF&>(reference->getSymbol());
  if (symbol.isVariable() || symbol.isDefined() || symbol.isCommon()) return;
  const llvm::StringRef name = symbol.getName();
  const bool branch = open.kind == Fixup::Kind::branch;
  if (name.empty() || (!branch && (symbol.isBindingSet() || externals_.contains(name)))) return;

  const std::string_view where = word_at(reference->getLoc().getPointer());
  const std::optional<std::string> hint = register_hint(name);
  if (branch) {
    sources_.report(Severity::error, fmt::format("there is no label '{}'", name.str()), where);
  } else if (hint || options_.output == AssemblerOptions::Output::code_object) {
    sources_.report(Severity::error,
                    fmt::format("'{}' is neither a register nor a defined symbol{}", name.str(),
                                hint.value_or("")),
                    where);
  } else {
    sources_.report(Severity::warning,
                    fmt::format("'{}' is not defined, and is left to the linker; declare it with "
                                ".extern if that is meant",
                                name.str()),
                    where);
  }
}

void Emitter::emit_text(const Codec& codec, const Instruction& instruction,
                        const Encoding& encoding, std::string_view comment) {
  constexpr u32 comment_column = 40;
  const bool has_fixup = encoding.fixup.kind != Fixup::Kind::none;
  const MCExpr* value = has_fixup ? &expressions_.pending(encoding.fixup.expression) : nullptr;
  std::string label;
  if (has_fixup) {
    llvm::raw_string_ostream stream(label);
    context_.getAsmInfo()->printExpr(stream, *value);
  }
  std::string text;
  codec.print(instruction, {.label = label}, text);

  std::string remark = options_.show_encoding ? encoding_comment(encoding) : "";
  if (!comment.empty()) (remark += remark.empty() ? "" : " ") += comment;
  if (options_.show_encoding && has_fixup) {
    remark += fmt::format("\n{:{}};   fixup A - offset: {}, value: {}, kind: {}", "",
                          comment_column, encoding.fixup.offset, label,
                          kind_name(make_fixup(encoding.fixup, 0, *value, *context_.getAsmInfo())));
  }
  parser_.getStreamer().emitRawText(
      remark.empty() ? '\t' + text : fmt::format("\t{:{}} {}", text, comment_column - 1, remark));
}

CodeOrigin Emitter::Mark::resolved(Streamer& object) const {
  const llvm::MCAssembler& assembler = object.getAssembler();
  return {fragment->getParent()->getOrdinal(), size,
          assembler.getFragmentOffset(*fragment) + offset, origin};
}

std::vector<CodeOrigin> Emitter::code_origins() const {
  std::vector<CodeOrigin> origins;
  origins.reserve(marks_.size());
  for (const Mark& place : marks_) origins.push_back(place.resolved(*object_));
  return origins;
}

std::vector<RegisterUse> Emitter::register_uses() const {
  std::vector<RegisterUse> uses;
  uses.reserve(uses_.size());
  for (const Use& use : uses_)
    uses.push_back({use.mark.resolved(*object_), use.accumulator, use.count});
  return uses;
}

}  // namespace rasm::assembler
