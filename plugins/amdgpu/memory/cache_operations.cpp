// Instructions that act on caches, and hints that have no effect that a kernel could see.
#include <atomic>
#include <optional>

#include "memory/access.hpp"
#include "rasm/core/cache_model.hpp"

namespace rasm::amdgpu::memory {
namespace {

enum Action : u8 { invalidate = 1, write_back = 2 };

struct CacheRow {
  std::string_view name;
  u8 actions;
  CacheLevel first;
  CacheLevel last;
  std::optional<MemoryScope> scope;  ///< Without one, the instruction's bits give it.
};

using enum CacheLevel;

constexpr CacheRow cache_rows[] = {
    {"s_dcache_inv", invalidate, scalar_l1, scalar_l1, MemoryScope::device},
    {"s_dcache_inv_vol", invalidate, scalar_l1, scalar_l1, MemoryScope::device},
    {"s_dcache_wb", write_back, scalar_l1, scalar_l1, MemoryScope::device},
    {"s_dcache_wb_vol", write_back, scalar_l1, scalar_l1, MemoryScope::device},
    {"buffer_wbinvl1", write_back | invalidate, vector_l1, vector_l1, MemoryScope::device},
    {"buffer_wbinvl1_vol", write_back | invalidate, vector_l1, vector_l1, MemoryScope::device},
    {"buffer_gl0_inv", invalidate, vector_l1, vector_l1, MemoryScope::device},
    // No level stands for GL1, and an operation of the narrowest scope touches none.
    {"buffer_gl1_inv", invalidate, vector_l1, vector_l1, MemoryScope::wave},
    {"s_gl1_inv", invalidate, scalar_l1, scalar_l1, MemoryScope::wave},
    {"buffer_invl2", invalidate, l2, l2, MemoryScope::system},
    {"buffer_wbl2", write_back, l2, l2, {}},
    {"buffer_inv", invalidate, vector_l1, l2, {}},
    {"global_inv", invalidate, vector_l1, l2, {}},
    {"global_wb", write_back, vector_l1, l2, {}},
    {"global_wbinv", write_back | invalidate, vector_l1, l2, {}},
};

constexpr std::string_view hints[] = {
    "ds_nop",
    "flat_prefetch_b8",
    "global_prefetch_b8",
    "s_atc_probe",
    "s_atc_probe_buffer",
    "s_buffer_prefetch_data",
    "s_dcache_discard",
    "s_dcache_discard_x2",
    "s_prefetch_data",
    "s_prefetch_data_pc_rel",
    "s_prefetch_inst",
    "s_prefetch_inst_pc_rel",
};

void control(Wave& wave, const CacheOperation& operation) {
  std::atomic_thread_fence(std::memory_order_acq_rel);
  if (wave.dispatcher->cache != nullptr) wave.dispatcher->cache->control(wave, operation);
}

/// Where an instruction has no bits for its scope, it reaches as far as any.
MemoryScope scope_of(const Binding& binding) {
  const bool scoped =
      binding.target.has("scope_in_field") || binding.target.has("scope_in_sc_bits");
  return scoped ? route_of(binding, AccessKind::store).policy.scope : MemoryScope::system;
}

void bind_control(Binding& binding, const CacheRow& row) {
  for (auto level = static_cast<u8>(row.first); level <= static_cast<u8>(row.last); ++level) {
    binding.binder.emit<control>(CacheOperation{.level = static_cast<CacheLevel>(level),
                                                .scope = row.scope.value_or(scope_of(binding)),
                                                .write_back = (row.actions & write_back) != 0,
                                                .invalidate = (row.actions & invalidate) != 0});
  }
  if ((row.actions & invalidate) != 0) emit_poll(binding.binder);
}

}  // namespace

void add_cache_operations(OperationSet& operations) {
  for (const CacheRow& row : cache_rows) add(operations, row.name, bind_control, std::cref(row));
  for (const std::string_view row : hints) operations.add(row, [](Binding& /*binding*/) {});
}

}  // namespace rasm::amdgpu::memory
