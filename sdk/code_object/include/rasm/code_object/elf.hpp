// A 64-bit little-endian ELF file as plain values, which view the file's bytes.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "rasm/core/files.hpp"

namespace rasm::elf {

// Types, flags and other numbers are those of the ELF standard.

struct Relocation {
  u64 offset = 0;  ///< In its section, or for a dynamic one an address.
  u32 type = 0;
  u32 symbol = 0;
  i64 addend = 0;

  bool operator==(const Relocation&) const = default;
};

struct Section {
  std::string_view name;
  u32 type = 0;
  u64 flags = 0;
  u64 address = 0;
  u64 size = 0;
  u64 alignment = 1;
  u64 entry_size = 0;
  std::span<const std::byte> bytes;     ///< Empty where the file has none, as for `.bss`.
  std::vector<Relocation> relocations;  ///< In a relocatable object.

  bool loaded() const { return (flags & 2) != 0; }
  bool executable() const { return (flags & 4) != 0; }
  bool contains(u64 at) const { return at - address < size; }
};

struct Symbol {
  std::string_view name;
  u64 value = 0;  ///< An address, or in a relocatable object an offset in the section.
  u64 size = 0;
  u8 type = 0;
  u8 binding = 0;
  u8 visibility = 0;
  u32 section = 0;

  bool defined() const { return section != 0; }
};

/// A loadable segment. Past its `bytes` it is zero.
struct Segment {
  u64 address = 0;
  u64 size = 0;
  std::span<const std::byte> bytes;
  bool writable = false;
  bool executable = false;
};

struct Note {
  std::string_view owner;
  u32 type = 0;
  std::span<const std::byte> bytes;
};

/// Lists of sections and symbols keep their null entry, so that the file's indices hold.
struct File {
  bool relocatable = false;
  u16 machine = 0;
  u8 os_abi = 0;
  u8 abi_version = 0;
  u32 flags = 0;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;  ///< The dynamic ones, if the file is stripped.
  std::vector<Symbol> dynamic_symbols;
  std::vector<Relocation> dynamic_relocations;
  std::vector<Segment> segments;
  std::vector<Note> notes;

  const Section* find_section(std::string_view name) const;
  const Note* find_note(std::string_view owner, u32 type) const;
};

bool is_elf(std::span<const std::byte> bytes);

/// Every range and index of the result has been checked. Throws `Error`.
File read(std::span<const std::byte> bytes);

/// A note as it is stored in a note section.
Bytes encode(const Note& note);

}  // namespace rasm::elf
