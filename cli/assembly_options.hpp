// The options of every subcommand that reads assembly.
#pragma once

#include "command.hpp"
#include "rasm/assembler/assembler.hpp"

namespace rasm::cli {

/// Adds `-I`, `-D` and `--features`.
class AssemblyOptions {
 public:
  explicit AssemblyOptions(Options& options);

  /// Call after parsing. Throws `UsageError`.
  AssemblerOptions get() const;

 private:
  Arguments include_folders_;
  Arguments definitions_;
  Arguments features_;
};

/// Each item of some comma-separated lists.
Arguments split_lists(const Arguments& lists);

/// Throws `UsageError` if the two are one file.
void keep_input(const std::string& input, const std::string& output);

}  // namespace rasm::cli
