#include "twin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "rasm/emulator/launch.hpp"

namespace rasm::emulator {
namespace {

using Events = std::vector<Understudy::Trace::Event>;

std::span<std::byte> bytes_of(std::vector<u32>& words, u64 size) {
  return std::as_writable_bytes(std::span(words)).first(size);
}

void fill_with_junk(std::vector<u32>& words, u64 bytes) {
  words.resize(divide_up(bytes, 4));
  for (std::size_t at = 0; at < words.size(); ++at) words[at] = junk(at);
}

/// The lane of the first difference.
std::optional<u32> difference(const Events& ours, const Events& theirs) {
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  if (our != ours.end()) return our->lane;
  return their != theirs.end() ? std::optional(their->lane) : std::nullopt;
}

}  // namespace

TwinStep::TwinStep(const Site& bound, const Target& target, const DispatchState& dispatch)
    : site(&bound), reach(target.emulation().describe(bound.instruction, bound.mode, effects)) {
  const RegisterLayout& layout = dispatch.layout;
  reach.scratch &= dispatch.private_segment_bytes != 0;
  active_lanes_only = effects.per_lane && !effects.crosses_lanes;
  for (const RegisterUse& use : effects.registers()) {
    const RegisterOffset offset =
        layout.offset(Operand::registers(use.file, use.index, use.dwords));
    const RegisterId first =
        use.per_lane() ? first_row_id + (offset - layout.row(0)) / layout.row_bytes() : use.index;
    const RegisterId file_end = use.per_lane() ? first_row_id + layout.rows : sreg::exec;
    const bool indexed = use.has(RegisterUse::indexed);
    const bool keeps =
        indexed || use.has(RegisterUse::partial) || (use.per_lane() && !active_lanes_only);
    for (RegisterId id = first; id < (indexed ? file_end : first + use.dwords); ++id)
      uses.push_back({id, use.has(RegisterUse::read) || keeps, use.has(RegisterUse::written)});
  }
  // Blame true sources first.
  std::ranges::stable_partition(uses, [](const Use& use) { return !use.written; });
}

Twin::Twin(RunContext& context) : context_(&context), understudy_(context) {}

/// What the hardware loads is whatever comes out the same from two different beginnings.
RegisterSet Twin::find_unwritten(const Wave& model) {
  const DispatchState& dispatch = context_->dispatch();
  const RegisterId end = first_row_id + dispatch.layout.rows;
  TwinRegisters probe(dispatch.layout);
  probe.reset(RegisterSet().set().reset(sreg::null));
  Wave& spare = understudy_.imitate(model);
  for (RegisterId id = 0; id < end; ++id) probe.copy(id, model, spare, true);
  Workgroup workgroup = *model.workgroup;
  std::vector<Wave*> waves(workgroup.waves.size(), &spare);
  workgroup.waves = waves;
  Workgroup* own = std::exchange(spare.workgroup, &workgroup);
  context_->kernel().target->emulation().start(dispatch, workgroup);
  spare.workgroup = own;
  for (RegisterId id = 0; id < end; ++id) probe.take(id, model, spare, {});
  return probe.differing();
}

void Twin::start(const Workgroup& workgroup) {
  if (!unwritten_) unwritten_ = find_unwritten(*workgroup.waves.front());
  groups_.resize(std::max<std::size_t>(groups_.size(), workgroup.slot + 1));
  GroupState& group = groups_[workgroup.slot];
  fill_with_junk(group.lds, workgroup.lds.size());
  group.lds_differs = !workgroup.lds.empty();
  while (group.waves.size() < workgroup.waves.size())
    group.waves.push_back({TwinRegisters(context_->dispatch().layout), {}});
  for (const Wave* wave : workgroup.waves) {
    group.waves[wave->index].registers.reset(*unwritten_);
    fill_with_junk(group.waves[wave->index].scratch, wave->scratch.size);
  }
}

void Twin::compare_lds(const Workgroup& workgroup) {
  GroupState& group = groups_[workgroup.slot];
  group.lds_differs = group.lds_differs &&
                      as_text(bytes_of(group.lds, workgroup.lds.size())) != as_text(workgroup.lds);
}

std::optional<RegisterId> Twin::differing_source(const Wave& wave, const TwinStep& step) {
  const TwinRegisters& twin = registers(wave);
  const u64 lanes = step.active_lanes_only ? wave.exec() : ~u64{0};
  for (const TwinStep::Use& use : step.uses)
    if (use.read && (twin.lanes(use.id) & lanes) != 0) return use.id;
  return std::nullopt;
}

void Twin::agree(const Wave& wave, const TwinStep& step) {
  TwinRegisters& twin = registers(wave);
  const u64 lanes = step.active_lanes_only ? wave.exec() : ~u64{0};
  for (const TwinStep::Use& use : step.uses)
    if (use.written && twin.differing()[use.id])
      twin.agree(use.id, use.id < first_row_id ? ~u64{0} : lanes);
}

bool Twin::before(const Wave& wave, TwinStep& step) {
  GroupState& group = state(wave);
  const std::optional<RegisterId> source = differing_source(wave, step);
  if (!source && !step.reach.scratch && !(step.reach.local && group.lds_differs)) {
    agree(wave, step);
    return false;
  }

  origin_ = source ? registers(wave).origin(*source) : Origin{};
  if (origin_.address == 0) origin_ = {step.site->address, source.value_or(Origin::memory)};
  strayed_ = false;
  if (step.effects.flow != Flow::next) {
    check_branch(wave, step, *source);
    return false;
  }
  if (step.reach.local && !std::exchange(group.lds_differs, true))
    std::ranges::copy(wave.workgroup->lds, bytes_of(group.lds, wave.workgroup->lds.size()).begin());
  const bool may_escape = step.effects.has(Effects::reads_lds) && step.effects.has(Effects::stores);
  if ((source && step.reach.any()) || may_escape) {
    check_access(wave, step);
  } else {
    read_global_ = try_out(wave, step, true, false).read_global;
  }
  return true;
}

const Understudy::Trace& Twin::try_out(const Wave& wave, TwinStep& step, bool as_twin,
                                       bool traced) {
  GroupState& group = state(wave);
  WaveState& own = group.waves[wave.index];
  spare_ = &understudy_.imitate(wave);
  for (const TwinStep::Use& use : step.uses) own.registers.copy(use.id, wave, *spare_, as_twin);
  if (as_twin) {
    spare_->workgroup->lds = bytes_of(group.lds, wave.workgroup->lds.size());
    spare_->scratch.host = bytes_of(own.scratch, wave.scratch.size).data();
  } else if (step.effects.has(Effects::transfer) && step.effects.has(Effects::reads_lds)) {
    std::ranges::copy(wave.workgroup->lds, spare_->workgroup->lds.begin());
  }
  std::optional<Understudy::Code>& code = step.code.at(traced);
  if (!code) code = understudy_.bind(*step.site, step.effects, traced);
  return understudy_.run(*code);
}

void Twin::check_access(const Wave& wave, TwinStep& step) {
  const Understudy::Trace ours = try_out(wave, step, false, true);
  const Understudy::Trace& theirs = try_out(wave, step, true, true);
  read_global_ = theirs.read_global;
  const std::optional<u32> stray = difference(ours.addresses, theirs.addresses);
  strayed_ = stray || ours.failed != theirs.failed;
  if (strayed_) {
    report(wave, step, "an address", stray.value_or(MemoryFault::no_lane));
  } else if (const std::optional<u32> lane = difference(ours.stored, theirs.stored)) {
    report(wave, step, "what is stored", *lane);
  }
}

void Twin::check_branch(const Wave& wave, const TwinStep& step, RegisterId source) {
  Wave& spare = understudy_.imitate(wave);
  for (const TwinStep::Use& use : step.uses) registers(wave).copy(use.id, wave, spare, true);
  const bool tests_vcc = step.effects.flow == Flow::branch && source / 2 == sreg::vcc / 2;
  if (!tests_vcc || (wave.mask(sreg::vcc) == 0) != (spare.mask(sreg::vcc) == 0))
    report(wave, step, "a branch", MemoryFault::no_lane);
  agree(wave, step);
}

void Twin::after(const Wave& wave, const TwinStep& step) {
  GroupState& group = state(wave);
  WaveState& own = group.waves[wave.index];
  if (strayed_) {
    // The twin has gone its own way; start it afresh from here, so that one fault is one finding.
    group.lds_differs = false;
    std::copy_n(wave.scratch.host, wave.scratch.size,
                bytes_of(own.scratch, wave.scratch.size).begin());
  }
  // Another thread may have changed global memory between the twin's load and the wave's.
  if (strayed_ || read_global_) {
    agree(wave, step);
    return;
  }

  for (const TwinStep::Use& use : step.uses)
    if (use.written) own.registers.take(use.id, wave, *spare_, origin_);
  if (const u64 lanes = wave.exec() ^ spare_->exec(); lanes != 0)
    report(wave, step, "which lanes run", std::countr_zero(lanes));
  own.registers.agree(sreg::exec, ~u64{0});
  own.registers.agree(sreg::exec + 1, ~u64{0});
}

void Twin::report(const Wave& wave, const TwinStep& step, std::string_view decided, u32 lane) {
  const u64 place = step.site->address;
  if (!reported_.insert(place).second) return;
  Diagnostic finding =
      context_->at(place, fmt::format("a value that was never written decides {}", decided));
  finding.notes.push_back(context_->at(
      origin_.address,
      fmt::format("it comes from {}, read here; write that first", name_of(origin_.read)),
      Severity::note));
  context_->report("uninit", place, wave, lane, std::move(finding));
}

std::string Twin::name_of(RegisterId id) const {
  if (id == Origin::memory) return "LDS or scratch";
  if (id >= first_row_id) {
    const u32 row = id - first_row_id;
    const u32 first = context_->dispatch().layout.first_accumulator;
    return row < first || first == 0 ? fmt::format("v{}", row) : fmt::format("a{}", row - first);
  }
  if (id < sreg::vcc) return fmt::format("s{}", id);
  if (id < sreg::ttmp) return "vcc";
  if (id < sreg::m0) return fmt::format("ttmp{}", id - sreg::ttmp);
  return id == sreg::m0 ? "m0" : "scc";
}

}  // namespace rasm::emulator
