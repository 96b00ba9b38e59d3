// What tests and benchmarks share: targets, scratch folders and other programs.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm::testing {

/// One processor of each generation.
inline constexpr std::array<std::string_view, 10> ten_targets{
    "gfx908",  "gfx90a",  "gfx942",  "gfx950",  "gfx1010",
    "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"};

/// Whether `RASM_LONG_TESTS` asks property tests for their long mode.
bool long_mode();

std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);
/// Such as `llvm_tool("llvm-mc")`, of the LLVM that rasm is built with.
std::string llvm_tool(std::string_view name);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }
  /// Gives the new file's path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  u64 peak_bytes = 0;
};

/// Runs a program to its end, with no shell.
Outcome run_program(const std::vector<std::string>& command, std::string_view input = "");
/// The same, giving its output. Throws `Error` unless it succeeds.
std::string output_of(const std::vector<std::string>& command, std::string_view input = "");
Outcome run_rasm(std::vector<std::string> arguments, std::string_view input = "");

}  // namespace rasm::testing
