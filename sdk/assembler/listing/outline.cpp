#include "outline.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "assembler/register_check.hpp"
#include "assembler/scanning.hpp"

namespace rasm::listing {
namespace {

using namespace llvm::ELF;

/// The others are made by a linker, or would be stale after an edit.
bool is_listed(const elf::Section& section) {
  constexpr std::array types{SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, SHT_FINI_ARRAY};
  return section.loaded() && std::ranges::count(types, section.type) != 0 &&
         section.name != ".got" && section.name != ".relro_padding";
}

/// Whether no other file can take its name over.
bool is_fixed(const elf::Symbol& symbol) {
  return symbol.binding == STB_LOCAL || symbol.visibility != STV_DEFAULT;
}

/// `kernel` is the one that is entered at this label, or null.
Run function_run(u64 offset, const Label& label, const KernelOutline* kernel, const Target& usual,
                 const Registry& registry) {
  TargetOptions options = usual.options();
  if (kernel != nullptr) options.wave_size = kernel->descriptor.unpack().wave_size;
  const elf::Symbol& sized =
      kernel != nullptr && kernel->function != nullptr ? *kernel->function->symbol : *label.symbol;
  Run run{Run::code, offset, 0, &registry.target(usual.name(), options), kernel};
  if (sized.size != 0) run.function_end = offset + sized.size;
  return run;
}

}  // namespace

std::string spelled(std::string_view name) {
  const bool plain = assembler::is_name(name) && !assembler::register_hint(name) &&
                     !name.starts_with("src_") && name != "off" &&
                     std::ranges::all_of(name, in_word);
  std::string text(name);
  std::ranges::replace_if(text, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return plain ? text : '"' + text + '"';
}

Outline::Outline(const elf::File& file, const Target& target, const Registry& registry)
    : file_(file), target_(&target), sections_(file.sections.size()) {
  for (u32 i = 0; i < sections_.size(); ++i) sections_[i].listed = is_listed(file.sections[i]);
  place_symbols();
  find_kernels();
  if (!kernels_.empty()) {
    TargetOptions options = target.options();
    options.wave_size = kernels_.begin()->second.descriptor.unpack().wave_size;
    target_ = &registry.target(target.name(), options);
  }

  for (u32 i = 0; i < sections_.size(); ++i)
    if (sections_[i].listed) divide(i, registry);
  for (const elf::Relocation& relocation : file.dynamic_relocations)
    add_dynamic_relocation(relocation);
  for (const auto& [address, name] : table_slots_) table_symbols_.push_back(name);
  CodeScanner scanner(*target_);
  for (u32 i = 0; i < sections_.size(); ++i) {
    if (!sections_[i].listed) continue;
    for (const auto& [offset, label] : sections_[i].labels)
      if (label.symbol->type == STT_FUNC && label.symbol->size != 0)
        anchor({i, offset + label.symbol->size});
    for (const elf::Relocation& relocation : file.sections[i].relocations)
      add_relocation({i, relocation.offset}, relocation);
    scan_code(i, scanner);
  }
  for (const auto& [place, kernel] : kernels_)
    if (kernel.entry) anchor(*kernel.entry);
}

void Outline::place_symbols() {
  // Global names come first, since only local ones may be changed to keep them apart.
  symbol_names_.resize(file_.symbols.size());
  std::unordered_set<std::string_view> taken;
  for (const bool local : {false, true}) {
    for (u32 i = 1; i < file_.symbols.size(); ++i) {
      const elf::Symbol& symbol = file_.symbols[i];
      if ((symbol.binding == STB_LOCAL) != local) continue;
      const bool unique = taken.insert(symbol.name).second;
      symbol_names_[i] =
          unique ? spelled(symbol.name) : spelled(fmt::format("{}.{}", symbol.name, i));
    }
  }
  for (u32 i = 1; i < file_.symbols.size(); ++i) {
    const elf::Symbol& symbol = file_.symbols[i];
    if (symbol.name.empty() || symbol.type == STT_FILE || symbol.type == STT_SECTION) continue;
    if (!symbol.defined() || symbol.section >= sections_.size()) {
      unplaced_.push_back({symbol_names_[i], &symbol});
    } else if (const elf::Section& section = file_.sections[symbol.section];
               sections_[symbol.section].listed && symbol.value - section.address <= section.size) {
      sections_[symbol.section].labels.emplace(symbol.value - section.address,
                                               Label{symbol_names_[i], &symbol});
    }
  }
}

std::optional<Place> Outline::entry_of(Place descriptor, const PackedDescriptor& packed) const {
  const elf::Section& section = file_.sections[descriptor.section];
  if (!file_.relocatable)
    return place_of(section.address + descriptor.offset + packed.unpack().entry_offset);
  for (const elf::Relocation& relocation : section.relocations) {
    const u64 field = relocation.offset - descriptor.offset;
    const elf::Symbol& symbol = file_.symbols[relocation.symbol];
    if (field < PackedDescriptor::size && relocation.type == R_AMDGPU_REL64 &&
        symbol.section < sections_.size() && sections_[symbol.section].listed)
      return Place{symbol.section, symbol.value + relocation.addend - field};
  }
  return Place{descriptor.section, descriptor.offset + packed.unpack().entry_offset};
}

void Outline::find_kernels() {
  for (u32 i = 0; i < sections_.size(); ++i) {
    const std::span<const std::byte> bytes = file_.sections[i].bytes;
    const std::multimap<u64, Label>& labels = sections_[i].labels;
    for (const auto& [offset, label] : labels) {
      const std::string_view name = label.symbol->name;
      const auto next = labels.upper_bound(offset);
      const u64 room = std::min(next == labels.end() ? bytes.size() : next->first, bytes.size());
      if (!name.ends_with(".kd") || offset + PackedDescriptor::size > room) continue;
      const PackedDescriptor packed(*target_,
                                    bytes.subspan(offset).first<PackedDescriptor::size>());
      KernelOutline& kernel =
          kernels_.try_emplace({i, offset}, packed, label.symbol, entry_of({i, offset}, packed))
              .first->second;
      if (!kernel.entry) continue;
      entries_.try_emplace(*kernel.entry, &kernel);
      const auto [first, last] =
          sections_[kernel.entry->section].labels.equal_range(kernel.entry->offset);
      for (auto at = first; at != last; ++at)
        if (at->second.name == spelled(name.substr(0, name.size() - 3)))
          kernel.function = &at->second;
    }
  }
}

void Outline::divide(u32 index, const Registry& registry) {
  const elf::Section& section = file_.sections[index];
  SectionOutline& outline = sections_[index];
  const Run::Kind usual = section.executable() && !section.bytes.empty() ? Run::code : Run::data;
  Run current{.kind = usual, .target = target_};
  u64 object_end = 0;
  const auto close = [&](u64 end) {
    if (current.kind != usual && object_end > current.begin && object_end < end) {
      outline.runs.push_back(current);
      current.begin = outline.runs.back().end = object_end;
    }
    if (current.kind != usual && current.begin >= object_end)
      current = {.kind = usual, .begin = current.begin, .target = target_};
    current.end = end;
    if (current.end > current.begin) outline.runs.push_back(current);
    current.begin = end;
    if (current.kind != usual && end >= object_end)
      current = {.kind = usual, .begin = end, .target = target_};
  };
  for (const auto& [offset, label] : outline.labels) {
    close(offset);
    const KernelOutline* entered = kernel_at({index, offset});
    if (const auto described = kernels_.find({index, offset}); described != kernels_.end()) {
      current = {Run::descriptor, offset, 0, target_, &described->second};
      object_end = offset + PackedDescriptor::size;
    } else if (usual == Run::code && (entered != nullptr || label.symbol->type == STT_FUNC)) {
      current = function_run(offset, label, entered, *target_, registry);
    } else if (usual == Run::code && label.symbol->type == STT_OBJECT) {
      current = {.kind = Run::data, .begin = offset};
      object_end = offset + label.symbol->size;
    }
  }
  close(section.size);
}

void Outline::scan_code(u32 index, CodeScanner& scanner) {
  Destinations found;
  for (const Run& run : sections_[index].runs)
    if (run.kind == Run::code) scanner.scan(file_.sections[index].bytes, run.begin, run.end, found);
  for (const u64 destination : found.branches) anchor({index, destination});
  if (file_.relocatable) return;
  for (const Displacement& displacement : found.displacements)
    add_displacement(index, displacement);
}

void Outline::add_relocation(Place field, const elf::Relocation& relocation) {
  const RelocationKind* kind = find_relocation_kind(relocation.type);
  const elf::Symbol& symbol = file_.symbols[relocation.symbol];
  if (kind == nullptr || relocation.symbol == 0) return;
  Reference reference{kind, symbol_names_[relocation.symbol], relocation.addend};
  if (symbol.type == STT_SECTION) {
    // Compilers count from `s_getpc_b64`, which adds this much.
    i64 bias = relocation.type == R_AMDGPU_REL32_LO ? 4 : 0;
    if (relocation.type == R_AMDGPU_REL32_HI) bias = 12;
    std::optional<std::string> name;
    if (symbol.section < sections_.size())
      name = anchor({symbol.section, static_cast<u64>(relocation.addend - bias)});
    if (name) reference.addend = bias;
    if (!name && symbol.section < sections_.size()) name = anchor({symbol.section, 0});
    reference.name = name.value_or("0");
  }
  sections_[field.section].references.emplace(field.offset, std::move(reference));
}

void Outline::add_dynamic_relocation(const elf::Relocation& relocation) {
  const bool relative = relocation.type == R_AMDGPU_RELATIVE64;
  Reference reference{find_relocation_kind(relative ? u32{R_AMDGPU_ABS64} : relocation.type),
                      spelled(file_.dynamic_symbols[relocation.symbol].name), relocation.addend};
  const std::optional<Place> field = place_of(relocation.offset);
  if (relative) {
    const std::optional<Place> destination = place_of(relocation.addend);
    if (!destination || (!field && fixed_label_at(*destination) == nullptr)) return;
    const std::optional<std::string> name = anchor(*destination);
    reference.name = name ? *name : anchor({destination->section, 0}).value();
    reference.addend = name ? 0 : destination->offset;
  }
  if (reference.kind == nullptr) return;
  const elf::Section* table = file_.find_section(".got");
  if (table != nullptr && table->contains(relocation.offset)) {
    table_slots_[relocation.offset] = reference.name;
  } else if (field) {
    sections_[field->section].references.emplace(field->offset, std::move(reference));
  }
}

void Outline::add_displacement(u32 index, const Displacement& displacement) {
  const u64 address = file_.sections[index].address + displacement.destination;
  u32 type = displacement.type;
  std::optional<std::string> name;
  if (const auto slot = table_slots_.find(address); slot != table_slots_.end()) {
    if (type == R_AMDGPU_REL32) return;
    name = slot->second;
    if (type == R_AMDGPU_REL32_HI) type = R_AMDGPU_GOTPCREL32_HI;
    if (type == R_AMDGPU_REL32_LO) type = R_AMDGPU_GOTPCREL32_LO;
    if (type == R_AMDGPU_REL64) type = R_AMDGPU_GOTPCREL;
  } else if (const std::optional<Place> destination = place_of(address)) {
    name = anchor(*destination);
  }
  if (!name) return;
  const i64 addend = type == R_AMDGPU_REL32 ? 0 : displacement.field - displacement.counter;
  sections_[index].references.emplace(displacement.field,
                                      Reference{find_relocation_kind(type), *name, addend});
}

std::optional<Place> Outline::place_of(u64 address) const {
  std::optional<Place> at_end;
  for (u32 i = 0; i < sections_.size(); ++i) {
    const elf::Section& section = file_.sections[i];
    if (section.loaded() && section.contains(address))
      return sections_[i].listed ? std::optional(Place{i, address - section.address})
                                 : std::nullopt;
    if (sections_[i].listed && address == section.address + section.size)
      at_end = {i, section.size};
  }
  return at_end;
}

const Label* Outline::fixed_label_at(Place place) const {
  const auto [first, last] = sections_[place.section].labels.equal_range(place.offset);
  for (auto at = first; at != last; ++at)
    if (is_fixed(*at->second.symbol)) return &at->second;
  return nullptr;
}

/// Gives the place a name, unless it is outside what is listed.
std::optional<std::string> Outline::anchor(Place place) {
  SectionOutline& section = sections_[place.section];
  if (!section.listed || place.offset > file_.sections[place.section].size) return std::nullopt;
  if (fixed_label_at(place) == nullptr) section.anchors.insert(place.offset);
  return name_of(place);
}

std::optional<std::string> Outline::name_of(Place place) const {
  if (const Label* label = fixed_label_at(place)) return label->name;
  if (sections_[place.section].anchors.contains(place.offset)) return anchor_name(place);
  return std::nullopt;
}

std::string Outline::anchor_name(Place place) const {
  const u64 address = file_.sections[place.section].address + place.offset;
  const bool shares_address =
      file_.relocatable || place.offset == file_.sections[place.section].size;
  return shares_address ? fmt::format(".L{}_{:x}", place.section, address)
                        : fmt::format(".L_{:x}", address);
}

const KernelOutline* Outline::kernel_at(Place entry) const {
  const auto found = entries_.find(entry);
  return found == entries_.end() ? nullptr : found->second;
}

}  // namespace rasm::listing
