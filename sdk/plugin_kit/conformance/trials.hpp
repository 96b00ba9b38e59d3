// The tests behind the rules. Each adds to its trial's faults, or throws `Error` for the last one.
#pragma once

#include <fmt/format.h>

#include "rasm/conformance/rules.hpp"

namespace rasm::conformance {

template <class... Parts>
void add_fault(Trial& trial, fmt::format_string<Parts...> message, Parts&&... parts) {
  constexpr std::size_t most = 40;
  trial.faults.push_back(fmt::format(message, std::forward<Parts>(parts)...));
  if (trial.faults.size() == most) throw Error("there may be more");
}

void try_random_words(Trial& trial);
void try_every_variant(Trial& trial);
void try_cut_streams(Trial& trial);

void try_meanings(Trial& trial);
void try_capabilities(Trial& trial);

void try_memory_ops(Trial& trial);
void try_kernel_text(Trial& trial);

}  // namespace rasm::conformance
