#include "rasm/emulator/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <utility>

#include "rasm/core/diagnostic.hpp"

namespace rasm {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr u32 longest_header = 4096;

bool is_npy(std::string_view path) { return boost::iends_with(path, ".npy"); }

u64 byte_count(std::span<const u64> extents, u64 element_bytes) {
  u64 bytes = element_bytes;
  for (const u64 extent : extents)
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      throw Error(fmt::format("an array of {} is too large", fmt::join(extents, "x")));
  return bytes;
}

/// A file whose size is known. What is not a regular file has to be read first to learn that.
class Input {
 public:
  explicit Input(const std::string& path) : path_(path) {
    std::error_code error;
    left_ = std::filesystem::file_size(path, error);
    if (!error && path != "-") stream_ = std::make_unique<std::ifstream>(path, std::ios::binary);
    if (stream_ && stream_->good()) return;
    std::string contents = read_file(path);
    left_ = contents.size();
    stream_ = std::make_unique<std::istringstream>(std::move(contents));
  }

  u64 left() const { return left_; }

  void read(void* into, u64 bytes) {
    if (!stream_->read(static_cast<char*>(into), static_cast<std::streamsize>(bytes)))
      refuse("it is truncated");
    left_ -= bytes;
  }

  std::string read(u64 bytes) {
    std::string text(bytes, '\0');
    read(text.data(), bytes);
    return text;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(fmt::format("cannot read '{}': {}", path_, why));
  }

 private:
  std::string path_;
  std::unique_ptr<std::istream> stream_;
  u64 left_ = 0;
};

struct NpyHeader {
  ArrayShape shape;
  u32 element_bytes = 1;
  u32 swapped_bytes = 0;  ///< The size of each number, if they are big-endian.
  bool fortran_order = false;
};

std::string read_dictionary(Input& input) {
  if (input.left() < npy_magic.size() || input.read(npy_magic.size()) != npy_magic)
    input.refuse("it is not a .npy file");
  const char major = input.read(2)[0];
  if (major < 1 || major > 3) input.refuse(fmt::format("there is no .npy version {:d}", major));
  u32 length = 0;
  input.read(&length, major == 1 ? 2 : 4);
  if (length > longest_header) input.refuse("its header is past the limit of 4096 bytes");
  return input.read(length);
}

NpyHeader read_header(Input& input) {
  const std::string dictionary = read_dictionary(input);
  const auto entry = [&](std::string_view key, std::string_view value, std::string_view complaint) {
    std::smatch match;
    const std::regex pattern(fmt::format(R"(['"]{}['"]\s*:\s*{})", key, value));
    if (!std::regex_search(dictionary, match, pattern)) input.refuse(complaint);
    return match;
  };

  const std::smatch type = entry("descr", R"(['"]([<>|=]?)([biufcV])([1-9]\d{0,5})['"])",
                                 "its elements are not plain numbers");
  NpyHeader header{.element_bytes = static_cast<u32>(std::stoul(type[3]))};
  header.shape.numpy_type = (type[1] == "|" ? "|" : "<") + type.str(2) + type.str(3);
  if (type[1] == ">") header.swapped_bytes = header.element_bytes / (type[2] == "c" ? 2 : 1);
  header.fortran_order =
      entry("fortran_order", "(True|False)", "its header has no order")[1] == "True";

  const std::string extents =
      entry("shape", R"(\(((\s*\d{1,18}L?\s*(,|(?=\))))*)\s*\))", "its header has no shape")[1];
  const std::regex number(R"(\d+)");
  for (std::sregex_iterator at(extents.begin(), extents.end(), number), end; at != end; ++at)
    header.shape.extents.push_back(std::stoull(at->str()));
  return header;
}

/// The file has the first index fastest, and memory the last.
void read_transposed(Input& input, const NpyHeader& header, std::byte* into) {
  const std::vector<u64>& extents = header.shape.extents;
  std::vector<u64> strides(extents.size());
  for (std::size_t d = 0; d < extents.size(); ++d)
    strides[d] = byte_count(std::span(extents).subspan(d + 1), header.element_bytes);
  std::vector<u64> index(extents.size());
  for (u64 offset = 0; input.left() > 0;) {
    input.read(into + offset, header.element_bytes);
    for (std::size_t d = 0; d < extents.size(); ++d) {
      offset += strides[d];
      if (++index[d] < extents[d]) break;
      offset -= std::exchange(index[d], 0) * strides[d];
    }
  }
}

}  // namespace

Array make_array(DeviceMemory& memory, const ElementType& type, std::vector<u64> extents,
                 std::string name) {
  const Allocation& allocation = memory.allocate(byte_count(extents, type.bytes), std::move(name));
  return {&allocation, {std::string(type.numpy), std::move(extents)}};
}

Array read_array(DeviceMemory& memory, const std::string& path, std::string name) {
  Input input(path);
  if (boost::iends_with(path, ".npz")) input.refuse("it is an archive; save the array as .npy");
  const NpyHeader header =
      is_npy(path) ? read_header(input) : NpyHeader{.shape = {.extents = {input.left()}}};
  const u64 bytes = byte_count(header.shape.extents, header.element_bytes);
  if (bytes != input.left())
    input.refuse(fmt::format("its header promises {} bytes, and {} follow", bytes, input.left()));

  const Allocation& allocation = memory.allocate(bytes, std::move(name));
  if (header.fortran_order) {
    read_transposed(input, header, allocation.host);
  } else {
    input.read(allocation.host, bytes);
  }
  if (const u32 step = header.swapped_bytes; step > 1)
    for (u64 at = 0; at + step <= bytes; at += step)
      std::reverse(allocation.host + at, allocation.host + at + step);
  return {&allocation, header.shape};
}

void write_array(const Array& array, std::string_view path, OutputFile& file) {
  if (is_npy(path)) {
    const std::vector<u64>& extents = array.shape.extents;
    const std::string dictionary = fmt::format(
        "{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", array.shape.numpy_type,
        fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
    // Version 1.0. Spaces and a newline make the data start at a multiple of 64.
    const u64 preamble = npy_magic.size() + 4;
    const u64 length = align_up(preamble + dictionary.size() + 1, 64) - preamble;
    const std::array<char, 4> numbers{1, 0, static_cast<char>(length),
                                      static_cast<char>(length >> 8)};
    file.write(as_bytes(npy_magic));
    file.write(std::as_bytes(std::span(numbers)));
    file.write(as_bytes(fmt::format("{:{}}\n", dictionary, length - 1)));
  }
  file.write({array.allocation->host, array.allocation->size});
}

}  // namespace rasm
