// The meanings of memory instructions, and the checked path to memory for a family's own ones.
#pragma once

#include <span>

#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

void add_memory_operations(OperationSet& operations, const GpuTarget& target);

/// What is settled when an instruction is bound about the way its accesses take.
struct Route {
  CachePolicy policy;
  u8 observed = 0;  ///< A bit for each `Space`.
  bool cached = false;

  bool observes(Space space) const { return (observed >> static_cast<u8>(space) & 1) != 0; }
};

/// From the instruction's coherence bits and what the launch watches.
Route route_of(const Binding& binding, AccessKind kind);

/// Loads into `data` or stores from it, with every check. It has `access.bytes` for each lane of
/// the wave, or for one if the access is scalar. What a load does not reach is left as it was.
void transfer(Wave& wave, const MemoryAccess& access, const Route& route,
              std::span<std::byte> data);

/// Counts one arrival at the barrier that is kept at this offset in LDS.
void arrive_at_lds_barrier(Wave& wave, u32 offset, const Route& route);

}  // namespace rasm::amdgpu
