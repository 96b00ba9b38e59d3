// The interface through which global memory is reached when caches are modelled.
#pragma once

#include <functional>
#include <span>

#include "rasm/core/memory.hpp"

namespace rasm {

struct Wave;

enum class CacheLevel : u8 { scalar_l1, vector_l1, l2 };

struct CacheOperation {
  CacheLevel level = CacheLevel::vector_l1;
  MemoryScope scope = MemoryScope::device;
  bool write_back = false;
  bool invalidate = false;
};

/// Holds data. Accesses have been checked against their allocations. `data` has `access.bytes`
/// for each lane of the wave, active or not, lane 0 first.
class CacheModel {
 public:
  /// Replaces one lane's bytes in memory by the atomic operation's result.
  using Update = std::function<void(u32 lane, std::span<std::byte> bytes)>;

  virtual ~CacheModel() = default;

  virtual void load(const Wave& wave, const MemoryAccess& access, std::span<std::byte> data) = 0;
  virtual void store(const Wave& wave, const MemoryAccess& access,
                     std::span<const std::byte> data) = 0;
  virtual void atomic(const Wave& wave, const MemoryAccess& access, const Update& update) = 0;
  virtual void control(const Wave& wave, const CacheOperation& operation) = 0;
};

}  // namespace rasm
