#include "rasm/assembler/disassembler.hpp"

#include "assembler/inputs.hpp"
#include "code_object/container.hpp"
#include "section_text.hpp"

namespace rasm {
namespace {

using namespace llvm::ELF;
using namespace listing;

/// Machine code of any length has a control character, if only in its last instruction.
bool looks_like_text(std::string_view contents) {
  return !contents.empty() && std::ranges::none_of(contents, [](char c) {
    return c >= 0 && c < ' ' && c != '\n' && c != '\t' && c != '\r' && c != '\f';
  });
}

void write_notes(const elf::File& file, Page& page) {
  for (const elf::Section& section : file.sections) {
    if (section.type != SHT_NOTE || !section.loaded()) continue;
    for (const elf::Note& note : file.notes) {
      const u64 offset = note.bytes.data() - section.bytes.data();
      if (offset - 1 >= section.size || note.owner == processor_note_owner) continue;
      const bool is_metadata = note.owner == metadata_note_owner && note.type == metadata_note_type;
      if (const auto yaml = is_metadata ? metadata_as_yaml(note.bytes) : std::nullopt) {
        page.line("\n\t.amdgpu_metadata\n{}\t.end_amdgpu_metadata", *yaml);
      } else {
        page.line("\n\t.section {},\"a\",@note\n\t.p2align 2", spelled(section.name));
        write_bytes(elf::encode(note), page);
      }
    }
  }
}

/// They come last, so that none can be mistaken for a part of an instruction.
void write_unplaced_symbols(const Outline& outline, Page& page) {
  if (!outline.unplaced().empty()) page.end_line();
  for (const Label& label : outline.unplaced()) {
    const elf::Symbol& symbol = *label.symbol;
    write_attributes(label, page);
    if (symbol.section == SHN_ABS) {
      page.line("\t.set {}, {}", label.name, static_cast<i64>(symbol.value));
    } else if (symbol.section == SHN_COMMON || symbol.section == SHN_AMDGPU_LDS) {
      page.line("\t.{} {}, {}, {}", symbol.section == SHN_COMMON ? "comm" : "amdgpu_lds",
                label.name, symbol.size, symbol.value);
    }
  }
}

void write_object(const elf::File& file, const Target& target, const ListingOptions& options,
                  const Registry& registry, Page& page) {
  const Outline outline(file, target, registry);
  page.line("\t.amdgcn_target \"{}{}\"", target_prefix, target.id());
  page.line("\t.amdhsa_code_object_version {}", version_of(file));
  for (const std::string& name : outline.table_symbols()) page.line("\t.globl {}", name);

  // Code comes first: a descriptor copies attributes from its kernel's symbol.
  u32 wave_size = registry.target(target.name()).wave_size();
  for (const bool code : {true, false})
    for (u32 i = 0; i < file.sections.size(); ++i)
      if (outline.section(i).listed && file.sections[i].executable() == code)
        write_section(outline, i, options, wave_size, page);
  write_unplaced_symbols(outline, page);
  write_notes(file, page);
}

void write_raw(std::span<const std::byte> code, const ListingOptions& options,
               const Registry& registry, Page& page) {
  if (options.source.arch.empty())
    throw Error("the file is not a code object or a bundle; for raw machine code, add --arch");
  const Target& target = registry.target(options.source.arch, options.source.assembler.features);
  elf::File file = empty_object(target);
  file.relocatable = false;
  file.sections.push_back({.name = ".text",
                           .type = SHT_PROGBITS,
                           .flags = SHF_ALLOC | SHF_EXECINSTR,
                           .size = code.size(),
                           .bytes = code});
  write_object(file, target, options, registry, page);
}

void write_container(std::span<const std::byte> contents, const ListingOptions& options,
                     const Registry& registry, Page& page) {
  const assembler::GpuObjects found = assembler::gpu_objects(contents, options.source, registry);
  for (u32 number = 0; const elf::File& file : found.files) {
    if (found.files.size() > 1) {
      page.line("{}; Code object {} of {}. Each assembles only alone: choose one with --kernel.",
                number == 0 ? "" : "\n", number + 1, found.files.size());
    }
    ++number;
    const TargetOptions spelling{.true16 = options.source.assembler.features.true16};
    write_object(file, registry.target(target_id_of(file, registry), spelling), options, registry,
                 page);
  }
}

}  // namespace

void disassemble(std::span<const std::byte> file, const ListingOptions& options,
                 const std::function<void(std::string_view)>& write) try {
  AssemblerOptions assembler = options.source.assembler;
  const Registry& registry =
      assembler.registry != nullptr ? *assembler.registry : Registry::standard();
  Page page(write);
  if (!options.raw && assembler::is_container(file)) {
    write_container(file, options, registry, page);
  } else if (!options.raw && looks_like_text(as_text(file))) {
    assembler.arch = options.source.arch;
    const CodeObject code = assemble(std::string(as_text(file)), assembler).code_object();
    write_container(code.bytes(), options, registry, page);
  } else {
    write_raw(file, options, registry, page);
  }
  page.flush();
} catch (const Error& error) {
  throw assembler::in_file(error, options.source.assembler.file_name);
}

std::string disassemble(std::span<const std::byte> file, const ListingOptions& options) {
  std::string text;
  disassemble(file, options, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace rasm
