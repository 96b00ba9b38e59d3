// Runs the line programs of DWARF 2 to 5. LLVM's own reader is not safe on damaged files.
#include "line_table.hpp"

#include <llvm/BinaryFormat/Dwarf.h>

#include <algorithm>
#include <mutex>

#include "byte_io.hpp"

namespace rasm {
namespace {

using namespace llvm::dwarf;

constexpr std::string_view what = "a line table";

/// It holds from its address to the next row's. Line 0 means that there is no source.
struct Row {
  u64 address = 0;
  u32 file = 1;
  u32 line = 1;
  u32 column = 0;
  bool ends_sequence = false;
};

struct Lines {
  std::vector<std::string> files;
  std::vector<Row> rows;
};

u64 next_leb128(Cursor& cursor, bool is_signed = false) {
  u64 value = 0;
  for (u32 shift = 0; shift < 64; shift += 7) {
    const u8 byte = cursor.next<u8>();
    value |= u64{byte & 0x7fU} << shift;
    if (byte < 0x80) return is_signed && shift < 57 ? sign_extend(value, shift + 7) : value;
  }
  throw Error("a number is too long");
}

class UnitReader {
 public:
  UnitReader(const elf::File& file, ByteView unit, Lines& lines)
      : file_(file), cursor_(unit, what), lines_(lines), first_file_(lines.files.size()) {}

  void read() {
    const u16 version = cursor_.next<u16>();
    if (version >= 5) cursor_.take(2);  // The sizes of an address and of a segment selector.
    const u64 header_size = cursor_.next<u32>();
    const u64 program = cursor_.position() + header_size;
    address_step_ = cursor_.next<u8>();
    cursor_.take(version >= 4 ? 2 : 1);  // Operations in a bundle, and the first `is_stmt`.
    line_base_ = cursor_.next<i8>();
    line_range_ = std::max<u8>(cursor_.next<u8>(), 1);
    operand_counts_ = cursor_.take(cursor_.next<u8>() - 1);
    version >= 5 ? read_described_files() : read_listed_files();
    cursor_.take(program - cursor_.position());
    while (!cursor_.done()) step(cursor_.next<u8>());
  }

 private:
  struct Entry {
    std::string_view path;
    u64 folder = 0;
  };

  /// Folder 0 is where the compiler ran, and is left out.
  void add_file(const Entry& entry, std::span<const Entry> folders) {
    const bool in_folder =
        entry.folder != 0 && entry.folder < folders.size() && !entry.path.starts_with('/');
    lines_.files.push_back(in_folder ? fmt::format("{}/{}", folders[entry.folder].path, entry.path)
                                     : std::string(entry.path));
  }

  void read_listed_files() {
    std::vector<Entry> folders(1);
    for (std::string_view path; !(path = cursor_.next_string()).empty();) folders.push_back({path});
    add_file({}, folders);
    for (std::string_view path; !(path = cursor_.next_string()).empty();) {
      add_file({path, next_leb128(cursor_)}, folders);
      next_leb128(cursor_);  // Its time and its size.
      next_leb128(cursor_);
    }
  }

  std::string_view next_string_in(std::string_view section) {
    const elf::Section* strings = file_.find_section(section);
    return Cursor(strings != nullptr ? strings->bytes : ByteView(), what, cursor_.next<u32>())
        .next_string();
  }

  Entry next_value(u64 form) {
    switch (form) {
      case DW_FORM_string:
        return {cursor_.next_string()};
      case DW_FORM_line_strp:
        return {next_string_in(".debug_line_str")};
      case DW_FORM_strp:
        return {next_string_in(".debug_str")};
      case DW_FORM_udata:
        return {.folder = next_leb128(cursor_)};
      case DW_FORM_data1:
        return {.folder = cursor_.next<u8>()};
      case DW_FORM_data2:
        return {.folder = cursor_.next<u16>()};
      case DW_FORM_data16:
        return {as_text(cursor_.take(16))};
      default:
        throw Error("a form is not supported");
    }
  }

  std::vector<Entry> read_entries() {
    std::vector<std::array<u64, 2>> columns(cursor_.next<u8>());
    for (auto& column : columns) column = {next_leb128(cursor_), next_leb128(cursor_)};
    std::vector<Entry> entries;
    for (u64 count = next_leb128(cursor_); count != 0 && !columns.empty(); --count) {
      Entry& entry = entries.emplace_back();
      for (const auto& [content, form] : columns) {
        const Entry value = next_value(form);
        if (content == DW_LNCT_path) entry.path = value.path;
        if (content == DW_LNCT_directory_index) entry.folder = value.folder;
      }
    }
    return entries;
  }

  void read_described_files() {
    const std::vector<Entry> folders = read_entries();
    for (const Entry& entry : read_entries()) add_file(entry, folders);
  }

  void add_row() { lines_.rows.emplace_back(row_).file += first_file_; }

  void advance(u64 steps) { row_.address += steps * address_step_; }

  void extended_step() {
    Cursor operation(cursor_.take(next_leb128(cursor_)), what);
    const u8 opcode = operation.next<u8>();
    if (opcode == DW_LNE_set_address) row_.address = operation.next<u64>();
    if (opcode == DW_LNE_end_sequence) {
      lines_.rows.push_back({.address = row_.address, .line = 0, .ends_sequence = true});
      row_ = {};
    }
  }

  void step(u8 opcode) {
    const u32 first_special = operand_counts_.size() + 1;
    if (opcode >= first_special) {
      advance((opcode - first_special) / line_range_);
      row_.line += line_base_ + (opcode - first_special) % line_range_;
      add_row();
    } else if (opcode == DW_LNS_extended_op) {
      extended_step();
    } else if (opcode == DW_LNS_copy) {
      add_row();
    } else if (opcode == DW_LNS_advance_pc) {
      advance(next_leb128(cursor_));
    } else if (opcode == DW_LNS_const_add_pc) {
      advance((255 - first_special) / line_range_);
    } else if (opcode == DW_LNS_fixed_advance_pc) {
      row_.address += cursor_.next<u16>();
    } else if (opcode == DW_LNS_advance_line) {
      row_.line += next_leb128(cursor_, true);
    } else if (opcode == DW_LNS_set_file) {
      row_.file = next_leb128(cursor_);
    } else if (opcode == DW_LNS_set_column) {
      row_.column = next_leb128(cursor_);
    } else {
      for (u8 left = static_cast<u8>(operand_counts_[opcode - 1]); left != 0; --left)
        next_leb128(cursor_);
    }
  }

  const elf::File& file_;
  Cursor cursor_;
  Lines& lines_;
  u32 first_file_;
  u8 address_step_ = 1;
  i8 line_base_ = 0;
  u8 line_range_ = 1;
  ByteView operand_counts_;
  Row row_;
};

Lines read_lines(const elf::File& file) try {
  Lines lines;
  const elf::Section* section = file.find_section(".debug_line");
  if (section == nullptr) return lines;
  for (Cursor units(section->bytes, what); !units.done();)
    UnitReader(file, units.take(units.next<u32>()), lines).read();
  // One sequence may start where another ends.
  std::ranges::stable_sort(
      lines.rows, {}, [](const Row& row) { return std::pair(row.address, !row.ends_sequence); });
  return lines;
} catch (const Error&) {
  return {};
}

class DwarfSourceMap final : public SourceMap {
 public:
  explicit DwarfSourceMap(const elf::File& file) : file_(&file) {}

  std::optional<Location> find(u64 address) const override {
    std::call_once(read_, [&] { lines_ = read_lines(*file_); });
    const auto next = std::ranges::upper_bound(lines_.rows, address, {}, &Row::address);
    if (next == lines_.rows.begin()) return std::nullopt;
    const Row& row = next[-1];
    if (row.line == 0 || row.file >= lines_.files.size()) return std::nullopt;
    return Location{.file = lines_.files[row.file], .line = row.line, .column = row.column};
  }

 private:
  const elf::File* file_;
  mutable std::once_flag read_;
  mutable Lines lines_;
};

}  // namespace

std::shared_ptr<const SourceMap> dwarf_source_map(const elf::File& file) {
  return std::make_shared<DwarfSourceMap>(file);
}

}  // namespace rasm
