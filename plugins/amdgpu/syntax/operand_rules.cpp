// The rules for each operand and modifier on its own.
#include <algorithm>
#include <bit>

#include "rasm/amdgpu/constants.hpp"
#include "syntax/rules.hpp"

namespace rasm::amdgpu {
namespace {

constexpr u8 sign_flags = Operand::neg | Operand::abs;

/// The first of the 16 DPP controls that give one lane of a row to the others.
constexpr u32 row_broadcasts = 0x150;

/// `src_shared_base` and the like, which have 64 bits.
constexpr bool is_aperture(u32 code) { return code >= 235 && code <= 238; }

constexpr u16 class_of_scalar(u32 index) {
  if (index < sreg::m0) return accept::sgpr;
  if (index == sreg::m0) return accept::m0;
  if (index == sreg::null) return accept::null | accept::constant;
  return index == sreg::scc ? accept::special : accept::exec;
}

/// 0 unless the value is one floating-point number.
constexpr u64 sign_bit(OperandType type, i64 value) {
  if (type == OperandType::f16x2 || type == OperandType::bf16x2)
    return value >> 16 == 0 ? 0x8000 : 0;
  if (type == OperandType::f16 || type == OperandType::bf16) return 0x8000;
  if (type == OperandType::f32) return 0x80000000;
  return type == OperandType::f64 ? u64{1} << 63 : 0;
}

/// Where a form has no bits for them, `neg` and `abs` can act on the number itself.
void fold_sign(const OperandSpec& spec, Operand& number) {
  const u64 sign = sign_bit(spec.type, number.value);
  if (sign == 0 || spec.neg || spec.abs || spec.coding == Coding::literal) return;
  number.kind = OperandKind::literal;
  if (number.has(Operand::abs)) number.value &= static_cast<i64>(~sign);
  if (number.has(Operand::neg)) number.value ^= static_cast<i64>(sign);
  number.flags &= ~sign_flags;
}

/// Whether the field has codes for this kind of operand at all.
bool can_store(const OperandSpec& spec, const Operand& operand) {
  const bool vector_only = spec.coding == Coding::vector || spec.coding == Coding::second_result;
  switch (operand.kind) {
    case OperandKind::none:
      return true;
    case OperandKind::scalar:
      return !vector_only && operand.index < sreg::count;
    case OperandKind::vector:
    case OperandKind::accumulator:
      return vector_only || spec.coding == Coding::source || spec.coding == Coding::sdwa_source;
    default:
      return spec.coding != Coding::scalar && !vector_only;
  }
}

bool same_operand(const Operand& written, const Operand& read) {
  constexpr u8 compared = sign_flags | Operand::sext;
  if (written.is_null() && !read.present()) return true;
  if (written.kind == OperandKind::expression)
    return read.kind == OperandKind::literal || read.kind == OperandKind::immediate;
  if (written.kind != read.kind || ((written.flags ^ read.flags) & compared) != 0) return false;
  if (written.has(Operand::high) && !read.has(Operand::high)) return false;
  if (written.is_number()) return written.value == read.value;
  return written.index == read.index &&
         (written.dwords == read.dwords || !written.is_register() || written.index >= sreg::null);
}

}  // namespace

std::optional<u32> repeated_constant_code(i64 value) {
  const std::optional<u32> whole = constant_code(value, OperandType::f16x2);
  if (whole && *whole < source_code::first_float) return whole;
  const std::optional<u32> half = constant_code(value >> 16, OperandType::f16x2);
  return half >= source_code::first_float && value >> 16 == (value & 0xffff) ? half : std::nullopt;
}

[[gnu::cold]] bool Fitter::refuse(const OperandSpec& spec, const char* message, i64 a) {
  return refuse({.message = message, .stage = stage_, .slot = spec.slot, .a = a});
}

[[gnu::cold]] bool Fitter::refuse(Modifier id, const char* message, i64 a, i64 b) {
  return refuse({.message = message,
                 .stage = Fault::together,
                 .modifier = static_cast<u8>(id),
                 .a = a,
                 .b = b});
}

bool Fitter::wrong_kind(const OperandSpec& spec) {
  if (spec.coding == Coding::vcc) return refuse(spec, "this form of {mnemonic} can only use vcc");
  return refuse({.message = "expected {kinds}, not {operand}",
                 .stage = stage_,
                 .slot = spec.slot,
                 .accepts = spec.accepts});
}

bool Fitter::wrong_width(const OperandSpec& spec, u32 dwords) {
  const char* reason = "";
  if (spec.type == OperandType::mask) reason = dwords == 1 ? " in wave32" : " in wave64";
  if (spec.extent == Extent::buffer_address) reason = ": one each for idxen and offen";
  if (spec.extent == Extent::flat_address) reason = ": one with a scalar base, else two";
  if (spec.extent == Extent::matrix_a || spec.extent == Extent::matrix_b)
    reason = " for this element format";
  return refuse({.message = dwords == 1 ? "{operand} must be one register{words}"
                                        : "{operand} must be {a} registers{words}",
                 .stage = static_cast<u8>(stage_ + 1),
                 .slot = spec.slot,
                 .a = dwords,
                 .words = reason});
}

std::array<std::span<const OperandSpec>, 2> Fitter::halves() const {
  const InstructionSet& set = dialect_->set;
  if (choice_.second == nullptr) return {set.operands(*choice_.first)};
  return {set.operands(*choice_.first), set.operands(*choice_.second)};
}

const ModifierSpec* Fitter::find_modifier(Modifier id) const {
  for (const Layout* layout : {choice_.first, choice_.second}) {
    if (layout == nullptr) break;
    for (const ModifierSpec& spec : dialect_->set.modifiers(*layout))
      if (spec.id == id) return &spec;
  }
  return nullptr;
}

bool Fitter::works_on_64_bits() const {
  return has(Quirk::wide_dpp) || std::ranges::any_of(halves()[0], [](const OperandSpec& spec) {
           return spec.takes(accept::vgpr) && spec.dwords[0] == 2;
         });
}

bool Fitter::modifier_fits(const ModifierSpec& spec, i32 value) {
  const auto bits = static_cast<u32>(value);
  if (spec.elements != 0) {
    const u32 extra = bits & ~spec.mask;
    return extra == 0 || refuse(spec.id, "entry {a} of {modifier} must be 0 for {mnemonic}",
                                std::min<u32>(std::countr_zero(extra), spec.elements - 1));
  }
  const bool is_signed = spec.has(ModifierSpec::is_signed);
  const bool halved = is_signed || (spec.id == Modifier::index_key && has(Quirk::wide_index) &&
                                    dialect_->set.wave_size() == 32);
  const i64 highest = halved ? spec.highest / 2 : spec.highest;
  const i64 lowest = is_signed && !has(Quirk::unsigned_offset) ? -highest - 1 : 0;
  if (value < lowest || value > highest)
    return refuse(spec.id, "{modifier} must be from {a} to {b} on {target}", lowest, highest);
  if (spec.id == Modifier::dpp_ctrl) return dpp_control_fits(bits);
  if (value == 0) return true;
  if (spec.id == Modifier::tfe && instruction_->modifiers.get(Modifier::lds) != 0)
    return refuse(spec.id, "tfe needs a register for its status, so it cannot go with lds");
  if (spec.id != Modifier::scale_offset || choice_.first->format == Format::smem) return true;
  const bool scratch = choice_.first->format == Format::scratch;
  return instruction_->src[scratch ? memory_slot::address : memory_slot::base].present() ||
         refuse(spec.id, scratch ? "scale_offset needs a vector address"
                                 : "scale_offset needs a scalar base");
}

bool Fitter::dpp_control_fits(u32 code) {
  const std::string_view broadcast = dialect_->dpp_controls.name_of(row_broadcasts);
  if (code >> 4 != row_broadcasts >> 4 && !broadcast.empty() && works_on_64_bits()) {
    return refuse({.message = "on 64-bit operands the only DPP control is {words}",
                   .stage = Fault::together,
                   .modifier = static_cast<u8>(Modifier::dpp_ctrl),
                   .words = broadcast});
  }
  if (code < first_named_dpp_control) return true;
  for (const Symbol* control : dialect_->dpp_controls.all())
    if (code - control->value <= u32{control->highest} - control->lowest) return true;
  return refuse(Modifier::dpp_ctrl, "{target} has no DPP control {a:#x}", code);
}

bool Fitter::takes_modifiers() {
  const Modifiers& given = instruction_->modifiers;
  for (u32 at = 0; at < given.size(); ++at)
    if (find_modifier(static_cast<Modifier>(given.id_at(at))) == nullptr) return modifiers_fit();
  return true;
}

[[gnu::always_inline]] inline bool Fitter::modifiers_fit() {
  const Modifiers& given = instruction_->modifiers;
  for (u32 at = 0; at < given.size(); ++at) {
    const ModifierSpec* spec = find_modifier(static_cast<Modifier>(given.id_at(at)));
    if (spec == nullptr) {
      return refuse({.message = "{mnemonic} takes no {modifier} on {target}",
                     .stage = Fault::modifiers,
                     .modifier = given.id_at(at)});
    }
    if (!modifier_fits(*spec, given.value_at(at))) return false;
  }
  for (const ModifierSpec& spec : dialect_->set.modifiers(*choice_.first)) {
    if (!spec.has(ModifierSpec::required)) continue;
    if (spec.width == 1 ? given.get(spec.id) == 1 : given.has(spec.id)) continue;
    return refuse({.message = "{mnemonic} needs {modifier}",
                   .stage = Fault::modifiers,
                   .modifier = static_cast<u8>(spec.id)});
  }
  return true;
}

bool Fitter::absence_fits(const OperandSpec& spec, const Operand& operand, u32 dwords) {
  if (operand.present()) {
    if (spec.extent == Extent::buffer_address)
      return refuse(spec, "{operand} needs offen or idxen; with neither, write off");
    if (spec.extent == Extent::scratch_address)
      return refuse(spec, "{target} takes a vector or a scalar scratch address, but not both");
    return refuse(spec, "{mnemonic} has no use for {operand} with these modifiers");
  }
  if (dwords == 0 || spec.off_code != 0 || spec.coding == Coding::smem_offset ||
      spec.extent == Extent::optional || spec.extent == Extent::scratch_address)
    return true;
  return refuse({.message = "expected {kinds}; this operand cannot be off",
                 .stage = stage_,
                 .slot = spec.slot,
                 .accepts = spec.accepts});
}

[[gnu::always_inline]] inline bool Fitter::vector_fits(const OperandSpec& spec,
                                                       const Operand& operand, u32 dwords) {
  const bool accumulator = operand.kind == OperandKind::accumulator;
  if (!spec.takes(accumulator ? accept::agpr : accept::vgpr)) return wrong_kind(spec);
  accumulators_ += u8{accumulator};
  if (operand.dwords != dwords) return wrong_width(spec, dwords);
  if (operand.has(Operand::unplaced)) return true;
  if (operand.index + (dialect_->vgpr_banks ? 1 : dwords) > 256)
    return refuse_together(spec.slot, "{operand} runs past register 255");
  if (spec.has(OperandSpec::low_128) && operand.index >= 128)
    return refuse(spec, "a 16-bit operand of this form must be below v128; use the _e64 form");
  if (dwords > 1 && operand.index % 2 != 0 && dialect_->aligned_vgprs &&
      !(spec.is_result() && has(Quirk::unaligned_result)))
    return refuse_together(spec.slot, "{operand} must start at an even register on {target}");
  return true;
}

[[gnu::always_inline]] inline bool Fitter::scalar_fits(const OperandSpec& spec, Operand& operand,
                                                       u32 dwords) {
  const u32 index = operand.index;
  const bool unplaced = operand.has(Operand::unplaced);
  if (spec.coding == Coding::vcc ? unplaced || index != sreg::vcc
                                 : !spec.takes(unplaced ? accept::sgpr : class_of_scalar(index)))
    return wrong_kind(spec);
  if (!spec.is_result() && !operand.is_null()) ++scalar_sources_;
  if (!unplaced && (index == sreg::null || index == sreg::scc)) operand.dwords = dwords;
  if (operand.dwords != dwords) return wrong_width(spec, dwords);
  if (unplaced || index == sreg::null || index == sreg::scc) return true;

  if (choice_.first->format == Format::scratch && index == sreg::exec + 1)
    return refuse(spec, "{operand} cannot be a scratch address: its code means off");
  const u32 end = index + dwords;
  if (end <= dialect_->sgprs || (index >= sreg::ttmp && end <= sreg::ttmp + ttmp_count)) {
    if (dwords == 2 && index % 2 != 0)
      return refuse_together(spec.slot, "{operand} must start at an even register on {target}");
    return dwords <= 2 || index % 4 == 0 ||
           refuse_together(spec.slot, "{operand} must start at a multiple of 4");
  }
  const auto& names = dwords == 1 ? dialect_->scalar_names : dialect_->pair_names;
  return (dwords <= 2 && index < sreg::count && !names[index].empty()) ||
         refuse_together(spec.slot, "{operand} runs past s{a}, the last one on {target}",
                         dialect_->sgprs - 1);
}

bool Fitter::special_fits(const OperandSpec& spec, Operand& operand, u32 dwords) {
  operand.dwords = dwords;
  ++scalar_sources_;
  // Wherever a constant can stand, so can these, at any width.
  const bool like_constant = spec.takes(accept::constant) ||
                             (spec.coding == Coding::source &&
                              (spec.takes(accept::literal) || spec.type == OperandType::mask));
  if (operand.index != source_code::lds_direct)
    return like_constant ||
           (spec.takes(accept::special) && dwords == 1 && !is_aperture(operand.index)) ||
           wrong_kind(spec);

  const bool reads_a_lane = instruction_->dst[0].kind == OperandKind::scalar;
  if (!spec.takes(accept::lds_direct) || !(like_constant || reads_a_lane)) return wrong_kind(spec);
  if (choice_.first->form == Form::sdwa || has(Quirk::reversed))
    return refuse_together(spec.slot, "{mnemonic} cannot read lds_direct");
  return spec.slot == 2 || refuse_together(spec.slot, "lds_direct can only be the first source");
}

bool Fitter::immediate_fits(const OperandSpec& spec, Operand& operand) {
  if (operand.kind == OperandKind::expression) {
    return spec.type == OperandType::label ||
           refuse(spec, "the value of {operand} must be known here; define it before this line");
  }
  if (!operand.present() && spec.extent == Extent::optional) operand = Operand::immediate(0);
  if (!operand.is_number() || operand.flags != 0)
    return refuse(spec, "expected a number, not {operand}");
  u32 width = spec.field ? spec.field.width : 32;
  if (spec.type == OperandType::gpr_idx && !instruction_->unchecked) width = 4;
  const bool is_signed = spec.has(OperandSpec::is_signed) || spec.type == OperandType::label;
  const bool either_sign = is_signed ? !has(Quirk::unsigned_offset) || instruction_->unchecked
                                     : width >= 16 && !has(Quirk::unsigned_immediate);
  const i64 lowest = either_sign ? -(i64{1} << (width - 1)) : 0;
  const i64 highest = low_bits(is_signed && width > 16 ? width - 1 : width);
  if (operand.value < lowest || operand.value > highest) {
    return refuse({.message = "{operand} does not fit; it must be from {a} to {b}",
                   .stage = stage_,
                   .slot = spec.slot,
                   .a = lowest,
                   .b = highest});
  }
  const i64 bits = operand.value & low_bits(width);
  operand = Operand::immediate(is_signed ? sign_extend(bits, width) : bits);
  return true;
}

// A number whose `index` is already a code of its kind was decoded or asked for, and stays.
inline bool Fitter::settle_number(const OperandSpec& spec, Operand& operand) {
  const bool wide_type = has_64_bits(spec.type);
  if (operand.kind == OperandKind::expression) {
    const bool wide = wide_type && choice_.first->literal_dwords == 2;
    operand.value = wide ? source_code::wide_literal : source_code::literal;
    return true;
  }
  if (!wide_type && operand.value >> 32 != 0 && operand.value >> 31 != -1)
    return refuse(spec, "{operand} does not fit in 32 bits");
  if (!wide_type) operand.value = static_cast<u32>(operand.value);
  if ((operand.flags & sign_flags) != 0 && choice_.first->form == Form::e32)
    fold_sign(spec, operand);
  const u32 dwords = spec.dwords[dialect_->set.wave_size() / 64];
  operand.dwords = dwords <= 2 ? dwords : 1 + u32{wide_type};
  if (operand.index >= (operand.kind == OperandKind::literal ? source_code::wide_literal : 1))
    return true;

  // The hardware gives a 16-bit integer operation the constant's 32 bits, so LLVM keeps 0xffff
  // apart from -1 wherever it can.
  const bool exact = spec.type == OperandType::b16 && spec.takes(accept::literal);
  std::optional<u32> code = constant_code(operand.value, exact ? OperandType::b32 : spec.type);
  if (has(Quirk::repeated_constant)) code = repeated_constant_code(operand.value);
  if (!spec.takes(accept::constant)) code.reset();
  if (code) {
    operand.kind = OperandKind::constant;
    operand.index = *code;
    operand.value =
        constant_value(*code, spec.has(OperandSpec::f16_constants) ? OperandType::f16 : spec.type);
    return true;
  }
  const bool narrow = spec.type == OperandType::f64 ? static_cast<u32>(operand.value) == 0
                                                    : operand.value >> 31 == 0;
  const bool wide = wide_type && choice_.first->literal_dwords == 2 &&
                    (!narrow || spec.coding == Coding::literal);
  operand.kind = OperandKind::literal;
  operand.index = wide ? source_code::wide_literal : source_code::literal;
  return true;
}

inline bool Fitter::number_fits(const OperandSpec& spec, Operand& operand) {
  const bool has_room = spec.takes(accept::literal) || spec.coding == Coding::literal;
  if (!spec.takes(accept::constant) && (!has_room || operand.kind == OperandKind::constant))
    return wrong_kind(spec);
  const bool wide_room = has_64_bits(spec.type) && choice_.first->literal_dwords == 2;
  if (!settle_number(spec, operand)) return false;
  if (operand.kind == OperandKind::constant) return true;
  if (has_room && operand.kind == OperandKind::literal &&
      (operand.index == source_code::wide_literal
           ? !wide_room
           : literal_value(literal_word(operand.value, spec.type), spec.type) != operand.value))
    return refuse(spec, "{operand} needs a 64-bit literal, which this form cannot have");
  ++literals_;
  return has_room || refuse_together(spec.slot,
                                     "{operand} is not an inline constant, and {target} takes no "
                                     "literal here; put it in a register first");
}

bool Fitter::flags_fit(const OperandSpec& spec, const Operand& operand) {
  if (operand.has(Operand::neg) && !spec.neg) {
    return refuse(spec, choice_.first->format == Format::vop3p
                            ? "{mnemonic} cannot negate {operand}; use neg_lo and neg_hi"
                            : "this operand of {mnemonic} cannot be negated");
  }
  if (operand.has(Operand::abs) && !spec.abs)
    return refuse(spec, "this operand of {mnemonic} takes no absolute value");
  if (operand.has(Operand::sext) && !spec.sext)
    return refuse(spec, "sext is only for the integer sources of an SDWA instruction");
  if ((operand.flags & (Operand::high | Operand::low)) == 0) return true;
  if (!spec.has(OperandSpec::half) || operand.kind != OperandKind::vector)
    return refuse(spec, "{mnemonic} takes no half of a register here on {target}");
  const auto selected = static_cast<u32>(instruction_->modifiers.get(Modifier::op_sel));
  const bool says_high = bit_field(selected, select_bit(spec), 1) != 0;
  return selected == 0 || says_high == operand.has(Operand::high) ||
         bit_field(find_modifier(Modifier::op_sel)->mask, select_bit(spec), 1) == 0 ||
         refuse_together(spec.slot, "op_sel contradicts {operand}; leave op_sel out");
}

[[gnu::always_inline]] inline bool Fitter::operand_fits(const OperandSpec& spec, Operand& operand) {
  if (is_immediate(spec.type)) return immediate_fits(spec, operand);
  // Where null has no meaning of its own, it is another way to say off.
  if (spec.off_code != 0 && !spec.takes(accept::null) && operand == Operand::scalar(sreg::null))
    operand = {};
  const u32 dwords = dialect_->set.operand_dwords(spec, *instruction_);
  if (dwords == 0 || !operand.present()) return absence_fits(spec, operand, dwords);
  if (operand.per_lane()) {
    if (!vector_fits(spec, operand, dwords)) return false;
  } else if (operand.kind == OperandKind::scalar) {
    if (!scalar_fits(spec, operand, dwords)) return false;
  } else if (operand.kind == OperandKind::special) {
    if (!special_fits(spec, operand, dwords)) return false;
  } else if (!number_fits(dialect_->for_number(spec), operand)) {
    return false;
  }
  return (operand.flags & ~Operand::unplaced) == 0 || flags_fit(spec, operand);
}

bool Fitter::fit() {
  if (!modifiers_fit()) return false;
  for (const std::span<const OperandSpec> half : halves()) {
    for (const OperandSpec& spec : half) {
      if (!operand_fits(spec, operand_in(*instruction_, spec.slot))) return false;
      stage_ += 2;
    }
  }
  const Format format = choice_.first->format;
  const bool vector_alu = format >= Format::vop1 && format <= Format::vopd;
  return (literals_ < 2 || one_literal()) &&
         (!vector_alu || literals_ + scalar_sources_ == 0 || constant_bus_holds()) &&
         (accumulators_ == 0 || one_register_file()) &&
         (choice_.second == nullptr || banks_differ()) &&
         (dialect_->quirks[instruction_->opcode] == 0 || quirks_hold());
}

bool Fitter::survives_encoding() {
  Instruction written = *instruction_;
  Fitter(*dialect_, choice_, written, *fault_).finish();
  const Encoding encoding = dialect_->set.encode(written);
  Instruction read;
  const Decoded decoded = dialect_->set.decode(encoding.words(), read);
  if (decoded.reading != Reading::instruction || decoded.size != encoding.size ||
      read.opcode != written.opcode || read.paired != written.paired || read.form != written.form)
    return refuse_together(Fault::nowhere, "these bits would make another instruction");
  if (read.flipped_bits != written.flipped_bits)
    return refuse_together(Fault::nowhere, "flip can only name bits that {mnemonic} ignores");
  for (u32 slot = 0; slot < written.dst.size() + written.src.size(); ++slot) {
    if (!same_operand(operand_in(written, slot), operand_in(read, slot)))
      return refuse_together(slot, "the encoding of {mnemonic} would not hold {operand}");
  }
  for (const Modifiers* given : {&written.modifiers, &read.modifiers}) {
    for (u32 at = 0; at < given->size(); ++at) {
      const auto id = static_cast<Modifier>(given->id_at(at));
      if (written.modifiers.get(id) != read.modifiers.get(id))
        return refuse(id, "the encoding of {mnemonic} would not hold this {modifier}");
    }
  }
  return true;
}

bool Fitter::fit_unchecked() {
  for (const std::span<const OperandSpec> half : halves()) {
    for (const OperandSpec& spec : half) {
      Operand& operand = operand_in(*instruction_, spec.slot);
      if (is_immediate(spec.type)) {
        if (!immediate_fits(spec, operand)) return false;
        continue;
      }
      if (!can_store(spec, operand)) return wrong_kind(spec);
      if (!operand.is_number() && operand.kind != OperandKind::expression) continue;
      OperandSpec lenient = dialect_->for_number(spec);
      if (spec.coding != Coding::literal) lenient.accepts |= accept::constant;
      if (!settle_number(lenient, operand)) return false;
    }
  }
  return one_literal() && survives_encoding();
}

void Fitter::finish() {
  instruction_->form = static_cast<u8>(choice_.first->form);
  Modifiers& modifiers = instruction_->modifiers;
  for (const ModifierSpec& spec : dialect_->set.modifiers(*choice_.first)) {
    if (spec.default_value != 0 && !modifiers.has(spec.id))
      modifiers.set(spec.id, static_cast<i32>(spec.default_value));
    if (spec.id != Modifier::op_sel) continue;
    for (const OperandSpec& half : dialect_->set.operands(*choice_.first))
      if (operand_in(*instruction_, half.slot).has(Operand::high))
        modifiers.set(spec.id, modifiers.get(spec.id) | (spec.mask & 1U << select_bit(half)));
  }
}

}  // namespace rasm::amdgpu
