// LLVM's disassembler, for the graphics formats that plugins leave to it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "rasm/core/target.hpp"

namespace rasm::listing {

class GraphicsPrinter {
 public:
  explicit GraphicsPrinter(const Target& target);
  GraphicsPrinter(const GraphicsPrinter&) = delete;
  GraphicsPrinter& operator=(const GraphicsPrinter&) = delete;
  ~GraphicsPrinter();

  /// Empty unless LLVM reads the words as one instruction, and assembles its text to them again.
  std::optional<std::string> print(std::span<const u32> words) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rasm::listing
