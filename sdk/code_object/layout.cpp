#include "layout.hpp"

#include <algorithm>

#include "rasm/code_object/code_object.hpp"

namespace rasm {
namespace {

using namespace llvm::ELF;

constexpr u64 page_size = 4096;
constexpr u64 largest_file = u64{4} << 30;
constexpr std::string_view relro_padding = ".relro_padding";

/// In address order. Each but the last is one loadable segment.
enum class Region : u8 { read_only, code, relro, writable, unloaded };

Region region_of(const OutputSection& section) {
  constexpr std::array<std::string_view, 8> relro{".data.rel.ro", ".init_array", ".fini_array",
                                                  ".ctors",       ".dtors",      ".dynamic",
                                                  ".got",         relro_padding};
  if ((section.flags & SHF_ALLOC) == 0) return Region::unloaded;
  if ((section.flags & SHF_EXECINSTR) != 0) return Region::code;
  if ((section.flags & SHF_WRITE) == 0) return Region::read_only;
  return std::ranges::count(relro, section.name) != 0 ? Region::relro : Region::writable;
}

/// Notes and the loader's tables come first, and what takes no room in the file last.
std::pair<Region, int> rank(const OutputSection* section) {
  const Region region = region_of(*section);
  if (section->type == SHT_NOBITS) return {region, 3};
  if (region != Region::read_only || section->type == SHT_PROGBITS) return {region, 2};
  return {region, section->type == SHT_NOTE ? 0 : 1};
}

u64 file_size(const OutputSection& section) {
  return section.type == SHT_NOBITS ? 0 : section.size;
}

u64 within_limit(u64 bytes, u64 limit = CodeObject::largest_image) {
  if (bytes > limit) {
    throw Error(
        fmt::format("the code object would be larger than the limit of {} GiB", limit >> 30));
  }
  return bytes;
}

Elf64_Phdr segment_of(u32 type, const OutputSection& section) {
  const u32 flags = PF_R | ((section.flags & SHF_WRITE) != 0 ? PF_W : 0) |
                    ((section.flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
  return {type,
          flags,
          section.offset,
          section.address,
          section.address,
          file_size(section),
          section.size,
          std::max(section.alignment, type == PT_LOAD ? page_size : 1)};
}

void extend(Elf64_Phdr& segment, const OutputSection& section) {
  segment.p_flags |= segment_of(PT_LOAD, section).p_flags;
  segment.p_memsz = section.address + section.size - segment.p_vaddr;
  if (section.type != SHT_NOBITS) segment.p_filesz = segment.p_memsz;
  segment.p_align = std::max(segment.p_align, section.alignment);
}

Elf64_Ehdr file_header(const elf::File& object) {
  return {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, object.os_abi,
                      object.abi_version},
          .e_type = ET_DYN,
          .e_machine = object.machine,
          .e_version = EV_CURRENT,
          .e_phoff = sizeof(Elf64_Ehdr),
          .e_flags = object.flags,
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_phentsize = sizeof(Elf64_Phdr),
          .e_shentsize = sizeof(Elf64_Shdr)};
}

}  // namespace

u64 OutputSection::reserve(u64 bytes, u64 aligned_to) {
  alignment = std::max(alignment, within_limit(aligned_to));
  const u64 start = align_up(size, aligned_to);
  size = within_limit(start + within_limit(bytes));
  return start;
}

Bytes Layout::arrange(const elf::File& object) {
  padding_ = &add({.name = relro_padding, .type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE});
  OutputSection& names_section = add({.name = ".shstrtab", .type = SHT_STRTAB});
  for (OutputSection& section : storage_) ordered_.push_back(&section);
  std::ranges::stable_sort(ordered_, {}, rank);

  StringTable names;
  std::vector<Elf64_Shdr> headers(1);
  for (OutputSection* section : ordered_) {
    section->index = headers.size();
    headers.push_back({.sh_name = names.add(section->name)});
  }
  names_section.size = names.bytes().size();
  assign_addresses(sizeof(Elf64_Ehdr) + segments().size() * sizeof(Elf64_Phdr));

  const std::vector<Elf64_Phdr> program_headers = segments();
  Elf64_Ehdr header = file_header(object);
  header.e_shoff = align_up(ordered_.back()->offset + file_size(*ordered_.back()), 8);
  header.e_phnum = program_headers.size();
  header.e_shnum = headers.size();
  header.e_shstrndx = names_section.index;
  for (const OutputSection* section : ordered_) {
    headers[section->index] = {headers[section->index].sh_name,
                               section->type,
                               section->flags,
                               section->address,
                               section->offset,
                               section->size,
                               section->link != nullptr ? section->link->index : 0,
                               section->info,
                               section->alignment,
                               section->entry_size};
  }

  Bytes file(header.e_shoff + headers.size() * sizeof(Elf64_Shdr));
  write_record(file, 0, header);
  std::ranges::copy(std::as_bytes(std::span(program_headers)), &file[header.e_phoff]);
  std::ranges::copy(std::as_bytes(std::span(headers)), &file[header.e_shoff]);
  std::ranges::copy(names.bytes(), &file[names_section.offset]);
  return file;
}

void Layout::assign_addresses(u64 start) {
  u64 address = start;
  u64 file_end = start;
  u64 distance = 0;  // From the segment's place in the file to its address.
  Region region = Region::read_only;
  for (OutputSection* section : ordered_) {
    const bool starts_segment = std::exchange(region, region_of(*section)) != region_of(*section);
    if (region == Region::unloaded) {
      section->offset = align_up(file_end, section->alignment);
    } else {
      // A segment moves to the next page but keeps its place within it, so the file has no gap.
      if (starts_segment) address = align_up(address, page_size) + address % page_size;
      section->address = align_up(address, section->alignment);
      if (starts_segment) {
        u64 alignment = page_size;
        for (const OutputSection* other : ordered_)
          if (region_of(*other) == region) alignment = std::max(alignment, other->alignment);
        distance = (section->address - file_end) / alignment * alignment;
      }
      section->offset = section->address - distance;
      address = within_limit(section->address + section->size);
      if (section == padding_) section->size = align_up(address, page_size) - address;
    }
    if (section->type != SHT_NOBITS || starts_segment)
      file_end = within_limit(section->offset + file_size(*section), largest_file);
  }
}

std::vector<Elf64_Phdr> Layout::segments() const {
  std::vector<Elf64_Phdr> all{{.p_type = PT_PHDR, .p_flags = PF_R, .p_align = 8},
                              segment_of(PT_LOAD, {})};
  std::vector<Elf64_Phdr> notes;
  Elf64_Phdr dynamic{};
  Elf64_Phdr relro{};
  Region region = Region::read_only;
  const OutputSection* previous = nullptr;
  for (const OutputSection* section : ordered_) {
    if (region_of(*section) == Region::unloaded) break;
    if (std::exchange(region, region_of(*section)) != region_of(*section))
      all.push_back(segment_of(PT_LOAD, *section));
    extend(all.back(), *section);
    if (region == Region::relro) relro = all.back();
    if (section->type == SHT_DYNAMIC) dynamic = segment_of(PT_DYNAMIC, *section);
    if (section->type == SHT_NOTE) {
      if (notes.empty() || previous->type != SHT_NOTE || previous->alignment != section->alignment)
        notes.push_back(segment_of(PT_NOTE, *section));
      extend(notes.back(), *section);
    }
    previous = section;
  }
  relro.p_type = PT_GNU_RELRO;
  relro.p_flags = PF_R;
  relro.p_align = 1;
  all.insert(all.end(), {dynamic, relro, {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}});
  all.insert(all.end(), notes.begin(), notes.end());
  all[0].p_offset = all[0].p_vaddr = all[0].p_paddr = sizeof(Elf64_Ehdr);
  all[0].p_filesz = all[0].p_memsz = all.size() * sizeof(Elf64_Phdr);
  return all;
}

}  // namespace rasm
