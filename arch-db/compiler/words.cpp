#include "words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace rasm::tables {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    while (piece.starts_with(' ')) piece.remove_prefix(1);
    while (piece.ends_with(' ')) piece.remove_suffix(1);
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::size_t position_of(std::string_view word, std::span<const std::string_view> choices,
                        const Node& where) {
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end())
    where.fail(fmt::format("'{}' is not known here{}", word, did_you_mean(word, choices)));
  return static_cast<std::size_t>(found - choices.begin());
}

u32 number_in(std::string_view digits, const Node& where) {
  u32 number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end())
    where.fail(fmt::format("'{}' is not a number", digits));
  return number;
}

}  // namespace rasm::tables
