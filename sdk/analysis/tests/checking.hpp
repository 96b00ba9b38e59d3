// Checks a piece of assembly.
#pragma once

#include <gmock/gmock.h>

#include "rasm/analysis/check.hpp"
#include "rasm/assembler/assembler.hpp"

namespace rasm::testing {

/// The file is named `k.s`.
inline CodeObject assembled(std::string_view target, std::string_view text) {
  return assemble(std::string(text),
                  {.arch = std::string(target), .file_name = "k.s", .source_map = true})
      .code_object();
}

inline std::string text_of(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += to_string(finding.diagnostic);
  return text;
}

inline std::string report(std::string_view target, std::string_view text,
                          const CheckOptions& options = {}) {
  return text_of(check(assembled(target, text), options));
}

/// The lines with `; !` in them, and no others, have findings.
inline void expect_marked_findings(std::string_view target, std::string_view text,
                                   const CheckOptions& options = {}) {
  std::vector<u32> marked;
  for (std::size_t at = 0; (at = text.find("; !", at)) != std::string_view::npos; ++at)
    marked.push_back(1 + std::ranges::count(text.substr(0, at), '\n'));
  const std::vector<Finding> findings = check(assembled(target, text), options);
  std::vector<u32> found(findings.size());
  std::ranges::transform(findings, found.begin(),
                         [](const Finding& finding) { return finding.diagnostic.location.line; });
  EXPECT_EQ(found, marked) << target << ":\n" << text << '\n' << text_of(findings);
}

}  // namespace rasm::testing
