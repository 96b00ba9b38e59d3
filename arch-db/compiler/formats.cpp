// Each [[layout]] block says something about the formats, forms and generations that it names. A
// shape exists if a block gives it `dwords`, and is the sum of its blocks, later ones winning.
#include "formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/constants.hpp"
#include "signature.hpp"
#include "words.hpp"

namespace rasm::tables {
namespace {

using namespace amdgpu;

constexpr auto coding_names = std::to_array<std::string_view>(
    {"source", "vector", "scalar", "sdwa_source", "sdwa_mask", "smem_offset", "second_result",
     "vcc", "literal", "immediate"});
constexpr auto extent_names = std::to_array<std::string_view>(
    {"fixed", "data", "returned", "buffer_address", "flat_address", "scratch_address", "optional"});
constexpr auto slot_names =
    std::to_array<std::string_view>({"address", "data", "data2", "base", "soffset"});

template <class Field>
Field& field_named(std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? *found : fields.emplace_back(Field{.name = name});
}

/// Applies one block to one shape.
class BlockReader {
 public:
  BlockReader(const Node& block, Shape& shape) : block_(block), shape_(shape) {
    if (const auto last = block.find("in_last_dword"); last && last->boolean())
      origin_ = 32 * (shape.layout.dwords - 1);
  }

  void read() {
    Layout& layout = shape_.layout;
    for (const Node& member : block_.members()) {
      const std::string_view key = member.key();
      if (key == "fixed") read_values(member, layout.blank, &layout.fixed_mask);
      if (key == "filler") read_values(member, shape_.filler, nullptr);
      if (key == "opcode") layout.opcode = split_bits(member);
      if (key == "opcode_base") shape_.opcode_base = member.integer(0, 0xffff);
      if (key == "opcodes") shape_.opcodes = member.integer(1, 0xffff);
      if (key == "literal_dwords") layout.literal_dwords = member.integer(0, 2);
      if (key == "extra_dwords") layout.extra_dwords = bits(member);
      if (key == "operands") read_fields(member, shape_.operands);
      if (key == "modifiers") read_fields(member, shape_.modifiers);
    }
  }

 private:
  Bits bits(std::string_view text, const Node& where) const {
    const std::vector<std::string_view> ends = split(text, ':');
    if (ends.empty() || ends.size() > 2) where.fail(R"(write a field as "high:low" or "bit")");
    const u32 high = origin_ + number_in(ends.front(), where);
    const u32 low = origin_ + number_in(ends.back(), where);
    if (low > high || low / 32 != high / 32)
      where.fail(fmt::format("'{}' is not a field within one dword", text));
    if (high >= 32U * shape_.layout.dwords)
      where.fail(fmt::format("'{}' is past the format's {} bits", text, 32 * shape_.layout.dwords));
    return {static_cast<u8>(low), static_cast<u8>(high - low + 1)};
  }

  Bits bits(const Node& text) const { return bits(text.string(), text); }

  SplitBits split_bits(const Node& text) const {
    SplitBits field;
    const std::vector<std::string_view> pieces = split(text.string());
    if (pieces.size() > field.size()) text.fail("a field has at most three pieces");
    for (std::size_t at = 0; at < pieces.size(); ++at) field[at] = bits(pieces[at], text);
    return field;
  }

  void read_values(const Node& table, Words& values, Words* mask) const {
    for (const Node& value : table.members()) {
      const Bits field = bits(value.key(), value);
      write_bits(values, field, value.integer(0, low_bits(field.width)));
      if (mask != nullptr) write_bits(*mask, field, ~0U);
    }
  }

  template <class Field>
  void read_fields(const Node& table, std::vector<Field>& fields) const {
    for (const Node& member : table.members()) {
      if (member.is_table()) {
        read_field(member, field_named(fields, member.key()));
      } else if (!member.boolean()) {
        std::erase_if(fields, [&](const Field& field) { return field.name == member.key(); });
      }
    }
  }

  void read_field(const Node& table, OperandField& field) const {
    table.allow({"bits", "coding", "accepts", "allows", "slot", "type", "extent", "mode", "other",
                 "high", "neg", "abs", "sext", "shift", "off", "off_alone", "flags"});
    OperandSpec& spec = field.spec;
    const std::map<std::string_view, Bits*> places{
        {"bits", &spec.field}, {"mode", &spec.mode}, {"other", &spec.other}, {"high", &spec.high},
        {"neg", &spec.neg},    {"abs", &spec.abs},   {"sext", &spec.sext}};
    for (const Node& member : table.members()) {
      const std::string_view key = member.key();
      if (places.contains(key)) *places.at(key) = bits(member);
      if (key == "coding") spec.coding = static_cast<Coding>(member.one_of(coding_names));
      if (key == "extent") spec.extent = static_cast<Extent>(member.one_of(extent_names));
      if (key == "slot") spec.slot = 2 + member.one_of(slot_names);
      if (key == "accepts") spec.accepts = kinds_in(member);
      if (key == "allows") field.allows = kinds_in(member);
      if (key == "shift") spec.shift = member.integer(0, 2);
      if (key == "off") spec.off_code = member.integer(1, 255);
      if (key == "off_alone") spec.off_code_alone = member.integer(1, 255);
      if (key == "flags") read_flags(member, field);
      if (key == "type") {
        const OperandUse typed = parse_type(member.string(), member);
        spec.type = typed.type;
        spec.dwords = typed.dwords;
        field.typed = true;
      }
    }
  }

  static void read_flags(const Node& flags, OperandField& field) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"low_128", "omitted", "unwritten", "signed", "result", "or_immediate"});
    static constexpr std::array<u8, names.size()> values{
        OperandSpec::low_128, OperandSpec::omitted, OperandSpec::unwritten, OperandSpec::is_signed};
    for (const std::string_view word : split(flags.string())) {
      field.spec.flags |= values[position_of(word, names, flags)];
      field.result |= word == "result";
      field.or_immediate |= word == "or_immediate";
    }
  }

  void read_field(const Node& table, ModifierField& field) const {
    table.allow({"id", "bits", "present", "default", "highest", "bias", "flags"});
    ModifierSpec& spec = field.spec;
    if (spec.width == 0) {
      spec.id = static_cast<Modifier>(
          position_of(table.string_or("id", field.name), modifier_names, table));
    }
    for (const Node& member : table.members()) {
      const std::string_view key = member.key();
      if (key == "bits") spec.field = split_bits(member);
      if (key == "present") spec.present = bits(member);
      if (key == "default") spec.default_value = member.integer(0, 0xffffff);
      if (key == "highest") spec.highest = member.integer(1, 0xffffff);
      if (key == "bias") spec.bias = member.integer(0, 1);
      if (key == "flags") read_flags(member, field);
    }
    spec.width = width_of(spec.field);
    spec.mask = low_bits(spec.width);
    if (spec.width == 0) table.fail("'bits' is missing");
  }

  static void read_flags(const Node& flags, ModifierField& field) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"signed", "required", "always", "usual", "list", "bitwise"});
    static constexpr std::array<u8, names.size()> values{ModifierSpec::is_signed,
                                                         ModifierSpec::required};
    for (const std::string_view word : split(flags.string())) {
      field.spec.flags |= values[position_of(word, names, flags)];
      field.always |= word == "always";
      field.usual |= word == "usual";
      field.list |= word == "list";
      field.bitwise |= word == "list" || word == "bitwise";
    }
  }

  const Node& block_;
  Shape& shape_;
  u32 origin_ = 0;
};

/// The blocks of one kind that hold for a generation.
std::vector<Node> blocks_of(const Database& database, const Generation& generation,
                            std::string_view kind) {
  std::vector<Node> blocks;
  for (const Node& file : database.files("formats")) {
    file.allow({"layout", "sources"});
    for (const Node& block : file.list(kind)) {
      const std::optional<Node> named = block.find("generations");
      const std::vector<std::string_view> names =
          named ? generations_in(database, named->string(), *named) : generation.lineage;
      if (std::ranges::find_first_of(names, generation.lineage) != names.end())
        blocks.push_back(block);
    }
  }
  return blocks;
}

bool selects(const Node& block, std::string_view key, std::string_view name,
             std::span<const std::string_view> known) {
  const std::optional<Node> list = block.find(key);
  if (!list) return true;
  bool found = false;
  for (const std::string_view word : split(list->string()))
    found |= known[position_of(word, known, *list)] == name;
  return found;
}

void declare_shapes(const Node& block, std::vector<Shape>& shapes) {
  constexpr auto first_half = static_cast<std::size_t>(Form::vopd);
  const Node formats = block["formats"];
  for (const std::string_view format : split(formats.string())) {
    for (const std::string_view form : split(block.string_or("forms", "plain"))) {
      auto shape = std::ranges::find_if(
          shapes, [&](const Shape& known) { return known.format == format && known.form == form; });
      if (shape == shapes.end()) shape = shapes.insert(shape, {.format = format, .form = form});
      const std::size_t position = position_of(form, form_names, block);
      const std::size_t half = position - std::min(position, first_half);
      shape->layout.format = static_cast<Format>(position_of(format, format_names, formats));
      shape->layout.form = static_cast<Form>(position - half + half / 2);
      shape->layout.second = half % 2 != 0;
      shape->layout.dwords = block["dwords"].integer(1, 4);
    }
  }
}

std::array<SourceCode, 256> read_sources(const Node& block) {
  block.allow({"generations", "m0", "null", "special"});
  std::array<SourceCode, 256> codes{};
  const auto fill = [&](u32 first, u32 last, OperandKind kind) {
    for (u32 code = first; code <= last; ++code) codes[code] = {kind, static_cast<u8>(code)};
  };
  fill(0, sreg::m0 - 1, OperandKind::scalar);
  fill(sreg::exec, sreg::exec + 1, OperandKind::scalar);
  fill(source_code::zero, source_code::last_integer, OperandKind::constant);
  fill(source_code::first_float, source_code::last_float, OperandKind::constant);
  codes[block["m0"].integer(0, 127)] = {OperandKind::scalar, sreg::m0};
  if (const std::optional<Node> null = block.find("null"))
    codes[null->integer(0, 127)] = {OperandKind::scalar, sreg::null};
  for (const Node& code : block.list("special"))
    fill(code.integer(source_code::last_integer + 1, 254), code.integer(), OperandKind::special);
  return codes;
}

/// Fills in what follows from the blocks, and takes from each field what it cannot hold here.
void finish(Shape& shape, const std::array<SourceCode, 256>& sources) {
  if (shape.opcodes == 0) shape.opcodes = 1U << width_of(shape.layout.opcode);
  u16 lacking = shape.layout.literal_dwords == 0 ? accept::literal : 0;
  if (sources[source_code::lds_direct].kind == OperandKind::none) lacking |= accept::lds_direct;
  if (std::ranges::count(sources, sreg::null, &SourceCode::index) == 0) lacking |= accept::null;
  for (OperandField& field : shape.operands) {
    u16 kept = ~lacking;
    if (field.spec.coding != Coding::source) kept &= ~accept::lds_direct;
    if (field.spec.coding != Coding::source && field.spec.coding != Coding::sdwa_source)
      kept &= ~accept::special;
    field.spec.accepts &= kept;
    field.allows &= kept;
  }
  for (ModifierField& field : shape.modifiers)
    if (field.spec.highest == 0) field.spec.highest = field.spec.mask;
  std::ranges::stable_sort(shape.modifiers, {},
                           [](const ModifierField& field) { return field.spec.id; });
}

}  // namespace

const OperandField* Shape::find_operand(std::string_view name) const {
  const auto found = std::ranges::find(operands, name, &OperandField::name);
  return found == operands.end() ? nullptr : &*found;
}

u32 Shape::specificity() const {
  u32 fixed = 0;
  for (const u32 word : layout.fixed_mask) fixed += std::popcount(word);
  return fixed << 16 | (0xffff - opcodes);
}

const Shape* GenerationFormats::find(std::string_view format, std::string_view form) const {
  const auto found = std::ranges::find_if(
      shapes, [&](const Shape& shape) { return shape.format == format && shape.form == form; });
  return found == shapes.end() ? nullptr : &*found;
}

GenerationFormats read_formats(const Database& database, const Generation& generation) {
  GenerationFormats formats;
  for (const Node& block : blocks_of(database, generation, "sources"))
    formats.sources = read_sources(block);

  const std::vector<Node> blocks = blocks_of(database, generation, "layout");
  for (const Node& block : blocks) {
    block.allow({"formats", "forms", "generations", "dwords", "literal_dwords", "extra_dwords",
                 "in_last_dword", "fixed", "filler", "opcode", "opcode_base", "opcodes", "operands",
                 "modifiers"});
    if (block.find("dwords")) declare_shapes(block, formats.shapes);
  }
  for (Shape& shape : formats.shapes) {
    for (const Node& block : blocks) {
      if (selects(block, "formats", shape.format, format_names) &&
          selects(block, "forms", shape.form, form_names))
        BlockReader(block, shape).read();
    }
    finish(shape, formats.sources);
  }
  std::ranges::stable_sort(formats.shapes, {}, [](const Shape& shape) {
    return std::ranges::find(form_names, shape.form);
  });
  return formats;
}

std::vector<std::string_view> generations_in(const Database& database, std::string_view text,
                                             const Node& where) {
  std::vector<std::string_view> known;
  for (const Generation& generation : database.generations()) known.push_back(generation.name);
  std::vector<std::string_view> names;
  for (const std::string_view range : split(text)) {
    const std::vector<std::string_view> ends = split(range, '-');
    if (ends.empty() || ends.size() > 2) where.fail("write a range as first-last");
    const std::size_t first = position_of(ends.front(), known, where);
    const std::size_t last = position_of(ends.back(), known, where);
    if (first > last) where.fail(fmt::format("'{}' runs backwards", range));
    for (std::size_t at = first; at <= last; ++at) names.push_back(known[at]);
  }
  return names;
}

}  // namespace rasm::tables
