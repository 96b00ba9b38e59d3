#include "syntax/printer.hpp"

#include <algorithm>

#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/gpu_target.hpp"
#include "syntax/control_text.hpp"
#include "syntax/modifier_text.hpp"
#include "syntax/operand_text.hpp"
#include "syntax/rules.hpp"

namespace rasm::amdgpu {
namespace {

/// An instruction that is not resolved yet is printed as in its longest ordinary form.
const Variant& variant_of(const Dialect& dialect, const Instruction& instruction, bool second) {
  const InstructionSet& set = dialect.set;
  const Opcode opcode = second ? instruction.paired : instruction.opcode;
  if (instruction.form != Instruction::any_form) {
    const Variant* variant = set.find_variant(opcode, static_cast<Form>(instruction.form), second);
    if (variant != nullptr) return *variant;
  }
  const bool paired = instruction.paired != no_opcode;
  for (const Form form : {paired ? Form::vopd : Form::e64, Form::e32, Form::plain, Form::vopd3})
    if (const Variant* variant = set.find_variant(opcode, form, second)) return *variant;
  throw Error(fmt::format("{} has no {}", dialect.target->name(), set.name(opcode)));
}

class Printer {
 public:
  Printer(const Dialect& dialect, const Instruction& instruction, const PrintOptions& options,
          std::string& text)
      : dialect_(&dialect), instruction_(&instruction), options_(&options), write_(text) {}

  void print() {
    print_half(false);
    if (instruction_->paired != no_opcode) {
      write_(" :: ");
      print_half(true);
    }
    if (!options_->llvm_dialect) print_overrides();
    write_.flush();
  }

 private:
  void print_half(bool second) {
    const InstructionSet& set = dialect_->set;
    const Variant& variant = variant_of(*dialect_, *instruction_, second);
    layout_ = &set.layout(variant);
    if (instruction_->paired != no_opcode) {
      write_("v_dual", set.spelling(variant.row).substr(1));
    } else {
      write_(set.spelling(variant.row));
      if (instruction_->form != Instruction::any_form &&
          (variant.has(Variant::suffixed) || passes_for(Form::e32)))
        write_(suffix_of(layout_->form));
    }

    const std::span<const OperandSpec> specs = set.operands(*layout_);
    bool first = true;
    for (const OperandSpec& spec : specs) {
      const Operand& operand = operand_in(*instruction_, spec.slot);
      if (is_left_out(specs, spec, operand)) continue;
      first ? write_(' ') : write_(", ");
      first = false;
      print_operand(spec, operand);
    }
    if (layout_->modifier_count != 0) write_modifiers(write_, *dialect_, *instruction_, *layout_);
  }

  /// Optional operands at the end are left out together, or not at all.
  bool is_left_out(std::span<const OperandSpec> specs, const OperandSpec& spec,
                   const Operand& operand) const {
    if (spec.has(OperandSpec::unwritten)) return true;
    if (!spec.has(OperandSpec::omitted)) return false;
    if (is_immediate(spec.type)) return operand.value == 0;
    if (operand.present()) return false;
    return spec.extent != Extent::optional ||
           std::ranges::none_of(specs, [&](const OperandSpec& other) {
             return other.extent == Extent::optional &&
                    operand_in(*instruction_, other.slot).present();
           });
  }

  void print_operand(const OperandSpec& spec, const Operand& operand) {
    if (layout_->format == Format::smem && spec.slot == 2 + memory_slot::soffset) {
      print_scalar_offset(operand);
      return;
    }
    if ((operand.flags & (Operand::neg | Operand::abs | Operand::sext)) == 0) {
      print_value(spec, operand);
      return;
    }

    // -1 is not neg(1).
    const bool bars = operand.has(Operand::abs);
    const bool call = operand.has(Operand::neg) && !bars && operand.is_number();
    if (operand.has(Operand::sext)) write_("sext(");
    if (operand.has(Operand::neg)) write_(call ? "neg(" : "-");
    if (bars) write_('|');
    print_value(spec, operand);
    write_(bars ? "|" : "", call ? ")" : "", operand.has(Operand::sext) ? ")" : "");
  }

  void print_value(const OperandSpec& spec, const Operand& operand) {
    switch (operand.kind) {
      case OperandKind::none:
        write_(layout_->format == Format::tensor ? "null" : "off");
        break;
      case OperandKind::constant:
      case OperandKind::literal:
        print_number(spec, operand);
        break;
      case OperandKind::immediate:
        print_immediate(spec, operand.value);
        break;
      case OperandKind::expression:
        write_.append_long(options_->label.empty() ? "<expression>" : options_->label);
        break;
      default:
        write_register(write_, *dialect_, operand);
        if (spec.has(OperandSpec::half) && operand.kind == OperandKind::vector)
          print_half_name(spec, operand);
    }
  }

  void print_number(const OperandSpec& spec, const Operand& number) {
    const auto bits = static_cast<u64>(number.value);
    if (!dialect_->has(instruction_->opcode, Quirk::repeated_constant) ||
        number.index < source_code::first_float) {
      write_number(write_, number, dialect_->for_number(spec), *layout_, options_->llvm_dialect);
    } else if (number.kind == OperandKind::constant) {
      write_(Hex{bits << 16 | bits});
    } else {
      repeated_constant_code(number.value) ? write_("lit(", Hex{bits}, ')') : write_(Hex{bits});
    }
  }

  /// The older spelling says the upper half with `op_sel`, where there is one.
  void print_half_name(const OperandSpec& spec, const Operand& operand) {
    const u32 bit = 1U << select_bit(spec);
    const bool selected = (instruction_->modifiers.get(Modifier::op_sel) & bit) != 0;
    const bool high = operand.has(Operand::high) || selected;
    if (dialect_->prints_halves || (high && !selected)) write_(high ? ".h" : ".l");
  }

  void print_signed_hex(i64 value) {
    write_(value < 0 ? "-" : "", Hex{static_cast<u64>(value < 0 ? -value : value)});
  }

  void print_immediate(const OperandSpec& spec, i64 value) {
    const u32 bits = static_cast<u32>(value) & low_bits(spec.field ? spec.field.width : 32);
    if (spec.type == OperandType::label) {
      options_->label.empty() ? write_(bits) : write_.append_long(options_->label);
      return;
    }
    if (spec.type > OperandType::label) {
      write_control(write_, *dialect_, spec.type, bits);
      return;
    }
    if (layout_->format == Format::smem && spec.has(OperandSpec::is_signed)) {
      print_signed_hex(value);
      return;
    }
    const bool decimal =
        !spec.has(OperandSpec::hex) && (bits <= 64 || spec.has(OperandSpec::omitted));
    decimal ? write_(bits) : write_(Hex{bits});
  }

  void print_scalar_offset(const Operand& soffset) {
    const Modifiers& modifiers = instruction_->modifiers;
    const i32 offset = modifiers.get(Modifier::offset);
    const std::span<const ModifierSpec> specs = dialect_->set.modifiers(*layout_);
    const auto spec = std::ranges::find(specs, Modifier::offset, &ModifierSpec::id);
    // Before RDNA4, LLVM reads an RDNA load with no offset at all as one whose register is null.
    if (!soffset.present() && spec != specs.end() &&
        (offset != 0 || spec->present || dialect_->prints_zero_smem_offset)) {
      print_signed_hex(offset);
      return;
    }

    write_register(write_, *dialect_, soffset.present() ? soffset : Operand::scalar(sreg::null));
    if (spec == specs.end()) return;
    const bool stated = spec->present ? modifiers.has(Modifier::offset)
                                      : offset != 0 || dialect_->prints_zero_smem_offset;
    if (!stated) return;
    write_(" offset:");
    print_signed_hex(offset);
  }

  /// Whether the text alone would be read as a shorter form, which LLVM's sometimes is.
  bool passes_for(Form shorter) const {
    if (layout_->form <= shorter ||
        dialect_->set.find_variant(instruction_->opcode, shorter) == nullptr)
      return false;
    Instruction trial = *instruction_;
    trial.form = static_cast<u8>(shorter);
    Fault fault;
    return trial.unchecked || resolve_form(*dialect_, trial, fault);
  }

  /// A select names its mask in the long form of a pair, and not in the short one.
  bool names_a_mask() const {
    return instruction_->src[2].kind == OperandKind::scalar ||
           instruction_->src[5].kind == OperandKind::scalar;
  }

  void print_overrides() {
    const Words& flipped = instruction_->flipped_bits;
    if (flipped != Words{}) {
      std::size_t count = flipped.size();
      while (flipped[count - 1] == 0) --count;
      for (std::size_t at = 0; at < count; ++at)
        write_(at == 0 ? " flip:[" : ",", Hex{flipped[at]});
      write_(']');
    }
    if (passes_for(Form::vopd) && !names_a_mask()) write_(" vopd3");
    if (instruction_->unchecked) write_(" unchecked");
  }

  const Dialect* dialect_;
  const Instruction* instruction_;
  const PrintOptions* options_;
  const Layout* layout_ = nullptr;
  TextWriter write_;
};

}  // namespace

void print_instruction(const Dialect& dialect, const Instruction& instruction,
                       const PrintOptions& options, std::string& text) {
  Printer(dialect, instruction, options, text).print();
}

std::string describe_operand(const Dialect& dialect, const Operand& operand) {
  if (operand.is_number()) return fmt::format("{:#x}", operand.value);
  if (operand.kind == OperandKind::expression) return "the expression";
  if (!operand.present()) return "off";
  std::string text;
  TextWriter write(text);
  write_register(write, dialect, operand);
  write.flush();
  return text;
}

}  // namespace rasm::amdgpu
