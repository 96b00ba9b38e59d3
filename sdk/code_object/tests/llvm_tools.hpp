// Code objects made by LLVM's tools, as an independent answer.
#pragma once

#include <fmt/core.h>

#include "rasm/code_object/code_object.hpp"
#include "support/support.hpp"

namespace rasm::testing {

inline Bytes to_bytes(std::string_view text) {
  return {as_bytes(text).begin(), as_bytes(text).end()};
}

inline Bytes llvm_object(std::string_view processor, std::string_view source,
                         const std::vector<std::string>& flags = {}) {
  std::vector<std::string> command{llvm_tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa",
                                   "-filetype=obj", fmt::format("-mcpu={}", processor)};
  command.insert(command.end(), flags.begin(), flags.end());
  return to_bytes(output_of(command, source));
}

inline Bytes lld_shared(const Bytes& object) {
  const TemporaryFolder folder;
  return to_bytes(output_of(
      {llvm_tool("ld.lld"), "-shared", folder.write("in.o", as_text(object)), "-o", "-"}));
}

/// Assembly for OpenCL C.
inline std::string clang_assembly(std::string_view processor, std::string_view source,
                                  const std::vector<std::string>& flags = {}) {
  std::vector<std::string> command{llvm_tool("clang"),
                                   "--target=amdgcn-amd-amdhsa",
                                   fmt::format("-mcpu={}", processor),
                                   "-xcl",
                                   "-cl-std=CL2.0",
                                   "-cl-no-stdinc",
                                   "-nogpulib",
                                   "-O2",
                                   "-S",
                                   "-o-",
                                   "-"};
  command.insert(command.end(), flags.begin(), flags.end());
  return output_of(command, source);
}

}  // namespace rasm::testing
