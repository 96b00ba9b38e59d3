// How a target turns instructions into text and bytes, and back.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/instruction.hpp"

namespace rasm {

/// An expression's result: a number, or the scope's handle for something known only later.
struct Evaluated {
  bool known = true;
  i64 value = 0;
};

/// What surrounds a statement. Each `text` is the rest of the statement, and is advanced past
/// what was read. The defaults are those of a file with no symbols.
class Scope {
 public:
  virtual ~Scope() = default;

  /// The symbol's value if it is an absolute number now: the quick path for `.set` symbols.
  virtual std::optional<i64> constant(std::string_view name);
  virtual bool defines(std::string_view name);
  /// Reads an expression that the parser's own quick path does not. Throws `SyntaxError`.
  /// `stop_at_bar` is set inside `|...|`.
  virtual Evaluated expression(std::string_view& text, bool stop_at_bar);
  /// Reads a builder's value, `%name` or `%name[i:j]`. Throws `SyntaxError`.
  virtual Operand named_value(std::string_view& text);
  /// Whether any generation's spelling of a row is taken, as in portable assembly.
  virtual bool takes_row_names() { return false; }
  /// Reports a loss that LLVM also lets pass with a warning. By default it is a `SyntaxError`.
  virtual void warn(const std::string& message, std::string_view where);
};

/// A mistake in a statement. `where` views the offending part of the parsed text.
class SyntaxError : public Error {
 public:
  SyntaxError(const std::string& message, std::string_view where) : Error(message), where_(where) {}
  std::string_view where() const { return where_; }

 private:
  std::string_view where_;
};

/// Why no form of an instruction takes its operands.
struct Violation {
  std::string message;
  const Operand* operand = nullptr;
};

/// A place in an encoding that waits for an `OperandKind::expression`.
struct Fixup {
  enum class Kind : u8 { none, branch, literal32, literal64 };
  Kind kind = Kind::none;
  u8 offset = 0;  ///< In bytes from the start of the instruction.
  u32 expression = 0;
};

struct Encoding {
  std::array<u32, 6> storage{};
  u32 size = 0;  ///< In dwords.
  Fixup fixup;

  std::span<const u32> words() const { return {storage.data(), size}; }
};

enum class Reading : u8 {
  instruction,
  graphics,  ///< A format that is left to the container processor's codec in LLVM.
  invalid,
};

struct Decoded {
  Reading reading = Reading::invalid;
  u32 size = 1;  ///< In dwords.
};

struct PrintOptions {
  bool llvm_dialect = false;  ///< Leave out what only rasm reads: flipped bits and overrides.
  std::string_view label;     ///< Stands for a branch's offset or an expression, if not empty.
};

/// Stateless, and safe to share between threads.
class Codec {
 public:
  virtual ~Codec() = default;

  /// Reads the statement that `text` starts with, up to a newline, a comment or the end, and
  /// advances `text` to there. The result is resolved, unless it has unplaced registers.
  /// Throws `SyntaxError`. For `Reading::graphics` nothing is consumed.
  virtual Reading parse(std::string_view& text, Scope& scope, Instruction& instruction) const = 0;

  /// Appends the text, with no newline.
  virtual void print(const Instruction& instruction, const PrintOptions& options,
                     std::string& text) const = 0;

  /// Chooses the form where it is open, makes literals inline where they can be, fills in default
  /// modifiers and checks the operand rules.
  virtual std::optional<Violation> resolve(Instruction& instruction) const = 0;

  /// Takes a resolved or decoded instruction.
  virtual Encoding encode(const Instruction& instruction) const = 0;

  virtual Decoded decode(std::span<const u32> words, Instruction& instruction) const = 0;

  /// The opcode with this row name or spelling, if the target has it.
  virtual std::optional<Opcode> find(std::string_view name) const = 0;
  /// The row's name, which is the same on every target.
  virtual std::string_view name(Opcode opcode) const = 0;
  /// The target's own spelling, with no form suffix.
  virtual std::string_view mnemonic(Opcode opcode) const = 0;
  /// Every compute opcode of the target.
  virtual std::vector<Opcode> opcodes() const = 0;

  /// For a direct branch or call, the distance in bytes from its end to its destination.
  virtual std::optional<i64> branch_distance(const Instruction& instruction) const = 0;
};

std::string to_string(const Codec& codec, const Instruction& instruction);

}  // namespace rasm
