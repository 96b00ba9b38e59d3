// What `rasm exec` tells the runtime in each process that it starts, and what they tell it back.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include "rasm/core/types.hpp"

namespace rasm::hip {

inline constexpr u32 most_devices = 16;

/// Where the stand-in libraries and the compiler's headers are.
std::filesystem::path own_folder();

/// The environment variable for `arch`, `devices`, `tally` or one of `Watch::settings()`.
std::string variable_for(std::string_view setting);

/// In memory that the processes share, so that it holds however they end.
struct Tally {
  std::atomic<bool> failed;    ///< There was a finding or a fault.
  std::atomic<u32> launchers;  ///< Processes that launched a kernel.
  std::atomic<u32> reporters;  ///< Those of them that got to write their reports.

  /// For the rest of the process's life. Throws `Error`.
  static Tally& map(const std::string& path);
};

}  // namespace rasm::hip
