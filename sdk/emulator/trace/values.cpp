#include "values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <regex>

#include "rasm/core/diagnostic.hpp"

namespace rasm::emulator {
namespace {

struct NamedScalar {
  std::string_view name;
  u32 index;
  bool is_mask;
};

constexpr std::array named_scalars{
    NamedScalar{"vcc", sreg::vcc, true}, NamedScalar{"exec", sreg::exec, true},
    NamedScalar{"m0", sreg::m0, false}, NamedScalar{"scc", sreg::scc, false}};

struct RegisterFile {
  std::string_view name;
  OperandKind kind;
  u32 first;
  u32 count;  ///< The most on any target.
};

constexpr std::array register_files{
    RegisterFile{"v", OperandKind::vector, 0, 1024},
    RegisterFile{"a", OperandKind::accumulator, 0, 1024},
    RegisterFile{"s", OperandKind::scalar, 0, sreg::vcc},
    RegisterFile{"ttmp", OperandKind::scalar, sreg::ttmp, sreg::m0 - sreg::ttmp}};

[[noreturn]] void refuse(std::string_view text, std::string_view why) {
  throw Error(fmt::format("'{}' {}", text, why));
}

std::string register_name(const Operand& registers) {
  std::string_view file = registers.kind == OperandKind::vector ? "v" : "a";
  u32 first = registers.index;
  if (registers.kind == OperandKind::scalar) {
    for (const auto& [name, index, is_mask] : named_scalars) {
      if (first == index) return std::string(name);
      if (is_mask && first == index + 1) return fmt::format("{}_hi", name);
    }
    file = first >= sreg::ttmp ? "ttmp" : "s";
    first -= first >= sreg::ttmp ? sreg::ttmp : 0;
  }
  if (registers.dwords == 1) return fmt::format("{}{}", file, first);
  return fmt::format("{}[{}:{}]", file, first, first + registers.dwords - 1);
}

/// Such as `0-15,32`.
std::string lane_list(u64 lanes) {
  std::vector<std::string> runs;
  while (lanes != 0) {
    const u32 first = std::countr_zero(lanes);
    const u32 count = std::countr_one(lanes >> first);
    runs.push_back(count == 1 ? fmt::to_string(first)
                              : fmt::format("{}-{}", first, first + count - 1));
    lanes &= ~(low_bits<u64>(count) << first);
  }
  return fmt::to_string(fmt::join(runs, ","));
}

/// Rows of cells in columns, each after `label(its first cell)`. Rows with no cells are left out.
void show_rows(std::string& text, std::span<const std::string> cells, const auto& label) {
  const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  const std::size_t columns = std::bit_floor(std::clamp<std::size_t>(96 / (width + 1), 1, 16));
  for (std::size_t first = 0; first < cells.size(); first += columns) {
    const std::span row = cells.subspan(first, std::min(columns, cells.size() - first));
    if (std::ranges::all_of(row, &std::string::empty)) continue;
    text += label(first);
    for (const std::string& cell : row) {
      text.append(width + 1 - std::max<std::size_t>(cell.size(), 1), ' ');
      text += cell.empty() ? "-" : std::string_view(cell);
    }
    text += '\n';
  }
}

bool names_bits(std::string_view name) {
  return name == "b8" || name == "b16" || name == "b32" || name == "b64";
}

}  // namespace

ValueType::ValueType(std::string_view name)
    : hexadecimal_(names_bits(name)),
      type_(&ElementType::named(hexadecimal_ ? fmt::format("u{}", name.substr(1))
                                             : std::string(name))) {}

ValueType ValueType::bits(u32 bytes) { return ValueType(fmt::format("b{}", 8 * bytes)); }

std::string ValueType::print(u64 value, u32 size) const {
  if (size <= bytes()) {
    value &= low_bits<u64>(8 * size);
    return hexadecimal_ ? fmt::format("{:#x}", value) : type_->print(value);
  }
  std::string text = "(";
  for (u32 at = 0; at < size; at += bytes()) text += print(value >> 8 * at, bytes()) + ' ';
  text.back() = ')';
  return text;
}

void show_lanes(std::string& text, std::string_view heading, const LaneValues& values, u64 lanes,
                const ValueType& type, u32 size) {
  std::vector<u64> chosen;
  for (u64 rest = lanes; rest != 0; rest &= rest - 1)
    chosen.push_back(values[std::countr_zero(rest)]);
  if (chosen.empty()) return;
  const auto print = [&](u64 value) { return type.print(value, size); };
  const auto steps_by = [&](u64 step) {
    return std::ranges::adjacent_find(chosen, [=](u64 a, u64 b) {
             return ((b - a - step) & low_bits<u64>(8 * size)) != 0;
           }) == chosen.end();
  };

  std::string line;
  if (steps_by(0)) {
    line = print(chosen[0]);
  } else if (chosen.size() <= 4) {
    for (const u64 value : chosen) line += (line.empty() ? "" : ", ") + print(value);
  } else if (!type.is_float() && size <= type.bytes() && steps_by(chosen[1] - chosen[0])) {
    line = fmt::format("{}, {} ... {}", print(chosen[0]), print(chosen[1]), print(chosen.back()));
  }
  if (!line.empty()) {
    text += fmt::format("    {} {} in lane{} {}\n", heading, line, chosen.size() > 1 ? "s" : "",
                        lane_list(lanes));
    return;
  }

  text += fmt::format("    {}\n", heading);
  std::vector<std::string> cells(std::bit_width(lanes));
  for (u32 lane = 0; lane < cells.size(); ++lane)
    if (bit_field(lanes, lane, 1) != 0) cells[lane] = print(values[lane]);
  show_rows(text, cells, [](std::size_t lane) { return fmt::format("      lane {:2}:", lane); });
}

void show_registers(std::string& text, const Wave& wave, const RegisterLayout& layout,
                    const Operand& registers, u64 lanes, const ValueType& type) {
  const RegisterOffset first = layout.offset(registers);
  const u32 step = type.bytes() == 8 ? 2 : 1;
  if (registers.dwords % step != 0) {
    show_registers(text, wave, layout, registers, lanes, ValueType::bits(4));
    return;
  }
  if (!registers.per_lane()) {
    text += fmt::format("    {} =", register_name(registers));
    for (u32 at = 0; at < registers.dwords; at += step) {
      const RegisterOffset offset = first + 4 * at;
      text += ' ' + type.print(step == 2 ? wave.read<u64>(offset) : wave.read(offset), 4 * step);
    }
    text += '\n';
    return;
  }
  for (u32 at = 0; at < registers.dwords; at += step) {
    const u32* row = wave.at(first + at * layout.row_bytes());
    LaneValues values{};
    for (u32 lane = 0; lane < wave.lanes; ++lane)
      values[lane] = row[lane] | (step == 2 ? u64{row[wave.lanes + lane]} << 32 : 0);
    show_lanes(text, register_name(registers.part(at, step)) + " =", values,
               lanes & low_bits<u64>(wave.lanes), type, 4 * step);
  }
}

Probe::Probe(const std::string& text, const std::optional<ValueType>& type) : type_(type) {
  static const std::regex form(R"((m0|[a-z]+)(?:(\d+)|\[(\w+)(?::(\w+))?\])?(?::(\w+))?)");
  constexpr std::string_view unlike =
      "is not like v4, a[0:3]:f32, s[2:3]:u64, exec, vcc, scc, m0 or lds[0:255]:f16";
  if (text.starts_with('%'))
    refuse(text, "is a named value; 'rasm as -S' shows which register has it");
  std::smatch parts;
  if (text.size() > 64 || !std::regex_match(text, parts, form)) refuse(text, unlike);
  const std::string name = parts[1];
  const std::string first_digits = parts.str(2) + parts.str(3);
  const bool numbered = !first_digits.empty();
  const u64 first = numbered ? ElementType::named("u32").parse(first_digits) : 0;
  const u64 last = parts[4].matched ? ElementType::named("u32").parse(parts.str(4)) : first;
  if (parts[5].matched) type_.emplace(parts.str(5));
  if (last < first) refuse(text, "ends before it starts");

  const auto* scalar = std::ranges::find(named_scalars, name, &NamedScalar::name);
  const auto* file = std::ranges::find(register_files, name, &RegisterFile::name);
  const u32 bytes = type_ ? type_->bytes() : 4;
  if (scalar != named_scalars.end() && !numbered) {
    registers_ = Operand::scalar(scalar->index, scalar->is_mask ? 0 : 1);
  } else if (name == "lds") {
    if (!type_) type_ = ValueType::bits(bytes);
    first_byte_ = first;
    if (numbered) end_byte_ = first + align_up(last + 1 - first, bytes);
  } else if (file != register_files.end() && numbered) {
    const u64 dwords = align_up(last + 1 - first, divide_up(bytes, 4));
    if (first + dwords > file->count) refuse(text, "is past the last register");
    if (dwords > 128) refuse(text, "is past the limit of 128 registers at a time");
    registers_ = Operand::registers(file->kind, file->first + first, dwords);
  } else {
    refuse(text, unlike);
  }
}

void Probe::show(std::string& text, const Wave& wave, const RegisterLayout& layout,
                 u64 lanes) const {
  if (!registers_.present()) {
    show_lds(text, wave.workgroup->lds);
  } else if (registers_.dwords == 0) {
    show_registers(text, wave, layout, registers_.part(0, wave.lanes / 32), lanes,
                   ValueType::bits(wave.lanes / 8));
  } else {
    show_registers(text, wave, layout, registers_, lanes, type_.value_or(ValueType::bits(4)));
  }
}

void Probe::show_lds(std::string& text, std::span<const std::byte> lds) const {
  const u32 size = type_->bytes();
  const u64 end = end_byte_.value_or(lds.size() / size * size);
  if (end > lds.size() || end == 0)
    throw Error(fmt::format("the workgroup has only {} bytes of LDS", lds.size()));
  std::vector<std::string> cells;
  for (u64 at = first_byte_; at < end; at += size) {
    u64 value = 0;
    std::memcpy(&value, &lds[at], size);
    cells.push_back(type_->print(value, size));
  }
  show_rows(text, cells, [&](std::size_t cell) {
    return fmt::format("    lds {:5}:", first_byte_ + cell * size);
  });
}

}  // namespace rasm::emulator
