// The options that say how kernels are run and watched, whoever launches them.
#pragma once

#include "command.hpp"
#include "rasm/emulator/watch.hpp"

namespace rasm::cli {

/// Throws `UsageError`, which names the option.
u32 parse_count(std::string_view option, std::string_view text);

/// Throws `UsageError` if two of the outputs are one file, or one of them is an input.
void keep_apart(const Arguments& inputs, const Arguments& outputs);

/// An option for each of `Watch::settings()`.
class RunFlags {
 public:
  explicit RunFlags(Options& options);

  // After parsing.
  Watch::Values values() const;
  Watch watch() const;
  /// The files that the settings write.
  Arguments reports() const;

 private:
  Watch::Values texts_;
  std::map<std::string, bool> flags_;
  std::map<std::string, Arguments> lists_;
};

}  // namespace rasm::cli
