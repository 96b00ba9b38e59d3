// The options that say how kernels are run and watched, whoever launches them.
#pragma once

#include "command.hpp"
#include "rasm/core/files.hpp"
#include "rasm/emulator/launch.hpp"
#include "rasm/emulator/statistics.hpp"

namespace rasm::cli {

/// Throws `UsageError`, which names the option.
u32 parse_count(std::string_view option, std::string_view text);

class WaiverFlags {
 public:
  explicit WaiverFlags(Options& options);
  Waivers get() const;

 private:
  Arguments places_;
};

class RunFlags {
 public:
  explicit RunFlags(Options& options);

  /// After parsing. Opens the report files, so that a bad path is known before the run.
  RunOptions run_options();
  void write_reports();

 private:
  WaiverFlags waivers_;
  std::string threads_;
  std::string checks_ = "all";
  std::string timeout_;
  std::string stats_path_;
  std::shared_ptr<Statistics> statistics_;
  std::optional<OutputFile> stats_file_;
};

}  // namespace rasm::cli
