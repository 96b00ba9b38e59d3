// Statistics as one HTML page, with no script. Whatever comes from a kernel goes through
// `markup_text`.
#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "markup.hpp"
#include "rasm/emulator/occupancy.hpp"
#include "rows.hpp"
#include "style.hpp"

namespace rasm::report {
namespace {

using Counts = Statistics::Counts;
using Profile = Statistics::Profile;

constexpr std::size_t offenders_shown = 5;
constexpr u32 deepest_loop_shown = 8;

f64 ratio(u64 part, u64 whole) {
  return whole == 0 ? 0 : static_cast<f64>(part) / static_cast<f64>(whole);
}

/// Never rounded to none or all.
std::string percent(u64 part, u64 whole) {
  if (whole == 0) return "";
  const f64 rounded = std::round(100 * ratio(part, whole));
  if (rounded == 0 && part != 0) return "&lt;1%";
  return fmt::format("{}%", std::min(rounded, part < whole ? 99 : rounded));
}

std::string number(u64 value) {
  std::string digits = std::to_string(value);
  for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
  return digits;
}

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", number(count), noun, count == 1 ? "" : "s");
}

std::string extents(const Dim3& size) {
  const auto used = size[2] > 1 ? 3 : 1 + (size[1] > 1);
  return fmt::format("{}", fmt::join(std::span(size).first(used), " × "));
}

std::string readable_name(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  return markup_text(demangled ? demangled.get() : symbol);
}

std::string file_name(const Location& source) {
  return markup_text(source.file.substr(source.file.rfind('/') + 1));
}

std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// A way to lose time, and the listing's column for it.
struct Waste {
  std::string_view title;
  std::string_view unit;
  std::string_view advice;
  std::string_view heading;
  std::string_view meaning;
  u64 (*amount)(const Row&);
  std::string (*figure)(const Row&);
};

std::string times(u64 actual, u64 least) {
  return least == 0 ? "" : fmt::format("{:.3g}×", ratio(actual, least));
}

constexpr Waste wastes[] = {
    {"L2 misses", "misses", "Data that is used once must miss; reuse the rest sooner.", "L2 hits",
     "the share of requests that the L2 served",
     [](const Row& row) { return row.counts.cache.l2_misses; },
     [](const Row& row) {
       const cache::Counts& counts = row.counts.cache;
       return percent(counts.l2_hits, counts.l2_hits + counts.l2_misses);
     }},
    {"Scattered memory accesses", "extra lines", "Give neighbouring lanes neighbouring addresses.",
     "scatter", "lines touched, over the fewest that could hold the bytes",
     [](const Row& row) { return row.counts.transactions - row.counts.fewest_transactions; },
     [](const Row& row) { return times(row.counts.transactions, row.counts.fewest_transactions); }},
    {"LDS bank conflicts", "extra cycles", "Pad or swizzle the rows of the tile.", "LDS conflict",
     "LDS cycles, over those without a conflict",
     [](const Row& row) { return row.counts.lds_bank_conflicts; },
     [](const Row& row) {
       return times(row.counts.lds_cycles, row.counts.lds_cycles - row.counts.lds_bank_conflicts);
     }},
    {"Idle lanes", "idle lanes", "Keep the lanes of a wave on the same path.", "lanes",
     "the share of lanes that were active",
     [](const Row& row) {
       return row.possible_lanes - std::min(row.possible_lanes, row.counts.active_lanes);
     },
     [](const Row& row) { return percent(row.counts.active_lanes, row.possible_lanes); }},
};

class Writer {
 public:
  explicit Writer(std::string& html) : html_(&html) {}

  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    fmt::format_to(std::back_inserter(*html_), format, std::forward<Args>(args)...);
    *html_ += '\n';
  }

 private:
  std::string* html_;
};

class KernelSection {
 public:
  KernelSection(Writer writer, const Profile& profile, std::size_t index)
      : write_(writer), profile_(&profile), index_(index), rows_(rows_of(profile)) {
    for (const Row& row : rows_) {
      total_ += row.counts;
      hottest_ = std::max(hottest_, row.counts.executions);
      has_lines_ |= row.source.line != 0;
      for (std::size_t kind = 0; kind < std::size(wastes); ++kind)
        worst_[kind] = std::max(worst_[kind], wastes[kind].amount(row));
    }
  }

  void write() const {
    const Statistics::Shape& shape = profile_->largest_launch;
    const Target& target = *profile_->kernel.target;
    write_(R"(<details{}><summary><h2>{}</h2></summary>)",
           index_ == 0 || !profile_->findings.empty() ? " open" : "",
           readable_name(profile_->kernel.name));
    write_(R"(<p class="dim" id="k{}">{}, wave{} · {}{} grid {}, block {} · {}</p>)", index_,
           markup_text(target.name()), target.wave_size(),
           profile_->launches > 1 ? number(profile_->launches) + " launches" : "one launch",
           profile_->launches > 1 ? ", the largest of" : " of", extents(shape.grid),
           extents(shape.block), counted(profile_->waves, "wave"));
    write_findings();
    write_tiles();
    write_offenders();
    write_(R"(<h3>Resources</h3><div class="cards">)");
    write_occupancy();
    write_mix();
    write_("</div>");
    write_listing();
    write_("</details>");
  }

 private:
  std::string anchor(u64 address) const { return fmt::format("k{}-{:x}", index_, address); }

  std::string place(const Row& row) const {
    if (row.source.line == 0) return offset(row);
    return fmt::format("{}:{}", file_name(row.source), row.source.line);
  }

  /// From the start of its function, as findings give it.
  std::string offset(const Row& row) const {
    const elf::Symbol* symbol = profile_->code.symbol_at(row.address);
    return fmt::format("+{:#x}", row.address - (symbol != nullptr ? symbol->value : 0));
  }

  void write_findings() const {
    if (profile_->findings.empty()) return;
    write_(R"(<h3 class="bad">{}</h3><div class="findings">)",
           counted(profile_->findings.size(), "finding"));
    for (const auto& [key, finding] : profile_->findings) {
      const auto row = std::ranges::lower_bound(rows_, key.first, {}, &Row::address);
      if (row == rows_.end() || row->address != key.first) {
        write_(R"(<pre class="finding">{}</pre>)", markup_text(to_string(finding)));
      } else {
        write_(R"(<p class="finding"><a href="#{}">{}</a> {}</p>)", anchor(row->address),
               place(*row), markup_text(finding.message));
      }
    }
    write_("</div>");
  }

  void write_tiles() const {
    const auto tile = [&](std::string_view title, const std::string& figure,
                          const std::string& detail) {
      write_("<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>", title, figure.empty() ? "–" : figure,
             detail);
    };
    u64 active = 0;
    u64 possible = 0;
    for (const Row& row : rows_) {
      active += row.possible_lanes != 0 ? row.counts.active_lanes : 0;
      possible += row.possible_lanes;
    }
    const cache::Counts& cache = total_.cache;
    const auto level = [&](std::string_view title, u64 hits, u64 misses) {
      tile(title, percent(hits, hits + misses),
           profile_->caches ? "of " + counted(hits + misses, "request") : "caches not modelled");
    };
    write_(R"(<dl class="tiles">)");
    tile("Instructions", number(total_.executions),
         fmt::format("{} for each wave",
                     number(std::llround(ratio(total_.executions, profile_->waves)))));
    tile("Active lanes", percent(active, possible), "in vector instructions");
    tile("Memory scatter", times(total_.transactions, total_.fewest_transactions),
         "in " + counted(total_.transactions, "transaction"));
    const u64 least_cycles = total_.lds_cycles - total_.lds_bank_conflicts;
    tile("LDS conflicts", times(total_.lds_cycles, least_cycles),
         "in " + counted(total_.lds_cycles, "LDS cycle"));
    level("L1 hits", cache.l1_hits, cache.l1_misses);
    level("L2 hits", cache.l2_hits, cache.l2_misses);
    write_("</dl>");
  }

  void write_offenders() const {
    write_("<h3>Worst offenders</h3>");
    if (std::ranges::max(worst_) == 0)
      write_("<p>No access is scattered, no bank conflicts, and no lane is idle.</p>");
    write_(R"(<div class="cards">)");
    // Every kernel has L2 misses, so they come last.
    for (const std::size_t kind : {1, 2, 3, 0})
      if (worst_[kind] != 0) write_offenders(wastes[kind]);
    write_("</div>");
  }

  void write_offenders(const Waste& waste) const {
    std::multimap<u64, const Row*, std::greater<>> ranked;
    u64 sum = 0;
    for (const Row& row : rows_) {
      if (const u64 amount = waste.amount(row); amount != 0) ranked.emplace(amount, &row);
      sum += waste.amount(row);
    }
    write_(R"(<section class="card"><h4>{}</h4><p class="dim">{} {} in {}. {}</p><table>)",
           waste.title, number(sum), waste.unit, counted(ranked.size(), "instruction"),
           waste.advice);
    write_(R"(<tr><th class="left" colspan="2">instruction</th><th>{}</th><th>{}</th></tr>)",
           waste.heading, waste.unit);
    for (std::size_t shown = 0; const auto& [amount, row] : ranked) {
      if (shown++ == offenders_shown) break;
      write_(
          R"(<tr><td class="left"><a href="#{}">{}</a></td><td class="clip"><code>{}</code></td>)"
          "<td>{}</td><td>{}</td></tr>",
          anchor(row->address), place(*row), markup_text(row->text), waste.figure(*row),
          number(amount));
    }
    write_("</table></section>");
  }

  void write_occupancy() const {
    const Statistics::Shape& shape = profile_->largest_launch;
    const Occupancy held = occupancy(profile_->kernel, volume(shape.block), shape.dynamic_lds);
    const bool can_grow = std::ranges::none_of(held.limits, [&](const Occupancy::Limit& limit) {
      return limit.workgroups == held.workgroups && limit.enough == 0;
    });
    write_(R"(<section class="card"><h4>Occupancy: {} of {} waves on a SIMD</h4>)",
           held.waves_per_simd, held.most_waves_per_simd);
    write_(R"(<p class="dim">A {} holds {} of {}. Each work-item has {} of scratch.</p>)",
           held.compute_units == 1 ? "compute unit" : "workgroup processor",
           counted(held.workgroups, "workgroup"), counted(held.waves_per_workgroup, "wave"),
           counted(profile_->kernel.descriptor.private_segment_bytes, "byte"));
    write_(R"(<table><tr><th class="left">resource</th><th>used</th><th class="left" colspan="2">)"
           "has room for workgroups</th><th>{}</th></tr>",
           can_grow ? "for one more" : "");
    const u32 longest = std::min(held.limits.back().workgroups, 4 * std::max(held.workgroups, 1U));
    for (const Occupancy::Limit& limit : held.limits) {
      const bool tightest = limit.workgroups == held.workgroups;
      write_(R"(<tr{}><td class="left">{}</td><td>{}</td><td>{}</td>)"
             R"(<td class="bar" style="--w:{:.2f}"></td><td>{}</td></tr>)",
             tightest ? R"( class="label")" : "", limit.resource, number(limit.used),
             limit.workgroups, std::min(1.0, ratio(limit.workgroups, longest)),
             tightest && can_grow ? "use " + number(limit.enough) : "");
    }
    write_("</table></section>");
  }

  void write_mix() const {
    std::array<u64, unit_names.size()> by_unit{};
    for (const Row& row : rows_) by_unit.at(static_cast<u8>(row.unit)) += row.counts.executions;
    write_(R"(<section class="card"><h4>Instruction mix</h4><table>)");
    for (std::size_t unit = 0; unit < by_unit.size(); ++unit) {
      if (by_unit[unit] == 0) continue;
      write_(R"(<tr><td class="left">{}</td><td>{}</td><td>{}</td>)"
             R"(<td class="bar" style="--w:{:.3f}"></td></tr>)",
             unit_names[unit], number(by_unit[unit]), percent(by_unit[unit], total_.executions),
             ratio(by_unit[unit], std::ranges::max(by_unit)));
    }
    write_("</table></section>");
  }

  /// The whole listing in one strip, each part of which leads to its hottest instruction.
  void write_map() const {
    constexpr std::size_t most_parts = 200;
    const std::size_t step = divide_up(rows_.size(), most_parts);
    write_(R"(<nav class="map">)");
    for (std::size_t first = 0; first < rows_.size(); first += step) {
      const Row& hot = *std::ranges::max_element(
          std::span(rows_).subspan(first, std::min(step, rows_.size() - first)), {},
          [](const Row& row) { return row.counts.executions; });
      write_(R"(<a href="#{}" title="{}: {}" style="--h:{:.2f}"></a>)", anchor(hot.address),
             place(hot), counted(hot.counts.executions, "execution"),
             ratio(hot.counts.executions, hottest_));
    }
    write_("</nav>");
  }

  void write_listing() const {
    write_(R"(<h3>Listing</h3><p class="dim">Orange is how often an instruction ran, red its part )"
           "in a loss, and a blue rule a loop."
           R"(<label><input type="checkbox"> Hide what never ran</label></p>)");
    write_map();
    write_(R"(<table class="listing"><thead><tr><th>offset</th><th>{}</th>)"
           R"(<th title="cache lines that one execution touches">transactions</th>)"
           R"(<th title="the share of loaded lines that the L1 had">L1 hits</th>)",
           has_lines_ ? "line" : "");
    for (const Waste& waste : wastes)
      write_(R"(<th title="{}">{}</th>)", waste.meaning, waste.heading);
    write_(R"(<th title="by waves">executions</th><th class="left">instruction</th>)"
           "</tr></thead><tbody>");
    std::string_view file;
    for (const Row* before = nullptr; const Row& row : rows_) {
      write_headings(row, before, file);
      write_row(row);
      before = &row;
      if (row.source.line != 0) file = row.source.file;
    }
    write_("</tbody></table>");
  }

  void write_aside(const Row& row, std::string_view kind, const std::string& html) const {
    write_(R"(<tr{}><td colspan="{}"></td><td class="text {}" style="--d:{}">{}</td></tr>)",
           row.counts.executions == 0 && kind == "source" ? R"( class="cold")" : "",
           5 + std::size(wastes), kind, std::min(row.loop_depth, deepest_loop_shown), html);
  }

  /// `file` is that of the last row that had one.
  void write_headings(const Row& row, const Row* before, std::string_view file) const {
    if (!row.function.empty()) write_aside(row, "label", readable_name(row.function) + ':');
    if (!row.label.empty()) write_aside(row, "label", row.label + ':');
    const Location& source = row.source;
    if (before != nullptr && before->source.line == source.line &&
        before->source.file == source.file)
      return;
    if (source.line != 0 && source.file != file)
      write_aside(row, "source", "in " + file_name(source));
    const std::string_view text = trimmed(source.text);
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    if (!text.empty() && !row.text.starts_with(word)) write_aside(row, "source", markup_text(text));
  }

  void write_row(const Row& row) const {
    const Counts& counts = row.counts;
    std::string text = markup_text(row.text);
    if (row.destination) {
      text = fmt::format(R"(<a href="#{}">{}</a>)", anchor(rows_[*row.destination].address), text);
    }
    std::string cells;
    for (std::size_t kind = 0; kind < std::size(wastes); ++kind) {
      const u64 amount = wastes[kind].amount(row);
      cells += amount == 0 ? R"(<td class="fine">)"
                           : fmt::format(R"(<td class="waste" style="--h:{:.2f}">)",
                                         ratio(amount, worst_[kind]));
      cells += wastes[kind].figure(row) + "</td>";
    }
    write_(R"(<tr id="{}"{} style="--h:{:.2f};--d:{}"><td class="dim">{}</td>{})"
           R"(<td>{}</td><td>{}</td>{}<td class="heat">{}</td><td class="text heat">{}</td></tr>)",
           anchor(row.address), counts.executions == 0 ? R"( class="cold")" : "",
           ratio(counts.executions, hottest_), std::min(row.loop_depth, deepest_loop_shown),
           offset(row), line_cell(row.source),
           counts.transactions == 0
               ? ""
               : fmt::format("{:.4g}", ratio(counts.transactions, counts.executions)),
           percent(counts.cache.l1_hits, counts.cache.l1_hits + counts.cache.l1_misses), cells,
           number(counts.executions), text);
    for (auto at = profile_->findings.lower_bound({row.address, ""});
         at != profile_->findings.end() && at->first.first == row.address; ++at) {
      write_aside(
          row, "",
          fmt::format(R"(<pre class="finding">{}</pre>)", markup_text(to_string(at->second))));
    }
  }

  static std::string line_cell(const Location& source) {
    if (source.line == 0) return "<td></td>";
    return fmt::format(R"(<td class="dim" title="{}">{}</td>)", markup_text(source.file),
                       source.line);
  }

  Writer write_;
  const Profile* profile_;
  std::size_t index_;
  std::vector<Row> rows_;
  Counts total_;
  u64 hottest_ = 0;
  std::array<u64, std::size(wastes)> worst_{};
  bool has_lines_ = false;
};

void write_contents(Writer write, std::span<const Profile> profiles) {
  u64 all = 0;
  for (const Profile& profile : profiles) all += profile.total().executions;
  write(R"(<nav class="card"><table><tr><th class="left">kernel</th><th>findings</th>)"
        "<th>launches</th><th>scatter</th><th>LDS conflict</th><th>instructions</th></tr>");
  for (std::size_t index = 0; const Profile& profile : profiles) {
    const Counts total = profile.total();
    write(
        R"(<tr><td class="clip"><a href="#k{}"><code>{}</code></a></td><td class="bad">{}</td>)"
        R"(<td>{}</td><td>{}</td><td>{}</td><td>{}</td><td class="bar" style="--w:{:.3f}"></td></tr>)",
        index++, readable_name(profile.kernel.name),
        profile.findings.empty() ? "" : number(profile.findings.size()), number(profile.launches),
        times(total.transactions, total.fewest_transactions),
        times(total.lds_cycles, total.lds_cycles - total.lds_bank_conflicts),
        number(total.executions), ratio(total.executions, all));
  }
  write("</table></nav>");
}

}  // namespace
}  // namespace rasm::report

std::string rasm::Statistics::to_html() const {
  const std::vector<Profile> all = profiles();
  std::string html;
  const report::Writer write(html);
  write(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{} · rasm report</title><style>{}</style></head><body><h1>rasm report</h1>)",
        all.size() == 1 ? report::readable_name(all.front().kernel.name)
                        : report::counted(all.size(), "kernel"),
        report::style);
  if (all.empty()) write("<p>No kernel was launched.</p>");
  if (all.size() > 1) report::write_contents(write, all);
  for (std::size_t index = 0; index < all.size(); ++index)
    report::KernelSection(write, all[index], index).write();
  write("</body></html>");
  return html;
}
