#include "tracker.hpp"

#include "rasm/core/codec.hpp"
#include "rasm/core/target.hpp"

namespace rasm::analysis {
namespace {

/// More cures before one instruction than any distance asks for: the table's cure is none.
constexpr u32 most_cures = 64;

template <class Rule>
u64 enabled_rules(std::span<const Rule> rules, bool enabled, const Policy& policy) {
  u64 set = 0;
  for (u32 index = 0; enabled && index < rules.size(); ++index)
    if (policy.precautions || !rules[index].applies.precaution) set |= u64{1} << index;
  return set;
}

u8 kind_of(const RegisterUse& use) {
  if (use.per_lane())
    return use.file == OperandKind::vector ? register_kind::vgpr : register_kind::agpr;
  if (use.index / 2 == sreg::vcc / 2) return register_kind::vcc;
  if (use.index < sreg::m0) return register_kind::sgpr;
  if (use.index == sreg::m0) return register_kind::m0;
  return use.index == sreg::scc ? register_kind::scc : register_kind::exec;
}

}  // namespace

void Log::clear() {
  needs.clear();
  cures.clear();
  reliances.clear();
}

Tracker::Tracker(const Target& target, const Policy& policy)
    : target_(&target),
      scheduling_(&target.scheduling()),
      rules_(&scheduling_->rules()),
      policy_(policy),
      counters_(*rules_, enabled_rules(rules_->events, policy.waits, policy), policy.memory,
                policy.reliances ? &log.reliances : nullptr),
      hazards_(*rules_, enabled_rules(rules_->hazards, policy.hazards, policy),
               policy.precautions) {}

void Tracker::resume(const State& state) {
  counters_.resume(state.counters);
  hazards_.resume(state.hazards);
  banks_ = state.banks;
}

Tracker::State Tracker::save() const {
  State state{counters_.state(), hazards_.state(), banks_};
  sort_youngest(state.counters.operations);
  sort_youngest(state.hazards.records);
  return state;
}

bool Tracker::join_into(State& state, bool round_a_loop) const {
  const bool changed = state.counters.join(counters_.state(), round_a_loop);
  return state.hazards.join(hazards_.state()) || changed;
}

void Tracker::forget() {
  counters_.clear();
  hazards_.clear();
}

void Tracker::describe(const Instruction& instruction, u32 position, Footprint& footprint) const {
  footprint.position = position;
  scheduling_->describe(instruction, banks_, footprint.effects);
  // Some processors' vector ALU disturbs the half that it does not write.
  const bool halves = policy_.memory != MemoryOrder::assured || footprint.effects.events != 0;
  const u32 accumulators =
      policy_.accum_offset != 0 ? policy_.accum_offset : Range::separate_accumulators;
  Footprint::Use* placed = footprint.storage.data();
  for (const RegisterUse& use : footprint.effects.registers()) {
    const u32 first = use.index + (use.per_lane() ? Range::first_vector : 0) +
                      (use.file == OperandKind::accumulator ? accumulators : 0);
    Range range = Range::of(std::min(first, Range::registers - 64), std::min<u32>(use.dwords, 64));
    if (halves && use.has(RegisterUse::high_half)) ++range.first;
    if (halves && use.has(RegisterUse::low_half)) --range.end;
    *placed++ = {.range = range,
                 .access = static_cast<u8>(use.flags & (RegisterUse::read | RegisterUse::written)),
                 .kind = kind_of(use),
                 .role = static_cast<u8>(1U << static_cast<u8>(use.role))};
  }
}

void Tracker::insert(const Instruction& cure) {
  log.cures.push_back({instruction_.position, cure});
  Footprint footprint;
  describe(cure, nowhere, footprint);
  counters_.issue(footprint);
  hazards_.issue(footprint);
}

void Tracker::cure_waits(std::span<const Need> needs) {
  Wait wait;
  for (const Need& need : needs) wait.counts[rules_->events[need.rule].counter] = need.distance;
  while (const std::optional<Instruction> cure = scheduling_->take_wait(wait)) insert(*cure);
}

const Instruction& Tracker::cure_of(u32 hazard) {
  for (const auto& [known, cure] : parsed_cures_)
    if (known == hazard) return cure;
  std::string_view text = rules_->hazards[hazard].cure;
  Scope scope;
  Instruction cure;
  target_->codec().parse(text, scope, cure);
  return parsed_cures_.emplace_back(hazard, cure).second;
}

void Tracker::cure_hazards() {
  u32 cures = 0;
  while (const std::optional<Need> need = hazards_.find_need(instruction_)) {
    const Hazard& hazard = rules_->hazards[need->rule];
    if (cures == 0) log.needs.push_back(*need);
    if (++cures > most_cures)
      throw Error("the cure of the hazard '" + std::string(hazard.name) + "' does not end it");
    u32 missing = need->required - need->distance;
    insert(hazard.cure.empty() ? scheduling_->take_no_op(missing) : cure_of(need->rule));
  }
}

const Effects& Tracker::run(const Instruction& instruction, u32 position) {
  if (instruction.opcode == no_opcode) {
    forget();
    return instruction_.effects = {};
  }
  describe(instruction, position, instruction_);
  const std::size_t first = log.needs.size();
  if (counters_.find_needs(instruction_, log.needs))
    cure_waits(std::span(log.needs).subspan(first));
  cure_hazards();
  counters_.issue(instruction_);
  hazards_.issue(instruction_);
  banks_ = instruction_.effects.banks.value_or(banks_);
  return instruction_.effects;
}

}  // namespace rasm::analysis
