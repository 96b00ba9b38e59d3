#include "hierarchy.hpp"

#include "rasm/code_object/descriptor.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/emulator/launch.hpp"

namespace rasm::cache {
namespace {

/// Whether the waves of one workgroup may be on different compute units.
bool splits_workgroups(const RunContext& context) {
  const Kernel& kernel = context.kernel();
  if (kernel.target->has("paired_compute_units")) return kernel.descriptor.workgroup_processor_mode;
  const auto bytes = context.module().code().bytes_at(kernel.descriptor_address);
  return PackedDescriptor(*kernel.target, bytes.first<PackedDescriptor::size>()).get("tg_split") ==
         1U;
}

Rules rules_of(const Target& target, Caches::Mode mode, u32 dies, bool split) {
  const bool coherent = mode == Caches::Mode::coherent;
  const bool incoherent_dies = dies > 1 && target.has("incoherent_dies");
  // Other targets have no such scope, or mean the whole shader engine by it.
  const bool l1_serves_workgroup = target.has("scope_in_sc_bits") && !split;
  return {.snooping_l1 = coherent,
          .snooping_l2 = coherent || !incoherent_dies,
          .l1_scope = l1_serves_workgroup ? MemoryScope::workgroup : MemoryScope::wave,
          .l2_scope = incoherent_dies ? MemoryScope::workgroup : MemoryScope::device};
}

u64 index_in(const Dim3& position, const Dim3& size) {
  return (u64{position[2]} * size[1] + position[1]) * size[0] + position[0];
}

}  // namespace

Hierarchy::Hierarchy(const RunContext& context, Caches::Mode mode, const CacheGeometry& geometry)
    : context_(&context),
      geometry_(geometry),
      split_(splits_workgroups(context)),
      fabric_(geometry.l2, rules_of(*context.kernel().target, mode, geometry.dies, split_),
              [&context](u64 address) { return context.find(address); }),
      dies_(geometry.dies),
      units_(geometry.compute_units) {}

void Hierarchy::place(const Workgroup& workgroup, std::vector<ComputeUnit*>& units) {
  const Dim3& size = context_->dispatch().cluster_size;
  const Dim3& grid = context_->launch().grid;
  const u64 cluster =
      index_in(workgroup.cluster_id, {grid[0] / size[0], grid[1] / size[1], grid[2] / size[2]});
  const u32 die = cluster % geometry_.dies;
  u64 turn = cluster / geometry_.dies * volume(size) + index_in(workgroup.id_in_cluster, size);
  // Any two waves of a split workgroup may be apart, so the search for stale reads parts them all.
  const u64 parts = rules().snooping_l1 ? 2 : workgroup.waves.size();
  const u64 spread = split_ ? parts : 1;
  // Once the device is full, a workgroup takes the place of one that has just ended, but never that
  // of its neighbour. So a few L1s are in use at a time, and stay in the host's own cache.
  if (turn * spread >= geometry_.compute_units / geometry_.dies) {
    constexpr u64 successors = 128;
    const u64 places = volume(size) * (geometry_.dies == 1 ? 3 : 1);
    turn = turn / (places * successors) * places + turn % places;
  }
  units.clear();
  const std::scoped_lock lock(mutex_);
  for (const Wave* wave : workgroup.waves)
    units.push_back(&unit(die, turn * spread + wave->index % spread));
}

void Hierarchy::write_back() {
  const std::scoped_lock lock(mutex_);
  for (const std::unique_ptr<L2>& die : dies_)
    if (die) die->write_back();
}

ComputeUnit& Hierarchy::unit(u32 die, u64 turn) {
  constexpr u64 busy_work_items = 1 << 17;
  const Launch& launch = context_->launch();
  const bool busy = volume(launch.grid) >= busy_work_items / volume(launch.block);
  if (!dies_[die]) dies_[die] = std::make_unique<L2>(fabric_, busy);
  const u32 per_die = geometry_.compute_units / geometry_.dies;
  std::unique_ptr<ComputeUnit>& chosen = units_[die * per_die + turn % per_die];
  if (!chosen) chosen = std::make_unique<ComputeUnit>(*dies_[die], geometry_);
  return *chosen;
}

}  // namespace rasm::cache
