// A program whose registers are placed, as instructions with their waits and as words.
#pragma once

#include "builder/program.hpp"
#include "rasm/analysis/schedule.hpp"

namespace rasm::builder {

struct MachineCode {
  std::vector<Instruction> instructions;  ///< Resolved, with registers numbered within their banks.
  std::vector<u32> steps;                 ///< Where each came from.
  std::vector<Jump> jumps;
  std::vector<Insertion> insertions;
  std::vector<u32> words;
};

/// `banked` says that some vector register is above v255.
MachineCode make_machine_code(Program& program, bool banked);

}  // namespace rasm::builder
