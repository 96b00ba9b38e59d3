#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "assembly_options.hpp"
#include "rasm/suite/suite.hpp"
#include "run_options.hpp"

namespace rasm::cli {
namespace {

using Verdict = TestCase::Verdict;

void parse_shard(std::string_view text, Selection& selection) {
  const std::size_t slash = text.find('/');
  if (slash != std::string_view::npos) {
    selection.shard = parse_count("--shard", text.substr(0, slash));
    selection.shards = parse_count("--shard", text.substr(slash + 1));
    if (selection.shard >= 1 && selection.shard <= selection.shards) return;
  }
  throw UsageError("--shard takes I/N, where I is from 1 to N");
}

Arguments inputs_of(const Suite& suite) {
  std::set<std::string> paths;
  for (const TestCase& one : suite.cases)
    paths.insert({one.launch->location.file, one.launch->path});
  return {paths.begin(), paths.end()};
}

/// A line for each outcome that the launch had, with the targets that share it.
void show(std::span<const TestCase> cases) {
  struct Outcome {
    Verdict verdict;
    std::string details;
    std::vector<std::string_view> targets;
  };
  std::vector<Outcome> outcomes;
  for (const TestCase& one : cases) {
    std::string details = one.reason;
    for (const Diagnostic& diagnostic : one.diagnostics) details += to_string(diagnostic);
    auto same = std::ranges::find(outcomes, details, &Outcome::details);
    if (same == outcomes.end()) same = outcomes.insert(same, {one.verdict, details, {}});
    same->targets.push_back(one.target.empty() ? "no target" : std::string_view(one.target));
  }
  std::ranges::stable_sort(outcomes, {}, &Outcome::verdict);

  const LaunchTest& launch = *cases.front().launch;
  for (const auto& [verdict, details, targets] : outcomes) {
    const std::string where = verdict == Verdict::passed && targets.size() > 4
                                  ? fmt::format("{} targets", targets.size())
                                  : fmt::to_string(fmt::join(targets, " "));
    const std::string line = fmt::format("{}: {} ({})", launch.location.file, launch.name, where);
    if (verdict == Verdict::passed) fmt::print("pass  {}\n", line);
    if (verdict == Verdict::skipped) fmt::print("skip  {}: {}\n", line, details);
    if (verdict == Verdict::failed) fmt::print("FAIL  {}\n", line);
    std::fflush(stdout);
    if (verdict == Verdict::failed) std::fputs(details.c_str(), stderr);
  }
}

}  // namespace

int test(const Arguments& arguments) {
  Arguments paths;
  Arguments archs;
  Selection selection;
  std::string shard = "1/1";
  std::string junit_path;
  bool no_skips = false;
  Options options(R"(rasm test LAUNCH.toml|FOLDER... [--arch A,B|all] [OPTION]...

Runs the launches that TOML files describe, on each target, and compares their results.)");
  options.files(paths, 1, ~0U);
  options.values("arch", "A,B|all", archs, "targets or patterns; by default each launch's own");
  options.value("filter", "TEXT", selection.filter, "only launches with this in 'FILE: NAME'");
  options.value("shard", "I/N", shard, "only part I of N, counting from 1");
  options.value("junit", "FILE.xml", junit_path, "write a JUnit report");
  options.flag("no-skips", no_skips, "fail if a launch is skipped on any target");
  RunFlags flags(options);
  options.parse(arguments);
  selection.targets = split_lists(archs);
  parse_shard(shard, selection);

  Suite suite = plan_suite(paths, selection);
  Arguments outputs = flags.reports();
  outputs.push_back(junit_path);
  keep_apart(inputs_of(suite), outputs);
  std::optional<OutputFile> junit;
  if (!junit_path.empty()) junit.emplace(junit_path);
  try {
    // A report on standard output has it to itself.
    run_suite(suite, flags.values(), junit_path == "-" ? nullptr : &show);
  } catch (const BadSetting& error) {
    throw UsageError(error.what());
  }

  const u64 failed = suite.count(Verdict::failed);
  const u64 skipped = suite.count(Verdict::skipped);
  std::FILE* stream = junit_path == "-" ? stderr : stdout;
  if (const std::vector<std::string>& others = suite.other_files; !others.empty()) {
    fmt::print(stream, "not launch files: {}{}\n", others.front(),
               others.size() > 1 ? fmt::format(" and {} more", others.size() - 1) : "");
  }
  fmt::print(stream, "{} passed, {} failed, {} skipped\n", suite.count(Verdict::passed), failed,
             skipped);
  if (junit) {
    junit->write(as_bytes(to_junit(suite)));
    junit->commit();
  }
  if (no_skips && skipped != 0) throw Error("some launches were skipped, against --no-skips");
  return failed == 0 ? 0 : 1;
}

}  // namespace rasm::cli
