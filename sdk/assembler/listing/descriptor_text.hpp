// Writes a kernel descriptor as directives, or as data where they cannot say all of it.
#pragma once

#include "outline.hpp"
#include "page.hpp"

namespace rasm::listing {

/// Whether `.amdhsa_kernel` gives the same bytes, and defines the descriptor's symbol.
bool fits_directives(const KernelOutline& kernel, const Target& target);

void write_descriptor_directives(const KernelOutline& kernel, const Target& target, Page& page);

/// `label` is at the descriptor, and `entry` at the kernel's first instruction, if anything is.
void write_descriptor_data(const KernelOutline& kernel, const Target& target,
                           std::string_view label, const std::optional<std::string>& entry,
                           Page& page);

}  // namespace rasm::listing
