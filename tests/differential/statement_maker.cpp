#include "statement_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace rasm::testing {

using namespace amdgpu;

StatementMaker::StatementMaker(const GpuTarget& target, u64 seed)
    : target_(&target),
      set_(target, target.tables().instructions),
      random_(seed),
      true16_(target.options().true16 == Setting::any ? target.has("prefers_true16")
                                                      : target.options().true16 == Setting::on) {
  for (const Variant& variant : set_.generation().variants)
    if (set_.layout(variant).second) second_halves_.push_back(&variant);
}

std::string StatementMaker::pick(std::string_view words) {
  for (u32 skip = below(std::ranges::count(words, ' ') + 1); skip > 0; --skip)
    words.remove_prefix(words.find(' ') + 1);
  return std::string(words.substr(0, words.find(' ')));
}

/// Also the names of other targets, which both assemblers must refuse.
std::string StatementMaker::pick_symbol(std::string_view group) {
  const Symbols symbols(*target_, group);
  if (symbols.all().empty() || errs(2))
    return std::string(symbols.anywhere()[below(symbols.anywhere().size())].name);
  return std::string(symbols.all()[below(symbols.all().size())]->name);
}

std::string StatementMaker::integer(i64 value) {
  if (one_in(16)) return fmt::format("{}+ten-two*5", value);
  if (one_in(16)) return fmt::format("({}+(ten>>1|two)-7)", value);
  return one_in(2) ? fmt::format("{}", value) : fmt::format("{:#x}", value);
}

i64 StatementMaker::number_for_field(i64 lowest, i64 highest) {
  if (errs(8)) {
    overflows_ = true;
    return one_in(2) ? highest + 1 + below(2) * highest : lowest - 1;
  }
  if (one_in(4)) return one_in(2) ? lowest : highest;
  return one_in(2) ? std::min<i64>(below(80), highest) : lowest + below(highest - lowest + 1);
}

std::string StatementMaker::registers(std::string_view prefix, u32 count, u32 dwords) {
  const u32 alignment = prefix == "v" || prefix == "a" ? 2 : std::min(std::bit_ceil(dwords), 4U);
  u32 first = below(one_in(2) ? 8 : count - std::min(dwords - 1, count - 1));
  if (errs(12)) first = count - dwords + below(3);
  if (dwords > 1 && !errs(4)) first -= first % alignment;
  if (dwords == 1 && !one_in(12)) return fmt::format("{}{}", prefix, first);
  if (one_in(12)) return fmt::format("{}[two+{}-2:{}]", prefix, first, integer(first + dwords - 1));
  if (!one_in(16)) return fmt::format("{}[{}:{}]", prefix, first, first + dwords - 1);
  std::string text;
  for (u32 at = 0; at < dwords; ++at)
    text += fmt::format("{}{}{}", at == 0 ? '[' : ',', prefix, first + at);
  return text + ']';
}

std::string StatementMaker::number(OperandType type, bool literal) {
  if (!literal) {
    if (one_in(2)) return integer(i64{below(81)} - 16);
    if (type == OperandType::f64 && one_in(8)) return "0.15915494309189532";
    return pick("0.5 -0.5 1.0 -1.0 2.0 -2.0 4.0 -4.0 0.0 0.15915494");
  }
  std::string text = pick(
      "65 -17 100 -100 0x1234 0x1234 0x1234 0x3c00 0x3f80 0x8000 0xffff 0xfff0 0x10000 -32769 "
      "0x3c003c00 0x3f800000 0x3ff00000 0x7fffffff 0x80000000 0xfffffff0 0xffffff00 0x100000000 "
      "0x3ff0000000000000 0x123456789abcdef 1.5 -0.0 0.1 -3.25 65504.0 1e5 1e-7 1e39 1e-40 "
      "0x1.8p3");
  if (one_in(10)) return fmt::format("lit({})", one_in(2) ? text : number(type, false));
  const bool wide =
      type == OperandType::f64 || type == OperandType::b64 || type == OperandType::i64;
  if (wide && set_.generation().name == "gfx125x" && one_in(8))
    return fmt::format("lit64({})", one_in(2) ? text : number(type, false));
  return text;
}

std::string StatementMaker::value(const OperandSpec& spec, u32 dwords) {
  if (spec.coding == Coding::vcc && !errs(8)) return set_.wave_size() == 32 ? "vcc_lo" : "vcc";
  if (errs(24)) dwords = 1 + below(4);
  // LLVM cuts the code of a constant or a read-only source to fit a field that has no such codes.
  const u16 registers_only = accept::vgpr | accept::agpr | accept::scalar;
  const bool short_field =
      spec.is_result() || spec.coding == Coding::scalar || spec.coding == Coding::smem_offset;
  u16 kinds = (errs(4) ? 0x3ff : spec.accepts) & (short_field ? registers_only : 0x3ff);
  if ((kinds & accept::agpr) != 0 && (kinds & accept::vgpr) != 0 && !errs(3))
    kinds &= accumulators_ ? ~accept::vgpr : ~accept::agpr;
  if ((kinds & (accept::vgpr | accept::agpr)) != 0 && one_in(2))
    kinds &= accept::vgpr | accept::agpr;
  u16 kind = 0;
  while ((kind & kinds) == 0) kind = 1U << below(10);

  switch (kind) {
    case accept::vgpr: {
      std::string text = registers("v", 256, dwords);
      if (!true16_ || !spec.has(OperandSpec::half) || dwords != 1) return text;
      return (text[0] == '[' ? "v9" : text) + pick(".l .h");
    }
    case accept::agpr:
      return registers("a", 256, dwords);
    case accept::sgpr:
      if (one_in(8)) return registers("ttmp", 16, dwords);
      if (dwords > 2 || !one_in(6)) return registers("s", target_->capability("sgprs"), dwords);
      return pick_symbol(dwords == 1 ? "scalar_register" : "scalar_pair");
    case accept::m0:
      return "m0";
    case accept::exec:
      return dwords == 1 ? pick("exec_lo exec_hi") : pick("exec [exec_lo,exec_hi]");
    case accept::null:
      return "null";
    case accept::special:
      return pick_symbol("special_source");
    case accept::lds_direct:
      return "lds_direct";
    default:
      return number(spec.type, kind == accept::literal);
  }
}

std::string StatementMaker::operand(const OperandSpec& spec, u32 dwords) {
  if (is_immediate(spec.type)) return immediate(spec);
  if (dwords == 0) return errs(8) ? "v1" : "off";
  std::string text = value(spec, dwords);
  const bool is_number = text.starts_with("lit") || text.find_first_of("-(0123456789") == 0;
  // What LLVM makes of the sign of these depends on its search order, and it may round them.
  if (spec.is_result() || (is_number && (dual_ || text[0] == 'l' || text.starts_with("0.159"))))
    return text;
  if (!is_number && (spec.sext ? one_in(4) : errs(60))) return "sext(" + text + ')';
  const bool simple = text.find_first_of("+(") == std::string::npos;
  if (spec.abs ? one_in(4) : errs(20))
    text = simple && one_in(2) ? '|' + text + '|' : "abs(" + text + ')';
  if (spec.neg ? one_in(4) : errs(20))
    text = text[0] >= 'a' && one_in(2) ? '-' + text : "neg(" + text + ')';
  return text;
}

std::string StatementMaker::counters(std::string_view group) {
  const Symbols fields(*target_, group);
  std::string text;
  for (const Symbol* field : fields.all()) {
    if (one_in(2) && !text.empty()) continue;
    if (!text.empty()) text += group == "delay" ? " | " : pick("& , \t");
    const bool saturates = group == "waitcnt" && one_in(8);
    text += fmt::format("{}{}({})", field->name, saturates ? "_sat" : "",
                        group == "delay" ? pick_symbol(field->name)
                                         : integer(below(low_bits(std::popcount(field->value)) +
                                                         (saturates || errs(4) ? 9 : 1))));
  }
  return text;
}

std::string StatementMaker::immediate(const OperandSpec& spec) {
  const u32 width = spec.field ? spec.field.width : 32;
  if (spec.type <= OperandType::label || one_in(4)) {
    const bool is_signed = spec.has(OperandSpec::is_signed);
    const i64 lowest = is_signed || width >= 16 ? -(i64{1} << (width - 1)) : 0;
    return integer(number_for_field(lowest, low_bits(is_signed && width > 16 ? width - 1 : width)));
  }
  switch (spec.type) {
    case OperandType::hwreg: {
      const std::string id = one_in(4) ? integer(below(66)) : pick_symbol("hwreg");
      if (one_in(8)) return fmt::format("{{size: {}, id: {}}}", below(34), below(66));
      if (one_in(2)) return fmt::format("hwreg({})", id);
      return fmt::format("hwreg({}, {}, {})", id, below(33), below(34));
    }
    case OperandType::sendmsg:
      if (one_in(3)) return fmt::format("sendmsg({})", pick_symbol("message"));
      if (one_in(2)) return fmt::format("sendmsg({}, {}, {})", below(18), below(9), below(5));
      if (one_in(2)) return fmt::format("sendmsg(MSG_SYSMSG, {})", pick_symbol("MSG_SYSMSG"));
      return fmt::format("sendmsg({}, {}{})", pick("MSG_GS MSG_GS_DONE"),
                         pick_symbol("MSG_GS_DONE"), pick(",1 ,3 ,4 \t"));
    case OperandType::waitcnt:
      return counters("waitcnt");
    case OperandType::depctr:
      return counters("depctr");
    case OperandType::delay:
      return counters("delay");
    case OperandType::gpr_idx:
      return fmt::format("gpr_idx({})", pick("\t DST SRC0,SRC2 SRC1,DST,SRC0 SRC3"));
    default:
      return pick_symbol("version") + (one_in(2) ? "|" + pick_symbol("version_bit") : "");
  }
}

std::string StatementMaker::list(u32 count, u32 limit) {
  std::string text;
  for (u32 at = 0; at < count; ++at)
    text += fmt::format("{}{}", at == 0 ? '[' : ',', errs(60) ? limit : below(limit));
  return text + ']';
}

std::string StatementMaker::dpp_control() {
  if (one_in(4)) return "quad_perm:" + list(4, 4);
  std::string name = pick_symbol("dpp_ctrl");
  if (name.ends_with("mirror")) return name;
  if (name.starts_with("wave") && !errs(2)) return name + ":1";
  return name + ':' + (name == "row_bcast" ? pick("15 31 16") : integer(below(17)));
}

std::string StatementMaker::swizzle() {
  const std::string mode = pick("QUAD_PERM BITMASK_PERM BROADCAST SWAP REVERSE ROTATE FFT");
  std::string arguments = pick("1 2 3 4 8 16 31 32");
  if (mode == "BROADCAST") arguments += "," + pick("0 1 7 31");
  if (mode == "ROTATE") arguments = pick("0 1 2") + "," + arguments;
  if (mode == "QUAD_PERM") arguments = list(4, 4).substr(1, 7);
  if (mode == "BITMASK_PERM") arguments = '"' + pick("01pi0 ppppp iiiii 10i1p pppp 01px0") + '"';
  return fmt::format("swizzle({},{})", mode, arguments);
}

std::string StatementMaker::buffer_format() {
  if (one_in(4)) return integer(below(130));
  if (one_in(3)) return '[' + pick_symbol("buffer_format") + ']';
  if (one_in(3)) return '[' + pick_symbol(one_in(2) ? "data_format" : "number_format") + ']';
  return fmt::format("[{},{}]", pick_symbol("number_format"), pick_symbol("data_format"));
}

std::string StatementMaker::modifier(const ModifierSpec& spec, Instruction& chosen) {
  using enum Modifier;
  std::string name(name_of(spec.id));
  const auto named = [&](std::string_view group) { return name + ':' + pick_symbol(group); };
  if (spec.elements != 0) return name + ':' + list(errs(8) ? 1 + below(4) : spec.elements, 2);
  if (spec.id == offset && name_ == "ds_swizzle_b32" && !one_in(4)) return "offset:" + swizzle();
  // clang-format off
  switch (spec.id) {
    case format: return "format:" + buffer_format();
    case omod: return pick("mul:1 mul:2 mul:4 div:1 div:2 mul:3");
    case dpp_ctrl: return dpp_control();
    case dpp8: return "dpp8:" + list(8, 8);
    case dst_sel: case src0_sel: case src1_sel: return named("sdwa_select");
    case dst_unused: return named("sdwa_unused");
    case scope: return named("scope");
    case matrix_a_scale: case matrix_b_scale: return named("matrix_scale");
    case matrix_a_scale_fmt: case matrix_b_scale_fmt: return named("matrix_scale_format");
    default: break;
  }
  // clang-format on
  if (spec.id == th) {
    const bool atomic = name_.find("atomic") != std::string_view::npos;
    const bool store = name_.find("store") != std::string_view::npos;
    const std::string own = store ? "store_hint" : "load_hint";
    const std::string text = named(atomic != errs(8) ? "atomic_hint" : own);
    chosen.modifiers.set(th, text.ends_with("RETURN") ? 1 : 0);
    return text;
  }
  if (spec.highest == 1 && spec.id != bound_ctrl && spec.id != fi && spec.id != index_key) {
    chosen.modifiers.set(spec.id, 1);
    return name;
  }
  const i64 highest = spec.has(ModifierSpec::is_signed) ? spec.highest / 2 : spec.highest;
  const i64 number =
      number_for_field(spec.has(ModifierSpec::is_signed) ? -highest - 1 : 0, highest);
  chosen.modifiers.set(spec.id, static_cast<i32>(number));
  if (spec.id == matrix_a_fmt || spec.id == matrix_b_fmt) {
    const std::string_view text = Symbols(*target_, "matrix_format").name_of(number);
    if (!text.empty()) return fmt::format("{}:{}", name, text);
  }
  return name + ':' + integer(number);
}

/// In LLVM's order. A stray one is taken from any other layout, to find those that a row lacks.
std::string StatementMaker::modifiers(const Layout& layout, Instruction& chosen) {
  std::vector<ModifierSpec> specs;
  for (const ModifierSpec& spec : set_.modifiers(layout)) {
    const bool is_operand = layout.format == Format::smem && spec.id == Modifier::offset;
    if (spec.has(ModifierSpec::required) ? !errs(16) : one_in(is_operand ? 2 : 3))
      specs.push_back(spec);
  }
  for (u32 tries = errs(3) ? 200 : 0; tries > 0; --tries) {
    const Layout& other = set_.tables().layouts[below(set_.tables().layouts.size())];
    const bool vector_alu = layout.format >= Format::vop1 && layout.format <= Format::vop3p;
    const bool akin = vector_alu ? other.form == layout.form : other.format == layout.format;
    if (!akin || other.modifier_count == 0) continue;
    const ModifierSpec& stray = set_.modifiers(other)[below(other.modifier_count)];
    if (std::ranges::count(set_.modifiers(layout), stray.id, &ModifierSpec::id) != 0) continue;
    specs.insert(std::ranges::upper_bound(specs, stray.id, {}, &ModifierSpec::id), stray);
    break;
  }
  std::string text;
  for (const ModifierSpec& spec : specs) text += ' ' + modifier(spec, chosen);
  return text;
}

std::string StatementMaker::suffix(const Layout& layout) {
  if (errs(16)) return pick("_e32 _e64 _sdwa _dpp _e64_dpp");
  if (one_in(2)) return "";
  constexpr std::array<std::string_view, 8> suffixes{"",     "_e32", "_e64",     "_sdwa",
                                                     "_dpp", "_dpp", "_e64_dpp", "_e64_dpp"};
  return std::string(suffixes.at(static_cast<u8>(layout.form)));
}

std::string StatementMaker::half(const Variant& variant) {
  const Layout& layout = set_.layout(variant);
  name_ = set_.spelling(variant.row);
  std::string text =
      dual_ ? fmt::format("v_dual{}", name_.substr(1)) : std::string(name_) + suffix(layout);

  Instruction chosen;
  std::string tail = modifiers(layout, chosen);
  if (one_in(2)) chosen.src[memory_slot::base] = Operand::scalar(0);
  const bool without_vcc = layout.form != Form::sdwa && one_in(12);
  std::string_view separator = " ";
  for (const OperandSpec& spec : set_.operands(layout)) {
    u32 dwords = set_.operand_dwords(spec, chosen);
    const bool optional = spec.extent == Extent::optional && layout.format != Format::smem;
    const bool with_base = spec.slot == 2 + memory_slot::base || layout.format == Format::tensor;
    if (optional && (with_base ? !chosen.src[memory_slot::base].present() : one_in(2))) dwords = 0;
    if (spec.has(OperandSpec::unwritten) || (spec.coding == Coding::vcc && without_vcc) ||
        (dwords == 0 && spec.has(OperandSpec::omitted) && !errs(8)) || errs(100))
      continue;
    text += std::exchange(separator, ", ");
    if (layout.format == Format::smem && tail.starts_with(" offset:") &&
        spec.slot == 2 + memory_slot::soffset && one_in(2)) {
      tail.erase(0, tail.find(':') + 1);
    } else {
      text += operand(spec, dwords);
    }
  }
  return text + tail;
}

Statement StatementMaker::make(const Variant& variant) {
  careless_ = one_in(2);
  overflows_ = false;
  accumulators_ = one_in(2);
  const Form form = set_.layout(variant).form;
  dual_ = form == Form::vopd || form == Form::vopd3;
  if (!dual_) return {half(variant), overflows_};

  const Variant* second = nullptr;
  do {
    second = second_halves_[below(second_halves_.size())];
  } while (set_.layout(*second).form != form && !errs(8));
  const std::string first = half(variant);
  return {first + " :: " + half(*second), overflows_};
}

}  // namespace rasm::testing
