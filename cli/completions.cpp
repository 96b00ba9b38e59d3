// Completion scripts for bash, fish and zsh, made from what the commands say of themselves.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "command.hpp"

namespace rasm::cli {
namespace {

/// Run by the shell, so that it also lists the plugins that are installed later.
constexpr std::string_view list_archs = R"(rasm archs 2>/dev/null | cut -d" " -f1)";

/// The words of a placeholder such as `text|sarif`, with spaces between; else nothing.
std::string choices_of(const Help::Option& option) {
  const bool lists = option.placeholder.find('|') != std::string::npos;
  return lists ? boost::replace_all_copy(option.placeholder, "|", " ") : "";
}

std::vector<std::string> spellings_of(const Help::Option& option) {
  if (option.letter.empty()) return {"--" + option.name};
  return {"--" + option.name, "-" + option.letter};
}

/// One word to any of the three shells.
std::string quoted(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    const bool special = c == '\'' || c == '\\';
    word += special ? fmt::format("'\\{}'", c) : std::string(1, c == '\n' ? ' ' : c);
  }
  return word + "'";
}

void print_bash() {
  std::string names;
  std::string values;
  std::string options;
  for (const Command& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    std::string all;
    for (const Help::Option& option : command.help().options) {
      all += fmt::format("{} ", fmt::join(spellings_of(option), " "));
      if (const std::string choices = choices_of(option); !choices.empty())
        values +=
            fmt::format("    '{} --{}') words={} ;;\n", command.name, option.name, quoted(choices));
    }
    options += fmt::format("    '{} -'*) words={} ;;\n", command.name, quoted(all));
  }
  fmt::print(
      R"script(# bash completion for rasm. Where it has no words to offer, bash completes file names.
_rasm() {{
  local word=$2 option=$3 words=
  # Bash splits --option=value at the equals sign.
  [[ $option == = ]] && option=${{COMP_WORDS[COMP_CWORD - 2]}}
  ((COMP_CWORD == 1)) && words='{}--help --version'
  case "${{COMP_WORDS[1]}} $option" in
    *' --arch') words=$({}) ;;
{}  esac
  case "${{COMP_WORDS[1]}} $word" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _rasm rasm
)script",
      names, list_archs, values, options);
}

void print_fish() {
  fmt::print("# fish completion for rasm.\n");
  for (const Command& command : all_commands()) {
    fmt::print("complete -c rasm -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
               quoted(command.about));
    for (const Help::Option& option : command.help().options) {
      const std::string choices =
          option.name == "arch" ? fmt::format("({})", list_archs) : choices_of(option);
      std::string line = fmt::format("-n '__fish_seen_subcommand_from {}' -l {} -d {}",
                                     command.name, option.name, quoted(option.about));
      if (!option.letter.empty()) line += " -s " + option.letter;
      if (!option.placeholder.empty())
        line += choices.empty() ? " -r" : " -x -a " + quoted(choices);
      fmt::print("complete -c rasm {}\n", line);
    }
  }
}

/// What follows an option's name in a specification for `_arguments`.
std::string zsh_specification(const Help::Option& option) {
  const auto escaped = [](std::string text) {
    for (const std::string special : {"\\", "[", "]", ":"})
      boost::replace_all(text, special, "\\" + special);
    return text;
  };
  std::string about = fmt::format("[{}]", escaped(option.about));
  if (option.placeholder.empty()) return about;
  const std::string choices =
      option.name == "arch" ? fmt::format("$({})", list_archs) : choices_of(option);
  return fmt::format("{}:{}:{}", about, escaped(option.placeholder),
                     choices.empty() ? "_files" : "{compadd " + choices + "}");
}

void print_zsh() {
  std::string names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("  {}\n", quoted(fmt::format("{}:{}", command.name, command.about)));
    cases += fmt::format("  {}) _arguments \\\n", command.name);
    for (const Help::Option& option : command.help().options) {
      for (std::string spelling : spellings_of(option)) {
        if (!option.placeholder.empty()) spelling += spelling.starts_with("--") ? '=' : '+';
        cases += fmt::format("    {} \\\n", quoted('*' + spelling + zsh_specification(option)));
      }
    }
    cases += "    '*:file:_files' ;;\n";
  }
  fmt::print(R"(#compdef rasm
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
             names, cases);
}

struct Shell {
  std::string_view name;
  void (*print)();
};

constexpr std::array shells{Shell{"bash", &print_bash}, Shell{"fish", &print_fish},
                            Shell{"zsh", &print_zsh}};

}  // namespace

int completions(const Arguments& arguments) {
  Arguments named;
  Options options(R"(rasm completions bash|fish|zsh

Writes the shell's completion script. To use it in bash: source <(rasm completions bash))");
  options.files(named, 0, 1);
  options.parse(arguments);
  const auto* shell = std::ranges::find(shells, named.empty() ? "" : named.front(), &Shell::name);
  if (shell == shells.end()) throw UsageError("name a shell: bash, fish or zsh");
  shell->print();
  return 0;
}

}  // namespace rasm::cli
