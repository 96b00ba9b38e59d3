// Reads the words within a TOML string. A mistake fails at `where`.
#pragma once

#include <string_view>
#include <vector>

#include "node.hpp"

namespace rasm::tables {

/// The pieces of `text` between separators, trimmed, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator = ' ');

std::size_t position_of(std::string_view word, std::span<const std::string_view> choices,
                        const Node& where);

u32 number_in(std::string_view digits, const Node& where);

}  // namespace rasm::tables
