#include "expressions.hpp"

#include <fmt/core.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSymbol.h>

#include "limits.hpp"
#include "mc_target.hpp"
#include "scanning.hpp"

namespace rasm::assembler {
namespace {

using llvm::AsmToken;
using llvm::MCBinaryExpr;
using llvm::MCConstantExpr;
using llvm::MCExpr;

/// Opens the errors that LLVM holds back, which its interface can only print or drop.
struct ErrorQueue : llvm::MCAsmParser {
  static auto& of(llvm::MCAsmParser& parser) { return parser.*&ErrorQueue::PendingErrors; }
};

/// The operators that bind tightest.
std::optional<MCBinaryExpr::Opcode> product_operator(AsmToken::TokenKind token) {
  switch (token) {
    case AsmToken::Star:
      return MCBinaryExpr::Mul;
    case AsmToken::Slash:
      return MCBinaryExpr::Div;
    case AsmToken::Percent:
      return MCBinaryExpr::Mod;
    case AsmToken::LessLess:
      return MCBinaryExpr::Shl;
    case AsmToken::GreaterGreater:
      return MCBinaryExpr::LShr;
    default:
      return std::nullopt;
  }
}

std::optional<i64> absolute(const MCExpr& expression) {
  i64 value = 0;
  return expression.evaluateAsAbsolute(value) ? std::optional(value) : std::nullopt;
}

/// Whether what stands before `at` is a directive, a comma or an assignment, and so no operator.
bool starts_expression(std::string_view buffer, const char* at) {
  const std::string_view before = llvm::StringRef(buffer.begin(), at - buffer.begin()).rtrim(" \t");
  if (before.size() < 2) return false;
  const char last = before.back();
  return in_word(last) || last == ',' ||
         (last == '=' && std::strchr("=!<>", before[before.size() - 2]) == nullptr);
}

/// AMDGPU's functions that LLVM evaluates without counting their arguments.
constexpr std::array<std::pair<std::string_view, u32>, 4> fixed_arity{
    {{"alignto", 2}, {"extrasgprs", 3}, {"totalnumvgprs", 2}, {"occupancy", 7}}};

}  // namespace

/// Takes the steps that evaluation would, counting them. It is a streamer because a target's
/// expression shows its symbols to nothing else.
class Expressions::Walker final : public SilentStreamer {
 public:
  Walker(llvm::MCContext& context, Sources& sources) : SilentStreamer(context), sources_(sources) {}

  void start(const MCExpr& expression, const char* at) {
    at_ = at;
    last_step_ = std::min(steps_ + limits::evaluation_steps, limits::all_evaluation_steps);
    walk(expression);
  }

  void visitUsedSymbol(const llvm::MCSymbol& symbol) override {
    if (symbol.isVariable()) walk(*symbol.getVariableValue());
  }

 private:
  void walk(const MCExpr& expression) {
    if (++depth_ > limits::expression_terms) {
      sources_.abandon(fmt::format("the expression refers to itself, or nests deeper than the "
                                   "limit of {} through its symbols",
                                   limits::expression_terms),
                       at_);
    }
    if (++steps_ > last_step_) {
      sources_.abandon(fmt::format("evaluation takes more than the limit of {} steps for an "
                                   "expression or {} for a file; define symbols before their use",
                                   limits::evaluation_steps, limits::all_evaluation_steps),
                       at_);
    }
    if (const auto* binary = llvm::dyn_cast<MCBinaryExpr>(&expression)) {
      walk_binary(*binary);
    } else if (const auto* unary = llvm::dyn_cast<llvm::MCUnaryExpr>(&expression)) {
      walk(*unary->getSubExpr());
    } else {
      visitUsedExpr(expression);
    }
    --depth_;
  }

  void walk_binary(const MCBinaryExpr& binary) {
    walk(*binary.getLHS());
    walk(*binary.getRHS());
    const bool divides =
        binary.getOpcode() == MCBinaryExpr::Div || binary.getOpcode() == MCBinaryExpr::Mod;
    if (divides && absolute(*binary.getRHS()) == -1 && absolute(*binary.getLHS()) == INT64_MIN)
      sources_.abandon("the division overflows 64 bits", at_);
  }

  Sources& sources_;
  const char* at_ = nullptr;
  u64 depth_ = 0;
  u64 steps_ = 0;
  u64 last_step_ = 0;
};

Expressions::Expressions(llvm::MCAsmParser& parser, llvm::MCTargetAsmParser& amdgpu,
                         Sources& sources)
    : parser_(parser),
      context_(parser.getContext()),
      amdgpu_(amdgpu),
      sources_(sources),
      walker_(std::make_unique<Walker>(context_, sources)) {}

Expressions::~Expressions() = default;

std::optional<i64> Expressions::constant(std::string_view name) {
  if (name.starts_with('.')) publish_registers();
  const auto found = context_.getSymbols().find(name);
  if (found == context_.getSymbols().end()) return std::nullopt;
  const llvm::MCSymbol* symbol = found->second.Symbol;
  if (symbol == nullptr || !symbol->isVariable()) return std::nullopt;
  const auto* number = llvm::dyn_cast<MCConstantExpr>(symbol->getVariableValue());
  return number != nullptr ? std::optional(number->getValue()) : std::nullopt;
}

bool Expressions::defines(std::string_view name) {
  const llvm::MCSymbol* symbol = context_.lookupSymbol(name);
  return symbol != nullptr && (symbol->isVariable() || symbol->isDefined());
}

Evaluated Expressions::expression(std::string_view& text, bool stop_at_bar) {
  // Most often it is a branch's label.
  if (const std::string_view name = word_at(text.begin());
      is_name(name) && ends_statement(skip_blanks(name.end()))) {
    if (const llvm::MCSymbol* symbol = context_.getOrCreateSymbol(name); !symbol->isVariable()) {
      text.remove_prefix(name.size());
      return defer(llvm::MCSymbolRefExpr::create(symbol, context_, loc(name.begin())));
    }
  }
  publish_registers();
  sources_.resume(text.begin());
  const MCExpr* result = nullptr;
  llvm::SMLoc end;
  if (stop_at_bar ? parse_term(result, end) : parser_.parseExpression(result, end)) {
    // The lexer's own errors are not in the queue until it moves on.
    if (!parser_.hasPendingError())
      parser_.Error(parser_.getLexer().getErrLoc(), parser_.getLexer().getErr());
    const auto problem = ErrorQueue::of(parser_).front();
    parser_.clearPendingErrors();
    const char* at = problem.Loc.isValid() ? problem.Loc.getPointer() : text.data();
    throw SyntaxError(problem.Msg == "unknown token in expression"
                          ? "expected a register, a number or an expression"
                          : std::string(problem.Msg),
                      {at, 1});
  }
  const char* next = parser_.getTok().getLoc().getPointer();
  while (next[-1] == ' ' || next[-1] == '\t') --next;
  text.remove_prefix(std::min<std::size_t>(next - text.data(), text.size()));
  if (const std::optional<i64> value = absolute(*result)) return {.value = *value};
  return defer(result);
}

Evaluated Expressions::defer(const MCExpr* expression) {
  pending_.push_back(expression);
  return {.known = false, .value = static_cast<i64>(pending_.size() - 1)};
}

void Expressions::warn(const std::string& message, std::string_view where) {
  sources_.report(Severity::warning, message, where);
}

std::optional<i64> Expressions::quick_value(const char*& at) try {
  TextCursor cursor(sources_.from(at), *this);
  const std::optional<i64> value = cursor.take_constant();
  at = cursor.position();
  return value;
} catch (const SyntaxError&) {
  return std::nullopt;  // LLVM reports it.
}

bool Expressions::assign(std::string_view name, i64 value) {
  if (name.starts_with('.')) publish_registers();
  llvm::MCSymbol* symbol = context_.getOrCreateSymbol(name);
  if (symbol->isRedefinable()) {
    symbol = context_.cloneSymbol(*symbol);  // Earlier uses keep the earlier value.
  } else if (symbol->isVariable() || symbol->isDefined() || symbol->isCommon()) {
    return false;
  }
  symbol->setRedefinable(true);
  parser_.getStreamer().emitAssignment(symbol, MCConstantExpr::create(value, context_));
  return true;
}

void Expressions::define(std::string_view name, i64 value) {
  llvm::MCSymbol* symbol = context_.getOrCreateSymbol(name);
  symbol->setVariableValue(MCConstantExpr::create(value, context_));
  symbol->setRedefinable(true);
}

void Expressions::publish_registers() {
  constexpr std::array<std::string_view, 2> names{".amdgcn.next_free_vgpr",
                                                  ".amdgcn.next_free_sgpr"};
  for (u32 file = 0; file < names.size(); ++file) {
    const u32 count = std::exchange(unpublished_[file], 0);
    llvm::MCSymbol* symbol = count != 0 ? context_.lookupSymbol(names[file]) : nullptr;
    if (symbol != nullptr && symbol->isVariable() && absolute(*symbol->getVariableValue()) < count)
      symbol->setVariableValue(MCConstantExpr::create(count, context_));
  }
}

/// Reads the arguments once to check them, then leaves them for LLVM.
bool Expressions::check_function_call() {
  const AsmToken name = parser_.getTok();
  const char* start = name.getLoc().getPointer();
  const auto* function = std::ranges::find(fixed_arity, std::string_view(name.getString()),
                                           &std::pair<std::string_view, u32>::first);
  if (function == fixed_arity.end() || *skip_blanks(name.getString().end()) != '(' ||
      (calls_checked_to_ != nullptr && start < calls_checked_to_))
    return false;

  sources_.enter(start);
  const u32 terms = terms_;
  parser_.Lex();
  u32 count = 0;
  const MCExpr* argument = nullptr;
  do {
    parser_.Lex();
    if (parser_.parseExpression(argument)) return true;
    ++count;
  } while (parser_.getTok().is(AsmToken::Comma));
  if (count != function->second) {
    return parser_.Error(name.getLoc(),
                         fmt::format("{} takes {} arguments", function->first, function->second));
  }
  if (function->first == "alignto" && absolute(*argument) == 0)
    return parser_.Error(name.getLoc(), "alignto cannot align to 0");
  calls_checked_to_ = parser_.getTok().getLoc().getPointer();
  terms_ = terms;
  sources_.resume(start);
  return false;
}

bool Expressions::parse_factor(const MCExpr*& factor, llvm::SMLoc& end) {
  const char* at = parser_.getTok().getLoc().getPointer();
  // LLVM recurses on unary operators without coming back here.
  u32 nesting = 1;
  for (const char* next = at; *next != 0 && std::strchr("+-~!", *next) != nullptr; ++nesting)
    next = skip_blanks(next + 1);
  if (depth_ + nesting > limits::parentheses) {
    sources_.abandon(
        fmt::format("the expression nests deeper than the limit of {}", limits::parentheses), at);
  }
  if (++terms_ > limits::expression_terms) {
    sources_.abandon(
        fmt::format("the expression has more than the limit of {} terms", limits::expression_terms),
        at);
  }
  depth_ += nesting;
  const bool failed = (parser_.getTok().is(AsmToken::Identifier) && check_function_call()) ||
                      amdgpu_.parsePrimaryExpr(factor, end);
  depth_ -= nesting;
  if (depth_ == 0) calls_checked_to_ = nullptr;
  return failed;
}

bool Expressions::parse_term(const MCExpr*& term, llvm::SMLoc& end) {
  const llvm::SMLoc start = parser_.getTok().getLoc();
  const char* at = start.getPointer();
  if (depth_ == 0 && sources_.current().contains(at) &&
      starts_expression(sources_.current().text(), at)) {
    if (const std::optional<i64> value = quick_value(at)) {
      term = MCConstantExpr::create(*value, context_);
      end = loc(at);
      sources_.resume(at);
      return false;
    }
  }
  bool failed = parse_factor(term, end);
  // Products are read here so that a division is seen before LLVM carries it out.
  while (!failed) {
    const std::optional<MCBinaryExpr::Opcode> opcode = product_operator(parser_.getTok().getKind());
    if (!opcode) break;
    parser_.Lex();
    const MCExpr* factor = nullptr;
    failed = parse_factor(factor, end);
    if (!failed) term = MCBinaryExpr::create(*opcode, term, factor, context_, start);
  }
  const char next = *parser_.getTok().getLoc().getPointer();
  const bool goes_on = !failed && next != 0 && std::strchr("+-|&^!<>=", next) != nullptr;
  if (depth_ == 0 && !goes_on) terms_ = 0;
  if (!failed && !llvm::isa<MCConstantExpr>(term)) vet(*term, start.getPointer());
  return failed;
}

void Expressions::vet(const MCExpr& expression, const char* at) { walker_->start(expression, at); }

std::optional<i64> Expressions::peek_operand() {
  const char* start = parser_.getTok().getLoc().getPointer();
  if (parser_.getTok().is(AsmToken::EndOfStatement) || parser_.getTok().is(AsmToken::String))
    return std::nullopt;
  const MCExpr* operand = nullptr;
  i64 value = 0;
  const bool known = !parser_.parseExpression(operand) &&
                     operand->evaluateAsAbsolute(value, parser_.getStreamer().getAssemblerPtr());
  parser_.clearPendingErrors();
  sources_.resume(start);
  return known ? std::optional(value) : std::nullopt;
}

}  // namespace rasm::assembler
