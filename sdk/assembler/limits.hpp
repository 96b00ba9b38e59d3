// Bounds on what one source may ask for. Past them LLVM would hang, crash or use up the memory.
#pragma once

#include "rasm/core/types.hpp"

namespace rasm::assembler::limits {

inline constexpr u64 diagnostics = 1000;
inline constexpr u64 notes = 12;  ///< For one diagnostic.
inline constexpr u64 include_depth = 64;
inline constexpr u64 includes = 1 << 16;
inline constexpr u64 file_bytes = u64{1} << 31;
inline constexpr u64 macro_depth = 256;
inline constexpr u64 expansions = 1 << 21;  ///< And one for each 8 bytes of source.
inline constexpr u64 expanded_bytes = 1 << 29;
inline constexpr u64 macro_line_bytes = 1 << 16;
inline constexpr u64 output_bytes = 1 << 30;
inline constexpr u64 alignment = 1 << 24;
inline constexpr u64 debug_file_number = 1 << 20;
inline constexpr u64 expression_terms = 2000;  ///< Also its depth, through symbols.
inline constexpr u64 parentheses = 200;
inline constexpr u64 evaluation_steps = 1 << 22;  ///< For one expression, through symbols.
inline constexpr u64 all_evaluation_steps = 1 << 28;
inline constexpr u64 metadata_depth = 30;

}  // namespace rasm::assembler::limits
