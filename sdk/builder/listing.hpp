// A finished kernel as assembly, with the names of its values in comments.
#pragma once

#include "builder/kernel_draft.hpp"

namespace rasm::builder {

struct Listing {
  std::string text;          ///< The code and the descriptor.
  std::vector<u32> sources;  ///< For each line, the `Step::source` that it stems from.
};

Listing make_listing(KernelDraft& kernel);

}  // namespace rasm::builder
