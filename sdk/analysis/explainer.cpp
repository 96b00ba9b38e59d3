#include "explainer.hpp"

#include <fmt/format.h>

#include <cctype>

#include "listing.hpp"
#include "rasm/analysis/findings.hpp"

namespace rasm::analysis {
namespace {

std::string counted(u32 count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Diagnostic advice(std::string message) {
  return {.severity = Severity::note, .message = std::move(message)};
}

/// Moves the caret to the operand that names the register or a tuple around it, if one does.
void point_at(const Operand& subject, bool first_use, Location& place) {
  if (place.column == 0 || !subject.present()) return;
  const std::string name = name_of(subject);
  const std::string& line = place.text;
  const std::size_t end = std::min({line.find(';'), line.find("//"), line.size()});
  for (std::size_t at = place.column; at < end; ++at) {
    if (line[at] != name[0] || std::isalnum(static_cast<u8>(line[at - 1])) != 0) continue;
    const std::size_t size = std::min(line.find_first_of(" \t,|)", at), end) - at;
    u32 first = 0;
    u32 last = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): a misreading moves a caret.
    const bool tuple = std::sscanf(&line[at + 1], "[%u:%u]", &first, &last) == 2;
    if (tuple ? subject.index < first || subject.index > last : line.compare(at, size, name) != 0)
      continue;
    place.column = at + 1;
    place.width = size;
    if (first_use) return;
  }
}

}  // namespace

std::string name_of(const Operand& first_register) {
  const u32 index = first_register.index;
  if (first_register.per_lane())
    return fmt::format("{}{}", first_register.kind == OperandKind::vector ? 'v' : 'a', index);
  if (index < sreg::vcc) return fmt::format("s{}", index);
  if (index < sreg::ttmp) return "vcc";
  if (index < sreg::m0) return fmt::format("ttmp{}", index - sreg::ttmp);
  if (index == sreg::m0) return "m0";
  return index == sreg::scc ? "scc" : "exec";
}

std::vector<std::string> wait_instructions(const Target& target, Wait wait) {
  std::vector<std::string> texts;
  while (const std::optional<Instruction> instruction = target.scheduling().take_wait(wait))
    texts.push_back(to_string(target.codec(), *instruction));
  return texts;
}

Explainer::Explainer(const CodeObject& code, const Target& target, std::string_view name)
    : code_(&code), target_(&target), rules_(&target.scheduling().rules()), name_(name) {}

Diagnostic Explainer::at(u32 position, std::string message, Severity severity) const {
  return {.severity = severity,
          .message = std::move(message),
          .location = locate(*code_, name_, u64{4} * position)};
}

Effects Explainer::effects_at(u32 position) const {
  Effects effects;
  const Instruction instruction = instruction_at(*code_, *target_, u64{4} * position);
  if (instruction.opcode != no_opcode) target_->scheduling().describe(instruction, 0, effects);
  return effects;
}

std::string Explainer::wait_message(const Need& need) const {
  const Event& event = rules_->events[need.rule];
  if (need.subject.present()) {
    return fmt::format("{} is {} before the {} that {} it has completed", name_of(need.subject),
                       need.writes || event.holds_sources ? "overwritten" : "read",
                       event.holds_sources ? event.noun : "load",
                       event.holds_sources ? "reads" : "writes");
  }
  const Effects producer = effects_at(need.producer);
  if (effects_at(need.position).has(Effects::barrier))
    return "the barrier lets other waves go on before an LDS store has completed";
  return fmt::format("LDS is {} before the {} that {} it has completed",
                     need.writes ? "overwritten" : "read",
                     producer.has(Effects::transfer) ? "transfer" : "store",
                     producer.has(Effects::writes_lds) ? "fills" : "reads");
}

void Explainer::add_wait_notes(const Need& need, std::vector<Diagnostic>& notes) const {
  const Event& event = rules_->events[need.rule];
  const std::string_view counter = rules_->counters[event.counter].name;
  std::string later = fmt::format("{}s complete in any order on {}", event.noun, counter);
  if (event.ordered) {
    later = fmt::format("{} {} in flight on {}",
                        counted(need.distance, fmt::format("later {}", event.noun)),
                        need.distance == 1 ? "is" : "are", counter);
  }
  notes.push_back(at(need.producer, "issued here; " + later));

  Wait wait = need.weak_wait == nowhere ? Wait{} : effects_at(need.weak_wait).wait;
  wait.counts[event.counter] = need.weak_wait == nowhere ? need.distance : need.required;
  const std::string text = fmt::format("{}", fmt::join(wait_instructions(*target_, wait), " and "));
  notes.push_back(need.weak_wait == nowhere ? advice(fmt::format("wait first, with {}", text))
                                            : at(need.weak_wait, "change this to " + text));
  for (Diagnostic& note : std::span(notes).last(2)) note.location.text.clear();
}

Diagnostic Explainer::explain_hazard(const Need& need) const {
  const Hazard& hazard = rules_->hazards[need.rule];
  const std::string subject =
      need.subject.present()
          ? fmt::format("{} is {}", name_of(need.subject), need.writes ? "overwritten" : "read")
          : "this comes";
  Diagnostic finding =
      at(need.position, fmt::format("{} too soon: {}", subject, hazard.about), Severity::error);

  std::string start = fmt::format("the hazard '{}' starts here", hazard.name);
  const bool in_states = hazard.clock == Hazard::Clock::wait_states;
  if (hazard.clock != Hazard::Clock::none) {
    start += fmt::format("; it needs {} in between, and has {}",
                         counted(need.required, in_states ? "wait state" : "vector instruction"),
                         need.distance);
  }
  finding.notes.push_back(at(need.producer, start));

  u32 missing = need.required - need.distance;
  std::string cure(hazard.cure);
  while (hazard.cure.empty() && missing != 0) {
    cure += cure.empty() ? "" : " and ";
    cure += to_string(target_->codec(), target_->scheduling().take_no_op(missing));
  }
  if (missing > 1 && hazard.ended_by.empty()) cure = fmt::format("{} {} times", cure, missing);
  finding.notes.push_back(advice(fmt::format("put {} in between", cure)));
  return finding;
}

Diagnostic Explainer::explain(std::span<const Need> needs) const {
  const Need& first = needs.front();
  Diagnostic finding;
  if (first.kind == Need::Kind::hazard) {
    finding = explain_hazard(first);
  } else {
    finding = at(first.position, wait_message(first), Severity::error);
    for (const Need& need : needs) add_wait_notes(need, finding.notes);
  }
  point_at(first.subject, first.writes, finding.location);
  return finding;
}

}  // namespace rasm::analysis
