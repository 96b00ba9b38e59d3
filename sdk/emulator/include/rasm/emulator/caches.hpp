// Runs launches through a model of the device's caches.
#pragma once

#include <map>
#include <mutex>

#include "rasm/emulator/cache/levels.hpp"
#include "rasm/emulator/checks.hpp"

namespace rasm {
namespace cache {
class Hierarchy;
}

/// One of `RunOptions::instruments`. Each launch starts with empty caches and leaves all that it
/// stored in memory. Safe to share between launches that run at the same time.
class Caches final : public Instrument {
 public:
  enum class Mode : u8 {
    coherent,  ///< Every load sees the newest store.
    strict,    ///< Copies stay until an instruction drops them, and a stale read is a finding.
  };

  explicit Caches(Mode mode, GeometryChanges geometry = {});

  /// For every page that has any of these bytes. A later call overrides an earlier one.
  void set_memory_type(u64 address, u64 bytes, MemoryType type);
  /// For the buffer that an argument points into, in each kernel that has it. `argument` is a name,
  /// a position from 1, or `@OFFSET`. Throws `Error`.
  void set_memory_type(std::string_view argument, MemoryType type);

  /// Throws `Error` if the geometry does not suit the kernel's target, or if the kernel lacks one
  /// of those arguments.
  void validate(const Kernel& kernel) const;
  /// Throws `Error` if there were launches, and one of those arguments was a buffer in none.
  void require_arguments_found() const;

  /// Over the launches that have ended.
  cache::Counts counts() const;

  std::unique_ptr<Observer> observe(RunContext& context) override;

 private:
  struct TypedBytes {
    u64 address = 0;
    u64 bytes = 0;
    MemoryType type = MemoryType::rw;
  };

  struct TypedArgument {
    std::string text;
    std::optional<u32> position;
    std::optional<u32> offset;
    MemoryType type = MemoryType::rw;
    bool found = false;

    std::optional<u32> offset_in(const Kernel& kernel) const;
  };

  std::shared_ptr<cache::Hierarchy> make_hierarchy(const RunContext& context);

  Mode mode_;
  GeometryChanges geometry_;
  mutable std::mutex mutex_;  ///< Guards the rest.
  std::vector<TypedBytes> typed_bytes_;
  std::vector<TypedArgument> typed_arguments_;
  std::map<const RunContext*, std::weak_ptr<cache::Hierarchy>> running_;
  bool launched_ = false;
  cache::Counts counts_;
};

}  // namespace rasm
