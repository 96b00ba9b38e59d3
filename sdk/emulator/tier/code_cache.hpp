// The process's compiled code, kept by content so that every thread and launch can use it.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "jit/interface.hpp"

namespace rasm::emulator {

/// A place where compiled code may begin: a block's start, or where waves resume after a barrier.
struct Entrance {
  std::span<const MicroOp> ops;  ///< From there to the block's end, with their own handlers.
  MicroOp::Handler after;        ///< That of the micro-op before; null at a block's start.
};

struct Compiled {
  jit::Region region;
  MicroOp::Handler after = nullptr;
  /// It gave up too often to be worth using.
  mutable std::atomic<bool> shelved = false;

  bool fits(const Entrance& entrance, const RegisterLayout& layout, bool with_hints) const;
};

class CodeCache {
 public:
  struct Order {
    std::vector<jit::Region> regions;
    std::vector<MicroOp::Handler> afters;
  };

  static CodeCache& instance();

  /// Grows with each change.
  u64 version() const { return version_.load(std::memory_order_acquire); }
  u64 size() const { return size_.load(std::memory_order_relaxed); }
  /// False once the compiler has failed, or has made as much code as it may.
  bool open() const { return open_.load(std::memory_order_relaxed); }

  /// The newest that is usable here.
  const Compiled* find(const Entrance& entrance, const RegisterLayout& layout) const;
  /// One that a new compilation would only repeat.
  const Compiled* find_same(const Entrance& entrance, const jit::Region& wanted) const;
  void unshelve(const Compiled& compiled);

  /// Loads the compiler's module at the first call. Throws `Error`.
  void compile(Order order);

 private:
  template <class Accept>
  const Compiled* newest(const Entrance& entrance, const Accept& accept) const;

  std::mutex compiler_mutex_;
  jit::Compile* compile_ = nullptr;
  u64 compiled_ops_ = 0;

  mutable std::shared_mutex mutex_;
  std::unordered_map<u64, std::deque<Compiled>> by_first_op_;
  std::atomic<u64> version_ = 0;
  std::atomic<u64> size_ = 0;
  std::atomic<bool> open_ = true;
};

}  // namespace rasm::emulator
