#include "target_parser.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSectionELF.h>

#include "code_object/container.hpp"
#include "limits.hpp"
#include "metadata_block.hpp"
#include "portable/portable.hpp"
#include "scanning.hpp"
#include "streamer.hpp"

namespace rasm::assembler {
namespace {

using llvm::AsmToken;
using llvm::ParseStatus;

constexpr std::string_view version_directive = ".amdhsa_code_object_version";
constexpr std::string_view include_directive = ".include";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

bool is_repetition(std::string_view name) {
  return is_one_of(name, {".rep", ".rept", ".irp", ".irpc"});
}

/// From the line after the first one of `text` to the matching `.endr`.
std::string_view repeated_lines(std::string_view text) {
  const std::size_t start = text.find('\n') + 1;
  u32 depth = 1;
  for (std::size_t line = start; line != 0; line = text.find('\n', line) + 1) {
    const std::string_view word = word_at(skip_blanks(text.data() + line));
    if (is_repetition(word)) ++depth;
    if (word == ".endr" && --depth == 0) return text.substr(start, line - start);
  }
  return text;
}

/// What the lines expand to at least, with the repetitions among them that have plain counts.
u64 least_expansion(std::string_view lines) {
  std::vector<u64> times{1};
  u64 bytes = 0;
  for (const llvm::StringRef line : llvm::split(lines, '\n')) {
    const std::string_view word = word_at(skip_blanks(line.begin()));
    if (word.starts_with(".if") || word == ".exitm" || word == ".macro") break;
    if (word == ".endr" && times.size() > 1) times.pop_back();
    bytes = llvm::SaturatingMultiplyAdd<u64>(times.back(), line.size(), bytes);
    if (!is_repetition(word)) continue;
    const llvm::StringRef operand = word_at(skip_blanks(word.end()));
    u64 count = 0;
    if (operand.getAsInteger(0, count) || !ends_statement(skip_blanks(operand.end()))) count = 0;
    times.push_back(llvm::SaturatingMultiply(times.back(), count));
  }
  return std::max<u64>(bytes, lines.size());
}

std::string bad_version(i64 version) {
  return fmt::format("code object version {} is not supported; use 4, 5 or 6", version);
}

bool is_supported_version(i64 version) { return version >= 4 && version <= 6; }

}  // namespace

TargetParser::TargetParser(llvm::MCAsmParser& parser, Streamer* object, const McTarget& mc,
                           Sources& sources, const Target& target, const AssemblerOptions& options)
    : MCTargetAsmParser(mc.options, *mc.subtarget, *mc.instructions),
      parser_(parser),
      object_(object),
      sources_(sources),
      options_(options),
      amdgpu_(mc.factory.createMCAsmParser(*mc.subtarget, parser, *mc.instructions, mc.options)),
      expressions_(parser, *amdgpu_, sources),
      emitter_(parser, object, sources, expressions_, target, options),
      statements_(parser, *amdgpu_, sources, expressions_, emitter_, target),
      extension_(make_portable_assembly(*this)) {
  if (!is_supported_version(options.code_object_version))
    throw rasm::Error(bad_version(options.code_object_version));
  statements_.set_extension(*extension_);
  if (object == nullptr) return;
  object->on_empty_statement = [this] {
    tag_new_macro();
    sources_.open_new_buffers();
  };
}

TargetParser::~TargetParser() = default;

void TargetParser::Initialize(llvm::MCAsmParser& parser) {
  MCTargetAsmParser::Initialize(parser);
  amdgpu_->Initialize(parser);
  for (const auto& [name, value] : options_.symbols) {
    if (!is_name(name) || word_at(name.c_str()) != name || !expressions_.assign(name, value))
      throw rasm::Error(fmt::format("'{}' cannot be defined as a symbol", name));
  }
}

void TargetParser::onBeginOfFile() {
  amdgpu_->onBeginOfFile();
  if (options_.code_object_version == AssemblerOptions().code_object_version) return;
  llvm::AsmLexer& lexer = parser_.getLexer();
  lexer.UnLex(AsmToken(AsmToken::EndOfStatement, ""));
  lexer.UnLex(AsmToken(AsmToken::Integer, "", options_.code_object_version));
  amdgpu_->parseDirective(AsmToken(AsmToken::Identifier, version_directive));
}

void TargetParser::onEndOfFile() {
  try {
    extension_->end_of_file();
  } catch (const SyntaxError& error) {
    report(Severity::error, error.diagnostics().front().message, error.where());
  }
  emit_kernel_metadata();
  if (object_ != nullptr) {
    for (const llvm::MCSymbol& symbol : object_->getAssembler().symbols()) {
      if (!symbol.isVariable()) continue;
      const llvm::MCExpr& value = *symbol.getVariableValue();
      if (!llvm::isa<llvm::MCConstantExpr>(value))
        expressions_.vet(value, value.getLoc().getPointer());
    }
    emitter_.settle_fixups();
    object_->check_sizes();
    emit_note(processor_note(target().processor()));
  }
  amdgpu_->onEndOfFile();
}

bool TargetParser::matchAndEmitInstruction(llvm::SMLoc at, u32&, Operands&, llvm::MCStreamer&, u64&,
                                           bool) {
  statements_.read_from_instruction(at.getPointer());
  return false;
}

void TargetParser::doBeforeLabelEmit(llvm::MCSymbol* symbol, llvm::SMLoc at) {
  emitter_.after_label();
  amdgpu_->doBeforeLabelEmit(symbol, at);
}

ParseStatus TargetParser::parseDirective(AsmToken directive) {
  const char* at = directive.getLoc().getPointer();
  if (at == include_directive.data()) return ParseStatus::NoMatch;
  sources_.enter(at);
  if (parser_.getTok().is(AsmToken::Colon)) {
    statements_.read_from_instruction(at);
    return ParseStatus::Success;
  }
  if (statements_.read_from_directive(at)) return ParseStatus::Success;
  const std::string name = directive.getString().lower();
  if (name == ".set") return ParseStatus::NoMatch;
  if (offer_to_extension(directive.getString())) return ParseStatus::Success;
  if (const ParseStatus status = own_directive(name, at); !status.isNoMatch()) return status;
  guard_directive(name, at);
  return amdgpu_->parseDirective(directive);
}

bool TargetParser::offer_to_extension(std::string_view name) {
  bool taken = true;
  const char* newline = statements_.read_statement(name.begin(), skip_blanks(name.end()),
                                                   [&](std::string_view& text) {
                                                     taken = extension_->directive(name, text);
                                                     if (!taken) text = "\n";
                                                   });
  if (!taken) return false;
  if (inserted_.empty()) {
    statements_.hand_back(newline);
    return true;
  }
  // As an include, LLVM keeps track of the text and of the way back from it.
  sources_.resume(newline);
  llvm::AsmLexer& lexer = parser_.getLexer();
  lexer.UnLex(AsmToken(AsmToken::String, sources_.stage(std::exchange(inserted_, {}),
                                                        std::exchange(inserted_origins_, {}))));
  lexer.UnLex(AsmToken(AsmToken::Identifier, include_directive));
  return true;
}

void TargetParser::insert(std::string text, std::vector<Origin> origins) {
  inserted_origins_.resize(std::ranges::count(inserted_, '\n'));
  inserted_origins_.insert(inserted_origins_.end(), origins.begin(), origins.end());
  inserted_ = inserted_.empty() ? std::move(text) : inserted_ + text;
  if (!inserted_.ends_with('\n')) inserted_ += '\n';
}

ParseStatus TargetParser::own_directive(std::string_view name, const char* at) {
  if (name == ".amdgcn_target") return read_target(at);
  if (name == ".wave_size") return read_wave_size(at);
  if (name == ".print") return read_print(at);
  if (name == ".amdgpu_metadata" && object_ != nullptr) return read_metadata(at);
  return ParseStatus::NoMatch;
}

/// Looks at a directive that LLVM is about to carry out.
void TargetParser::guard_directive(std::string_view name, const char* at) {
  const std::string_view operand = parser_.getTok().getString();
  if (is_one_of(name, {".endm", ".endmacro", ".endr", ".exitm"})) {
    sources_.leave_expansion();
  } else if (name == ".macro") {
    statements_.expect_macros();
    if (getContext().lookupMacro(operand) == nullptr) new_macro_ = operand;
    new_macro_body_ = sources_.body_after(at);
  } else if (is_repetition(name)) {
    guard_repetition(name, at);
  } else if (name == include_directive || name == ".incbin") {
    sources_.expect_file(at, name == ".incbin");
  } else if (name == ".extern") {
    emitter_.declare_external(operand);
  } else if (name == version_directive) {
    const i64 version = expressions_.peek_operand().value_or(options_.code_object_version);
    if (!is_supported_version(version)) sources_.abandon(bad_version(version), at);
  } else if (is_one_of(name, {".file", ".cv_file", ".cv_func_id", ".cv_inline_site_id"})) {
    if (parser_.getTok().is(AsmToken::Integer) &&
        static_cast<u64>(parser_.getTok().getIntVal()) > limits::debug_file_number) {
      sources_.abandon(
          fmt::format("the number is larger than the limit of {}", limits::debug_file_number), at);
    }
  } else if (object_ != nullptr && (name.starts_with(".dcb") || name.starts_with(".ds"))) {
    constexpr u64 cost_of_an_item = 64;  // LLVM may make a fragment of each.
    object_->expect_room(std::max<i64>(expressions_.peek_operand().value_or(0), 0),
                         cost_of_an_item);
  }
}

void TargetParser::guard_repetition(std::string_view name, const char* at) {
  const std::string_view text = sources_.from(at);
  const std::string_view line = text.substr(0, text.find('\n'));
  u64 times = line.size();
  if (name == ".irp") {
    times = std::ranges::count_if(line, [](char c) { return c == ',' || c == ' ' || c == '\t'; });
  } else if (name != ".irpc") {
    times = std::max<i64>(expressions_.peek_operand().value_or(0), 0);
  }
  const std::string_view repeated = repeated_lines(text);
  sources_.expect_expansion(at, times, least_expansion(repeated));
  if (name == ".irp")
    sources_.expect_expansion(at, std::ranges::count(repeated, '\\'), line.size());
  Body body = sources_.body_after(at);
  body.lines = std::max<u32>(std::ranges::count(repeated, '\n'), 1);
  sources_.expect_repetition(body);
}

/// LLVM has stored the macro by the end of its `.endm` line.
void TargetParser::tag_new_macro() {
  llvm::MCAsmMacro* macro = new_macro_.empty() ? nullptr : getContext().lookupMacro(new_macro_);
  if (macro == nullptr) return;
  new_macro_.clear();
  macro->Body = sources_.tag_macro(macro->Name, macro->Body, new_macro_body_);
}

ParseStatus TargetParser::read_target(const char* at) {
  std::string declared;
  if (parser_.parseEscapedString(declared) || parser_.parseEOL()) return ParseStatus::Failure;
  const std::string id = target().id();
  // A compiler's text for the container processor is where such a processor's code starts from.
  const bool suits =
      declared.ends_with('-' + id) || declared.ends_with('-' + container_id(target()));
  if (!declared.starts_with("amdgcn-") || !suits) {
    sources_.error(
        fmt::format("the file is for {}, but is being assembled for {}",
                    declared.substr(declared.starts_with(target_prefix) ? target_prefix.size() : 0),
                    id),
        at);
  }
  return ParseStatus::Success;
}

ParseStatus TargetParser::read_wave_size(const char* at) {
  i64 lanes = 0;
  if (parser_.parseAbsoluteExpression(lanes) || parser_.parseEOL()) return ParseStatus::Failure;
  if (lanes != 32 && lanes != 64) return Error(loc(at), "a wave has 32 or 64 lanes");
  TargetOptions features = target().options();
  features.wave_size = lanes;
  try {
    statements_.set_target(options_.registry->target(target().name(), features));
  } catch (const rasm::Error& error) {
    return Error(loc(at), error.diagnostics().front().message);
  }
  extension_->target_changed();
  if (object_ == nullptr) getStreamer().emitRawText(fmt::format("\t.wave_size {}", lanes));
  return ParseStatus::Success;
}

ParseStatus TargetParser::read_metadata(const char* at) {
  if (const std::optional<std::string> blob = read_metadata_block(parser_, sources_, at))
    emit_note(elf::encode({metadata_note_owner, metadata_note_type, as_bytes(*blob)}));
  return ParseStatus::Success;
}

ParseStatus TargetParser::read_print(const char* at) {
  std::string message;
  if (parser_.parseEscapedString(message) || parser_.parseEOL()) return ParseStatus::Failure;
  report(Severity::note, message, {at, at});
  return ParseStatus::Success;
}

void TargetParser::emit_note(std::span<const std::byte> note) {
  if (note.empty()) return;
  object_->pushSection();
  object_->switchSection(
      getContext().getELFSection(".note", llvm::ELF::SHT_NOTE, llvm::ELF::SHF_ALLOC));
  object_->emitBytes(as_text(note));
  object_->emitValueToAlignment(llvm::Align(4), 0, 1, 0);
  object_->popSection();
}

void TargetParser::emit_kernel_metadata() {
  if (kernels_.empty()) return;
  const Bytes blob = write_metadata(kernels_, container_id(target()));
  if (object_ != nullptr) {
    emit_note(elf::encode({metadata_note_owner, metadata_note_type, blob}));
    return;
  }
  getStreamer().emitRawText(
      fmt::format("\t.amdgpu_metadata\n{}\t.end_amdgpu_metadata", metadata_as_yaml(blob).value()));
}

}  // namespace rasm::assembler
