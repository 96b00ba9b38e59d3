// From files and a selection to cases.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>
#include <set>

#include "rasm/suite/suite.hpp"

namespace rasm {
namespace {

namespace fs = std::filesystem;

using Verdict = TestCase::Verdict;

/// In the same order on every machine, so that shards agree.
std::set<std::string> toml_files_below(const std::string& folder) try {
  std::set<std::string> files;
  for (fs::recursive_directory_iterator at(folder), end; at != end; ++at) {
    if (at->path().filename().string().starts_with('.')) {
      at.disable_recursion_pending();
    } else if (boost::iequals(at->path().extension().string(), ".toml") && !at->is_directory()) {
      files.insert(at->path());
    }
  }
  return files;
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot read a folder in '{}': {}", folder, error.code().message()));
}

std::string_view processor_of(std::string_view id) { return id.substr(0, id.find(':')); }

class Planner {
 public:
  explicit Planner(const Selection& selection) : selection_(&selection) {
    for (const std::string& pattern : selection.targets) {
      for (const std::string& id : targets_named(pattern)) {
        if (std::ranges::count(targets_, id) == 0) targets_.push_back(id);
        if (processor_of(id) == processor_of(pattern)) unused_targets_.insert(id);
      }
    }
  }

  void add(const std::string& path) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      if (!add_file(path)) complain("this is no launch file; it has no [[launch]]", {.file = path});
      return;
    }
    bool any = false;
    for (const std::string& file : toml_files_below(path)) {
      const bool added = add_file(file);
      if (!added) suite_.other_files.push_back(file);
      any |= added;
    }
    if (!any) complain("the folder has no launch files", {.file = path});
  }

  Suite finish() && {
    if (!problems_.empty()) throw Error(std::move(problems_));
    if (suite_.cases.empty())
      throw Error(fmt::format("no launch has '{}' in its name", selection_->filter));
    const u64 runnable = suite_.count(Verdict::pending);
    if (runnable == 0 || !unused_targets_.empty()) refuse_idle_targets();
    if (selection_->shard > runnable) {
      throw Error(fmt::format("shard {} of {} is empty; the suite has only {} to run",
                              selection_->shard, selection_->shards, runnable));
    }
    // Skipped cases are dealt out separately, so that each shard has its share of the work.
    std::array<u64, 2> dealt{};
    std::erase_if(suite_.cases, [&](const TestCase& one) {
      return dealt[one.verdict == Verdict::skipped ? 1 : 0]++ % selection_->shards + 1 !=
             selection_->shard;
    });
    return std::move(suite_);
  }

 private:
  void complain(std::string message, Location location) {
    problems_.push_back({.message = std::move(message), .location = std::move(location)});
  }

  /// False if it is TOML of another kind.
  bool add_file(const std::string& path) try {
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    if (!real.empty() && files_.contains(real)) return true;
    std::optional launches = read_launch_file(path);
    if (!launches) return false;
    files_.insert(real);
    for (LaunchTest& launch : *launches)
      if (fmt::format("{}: {}", path, launch.name).find(selection_->filter) != std::string::npos)
        add_launch(std::make_shared<const LaunchTest>(std::move(launch)));
    return true;
  } catch (const Error& error) {
    std::ranges::copy(error.diagnostics(), std::back_inserter(problems_));
    return true;
  }

  void add_launch(const std::shared_ptr<const LaunchTest>& launch) {
    const std::vector<std::string>& own = launch->targets;
    if (!own.empty() &&
        std::ranges::all_of(own, [&](auto& id) { return !lack(*launch, id).empty(); }))
      complain("none of the launch's targets has what it needs", launch->location);
    if (targets_.empty() && own.empty()) suite_.cases.push_back({.launch = launch});

    for (const std::string& wanted : targets_.empty() ? own : targets_) {
      const std::vector<std::string> ids = forms_of(wanted, own);
      if (ids.empty())
        suite_.cases.push_back({launch, wanted, Verdict::skipped, "not among its targets"});
      for (const std::string& id : ids) {
        std::string reason = lack(*launch, id);
        if (reason.empty()) unused_targets_.erase(wanted);
        const Verdict verdict = reason.empty() ? Verdict::pending : Verdict::skipped;
        suite_.cases.push_back({launch, id, verdict, std::move(reason)});
      }
    }
  }

  /// Where only one side names features such as `:xnack-`, those hold.
  std::vector<std::string> forms_of(const std::string& wanted,
                                    const std::vector<std::string>& own) const {
    if (own.empty() || targets_.empty() || std::ranges::count(own, wanted) != 0) return {wanted};
    if (std::ranges::count(own, processor_of(wanted)) != 0) return {wanted};
    std::vector<std::string> ids;
    std::ranges::copy_if(own, std::back_inserter(ids),
                         [&](const std::string& id) { return processor_of(id) == wanted; });
    return ids;
  }

  static std::string lack(const LaunchTest& launch, const std::string& id) {
    for (const std::string& capability : launch.needs)
      if (find_target(id).processor().find_capability(capability).value_or(0) == 0)
        return "needs " + capability;
    return "";
  }

  [[noreturn]] void refuse_idle_targets() const {
    const std::string target =
        unused_targets_.empty() ? suite_.cases.front().target : *unused_targets_.begin();
    const TestCase& first = *std::ranges::find_if(suite_.cases, [&](const TestCase& one) {
      return one.target == target || processor_of(one.target) == target;
    });
    throw Error(Diagnostic{.message = fmt::format("every launch is skipped on {}", target),
                           .notes = {{.severity = Severity::note,
                                      .message = "this one: " + first.reason,
                                      .location = first.launch->location}}});
  }

  const Selection* selection_;
  std::vector<std::string> targets_;
  std::set<std::string> unused_targets_;  ///< Asked for by name, and with nothing to run yet.
  std::set<fs::path> files_;
  std::vector<Diagnostic> problems_;
  Suite suite_;
};

}  // namespace

u64 Suite::count(TestCase::Verdict verdict) const {
  return std::ranges::count(cases, verdict, &TestCase::verdict);
}

Suite plan_suite(std::span<const std::string> paths, const Selection& selection) {
  if (selection.shard == 0 || selection.shard > selection.shards)
    throw Error(fmt::format("there is no shard {} of {}", selection.shard, selection.shards));
  Planner planner(selection);
  for (const std::string& path : paths) planner.add(path);
  return std::move(planner).finish();
}

}  // namespace rasm
