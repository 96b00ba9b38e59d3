// A profile as a listing: each instruction of the functions that ran, with its labels and loops.
#pragma once

#include "rasm/emulator/statistics.hpp"

namespace rasm::report {

enum class Unit : u8 { vector, matrix, lds, memory, scalar_memory, scalar, branch, wait };

inline constexpr auto unit_names = std::to_array<std::string_view>(
    {"vector ALU", "matrix", "LDS", "vector memory", "scalar memory", "scalar ALU", "branches",
     "waits and barriers"});

struct Row {
  u64 address = 0;
  std::string function;  ///< That starts here, if any.
  std::string label;     ///< If a branch leads here.
  std::string text;
  std::optional<std::size_t> destination;  ///< The row of its branch.
  u32 loop_depth = 0;
  Location source;
  Unit unit = Unit::scalar;
  u64 possible_lanes = 0;  ///< Over the executions; 0 if EXEC does not choose them.
  Statistics::Counts counts;
};

/// In the order of their addresses.
std::vector<Row> rows_of(const Statistics::Profile& profile);

}  // namespace rasm::report
