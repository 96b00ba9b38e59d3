// Holds a kernel's code and metadata against its descriptor.
#pragma once

#include "listing.hpp"

namespace rasm::analysis {

struct Excess {
  std::string_view check;
  u64 address = 0;
  std::string message;
  std::string advice = {};
  Severity severity = Severity::error;
};

/// For each register file, and for LDS, the instruction that goes farthest past what is allocated.
std::vector<Excess> find_excesses(const Kernel& kernel, const Listing& listing,
                                  const FlowGraph& graph, const Analysis& analysis,
                                  std::optional<u32> dynamic_lds);

std::vector<Excess> find_disagreements(const Kernel& kernel);

/// What would keep a runtime from finding the kernel, or a GPU from starting at its entry.
std::vector<Excess> find_misplacements(const CodeObject& code, const Kernel& kernel);

}  // namespace rasm::analysis
