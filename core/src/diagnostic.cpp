#include "rasm/core/diagnostic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace rasm {
namespace {

std::string_view label(Severity severity) {
  constexpr std::array<std::string_view, 3> labels{"error", "warning", "note"};
  return labels.at(static_cast<std::size_t>(severity));
}

std::string prefix(const Location& location) {
  if (location.file.empty()) return "rasm";
  if (location.line == 0) return location.file;
  if (location.column == 0) return fmt::format("{}:{}", location.file, location.line);
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

std::string underline(const Location& location) {
  std::string marks;
  for (const char c : std::string_view(location.text).substr(0, location.column - 1)) {
    const bool continues_character = (c & 0xc0) == 0x80;
    if (!continues_character) marks += c == '\t' ? '\t' : ' ';
  }
  return marks + '^' + std::string(std::max(location.width, 1U) - 1, '~') + '\n';
}

std::string join(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += to_string(diagnostic);
  if (!text.empty()) text.pop_back();
  return text;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool same =
          std::tolower(static_cast<u8>(c)) == std::tolower(static_cast<u8>(to[i - 1]));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[i] + 1, row[i - 1] + 1});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

std::string to_string(const Diagnostic& diagnostic) {
  const Location& location = diagnostic.location;
  std::string text =
      fmt::format("{}: {}: {}\n", prefix(location), label(diagnostic.severity), diagnostic.message);
  if (!location.text.empty()) {
    text += location.text + '\n';
    if (location.column != 0) text += underline(location);
  }
  for (const Diagnostic& note : diagnostic.notes) text += to_string(note);
  return text;
}

Error::Error(const std::string& message)
    : std::runtime_error(message), diagnostics_{{.message = message}} {}

Error::Error(Diagnostic diagnostic) : Error(std::vector{std::move(diagnostic)}) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(join(diagnostics)), diagnostics_(std::move(diagnostics)) {}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t most = 3;
  std::size_t best = std::max<std::size_t>(2, word.size() / 3);
  std::vector<std::string_view> nearest;
  for (const std::string_view candidate : candidates) {
    if (word.size() > candidate.size() + best || candidate.size() > word.size() + best) continue;
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < best) nearest.clear();
    best = std::min(best, distance);
    if (distance == best && nearest.size() < most) nearest.push_back(candidate);
  }
  if (nearest.empty()) return "";
  const std::string_view last = nearest.back();
  nearest.pop_back();
  return fmt::format("; did you mean {}{}{}?", fmt::join(nearest, ", "),
                     nearest.empty() ? "" : " or ", last);
}

}  // namespace rasm
