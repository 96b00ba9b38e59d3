#include "syntax/modifier_text.hpp"

#include <algorithm>
#include <limits>

#include "rasm/amdgpu/gpu_target.hpp"
#include "syntax/control_text.hpp"
#include "syntax/rules.hpp"

namespace rasm::amdgpu {
namespace {

using enum Modifier;

constexpr u32 system_scope = 3;
constexpr u32 device_scope = 2;
constexpr u32 bypass_hint = 3;
constexpr u32 first_cascade_hint = 4;

/// Before unified formats, the field holds the data format, and the number format above it.
constexpr u32 data_format_bits = 4;
constexpr u32 default_format = 1;

void write_list(TextWriter& write, std::string_view name, u32 entries, u32 count, u32 bits_each) {
  write(' ', name, ':');
  for (u32 at = 0; at < count; ++at)
    write(at == 0 ? '[' : ',', bit_field(entries, at * bits_each, bits_each));
  write(']');
}

void write_dpp_control(TextWriter& write, const Dialect& dialect, u32 code) {
  if (code < first_named_dpp_control) {
    write_list(write, "quad_perm", code, 4, 2);
    return;
  }
  for (const Symbol* control : dialect.dpp_controls.all()) {
    const u32 argument = code - control->value + control->lowest;
    if (code < control->value || argument > control->highest) continue;
    control->highest == 0 ? write(' ', control->name) : write(' ', control->name, ':', argument);
    return;
  }
  write(" dpp_ctrl:", Hex{code});
}

void write_temporal_hint(TextWriter& write, const Dialect& dialect, const Instruction& instruction,
                         u32 hint) {
  const Symbols& hints = dialect.temporal_hints(instruction.opcode);
  const auto reach = static_cast<u32>(instruction.modifiers.get(scope));
  const bool atomic = &hints == &dialect.atomic_hints;
  const bool bypasses = !atomic && hint == bypass_hint && reach == system_scope;
  const bool lacks_scope = atomic && hint >= first_cascade_hint && reach < device_scope;
  for (const Symbol* symbol : hints.all()) {
    if (symbol->value == hint && symbol->name.ends_with("BYPASS") == bypasses && !lacks_scope) {
      write(" th:", symbol->name);
      return;
    }
  }
  write(" th:", Hex{hint});
}

void write_format(TextWriter& write, const Dialect& dialect, u32 format) {
  if (!dialect.buffer_formats.all().empty()) {
    const std::string_view name = dialect.buffer_formats.name_of(format);
    name.empty() ? write(" format:", format) : write(" format:[", name, ']');
    return;
  }
  const u32 data = bit_field(format, 0, data_format_bits);
  const u32 number = format >> data_format_bits;
  write(" format:[");
  if (data != default_format) write(dialect.data_formats.name_of(data), number != 0 ? "," : "");
  if (number != 0) write(dialect.number_formats.name_of(number));
  write(']');
}

/// Those that LLVM prints even with their default values.
bool always_written(const ModifierSpec& spec, const Layout& layout) {
  constexpr u64 always = bit_of(dst_sel) | bit_of(dst_unused) | bit_of(src0_sel) |
                         bit_of(src1_sel) | bit_of(row_mask) | bit_of(bank_mask);
  return (always & bit_of(spec.id)) != 0 || spec.has(ModifierSpec::required) ||
         (spec.id == op_sel_hi && layout.format == Format::mfma_scale);
}

void write_value(TextWriter& write, const Dialect& dialect, Modifier id, i32 value) {
  if (dialect.is_flag(id)) {
    write(' ', name_of(id));
    return;
  }
  const std::string_view name = dialect.named_values[static_cast<u8>(id)].name_of(value);
  write(' ', name_of(id), ':');
  if (!name.empty()) {
    write(name);
    return;
  }
  const bool hex = id == row_mask || id == bank_mask || (id == bitop3 && value > 10);
  hex ? write(Hex{static_cast<u32>(value)}) : write(value);
}

void write_modifier(TextWriter& write, const Dialect& dialect, const Instruction& instruction,
                    const ModifierSpec& spec, i32 value) {
  const auto bits = static_cast<u32>(value);
  if (is_list(spec.id)) {
    const u32 last = spec.elements - 1U;
    const u32 entries = spec.mask < 8 ? bits : with_bit_field(bits, last, 1, bits >> 3);
    write_list(write, name_of(spec.id), entries, spec.elements, 1);
    return;
  }
  switch (spec.id) {
    case offset:
      write(" offset:");
      dialect.has(instruction.opcode, Quirk::swizzle) ? write_swizzle(write, bits) : write(value);
      break;
    case format:
      write_format(write, dialect, bits);
      break;
    case th:
      write_temporal_hint(write, dialect, instruction, bits);
      break;
    case omod:
      bits == 3 ? write(" div:2") : write(" mul:", 2 * bits);
      break;
    case dpp_ctrl:
      write_dpp_control(write, dialect, bits);
      break;
    case dpp8:
      write_list(write, "dpp8", bits, 8, 3);
      break;
    default:
      write_value(write, dialect, spec.id, value);
      break;
  }
}

}  // namespace

void write_modifiers(TextWriter& write, const Dialect& dialect, const Instruction& instruction,
                     const Layout& layout) {
  const Modifiers& modifiers = instruction.modifiers;
  const std::span<const ModifierSpec> specs = dialect.set.modifiers(layout);
  // LLVM wants the `lds` of buffer_store_lds_dword before the cache policy.
  const bool early_lds = specs.back().id == lds && specs.back().has(ModifierSpec::required) &&
                         layout.operand_count == 2;
  for (const ModifierSpec& spec : specs.first(specs.size() - (early_lds ? 1 : 0))) {
    if (spec.id == offset && layout.format == Format::smem) continue;
    const auto usual = static_cast<i32>(spec.default_value);
    const i32 value = modifiers.has(spec.id) ? modifiers.get(spec.id) : usual;
    if (value != usual || always_written(spec, layout))
      write_modifier(write, dialect, instruction, spec, value);
    if (spec.id == offset && early_lds) write(" lds");
  }
}

void ModifierReader::set(Modifier id, i64 value) {
  const std::string_view text = scanner_->since(start_);
  Modifiers& modifiers = instruction_->modifiers;
  if ((given_ & bit_of(id)) != 0)
    fail(text, "{} repeats or contradicts {}", text, text_of(static_cast<u8>(id)));
  if (value != static_cast<i32>(value)) fail(text, "the number in {} is out of range", text);
  // Defaults take a few more places.
  if (modifiers.size() == Modifiers::capacity - 4) fail(text, "there are too many modifiers");
  given_ |= bit_of(id);
  spans_[modifiers.size()] = {text.begin(), text.end()};
  modifiers.set(id, static_cast<i32>(value));
}

std::string_view ModifierReader::text_of(u8 id) const {
  const Modifiers& modifiers = instruction_->modifiers;
  for (u32 at = 0; at < static_cast<u32>(std::popcount(given_)); ++at)
    if (modifiers.id_at(at) == id) return {spans_[at].first, spans_[at].last};
  return {};
}

u32 ModifierReader::read_list(std::string_view name, u32 fewest, u32 most, u32 bits_each) {
  scanner_->expect('[');
  u32 entries = 0;
  u32 count = 0;
  do {
    entries |= scanner_->integer("an entry", 0, low_bits(bits_each)) << count * bits_each;
  } while (++count < most && scanner_->take(','));
  if (count < fewest || scanner_->peek() == ',') {
    fail(scanner_->next_token(), "{} takes {}{} entries", name, fewest < most ? "at most " : "",
         most);
  }
  scanner_->expect(']');
  return entries;
}

u32 ModifierReader::read_dpp_control(std::string_view name) {
  const Symbol* control = dialect_->dpp_controls.find(name);
  if (control == nullptr) fail(name, "{} has no {}", dialect_->target->name(), name);
  if (control->highest == 0) return control->value;
  scanner_->expect(':');
  const i64 argument = scanner_->integer();
  std::string ranges;
  for (const Symbol* range : dialect_->dpp_controls.all()) {
    if (range->name != name) continue;
    if (argument >= range->lowest && argument <= range->highest)
      return range->value + (argument - range->lowest);
    ranges += fmt::format("{}{}", ranges.empty() ? "" : " or ", range->lowest);
    if (range->highest != range->lowest) ranges += fmt::format(" to {}", range->highest);
  }
  fail(scanner_->since(start_), "{} takes {}", name, ranges);
}

u32 ModifierReader::read_output_scale(bool divides) {
  const i64 factor = scanner_->integer();
  if (factor == 1) return 0;
  if (factor == 2) return divides ? 3 : 1;
  if (factor == 4 && !divides) return 2;
  fail(scanner_->since(start_), "a result can only be scaled by mul:2, mul:4 or div:2");
}

// Hint 0 is the same for loads, stores and atomics, so any of its names will do.
u32 ModifierReader::read_temporal_hint() {
  const std::string_view word = scanner_->peek_word();
  if (word == "TH_DEFAULT" || word == "TH_LOAD_RT" || word == "TH_STORE_RT" ||
      word == "TH_ATOMIC_RT") {
    scanner_->skip(word.size());
    return 0;
  }
  return read_symbol_or_number(*scanner_, *dialect_, dialect_->temporal_hints(instruction_->opcode),
                               "a temporal hint for this instruction", 7);
}

/// Takes what follows `format:[`: a unified format, or a data and a number format in either order.
u32 ModifierReader::read_format_names() {
  const Dialect& dialect = *dialect_;
  if (scanner_->peek_word().starts_with("BUF_FMT_"))
    return read_symbol(*scanner_, dialect, dialect.buffer_formats, "a buffer format").value;

  std::optional<u32> data;
  std::optional<u32> number;
  do {
    if (!number && (data || scanner_->peek_word().starts_with("BUF_NUM_"))) {
      number = read_symbol(*scanner_, dialect, dialect.number_formats, "a number format").value;
    } else {
      data = read_symbol(*scanner_, dialect, dialect.data_formats, "a data format").value;
    }
  } while (!(data && number) && scanner_->take(','));
  if (dialect.buffer_formats.all().empty())
    return data.value_or(default_format) | number.value_or(0) << data_format_bits;

  if (data == 0 && number.value_or(0) == 0) return 0;
  const auto tail = [](std::string_view name) { return name.substr(name.find("FORMAT_") + 7); };
  const std::string name = fmt::format(
      "BUF_FMT_{}_{}", tail(dialect.data_formats.name_of(data.value_or(default_format))),
      tail(dialect.number_formats.name_of(number.value_or(0))));
  if (const Symbol* unified = dialect.buffer_formats.find(name)) return unified->value;
  fail(scanner_->since(start_), "{} has no format {}", dialect.target->name(), name);
}

/// `dfmt:` or `nfmt:`.
void ModifierReader::read_format_part(bool numeric) {
  if (!dialect_->buffer_formats.all().empty()) {
    fail(scanner_->since(start_), "{} has one field for both formats; use format:[...]",
         dialect_->target->name());
  }
  const u32 width = numeric ? 3 : data_format_bits;
  const i64 part = scanner_->integer(numeric ? "nfmt" : "dfmt", 0, low_bits(width));
  const u8 own = numeric ? 2 : 1;
  if (format_parts_ == 0 || (format_parts_ & own) != 0) set(format, default_format);
  format_parts_ |= own;
  Modifiers& modifiers = instruction_->modifiers;
  modifiers.set(format,
                with_bit_field(modifiers.get(format), numeric ? data_format_bits : 0, width, part));
}

void ModifierReader::read_flipped_bits() {
  scanner_->expect('[');
  for (u32& word : instruction_->flipped_bits) {
    word = scanner_->integer("a word of flip", 0, std::numeric_limits<u32>::max());
    if (&word == &instruction_->flipped_bits.back() || !scanner_->take(',')) break;
  }
  scanner_->expect(']');
}

i64 ModifierReader::read_value(Modifier id) {
  if (is_list(id)) return read_list(name_of(id), 1, 4, 1);
  switch (id) {
    case offset:
      if (dialect_->has(instruction_->opcode, Quirk::swizzle) && scanner_->take_call("swizzle"))
        return read_swizzle(*scanner_);
      return scanner_->integer();
    case format: {
      if (!scanner_->take('[')) return scanner_->integer();
      const u32 value = read_format_names();
      scanner_->expect(']');
      return value;
    }
    case th:
      return read_temporal_hint();
    case dpp8:
      return read_list("dpp8", 8, 8, 3);
    case bound_ctrl: {
      // Older assemblers spelt the set bit `bound_ctrl:0`, for the zero that such a lane reads.
      const i64 value = scanner_->integer("bound_ctrl", 0, 1);
      return dialect_->bound_ctrl_zero_sets ? 1 : value;
    }
    default:
      break;
  }
  const Symbols& names = dialect_->named_values[static_cast<u8>(id)];
  if (names.all().empty()) return scanner_->integer();
  return read_symbol_or_number(*scanner_, *dialect_, names, "a value of this modifier", 7);
}

void ModifierReader::read(std::string_view word, Keyword keyword) {
  start_ = scanner_->position();
  scanner_->skip(word.size());
  const auto id = static_cast<Modifier>(keyword.value);
  if (keyword.kind >= Keyword::modifier) scanner_->expect(':');
  switch (keyword.kind) {
    case Keyword::flag:
    case Keyword::cleared_flag:
      set(id, keyword.kind == Keyword::flag ? 1 : 0);
      break;
    case Keyword::modifier: {
      const i64 value = read_value(id);
      if (value != 0 || id != op_sel || !dialect_->has(instruction_->opcode, Quirk::idle_op_sel))
        set(id, value);
      break;
    }
    case Keyword::dpp_control:
      set(dpp_ctrl, read_dpp_control(word));
      break;
    case Keyword::quad_perm:
      set(dpp_ctrl, read_list(word, 4, 4, 2));
      break;
    case Keyword::multiply:
    case Keyword::divide:
      set(omod, read_output_scale(keyword.kind == Keyword::divide));
      break;
    case Keyword::data_format:
    case Keyword::number_format:
      read_format_part(keyword.kind == Keyword::number_format);
      break;
    case Keyword::flip:
      read_flipped_bits();
      break;
    default:
      (keyword.kind == Keyword::vopd3 ? vopd3_ : instruction_->unchecked) = true;
  }
}

void ModifierReader::finish() const {
  const Modifiers& modifiers = instruction_->modifiers;
  if ((given_ & bit_of(th)) == 0 || modifiers.get(th) != bypass_hint) return;
  const std::string_view text = text_of(static_cast<u8>(th));
  const bool at_system_scope = modifiers.get(scope) == system_scope;
  if (text.ends_with("_BYPASS") && !at_system_scope) fail(text, "{} needs scope:SCOPE_SYS", text);
  if ((text.ends_with("_LU") || text.ends_with("_WB")) && at_system_scope)
    fail(text, "with scope:SCOPE_SYS, {} means BYPASS; write that, or narrow the scope", text);
}

}  // namespace rasm::amdgpu
