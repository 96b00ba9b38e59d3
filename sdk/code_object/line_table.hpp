// Source lines from a code object's DWARF.
#pragma once

#include "rasm/code_object/code_object.hpp"

namespace rasm {

/// Views `file`, which it reads when first asked. Damaged DWARF counts as none.
std::shared_ptr<const SourceMap> dwarf_source_map(const elf::File& file);

}  // namespace rasm
