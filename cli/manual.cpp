// The manual page, made from what the commands say of themselves.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "command.hpp"

namespace rasm::cli {
namespace {

/// One line of text, in which nothing is taken for a request or an escape.
std::string roff(std::string_view text) {
  std::string line(text);
  boost::replace_all(line, "\\", "\\e");
  boost::replace_all(line, "-", "\\-");
  boost::replace_all(line, "'", "\\(aq");
  std::ranges::replace(line, '\n', ' ');
  return line.starts_with('.') ? "\\&" + line : line;
}

/// The first line is the synopsis. Indented lines are a table, and keep their layout.
void print_usage(const std::string& usage) {
  std::istringstream lines(usage);
  std::string line;
  std::getline(lines, line);
  fmt::print(".B {}\n", roff(line));
  bool in_table = false;
  while (std::getline(lines, line)) {
    if (in_table != line.starts_with(' ')) fmt::print("{}\n", in_table ? ".fi" : ".nf");
    in_table = line.starts_with(' ');
    fmt::print("{}\n", line.empty() ? ".PP" : roff(line));
  }
  if (in_table) fmt::print(".fi\n");
}

void print_option(const Help::Option& option) {
  fmt::print(".TP\n");
  if (!option.letter.empty()) fmt::print(R"(\fB\-{}\fR, )", option.letter);
  fmt::print(R"(\fB\-\-{}\fR)", roff(option.name));
  if (!option.placeholder.empty()) fmt::print(" \\fI{}\\fR", roff(option.placeholder));
  fmt::print("\n{}\n", roff(option.about));
}

constexpr std::string_view opening = R"(.nh
.ad l
.SH NAME
rasm \- assemble, check and run AMD GPU kernels
.SH SYNOPSIS
.B rasm
.I COMMAND
.RI [ OPTION ]...
.SH DESCRIPTION
rasm assembles kernels for any AMD GPU generation, checks them, and runs them on a CPU emulator.
Every command takes \fB\-\-help\fR.
A file named \fB\-\fR is standard input or output.
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
0 for success; 1 for bad input, a kernel's fault or a finding; 2 for wrong usage.
A command that fails leaves an existing output file as it was.
.SH ENVIRONMENT
.TP
.B RASM_PLUGIN_PATH
More plugins, or folders of them, with colons between.
.SH FILES
These are below the folder that rasm is installed in, such as \fI/usr\fR.
.TP
.I lib/rasm/plugins
The plugins.
.TP
.I share/doc/rasm
The full manual.
.TP
.I share/rasm/examples
Kernels, programs and plugins to start from.
)";

}  // namespace

int manual(const Arguments& arguments) {
  Options options("rasm manual\n\nWrites the manual page. To read it: rasm manual | man -l -");
  options.parse(arguments);

  fmt::print(".TH RASM 1 \"\" \"rasm {}\"\n{}", RASM_VERSION, opening);
  for (const Command& command : all_commands())
    fmt::print(".TP 14\n.B {}\n{}\n", roff(command.name), roff(command.about));
  fmt::print(".SH COMMANDS\n");
  for (const Command& command : all_commands()) {
    const Help help = command.help();
    fmt::print(".SS {}\n", roff(command.name));
    print_usage(help.usage);
    for (const Help::Option& option : help.options)
      if (option.name != "help") print_option(option);
  }
  fmt::print("{}", closing);
  return 0;
}

}  // namespace rasm::cli
