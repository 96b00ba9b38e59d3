#include "statements.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>

#include <charconv>
#include <cmath>

#include "mc_target.hpp"
#include "scanning.hpp"

namespace rasm::assembler {
namespace {

/// Gives where the statement ends.
const char* expect_end(std::string_view rest) {
  const char* end = skip_blanks(rest.begin());
  if (ends_statement(end)) return end;
  throw SyntaxError("expected the end of the statement",
                    {end, std::max<std::size_t>(word_at(end).size(), 1)});
}

/// A decimal number with a point, whose nearest value is normal or zero.
template <class Real, class Bits>
std::optional<i64> plain_real(const char*& at) {
  const char* first = skip_blanks(at);
  const char* digits = *first == '-' ? first + 1 : first;
  const char* point = digits + std::strspn(digits, "0123456789");
  if (point == digits || *point != '.' || (*digits == '0' && point != digits + 1))
    return std::nullopt;
  Real value = 0;
  const auto [end, problem] = std::from_chars(first, first + std::strcspn(first, ",\n"), value);
  if (problem != std::errc() || std::fpclassify(value) == FP_SUBNORMAL) return std::nullopt;
  at = skip_blanks(end);
  return std::bit_cast<Bits>(value);
}

}  // namespace

Statements::Statements(llvm::MCAsmParser& parser, llvm::MCTargetAsmParser& amdgpu, Sources& sources,
                       Expressions& expressions, Emitter& emitter, const Target& target)
    : parser_(parser),
      amdgpu_(amdgpu),
      sources_(sources),
      expressions_(expressions),
      emitter_(emitter),
      target_(&target),
      writes_text_(parser.getStreamer().hasRawTextSupport()),
      // LLVM makes line tables for assembly in its own loop.
      one_at_a_time_(parser.getContext().getGenDwarfForAssembly()) {}

void Statements::set_target(const Target& target) {
  target_ = &target;
  codec_ = nullptr;
}

void Statements::read_from_instruction(const char* at) {
  sources_.enter(at);
  const std::string_view word = word_at(at);
  const char* next = skip_blanks(word.end());
  if (*next == ':' && extension_->capturing()) {
    try {
      extension_->label(word);
    } catch (const Error& error) {
      report(error, at);
    }
    sources_.resume(next);
    parser_.Lex();
  } else if (const char* newline = instruction(at)) {
    read_on(newline);
  } else {
    read_foreign(word);
  }
}

void Statements::read_foreign(std::string_view mnemonic) {
  // After an open string or comment, LLVM's parser would look for the line's end for ever.
  llvm::AsmLexer& lexer = parser_.getLexer();
  sources_.resume(mnemonic.begin());
  for (; lexer.isNot(llvm::AsmToken::EndOfStatement); lexer.Lex()) {
    if (lexer.isNot(llvm::AsmToken::Error) && lexer.isNot(llvm::AsmToken::Eof)) continue;
    sources_.error(lexer.getErr(), lexer.getErrLoc().getPointer());
    hand_back(line_end(mnemonic.begin()));
    return;
  }
  emitter_.expect_foreign(mnemonic.begin());
  sources_.resume(mnemonic.begin());
  assemble_with_llvm(amdgpu_, mnemonic);
}

bool Statements::read_from_directive(const char* at) {
  const char* newline = writes_text_ ? nullptr : statement(at);
  if (newline != nullptr) read_on(newline);
  return newline != nullptr;
}

void Statements::read_on(const char* newline) {
  while (!one_at_a_time_) {
    const char* next = statement(skip_blanks(newline + 1));
    if (next == nullptr) break;
    newline = next;
  }
  hand_back(newline);
}

void Statements::hand_back(const char* newline) {
  expressions_.publish_registers();
  sources_.resume(newline);
  parser_.Lex();
}

const char* Statements::statement(const char* at) {
  const std::string_view word = word_at(at);
  if (word.empty()) return ends_statement(at) ? comment(at) : nullptr;
  if (!is_name(word)) return nullptr;
  const char* next = skip_blanks(word.end());
  if (*next == ':') return label(word, next + 1);
  if (*next == '=') return assignment(word, next + 1);
  if (has_macros_ && parser_.getContext().lookupMacro(word) != nullptr) return nullptr;
  if (*at != '.') return instruction(at);
  if (word != ".set") return writes_text_ || extension_->capturing() ? nullptr : data(word, next);
  const std::string_view name = word_at(next);
  const char* comma = skip_blanks(name.end());
  return *comma == ',' && is_name(name) ? assignment(name, comma + 1) : nullptr;
}

const char* Statements::instruction(const char* at) try {
  std::string_view text = sources_.from(at);
  if (extension_->capturing()) {
    extension_->instruction(text);
    return line_end(expect_end(text));
  }
  if (codec_ == nullptr) codec_ = &target_->codec();
  Instruction parsed;
  if (codec_->parse(text, expressions_, parsed) == Reading::graphics) return nullptr;
  const char* end = expect_end(text);
  emitter_.emit(*codec_, parsed, at, kept_comment(end));
  return line_end(end);
} catch (const Error& error) {
  return report(error, at);
}

const char* Statements::read_statement(const char* at, const char* operands,
                                       llvm::function_ref<void(std::string_view&)> read) try {
  std::string_view text = sources_.from(operands);
  read(text);
  return line_end(expect_end(text));
} catch (const Error& error) {
  return report(error, at);
}

const char* Statements::label(std::string_view name, const char* after_colon) {
  const char* end = skip_blanks(after_colon);
  if (!ends_statement(end) || extension_->capturing()) return nullptr;
  llvm::MCSymbol* symbol = parser_.getContext().getOrCreateSymbol(name);
  llvm::MCTargetAsmParser& hooks = parser_.getTargetParser();
  hooks.doBeforeLabelEmit(symbol, loc(name.begin()));
  parser_.getStreamer().emitLabel(symbol, loc(name.begin()));
  hooks.onLabelParsed(symbol);
  return line_end(end);
}

const char* Statements::assignment(std::string_view name, const char* value) {
  const std::optional<i64> number = expressions_.quick_value(value);
  const bool done = number && ends_statement(value) && expressions_.assign(name, *number);
  return done ? line_end(value) : nullptr;
}

const char* Statements::data(std::string_view directive, const char* values) {
  const u32 size = llvm::StringSwitch<u32>(directive)
                       .Cases({".long", ".int", ".4byte"}, 4)
                       .Cases({".quad", ".8byte"}, 8)
                       .Cases({".short", ".2byte"}, 2)
                       .Case(".byte", 1)
                       .Default(0);
  if (size != 0)
    return numbers(size, values, [&](const char*& at) { return expressions_.quick_value(at); });
  if (directive == ".float" || directive == ".single")
    return numbers(4, values, plain_real<f32, u32>);
  if (directive == ".double") return numbers(8, values, plain_real<f64, i64>);
  if (directive == ".asciz" || directive == ".string") return string(values, true);
  return directive == ".ascii" ? string(values, false) : nullptr;
}

template <class Read>
const char* Statements::numbers(u32 size, const char* values, const Read& read) {
  llvm::SmallString<64> bytes;
  for (;; ++values) {
    const std::optional<i64> value = read(values);
    if (!value || (!llvm::isIntN(8 * size, *value) && !llvm::isUIntN(8 * size, *value)))
      return nullptr;
    bytes += as_text(std::as_bytes(std::span(&*value, 1)));
    bytes.pop_back_n(sizeof *value - size);
    if (*values != ',') break;
  }
  if (!ends_statement(values)) return nullptr;
  parser_.getStreamer().emitBytes(bytes);
  return line_end(values);
}

const char* Statements::string(const char* quote, bool terminated) {
  if (*quote != '"') return nullptr;
  const std::string_view text(quote + 1, std::strcspn(quote + 1, "\"\\\n"));
  if (*text.end() != '"') return nullptr;
  const char* end = skip_blanks(text.end() + 1);
  if (!ends_statement(end)) return nullptr;
  parser_.getStreamer().emitBytes(text);
  if (terminated) parser_.getStreamer().emitBytes({"", 1});
  return line_end(end);
}

const char* Statements::comment(const char* at) {
  if (const std::string_view text = kept_comment(at); !text.empty())
    parser_.getStreamer().emitRawText(fmt::format("\t{}", text));
  return line_end(at);
}

const char* Statements::line_end(const char* at) const {
  if (*at == '\n') return at;
  const std::string_view rest = sources_.from(at);
  return at + std::min(rest.find('\n'), rest.size() - 1);
}

std::string_view Statements::kept_comment(const char* at) const {
  if (!writes_text_ || sources_.current().kind() != Buffer::inserted) return {};
  return {at, line_end(at)};
}

const char* Statements::report(const Error& error, const char* at) {
  const auto* syntax = dynamic_cast<const SyntaxError*>(&error);
  const bool placed = syntax != nullptr && syntax->where().data() != nullptr;
  const std::string_view where = placed ? syntax->where() : word_at(at);
  for (const Diagnostic& diagnostic : error.diagnostics())
    sources_.report(diagnostic.severity, diagnostic.message, where);
  // A block comment may carry the statement over several lines.
  while (!ends_statement(at = skip_blanks(at)) && at < sources_.current().text().end() - 1) ++at;
  return line_end(at);
}

}  // namespace rasm::assembler
