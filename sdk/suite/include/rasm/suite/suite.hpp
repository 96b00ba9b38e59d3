// Runs launch files over targets, and reports on them.
#pragma once

#include "rasm/emulator/watch.hpp"
#include "rasm/suite/launch_file.hpp"

namespace rasm {

/// One launch on one target.
struct TestCase {
  enum class Verdict : u8 { pending, passed, failed, skipped };

  std::shared_ptr<const LaunchTest> launch;
  std::string target;  ///< Empty until it has run, if the kernel's file is to say it.
  Verdict verdict = Verdict::pending;
  std::string reason;  ///< Why it is skipped.
  std::vector<Diagnostic> diagnostics{};
  double seconds = 0;
};

struct Selection {
  std::vector<std::string> targets;  ///< As for `targets_named`. With none, each launch's own.
  std::string filter;                ///< A part of `FILE: NAME`.
  u32 shard = 1;
  u32 shards = 1;
};

struct Suite {
  std::vector<TestCase> cases;           ///< Those of a launch are neighbours.
  std::vector<std::string> other_files;  ///< TOML files in the folders that are no launch files.

  u64 count(TestCase::Verdict verdict) const;
};

/// Reads launch files, and those below folders. Throws an `Error` for every bad file, and if a
/// selected target, a launch or the whole suite would run nothing.
Suite plan_suite(std::span<const std::string> paths, const Selection& selection = {});

/// Runs the cases in parallel. `settings` go before a launch's own. `done` gets each launch's
/// cases, in the suite's order and one call at a time. Throws `BadSetting`.
void run_suite(Suite& suite, const Watch::Values& settings = {},
               const std::function<void(std::span<const TestCase>)>& done = nullptr);

std::string to_junit(const Suite& suite);

}  // namespace rasm
