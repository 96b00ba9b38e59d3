#include "port.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "rasm/core/codec.hpp"
#include "rasm/core/micro_op.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm::cache {
namespace {

using Cause = StaleRead::Cause;

/// No real cache keeps a line for ever, and a wave that spins on a stale one should get to its end.
constexpr u64 stale_reads_before_eviction = 4096;

struct Cure {
  std::string_view row;
  std::string_view text;
};

constexpr Cure scalar_invalidations[] = {{"s_dcache_inv", "s_dcache_inv"}};
constexpr Cure invalidations[] = {{"global_inv", "global_inv scope:SCOPE_DEV"},
                                  {"buffer_inv", "buffer_inv sc1"},
                                  {"buffer_gl0_inv", "buffer_gl1_inv and buffer_gl0_inv"},
                                  {"buffer_wbinvl1_vol", "buffer_wbinvl1_vol"}};
constexpr Cure write_backs[] = {{"global_wb", "global_wb scope:SCOPE_DEV"},
                                {"buffer_wbl2", "buffer_wbl2 sc1"}};

/// The first that the target has.
std::string_view choose(const Codec& codec, std::span<const Cure> cures, std::string_view other) {
  for (const Cure& cure : cures)
    if (codec.find(cure.row)) return cure.text;
  return other;
}

std::string advice(const Codec& codec, Cause cause, bool scalar) {
  if (cause == Cause::not_written_back) {
    return fmt::format("that is still in another die's L2; put {} between the store and its signal",
                       choose(codec, write_backs, "a write-back"));
  }
  const std::string_view l1 = scalar ? "scalar cache" : "vector cache";
  const bool in_l2 = cause == Cause::old_l2_copy;
  const std::span<const Cure> cures =
      scalar && !in_l2 ? std::span<const Cure>(scalar_invalidations) : invalidations;
  return fmt::format("the {} keeps its earlier copy; put {} between the signal and this read",
                     in_l2 ? "die's L2" : l1, choose(codec, cures, "an invalidation"));
}

bool covers(const MemoryAccess& access, u64 address) {
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1)
    if (address - access.addresses[std::countr_zero(lanes)] < access.bytes) return true;
  return false;
}

}  // namespace

Port::Port(RunContext& context, std::shared_ptr<Hierarchy> hierarchy, Receiver finished)
    : context_(&context), hierarchy_(std::move(hierarchy)), finished_(std::move(finished)) {}

Counts Port::take_recent_counts() {
  earlier_counts_ += traffic_.counts;
  return std::exchange(traffic_.counts, {});
}

void Port::bind_before(const Site& site, Binder& /*binder*/) {
  const std::string_view row = context_->kernel().target->codec().name(site.instruction.opcode);
  if (row.find("cmpswap") != std::string_view::npos) swaps_.insert(site.address);
}

void Port::workgroup_started(const Workgroup& workgroup) {
  if (workgroup.slot >= residents_.size()) residents_.resize(workgroup.slot + 1);
  hierarchy_->place(workgroup, residents_[workgroup.slot].units);
}

void Port::workgroup_ended(const Workgroup& workgroup) { report(residents_[workgroup.slot]); }

void Port::finish() {
  for (Resident& resident : residents_) report(resident);
  Counts all = earlier_counts_;
  finished_(all += traffic_.counts);
}

ComputeUnit& Port::unit_of(const Wave& wave) const {
  return *residents_[wave.workgroup->slot].units[wave.index];
}

L1& Port::begin(const Wave& wave, const MemoryAccess& access) {
  traffic_.origin = {.instruction = wave.current->address,
                     .workgroup = wave.workgroup->id,
                     .wave = static_cast<u16>(wave.index)};
  ComputeUnit& unit = unit_of(wave);
  return access.scalar ? unit.scalar : unit.vector;
}

void Port::load(const Wave& wave, const MemoryAccess& access, std::span<std::byte> data) {
  begin(wave, access).load(access, data, traffic_);
  if (traffic_.stale) note_stale_read(wave, access);
}

void Port::store(const Wave& wave, const MemoryAccess& access, std::span<const std::byte> data) {
  begin(wave, access).store(access, data, traffic_);
}

void Port::atomic(const Wave& wave, const MemoryAccess& access, const Update& update) {
  if (swaps_.contains(wave.current->address)) note_guesses(wave, access);
  begin(wave, access).atomic(access, update, traffic_);
  if (traffic_.stale) note_stale_read(wave, access);
}

void Port::control(const Wave& wave, const CacheOperation& operation) {
  ComputeUnit& unit = unit_of(wave);
  const Rules& rules = hierarchy_->rules();
  if (operation.level != CacheLevel::l2) {
    if (!operation.invalidate || operation.scope <= rules.l1_scope) return;
    // What the host or another launch has stored is to be seen from here on.
    if (rules.snooping_l2) unit.l2.refresh();
    (operation.level == CacheLevel::scalar_l1 ? unit.scalar : unit.vector).invalidate();
  } else if (operation.scope > rules.l2_scope) {
    if (operation.write_back) unit.l2.write_back();
    if (!operation.invalidate) return;
    unit.l2.invalidate();
    // Another thread may have filled the L1 from the old lines since it was invalidated.
    unit.vector.invalidate();
  }
}

void Port::note_stale_read(const Wave& wave, const MemoryAccess& access) {
  const StaleRead read = *std::exchange(traffic_.stale, std::nullopt);
  const u64 instruction = wave.current->address;
  if (guesses_.contains(instruction)) return;
  if (++stale_reads_ % stale_reads_before_eviction == 0) {
    hierarchy_->write_back();
    ComputeUnit& unit = unit_of(wave);
    unit.l2.invalidate();
    (access.scalar ? unit.scalar : unit.vector).invalidate();
  }
  std::vector<Suspect>& suspects = residents_[wave.workgroup->slot].suspects;
  if (reported_.contains(instruction) ||
      std::ranges::count(suspects, instruction, &Suspect::instruction) != 0)
    return;
  const u32 lane = access.scalar ? MemoryFault::no_lane : read.position / access.bytes;
  suspects.push_back({&wave, instruction, lane, access.kind, read});
}

/// Compilers start a compare-and-swap loop with a plain load, whose value need not be right.
void Port::note_guesses(const Wave& wave, const MemoryAccess& swap) {
  for (const Suspect& suspect : residents_[wave.workgroup->slot].suspects) {
    if (suspect.wave == &wave && suspect.kind == AccessKind::load &&
        covers(swap, suspect.read.address))
      guesses_.insert(suspect.instruction);
  }
}

void Port::report(Resident& resident) {
  for (const Suspect& suspect : resident.suspects) {
    if (!guesses_.contains(suspect.instruction) && reported_.insert(suspect.instruction).second)
      context_->report("cache", suspect.instruction, *suspect.wave, suspect.lane,
                       describe(suspect));
  }
  resident.suspects.clear();
}

Diagnostic Port::describe(const Suspect& suspect) const {
  const StaleRead& read = suspect.read;
  const Allocation& buffer = *context_->find(read.address);
  const bool lucky = read.cause == Cause::lucky_l1_copy;
  Diagnostic finding = context_->at(
      suspect.instruction,
      fmt::format("{} reads stale data at offset {} of {}{}",
                  suspect.kind == AccessKind::load ? "a load" : "an atomic",
                  read.address - buffer.address, buffer.name,
                  lucky ? ", unless the store happens to come first, as it did here" : ""));
  if (const std::optional<Origin>& store = read.missed) {
    finding.notes.push_back(context_->at(
        store->instruction,
        fmt::format("it {} this store, by wave {} of workgroup {}", lucky ? "can miss" : "missed",
                    store->wave, fmt::join(store->workgroup, ",")),
        Severity::note));
  }
  finding.notes.push_back({.severity = Severity::note,
                           .message = advice(context_->kernel().target->codec(), read.cause,
                                             suspect.lane == MemoryFault::no_lane)});
  return finding;
}

}  // namespace rasm::cache
