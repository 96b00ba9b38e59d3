// The functions of a code object, decoded into what the analysis takes.
#pragma once

#include "flow_graph.hpp"
#include "rasm/code_object/code_object.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::analysis {

/// From a kernel's or a function's entry to the next one.
struct Function {
  u64 address = 0;
  u64 bytes = 0;
  const Kernel* kernel = nullptr;
};

/// They cover all the code, in order.
std::vector<Function> functions_of(const CodeObject& code);

/// With the wave size of the kernel at or before this address.
const Target& target_at(const CodeObject& code, u64 address);

/// With no opcode if there is none that rasm can read.
Instruction instruction_at(const CodeObject& code, const Target& target, u64 address);

class Listing {
 public:
  /// What an instruction does, as far as that is known without following any path.
  struct Outline {
    u64 address = 0;
    u32 events = 0;
    u16 awaited = 0;  ///< A bit for each counter that it waits on.
    u8 memory = 0;
    Flow flow = Flow::next;
  };

  Listing(const CodeObject& code, const Function& function);

  const Target& target() const { return *target_; }
  std::span<const Instruction> code() const { return code_; }
  std::span<const Outline> outlines() const { return outlines_; }
  FlowGraph graph() const { return {code_, jumps_, entries_}; }

  /// Whether a wave may go on to code that no edge of the graph leads to, or that is not read.
  bool incomplete(const Analysis& analysis, const FlowGraph& graph) const;

 private:
  void decode(std::span<const u32> words, u64 address);
  std::optional<u64> destination_of(u32 position) const;
  std::optional<u64> computed_destination(u32 position) const;
  u32 position_of(u64 address) const;

  const Target* target_;
  std::vector<Instruction> code_;
  std::vector<Outline> outlines_;  ///< With one more, for the end.
  std::vector<Jump> jumps_;
  std::vector<u32> entries_;
  std::vector<u32> exits_;  ///< Where a wave leaves the graph, but does not end.
};

}  // namespace rasm::analysis
