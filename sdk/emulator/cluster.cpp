#include "cluster.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <utility>

#include "program.hpp"
#include "rasm/core/files.hpp"
#include "tier/profile.hpp"

namespace rasm::emulator {
namespace {

constexpr i32 jumps_per_slice = 4096;
constexpr u32 longest_cycle = 64;

Dim3 position_in(u64 index, const Dim3& size) {
  if (index < size[0]) return {static_cast<u32>(index), 0, 0};
  const u64 row = index / size[0];
  return {static_cast<u32>(index % size[0]), static_cast<u32>(row % size[1]),
          static_cast<u32>(row / size[1])};
}

/// Takes a wave out of a barrier that has let it go.
bool can_run(Wave& wave) {
  if (wave.status == Wave::Status::waiting && wave.awaited->phase != wave.awaited_phase)
    wave.status = Wave::Status::ready;
  return wave.fuel > 0 && wave.status != Wave::Status::waiting &&
         wave.status != Wave::Status::ended;
}

}  // namespace

Cluster::Cluster(const Plan& plan, Dispatcher& dispatcher, u32 slot)
    : plan_(&plan), dispatcher_(&dispatcher), workgroups_(volume(plan.dispatch.cluster_size)) {
  const u64 register_bytes = plan.dispatch.layout.wave_bytes();
  const u64 wave_bytes = register_bytes + plan.scratch_bytes();
  const u64 lds_bytes = align_up(plan.lds_bytes, sizeof(Line));
  bytes_ = workgroups_.size() * (lds_bytes + plan.waves_per_workgroup() * wave_bytes);
  storage_ = std::make_unique_for_overwrite<Line[]>(bytes_ / sizeof(Line));

  auto* free = reinterpret_cast<std::byte*>(storage_.get());
  for (u32 rank = 0; Workgroup& workgroup : workgroups_) {
    workgroup.slot = slot * workgroups_.size() + rank;
    workgroup.id_in_cluster = position_in(rank++, plan.dispatch.cluster_size);
    workgroup.cluster = workgroups_;
    workgroup.cluster_barrier = &barrier_;
    workgroup.lds = {free, plan.lds_bytes};
    free += lds_bytes;
    for (u32 index = 0; index < plan.waves_per_workgroup(); ++index, free += wave_bytes) {
      waves_.push_back(new (free) Wave{
          .lanes = plan.dispatch.layout.lanes,
          .index = index,
          .workgroup = &workgroup,
          .dispatcher = &dispatcher,
          .scratch = {aperture::wave_scratch, plan.scratch_bytes(), free + register_bytes, true,
                      "scratch"},
      });
    }
  }
}

Cluster::~Cluster() {
  for (Wave* wave : waves_) std::destroy_at(wave);
}

void Cluster::start(u64 index, const Block& entry) {
  const Dim3& size = plan_->dispatch.cluster_size;
  const Dim3& grid = plan_->grid;
  const Dim3 id =
      position_in(index, workgroups_.size() == 1
                             ? grid
                             : Dim3{grid[0] / size[0], grid[1] / size[1], grid[2] / size[2]});
  index_ = index;
  live_waves_ = 0;
  history_ = {};
  barrier_ = {.members = static_cast<u32>(workgroups_.size())};
  for (u32 rank = 0; Workgroup& workgroup : workgroups_) {
    workgroup.cluster_id = id;
    start_workgroup(workgroup, rank++, entry);
  }
}

/// Everything starts as zero, so that no result depends on which workgroup ran here before.
void Cluster::start_workgroup(Workgroup& workgroup, u32 rank, const Block& entry) {
  const RegisterLayout& layout = plan_->dispatch.layout;
  for (u32 d = 0; d < 3; ++d) {
    workgroup.id[d] =
        workgroup.cluster_id[d] * plan_->dispatch.cluster_size[d] + workgroup.id_in_cluster[d];
    const bool partial = plan_->remainder[d] != 0 && workgroup.id[d] + 1 == plan_->grid[d];
    workgroup.size[d] = partial ? plan_->remainder[d] : plan_->block[d];
  }
  const u32 wave_count = divide_up(static_cast<u32>(volume(workgroup.size)), layout.lanes);
  live_waves_ += wave_count;
  workgroup.compute_unit =
      static_cast<u32>(index_ * workgroups_.size() + rank) % plan_->compute_units;
  workgroup.waves =
      std::span(waves_).subspan(rank * (waves_.size() / workgroups_.size()), wave_count);
  workgroup.barrier = {.members = wave_count};
  workgroup.named_barriers = {};
  std::ranges::fill(workgroup.lds, std::byte{0});

  for (Wave* wave : workgroup.waves) {
    wave->scalars = {};
    wave->hardware = {};
    wave->status = Wave::Status::ready;
    wave->next = entry.entry;
    std::fill_n(wave->at(layout.row(0)), layout.rows * layout.lanes, 0);
    std::fill_n(wave->scratch.host, wave->scratch.size, std::byte{0});
  }
  plan_->emulation->start(plan_->dispatch, workgroup);
  if (dispatcher_->observer != nullptr) dispatcher_->observer->workgroup_started(workgroup);
}

Cluster::Turn Cluster::take_turn(Profile* profile) {
  polled_ = false;
  for (Wave* wave : waves_) wave->fuel = jumps_per_slice;
  for (bool ran = true; ran && live_waves_ > 0;) {
    ran = false;
    for (Workgroup& workgroup : workgroups_) ran |= run_waves(workgroup, profile);
  }
  if (live_waves_ == 0) return Turn::finished;
  if (std::ranges::all_of(waves_, [](const Wave* wave) { return wave->fuel > 0; }))
    return Turn::blocked;
  if (state_repeats()) return Turn::circling;
  return polled_ ? Turn::polled : Turn::busy;
}

bool Cluster::run_waves(Workgroup& workgroup, Profile* profile) {
  bool ran = false;
  for (Wave* wave : workgroup.waves) {
    if (!can_run(*wave)) continue;
    ran = true;
    running_ = wave;
    if (profile != nullptr) {
      profile->run_slice(*wave);
    } else {
      run_slice(*wave);
    }
    if (wave->status == Wave::Status::ended) retire(*wave);
    polled_ |= std::exchange(wave->polled, false);
  }
  return ran;
}

/// A barrier no longer waits for a wave or a workgroup that has ended.
void Cluster::retire(Wave& wave) {
  Workgroup& workgroup = *wave.workgroup;
  --live_waves_;
  --workgroup.barrier.members;
  workgroup.barrier.settle();
  if (workgroup.barrier.members > 0) return;
  --barrier_.members;
  barrier_.settle();
  if (dispatcher_->observer != nullptr) dispatcher_->observer->workgroup_ended(workgroup);
}

/// The vectors are many, so they are looked at only once the scalars have come round.
bool Cluster::state_repeats() {
  const u64 scalars = hash_scalars();
  if (history_.window > 0 && scalars == history_.scalars) {
    const u64 vectors = hash_vectors();
    if (vectors == history_.vectors.value_or(vectors)) {
      history_.age = 0;
      history_.repeats = std::exchange(history_.vectors, vectors).has_value();
      return history_.repeats;
    }
  }
  if (++history_.age > history_.window)
    history_ = {.scalars = scalars, .window = std::clamp(2 * history_.window, 1U, longest_cycle)};
  return history_.repeats;
}

u64 Cluster::hash_scalars() const {
  std::size_t hash = 0;
  for (const Workgroup& workgroup : workgroups_) {
    for (const Wave* wave : workgroup.waves) {
      boost::hash_combine(hash, wave->next);
      boost::hash_range(hash, wave->scalars.begin(), wave->scalars.begin() + sreg::count);
    }
  }
  return hash;
}

u64 Cluster::hash_vectors() const {
  const RegisterLayout& layout = plan_->dispatch.layout;
  std::size_t hash = 0;
  const auto add = [&](const std::byte* bytes, std::size_t size) {
    boost::hash_combine(hash, std::hash<std::string_view>()(as_text({bytes, size})));
  };
  for (const Workgroup& workgroup : workgroups_) {
    add(workgroup.lds.data(), workgroup.lds.size());
    for (const Wave* wave : workgroup.waves) {
      add(wave->at<std::byte>(layout.row(0)), layout.rows * layout.row_bytes());
      add(wave->scratch.host, wave->scratch.size);
    }
  }
  return hash;
}

}  // namespace rasm::emulator
