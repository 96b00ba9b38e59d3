#include "places.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>
#include <utility>

#include "assembler/source_files.hpp"

namespace rasm::emulator {
namespace {

/// The instructions of one line that lie together.
struct Stretch {
  u64 address;
  std::string file;
  u32 line;
};

std::vector<Stretch> stretches_of(const CodeObject& code, const Kernel& kernel) {
  std::vector<Stretch> stretches;
  for (u64 address = kernel.entry; address < kernel.entry + kernel.code_bytes; address += 4) {
    std::optional<Location> place = code.source_location(address);
    if (!place || place->line == 0) continue;
    if (stretches.empty() || stretches.back().line != place->line ||
        stretches.back().file != place->file)
      stretches.push_back({address, std::move(place->file), place->line});
  }
  return stretches;
}

std::optional<u64> read_number(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin() + (hexadecimal ? 2 : 0), text.end(), value,
                                            hexadecimal ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::vector<u64> at_line(std::span<const Stretch> stretches, const std::string& file, u64 line) {
  std::vector<u64> addresses;
  u32 nearest = ~0U;
  for (const Stretch& stretch : stretches) {
    if (stretch.file != file && !stretch.file.ends_with('/' + file)) continue;
    if (stretch.line < line || stretch.line > nearest) continue;
    if (std::exchange(nearest, stretch.line) != stretch.line) addresses.clear();
    addresses.push_back(stretch.address);
  }
  return addresses;
}

/// `.L` labels and those of portable kernels leave no symbol, so they are sought in the source.
std::vector<u64> at_source_label(std::span<const Stretch> stretches, const std::string& label) {
  std::set<std::string> files;
  for (const Stretch& stretch : stretches) files.insert(stretch.file);
  std::vector<u64> addresses;
  for (const std::string& file : files) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored)) continue;
    const std::string text = assembler::clean_source(file, read_file(file)).text;
    u32 line = 1;
    for (std::size_t at = 0; at < text.size(); at = text.find('\n', at) + 1, ++line) {
      if (text.compare(text.find_first_not_of(" \t", at), label.size() + 1, label + ':') == 0)
        std::ranges::copy(at_line(stretches, file, line), std::back_inserter(addresses));
    }
  }
  return addresses;
}

}  // namespace

std::vector<u64> find_place(const CodeObject& code, const Kernel& kernel,
                            const std::string& place) {
  const std::size_t plus = place.rfind('+');
  const std::optional<u64> offset =
      plus == std::string::npos ? std::nullopt : read_number(place.substr(plus + 1));
  if (const elf::Symbol* symbol = code.find_symbol(offset ? place.substr(0, plus) : place))
    return {symbol->value + offset.value_or(0)};

  const std::vector<Stretch> stretches = stretches_of(code, kernel);
  const std::size_t colon = place.rfind(':');
  const std::optional<u64> line = read_number(place.substr(colon + 1));
  if (!line || stretches.empty()) return at_source_label(stretches, place);
  // A kernel may begin in an included macro or function, but it seldom ends in one.
  return at_line(stretches,
                 colon == std::string::npos ? stretches.back().file : place.substr(0, colon),
                 *line);
}

}  // namespace rasm::emulator
