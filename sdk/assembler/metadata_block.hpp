// Turns the YAML of `.amdgpu_metadata` into a note, and says where and why if it cannot.
#pragma once

#include "sources.hpp"

namespace rasm::assembler {

/// Reads up to and including `.end_amdgpu_metadata`, and gives the note's MessagePack. `at` is the
/// opening directive. After an error, which is reported, it gives nothing.
std::optional<std::string> read_metadata_block(llvm::MCAsmParser& parser, Sources& sources,
                                               const char* at);

}  // namespace rasm::assembler
