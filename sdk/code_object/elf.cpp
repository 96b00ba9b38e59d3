#include "rasm/code_object/elf.hpp"

#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>

#include "byte_io.hpp"

namespace rasm::elf {
namespace {

using namespace llvm::ELF;

[[noreturn]] void damaged(std::string_view why) {
  throw Error(fmt::format("the file is damaged: {}", why));
}

template <class T>
std::vector<T> records(ByteView bytes) {
  std::vector<T> all(bytes.size() / sizeof(T));
  if (!all.empty()) std::memcpy(all.data(), bytes.data(), all.size() * sizeof(T));
  return all;
}

std::string_view string_at(ByteView table, u64 offset) {
  if (offset == 0) return "";
  const std::size_t end = as_text(table).find('\0', offset);
  if (end == std::string_view::npos) damaged("a name lies outside its string table");
  return as_text(table).substr(offset, end - offset);
}

void read_notes(ByteView bytes, u64 alignment, std::vector<Note>& notes) {
  alignment = alignment == 8 ? 8 : 4;
  for (u64 at = 0; at + sizeof(Elf64_Nhdr) <= bytes.size();) {
    const auto header = read_record<Elf64_Nhdr>(bytes, at, "a note");
    at += sizeof(header);
    const std::string_view owner = as_text(slice(bytes, at, header.n_namesz, "a note's name"));
    at = align_up(at + header.n_namesz, alignment);
    notes.push_back({owner.substr(0, owner.find('\0')), header.n_type,
                     slice(bytes, at, header.n_descsz, "a note")});
    at = align_up(at + header.n_descsz, alignment);
  }
}

class Reader {
 public:
  explicit Reader(ByteView bytes) : bytes_(bytes) {}

  File read() && {
    if (!is_elf(bytes_)) throw Error("not an ELF file");
    const auto header = read_record<Elf64_Ehdr>(bytes_, 0, "the ELF header");
    if (header.getFileClass() != ELFCLASS64 || header.getDataEncoding() != ELFDATA2LSB)
      throw Error("not a 64-bit little-endian ELF file");
    file_.relocatable = header.e_type == ET_REL;
    file_.machine = header.e_machine;
    file_.os_abi = header.e_ident[EI_OSABI];
    file_.abi_version = header.e_ident[EI_ABIVERSION];
    file_.flags = header.e_flags;
    read_segments(header);
    read_sections(header);
    for (const Elf64_Shdr& section : headers_) {
      if (section.sh_type == SHT_SYMTAB) file_.symbols = read_symbols(section);
      if (section.sh_type == SHT_DYNSYM) file_.dynamic_symbols = read_symbols(section);
      if (section.sh_type == SHT_NOTE)
        read_notes(contents(section), section.sh_addralign, file_.notes);
    }
    if (file_.symbols.empty()) file_.symbols = file_.dynamic_symbols;
    for (const Elf64_Shdr& section : headers_)
      if (section.sh_type == SHT_RELA && file_.machine == EM_AMDGPU) read_relocations(section);
    return std::move(file_);
  }

 private:
  ByteView contents(const Elf64_Shdr& section) const {
    if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL) return {};
    return slice(bytes_, section.sh_offset, section.sh_size, "a section");
  }

  const Elf64_Shdr& header_at(u64 index) const {
    if (index >= headers_.size()) damaged(fmt::format("there is no section {}", index));
    return headers_[index];
  }

  void read_segments(const Elf64_Ehdr& header) {
    const ByteView table =
        slice(bytes_, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "the segment table");
    for (const Elf64_Phdr& segment : records<Elf64_Phdr>(table)) {
      if (segment.p_type != PT_LOAD) continue;
      if (segment.p_filesz > segment.p_memsz || segment.p_memsz > ~segment.p_vaddr)
        damaged("a segment's size is impossible");
      file_.segments.push_back({segment.p_vaddr, segment.p_memsz,
                                slice(bytes_, segment.p_offset, segment.p_filesz, "a segment"),
                                (segment.p_flags & PF_W) != 0, (segment.p_flags & PF_X) != 0});
    }
  }

  void read_sections(const Elf64_Ehdr& header) {
    if (header.e_shoff == 0) return;
    if (header.e_shnum == 0) throw Error("files with more than 65,279 sections are not supported");
    headers_ = records<Elf64_Shdr>(
        slice(bytes_, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the section table"));
    const ByteView names = contents(header_at(header.e_shstrndx));
    for (const Elf64_Shdr& section : headers_) {
      const u64 alignment = std::max<u64>(section.sh_addralign, 1);
      if (!std::has_single_bit(alignment)) damaged("a section's alignment is not a power of two");
      if (section.sh_size > ~section.sh_addr) damaged("a section's size is impossible");
      file_.sections.push_back({string_at(names, section.sh_name),
                                section.sh_type,
                                section.sh_flags,
                                section.sh_addr,
                                section.sh_size,
                                alignment,
                                section.sh_entsize,
                                contents(section),
                                {}});
    }
  }

  std::vector<Symbol> read_symbols(const Elf64_Shdr& table) const {
    const ByteView names = contents(header_at(table.sh_link));
    std::vector<Symbol> symbols;
    symbols.reserve(contents(table).size() / sizeof(Elf64_Sym));
    for (const Elf64_Sym& symbol : records<Elf64_Sym>(contents(table))) {
      if (symbol.st_shndx < SHN_LORESERVE) header_at(symbol.st_shndx);
      symbols.push_back({string_at(names, symbol.st_name), symbol.st_value, symbol.st_size,
                         symbol.getType(), symbol.getBinding(),
                         static_cast<u8>(symbol.st_other & 3), symbol.st_shndx});
    }
    return symbols;
  }

  void read_relocations(const Elf64_Shdr& table) {
    if (!file_.relocatable && (table.sh_flags & SHF_ALLOC) == 0) return;
    if (file_.relocatable) header_at(table.sh_info);
    std::vector<Relocation>& list =
        file_.relocatable ? file_.sections[table.sh_info].relocations : file_.dynamic_relocations;
    const std::size_t symbols = (file_.relocatable ? file_.symbols : file_.dynamic_symbols).size();
    for (const Elf64_Rela& entry : records<Elf64_Rela>(contents(table))) {
      if (entry.getSymbol() >= symbols) damaged("a relocation's symbol does not exist");
      list.push_back({entry.r_offset, entry.getType(), entry.getSymbol(), entry.r_addend});
    }
  }

  ByteView bytes_;
  std::vector<Elf64_Shdr> headers_;
  File file_;
};

}  // namespace

const Section* File::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

const Note* File::find_note(std::string_view owner, u32 type) const {
  for (const Note& note : notes)
    if (note.owner == owner && note.type == type) return &note;
  return nullptr;
}

bool is_elf(ByteView bytes) { return as_text(bytes).starts_with("\177ELF"); }

File read(ByteView bytes) { return Reader(bytes).read(); }

Bytes encode(const Note& note) {
  Bytes bytes;
  append_record(bytes, Elf64_Nhdr{static_cast<u32>(note.owner.size() + 1),
                                  static_cast<u32>(note.bytes.size()), note.type});
  append(bytes, as_bytes(note.owner));
  bytes.emplace_back();
  pad(bytes, 4);
  append(bytes, note.bytes);
  pad(bytes, 4);
  return bytes;
}

}  // namespace rasm::elf
