// What the subcommands share. Each returns its exit status, or throws `Error` (1) or `UsageError`
// (2).
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rasm/core/diagnostic.hpp"

namespace rasm::cli {

using Arguments = std::vector<std::string>;

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a command says of itself: the source of `--help`, the manual page and the completions.
struct Help : std::exception {
  struct Option {
    std::string name;
    std::string letter;       ///< Empty if it has no short form.
    std::string placeholder;  ///< Empty for a flag.
    std::string about;
  };

  std::string usage;  ///< The synopsis, then paragraphs with empty lines between.
  std::vector<Option> options;
  std::string text;  ///< Both, laid out for a terminal.
};

struct Command {
  std::string_view name;
  int (*run)(const Arguments&);
  std::string_view about;

  Help help() const;
};

std::span<const Command> all_commands();

/// Makes an `Error` of `read` a `UsageError` that names the option.
auto as_usage(std::string_view option, const auto& read) try {
  return read();
} catch (const Error& error) {
  throw UsageError(std::string(option) + ": " + error.what());
}

/// A subcommand's options, over Boost.Program_options. A name is "long" or "long,s".
class Options {
 public:
  explicit Options(std::string usage);
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options();

  void flag(const char* name, bool& value, const char* help);
  void value(const char* name, const char* placeholder, std::string& value, const char* help);
  void values(const char* name, const char* placeholder, Arguments& values, const char* help);
  /// What is not an option: between `fewest` and `most` file names.
  void files(Arguments& values, u32 fewest, u32 most);

  /// Throws `Help` for `--help`. `single_dash` also takes `-long`, as LLVM's tools do.
  void parse(const Arguments& arguments, bool single_dash = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes to standard error.
void report(std::span<const Diagnostic> diagnostics);

int as(const Arguments& arguments);
int dis(const Arguments& arguments);
int archs(const Arguments& arguments);
int check(const Arguments& arguments);
int completions(const Arguments& arguments);
int explain(const Arguments& arguments);
int exec(const Arguments& arguments);
int hipcc(const Arguments& arguments);
int manual(const Arguments& arguments);
int new_plugin(const Arguments& arguments);
int run(const Arguments& arguments);
int test(const Arguments& arguments);

}  // namespace rasm::cli
