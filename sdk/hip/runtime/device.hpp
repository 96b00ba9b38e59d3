// The emulated devices: their memory, the order among their streams, and their faults.
#pragma once

#include <deque>

#include "calls.hpp"
#include "hostcall.hpp"
#include "rasm/core/target.hpp"
#include "stream.hpp"

namespace rasm::hip {

class Device {
 public:
  static constexpr u32 default_stack_bytes = 8192;

  Device(const Target& processor, int number, u32 count);

  /// The host's memory, which each device claims as its own.
  static u64 total_bytes();
  /// Major and minor, as the processor's name has them: 9 and 4 for gfx942.
  std::pair<int, int> version() const;
  /// What HIP counts: compute units, or the pairs of them that share workgroups.
  u32 multiprocessors() const;

  std::shared_ptr<Stream> make_stream(unsigned stream_flags, int priority = 0);
  const std::shared_ptr<Stream>& null_stream() const { return null_stream_; }
  /// Queues a command behind what HIP orders before it: the null stream and the blocking streams
  /// wait for each other.
  Point submit(Stream& stream, Command command);
  bool finished(Stream& stream);
  /// Takes no lock, so it is for a process with one thread.
  bool busy() const;
  /// Waits for all that its streams hold now.
  void drain();

  /// Fails the call if a kernel has faulted. That holds until the device is reset.
  void check() const { require(fault == hipSuccess, fault); }

  const Target& target;
  const int index;
  DeviceMemory memory;
  Hostcalls hostcalls;
  std::mutex cooperative_launch;
  std::atomic<hipError_t> fault = hipSuccess;
  std::atomic<unsigned> flags = 0;
  std::atomic<u32> stack_bytes = default_stack_bytes;

 private:
  std::vector<Point> predecessors(const Stream& stream) const;

  std::mutex mutex_;
  std::vector<std::weak_ptr<Stream>> streams_;  ///< A destroyed one lives until its work is done.
  std::shared_ptr<Stream> null_stream_;
};

/// Fails the call outside `rasm exec`.
std::deque<Device>& all_devices();
Device& device_at(int index);
inline Device& current_device() { return device_at(caller.device); }
void drain_devices();

/// Set once anything could write memory while a kernel runs: the host, or a second stream.
inline std::atomic<bool> memory_is_shared = false;

struct Streams : Handles<hipStream_t, Stream> {
  Streams() : Handles(hipErrorContextIsDestroyed) {}
};

std::shared_ptr<Stream> stream_at(hipStream_t handle);

/// Queues work, and returns at once.
Point enqueue(Stream& stream, Command command);
/// Queues work and waits for it. Fails the call if the device has faulted by then.
void complete(Stream& stream, Command command = {});

}  // namespace rasm::hip
