// Short ways for tests to assemble.
#pragma once

#include <gmock/gmock.h>

#include "../../code_object/tests/llvm_tools.hpp"
#include "rasm/assembler/disassembler.hpp"

namespace rasm::testing {

using ::testing::HasSubstr;
using ::testing::Not;

inline std::string messages(const Assembly& assembly) {
  std::string text;
  for (const Diagnostic& diagnostic : assembly.diagnostics) text += to_string(diagnostic);
  return text;
}

/// Throws `Error` for any error.
inline Bytes assembled(std::string text, const AssemblerOptions& options = {.arch = "gfx942"}) {
  Assembly assembly = assemble(std::move(text), options);
  if (!assembly.ok()) throw Error(assembly.diagnostics);
  return std::move(assembly.bytes);
}

inline Bytes relocatable(std::string text, std::string arch = "gfx942") {
  return assembled(std::move(text),
                   {.arch = std::move(arch), .output = AssemblerOptions::Output::relocatable});
}

inline std::string errors_of(std::string text, std::string arch = "gfx942") {
  const Assembly assembly =
      assemble(std::move(text), {.arch = std::move(arch), .file_name = "t.s"});
  EXPECT_FALSE(assembly.ok());
  EXPECT_TRUE(assembly.bytes.empty());
  return messages(assembly);
}

/// A kernel `k` around some code, with 8 vector registers and 8 accumulators on gfx942.
inline std::string kernel_around(std::string_view code) {
  return fmt::format(
      ".p2align 8\n.globl k\n.type k,@function\nk:\n{}\ns_endpgm\n.rodata\n.p2align 6\n"
      ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 16\n"
      ".amdhsa_accum_offset 8\n.end_amdhsa_kernel\n",
      code);
}

/// Calls, globals, constant tables, LDS, scratch, loops and two kernels.
inline constexpr std::string_view varied_kernels = R"(
constant int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
global int total;
global int* global where = &total;
__attribute__((visibility("default"))) extern global int outside;
__attribute__((noinline)) static float blend(float a, float b) { return a * b + 0.1f / b; }
kernel void reduce(global float* data, int count) {
  local float tile[64];
  const int id = __builtin_amdgcn_workitem_id_x();
  float spill[40];
  for (int i = 0; i < 40; ++i) spill[i] = data[i * count];
  tile[id] = spill[count % 40];
  __builtin_amdgcn_s_barrier();
  for (int i = 0; i < count; ++i) data[id] = blend(data[id], tile[i & 63]);
}
kernel void tally(global long* out, double scale) {
  *out = table[*out & 7] * scale + *where + outside;
}
)";

}  // namespace rasm::testing
