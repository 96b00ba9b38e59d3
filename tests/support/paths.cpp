#include "support/support.hpp"

namespace rasm::testing {

std::string source_path(std::string_view relative) {
  return RASM_SOURCE "/" + std::string(relative);
}

std::string build_path(std::string_view relative) { return RASM_BUILD "/" + std::string(relative); }

std::string llvm_tool(std::string_view name) { return RASM_LLVM_TOOLS "/" + std::string(name); }

}  // namespace rasm::testing
