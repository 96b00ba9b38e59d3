// The text is read once, into operands in their written order. Then each form that might suit is
// tried, shortest first: the operands are bound to its slots and held against the rules.
#include "syntax/parser.hpp"

#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"
#include "syntax/control_text.hpp"
#include "syntax/mnemonics.hpp"
#include "syntax/modifier_text.hpp"
#include "syntax/operand_text.hpp"
#include "syntax/rules.hpp"

namespace rasm::amdgpu {
namespace {

constexpr u32 slot_count = 8;
constexpr u32 prefetch_offset_slot = 2 + memory_slot::data2;
constexpr u32 offset_slot = 2 + memory_slot::soffset;

/// Whether the other operands and the modifiers leave no place for it in the text.
bool left_out(const InstructionSet& set, const OperandSpec& spec, const Instruction& instruction) {
  return spec.has(OperandSpec::unwritten) ||
         (spec.has(OperandSpec::omitted) && spec.extent != Extent::optional &&
          set.operand_dwords(spec, instruction) == 0);
}

/// A statement that is short of operands leaves out all of these.
bool may_leave_out(const Layout& layout, const OperandSpec& spec, bool is_last) {
  if (spec.coding == Coding::vcc) return true;
  if (layout.format == Format::smem)
    return spec.slot == prefetch_offset_slot || (spec.slot == offset_slot && is_last);
  return spec.has(OperandSpec::omitted) && spec.extent == Extent::optional;
}

class Parser {
 public:
  Parser(const Dialect& dialect, std::string_view text, Scope& scope, Instruction& instruction)
      : dialect_(&dialect),
        scanner_(text, scope),
        instruction_(&instruction),
        modifiers_(scanner_, dialect, instruction) {}

  Reading parse();
  std::string_view rest() const { return scanner_.rest(); }

 private:
  std::span<const WrittenOperand> half(u32 which) const {
    return which == 0 ? std::span(written_.data(), first_count_)
                      : std::span(written_.data() + first_count_, count_ - first_count_);
  }

  void read_operands(Opcode opcode);
  void read_other(const OperandSpec* expected, bool after_comma, WrittenOperand& written);
  bool read_modifier(const OperandSpec* expected, bool after_comma);
  void read_second_half();

  u32 candidate_forms(u32 suffix_forms) const;
  bool attempt(Choice choice);
  bool bind(const Layout& layout, std::span<const WrittenOperand> operands);

  bool bind_operand(const Layout& layout, const OperandSpec& spec, const WrittenOperand& written);
  bool refuse_count(const Layout& layout, std::size_t written, std::size_t places);
  bool ask_for_old_value(const Layout& layout);
  void bind_lists(const Layout& layout);
  bool refuse(const Fault& fault) { return fault_.keep(fault); }
  void choose_form(u32 suffix_forms);
  std::string_view text_of(const Fault& fault) const;
  const char* missing_form(u32 suffix_forms) const;

  const Dialect* dialect_;
  Scanner scanner_;
  Instruction* instruction_;
  ModifierReader modifiers_;
  std::string_view mnemonic_;
  bool slots_only_ = false;  ///< The builder makes the instruction legal, and resolves it.

  std::array<WrittenOperand, slot_count + 1> written_;
  u32 count_ = 0;
  u32 first_count_ = 0;  ///< Of the operands before `::`.
  u8 flags_ = 0;         ///< Of all operands together.
  bool past_sgprs_ = false;

  std::array<const WrittenOperand*, slot_count> bound_{};
  Fault fault_;
  Fault warning_;
};

/// A bare word such as `lds` is a modifier unless it stands where a symbol of that name could.
bool Parser::read_modifier(const OperandSpec* expected, bool after_comma) {
  const std::string_view word = scanner_.peek_word();
  if (word.empty()) return false;
  const Keyword* keyword = dialect_->keywords.find(word);
  if (keyword == nullptr || keyword->kind < Keyword::flag) return false;
  const bool has_value = scanner_.after(word) == ':';
  if (!has_value && keyword->kind >= Keyword::modifier) return false;
  if (!has_value && after_comma && expected != nullptr &&
      (expected->takes(accept::literal) || expected->type == OperandType::label || word == "scc" ||
       scanner_.scope().defines(word)))
    return false;
  modifiers_.read(word, *keyword);
  return true;
}

void Parser::read_other(const OperandSpec* expected, bool after_comma, WrittenOperand& written) {
  const OperandType type = expected == nullptr ? OperandType::b32 : expected->type;
  if (type == OperandType::label) {
    const Evaluated target = scanner_.expression();
    written.operand = target.known ? Operand::immediate(target.value)
                                   : Operand::registers(OperandKind::expression, target.value);
    return;
  }
  if (type > OperandType::label) {
    if (const std::optional<u32> value = read_control(scanner_, *dialect_, type)) {
      written.operand = Operand::immediate(*value);
      return;
    }
  }
  if (const std::string_view word = scanner_.peek_word(); !word.empty()) {
    const bool has_value = scanner_.after(word) == ':';
    if (has_value || (expected == nullptr && !after_comma && !dialect_->keywords.find(word))) {
      fail(word, "unknown modifier '{}'{}", word, did_you_mean(word, dialect_->modifier_words()));
    }
  }
  read_operand(scanner_, *dialect_, written);
}

// As in LLVM, commas are optional. Forms differ only in vcc and in registers, so any of them tells
// where the labels and symbolic operands are.
void Parser::read_operands(Opcode opcode) {
  const InstructionSet& set = dialect_->set;
  const std::span<const OperandSpec> specs = set.operands(set.layout(set.variants(opcode).front()));
  const u32 first = count_;
  for (bool after_comma = true; !scanner_.at_end() && scanner_.peek() != ':';
       after_comma = scanner_.take(',')) {
    const OperandSpec* expected = count_ - first < specs.size() ? &specs[count_ - first] : nullptr;
    const char* const start = scanner_.position();
    WrittenOperand& written = written_[count_];
    if (!read_numbered_register(scanner_, *dialect_, written)) {
      if (read_modifier(expected, after_comma)) continue;
      read_other(expected, after_comma, written);
    }
    written.text = scanner_.since(start);
    flags_ |= written.operand.flags;
    past_sgprs_ |= written.past_sgprs;
    if (++count_ > slot_count) fail(written.text, "{} has too many operands", mnemonic_);
  }
}

void Parser::read_second_half() {
  if (!scanner_.rest().starts_with("::"))
    fail(scanner_.next_token(), "{} is half of a pair; expected '::' and the other", mnemonic_);
  scanner_.skip(2);
  const std::string_view word = scanner_.take_word();
  const Mnemonic second =
      word.empty() ? Mnemonic() : find_mnemonic(*dialect_, word, scanner_.scope());
  if (!second.dual) fail(word, "expected a v_dual_ instruction after '::'");
  instruction_->paired = second.opcode;
  read_operands(second.opcode);
}

[[gnu::always_inline]] inline bool Parser::bind_operand(const Layout& layout,
                                                        const OperandSpec& spec,
                                                        const WrittenOperand& written) {
  bound_[spec.slot] = &written;
  Operand& operand = operand_in(*instruction_, spec.slot);
  operand = written.operand;
  if (operand.kind != OperandKind::literal) return true;

  if (layout.format == Format::smem && spec.slot == offset_slot && !written.real &&
      !instruction_->modifiers.has(Modifier::offset) && operand.flags == 0) {
    // A number in the offset register's place is the offset.
    const i64 offset = std::clamp<i64>(operand.value, -0x7fffffff, 0x7fffffff);
    instruction_->modifiers.set(Modifier::offset, static_cast<i32>(offset));
    operand = {};
    return true;
  }
  const Conversion conversion =
      convert_number(written, dialect_->for_number(spec), slots_only_ ? nullptr : &layout, operand);
  if (conversion.warning != nullptr) warning_ = {.message = conversion.warning, .slot = spec.slot};
  return conversion.error == nullptr ||
         refuse({.message = conversion.error, .stage = Fault::together, .slot = spec.slot});
}

[[gnu::cold]] bool Parser::refuse_count(const Layout& layout, std::size_t written,
                                        std::size_t places) {
  const char* message = places == 1 ? "{mnemonic} takes 1 operand, not {b}"
                                    : "{mnemonic} takes {a} operands, not {b}";
  const std::span<const OperandSpec> specs = dialect_->set.operands(layout);
  if (!specs.empty() && specs[0].extent == Extent::returned) {
    const bool returns = returns_old_value(instruction_->modifiers);
    if (written + 1 == places && returns)
      message = "with {words}, {mnemonic} returns the old value; name a register for it first";
    if (written == places + 1 && !returns) message = "{mnemonic} needs {words} to return a value";
  }
  std::string_view returning = "glc";
  for (const ModifierSpec& spec : dialect_->set.modifiers(layout)) {
    if (spec.id == Modifier::sc0) returning = "sc0";
    if (spec.id == Modifier::th) returning = "th:TH_ATOMIC_RETURN";
  }
  return refuse({.message = message,
                 .stage = Fault::count,
                 .a = static_cast<i64>(places),
                 .b = static_cast<i64>(written),
                 .words = returning});
}

/// Each generation has its own word for it, so portable text may just name the result.
[[gnu::cold]] bool Parser::ask_for_old_value(const Layout& layout) {
  const std::span<const OperandSpec> specs = dialect_->set.operands(layout);
  Modifiers& modifiers = instruction_->modifiers;
  if (specs.empty() || specs[0].extent != Extent::returned || returns_old_value(modifiers))
    return false;
  for (const ModifierSpec& spec : dialect_->set.modifiers(layout))
    if (spec.id == Modifier::glc || spec.id == Modifier::sc0 || spec.id == Modifier::th)
      modifiers.set(spec.id, modifiers.get(spec.id) | 1);
  return true;
}

bool Parser::bind(const Layout& layout, std::span<const WrittenOperand> operands) {
  const InstructionSet& set = dialect_->set;
  const std::span<const OperandSpec> specs = set.operands(layout);
  std::size_t places = 0;
  for (const OperandSpec& spec : specs) places += left_out(set, spec, *instruction_) ? 0 : 1;
  if (slots_only_ && operands.size() == places + 1 && ask_for_old_value(layout)) ++places;
  const bool short_list = operands.size() < places;
  if (operands.size() != places) {
    const auto optional = static_cast<std::size_t>(std::ranges::count_if(specs, [&](auto& spec) {
      return !spec.has(OperandSpec::unwritten) &&
             may_leave_out(layout, spec, &spec == &specs.back());
    }));
    if (operands.size() + optional != places) return refuse_count(layout, operands.size(), places);
  }

  const WrittenOperand* next = operands.data();
  for (const OperandSpec& spec : specs) {
    if (!left_out(set, spec, *instruction_) &&
        !(short_list && may_leave_out(layout, spec, &spec == &specs.back()))) {
      if (!bind_operand(layout, spec, *next++)) return false;
    } else if (spec.coding == Coding::vcc) {
      operand_in(*instruction_, spec.slot) = Operand::scalar(sreg::vcc, set.wave_size() / 32);
    } else if (is_immediate(spec.type)) {
      operand_in(*instruction_, spec.slot) = Operand::immediate(0);
    }
  }
  return true;
}

// LLVM ignores the entries for operands that an instruction does not have. Generators often write
// op_sel_hi:[1,1,1] for two sources, but elsewhere a stray 1 is a mistake.
void Parser::bind_lists(const Layout& layout) {
  Modifiers& modifiers = instruction_->modifiers;
  for (const ModifierSpec& spec : dialect_->set.modifiers(layout)) {
    if (!is_list(spec.id) || !modifiers.has(spec.id)) continue;
    const auto entries = static_cast<u32>(modifiers.get(spec.id));
    const bool selects = (spec.id == Modifier::op_sel || spec.id == Modifier::op_sel_hi) &&
                         !dialect_->has(instruction_->opcode, Quirk::no_source_op_sel);
    const u32 field = list_to_field(spec, entries) & (selects ? spec.mask : ~0U);
    modifiers.set(spec.id, static_cast<i32>(field));
    if (std::popcount(field) != std::popcount(entries) && spec.id != Modifier::op_sel_hi) {
      warning_ = {.message = "a 1 in {operand} stands for no operand of {mnemonic}, and is ignored",
                  .modifier = static_cast<u8>(spec.id)};
    }
  }
}

bool Parser::attempt(Choice choice) {
  constexpr u64 lists = bit_of(Modifier::op_sel) | bit_of(Modifier::op_sel_hi) |
                        bit_of(Modifier::neg_lo) | bit_of(Modifier::neg_hi) | bit_of(Modifier::neg);
  Instruction& instruction = *instruction_;
  if ((modifiers_.given() & lists) != 0) bind_lists(*choice.first);
  if (!bind(*choice.first, half(0))) return false;
  if (choice.second != nullptr && !bind(*choice.second, half(1))) return false;

  Fitter fitter(*dialect_, choice, instruction, fault_);
  if (slots_only_) return fitter.takes_modifiers();
  if (!(instruction.unchecked ? fitter.fit_unchecked() : fitter.fit())) return false;
  if (instruction.flipped_bits != Words{} && !fitter.survives_encoding()) return false;
  fitter.finish();
  return true;
}

u32 Parser::candidate_forms(u32 suffix_forms) const {
  if (modifiers_.asks_for_vopd3()) return bit_of(Form::vopd3);
  const bool paired = instruction_->paired != no_opcode;
  const u32 likely = likely_forms(modifiers_.given(), (flags_ & Operand::sext) != 0, paired);
  if (suffix_forms == 0 || paired) return likely;
  if ((suffix_forms & bit_of(Form::e32)) != 0 &&
      dialect_->has(instruction_->opcode, Quirk::once_short))
    return likely;
  return (suffix_forms & likely) != 0 ? suffix_forms & likely : suffix_forms;
}

std::string_view Parser::text_of(const Fault& fault) const {
  if (fault.slot != Fault::nowhere && bound_[fault.slot] != nullptr)
    return bound_[fault.slot]->text;
  const std::string_view modifier = modifiers_.text_of(fault.modifier);
  return modifier.empty() ? mnemonic_ : modifier;
}

/// Tries each form in turn, and throws the most telling fault if none will do.
void Parser::choose_form(u32 suffix_forms) {
  Instruction& instruction = *instruction_;
  const Modifiers written_modifiers = instruction.modifiers;
  std::string_view where = mnemonic_;
  Form chosen = Form::plain;
  const auto attempt_or_undo = [&](Choice choice) {
    chosen = choice.first->form;
    if (attempt(choice)) return true;
    if (fault_.fresh) where = text_of(fault_);
    fault_.fresh = false;
    warning_.message = nullptr;
    bound_ = {};
    instruction.dst = {};
    instruction.src = {};
    instruction.modifiers = written_modifiers;
    return false;
  };
  const auto try_forms = [&](u32 forms) {
    return try_choices(*dialect_, instruction.opcode, instruction.paired, forms, attempt_or_undo);
  };
  if (!try_forms(candidate_forms(suffix_forms))) {
    if (fault_.message == nullptr) fault_.message = missing_form(suffix_forms);
    // Only SDWA has both an unwritten vcc and a constant second source: `v_cndmask_b32 v3, 0, 1`.
    // Nobody asked for it, so its faults are not told.
    fault_.stage = Fault::final;
    if (suffix_forms != 0 || !try_forms(bit_of(Form::sdwa)))
      throw SyntaxError(fault_.describe(*dialect_, mnemonic_, where), where);
  }
  if (slots_only_ && suffix_forms != 0) instruction.form = static_cast<u8>(chosen);
  if (warning_.message != nullptr) {
    where = text_of(warning_);
    scanner_.scope().warn(warning_.describe(*dialect_, mnemonic_, where), where);
  }
}

const char* Parser::missing_form(u32 suffix_forms) const {
  if (instruction_->paired != no_opcode) {
    return dialect_->set.wave_size() == 64
               ? "a pair of instructions needs wave32"
               : "{target} cannot pair these two instructions, or not in this order";
  }
  if (suffix_forms != 0) return "{target} has no {mnemonic}; try it without the suffix";
  const u64 dpp = bit_of(Modifier::dpp_ctrl) | bit_of(Modifier::dpp8);
  return (modifiers_.given() & dpp) != 0 ? "{mnemonic} has no such DPP form on {target}"
                                         : "{target} has {mnemonic} only as half of a v_dual_ pair";
}

Reading Parser::parse() {
  mnemonic_ = scanner_.take_word();
  if (mnemonic_.empty()) fail(scanner_.next_token(), "expected an instruction");
  const Mnemonic mnemonic = find_mnemonic(*dialect_, mnemonic_, scanner_.scope());
  if (mnemonic.opcode == no_opcode) return Reading::graphics;

  *instruction_ = {.opcode = mnemonic.opcode};
  read_operands(mnemonic.opcode);
  first_count_ = count_;
  if (mnemonic.dual) read_second_half();
  if (!scanner_.at_end()) fail(scanner_.next_token(), "expected the end of the line");
  modifiers_.finish();
  if (past_sgprs_ && !instruction_->unchecked) {
    const std::string_view text = std::ranges::find_if(written_, &WrittenOperand::past_sgprs)->text;
    fail(text, "{} is out of range: the last one on {} is s{}", text, dialect_->target->name(),
         dialect_->sgprs - 1);
  }
  slots_only_ = (flags_ & Operand::unplaced) != 0 || scanner_.scope().takes_row_names();
  choose_form(mnemonic.forms);
  return Reading::instruction;
}

}  // namespace

Reading parse_instruction(const Dialect& dialect, std::string_view& text, Scope& scope,
                          Instruction& instruction) {
  Parser parser(dialect, text, scope, instruction);
  const Reading reading = parser.parse();
  if (reading == Reading::instruction) text = parser.rest();
  return reading;
}

}  // namespace rasm::amdgpu
