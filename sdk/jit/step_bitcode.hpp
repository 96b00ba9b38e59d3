// Finds a handler's bitcode, from a record that the build puts just before its first instruction.
// So there is no table to register or relocate, and any plugin's handlers can have one.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "rasm/core/micro_op.hpp"

namespace rasm::jit {

struct StepPrefix {
  /// The low byte is 0 for the handler itself, and 1 for its slice function.
  static constexpr u64 magic = 0x7261'736d'6263'3100;

  u64 tag;
  i32 distance;  ///< From the handler to a module that defines one function.
  u32 size;
};

struct StepBitcode {
  std::string_view bytes;
  bool sliced;
};

inline std::optional<StepBitcode> bitcode_of(MicroOp::Handler handler) {
  const auto* code = reinterpret_cast<const char*>(handler);
  StepPrefix prefix;
  std::memcpy(&prefix, code - sizeof prefix, sizeof prefix);
  if ((prefix.tag & ~u64{1}) != StepPrefix::magic) return {};
  return StepBitcode{{code + prefix.distance, prefix.size}, prefix.tag != StepPrefix::magic};
}

}  // namespace rasm::jit
