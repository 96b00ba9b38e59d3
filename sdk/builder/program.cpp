#include "builder/program.hpp"

#include <fmt/core.h>

#include "rasm/core/codec.hpp"

namespace rasm::builder {
namespace {

constexpr u32 slot_count = 8;

template <class Any>
auto& operand_at(Any& instruction, u32 slot) {
  return slot < 2 ? instruction.dst[slot] : instruction.src[slot - 2];
}

}  // namespace

Program::Program(const Target& target)
    : target_(&target),
      lowering_(&target.lowering()),
      scheduling_(&target.scheduling()),
      general_scalars_(static_cast<u32>(target.capability("sgprs"))) {}

RegisterValue Program::temporary(Storage storage, Type type, u32 count) {
  const RegisterValue value{
      .storage = storage, .type = type, .count = count, .index = static_cast<u32>(values_.size())};
  values_.push_back({.storage = storage,
                     .type = type,
                     .dwords = static_cast<u16>(value.dwords()),
                     .region = region_,
                     .source = source_});
  return value;
}

RegisterValue Program::entry_value(Storage storage, Type type, u32 count) {
  const RegisterValue value = temporary(storage, type, count);
  values_.back().region = 0;
  return value;
}

Step& Program::add_step(u16 flags) {
  ++clock_;
  return steps_.emplace_back(Step{.flags = flags,
                                  .first_operand = static_cast<u32>(operands_.size()),
                                  .first_mention = static_cast<u32>(mentions_.size()),
                                  .source = source_});
}

void Program::emit(const Instruction& instruction, bool is_copy) {
  Effects effects;
  scheduling_->describe(instruction, 0, effects);
  if (effects.flow == Flow::call || effects.flow == Flow::indirect_jump)
    throw Error("a kernel whose registers are allocated cannot call, or jump through a register");
  if (effects.banks.value_or(0) != 0)
    throw Error("a kernel whose registers are allocated cannot choose their banks itself");

  Step& step = add_step((is_copy ? Step::copy : 0) | (group_ == Group::pure ? Step::pure : 0) |
                        (group_ == Group::native ? Step::native : 0) |
                        (effects.crosses_lanes ? Step::crosses_lanes : 0) |
                        (instruction.unchecked ? Step::unchecked : 0));
  step.flow = effects.flow;
  store_operands(step, instruction);
  // Liveness wants an instruction's reads before its writes.
  for (const bool writes : {false, true})
    for (const RegisterUse& use : effects.registers())
      if (use.has(RegisterUse::written) == writes) note_use(step, use);

  if (step.has(Step::needs_scc) && !scc_set_in_block_) scc_crosses_blocks_ = true;
  if (step.has(Step::sets_scc)) author_set_scc_ = scc_set_in_block_ = true;
  if (step.flow != Flow::next) scc_set_in_block_ = false;
  if (waits_ && effects.events != 0 && !is_copy) wait_for_everything();
}

void Program::store_operands(Step& step, const Instruction& instruction) {
  step.opcode = instruction.opcode;
  step.paired = instruction.paired;
  step.form = instruction.form;
  for (u32 slot = 0; slot < slot_count; ++slot) {
    const Operand& operand = operand_at(instruction, slot);
    if (!operand.present()) continue;
    step.slots |= 1U << slot;
    operands_.push_back(operand);
    if (operand.kind == OperandKind::expression) step.label = operand.index;
  }
  const bool branches = step.flow == Flow::branch || step.flow == Flow::jump;
  if (branches && step.label >= labels_.size())
    throw Error("a branch needs a label here, since the code's size is not settled yet");
  if (!branches && step.label != nothing)
    throw Error("this operand's value must be known where it is written");
  if (instruction.modifiers.size() == 0) return;
  step.modifiers = static_cast<u32>(modifiers_.size());
  modifiers_.push_back(instruction.modifiers);
}

void Program::note_use(Step& step, const RegisterUse& use) {
  const bool reads = use.has(RegisterUse::read);
  const bool writes = use.has(RegisterUse::written);
  const bool early = use.has(RegisterUse::early_clobber) || (group_ == Group::memory && !reads);
  const u8 flags = (reads ? Mention::read : 0) | (writes ? Mention::written : 0) |
                   (use.has(RegisterUse::partial) ? Mention::partial : 0) |
                   (early && writes ? Mention::early : 0);
  if (use.has(RegisterUse::unplaced)) {
    if (!use.has(RegisterUse::indexed)) {
      add_mention(step, {use.index, use.offset, use.dwords, flags});
      return;
    }
    // M0 may lead to any dword of the value.
    add_mention(
        step, {use.index, 0, values_[use.index].dwords, static_cast<u8>(flags | Mention::partial)});
    return;
  }
  if (use.per_lane() || use.index < general_scalars_) {
    for (u32 at = 0; at < use.dwords; ++at)
      add_mention(step, {hardware_register(use.file, use.index + at), 0, 1, flags});
  } else if (use.index == sreg::scc) {
    group_set_scc_ |= writes;
    if (group_ == Group::native)
      step.flags |= (reads ? Step::needs_scc : 0) | (writes ? Step::sets_scc : 0);
  } else if (writes && (use.index | 1) == (sreg::exec | 1)) {
    step.flags |= Step::sets_exec;
  }
}

void Program::add_mention(Step& step, const Mention& mention) {
  VirtualRegister& value = values_[mention.value];
  if (!open_regions_[value.region])
    throw Error(
        fmt::format("{} is used after the branch or loop that made it; make a variable "
                    "before that, and assign to it",
                    describe(mention.value)));
  if (mention.has(Mention::read)) ++value.reads;
  if (mention.has(Mention::written)) value.written_at = clock_;
  mentions_.push_back(mention);
  ++step.mention_count;
}

u32 Program::hardware_register(OperandKind file, u32 number) {
  const auto [entry, is_new] =
      hardware_registers_.try_emplace({file, number}, static_cast<u32>(values_.size()));
  if (is_new) {
    Storage storage = file == OperandKind::scalar ? Storage::scalar : Storage::vector;
    if (file == OperandKind::accumulator) storage = Storage::accumulator;
    values_.push_back(
        {.storage = storage,
         .kind = hoisting_ ? VirtualRegister::Kind::input : VirtualRegister::Kind::pinned,
         .number = number,
         .source = source_});
  }
  return entry->second;
}

void Program::wait_for_everything() {
  waits_ = false;
  Wait wait;
  wait.counts.fill(0);
  while (const std::optional<Instruction> instruction = scheduling_->take_wait(wait))
    emit(*instruction, false);
  waits_ = true;
}

void Program::open_group(Group kind) {
  group_ = kind;
  group_start_ = static_cast<u32>(steps_.size());
  group_set_scc_ = waits_ = false;
  saved_scc_ = {};
  if (!author_set_scc_ || hoisting_ || kind == Group::control || kind == Group::native) return;
  saved_scc_ = temporary(Storage::scalar);
  lowering_->save_scc(*this, saved_scc_);
  steps_.back().flags |= Step::guards_scc;
}

void Program::close_group() {
  waits_ = false;
  if (saved_scc_.present() && group_set_scc_) {
    lowering_->restore_scc(*this, saved_scc_);
    steps_.back().flags |= Step::guards_scc;
  } else if (saved_scc_.present()) {
    steps_.erase(steps_.begin() + group_start_);
  }
  if (group_start_ < steps_.size()) steps_[group_start_].flags |= Step::starts_group;
  group_ = Group::control;
}

void Program::toggle_hoisting() {
  steps_.swap(set_aside_);
  hoisting_ = !hoisting_;
}

void Program::join_hoisted() {
  steps_.insert(steps_.begin(), set_aside_.begin(), set_aside_.end());
  set_aside_.clear();
}

void Program::mark_birth(const RegisterValue& variable) {
  add_mention(add_step(Step::is_birth | Step::starts_group),
              {variable.index, 0, values_[variable.index].dwords, Mention::birth});
}

u32 Program::add_name(std::string_view name) {
  if (name.empty()) return nothing;
  names_.emplace_back(name);
  return static_cast<u32>(names_.size() - 1);
}

u32 Program::new_label(std::string_view name) {
  labels_.push_back({add_name(name)});
  return label_count() - 1;
}

void Program::place(u32 label) {
  if (label >= labels_.size()) throw Error("this label is not of this kernel");
  if (std::exchange(labels_[label].placed, true))
    throw Error(fmt::format("label '{}' is placed twice", label_name(label)));
  add_step(Step::is_label | Step::starts_group).label = label;
  block_began_ = clock_;
  scc_set_in_block_ = false;
}

u32 Program::open_region() {
  open_regions_.push_back(true);
  return std::exchange(region_, static_cast<u32>(open_regions_.size() - 1));
}

void Program::close_region(u32 outer) { open_regions_[std::exchange(region_, outer)] = false; }

void Program::mark_divergent(u32 first_step) {
  for (Step& step : std::span(steps_).subspan(first_step)) step.flags |= Step::divergent;
}

bool Program::unchanged_since(const RegisterValue& value, u32 time) const {
  if (!value.is_register() || value.placed) return !value.placed;
  const VirtualRegister& about = values_[value.index];
  return about.kind == VirtualRegister::Kind::result ||
         (about.written_at <= time && block_began_ <= time);
}

void Program::set_name(const RegisterValue& value, std::string_view name) {
  values_[value.index].name = add_name(name);
}

std::string Program::describe(u32 value) const {
  if (!name(value).empty()) return fmt::format("%{}", name(value));
  return fmt::format("an unnamed {} value (number {})", name_of(values_[value].type), value);
}

Instruction Program::instruction(const Step& step) const {
  Instruction instruction{.opcode = step.opcode,
                          .paired = step.paired,
                          .form = step.form,
                          .unchecked = step.has(Step::unchecked)};
  const Operand* next = operands_.data() + step.first_operand;
  for (u32 slots = step.slots; slots != 0; slots &= slots - 1) {
    Operand& operand = operand_at(instruction, std::countr_zero(slots)) = *next++;
    if (operand.kind == OperandKind::expression) operand.index = step.label;
    if (!operand.has(Operand::unplaced) || values_[operand.index].number == nothing) continue;
    operand.index =
        values_[operand.index].number + static_cast<u32>(std::exchange(operand.value, 0));
    operand.flags &= ~Operand::unplaced;
  }
  if (step.modifiers != nothing) instruction.modifiers = modifiers_[step.modifiers];
  return instruction;
}

}  // namespace rasm::builder
