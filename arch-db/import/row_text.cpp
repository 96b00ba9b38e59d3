// A fact is stated at the widest level where it mostly holds (the row, then an entry for some
// generations, then one form), and again below wherever it does not.
#include "row_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "opcodes.hpp"
#include "table_kinds.hpp"

namespace rasm::import {
namespace {

using tables::Node;
using tables::quoted;

/// A key whose value is simply equal or not.
struct Setting {
  std::string_view key;
  std::string (*seen)(const Observation&);
  std::string (*usual)(const Observation&);
};

std::string boolean(bool value) { return value ? "true" : "false"; }

constexpr std::array<Setting, 4> settings{{
    {"requires", [](const Observation& seen) { return quoted(seen.capability); },
     [](const Observation&) { return quoted(""); }},
    {"wave32", [](const Observation& seen) { return boolean(seen.wave32_only); },
     [](const Observation& seen) {
       return boolean(seen.wave32_only && seen.place.shape->is_pair());
     }},
    {"suffix", [](const Observation& seen) { return boolean(seen.suffixed); },
     [](const Observation& seen) {
       return boolean(seen.traits == amdgpu::Row::graphics ? seen.suffixed
                                                           : usually_suffixed(*seen.place.shape));
     }},
    {"flip",
     [](const Observation& seen) { return fmt::format("[{}]", fmt::join(seen.flipped, ", ")); },
     [](const Observation&) { return std::string("[]"); }},
}};

class RowWriter {
 public:
  RowWriter(const tables::Database& database, std::string_view name)
      : database_(database), name_(name), where_(database.generations()[0].processors[0].node) {}

  std::string write(const RowObservations& seen, const std::optional<Node>& existing) {
    std::string lines;
    if (existing) {
      for (const Aspect& aspect : aspects)
        shared_[aspect.key] = existing->string_or(aspect.key, "");
    } else {
      lines = shared_lines(seen);
    }
    std::vector<std::string> entries;
    for (const Observations& forms : seen) entries.push_back(forms.empty() ? "" : entry(forms));
    for (std::size_t first = 0, last = 0; first < entries.size(); first = ++last) {
      while (last + 1 < entries.size() && entries[last + 1] == entries[first]) ++last;
      if (entries[first].empty()) continue;
      lines += database_.generations()[first].name;
      if (last != first) lines += fmt::format("-{}", database_.generations()[last].name);
      lines += fmt::format(" = {{ {} }}\n", entries[first]);
    }
    return lines;
  }

 private:
  /// The first of the candidates that explain the most.
  std::string best(const Aspect& aspect, std::span<const std::string> candidates,
                   const Observations& observations) const {
    std::string chosen;
    std::ptrdiff_t most = -1;
    std::set<std::string_view> tried;
    for (const std::string& candidate : candidates) {
      if (most == std::ssize(observations) || !tried.insert(candidate).second) continue;
      const std::ptrdiff_t count = std::ranges::count_if(
          observations,
          [&](const Observation* seen) { return aspect.explains(candidate, *seen, where_); });
      if (count > most) chosen = candidate;
      most = std::max(most, count);
    }
    return chosen;
  }

  std::string shared_lines(const RowObservations& seen) {
    Observations all;
    for (const Observations& forms : seen) all.insert(all.begin(), forms.begin(), forms.end());
    std::string lines;
    for (const Aspect& aspect : aspects) {
      std::vector<std::string> candidates{aspect.describe(all, where_)};
      Observations newer;
      for (const Observations& forms : RowObservations(seen.rbegin(), seen.rend())) {
        if (forms.empty()) continue;
        newer.insert(newer.end(), forms.begin(), forms.end());
        candidates.push_back(aspect.describe(newer, where_));
        candidates.push_back(aspect.describe(forms, where_));
      }
      const std::string& text = shared_[aspect.key] = best(aspect, candidates, all);
      if (!text.empty()) lines += fmt::format("{} = {}\n", aspect.key, quoted(text));
    }
    // LLVM describes a pair as a whole, so a half has no traits of its own.
    const auto single = std::ranges::find_if(
        all, [](const Observation* form) { return !form->place.shape->is_pair(); });
    const u32 newest = single == all.end() ? 0 : (*single)->traits;
    std::vector<std::string_view> traits;
    for (u32 bit = 0; bit < tables::trait_names.size(); ++bit)
      if (bit_field(newest, bit, 1) != 0) traits.push_back(tables::trait_names[bit]);
    if (!traits.empty()) lines += fmt::format("traits = \"{}\"\n", fmt::join(traits, " "));
    return lines;
  }

  std::string entry(const Observations& forms) {
    members_.clear();
    exceptions_.assign(forms.size(), {});
    if (forms.front()->name != name_) add(members_, "spelling", quoted(forms.front()->name));
    add_opcodes(forms);
    for (const Aspect& aspect : aspects) add_aspect(aspect, forms);
    for (const Setting& setting : settings) add_setting(setting, forms);
    for (std::size_t at = 0; at < forms.size(); ++at)
      if (!exceptions_[at].empty())
        add(members_, forms[at]->place.shape->form, "{ " + exceptions_[at] + " }");
    return members_;
  }

  static void add(std::string& table, std::string_view key, std::string_view value) {
    table += fmt::format("{}{} = {}", table.empty() ? "" : ", ", key, value);
  }

  void add_opcodes(const Observations& forms) {
    std::map<std::string_view, u32> opcodes;
    std::vector<std::string_view> names;
    for (const Observation* seen : forms) {
      const auto& [shape, opcode] = seen->place;
      const auto [known, is_new] = opcodes.try_emplace(shape->format, opcode);
      if (is_new) add(members_, shape->format, fmt::format("{:#04x}", opcode));
      if (known->second != opcode)
        throw Error(fmt::format("LLVM has two {} opcodes for {}", shape->format, seen->name));
      names.push_back(shape->form);
    }
    using amdgpu::Form;
    const amdgpu::Layout& first = forms.front()->place.shape->layout;
    const bool is_shortest = first.form <= Form::e32 ||
                             (first.form == Form::e64 && first.format >= amdgpu::Format::vop3);
    if (forms.size() > 1 || !is_shortest)
      add(members_, "forms", fmt::format("\"{}\"", fmt::join(names, " ")));
  }

  void add_aspect(const Aspect& aspect, const Observations& forms) {
    const std::array candidates{shared_[aspect.key], aspect.describe(forms, where_),
                                aspect.describe({forms.front()}, where_)};
    const std::string text = best(aspect, candidates, forms);
    if (text != shared_[aspect.key]) add(members_, aspect.key, quoted(text));
    for (std::size_t at = 0; at < forms.size(); ++at) {
      if (aspect.explains(text, *forms[at], where_)) continue;
      const std::string own = aspect.describe({forms[at]}, where_);
      if (!aspect.explains(own, *forms[at], where_))
        throw Error(fmt::format("\"{}\" falls short of {}'s {}", own, name_, aspect.key));
      add(exceptions_[at], aspect.key, quoted(own));
    }
  }

  void add_setting(const Setting& setting, const Observations& forms) {
    const std::string first = setting.seen(*forms.front());
    const auto is_unusual = [&](const auto* seen) {
      return setting.seen(*seen) != setting.usual(*seen);
    };
    const bool is_shared = std::ranges::all_of(
        forms, [&](const Observation* seen) { return setting.seen(*seen) == first; });
    if (is_shared && std::ranges::any_of(forms, is_unusual)) add(members_, setting.key, first);
    for (std::size_t at = 0; at < forms.size() && !is_shared; ++at)
      if (is_unusual(forms[at])) add(exceptions_[at], setting.key, setting.seen(*forms[at]));
  }

  const tables::Database& database_;
  std::string_view name_;
  Node where_;  ///< The parsers want a place for errors, which our own strings do not have.
  std::map<std::string_view, std::string> shared_;
  std::string members_;                  ///< Of the entry being written.
  std::vector<std::string> exceptions_;  ///< For each of its forms.
};

}  // namespace

std::string row_lines(const tables::Database& database, std::string_view name,
                      const RowObservations& seen, const std::optional<Node>& existing) {
  return RowWriter(database, name).write(seen, existing);
}

}  // namespace rasm::import
