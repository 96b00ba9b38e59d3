// Where a language of more directives and pseudo-instructions joins the assembler.
#pragma once

#include <memory>

#include "rasm/code_object/metadata.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/target.hpp"

namespace rasm::assembler {

/// A place in the source. All text stays where it is until the assembly ends.
using Origin = const char*;

/// What the assembler does for an extension.
class Host {
 public:
  virtual ~Host() = default;

  virtual const Target& target() const = 0;
  /// The file's symbols and expressions.
  virtual Scope& scope() = 0;
  /// An absolute symbol, which stays out of the output and which the source may define again.
  virtual void define(std::string_view name, i64 value) = 0;

  /// Where a place in the current statement is written: for a macro, in its body.
  virtual Origin origin(const char* at) = 0;
  virtual void report(Severity severity, const std::string& message, std::string_view where) = 0;

  /// Assembles `text` right after the current directive. `origins` has one for each line, or none.
  /// Its comments are kept in text output.
  virtual void insert(std::string text, std::vector<Origin> origins) = 0;
  /// Goes into a metadata note at the end of the file.
  virtual void add_metadata(KernelMetadata kernel) = 0;
};

/// Sees statements after macros and conditions have been applied. Each `text` runs to the end of
/// its buffer, and is advanced past what was read; only a comment may be left on the line. An
/// `Error` or a `SyntaxError` is reported at the statement, and the assembly goes on.
class Extension {
 public:
  virtual ~Extension() = default;

  /// Is offered every directive but the conditions, `.set` and, unless it is capturing, data. False
  /// if it is not one of its own.
  virtual bool directive(std::string_view /*name*/, std::string_view& /*text*/) { return false; }

  /// While it is true, labels and instructions come here and not to the object file.
  virtual bool capturing() const { return false; }
  virtual void label(std::string_view /*name*/) {}
  /// `text` starts at the mnemonic.
  virtual void instruction(std::string_view& /*text*/) {}

  virtual void target_changed() {}
  virtual void end_of_file() {}
};

}  // namespace rasm::assembler
