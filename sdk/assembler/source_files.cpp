#include "source_files.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

namespace rasm::assembler {
namespace {

void unify_newlines(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t at = kept; at < text.size();) {
    if (text[++at] != '\n') text[kept++] = '\n';
    const std::size_t size = std::min(text.find('\r', at), text.size()) - at;
    std::memmove(&text[kept], &text[at], size);
    kept += size;
    at += size;
  }
  text.resize(kept);
  if (!text.ends_with('\n')) text += '\n';
}

class AssemblyMap final : public SourceMap {
 public:
  /// The offsets in `code` are addresses, in order.
  AssemblyMap(std::shared_ptr<const SourceFiles> files, std::vector<CodeOrigin> code)
      : files_(std::move(files)), code_(std::move(code)) {}

  std::optional<Location> find(u64 address) const override {
    const auto next = std::ranges::upper_bound(code_, address, {}, &CodeOrigin::offset);
    if (next == code_.begin() || address - next[-1].offset >= next[-1].size) return std::nullopt;
    for (const SourceFile& file : *files_) {
      const u64 at = std::bit_cast<u64>(next[-1].origin) - std::bit_cast<u64>(file.text.data());
      if (at < file.text.size()) return locate(file, at);
    }
    return std::nullopt;
  }

 private:
  Location locate(const SourceFile& file, u32 at) const {
    const std::scoped_lock lock(mutex_);
    std::vector<u32>& starts = line_starts_[&file];
    if (starts.empty())
      for (u32 start = 0; start < file.text.size(); start = file.text.find('\n', start) + 1)
        starts.push_back(start);
    const u32 line = std::ranges::upper_bound(starts, at) - starts.begin();
    const u32 start = starts[line - 1];
    return {.file = file.name,
            .line = line,
            .column = at - start + 1,
            .width = static_cast<u32>(file.text.find_first_of(" \t\n", at) - at),
            .text = file.text.substr(start, file.text.find('\n', at) - start)};
  }

  std::shared_ptr<const SourceFiles> files_;
  std::vector<CodeOrigin> code_;
  mutable std::mutex mutex_;
  mutable std::map<const SourceFile*, std::vector<u32>> line_starts_;
};

}  // namespace

SourceFile clean_source(std::string name, std::string text) {
  const auto refuse = [&](const char* message) {
    throw Error(Diagnostic{.message = message, .location = {.file = name}});
  };
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    refuse("the file is in UTF-16; save it as UTF-8");
  if (std::string_view(text).substr(0, 256).find('\0') != std::string_view::npos)
    refuse("the file is binary, not text");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  unify_newlines(text);
  return {std::move(name), std::move(text)};
}

std::shared_ptr<const SourceMap> make_source_map(std::shared_ptr<const SourceFiles> files,
                                                 std::vector<CodeOrigin> code,
                                                 std::span<const u64> section_addresses) {
  for (CodeOrigin& instruction : code) instruction.offset += section_addresses[instruction.section];
  if (!std::ranges::is_sorted(code, {}, &CodeOrigin::offset))
    std::ranges::sort(code, {}, &CodeOrigin::offset);
  return std::make_shared<AssemblyMap>(std::move(files), std::move(code));
}

}  // namespace rasm::assembler
