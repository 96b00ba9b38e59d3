// Turns formats and opcode rows into `amdgpu::InstructionTables`. Layouts that are alike are stored
// once, and names are offsets into one string, so that loading a plugin relocates almost nothing.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "opcodes.hpp"
#include "rasm/amdgpu/bits.hpp"
#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

using namespace amdgpu;

constexpr u32 group_bits = 9;
constexpr u32 first_group_bit = 32 - group_bits;

template <class Enum>
std::string enumerator(std::string_view type, Enum value) {
  return fmt::format("{}({})", type, static_cast<u32>(value));
}

std::string code_of(u16 number) { return std::to_string(number); }
std::string code_of(Bits field) { return fmt::format("{{{},{}}}", field.first, field.width); }
std::string code_of(Name name) { return fmt::format("{{{},{}}}", +name.start, +name.size); }
std::string code_of(const Words& words) { return fmt::format("{{{:#x}}}", fmt::join(words, ",")); }

std::string code_of(const SplitBits& field) {
  return fmt::format("{{{{{},{},{}}}}}", code_of(field[0]), code_of(field[1]), code_of(field[2]));
}

std::string code_of(const OperandSpec& spec) {
  return fmt::format("{{{},{},{{{}}},{},{},{},{},{},{},{},{},{},{},{},{},{},{}}}", spec.slot,
                     enumerator("OperandType", spec.type), fmt::join(spec.dwords, ","),
                     spec.accepts, enumerator("Extent", spec.extent), spec.flags, code_of(spec.neg),
                     code_of(spec.abs), code_of(spec.sext), enumerator("Coding", spec.coding),
                     code_of(spec.field), code_of(spec.mode), code_of(spec.other),
                     code_of(spec.high), spec.shift, spec.off_code, spec.off_code_alone);
}

std::string code_of(const ModifierSpec& spec) {
  return fmt::format("{{Modifier::{},{},{},{},{},{},{},{},{},{}}}", name_of(spec.id), spec.flags,
                     spec.width, spec.elements, spec.bias, code_of(spec.field),
                     code_of(spec.present), spec.mask, spec.highest, spec.default_value);
}

std::string code_of(const Layout& layout) {
  return fmt::format("{{{},{},{},{},{},{},{},{},{},{},{},{},{}}}",
                     enumerator("Format", layout.format), enumerator("Form", layout.form),
                     layout.second, layout.dwords, layout.literal_dwords, layout.operand_count,
                     layout.modifier_count, code_of(layout.extra_dwords), code_of(layout.opcode),
                     layout.first_operand, layout.first_modifier, code_of(layout.fixed_mask),
                     code_of(layout.blank));
}

std::string code_of(const Variant& variant) {
  return fmt::format("{{{},{},{},{},{}}}", variant.row, variant.layout, variant.code,
                     variant.capability, variant.flags);
}

std::string code_of(const Row& row) {
  return fmt::format("{{{},{},{}}}", code_of(row.name), code_of(row.operation), row.traits);
}

std::string code_of(const FormerName& former) {
  return fmt::format("{{{},{}}}", code_of(former.name), former.row);
}

std::string code_of(const DecodeGroup& group) {
  return fmt::format("{{{},{}}}", code_of(group.field), group.first_bucket);
}

std::string code_of(const SourceCode& code) {
  return fmt::format("{{{},{}}}", enumerator("OperandKind", code.kind), code.index);
}

u16 index_of(std::size_t position) {
  if (position >= no_opcode) throw Error("an instruction table has more than 65,534 elements");
  return static_cast<u16>(position);
}

/// An array in which each distinct run of elements is stored once.
template <class T>
class Pool {
 public:
  u16 add(const std::vector<T>& run) {
    const auto [found, is_new] = starts_.try_emplace(run, index_of(elements_.size()));
    if (is_new) elements_.insert(elements_.end(), run.begin(), run.end());
    return found->second;
  }
  const std::vector<T>& elements() const { return elements_; }

 private:
  std::map<std::vector<T>, u16> starts_;
  std::vector<T> elements_;
};

/// A variant, with the bits of its first word that pick it out.
struct Pattern {
  u16 variant = 0;
  const Shape* shape = nullptr;
  u32 mask = 0;
  u32 bits = 0;

  bool allows(u32 word, u32 known) const { return ((word ^ bits) & mask & known) == 0; }
};

/// Two steps lead from a first word to a few candidates: its top bits, then the rest of its opcode.
struct DecodeIndex {
  std::vector<DecodeGroup> groups;
  std::vector<u16> first_candidate;
  std::vector<u16> candidates;

  explicit DecodeIndex(std::vector<Pattern> patterns) {
    std::ranges::stable_sort(patterns, std::greater(), [](const Pattern& pattern) {
      return std::pair(!pattern.shape->layout.second, pattern.shape->specificity());
    });
    for (u32 top = 0; top < 1U << group_bits; ++top) {
      std::vector<Pattern> members;
      std::ranges::copy_if(patterns, std::back_inserter(members), [&](const Pattern& pattern) {
        return pattern.allows(top << first_group_bit, ~low_bits(first_group_bit));
      });
      add_group(members);
    }
    first_candidate.push_back(index_of(candidates.size()));
  }

  void add_group(const std::vector<Pattern>& members) {
    u32 first = first_group_bit;
    u32 end = 0;
    for (const Pattern& member : members) {
      const Bits opcode = member.shape->layout.opcode[0];
      if (!opcode || opcode.first >= first_group_bit || member.shape->layout.second) continue;
      first = std::min<u32>(first, opcode.first);
      end = std::max(end, std::min<u32>(opcode.first + opcode.width, first_group_bit));
    }
    const Bits field{static_cast<u8>(first), static_cast<u8>(std::max(end, first) - first)};
    groups.push_back({field, index_of(first_candidate.size())});
    for (u32 bucket = 0; bucket < 1U << field.width; ++bucket) {
      first_candidate.push_back(index_of(candidates.size()));
      for (const Pattern& member : members)
        if (member.allows(bucket << first, mask_of(field))) candidates.push_back(member.variant);
    }
  }
};

class InstructionCompiler {
 public:
  explicit InstructionCompiler(const Database& database)
      : database_(database), rows_(read_opcodes(database)) {}

  std::string compile() {
    std::string generations;
    for (const Generation* generation : database_.chosen())
      generations += compile_generation(*generation);
    const std::string rows = compile_rows();
    std::vector<Name> capabilities;
    capabilities.reserve(capabilities_.size());
    for (const std::string_view capability : capabilities_)
      capabilities.push_back(name(capability));
    const std::string members = fmt::format("{}, {}, {}, {}, {}", rows, array("Name", capabilities),
                                            array("Layout", layouts_.elements()),
                                            array("OperandSpec", operands_.elements()),
                                            array("ModifierSpec", modifiers_.elements()));
    return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
namespace rasm::generated {{
using namespace amdgpu;
{}constexpr char text[] = {};
constexpr GenerationTables generations[] = {{
{}}};
InstructionTables instructions() {{ return {{{{text, sizeof text - 1}}, {}, generations}}; }}
}}
)",
                       arrays_, quoted(text_), generations, members);
  }

 private:
  /// Defines an array, and gives the expression for it.
  template <class Range>
  std::string array(std::string_view type, const Range& elements) {
    if (elements.empty()) return "{}";
    std::string array_name = fmt::format("table{}", array_count_++);
    arrays_ += fmt::format("const {} {}[] = {{\n", type, array_name);
    for (const auto& element : elements) arrays_ += code_of(element) + ",\n";
    arrays_ += "};\n";
    return array_name;
  }

  Name name(std::string_view text) {
    const auto [found, is_new] = names_.try_emplace(
        text, Name{static_cast<u32>(text_.size()), static_cast<u32>(text.size())});
    if (is_new) text_ += text;
    return found->second;
  }

  std::string compile_rows() {
    std::vector<Row> rows;
    std::vector<FormerName> former_names;
    for (const auto& [row_name, row] : rows_) {
      const std::string_view operation = row.table.string_or("operation", row_name);
      if (!rows_.contains(operation))
        row.table["operation"].fail(fmt::format("there is no row '{}'", operation));
      std::set<std::string_view> spellings{row_name};
      for (const auto& [generation, entry] : row.entries)
        if (entry.is_table() && spellings.insert(row.spelling(entry)).second)
          former_names.push_back({name(row.spelling(entry)), index_of(rows.size())});
      rows.push_back({name(row_name), name(operation), row.traits});
    }
    const std::string rows_name = array("Row", rows);
    return rows_name + ", " + array("FormerName", former_names);
  }

  Variant variant_of(const FormOfRow& form, u16 row, const Node& entry) {
    Layout layout = form.shape->layout;
    layout.blank = form.blank;
    layout.operand_count = form.placed.operands.size();
    layout.modifier_count = form.placed.modifiers.size();
    layout.first_operand = operands_.add(form.placed.operands);
    layout.first_modifier = modifiers_.add(form.placed.modifiers);
    if (layout.modifier_count > Modifiers::capacity) entry.fail("too many modifiers");

    auto capability = std::ranges::find(capabilities_, form.capability);
    if (capability == capabilities_.end())
      capability = capabilities_.insert(capability, form.capability);
    if (capabilities_.size() > 64) entry.fail("a plugin's rows can require 63 capabilities");
    return {row, layouts_.add({layout}), static_cast<u16>(form.code),
            static_cast<u8>(capability - capabilities_.begin()), form.flags};
  }

  std::string compile_generation(const Generation& generation) {
    const GenerationFormats formats = read_formats(database_, generation);
    std::vector<Variant> variants;
    std::vector<u16> first_variant;
    std::vector<Name> spellings;
    std::vector<Pattern> patterns;
    Claims claims{.generation = generation.name};
    for (const auto& [row_name, row] : rows_) {
      const u16 opcode = index_of(first_variant.size());
      const std::optional<Node> entry = row.entry(generation);
      first_variant.push_back(index_of(variants.size()));
      spellings.push_back(entry ? name(row.spelling(*entry)) : Name{});
      if (!entry) continue;
      claims.spelling(row, *entry);
      for (const FormOfRow& form : forms_of(database_, row, *entry, formats)) {
        patterns.push_back(claims.opcode(row, *entry, form));
        patterns.back().variant = index_of(variants.size());
        variants.push_back(variant_of(form, opcode, *entry));
      }
    }
    first_variant.push_back(index_of(variants.size()));

    const DecodeIndex index(std::move(patterns));
    const std::array members{
        array("Variant", variants),         array("u16", first_variant),
        array("Name", spellings),           array("SourceCode", formats.sources),
        array("DecodeGroup", index.groups), array("u16", index.first_candidate),
        array("u16", index.candidates)};
    return fmt::format("  {{{}, {}}},\n", quoted(generation.name), fmt::join(members, ", "));
  }

  /// Sees that no two rows of a generation share a spelling or an encoding.
  struct Claims {
    std::string_view generation;
    std::map<std::string_view, std::string_view> spellings;
    std::map<std::tuple<Words, Words, bool>, std::pair<std::string_view, Node>> encodings;

    void spelling(const OpcodeRow& row, const Node& entry) {
      const auto [owner, is_new] = spellings.try_emplace(row.spelling(entry), row.name());
      if (!is_new)
        entry.fail(fmt::format("{} already spells the row '{}' as '{}'", generation, owner->second,
                               owner->first));
    }

    Pattern opcode(const OpcodeRow& row, const Node& entry, const FormOfRow& form) {
      const Layout& layout = form.shape->layout;
      Words mask = layout.fixed_mask;
      Words bits = layout.blank;
      write_bits(mask, layout.opcode, ~0U);
      write_bits(bits, layout.opcode, form.code);
      const auto [owner, is_new] =
          encodings.try_emplace({mask, bits, layout.second}, row.name(), entry);
      if (!is_new) {
        const auto& [other_name, other] = owner->second;
        const Diagnostic note{Severity::note, "the other is here", other.location(), {}};
        throw Error(Diagnostic{
            .message = fmt::format("on {}, '{}' and '{}' have the same {} opcode", generation,
                                   row.name(), other_name, form.shape->format),
            .location = entry.location(),
            .notes = {note}});
      }
      return {.shape = form.shape, .mask = mask[0], .bits = bits[0]};
    }
  };

  const Database& database_;
  OpcodeRows rows_;
  std::string arrays_;
  u32 array_count_ = 0;
  std::string text_;
  std::map<std::string_view, Name> names_;
  std::vector<std::string_view> capabilities_{""};
  Pool<Layout> layouts_;
  Pool<OperandSpec> operands_;
  Pool<ModifierSpec> modifiers_;
};

}  // namespace

std::string compile_instructions(const Database& database) {
  return InstructionCompiler(database).compile();
}

}  // namespace rasm::tables
