#include "sources.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace rasm::assembler {
namespace {

constexpr std::string_view quoted_inserted_name = "\"<lowered>\"";
constexpr std::string_view inserted_name =
    quoted_inserted_name.substr(1, quoted_inserted_name.size() - 2);
constexpr std::string_view expansion_name = "<instantiation>";
constexpr std::string_view macro_tag = ";\1";

class MemoryFile final : public llvm::vfs::File {
 public:
  explicit MemoryFile(std::string_view text) : text_(text) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return llvm::vfs::Status(); }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, i64, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(text_, name.str());
  }
  std::error_code close() override { return {}; }

 private:
  std::string_view text_;
};

/// The first line that is longer than `limit`, or nothing. Takes few steps for a high limit.
std::string_view line_over(std::string_view text, u64 limit) {
  while (text.size() > limit) {
    const std::size_t newline = text.rfind('\n', limit);
    if (newline == std::string_view::npos) return text.substr(0, text.find('\n'));
    text.remove_prefix(newline + 1);
  }
  return {};
}

/// Text that is pasted from a page or a terminal brings characters that cannot be seen or told
/// apart.
std::optional<std::string> stray_character(const char* at) {
  const auto* bytes = reinterpret_cast<const llvm::UTF8*>(at);
  if (at == nullptr || llvm::isPrint(*at) || *at == '\t' || *at == '\n' || *at == 0)
    return std::nullopt;
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&bytes, bytes + strnlen(at, 4), &code, llvm::strictConversion) !=
      llvm::conversionOK)
    return fmt::format("the byte {:#x} can only be in a comment or a string", static_cast<u8>(*at));
  const char* kind = code < ' ' ? "control character" : "character";
  if (code == 0xa0) kind = "no-break space";
  if (code == 0xfeff) kind = "byte-order mark";
  return fmt::format("the {} U+{:04X} can only be in a comment or a string", kind, code);
}

Location location_of(const llvm::SMDiagnostic& diagnostic) {
  constexpr std::size_t longest_line_shown = 1000;
  if (!diagnostic.getLoc().isValid()) return {};
  Location location{.file = diagnostic.getFilename().str(),
                    .line = static_cast<u32>(diagnostic.getLineNo()),
                    .column = static_cast<u32>(diagnostic.getColumnNo() + 1)};
  for (const auto& [first, end] : diagnostic.getRanges())
    if (first + 1 == location.column) location.width = end - first;
  if (diagnostic.getLineContents().size() <= longest_line_shown)
    location.text = diagnostic.getLineContents();
  return location;
}

}  // namespace

class Sources::FileSystem final : public llvm::vfs::ProxyFileSystem {
 public:
  explicit FileSystem(Sources& sources)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), sources_(&sources) {}

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(
      const llvm::Twine& path) override {
    const llvm::ErrorOr<std::string_view> text = sources_->read(path.str());
    if (!text) return text.getError();
    return std::make_unique<MemoryFile>(*text);
  }

 private:
  Sources* sources_;
};

Sources::Sources(std::shared_ptr<SourceFiles> files, const AssemblerOptions& options)
    : files_(std::move(files)) {
  const SourceFile& main = files_->front();
  std::vector<std::string> folders = options.include_folders;
  folders.push_back(llvm::sys::path::parent_path(main.name).str());
  manager_.setIncludeDirs(folders);
  manager_.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<FileSystem>(*this));
  manager_.setDiagHandler([](const llvm::SMDiagnostic& diagnostic,
                             void* self) { static_cast<Sources*>(self)->record(diagnostic); },
                          this);
  manager_.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(main.text, main.name), {});
  expansions_left_ += main.text.size() / 8;
  enter(main.text.data());
}

Sources::~Sources() = default;

void Sources::open_new_buffers() {
  while (buffers_seen_ < manager_.getNumBuffers()) open(++buffers_seen_);
}

void Sources::enter(const char* at) {
  open_new_buffers();
  if (current().contains(at)) return;
  const auto found = std::ranges::find_if(
      open_.rbegin(), open_.rend(), [&](const Buffer& buffer) { return buffer.contains(at); });
  if (found == open_.rend()) abandon("a statement is cut off by the end of its file", at);
  open_.erase(found.base(), open_.end());
}

Buffer Sources::describe(u32 id) const {
  const llvm::MemoryBuffer& buffer = *manager_.getMemoryBuffer(id);
  const std::string_view name = buffer.getBufferIdentifier();
  const std::string_view text = buffer.getBuffer();
  if (name == inserted_name) {
    for (const Inserted& inserted : llvm::reverse(inserted_))
      if (inserted.text.data() == text.data()) return {text, inserted.origins};
  }
  if (name != expansion_name) return Buffer(text);
  if (const auto found = repetitions_.find(id); found != repetitions_.end())
    return {text, text.begin(), found->second};
  if (!text.starts_with(macro_tag)) return {text, text.begin(), {}};
  char* end = nullptr;
  const u64 index = std::strtoull(&text[macro_tag.size()], &end, 10);
  return {text, end + 1, index < macros_.size() ? macros_[index].body : Body()};
}

void Sources::open(u32 id) {
  if (next_repetition_.start != nullptr) repetitions_[id] = std::exchange(next_repetition_, {});
  const std::string_view text = open_.emplace_back(describe(id)).text();
  if (text.size() * most_parameter_uses_ > limits::expanded_bytes)
    for (const Macro& macro : macros_) check_calls(macro, text);
  if (current().kind() != Buffer::expansion) return;
  if (open_.size() > limits::macro_depth && depth_of(Buffer::expansion) > limits::macro_depth) {
    abandon(fmt::format("macros nest deeper than the limit of {}; does one use itself without end?",
                        limits::macro_depth),
            nullptr);
  }
  expect_expansion(text.data(), 1, text.size());
  expanded_bytes_ += text.size();
  if (expansions_left_-- == 0)
    abandon(fmt::format("more than the limit of {} macro expansions", limits::expansions), nullptr);
  if (text.starts_with(macro_tag) && !line_over(text, limits::macro_line_bytes).empty()) {
    abandon(fmt::format("a macro expands to a line longer than the limit of {} bytes",
                        limits::macro_line_bytes),
            nullptr);
  }
}

u64 Sources::depth_of(Buffer::Kind kind) const {
  return std::ranges::count(open_, kind, &Buffer::kind);
}

/// LLVM expands a call unseen, so one whose arguments would multiply past the limit is found early.
void Sources::check_calls(const Macro& macro, std::string_view text) {
  const u64 longest = limits::expanded_bytes / std::max<u64>(macro.parameter_uses, 1);
  for (std::string_view line; !(line = line_over(text, longest)).empty();
       text = {line.end(), text.end()}) {
    if (line.find(macro.name) != std::string_view::npos)
      expect_expansion(line.data(), macro.parameter_uses, line.size());
  }
}

void Sources::leave_expansion() {
  if (current().kind() == Buffer::expansion) open_.pop_back();
}

void Sources::resume(const char* at) {
  parser_->getLexer().setBuffer(current().text(), at);
  parser_->getLexer().Lex();
}

Body Sources::body_after(const char* at) {
  const char* newline = std::strchr(origin(at), '\n');
  return {.start = newline != nullptr ? newline + 1 : nullptr};
}

std::string_view Sources::tag_macro(std::string_view name, std::string_view text,
                                    const Body& body) {
  macros_.push_back({name, fmt::format("{}{}\n{}", macro_tag, macros_.size(), text), body,
                     static_cast<u64>(std::ranges::count(text, '\\'))});
  const Macro& macro = macros_.back();
  most_parameter_uses_ = std::max(most_parameter_uses_, macro.parameter_uses);
  for (const Buffer& buffer : open_) check_calls(macro, buffer.text());
  return macro.text;
}

void Sources::expect_file(const char* at, bool binary) {
  include_at_ = at;
  include_is_binary_ = binary;
  if (++includes_ > limits::includes)
    abandon(fmt::format("more than the limit of {} included files", limits::includes), at);
  if (depth_of(Buffer::file) > limits::include_depth) {
    abandon(fmt::format("includes nest deeper than the limit of {}; does a file include itself?",
                        limits::include_depth),
            at);
  }
}

void Sources::expect_expansion(const char* at, u64 times, u64 bytes) {
  if (times > (limits::expanded_bytes - expanded_bytes_) / std::max<u64>(bytes, 1)) {
    abandon(fmt::format("macros and repetitions expand to more than the limit of {} MiB",
                        limits::expanded_bytes >> 20),
            at);
  }
}

std::string_view Sources::stage(std::string text, std::vector<Origin> origins) {
  inserted_.push_back({std::move(text) + '\n', std::move(origins)});
  return quoted_inserted_name;
}

llvm::ErrorOr<std::string_view> Sources::read(const std::string& path) {
  if (path == inserted_name && !inserted_.empty()) return inserted_.back().text;
  llvm::sys::fs::file_status status;
  if (const std::error_code problem = llvm::sys::fs::status(path, status)) return problem;
  if (llvm::sys::fs::is_directory(status)) return std::errc::is_a_directory;
  if (!llvm::sys::fs::is_regular_file(status))
    abandon(fmt::format("'{}' is not a regular file", path), include_at_);
  if (status.getSize() > limits::file_bytes) {
    abandon(fmt::format("'{}' is larger than the limit of {} GiB", path, limits::file_bytes >> 30),
            include_at_);
  }
  const std::string name = path == "-" ? "./-" : path;
  if (include_is_binary_) {
    const auto [binary, added] = binaries_.try_emplace(path);
    if (added) binary->second = read_file(name);
    return binary->second;
  }
  std::string_view& text = included_[path];
  if (text.empty()) {
    text = files_->emplace_back(clean_source(path, read_file(name))).text;
    expansions_left_ += text.size() / 8;
  } else {
    expect_expansion(include_at_, 1, text.size());
    expanded_bytes_ += text.size();
  }
  return text;
}

void Sources::report(Severity severity, const std::string& message, std::string_view where) {
  const llvm::SMRange range(loc(where.begin()), loc(where.end()));
  if (severity == Severity::error) {
    parser_->printError(range.Start, message, range);
  } else if (others_ < limits::diagnostics) {
    takes_notes_ = false;
    severity == Severity::note ? parser_->Note(range.Start, message, range)
                               : static_cast<void>(parser_->Warning(range.Start, message, range));
  }
}

void Sources::abandon(const std::string& message, const char* at) {
  error(message, at);
  throw Abandoned();
}

/// Moves a message about expanded text to where that was written.
Diagnostic Sources::translate(const llvm::SMDiagnostic& diagnostic) const {
  Diagnostic result{.message = diagnostic.getMessage().str(), .location = location_of(diagnostic)};
  if (result.message == "while in macro instantiation") result.message = "expanded from here";
  if (result.message == "expected absolute expression")
    result.message += "; a name in this one is misspelt, defined only later, or an address";
  const std::string_view name = diagnostic.getFilename();
  if (!diagnostic.getLoc().isValid()) result.location.file = files_->front().name;
  if (name != expansion_name && name != inserted_name) return result;

  const u32 id = manager_.FindBufferContainingLoc(diagnostic.getLoc());
  const Origin origin = describe(id).origin(diagnostic.getLoc().getPointer());
  const Location expanded = std::exchange(
      result.location, location_of(manager_.GetMessage(loc(origin), diagnostic.getKind(), "")));
  if (llvm::StringRef(expanded.text).ltrim() == llvm::StringRef(result.location.text).ltrim()) {
    result.location.width = expanded.width;
  } else if (diagnostic.getKind() != llvm::SourceMgr::DK_Note) {
    Diagnostic& note = result.notes.emplace_back(Severity::note, "that line becomes", expanded);
    note.location.file = result.location.file;
    note.location.line = result.location.line;
  }
  return result;
}

void Sources::record(const llvm::SMDiagnostic& diagnostic) {
  Diagnostic recorded = translate(diagnostic);
  if (diagnostic.getKind() == llvm::SourceMgr::DK_Error) {
    const char* at = diagnostic.getLoc().getPointer();
    if (std::optional<std::string> message = stray_character(at)) {
      if (std::exchange(last_stray_, at) == at) return;
      recorded.message = std::move(*message);
    }
    if (++errors_ > limits::diagnostics) {
      diagnostics_.push_back({.message = fmt::format("stopping after {} errors", errors_ - 1)});
      throw Abandoned();
    }
  } else {
    const bool note = diagnostic.getKind() == llvm::SourceMgr::DK_Note;
    recorded.severity = note ? Severity::note : Severity::warning;
    if (note && takes_notes_) {
      // Of a long chain of expansions, the innermost ones and the outermost tell the most.
      std::vector<Diagnostic>& notes = diagnostics_.back().notes;
      if (notes.size() == limits::notes) notes.pop_back();
      notes.push_back(std::move(recorded));
      return;
    }
    takes_notes_ = false;
    if (++others_ > limits::diagnostics) return;
  }
  diagnostics_.push_back(std::move(recorded));
  takes_notes_ = true;
}

}  // namespace rasm::assembler
