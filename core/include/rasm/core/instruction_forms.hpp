// An instruction's encodings, described for people.
#pragma once

#include <string>
#include <vector>

#include "rasm/core/instruction.hpp"

namespace rasm {

struct InstructionForm {
  struct Field {
    /// `first` counts from bit 0 of the instruction.
    struct Piece {
      u32 first = 0;
      u32 width = 0;
    };

    std::string name;
    std::vector<Piece> pieces;  ///< Low bits first. None for an operand that is not stored.
    std::string about;
  };

  std::string name;                   ///< Such as `VOP2 with DPP`.
  std::string mnemonic;               ///< With the form's suffix.
  std::vector<std::string> operands;  ///< The names of their fields, in text order.
  u32 bytes = 0;
  u32 literal_bytes = 0;  ///< Of the largest literal that can follow.
  std::vector<Field> fields;
};

/// A `Codec` that can describe its encodings derives from this too.
class FormGuide {
 public:
  virtual ~FormGuide() = default;

  /// Shortest first.
  virtual std::vector<InstructionForm> forms(Opcode opcode) const = 0;
};

}  // namespace rasm
