#include "assembler/portable/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace rasm::assembler {

std::string_view leading_word(std::string_view text) {
  const auto* end = std::ranges::find_if_not(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '$';
  });
  return {text.begin(), end};
}

u32 choice_of(std::string_view word, std::span<const std::string_view> choices,
              std::string_view what) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return static_cast<u32>(found - choices.begin());
  std::string all;
  for (const std::string_view choice : choices) all.append(all.empty() ? "" : ", ").append(choice);
  throw SyntaxError(fmt::format("expected {}: one of {}", what, all), word);
}

Type type_named(std::string_view word) {
  constexpr std::array<std::string_view, 4> plain_bits{"b8", "b16", "b32", "b64"};
  constexpr std::array their_types{Type::u8, Type::u16, Type::u32, Type::u64};
  if (const auto* found = std::ranges::find(plain_bits, word); found != plain_bits.end())
    return their_types[found - plain_bits.begin()];
  return static_cast<Type>(choice_of(word, type_names, "a type"));
}

std::string_view& Reader::rest() {
  for (;;) {
    text_->remove_prefix(std::min(text_->find_first_not_of(" \t\r"), text_->size()));
    const std::size_t end =
        text_->starts_with("/*") ? text_->find("*/", 2) : std::string_view::npos;
    if (end == std::string_view::npos) return *text_;
    text_->remove_prefix(end + 2);
  }
}

bool Reader::at_end() {
  const std::string_view text = rest();
  return text.empty() || text[0] == '\n' || text[0] == '\0' || text[0] == ';' ||
         text.starts_with("//");
}

bool Reader::take(char punctuation) {
  if (!rest().starts_with(punctuation)) return false;
  text_->remove_prefix(1);
  return true;
}

void Reader::expect(char punctuation) {
  if (!take(punctuation))
    throw SyntaxError(fmt::format("expected '{}'", punctuation), text_->substr(0, 1));
}

void Reader::expect_end() {
  if (!at_end()) throw SyntaxError("expected the end of the statement", text_->substr(0, 1));
}

std::string_view Reader::name(std::string_view what) {
  const std::string_view word = leading_word(rest());
  if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0)
    throw SyntaxError(fmt::format("expected {}", what), text_->substr(0, 1));
  text_->remove_prefix(word.size());
  return word;
}

i64 Reader::number(std::string_view what, i64 lowest, i64 highest) {
  if (at_end()) throw SyntaxError(fmt::format("expected {}", what), text_->substr(0, 1));
  const std::string_view start = *text_;
  const bool is_real = real().has_value();
  const Evaluated result = is_real ? Evaluated{} : scope_->expression(*text_, false);
  const std::string_view written = start.substr(0, start.size() - text_->size());
  if (is_real) throw SyntaxError(fmt::format("{} must be an integer", what), written);
  if (!result.known)
    throw SyntaxError(fmt::format("{} must be known where it is written", what), written);
  if (result.value < lowest || result.value > highest)
    throw SyntaxError(
        fmt::format("{} must be from {} to {}, not {}", what, lowest, highest, result.value),
        written);
  return result.value;
}

std::optional<f64> Reader::real() {
  const std::string_view text = rest();
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  const std::size_t point = text.find_first_not_of("0123456789", first_digit);
  if (point == first_digit || point == std::string_view::npos ||
      (text[point] != '.' && text[point] != 'e'))
    return std::nullopt;
  f64 value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc{})
    throw SyntaxError("this number is beyond the range of f64", {text.begin(), end});
  text_->remove_prefix(static_cast<std::size_t>(end - text.begin()));
  return value;
}

std::optional<std::string_view> Reader::option() {
  const std::string_view start = rest();
  const std::string_view word = leading_word(start);
  text_->remove_prefix(word.size());
  if (!word.empty() && take('=') && !text_->starts_with('=')) return word;
  *text_ = start;
  return std::nullopt;
}

}  // namespace rasm::assembler
