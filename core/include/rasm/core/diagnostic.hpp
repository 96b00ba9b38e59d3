// Messages for users, as values and as the exception that carries them.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm {

enum class Severity : u8 { error, warning, note };

/// A place in a file. Lines and columns count from 1; 0 means unknown.
struct Location {
  std::string file;
  u32 line = 0;
  u32 column = 0;
  u32 width = 1;     ///< How many characters to underline.
  std::string text;  ///< The line to show under the message.
};

struct Diagnostic {
  Severity severity = Severity::error;
  std::string message;
  Location location;
  std::vector<Diagnostic> notes;
};

/// `file:line:column: error: message`, the line with a caret, then the notes. Ends in a newline.
std::string to_string(const Diagnostic& diagnostic);

/// Bad input or a kernel's fault. Anything else that rasm throws is a defect of its own.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);

  std::span<const Diagnostic> diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

/// "; did you mean a, b or c?" with the candidates nearest to `word`, or "" if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace rasm
