// The host's half of hostcalls, by which a kernel's `printf` and `assert` reach the process.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "rasm/emulator/device_memory.hpp"

namespace rasm::hip {

class Hostcalls {
 public:
  /// `waves` is the most that can run at once.
  Hostcalls(DeviceMemory& memory, u64 waves) : memory_(&memory), waves_(waves) {}

  /// The address of the buffer that kernels are given, which is made at first use.
  u64 buffer();
  /// Answers every request that waves have left.
  void serve();
  /// Forgets what faulted waves have left unfinished.
  void reset();
  /// Whether a kernel has written to standard error since this was last asked, as `assert` does.
  bool take_complaint() { return complained_.exchange(false); }

 private:
  void continue_message(std::span<u64, 8> slot);

  DeviceMemory* memory_;
  u64 waves_;
  std::mutex mutex_;
  const Allocation* buffer_ = nullptr;
  u64 packets_ = 0;
  std::map<u64, std::vector<u64>> messages_;
  u64 next_message_ = 0;
  std::atomic<bool> complained_ = false;
};

}  // namespace rasm::hip
