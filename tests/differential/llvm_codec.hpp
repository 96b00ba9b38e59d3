// LLVM's own assembler and disassembler for single instructions, in this process.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rasm/core/target.hpp"

namespace rasm::testing {

/// What an assembler made of one line: words, or else an error.
struct Assembled {
  std::vector<u32> words;
  std::string error;
  bool relocated = false;
};

struct Disassembled {
  std::string text;
  u32 dwords = 0;
};

class LlvmCodec {
 public:
  explicit LlvmCodec(const Target& target);
  ~LlvmCodec();

  /// `prelude` comes before the lines, and holds no instruction.
  std::vector<Assembled> assemble(std::span<const std::string> lines,
                                  std::string_view prelude = "") const;
  std::optional<Disassembled> disassemble(std::span<const u32> words) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rasm::testing
