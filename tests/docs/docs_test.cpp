// Runs the examples of README.md and docs/*.md. docs/architecture.md says how blocks are marked.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "rasm/core/files.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

namespace fs = std::filesystem;

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  return lines;
}

struct Block {
  u32 line = 0;  ///< Of its opening fence.
  std::string language;
  std::map<std::string, std::string> marks;  ///< `sketch`, `file=NAME`, `arch=A`.
  Lines lines;

  std::string text() const { return fmt::format("{}\n", fmt::join(lines, "\n")); }
};

Block opened_by(const std::string& words, u32 line) {
  Block block{.line = line};
  std::istringstream stream(words);
  stream >> block.language;
  for (std::string mark; stream >> mark;)
    block.marks[mark.substr(0, mark.find('='))] = mark.substr(mark.find('=') + 1);
  return block;
}

std::vector<Block> blocks_of(const Lines& page) {
  std::vector<Block> blocks;
  std::optional<std::size_t> indent;
  for (u32 at = 0; at < page.size(); ++at) {
    const std::string& line = page[at];
    const std::size_t start = std::min(line.find_first_not_of(' '), line.size());
    if (line.compare(start, 3, "```") != 0) {
      if (indent) blocks.back().lines.push_back(line.substr(std::min(start, *indent)));
    } else if (indent) {
      indent.reset();
    } else {
      indent = start;
      blocks.push_back(opened_by(line.substr(start + 3), at + 1));
    }
  }
  return blocks;
}

/// `...` stands for any lines where it is alone, and for any characters within a line.
bool matches(std::span<const std::string> shown, std::span<const std::string> output) {
  if (shown.empty()) return output.empty();
  const bool skips = std::regex_match(shown.front(), std::regex(R"( *\.\.\.)"));
  if (skips && matches(shown.subspan(1), output)) return true;
  if (output.empty()) return false;
  if (skips) return matches(shown, output.subspan(1));
  const std::string literal = std::regex_replace(shown.front(), std::regex(R"([^\w ])"), R"(\$&)");
  const std::regex pattern(std::regex_replace(literal, std::regex(R"((\\\.){3})"), ".*"));
  return std::regex_match(output.front(), pattern) && matches(shown.subspan(1), output.subspan(1));
}

/// A reader who follows one page from top to bottom, in a folder that has the examples.
class Reader {
 public:
  explicit Reader(std::string page) : page_(std::move(page)) {
    fs::copy(source_path("examples"), folder_ / "examples", fs::copy_options::recursive);
    fs::create_directory(folder_ / "build");
    for (const std::string part : {"bin", "examples"})
      fs::create_directory_symlink(build_path(part), folder_ / ("build/" + part));
  }

  /// Gives what went wrong, each with its place.
  Lines follow(const std::string& text) {
    for (const Block& block : blocks_of(lines_of(text))) follow(block);
    if (!body_.empty()) run_program_so_far();
    return problems_;
  }

 private:
  void follow(const Block& block) {
    line_ = block.line;
    for (const auto& [mark, value] : block.marks)
      if (mark != "sketch" && mark != "file" && mark != "arch") complain("unknown mark " + mark);
    if (block.marks.contains("sketch")) return;
    if (block.marks.contains("file")) {
      folder_.write(block.marks.at("file"), block.text());
    } else if (block.language == "sh") {
      must_succeed(block.text());
    } else if (block.language == "console") {
      replay(block.lines);
    } else if (block.language == "asm") {
      folder_.write("block.s", block.text());
      must_succeed("rasm as block.s --arch " +
                   (block.marks.contains("arch") ? block.marks.at("arch") : "gfx942"));
    } else if (block.language == "cpp") {
      add_code(block);
    } else if (!std::set<std::string>{"text", "toml", "cmake"}.contains(block.language)) {
      complain(
          "a block is sh, console, asm, cpp, text, toml or cmake, or has the mark sketch or file=");
    }
  }

  Outcome shell(const std::string& script) const {
    return run_program({"bash", "-ec",
                        R"(set -o pipefail; cd "$1"; PATH=$2:$3:$PATH; exec 2>&1; )" + script,
                        "bash", folder_.path(), build_path("bin"), llvm_tool("")});
  }

  void must_succeed(const std::string& script) {
    const Outcome outcome = shell(script);
    if (outcome.status != 0) complain(fmt::format("status {}:\n{}", outcome.status, outcome.out));
  }

  void replay(const Lines& session) {
    const auto is_command = [](const std::string& line) { return line.starts_with("$ "); };
    for (auto at = session.begin(); at != session.end();) {
      if (!is_command(*at)) {
        complain("a console block starts with '$ '");
        return;
      }
      std::string command = at++->substr(2);
      while (command.ends_with('\\') && at != session.end()) command += '\n' + *at++;
      const Lines shown(at, std::find_if(at, session.end(), is_command));
      at += std::ssize(shown);
      if (shown.empty()) {
        must_succeed(command);
      } else if (const Outcome outcome = shell(command); !matches(shown, lines_of(outcome.out))) {
        complain(fmt::format("$ {}\nprints instead:\n{}", command, outcome.out));
      }
    }
  }

  /// Each block opens a scope in `main`, so it may use or hide the names of those before it.
  void add_code(const Block& block) {
    const bool whole = block.text().find("int main(") != std::string::npos;
    const std::string place = fmt::format("#line {} \"{}\"\n", block.line + 1, page_);
    if (whole) {
      compile_and_run(place + block.text());
      return;
    }
    body_ += "{\n" + place;
    ++scopes_;
    for (const std::string& line : block.lines) {
      const bool includes = line.starts_with("#include");
      if (includes) includes_ += line + '\n';
      body_ += includes ? "\n" : line + '\n';
    }
  }

  void run_program_so_far() {
    compile_and_run(includes_ + "int main() " + body_ + std::string(scopes_, '}'));
  }

  void compile_and_run(const std::string& program) {
    folder_.write("block.cpp", program);
    must_succeed(RASM_COMPILE " block.cpp -o block " RASM_LINK " && ./block");
  }

  void complain(const std::string& what) {
    problems_.push_back(fmt::format("{}:{}: {}", page_, line_, what));
  }

  std::string page_;
  u32 line_ = 0;
  TemporaryFolder folder_;
  std::string includes_;
  std::string body_;
  u32 scopes_ = 0;
  Lines problems_;
};

Lines pages() {
  Lines found;
  for (const std::string folder : {"", "docs/"})
    for (const fs::path& path : fs::directory_iterator(source_path(folder)))
      if (path.extension() == ".md") found.push_back(folder + path.filename().string());
  std::ranges::sort(found);
  return found;
}

class Page : public ::testing::TestWithParam<std::string> {};

TEST_P(Page, HasExamplesThatWork) {
  for (const std::string& problem : Reader(GetParam()).follow(read_file(source_path(GetParam()))))
    ADD_FAILURE() << problem;
}

TEST_P(Page, LinksToFilesThatExist) {
  const fs::path page = source_path(GetParam());
  const std::string text = read_file(page);
  const std::regex link(R"(\]\(([\w./-]+)(#[\w-]+)?\))");
  for (std::sregex_iterator at(text.begin(), text.end(), link), end; at != end; ++at)
    EXPECT_TRUE(fs::exists(page.parent_path() / at->str(1))) << at->str();
}

INSTANTIATE_TEST_SUITE_P(Manual, Page, ::testing::ValuesIn(pages()), [](const auto& about) {
  return std::regex_replace(fs::path(about.param).stem().string(), std::regex(R"(\W)"), "_");
});

TEST(Reader, NoticesEachKindOfBrokenExample) {
  for (const std::string_view block :
       {"sh\nfalse\ntrue", "sh\nfalse | cat", "console\n$ echo a\nb", "console\n$ seq 3\n1\n...\n2",
        "console\n$ false", "console\n$ echo abc\na.c", "asm\nv_nonsense", "cpp\nreturn 1;",
        "\ntext", "sh skech\ntrue"})
    EXPECT_EQ(Reader("page").follow(fmt::format("```{}\n```", block)).size(), 1) << block;
}

}  // namespace
}  // namespace rasm::testing
