// Opens a file of kernels.
#pragma once

#include "rasm/code_object/code_object.hpp"

namespace rasm {

struct LoadOptions {
  std::string arch;
  std::string kernel;
};

inline CodeObject load(const std::string& path, const LoadOptions& /*options*/ = {}) {
  const std::string file = read_file(path);
  return CodeObject(Bytes(as_bytes(file).begin(), as_bytes(file).end()));
}

}  // namespace rasm
