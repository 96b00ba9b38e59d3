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

/// Decimal, or with a prefix as in C. Throws a `UsageError` that names `what`.
i64 parse_integer(const std::string& text, std::string_view what);

}  // namespace rasm::cli
