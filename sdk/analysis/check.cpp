#include "rasm/analysis/check.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "explainer.hpp"
#include "resources.hpp"
#include "transfers.hpp"

namespace rasm {
namespace analysis {
namespace {

/// Each round cures every place once; more are needed only where macros share a line.
constexpr u32 most_fix_rounds = 64;

class Checker {
 public:
  Checker(const CodeObject& code, const CheckOptions& options) : code_(code), options_(options) {}

  void check(const Function& function) {
    const Listing listing(code_, function);
    const FlowGraph graph = listing.graph();
    const Kernel* kernel = function.kernel;
    const Policy policy{.precautions = options_.strict,
                        .memory = options_.strict ? MemoryOrder::possible : MemoryOrder::evident,
                        .accum_offset = kernel != nullptr ? kernel->descriptor.accum_offset : 0};
    Analysis analysis = analyse(listing.target(), graph, policy);
    // What another function has begun, or will wait for, is not known here.
    if (kernel != nullptr || code_.kernels().empty())
      find_unawaited_transfers(listing, graph, analysis);

    report_needs(listing, analysis.log);
    if (kernel != nullptr) {
      report(find_disagreements(*kernel));
      report(find_excesses(*kernel, listing, graph, analysis, options_.dynamic_lds));
    }
    if (options_.strong_waits && (kernel != nullptr || code_.kernels().empty()))
      report_strong_waits(listing, graph, policy.accum_offset);
  }

  void check_layout(const Kernel& kernel) { report(find_misplacements(code_, kernel)); }

  std::vector<Finding> take_findings() {
    std::ranges::stable_sort(findings_, {}, &Finding::address);
    return std::move(findings_);
  }

 private:
  /// Where a finding is to be made, unless there is one already or it is waived.
  std::optional<Location> claim(std::string_view check, u64 address) {
    Location place = locate(code_, options_.name, address);
    if (options_.waivers.cover(check, place)) return std::nullopt;
    if (!places_.emplace(check, place.file, place.line).second) return std::nullopt;
    return place;
  }

  Finding& add(std::string_view check, u64 address, Diagnostic diagnostic) {
    diagnostic.message += fmt::format(" [{}]", check);
    return findings_.emplace_back(
        Finding{.check = check, .address = address, .diagnostic = std::move(diagnostic)});
  }

  void report(const std::vector<Excess>& excesses) {
    for (const Excess& excess : excesses) {
      Location place = locate(code_, options_.name, excess.address);
      if (options_.waivers.cover(excess.check, place)) continue;
      if (excess.check == "metadata" || excess.check == "layout") place.text.clear();
      Diagnostic diagnostic{excess.severity, excess.message, std::move(place), {}};
      if (!excess.advice.empty())
        diagnostic.notes.push_back({.severity = Severity::note, .message = excess.advice});
      add(excess.check, excess.address, std::move(diagnostic));
    }
  }

  void report_needs(const Listing& listing, Log& log) {
    const Explainer explainer(code_, listing.target(), options_.name);
    const auto in_image = [&](u32& position) {
      if (position != nowhere) position = listing.outlines()[position].address / 4;
    };
    u32 cured = nowhere;
    for (auto first = log.needs.begin(), end = first; first != log.needs.end(); first = end) {
      const u32 position = first->position;
      end = std::find_if(first, log.needs.end(), [&](const Need& need) {
        return need.position != position || need.kind != first->kind;
      });
      const std::string_view check = first->kind == Need::Kind::wait ? "waits" : "hazards";
      const u64 address = listing.outlines()[position].address;
      std::optional<Location> place = claim(check, address);
      if (!place) continue;

      for (Need& need : std::span(first, end))
        for (u32* field : {&need.position, &need.producer, &need.weak_wait}) in_image(*field);
      Finding& finding = add(check, address, explainer.explain({first, end}));
      finding.statement = std::move(*place);
      if (std::exchange(cured, position) == position) continue;
      for (const Insertion& cure :
           std::ranges::equal_range(log.cures, position, {}, &Insertion::before))
        finding.cure.push_back(to_string(listing.target().codec(), cure.instruction));
    }
  }

  /// For each sound wait that is reached, what is relied on.
  static std::map<u32, Wait> reliances_of(const Listing& listing, const FlowGraph& graph,
                                          const Analysis& analysis) {
    std::map<u32, Wait> needed;
    for (u32 block = 0; block < graph.blocks().size(); ++block) {
      for (u32 at = graph.blocks()[block].first; at < analysis.visits[block].end; ++at)
        if (listing.outlines()[at].awaited != 0) needed[at];
    }
    for (const Reliance& reliance : analysis.log.reliances) {
      u8& count = needed[reliance.wait].counts[reliance.counter];
      count = std::min(count, reliance.count);
    }
    // A wait that is too weak has a finding of its own.
    for (const Need& need : analysis.log.needs) needed.erase(need.weak_wait);
    return needed;
  }

  void report_strong_waits(const Listing& listing, const FlowGraph& graph, u32 accum_offset) {
    const Target& target = listing.target();
    const Analysis analysis = analyse(
        target, graph,
        {.hazards = false, .precautions = true, .reliances = true, .accum_offset = accum_offset});
    if (listing.incomplete(analysis, graph)) return;

    // Where a macro's line is several waits, it must do for the most demanding of them.
    struct Review {
      u64 address = 0;
      Wait given, needed;
    };
    std::map<std::pair<std::string, u32>, Review> reviews;
    Effects effects;
    for (const auto& [position, needed] : reliances_of(listing, graph, analysis)) {
      const u64 address = listing.outlines()[position].address;
      const Location place = locate(code_, options_.name, address);
      target.scheduling().describe(listing.code()[position], 0, effects);
      Review& review =
          reviews.try_emplace({place.file, place.line}, Review{address, effects.wait, needed})
              .first->second;
      for (u32 counter = 0; counter < Wait::max_counters; ++counter) {
        review.given.counts[counter] =
            std::max(review.given.counts[counter], effects.wait.counts[counter]);
        review.needed.counts[counter] =
            std::min(review.needed.counts[counter], needed.counts[counter]);
      }
    }
    for (auto& [line, review] : reviews) {
      std::ranges::transform(review.needed.counts, review.given.counts,
                             review.needed.counts.begin(), std::ranges::max);
      if (review.needed == review.given) continue;
      std::optional<Location> place = claim("strong-waits", review.address);
      if (!place) continue;
      const std::vector<std::string> weaker = wait_instructions(target, review.needed);
      const std::string message =
          weaker.empty() ? "nothing needs this wait"
                         : fmt::format("this wait is stronger than needed; {} is enough",
                                       fmt::join(weaker, " with "));
      add("strong-waits", review.address, {Severity::warning, message, std::move(*place), {}});
    }
  }

  const CodeObject& code_;
  const CheckOptions& options_;
  std::set<std::tuple<std::string_view, std::string, u32>> places_;
  std::vector<Finding> findings_;
};

/// The statement's line with the cure before the statement, and after any label.
std::string cured_line(std::string_view line, const Finding& finding) {
  const std::string_view before = line.substr(0, finding.statement.column - 1);
  std::string indent(before);
  std::ranges::replace_if(indent, [](char c) { return c != '\t'; }, ' ');
  const std::string separator = (line.ends_with("\r\n") ? "\r\n" : "\n") + indent;
  return fmt::format("{}{}{}{}", before, fmt::join(finding.cure, separator), separator,
                     line.substr(before.size()));
}

std::string with_cures(std::string_view source, const std::map<u32, const Finding*>& by_line) {
  std::string text;
  for (u32 number = 1; !source.empty(); ++number) {
    const std::string_view line =
        source.substr(0, std::min(source.find('\n'), source.size() - 1) + 1);
    source.remove_prefix(line.size());
    const auto found = by_line.find(number);
    text += found == by_line.end() ? std::string(line) : cured_line(line, *found->second);
  }
  return text;
}

struct Branch {
  u64 address = 0;
  std::pair<u32, u32> ends;  ///< How many instructions come before it, and before its destination.
};

/// The count leaves out what `cures` has, so it is the same before and after they are put in.
std::vector<Branch> branches_of(const CodeObject& code, const std::set<std::string>& cures) {
  std::vector<Branch> branches;
  for (const Function& function : functions_of(code)) {
    const Listing listing(code, function);
    std::vector<u32> counts{0};
    for (const Instruction& instruction : listing.code()) {
      const bool left_out = instruction.opcode == no_opcode ||
                            cures.contains(to_string(listing.target().codec(), instruction));
      counts.push_back(counts.back() + (left_out ? 0 : 1));
    }
    const FlowGraph graph = listing.graph();
    for (const FlowGraph::Block& block : graph.blocks()) {
      if (block.destination == nowhere) continue;
      branches.push_back({listing.outlines()[block.end - 1].address,
                          {counts[block.end], counts[graph.blocks()[block.destination].first]}});
    }
  }
  return branches;
}

/// A distance that is written as a number does not grow with the code that it spans.
void require_same_branches(const CodeObject& before, const CodeObject& after,
                           std::set<std::string> cures, std::string_view name) {
  cures.emplace("s_nop 0");  // The padding of an alignment, whose length changes too.
  const std::vector<Branch> were = branches_of(before, cures);
  const std::vector<Branch> are = branches_of(after, cures);
  const auto moved = std::ranges::mismatch(were, are, {}, &Branch::ends, &Branch::ends).in1;
  if (moved == were.end()) return;
  throw Error(Diagnostic{.message = "this branch would go elsewhere once the waits and no-ops are "
                                    "put in; give it a label in place of a distance",
                         .location = locate(before, name, moved->address)});
}

}  // namespace
}  // namespace analysis

std::vector<Finding> check(const CodeObject& code, const CheckOptions& options) {
  const Kernel* only = options.kernel.empty() ? nullptr : &code.kernel(options.kernel);
  analysis::Checker checker(code, options);
  for (const Kernel& kernel : code.kernels())
    if (only == nullptr || &kernel == only) checker.check_layout(kernel);
  for (const analysis::Function& function : analysis::functions_of(code))
    if (only == nullptr || function.address == only->entry) checker.check(function);
  return checker.take_findings();
}

FixedSource fix(std::string source, const std::function<CodeObject(std::string_view)>& assemble,
                const CheckOptions& options) {
  const CodeObject original = assemble(source);
  std::optional<CodeObject> mended;
  std::set<std::string> cures;
  for (u32 round = 0;; ++round) {
    std::vector<Finding> findings = check(mended ? *mended : original, options);
    std::map<u32, const Finding*> by_line;
    for (const Finding& finding : findings) {
      const Location& place = finding.statement;
      if (finding.cure.empty() || place.file != options.name || place.column == 0) continue;
      by_line.emplace(place.line, &finding);
      cures.insert(finding.cure.begin(), finding.cure.end());
    }
    if (by_line.empty()) return {std::move(source), std::move(findings)};
    if (round == analysis::most_fix_rounds) throw Error(by_line.begin()->second->diagnostic);
    source = analysis::with_cures(source, by_line);
    mended.emplace(assemble(source));
    analysis::require_same_branches(original, *mended, cures, options.name);
  }
}

}  // namespace rasm
