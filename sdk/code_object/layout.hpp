// Gives a shared object's sections their order, addresses and file offsets, and writes its headers.
#pragma once

#include <llvm/BinaryFormat/ELF.h>

#include <deque>

#include "byte_io.hpp"
#include "rasm/code_object/elf.hpp"
#include "symbol_tables.hpp"

namespace rasm {

struct OutputSection {
  std::string_view name;
  u32 type = 0;
  u64 flags = 0;
  u64 alignment = 1;
  u64 entry_size = 0;
  u64 size = 0;
  const OutputSection* link = nullptr;
  u32 info = 0;

  // Set by `Layout::arrange`.
  u32 index = 0;
  u64 address = 0;
  u64 offset = 0;

  /// Makes room at the end, and gives its offset in the section.
  u64 reserve(u64 bytes, u64 aligned_to);
};

class Layout {
 public:
  /// Sections of one kind stay in the order in which they are added.
  OutputSection& add(const OutputSection& section) { return storage_.emplace_back(section); }

  /// Gives the file with its headers in place and every section zero. `object` supplies the target.
  Bytes arrange(const elf::File& object);

 private:
  void assign_addresses(u64 start);
  std::vector<llvm::ELF::Elf64_Phdr> segments() const;

  std::deque<OutputSection> storage_;
  std::vector<OutputSection*> ordered_;
  const OutputSection* padding_ = nullptr;  ///< An input section may have its name too.
};

}  // namespace rasm
