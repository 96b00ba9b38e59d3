#include "command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

namespace rasm::cli {

namespace po = boost::program_options;

namespace {

/// Boost takes one file name at a time, at a cost that grows with the square of their number.
/// A lone word is left to it, since that may be an option's value.
std::vector<po::option> take_run_of_files(Arguments& words) {
  const auto end = std::ranges::find_if(words, [](auto& word) { return word.starts_with('-'); });
  if (end - words.begin() < 2) return {};
  std::vector<po::option> files(end - words.begin());
  for (std::size_t at = 0; at < files.size(); ++at)
    files[at].value = files[at].original_tokens = {words[at]};
  words.erase(words.begin(), end);
  return files;
}

}  // namespace

struct Options::State {
  std::string usage;
  po::options_description named{"options", 100};
  Arguments* files = nullptr;
  u32 fewest_files = 0;
  u32 most_files = 0;

  void take_files(const Arguments& given) const {
    if (given.size() < fewest_files) throw UsageError("no input file");
    if (given.size() > most_files)
      throw UsageError(fmt::format("unexpected argument '{}'", given[most_files]));
    if (files != nullptr) *files = given;
  }

  Help help() const {
    Help help;
    help.usage = usage;
    for (const auto& option : named.options()) {
      const std::string shortest =
          option->canonical_display_name(po::command_line_style::allow_dash_for_short);
      help.options.push_back({.name = option->long_name(),
                              .letter = shortest.starts_with('-') ? shortest.substr(1) : "",
                              .placeholder = option->format_parameter(),
                              .about = option->description()});
    }
    std::ostringstream table;
    table << named;
    help.text = fmt::format("usage: {}\n\n{}", usage, table.str());
    return help;
  }

  std::string suggestion(const std::string& unknown) const {
    std::vector<std::string> names;
    for (const auto& option : named.options()) names.push_back("--" + option->long_name());
    return did_you_mean(unknown, std::vector<std::string_view>(names.begin(), names.end()));
  }
};

Options::Options(std::string usage) : state_(std::make_unique<State>()) {
  state_->usage = std::move(usage);
  state_->named.add_options()("help,h", "show this help");
}

Options::~Options() = default;

void Options::flag(const char* name, bool& value, const char* help) {
  state_->named.add_options()(name, po::bool_switch(&value), help);
}

void Options::value(const char* name, const char* placeholder, std::string& value,
                    const char* help) {
  state_->named.add_options()(name, po::value(&value)->value_name(placeholder), help);
}

void Options::values(const char* name, const char* placeholder, Arguments& values,
                     const char* help) {
  state_->named.add_options()(name, po::value(&values)->value_name(placeholder), help);
}

void Options::files(Arguments& values, u32 fewest, u32 most) {
  state_->files = &values;
  state_->fewest_files = fewest;
  state_->most_files = most;
}

void Options::parse(const Arguments& arguments, bool single_dash) try {
  namespace style = po::command_line_style;
  const int styles =
      (style::unix_style & ~style::allow_guessing) | (single_dash ? style::allow_long_disguise : 0);
  const po::parsed_options parsed = po::command_line_parser(arguments)
                                        .options(state_->named)
                                        .style(styles)
                                        .extra_style_parser(take_run_of_files)
                                        .run();
  po::variables_map values;
  po::store(parsed, values);
  if (values.contains("help")) throw state_->help();
  po::notify(values);
  state_->take_files(po::collect_unrecognized(parsed.options, po::include_positional));
} catch (const po::unknown_option& error) {
  throw UsageError(error.what() + state_->suggestion(error.get_option_name()));
} catch (const po::error& error) {
  throw UsageError(error.what());
}

Help Command::help() const try {
  run({"--help"});
  throw std::logic_error(fmt::format("'rasm {}' has no help", name));
} catch (const Help& help) {
  return help;
}

void report(std::span<const Diagnostic> diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics)
    std::fputs(to_string(diagnostic).c_str(), stderr);
}

}  // namespace rasm::cli
