#include "hazards.hpp"

#include <utility>

namespace rasm::analysis {
namespace {

/// Where a hazard that involves no register is recorded.
constexpr Range no_register = Range::of(Range::first_vector - 1, 1);

/// The limits of `Relation::with_later_result`, in vector operations.
constexpr u32 most_between_results = 2;
constexpr u32 most_after_results = 4;

u8 passes_index(u32 passes) {
  return static_cast<u8>(std::clamp<u32>(std::bit_width(passes), 2, Hazard::pass_counts + 1) - 2);
}

/// How many wait states before its last register a matrix instruction has written all of `used`.
u32 lead_of(const Hazards::Record& record, Range used) {
  const u32 unused = record.range.end - std::min(used.end, record.range.end);
  return (2U << record.passes) * unused / (record.range.end - record.range.first);
}

}  // namespace

bool Hazards::State::join(const State& other) {
  const std::array before = at_risk;
  at_risk = {before[0] | other.at_risk[0], before[1] | other.at_risk[1]};
  const bool less_busy = other.matrix_busy < matrix_busy;
  matrix_busy = std::min(matrix_busy, other.matrix_busy);
  return keep_youngest<Record>(records, other.records) || at_risk != before || less_busy;
}

void Hazards::Selector::add(const Party& party, Rules rule) {
  for (u32 access = 0; access < by_access.size(); ++access)
    if ((access & party.access) != 0) by_access[access] |= rule;
  for_each_bit(party.kinds, [&](u32 kind) { by_kind[kind] |= rule; });
  for_each_bit(party.roles, [&](u32 role) { by_role[role] |= rule; });
}

Hazards::Hazards(const SchedulingRules& rules, Rules enabled, bool precautions)
    : rules_(&rules), enabled_(enabled), precautions_(precautions) {
  for_each_bit(enabled, [&](u32 index) {
    const Hazard& hazard = rules.hazards[index];
    const Rules rule = Rules{1} << index;
    first_.add(hazard.first, rule);
    second_.add(hazard.second, rule);
    after_.add(hazard.after, rule);
    by_clock_[static_cast<u8>(hazard.clock)] |= rule;
    if (hazard.first.access == 0) without_registers_ |= rule;
    if (hazard.staggered && !precautions) staggered_ |= rule;
    if (!hazard.between.empty()) with_between_ |= rule;
    if (!hazard.after.is.empty()) with_after_ |= rule;
    if (!hazard.after.is.empty() && !hazard.after_lasts) with_brief_risk_ |= rule;
    if (hazard.relation == Hazard::Relation::same_key ||
        hazard.relation == Hazard::Relation::other_key)
      with_key_ |= rule;
  });
}

const Hazards::Parts& Hazards::parts_of(Classes classes) {
  Parts& parts = known_parts_[classes * 0x9e3779b97f4a7c15 >> 57];
  if (parts.classes == classes) [[likely]]
    return parts;
  parts = {.classes = classes, .vector_operation = matches(rules_->vector_operation, classes)};
  for_each_bit(enabled_, [&](u32 index) {
    const Hazard& hazard = rules_->hazards[index];
    const auto rule_if = [&](Match match) { return Rules{matches(match, classes)} << index; };
    parts.first |= rule_if(hazard.first.is);
    parts.second |= rule_if(hazard.second.is);
    parts.after |= rule_if(hazard.after.is);
    parts.between |= rule_if(hazard.between);
    parts.ends |= rule_if(hazard.ended_by) | (precautions_ ? 0 : rule_if(hazard.excused_by));
    parts.half_ends |= rule_if(hazard.ended_by_two);
  });
  return parts;
}

bool Hazards::related(u32 rule, const Record& record, const Footprint& instruction,
                      Range range) const {
  switch (rules_->hazards[rule].relation) {
    case Hazard::Relation::overlap:
      return true;
    case Hazard::Relation::same_registers:
      return record.range == range;
    case Hazard::Relation::other_registers:
      return record.range != range;
    case Hazard::Relation::same_key:
      return record.instruction_key == instruction.effects.key;
    case Hazard::Relation::other_key:
      return record.instruction_key != instruction.effects.key;
    case Hazard::Relation::with_later_result:
      break;
  }
  bool found = false;
  for (const Record& later : state_.records) {
    if ((later.open >> rule & 1) == 0 || later.age >= record.age) continue;
    if (later.range.overlaps(range)) return false;
    found |= (later.passed >> rule & 1) == 0 && later.age <= most_after_results &&
             record.age - later.age - 1U <= most_between_results &&
             std::ranges::any_of(instruction.uses(), [&](const Footprint::Use& use) {
               return use.reads() && use.range.overlaps(later.range);
             });
  }
  return found;
}

void Hazards::consider(Rules rules, const Record& record, const Footprint& instruction,
                       const Footprint::Use* use, std::optional<Need>& worst) const {
  const auto urgency = [&](u32 rule, u32 missing) {
    return std::pair(!rules_->hazards[rule].cure.empty(), missing);
  };
  for_each_bit(rules, [&](u32 rule) {
    const u8 required = rules_->hazards[rule].distances[record.passes];
    if (record.age >= required) return;
    if ((staggered_ >> rule & 1) != 0 && use != nullptr &&
        record.age - record.padding + lead_of(record, use->range) >= required)
      return;
    if (worst && urgency(rule, required - record.age) <=
                     urgency(worst->rule, worst->required - worst->distance))
      return;
    if (!related(rule, record, instruction, use != nullptr ? use->range : no_register)) return;
    const u8 access = use != nullptr ? use->access & rules_->hazards[rule].second.access : 0;
    worst = Need{.kind = Need::Kind::hazard,
                 .rule = static_cast<u8>(rule),
                 .distance = record.age,
                 .required = required,
                 .writes = access == RegisterUse::written,
                 .position = instruction.position,
                 .producer = record.producer,
                 .subject = use != nullptr ? instruction.first_in(*use, record.range) : Operand{}};
  });
}

std::optional<Need> Hazards::find_need(const Footprint& instruction) {
  std::optional<Need> worst;
  if (state_.records.empty()) return worst;
  const Rules second = parts_of(instruction.effects.classes).second;
  for (const Record& record : state_.records) {
    const Rules live = record.open & second & (record.passed | ~with_between_);
    if (live == 0) continue;
    if (record.range == no_register) consider(live, record, instruction, nullptr, worst);
    for (const Footprint::Use& use : instruction.uses()) {
      if (use.range.overlaps(record.range))
        consider(live & second_.select(use), record, instruction, &use, worst);
    }
  }
  return worst;
}

u32 Hazards::wait_states_of(const Effects& effects) {
  if (precautions_) return effects.wait_states;
  if (effects.passes != 0) return 1 + std::exchange(state_.matrix_busy, effects.passes - 1);
  state_.matrix_busy -= std::min(state_.matrix_busy, effects.wait_states);
  return effects.wait_states;
}

void Hazards::advance(const Parts& parts, const Effects& effects) {
  const std::array<u32, 3> ticks{wait_states_of(effects), parts.vector_operation, 0};
  const Rules padded =
      effects.size == 0 && effects.flow == Flow::next && !effects.waits ? staggered_ : 0;
  auto kept = state_.records.begin();
  for (Record record : state_.records) {
    record.open &= ~(parts.ends | (parts.half_ends & record.passed));
    record.passed = (record.passed | parts.between | parts.half_ends) & record.open;
    record.age += ticks[static_cast<u8>(record.clock)];
    if ((record.open & padded) != 0) record.padding += effects.wait_states;
    if (record.open != 0 && record.age < record.lifetime) *kept++ = record;
  }
  state_.records.erase(kept, state_.records.end());
}

void Hazards::open(Rules rules, Range range, const Footprint& instruction) {
  const u16 key = (rules & with_key_) != 0 ? instruction.effects.key : 0;
  for (Record& older : state_.records)
    if (range.contains(older.range) && older.instruction_key == key) older.open &= ~rules;

  const u8 passes = passes_index(instruction.effects.passes);
  for (std::size_t clock = 0; clock < by_clock_.size(); ++clock) {
    const Rules open = rules & by_clock_[clock];
    u8 lifetime = 0;
    for_each_bit(open, [&](u32 rule) {
      lifetime = std::max(lifetime, rules_->hazards[rule].distances[passes]);
    });
    if (lifetime == 0) continue;
    state_.records.push_back({.open = open,
                              .range = range,
                              .producer = instruction.position,
                              .instruction_key = key,
                              .passes = passes,
                              .clock = static_cast<Hazard::Clock>(clock),
                              .lifetime = lifetime});
  }
}

bool Hazards::is_at_risk(Range range) const {
  const u32 first = range.first / 2;
  return first < 128 &&
         (state_.at_risk[first / 64] >> first % 64 & low_bits<u64>(range.end / 2 - first)) != 0;
}

void Hazards::set_at_risk(Range range, bool value) {
  for (u32 index = range.first / 2; index < std::min(range.end / 2U, 128U); ++index) {
    u64& word = state_.at_risk[index / 64];
    word = value ? word | u64{3} << (index % 64 & ~1U) : word & ~(u64{1} << index % 64);
  }
}

void Hazards::put_at_risk(Rules rules, const Footprint& instruction) {
  if (rules == 0) return;
  for (const Footprint::Use& use : instruction.uses())
    if ((rules & after_.select(use)) != 0) set_at_risk(use.range, true);
}

void Hazards::issue(const Footprint& instruction) {
  const Parts& parts = parts_of(instruction.effects.classes);
  advance(parts, instruction.effects);
  put_at_risk(parts.after & ~with_brief_risk_, instruction);
  if ((parts.first & without_registers_) != 0)
    open(parts.first & without_registers_, no_register, instruction);
  for (const Footprint::Use& use : instruction.uses()) {
    Rules rules = parts.first & first_.select(use);
    if ((rules & with_after_) != 0 && !is_at_risk(use.range)) rules &= ~with_after_;
    if ((rules & with_brief_risk_) != 0) set_at_risk(use.range, false);
    if (rules != 0) open(rules, use.range, instruction);
  }
  put_at_risk(parts.after & with_brief_risk_, instruction);
}

}  // namespace rasm::analysis
