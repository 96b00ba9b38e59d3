#include "opcodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "rasm/amdgpu/bits.hpp"
#include "words.hpp"

namespace rasm::tables {
namespace {

using namespace amdgpu;

constexpr auto row_keys =
    std::to_array<std::string_view>({"operation", "operands", "modifiers", "traits"});

void add_entries(const Database& database, const Node& table, OpcodeRow& row) {
  for (const Node& member : table.members()) {
    if (std::ranges::count(row_keys, member.key()) != 0) {
      if (table.location().file != row.table.location().file)
        member.fail(fmt::format("'{}' is already defined in {}; give only generations here",
                                row.name(), row.table.location().file));
      continue;
    }
    if (member.is_string()) position_of(member.key(), row_keys, member);
    if (!member.is_table() && member.boolean()) member.fail("an entry is a table, or false");
    for (const std::string_view generation : generations_in(database, member.key(), member))
      if (!row.entries.emplace(generation, member).second)
        member.fail(fmt::format("'{}' has two entries for {}", row.name(), generation));
  }
}

void check_keys(const Node& entry) {
  static const std::vector<std::string_view> keys = [] {
    std::vector<std::string_view> all{"spelling", "forms",  "operands", "modifiers",
                                      "requires", "suffix", "wave32",   "flip"};
    all.insert(all.end(), format_names.begin(), format_names.end());
    all.insert(all.end(), form_names.begin(), form_names.end());
    return all;
  }();
  for (const Node& member : entry.members()) {
    position_of(member.key(), keys, member);
    if (member.is_table())
      member.allow({"operands", "modifiers", "requires", "suffix", "wave32", "flip"});
  }
}

/// A misspelt modifier would otherwise look like one that this shape just lacks.
void check_modifier_names(const Database& database, const OpcodeRows& rows) {
  std::vector<std::string_view> known{"neg", "abs", "sext"};
  for (const Node& file : database.files("formats"))
    for (const Node& block : file.list("layout"))
      if (const std::optional<Node> fields = block.find("modifiers"))
        for (const Node& field : fields->members()) known.push_back(field.key());
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());

  const auto check = [&](const auto& self, const Node& table) -> void {
    for (const Node& member : table.members()) {
      if (member.is_table()) self(self, member);
      if (member.key() != "modifiers") continue;
      for (const ModifierUse& use : parse_modifiers(member.string(), member))
        position_of(use.name, known, member);
    }
  };
  for (const auto& [name, row] : rows) {
    check(check, row.table);
    for (const auto& [generation, entry] : row.entries)
      if (entry.is_table() && entry.location().file != row.table.location().file)
        check(check, entry);
  }
}

/// The shapes that an entry names. With no `forms`, its format's shortest.
std::vector<const Shape*> shapes_of(const Node& entry, const GenerationFormats& formats) {
  std::vector<std::string_view> forms = split(entry.string_or("forms", ""));
  std::vector<const Shape*> shapes;
  for (const Shape& shape : formats.shapes) {
    if (!entry.find(shape.format)) continue;
    if (!entry.find("forms")) return {&shape};
    if (std::erase(forms, shape.form) != 0) shapes.push_back(&shape);
  }
  if (!forms.empty())
    entry.fail(fmt::format("none of this entry's formats has the form '{}'", forms.front()));
  if (shapes.empty()) entry.fail("give a format of this generation and its opcode: vop2 = 0x03");
  return shapes;
}

void check_all_used(const Node& entry, std::span<const Shape* const> shapes) {
  for (const Node& member : entry.members()) {
    if (member.is_table() && std::ranges::count(shapes, member.key(), &Shape::form) == 0)
      member.fail(fmt::format("this entry does not list the form '{}'", member.key()));
    if (member.is_integer() && std::ranges::count(shapes, member.key(), &Shape::format) == 0)
      member.fail(fmt::format("no listed form is in the format '{}'", member.key()));
  }
}

/// A bit that chooses the register file may serve several operands, and `op_sel` repeats `high`.
std::optional<u32> shared_bit(const Placed& placed, const Shape& shape) {
  Words taken = shape.layout.fixed_mask;
  std::optional<u32> shared;
  const auto claim = [&](const auto& field, u32 mask) {
    Words claimed{};
    write_bits(claimed, field, mask);
    for (u32 at = 0; at < taken.size(); ++at) {
      if (!shared && (taken[at] & claimed[at]) != 0)
        shared = 32 * at + std::countr_zero(taken[at] & claimed[at]);
      taken[at] |= claimed[at];
    }
  };
  claim(shape.layout.opcode, ~0U);
  for (const OperandSpec& spec : placed.operands)
    for (const Bits field : {spec.field, spec.neg, spec.abs, spec.sext}) claim(field, ~0U);
  for (const ModifierSpec& spec : placed.modifiers) claim(spec.field, spec.mask);
  return shared;
}

FormOfRow form_of(const Database& database, const OpcodeRow& row, const Node& entry,
                  const Shape& shape) {
  const auto setting = [&](std::string_view key) -> std::optional<Node> {
    if (const std::optional<Node> own = entry.find(shape.form))
      if (const std::optional<Node> value = own->find(key)) return value;
    const std::optional<Node> value = entry.find(key);
    return value ? value : row.table.find(key);
  };
  const std::optional<Node> operands = setting("operands");
  const std::optional<Node> modifiers = setting("modifiers");

  FormOfRow form{.shape = &shape};
  form.code = shape.opcode_base + entry[shape.format].integer(0, shape.opcodes - 1);
  form.placed = place(
      operands ? parse_operands(operands->string(), *operands) : std::vector<OperandUse>(),
      modifiers ? parse_modifiers(modifiers->string(), *modifiers) : std::vector<ModifierUse>(),
      shape);
  if (!form.placed.problem.empty()) operands->fail(form.placed.problem);

  if (const std::optional<u32> bit = shared_bit(form.placed, shape)) {
    modifiers.value_or(operands.value_or(entry))
        .fail(fmt::format("two fields of {} ({}) share bit {}", shape.format, shape.form, *bit));
  }

  Words filler = shape.filler;
  if (const std::optional<Node> flip = setting("flip")) {
    for (const Node& bit : flip->elements()) {
      const i64 number = bit.integer(0, 32 * shape.layout.dwords - 1);
      filler[number / 32] ^= 1U << number % 32;
    }
  }
  const Words used = form.placed.used_bits(shape);
  for (std::size_t at = 0; at < used.size(); ++at)
    form.blank[at] = shape.layout.blank[at] | (filler[at] & ~used[at]);

  if (const auto needs = setting("requires"); needs && !needs->string().empty())
    form.capability = database.capability(*needs);
  const std::optional<Node> suffix = setting("suffix");
  if (suffix ? suffix->boolean() : usually_suffixed(shape)) form.flags |= Variant::suffixed;
  const std::optional<Node> wave32 = setting("wave32");
  if (shape.is_pair() || (wave32 && wave32->boolean())) form.flags |= Variant::wave32_only;
  return form;
}

}  // namespace

std::optional<Node> OpcodeRow::entry(const Generation& generation) const {
  for (const std::string_view name : generation.lineage) {
    if (const auto found = entries.find(name); found != entries.end())
      return found->second.is_table() ? std::optional(found->second) : std::nullopt;
  }
  return std::nullopt;
}

std::string_view OpcodeRow::spelling(const Node& entry) const {
  return entry.string_or("spelling", name());
}

OpcodeRows read_opcodes(const Database& database) {
  OpcodeRows rows;
  for (const Node& file : database.files("opcodes")) {
    for (const Node& table : file.members()) {
      OpcodeRow& row = rows.try_emplace(table.key(), OpcodeRow{.table = table}).first->second;
      add_entries(database, table, row);
      for (const std::string_view trait : split(table.string_or("traits", "")))
        row.traits |= 1U << position_of(trait, trait_names, table["traits"]);
    }
  }
  check_modifier_names(database, rows);
  return rows;
}

std::vector<FormOfRow> forms_of(const Database& database, const OpcodeRow& row, const Node& entry,
                                const GenerationFormats& formats) {
  check_keys(entry);
  const std::vector<const Shape*> shapes = shapes_of(entry, formats);
  check_all_used(entry, shapes);
  std::vector<FormOfRow> forms;
  forms.reserve(shapes.size());
  for (const Shape* shape : shapes) forms.push_back(form_of(database, row, entry, *shape));
  return forms;
}

bool usually_suffixed(const Shape& shape) {
  const Format format = shape.layout.format;
  const Form form = shape.layout.form;
  if (format == Format::vopc) return form != Form::dpp && form != Form::dpp8;
  return format == Format::vop1 || format == Format::vop2 || form == Form::e64_dpp ||
         form == Form::e64_dpp8;
}

}  // namespace rasm::tables
