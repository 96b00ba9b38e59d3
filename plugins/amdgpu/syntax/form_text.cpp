#include "syntax/form_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "syntax/printer.hpp"

namespace rasm::amdgpu {
namespace {

using Field = InstructionForm::Field;
using Names = std::vector<std::string>;

// Each is in the order of its enumeration.
constexpr auto format_names = std::to_array<std::string_view>({"SOP1",
                                                               "SOP2",
                                                               "SOPK",
                                                               "SOPC",
                                                               "SOPP",
                                                               "SMEM",
                                                               "VOP1",
                                                               "VOP2",
                                                               "VOPC",
                                                               "VOP3",
                                                               "VOP3P",
                                                               "VOP3P with scales",
                                                               "VOP3P with scales",
                                                               "VOPD",
                                                               "DS",
                                                               "MUBUF",
                                                               "MTBUF",
                                                               "FLAT",
                                                               "GLOBAL",
                                                               "SCRATCH",
                                                               "TENSOR"});
constexpr auto type_names = std::to_array<std::string_view>(
    {"16 bits", "f16",         "bf16",        "32 bits", "f32",      "64 bits",
     "i64",     "f64",         "2 x 16 bits", "2 x f16", "2 x bf16", "2 x 32 bits",
     "2 x f32", "a lane mask", "number",      "label",   "hwreg",    "sendmsg",
     "waitcnt", "depctr",      "delay",       "gpr_idx", "version"});
constexpr auto memory_slot_names =
    std::to_array<std::string_view>({"addr", "data", "data2", "base", "soffset", "src5"});
constexpr auto extent_notes = std::to_array<std::string_view>(
    {"", "; its size depends on the modifiers", "; only if the old value is returned",
     "; a register each for idxen and offen", "; one register with a scalar base, else two",
     "; off with a scalar base", "; optional", "; fewer registers for narrower elements",
     "; fewer registers for narrower elements"});
static_assert(format_names.size() == static_cast<u8>(Format::tensor) + 1);
static_assert(type_names.size() == static_cast<u8>(OperandType::version) + 1);
static_assert(extent_notes.size() == static_cast<u8>(Extent::matrix_b) + 1);

std::string form_name(const Layout& layout) {
  const Form form = layout.form;
  const bool is_long = form == Form::e64 || form == Form::e64_dpp || form == Form::e64_dpp8;
  std::string name(is_long && layout.format < Format::vop3
                       ? "VOP3"
                       : format_names.at(static_cast<u8>(layout.format)));
  if (form == Form::sdwa) name += " with SDWA";
  if (form == Form::dpp || form == Form::e64_dpp) name += " with DPP";
  if (form == Form::dpp8 || form == Form::e64_dpp8) name += " with DPP8";
  if (form == Form::vopd3) name += '3';
  if (layout.format == Format::vopd) name += layout.second ? ", second half" : ", first half";
  return name;
}

std::string operand_name(const Layout& layout, const OperandSpec& spec) {
  if (is_immediate(spec.type)) return std::string(type_names[static_cast<u8>(spec.type)]);
  if (spec.is_result()) {
    if (!spec.takes(accept::vgpr | accept::agpr)) return "sdst";
    return spec.slot == 0 || layout.second ? "vdst" : "vdst2";
  }
  const u32 source = spec.slot - (layout.second ? 5 : 2);
  const bool is_memory = layout.format == Format::smem ||
                         (layout.format >= Format::ds && layout.format != Format::tensor);
  return is_memory ? std::string(memory_slot_names.at(source)) : fmt::format("src{}", source);
}

std::string about_immediate(const Dialect& dialect, const OperandSpec& spec) {
  Names names;
  const auto add_counters = [&](std::span<const CounterField> fields) {
    for (const CounterField& field : fields)
      names.push_back(fmt::format("{}({:#x})", field.name, field.mask));
    return fmt::format("by their masks: {}", fmt::join(names, ", "));
  };
  const auto add_symbols = [&](const Symbols& symbols) {
    for (const Symbol* symbol : symbols.all()) names.emplace_back(symbol->name);
    return fmt::to_string(fmt::join(names, ", "));
  };
  switch (spec.type) {
    case OperandType::label:
      return "signed dwords from the next instruction";
    case OperandType::waitcnt:
      return add_counters(dialect.waitcnt);
    case OperandType::depctr:
      return add_counters(dialect.depctr);
    case OperandType::delay:
      return add_counters(dialect.delay);
    case OperandType::hwreg:
      return add_symbols(dialect.hwregs);
    case OperandType::sendmsg:
      return add_symbols(dialect.messages);
    default:
      return spec.has(OperandSpec::is_signed) ? "a signed number" : "a number";
  }
}

bool has_modifier(const InstructionSet& set, const Layout& layout, Modifier id) {
  return std::ranges::count(set.modifiers(layout), id, &ModifierSpec::id) != 0;
}

std::string about_operand(const InstructionSet& set, const Layout& layout,
                          const OperandSpec& spec) {
  constexpr std::pair<u16, std::string_view> kinds[] = {
      {accept::vgpr, "vgpr"},      {accept::agpr, "agpr"}, {accept::sgpr, "sgpr"},
      {accept::m0, "m0"},          {accept::exec, "exec"}, {accept::constant, "constant"},
      {accept::literal, "literal"}};
  Names taken;
  for (const auto& [bit, word] : kinds)
    if (spec.takes(bit)) taken.emplace_back(word);
  if (spec.coding == Coding::vcc) taken = {"vcc"};
  if (spec.off_code != 0) taken.emplace_back("off");

  const u32 dwords = spec.dwords[set.wave_size() / 64];
  const std::string type = dwords > 2 || (dwords == 2 && spec.type <= OperandType::f32)
                               ? fmt::format("{} registers", dwords)
                               : std::string(type_names[static_cast<u8>(spec.type)]);
  const bool varies = spec.extent != Extent::data || has_modifier(set, layout, Modifier::tfe) ||
                      has_modifier(set, layout, Modifier::lds);
  return fmt::format("{}: {}{}{}", type, fmt::join(taken, ", "),
                     spec.shift != 0 ? fmt::format("; its number / {}", 1U << spec.shift) : "",
                     varies ? extent_notes[static_cast<u8>(spec.extent)] : "");
}

const Symbols& values_of(const Dialect& dialect, Opcode opcode, Modifier id) {
  if (id == Modifier::dpp_ctrl) return dialect.dpp_controls;
  return id == Modifier::th ? dialect.temporal_hints(opcode)
                            : dialect.named_values[static_cast<u8>(id)];
}

std::string about_modifier(const Dialect& dialect, Opcode opcode, const ModifierSpec& spec) {
  const Symbols& symbols = values_of(dialect, opcode, spec.id);
  Names names(spec.id == Modifier::dpp_ctrl ? 1 : 0, "quad_perm");
  for (const Symbol* symbol : symbols.all())
    if (std::ranges::count(names, symbol->name) == 0) names.emplace_back(symbol->name);

  std::string about = fmt::to_string(fmt::join(names, ", "));
  if (spec.id == Modifier::omod) {
    about = "mul:2, mul:4 or div:2";
  } else if (spec.id == Modifier::dpp8) {
    about = "a list of 8 lanes";
  } else if (dialect.is_flag(spec.id)) {
    about = "a flag";
  } else if (spec.elements != 0) {
    about = fmt::format("a list of {} bits", spec.elements);
  } else if (spec.has(ModifierSpec::is_signed)) {
    about = fmt::format("{} to {}", -(i64{1} << (spec.width - 1)), low_bits(spec.width - 1));
  } else if (names.empty()) {
    about = fmt::format("0 to {}", spec.highest);
  }
  if (spec.default_value != 0) {
    const std::string_view name = symbols.name_of(spec.default_value);
    about += name.empty() ? fmt::format("; {:#x} by default", spec.default_value)
                          : fmt::format("; {} by default", name);
  }
  return spec.has(ModifierSpec::required) ? about + "; required" : about;
}

void add_field(InstructionForm& form, std::string name, std::span<const Bits> bits,
               std::string about) {
  Field& field = form.fields.emplace_back(Field{std::move(name), {}, std::move(about)});
  for (const Bits piece : bits)
    if (piece) field.pieces.push_back({piece.first, piece.width});
}

void add_fixed_fields(InstructionForm& form, const Layout& layout) {
  for (u32 word = 0; word < layout.dwords; ++word) {
    for (u32 mask = layout.fixed_mask[word]; mask != 0;) {
      const u32 first = std::countr_zero(mask);
      const u32 width = std::countr_one(mask >> first);
      form.fields.push_back(
          {"encoding",
           {{32 * word + first, width}},
           fmt::format("0b{:0{}b}", bit_field(layout.blank[word], first, width), width)});
      mask &= ~(low_bits(width) << first);
    }
  }
}

void add_operand(InstructionForm& form, const Dialect& dialect, const Layout& layout,
                 const OperandSpec& spec) {
  const InstructionSet& set = dialect.set;
  const std::string name = operand_name(layout, spec);
  if (!spec.has(OperandSpec::unwritten)) form.operands.push_back(name);
  add_field(
      form, name, {&spec.field, 1},
      is_immediate(spec.type) ? about_immediate(dialect, spec) : about_operand(set, layout, spec));
  const auto add_bit = [&](Bits bit, std::string_view part, std::string_view about) {
    if (bit) add_field(form, fmt::format("{}.{}", name, part), {&bit, 1}, std::string(about));
  };
  add_bit(spec.neg, "neg", "-" + name);
  add_bit(spec.abs, "abs", '|' + name + '|');
  add_bit(spec.sext, "sext", "sext(" + name + ')');
  if (spec.extent == Extent::optional || spec.coding == Coding::smem_offset) {
    add_bit(spec.mode, "on", "it is there");
  } else if (spec.coding == Coding::sdwa_source || spec.coding == Coding::sdwa_mask) {
    add_bit(spec.mode, "scalar", "the field has a scalar's code");
  } else {
    add_bit(spec.mode, "acc", "it is an agpr");
  }
  if (!has_modifier(set, layout, Modifier::op_sel)) add_bit(spec.high, "high", name + ".h");
}

}  // namespace

std::vector<InstructionForm> describe_forms(const Dialect& dialect, Opcode opcode) {
  const InstructionSet& set = dialect.set;
  std::vector<InstructionForm> forms;
  for (const Variant& variant : set.variants(opcode)) {
    if (!set.available(variant) || set.row(opcode).has(Row::graphics)) continue;
    const Layout& layout = set.layout(variant);
    InstructionForm& form = forms.emplace_back();
    form.name = form_name(layout);
    form.mnemonic = set.spelling(opcode);
    if (layout.format == Format::vopd) form.mnemonic.insert(1, "_dual");
    if (variant.has(Variant::suffixed)) form.mnemonic += suffix_of(layout.form);
    form.bytes = 4 * layout.dwords;

    add_fixed_fields(form, layout);
    add_field(form, "opcode", layout.opcode, fmt::format("{:#x}", variant.code));
    for (const OperandSpec& spec : set.operands(layout)) {
      add_operand(form, dialect, layout, spec);
      if (spec.takes(accept::literal) || spec.coding == Coding::literal)
        form.literal_bytes = 4 * layout.literal_dwords;
    }
    for (const ModifierSpec& spec : set.modifiers(layout))
      add_field(form, std::string(name_of(spec.id)), spec.field,
                about_modifier(dialect, opcode, spec));
  }
  return forms;
}

}  // namespace rasm::amdgpu
