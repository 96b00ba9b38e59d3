#include "rasm/code_object/code_object.hpp"

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <map>

#include "byte_io.hpp"
#include "container.hpp"
#include "line_table.hpp"
#include "rasm/code_object/descriptor.hpp"

namespace rasm {

using namespace llvm::ELF;

namespace {

ByteView file_bytes_at(const elf::File& file, u64 address) {
  for (const elf::Segment& segment : file.segments)
    if (address - segment.address < segment.bytes.size())
      return segment.bytes.subspan(address - segment.address);
  return {};
}

/// By the name of the descriptor's symbol. Linking several objects leaves a note from each.
std::map<std::string, KernelMetadata, std::less<>> metadata_of(const elf::File& file) {
  std::map<std::string, KernelMetadata, std::less<>> all;
  for (const elf::Note& note : file.notes) {
    if (note.owner != metadata_note_owner || note.type != metadata_note_type) continue;
    for (KernelMetadata& kernel : read_metadata(note.bytes)) {
      std::string symbol = kernel.symbol.ends_with(".kd") ? kernel.symbol : kernel.name + ".kd";
      all.try_emplace(std::move(symbol), std::move(kernel));
    }
  }
  return all;
}

std::string list_names(std::span<const Kernel> kernels) {
  constexpr std::size_t most = 12;
  std::string names;
  for (const Kernel& kernel : kernels.first(std::min(kernels.size(), most)))
    names += (names.empty() ? "" : ", ") + kernel.name;
  return kernels.size() > most ? fmt::format("{} and {} more", names, kernels.size() - most)
                               : names;
}

}  // namespace

struct CodeObject::State {
  Bytes bytes;
  elf::File file;
  u32 version = 0;
  const Target* target = nullptr;
  u64 image_bytes = 0;
  std::vector<const elf::Symbol*> by_address;  ///< Functions and objects.
  std::vector<Kernel> kernels;
  std::shared_ptr<const SourceMap> source;

  void measure_image() {
    for (const elf::Segment& segment : file.segments)
      image_bytes = std::max(image_bytes, segment.address + segment.size);
    if (image_bytes > largest_image) {
      throw Error(fmt::format("the code object takes {} bytes of memory; the limit is {} GiB",
                              image_bytes, largest_image >> 30));
    }
  }

  void index_symbols() {
    for (const elf::Symbol& symbol : file.symbols) {
      const bool placed = symbol.defined() && symbol.section < SHN_LORESERVE;
      if (placed && (symbol.type == STT_FUNC || symbol.type == STT_OBJECT))
        by_address.push_back(&symbol);
    }
    std::ranges::stable_sort(by_address, {}, &elf::Symbol::value);
  }

  auto first_after(u64 address) const {
    return std::ranges::upper_bound(by_address, address, {}, &elf::Symbol::value);
  }

  u64 code_bytes_at(u64 entry) const {
    u64 room = file_bytes_at(file, entry).size();
    for (const elf::Section& section : file.sections)
      if (section.loaded() && section.contains(entry))
        room = std::min(room, section.address + section.size - entry);
    const auto next = first_after(entry);
    if (next != by_address.begin() && next[-1]->value == entry && next[-1]->size != 0)
      return std::min(room, next[-1]->size);
    return next == by_address.end() ? room : std::min(room, (*next)->value - entry);
  }

  Kernel read_kernel(const elf::Symbol& symbol, const Registry& registry) const {
    Kernel kernel{.name = std::string(symbol.name.substr(0, symbol.name.size() - 3)),
                  .descriptor_address = symbol.value};
    const ByteView stored = file_bytes_at(file, symbol.value);
    if (stored.size() < PackedDescriptor::size)
      throw Error(fmt::format("the descriptor of kernel '{}' is not in the file", kernel.name));
    kernel.descriptor = PackedDescriptor(*target, stored.first<PackedDescriptor::size>()).unpack();
    kernel.target = &registry.target(target->id(), {.wave_size = kernel.descriptor.wave_size});
    kernel.entry = symbol.value + kernel.descriptor.entry_offset;
    kernel.code_bytes = code_bytes_at(kernel.entry);
    return kernel;
  }

  void read_kernels(const Registry& registry) {
    auto metadata = metadata_of(file);
    for (const elf::Symbol* symbol : by_address) {
      if (symbol->type != STT_OBJECT || !symbol->name.ends_with(".kd")) continue;
      Kernel& kernel = kernels.emplace_back(read_kernel(*symbol, registry));
      if (const auto found = metadata.find(symbol->name); found != metadata.end())
        kernel.metadata = std::move(found->second);
    }
    std::ranges::stable_sort(kernels, {}, &Kernel::entry);
    if (!kernels.empty()) target = kernels.front().target;
  }

  u64 relocated_value(const elf::Relocation& relocation, u64 base) const {
    if (relocation.type == R_AMDGPU_RELATIVE64) return base + relocation.addend;
    const elf::Symbol& symbol = file.dynamic_symbols[relocation.symbol];
    if (!symbol.defined() && symbol.binding != STB_WEAK && relocation.symbol != 0)
      throw Error(fmt::format("the code object uses '{}', but does not define it", symbol.name));
    const bool in_image = symbol.defined() && symbol.section != SHN_ABS;
    return (in_image ? base : 0) + symbol.value + relocation.addend;
  }
};

CodeObject::CodeObject(Bytes bytes, const Registry& registry,
                       std::shared_ptr<const SourceMap> source) {
  const auto state = std::make_shared<State>();
  state->bytes = std::move(bytes);
  state->file = elf::read(state->bytes);
  state->version = version_of(state->file);
  if (state->file.relocatable) throw Error("the object is relocatable, and must be linked first");
  state->target = &registry.target(target_id_of(state->file, registry));
  state->source = source ? std::move(source) : dwarf_source_map(state->file);
  state->measure_image();
  state->index_symbols();
  state->read_kernels(registry);
  state_ = state;
}

ByteView CodeObject::bytes() const { return state_->bytes; }
const elf::File& CodeObject::elf() const { return state_->file; }
u32 CodeObject::version() const { return state_->version; }
const Target& CodeObject::target() const { return *state_->target; }
std::span<const Kernel> CodeObject::kernels() const { return state_->kernels; }
u64 CodeObject::image_bytes() const { return state_->image_bytes; }
ByteView CodeObject::bytes_at(u64 address) const { return file_bytes_at(elf(), address); }

const Kernel& CodeObject::kernel(std::string_view name) const {
  if (kernels().empty())
    throw Error("there is no kernel: a kernel needs a descriptor, as .amdhsa_kernel makes");
  if (name.empty()) {
    if (kernels().size() == 1) return kernels().front();
    throw Error(fmt::format("there are {} kernels; choose one of {}", kernels().size(),
                            list_names(kernels())));
  }
  std::vector<std::string_view> names;
  for (const Kernel& kernel : kernels()) {
    if (kernel.name == name) return kernel;
    names.emplace_back(kernel.name);
  }
  for (const Kernel& kernel : kernels())
    if (kernel.metadata && kernel.metadata->name == name) return kernel;
  const std::string nearest = did_you_mean(name, names);
  throw Error(fmt::format("there is no kernel '{}'{}", name,
                          nearest.empty() ? "; there is " + list_names(kernels()) : nearest));
}

const elf::Symbol* CodeObject::find_symbol(std::string_view name) const {
  for (const elf::Symbol& symbol : elf().symbols)
    if (symbol.defined() && symbol.name == name) return &symbol;
  return nullptr;
}

const elf::Symbol* CodeObject::symbol_at(u64 address) const {
  const auto next = state_->first_after(address);
  if (next == state_->by_address.begin()) return nullptr;
  const elf::Symbol* symbol = next[-1];
  const u64 size = symbol->size != 0 ? symbol->size : state_->code_bytes_at(symbol->value);
  return address - symbol->value < size ? symbol : nullptr;
}

std::optional<Location> CodeObject::source_location(u64 address) const {
  return state_->source->find(address);
}

void CodeObject::load_image(std::span<std::byte> memory, u64 base) const {
  if (memory.size() < image_bytes()) throw std::length_error("too little memory for the image");
  for (const elf::Segment& segment : elf().segments)
    std::ranges::copy(segment.bytes, memory.begin() + segment.address);
  for (const elf::Relocation& relocation : elf().dynamic_relocations) {
    const u32 type = relocation.type;
    if (type == R_AMDGPU_NONE) continue;
    const bool wide = type == R_AMDGPU_ABS64 || type == R_AMDGPU_RELATIVE64;
    if (!wide && type != R_AMDGPU_ABS32 && type != R_AMDGPU_ABS32_LO && type != R_AMDGPU_ABS32_HI)
      throw Error(fmt::format("dynamic relocations of type {} are not supported", type));
    const u64 value =
        state_->relocated_value(relocation, base) >> (type == R_AMDGPU_ABS32_HI ? 32 : 0);
    const u64 size = slice(memory, relocation.offset, wide ? 8 : 4, "a relocation").size();
    std::memcpy(&memory[relocation.offset], &value, size);
  }
}

}  // namespace rasm
