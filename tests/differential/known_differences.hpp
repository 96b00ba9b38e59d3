// Where rasm differs from LLVM on purpose. docs/syntax.md lists the same cases for users.
#pragma once

#include "llvm_codec.hpp"
#include "statement_maker.hpp"

namespace rasm::testing {

/// A statement that the two assemblers treated differently.
struct Difference {
  const Target* target;

  Statement statement;
  Assembled ours;
  Assembled theirs;
};

bool is_known_difference(const Difference& difference);
bool is_known_misprint(std::string_view theirs, std::string_view ours);

/// LLVM's printer has no case for an SDWA select of 7, or an unused mode of 3.
bool crashes_llvm_printer(std::span<const u32> words);

std::string with_single_spaces(std::string text);

}  // namespace rasm::testing
