// A `testsuite` for each launch file, and in it a `testcase` for each launch and target.
#include <fmt/format.h>

#include <algorithm>

#include "markup.hpp"
#include "rasm/suite/suite.hpp"

namespace rasm {
namespace {

using Verdict = TestCase::Verdict;

std::string totals(std::span<const TestCase> cases) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(cases, verdict, &TestCase::verdict);
  };
  double seconds = 0;
  for (const TestCase& one : cases) seconds += one.seconds;
  return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}")",
                     cases.size(), count(Verdict::failed),
                     count(Verdict::skipped) + count(Verdict::pending), seconds);
}

std::string verdict_of(const TestCase& one) {
  if (one.verdict == Verdict::passed) return "";
  if (one.verdict != Verdict::failed)
    return fmt::format(R"(<skipped message="{}"/>)", markup_text(one.reason));
  const std::string_view message = one.diagnostics.front().message;
  std::string details;
  for (const Diagnostic& diagnostic : one.diagnostics) details += to_string(diagnostic);
  return fmt::format(R"(<failure message="{}">{}</failure>)",
                     markup_text(message.substr(0, message.find('\n'))), markup_text(details));
}

}  // namespace

std::string to_junit(const Suite& suite) {
  std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n",
                                totals(suite.cases));
  for (auto first = suite.cases.begin(); first != suite.cases.end();) {
    const std::string& path = first->launch->location.file;
    const auto end = std::find_if(first, suite.cases.end(), [&](const TestCase& one) {
      return one.launch->location.file != path;
    });
    const std::string file = markup_text(path);
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", file, totals({first, end}));
    for (; first != end; ++first) {
      xml += fmt::format(
          R"(    <testcase classname="{0}" name="{1} [{2}]" file="{0}" line="{3}" time="{4:.3f}">)"
          "{5}</testcase>\n",
          file, markup_text(first->launch->name), markup_text(first->target),
          first->launch->location.line, first->seconds, verdict_of(*first));
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace rasm
