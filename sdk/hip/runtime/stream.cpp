#include "stream.hpp"

#include <chrono>
#include <thread>

namespace rasm::hip {
namespace {

// Waking a thread costs more than a small launch. So a stream's thread is never woken: it looks
// for work between naps, and ends when it has found none for a while.
constexpr std::chrono::microseconds nap{200};
constexpr u32 most_idle_naps = 50;
constexpr u64 most_pending = 4096;

thread_local u32 open_commands = 0;

}  // namespace

bool Point::reached() const { return stream->finished_ >= count; }

void Point::wait() const {
  if (!reached()) stream->wait_for(count);
}

bool Stream::in_command() { return open_commands > 0; }

Point Stream::push(Command command) {
  const std::scoped_lock lock(mutex_);
  pending_.push_back(std::move(command));
  return {shared_from_this(), ++submitted_};
}

Point Stream::end() { return {shared_from_this(), submitted_}; }

void Stream::proceed() {
  {
    const std::scoped_lock lock(mutex_);
    if (!attended_) std::thread(&Stream::attend, shared_from_this()).detach();
    attended_ = true;
    if (pending_.size() < most_pending) return;
  }
  wait_for(submitted_ - most_pending / 2);
}

void Stream::wait_for(u64 count) {
  std::unique_lock lock(mutex_);
  while (finished_ < count) {
    if (running_) {
      ++waiters_;
      progressed_.wait(lock);
      --waiters_;
    } else {
      run_next(lock);
    }
  }
}

void Stream::run_next(std::unique_lock<std::mutex>& lock) {
  running_ = true;
  {
    const Command command = std::move(pending_.front());
    pending_.pop_front();
    lock.unlock();
    ++open_commands;
    for (const Point& point : command.after) point.wait();
    if (command.work) command.work();
    --open_commands;
  }
  lock.lock();
  running_ = false;
  ++finished_;
  progressed_.notify_all();
}

/// Leaves the work to a thread that waits anyway, rather than wake it after every command.
void Stream::attend() {
  std::unique_lock lock(mutex_);
  for (u32 idle_naps = 0; idle_naps < most_idle_naps || !pending_.empty();) {
    idle_naps = pending_.empty() ? idle_naps + 1 : 0;
    if (!pending_.empty() && !running_ && waiters_ == 0) {
      run_next(lock);
    } else {
      lock.unlock();
      std::this_thread::sleep_for(nap);
      lock.lock();
    }
  }
  attended_ = false;
}

}  // namespace rasm::hip
