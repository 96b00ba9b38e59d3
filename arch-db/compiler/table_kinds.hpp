// The kinds of table. Each becomes one C++ file that defines a function of `rasm::generated`.
#pragma once

#include <array>
#include <string>

#include "database.hpp"

namespace rasm::tables {

/// A capability's value for one processor.
i64 capability_value(const Node& capability, const Generation& generation,
                     const ProcessorRow& processor);

/// `text` as a C++ string literal.
std::string quoted(std::string_view text);

std::string compile_descriptor(const Database& database);
std::string compile_instructions(const Database& database);
std::string compile_processors(const Database& database);
std::string compile_symbols(const Database& database);
std::string compile_matrices(const Database& database);
std::string compile_scheduling(const Database& database);

struct TableKind {
  std::string_view name;
  std::string (*compile)(const Database&);
};

inline constexpr std::array table_kinds{
    TableKind{"descriptor", &compile_descriptor}, TableKind{"instructions", &compile_instructions},
    TableKind{"processors", &compile_processors}, TableKind{"symbols", &compile_symbols},
    TableKind{"matrices", &compile_matrices},     TableKind{"scheduling", &compile_scheduling},
};

}  // namespace rasm::tables
