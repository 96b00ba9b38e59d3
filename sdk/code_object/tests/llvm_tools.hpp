// Code objects made by LLVM's tools, as an independent answer.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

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

/// Every loaded section is at the same address, with the same bytes.
inline void expect_same_image(std::span<const std::byte> ours, std::span<const std::byte> theirs) {
  const elf::File our_file = elf::read(ours);
  const elf::File their_file = elf::read(theirs);
  EXPECT_EQ(our_file.flags, their_file.flags);
  EXPECT_EQ(our_file.abi_version, their_file.abi_version);
  EXPECT_EQ(our_file.segments.size(), their_file.segments.size());
  for (const elf::Section& expected : their_file.sections) {
    if (!expected.loaded()) continue;
    const elf::Section* section = our_file.find_section(expected.name);
    ASSERT_NE(section, nullptr) << expected.name;
    EXPECT_EQ(section->address, expected.address) << expected.name;
    EXPECT_EQ(section->size, expected.size) << expected.name;
    EXPECT_TRUE(as_text(section->bytes) == as_text(expected.bytes)) << expected.name;
  }
}

}  // namespace rasm::testing
