// Compiles arch-db/scheduling: one table for each set of processors that have the same rules.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "rasm/amdgpu/scheduling_tables.hpp"
#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

using Names = std::span<const std::string_view>;

constexpr auto kind_names =
    std::to_array<std::string_view>({"sgpr", "vcc", "m0", "exec", "scc", "vgpr", "agpr"});
constexpr auto role_names =
    std::to_array<std::string_view>({"operand", "implicit", "addend", "lane", "mask", "data"});
constexpr auto relation_names = std::to_array<std::string_view>(
    {"overlap", "same_registers", "other_registers", "same_key", "other_key", "with_later_result"});
constexpr auto order_names =
    std::to_array<std::string_view>({"none", "completion", "writes", "results"});
constexpr auto condition_names = std::to_array<std::string_view>({"wave64", "replay"});
constexpr auto wait_kind_names = std::to_array<std::string_view>({"symbols", "idle"});

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [&](char c) { return c == separator; });
  std::erase(parts, "");
  return parts;
}

u32 position_in(Names names, std::string_view name, const Node& where) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    where.fail(fmt::format("'{}' is not one of {}", name, fmt::join(names, ", ")));
  return found - names.begin();
}

u32 set_of(Names names, const Node& words) {
  u32 set = 0;
  for (const std::string& word : split(words.string(), ' '))
    set |= 1U << position_in(names, word, words);
  return set;
}

bool flag(const Node& table, std::string_view key) {
  return table.find(key) && table[key].boolean();
}

/// The members of a block, but for its `on`.
std::vector<Node> entries_of(const Node& block) {
  std::vector<Node> entries = block.members();
  std::erase_if(entries, [](const Node& entry) { return entry.key() == "on"; });
  return entries;
}

/// A misspelt row would otherwise leave its hazard silently off.
void require_rows_exist(const Database& database) {
  std::vector<std::string> rows;
  for (const Node& file : database.files("opcodes"))
    for (const Node& row : file.members()) rows.emplace_back(row.key());
  const auto require = [&](const Node& patterns) {
    for (const std::string& pattern : split(patterns.string(), ' ')) {
      const char* wanted = pattern.c_str() + (pattern.starts_with('!') ? 1 : 0);
      const auto matches = [&](const std::string& row) {
        return ::fnmatch(wanted, row.c_str(), 0) == 0;
      };
      if (std::ranges::none_of(rows, matches))
        patterns.fail(fmt::format("no row is named '{}'", wanted));
    }
  };
  for (const Node& file : database.files("scheduling"))
    for (const std::string_view kind : {"classes", "traits"})
      for (const Node& block : file.list(kind))
        for (const Node& entry : entries_of(block))
          require(entry.is_table() ? entry["rows"] : entry);
}

class TableWriter {
 public:
  TableWriter(const Database& database, const Generation& generation, std::string_view processor)
      : database_(&database), files_(database.files("scheduling")), names_{processor} {
    names_.insert(names_.end(), generation.lineage.begin(), generation.lineage.end());
    classes_.assign(amdgpu::basic_class_names.begin(), amdgpu::basic_class_names.end());
    for (const Node& file : files_) {
      file.allow({"classes", "traits", "passes", "counters", "waits", "event", "hazard"});
      for (const Node& block : file.list("classes"))
        for (const Node& entry : entries_of(block)) declared_.push_back(entry.key());
    }
  }

  /// The definitions of `terms`, `groups`, `waits`, `counters`, `events` and `hazards`.
  std::string write() {
    // Each of these needs what the one before has named.
    const std::string counters =
        array("Counter", "counters", "counters", &TableWriter::counter_rows);
    const std::string waits = array("amdgpu::WaitRow", "waits", "waits", &TableWriter::wait_rows);
    const std::string events = array("Event", "events", "event", &TableWriter::event_row);
    const std::string hazards = array("Hazard", "hazards", "hazard", &TableWriter::hazard_row);
    const std::string groups = rows("classes", &TableWriter::class_rows) +
                               rows("traits", &TableWriter::trait_rows) +
                               rows("passes", &TableWriter::pass_rows);
    return fmt::format("constexpr ClassTerm terms[] = {{{{}}, {}}};\n", fmt::join(terms_, ", ")) +
           counters + waits + events + hazards + define("amdgpu::RowGroup", "groups", groups);
  }

 private:
  using Writer = std::string (TableWriter::*)(const Node&);

  static std::string define(std::string_view type, std::string_view name, const std::string& rows) {
    if (rows.empty()) return fmt::format("constexpr std::span<const {}> {};\n", type, name);
    return fmt::format("constexpr {} {}[] = {{\n{}}};\n", type, name, rows);
  }

  std::string array(std::string_view type, std::string_view name, std::string_view key,
                    Writer writer) {
    return define(type, name, rows(key, writer));
  }

  std::string rows(std::string_view key, Writer writer) {
    std::string text;
    for (const Node& file : files_)
      for (const Node& block : file.list(key))
        if (applies(block)) text += (this->*writer)(block);
    return text;
  }

  bool is_among(const std::vector<Node>& names) const {
    for (const Node& name : names) database_->require_known(name.string(), name);
    return std::ranges::find_first_of(names_, names, {}, {}, &Node::string) != names_.end();
  }

  bool applies(const Node& block) const { return !block.find("on") || is_among(block.list("on")); }

  /// Only the classes that this processor's rules name get a bit.
  Classes class_bit(std::string_view name, const Node& where) {
    auto found = std::ranges::find(classes_, name);
    if (found == classes_.end()) {
      const auto declared = std::ranges::find(declared_, name);
      if (declared == declared_.end()) where.fail(fmt::format("unknown class '{}'", name));
      if (classes_.size() == 64) where.fail("a processor's rules can name at most 64 classes");
      found = classes_.insert(found, *declared);
    }
    return Classes{1} << (found - classes_.begin());
  }

  std::string match(const std::optional<Node>& condition) {
    if (!condition) return "{}";
    const std::vector<std::string> alternatives = split(condition->string(), '|');
    for (const std::string& alternative : alternatives) {
      ClassTerm term;
      for (const std::string& word : split(alternative, ' ')) {
        const bool negated = word.starts_with('!');
        (negated ? term.none : term.all) |= class_bit(word.substr(negated ? 1 : 0), *condition);
      }
      terms_.push_back(fmt::format("{{{:#x}, {:#x}}}", term.all, term.none));
    }
    return fmt::format("{{terms + {}, {}}}", 1 + terms_.size() - alternatives.size(),
                       alternatives.size());
  }

  std::string counter_rows(const Node& block) {
    block.allow({"on", "most"});
    std::string text;
    for (const Node& counter : block["most"].members()) {
      if (counters_.size() == Wait::max_counters) counter.fail("there are too many counters");
      counters_.push_back(counter.key());
      text += fmt::format("  {{{}, {}}},\n", quoted(counter.key()), counter.integer(1, 254));
    }
    return text;
  }

  std::string wait_rows(const Node& block) {
    std::string text;
    for (const Node& row : entries_of(block)) {
      std::array<i64, Wait::max_counters> fields{};
      for (const Node& field : row.is_table() ? row.members() : std::vector<Node>())
        fields[position_in(counters_, field.key(), field)] = field.integer(1, 0xffff);
      text += fmt::format("  {{{}, amdgpu::WaitRow::Kind({}), {{{}}}}},\n", quoted(row.key()),
                          row.is_table() ? 0 : 1 + row.one_of(wait_kind_names),
                          fmt::join(fields, ", "));
    }
    return text;
  }

  std::string applicability(const Node& rule) const {
    const u32 only = rule.find("only") ? set_of(condition_names, rule["only"]) : 0;
    const std::optional<Node> where = rule.find("precaution");
    const bool precaution =
        where && (where->is_array() ? is_among(where->elements()) : where->boolean());
    return fmt::format("{{{}, {}, {}}}", (only & 1) != 0, (only & 2) != 0, precaution);
  }

  std::string event_row(const Node& event) {
    event.allow({"on", "noun", "issued_by", "drained_by", "counter", "order", "holds_sources",
                 "only", "precaution"});
    if (++event_count_ > SchedulingRules::max_events) event.fail("there are too many events");
    const std::vector<Node> choices = event["counter"].elements();
    const auto counter = std::ranges::find_first_of(counters_, choices, {}, {}, &Node::string);
    if (counter == counters_.end())
      event["counter"].fail(fmt::format("{} has none of these counters", names_.front()));
    const std::size_t order = event["order"].one_of(order_names);
    const std::string issued_by = match(event["issued_by"]);
    return fmt::format("  {{{}, {}, {}, {}, {}, {}, {}, {}}},\n", quoted(event["noun"].string()),
                       issued_by, match(event.find("drained_by")), counter - counters_.begin(),
                       order % 2 == 1, order >= 2, flag(event, "holds_sources"),
                       applicability(event));
  }

  std::string party(const std::optional<Node>& table) {
    if (!table) return "{}";
    table->allow({"is", "reads", "writes", "uses", "as"});
    u32 access = 0;
    u32 kinds = 0;
    for (const auto& [key, bits] : {std::pair{"reads", 1U}, {"writes", 2U}, {"uses", 3U}}) {
      if (!table->find(key)) continue;
      if (access != 0) table->fail("give only one of reads, writes and uses");
      access = bits;
      kinds = set_of(kind_names, (*table)[key]);
    }
    const u32 roles = table->find("as") ? set_of(role_names, (*table)["as"]) : 0xff;
    return fmt::format("{{{}, {}, {:#x}, {:#x}}}", match((*table)["is"]), access, kinds, roles);
  }

  /// One for each count of passes; nothing if they are given by name, and not for this processor.
  std::optional<std::vector<i64>> distances(const Node& given) const {
    if (given.is_integer()) return std::vector(Hazard::pass_counts, given.integer(1, 64));
    if (given.is_table()) {
      for (const Node& entry : given.members()) database_->require_known(entry.key(), entry);
      for (const std::string_view name : names_)
        if (const std::optional<Node> own = given.find(name)) return distances(*own);
      return std::nullopt;
    }
    std::vector<i64> list;
    for (const Node& distance : given.elements()) list.push_back(distance.integer(0, 64));
    if (list.empty() || list.size() > Hazard::pass_counts)
      given.fail("expected distances for 2, 4, 8, 16 and at most 32 passes");
    list.resize(Hazard::pass_counts, list.back());
    return list;
  }

  std::string hazard_row(const Node& hazard) {
    hazard.allow({"name", "about", "on", "first", "second", "after", "after_lasts", "between",
                  "ended_by", "ended_by_two", "excused_by", "with", "wait_states",
                  "vector_operations", "staggered", "cure", "only", "precaution"});
    std::string_view clock = "none";
    std::optional list = std::vector<i64>(Hazard::pass_counts, 1);
    for (const std::string_view key : {"wait_states", "vector_operations"}) {
      if (!hazard.find(key)) continue;
      clock = key;
      list = distances(hazard[key]);
    }
    if (!list) return "";
    if (clock == "none" && !hazard.find("ended_by"))
      hazard.fail("a hazard needs wait_states, vector_operations or ended_by");
    if (++hazard_count_ > SchedulingRules::max_hazards) hazard.fail("there are too many hazards");
    const std::array parts{party(hazard["first"]),          party(hazard["second"]),
                           party(hazard.find("after")),     match(hazard.find("between")),
                           match(hazard.find("ended_by")),  match(hazard.find("ended_by_two")),
                           match(hazard.find("excused_by"))};
    return fmt::format(
        "  {{{}, {}, {}, Hazard::Relation({}), Hazard::Clock::{}, {{{}}}, {}, {}, {}, {}}},\n",
        quoted(hazard["name"].string()), quoted(hazard["about"].string()), fmt::join(parts, ", "),
        hazard.find("with") ? hazard["with"].one_of(relation_names) : 0, clock,
        fmt::join(*list, ", "), flag(hazard, "after_lasts"), flag(hazard, "staggered"),
        quoted(hazard.string_or("cure", "")), applicability(hazard));
  }

  std::string class_rows(const Node& block) {
    std::string text;
    for (const Node& entry : entries_of(block)) {
      if (std::ranges::count(classes_, entry.key()) == 0) continue;
      const Classes bit = class_bit(entry.key(), entry);
      if (entry.is_string()) {
        text += fmt::format("  {{{}, {:#x}}},\n", quoted(entry.string()), bit);
        continue;
      }
      entry.allow({"rows", "bits", "value"});
      text += fmt::format("  {{{}, {:#x}, 0, {:#x}, {:#x}}},\n", quoted(entry["rows"].string()),
                          bit, entry["bits"].integer(1, 0xffff),
                          entry.find("value") ? entry["value"].integer(0, 0xffff) : 0);
    }
    return text;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a `Writer`.
  std::string trait_rows(const Node& block) {
    std::string text;
    for (const Node& entry : entries_of(block)) {
      text += fmt::format("  {{.rows = {}, .traits = {:#x}}},\n", quoted(entry.string()),
                          1U << position_in(amdgpu::row_trait_names, entry.key(), entry));
    }
    return text;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a `Writer`.
  std::string pass_rows(const Node& block) {
    block.allow({"on", "rows"});
    std::string text;
    for (const Node& entry : block["rows"].members()) {
      std::array<i64, 3> numbers{(entry.is_table() ? entry["passes"] : entry).integer(1, 32)};
      if (entry.is_table()) {
        const std::vector<Node> narrow = entry["narrow"].elements();
        if (narrow.size() != 2) entry.fail("expected narrow = [dwords, passes]");
        numbers[1] = narrow[0].integer(1, 32);
        numbers[2] = narrow[1].integer(2, 32);
      }
      text +=
          fmt::format("  {{{}, 0, 0, 0, 0, {}}},\n", quoted(entry.key()), fmt::join(numbers, ", "));
    }
    return text;
  }

  const Database* database_;
  std::vector<Node> files_;
  std::vector<std::string_view> names_;  ///< The processor's, then its generations'.
  std::vector<std::string_view> declared_;
  std::vector<std::string_view> classes_;
  std::vector<std::string_view> counters_;
  std::vector<std::string> terms_;
  u32 event_count_ = 0;
  u32 hazard_count_ = 0;
};

}  // namespace

std::string compile_scheduling(const Database& database) {
  require_rows_exist(database);
  std::vector<std::string> tables;
  std::string definitions;
  std::vector<std::string> by_processor;
  for (const Generation* generation : database.chosen()) {
    for (const ProcessorRow& processor : generation->processors) {
      const std::string table = TableWriter(database, *generation, processor.name).write();
      const std::size_t index = std::ranges::find(tables, table) - tables.begin();
      by_processor.push_back(fmt::format("&set{}::table", index));
      if (index < tables.size()) continue;
      tables.push_back(table);
      definitions += fmt::format(R"(namespace set{} {{
{}constexpr amdgpu::SchedulingTable table{{groups, waits, counters, events, hazards}};
}}
)",
                                 index, table);
    }
  }
  return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
#include "rasm/amdgpu/scheduling_tables.hpp"
namespace rasm::generated {{
{}constexpr const amdgpu::SchedulingTable* by_processor[] = {{{}}};
std::span<const amdgpu::SchedulingTable* const> scheduling() {{ return by_processor; }}
}}
)",
                     definitions, fmt::join(by_processor, ", "));
}

}  // namespace rasm::tables
