// A queue of work that runs in order, on a thread of its own or on one that waits for it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm::hip {

class Device;
class Stream;

/// The moment when a stream has finished its first `count` commands.
struct Point {
  std::shared_ptr<Stream> stream;
  u64 count = 0;

  bool reached() const;
  /// Runs the commands itself while no other thread does, which saves waking one.
  void wait() const;
};

struct Command {
  std::vector<Point> after;
  std::function<void()> work;  ///< May be empty. It must not throw.
};

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Device& owner, unsigned creation_flags, int creation_priority)
      : device(owner), flags(creation_flags), priority(creation_priority) {}

  /// Never blocks. The command runs once someone waits for it, or after `proceed`.
  Point push(Command command);
  /// Sees that the commands run unattended. Waits while very many are queued.
  void proceed();
  Point end();
  bool idle() const { return finished_ == submitted_; }

  /// Whether this thread is inside a command, and so must not wait for streams.
  static bool in_command();

  Device& device;
  const unsigned flags;
  const int priority;

 private:
  friend Point;

  void wait_for(u64 count);
  void run_next(std::unique_lock<std::mutex>& lock);
  void attend();

  std::mutex mutex_;
  std::condition_variable progressed_;
  std::deque<Command> pending_;
  std::atomic<u64> submitted_ = 0;
  std::atomic<u64> finished_ = 0;
  u32 waiters_ = 0;
  bool running_ = false;
  bool attended_ = false;
};

}  // namespace rasm::hip
