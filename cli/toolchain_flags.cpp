#include "toolchain_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/program_options/parsers.hpp>
#include <deque>

#include "rasm/core/files.hpp"

namespace rasm::cli {
namespace {

/// A flag's name has no dashes. One that means nothing here becomes "".
struct Flag {
  std::string_view name;
  std::string_view becomes;
};

constexpr auto switches = std::to_array<Flag>({
    {"mwavefrontsize64", "--features=+wavefrontsize64"},
    {"mno-wavefrontsize64", "--features=-wavefrontsize64"},
    {"mcumode", "--features=+cumode"},
    {"mno-cumode", "--features=-cumode"},
    {"mtgsplit", "--features=+tgsplit"},
    {"mno-tgsplit", "--features=-tgsplit"},
    {"mxnack", "--features=+xnack"},
    {"mno-xnack", "--features=-xnack"},
    {"msram-ecc", "--features=+sramecc"},
    {"mno-sram-ecc", "--features=-sramecc"},
    {"gdwarf-4", "--dwarf-version=4"},
    {"gdwarf-5", "--dwarf-version=5"},
    {"gline-tables-only", "--debug"},
    {"ggdb", "--debug"},
    {"g", "--debug"},
    {"c", "--relocatable"},
    {"show-encoding", "--show-encoding"},
    {"offload-compress", "--compress"},
    {"Werror", "--fatal-warnings"},
    {"fatal-warnings", "--fatal-warnings"},
    {"no-warn", "--no-warn"},
    {"w", "--no-warn"},
    {"assemble", ""},
    {"fPIC", ""},
    {"fpic", ""},
    {"g0", ""},
    {"nogpulib", ""},
    {"nostdlib", ""},
    {"shared", ""},
    {"O0", ""},
    {"O1", ""},
    {"O2", ""},
    {"O3", ""},
    {"Xassembler", ""},
    {"Xclang", ""},
    {"Xclangas", ""},
});

constexpr auto with_value = std::to_array<Flag>({
    {"arch", "--arch"},
    {"mcpu", "--arch"},
    {"offload-arch", "--arch"},
    {"mattr", "--features"},
    {"target-feature", "--features"},
    {"triple", "--triple"},
    {"target", "--triple"},
    {"defsym", "--define"},
    {"mcode-object-version", "--code-object-version"},
    {"amdhsa-code-object-version", "--code-object-version"},
    {"dwarf-version", "--dwarf-version"},
    {"asm-macro-max-nesting-depth", ""},
    {"filetype", ""},
    {"x", ""},
});

const Flag* find_flag(std::span<const Flag> flags, std::string_view name) {
  const auto found = std::ranges::find(flags, name, &Flag::name);
  return found == flags.end() ? nullptr : &*found;
}

class Translator {
 public:
  explicit Translator(const Arguments& arguments) : rest_(arguments.begin(), arguments.end()) {}

  Arguments run() && {
    while (!rest_.empty() && rest_.front() != "--") translate(next());
    result_.insert(result_.end(), rest_.begin(), rest_.end());
    return std::move(result_);
  }

 private:
  std::string next() {
    std::string argument = std::move(rest_.front());
    rest_.pop_front();
    return argument;
  }

  void translate(const std::string& argument) {
    const std::size_t dashes = argument.find_first_not_of('-');
    if (dashes == 0 || dashes == std::string::npos) {
      result_.push_back(argument);
      return;
    }
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(dashes, equals - dashes);
    if (argument.starts_with("-Wa,")) {
      Arguments parts;
      boost::split(parts, argument.substr(4), [](char c) { return c == ','; });
      rest_.insert(rest_.begin(), parts.begin(), parts.end());
    } else if (const Flag* plain = find_flag(switches, name)) {
      if (!plain->becomes.empty()) put(std::string(plain->becomes));
    } else if (argument.starts_with("-W") && !argument.starts_with("-Wl,")) {
      return;  // One of the compiler's warnings.
    } else if (const Flag* flag = find_flag(with_value, name)) {
      add(*flag, equals != std::string::npos ? argument.substr(equals + 1) : value_of(argument));
    } else if (argument.starts_with("-I=") || argument.starts_with("-o=")) {
      result_.insert(result_.end(), {argument.substr(0, 2), argument.substr(3)});
    } else {
      result_.push_back(argument);
    }
  }

  std::string value_of(const std::string& flag) {
    while (!rest_.empty() && rest_.front().starts_with("-X")) next();
    if (rest_.empty()) throw UsageError(fmt::format("'{}' needs a value", flag));
    return next();
  }

  void add(const Flag& flag, const std::string& value) {
    if (flag.name == "filetype") {
      if (value != "obj" && value != "asm") throw UsageError("-filetype is obj or asm");
      put(value == "obj" ? "--relocatable" : "--text");
    } else if (flag.name == "x") {
      if (value != "assembler")
        throw UsageError(fmt::format("only -x assembler is supported, not {}", value));
    } else if (flag.name == "mcpu") {
      std::erase(result_, processor_);
      put(processor_ = "--arch=" + value);
    } else if (!flag.becomes.empty() && (flag.name != "arch" || value != "amdgcn")) {
      put(fmt::format("{}={}", flag.becomes, value));
    }
  }

  /// Scripts join lists of flags, so one may come twice. The last one counts.
  void put(const std::string& option) {
    const std::string name = option.substr(0, option.find('=') + 1);
    const bool adds = name == "--arch=" || name == "--features=" || name == "--define=";
    std::erase_if(result_, [&](const std::string& earlier) {
      return earlier == option || (!name.empty() && !adds && earlier.starts_with(name));
    });
    result_.push_back(option);
  }

  std::string processor_ = "--arch=";  ///< From the last `-mcpu`.
  std::deque<std::string> rest_;
  Arguments result_;
};

}  // namespace

Arguments with_response_files(const Arguments& arguments) {
  Arguments all;
  for (const std::string& argument : arguments) {
    if (!argument.starts_with('@')) {
      all.push_back(argument);
      continue;
    }
    const std::string text = read_file(argument.substr(1));
    const Arguments words = boost::program_options::split_unix(text, " \t\r\n");
    all.insert(all.end(), words.begin(), words.end());
  }
  return all;
}

Arguments translate_toolchain_flags(const Arguments& arguments) {
  return Translator(arguments).run();
}

}  // namespace rasm::cli
