// Writes one section of a listing: its labels, instructions, descriptors and data.
#pragma once

#include "outline.hpp"
#include "page.hpp"
#include "rasm/assembler/disassembler.hpp"

namespace rasm::listing {

/// `wave_size` is the one that the assembler has reached, before and after.
void write_section(const Outline& outline, u32 index, const ListingOptions& options, u32& wave_size,
                   Page& page);

/// Directives for a symbol's binding, visibility and type.
void write_attributes(const Label& label, Page& page, bool with_visibility = true);

void write_bytes(std::span<const std::byte> bytes, Page& page);

}  // namespace rasm::listing
