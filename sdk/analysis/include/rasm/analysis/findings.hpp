// What checks report: a message at a place in a code object, which a user may waive.
#pragma once

#include "rasm/core/diagnostic.hpp"

namespace rasm {

class CodeObject;

/// Where an address of the image is: a source line if one is known, else a symbol and an offset
/// after `name`. Where there is no source text, the instruction stands in for it.
Location locate(const CodeObject& code, std::string_view name, u64 address);

class Waivers {
 public:
  /// `CHECK@PLACE`, where the place is a line number, or how a message's own place ends:
  /// `gemm.s:88` or `gemm+0x1a4`. Throws `Error`.
  void add(std::string_view waiver);

  /// A line also waives a check itself, with `rasm: allow(CHECK)` in a comment.
  bool cover(std::string_view check, const Location& place) const;

 private:
  std::vector<std::pair<std::string, std::string>> places_by_check_;
};

struct Finding {
  std::string_view check;
  u64 address = 0;        ///< In the image.
  Diagnostic diagnostic;  ///< Its message ends with the check's name.
  /// Instructions to put in at `statement` that would cure it, if any would.
  std::vector<std::string> cure;
  Location statement;
};

/// A SARIF 2.1.0 log of one run.
std::string to_sarif(std::span<const Finding> findings);

}  // namespace rasm
