// How launches are run and watched, from settings in text: options, or a HIP program's environment.
#pragma once

#include <list>
#include <map>

#include "rasm/emulator/launch.hpp"

namespace rasm {

class Caches;

/// A setting's text makes no sense. The message names it as an option.
class BadSetting : public Error {
 public:
  using Error::Error;
};

class Watch {
 public:
  struct Setting {
    enum class Kind : u8 {
      text,
      flag,      ///< Any value turns it on.
      repeated,  ///< Its values are lines.
      input,     ///< The path of a file to read.
      report,    ///< The path of a file that `write_reports` writes.
    };

    const char* name;
    Kind kind;
    const char* placeholder;
    std::string help;
  };

  /// By the settings' names. One that is missing or empty has its default.
  using Values = std::map<std::string, std::string>;

  static std::vector<Setting> settings();

  /// Opens the report files, so that a bad path is known before the run. Throws `Error`.
  explicit Watch(Values values);

  const RunOptions& options() const { return options_; }
  /// Where only one kernel will run: throws `Error` if the settings do not suit it.
  void validate(const Kernel& kernel) const;
  /// Whether it has a trace or a report, in which unrelated launches would be mixed up.
  bool follows_one_launch() const { return require_traced_ || !reports_.empty(); }
  /// Once, after the last launch. Throws `Error`, also if a trace has not shown what it was to.
  void write_reports();

 private:
  struct Report {
    Report(const std::string& path, std::function<std::string()> contents)
        : file(path), text(std::move(contents)) {}

    OutputFile file;
    std::function<std::string()> text;
  };

  std::shared_ptr<Caches> caches_;
  RunOptions options_;
  std::list<Report> reports_;
  std::function<void()> require_traced_;
};

}  // namespace rasm
