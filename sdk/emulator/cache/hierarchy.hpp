// All the caches of one launch, and which of them each workgroup uses.
#pragma once

#include "rasm/emulator/caches.hpp"

namespace rasm {
struct Workgroup;
}

namespace rasm::cache {

/// The caches that a wave reaches.
struct ComputeUnit {
  ComputeUnit(L2& shared, const CacheGeometry& geometry)
      : l2(shared), scalar(shared, geometry.scalar_l1), vector(shared, geometry.vector_l1) {}

  L2& l2;
  L1 scalar;
  L1 vector;
};

/// Safe to share between threads. A cache is made when a workgroup first needs it.
class Hierarchy {
 public:
  Hierarchy(const RunContext& context, Caches::Mode mode, const CacheGeometry& geometry);

  const CacheGeometry& geometry() const { return geometry_; }
  const Rules& rules() const { return fabric_.rules(); }
  PagedMemory& memory() { return fabric_.memory(); }

  /// Fills in each wave's unit. It depends only on the workgroup's place in the grid.
  void place(const Workgroup& workgroup, std::vector<ComputeUnit*>& units);
  void write_back();

 private:
  ComputeUnit& unit(u32 die, u64 turn);

  const RunContext* context_;
  CacheGeometry geometry_;
  bool split_;
  Fabric fabric_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<L2>> dies_;
  std::vector<std::unique_ptr<ComputeUnit>> units_;
};

}  // namespace rasm::cache
