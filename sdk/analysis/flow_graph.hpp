// A list of instructions as basic blocks, and the analysis of every path through them.
#pragma once

#include "tracker.hpp"

namespace rasm::analysis {

class FlowGraph {
 public:
  struct Block {
    u32 first = 0;
    u32 end = 0;
    u32 destination = nowhere;  ///< The block that its last instruction may jump to.
  };

  /// `entries` are the positions at which a wave may start with nothing in flight.
  FlowGraph(std::span<const Instruction> code, std::span<const Jump> jumps,
            std::span<const u32> entries);

  std::span<const Instruction> code() const { return code_; }
  /// In the order of the code.
  std::span<const Block> blocks() const { return blocks_; }
  std::span<const u32> entries() const { return entries_; }

 private:
  std::span<const Instruction> code_;
  std::vector<Block> blocks_;
  std::vector<u32> entries_;
};

struct Analysis {
  /// What is known of a block once a wave can reach it.
  struct Visit {
    bool reached = false;
    bool falls_through = false;
    Banks banks = 0;  ///< At its start.
    u32 end = 0;      ///< Before the block's own end if the wave stops or leaves there.
  };

  Log log;  ///< In the order of the code.
  std::vector<Visit> visits;
};

/// Runs the tracker over each block until no block's state at entry changes, lowest block first, so
/// that a loop settles before the code after it is read. States only ever grow, and what a block
/// needs is what its last run found.
Analysis analyse(const Target& target, const FlowGraph& graph, const Policy& policy);

}  // namespace rasm::analysis
