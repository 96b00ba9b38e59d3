#include "run_options.hpp"

#include <fmt/format.h>

#include <bit>

#include "rasm/emulator/arrays.hpp"

namespace rasm::cli {
namespace {

auto as_usage(std::string_view option, const auto& parse) try {
  return parse();
} catch (const Error& error) {
  throw UsageError(fmt::format("{}: {}", option, error.what()));
}

f64 parse_seconds(std::string_view text) {
  const auto seconds = std::bit_cast<f64>(ElementType::named("f64").parse(text));
  if (seconds > 0) return seconds;
  throw Error("it must be more than 0 seconds");
}

}  // namespace

u32 parse_count(std::string_view option, std::string_view text) {
  return as_usage(option, [&] { return ElementType::named("u32").parse(text); });
}

WaiverFlags::WaiverFlags(Options& options) {
  options.values("allow", "CHECK@PLACE", places_, "waive a check at a line, or a symbol+offset");
}

Waivers WaiverFlags::get() const {
  Waivers waivers;
  for (const std::string& place : places_) as_usage("--allow", [&] { waivers.add(place); });
  return waivers;
}

RunFlags::RunFlags(Options& options) : waivers_(options) {
  options.value("threads", "N", threads_, "host threads; by default one for each core");
  options.value(
      "check", "LIST", checks_,
      fmt::format("all (the default), none, or some of {}", fmt::join(Checks::names(), ","))
          .c_str());
  options.value("timeout", "SECONDS", timeout_,
                "stop a longer launch, and say where its waves are");
  options.value("stats", "FILE.json", stats_path_, "list the instructions that were executed");
}

RunOptions RunFlags::run_options() {
  RunOptions options{.checks = as_usage("--check", [&] { return Checks::parse(checks_); })};
  options.waivers = waivers_.get();
  if (!threads_.empty()) options.threads = parse_count("--threads", threads_);
  if (!timeout_.empty())
    options.timeout_seconds = as_usage("--timeout", [&] { return parse_seconds(timeout_); });
  if (!stats_path_.empty()) {
    stats_file_.emplace(stats_path_);
    statistics_ = std::make_shared<Statistics>();
    options.instruments.push_back(statistics_);
  }
  return options;
}

void RunFlags::write_reports() {
  if (!stats_file_) return;
  stats_file_->write(as_bytes(statistics_->to_json()));
  stats_file_->commit();
}

}  // namespace rasm::cli
