// From an instruction to its text.
#pragma once

#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

inline constexpr auto form_suffixes = std::to_array<std::string_view>(
    {"", "_e32", "_e64", "_sdwa", "_dpp", "_dpp", "_e64_dpp", "_e64_dpp", "", ""});

constexpr std::string_view suffix_of(Form form) { return form_suffixes[static_cast<u8>(form)]; }

/// What `Codec::print` does.
void print_instruction(const Dialect& dialect, const Instruction& instruction,
                       const PrintOptions& options, std::string& text);

/// For a message; without its flags.
std::string describe_operand(const Dialect& dialect, const Operand& operand);

}  // namespace rasm::amdgpu
