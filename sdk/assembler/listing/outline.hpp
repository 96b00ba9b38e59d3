// What a listing must know before it writes a line: where code and data are, what each place is
// called, and which bytes stand for an address.
#pragma once

#include <map>
#include <set>

#include "code_object/relocations.hpp"
#include "code_scanner.hpp"
#include "rasm/code_object/descriptor.hpp"
#include "rasm/code_object/elf.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::listing {

struct Place {
  u32 section = 0;
  u64 offset = 0;

  auto operator<=>(const Place&) const = default;
};

struct Label {
  std::string name;  ///< Unique, and quoted if need be.
  const elf::Symbol* symbol = nullptr;
};

/// A field whose value a relocation gives, or gave.
struct Reference {
  const RelocationKind* kind = nullptr;
  std::string name;
  i64 addend = 0;
};

struct KernelOutline {
  PackedDescriptor descriptor;
  const elf::Symbol* symbol = nullptr;  ///< The descriptor's.
  std::optional<Place> entry;
  const Label* function = nullptr;  ///< The symbol at `entry` that has the kernel's name.
};

/// The bytes from one symbol to the next.
struct Run {
  enum Kind : u8 { code, data, descriptor };

  Kind kind = data;
  u64 begin = 0;
  u64 end = 0;
  const Target* target = nullptr;
  const KernelOutline* kernel = nullptr;  ///< The one that it describes, or is code of.
  u64 function_end = ~u64{0};             ///< Of the function that it is in, if that has a size.
};

struct SectionOutline {
  bool listed = false;
  std::vector<Run> runs;
  std::multimap<u64, Label> labels;
  std::set<u64> anchors;  ///< Places that need a made-up label.
  std::map<u64, Reference> references;
};

class Outline {
 public:
  Outline(const elf::File& file, const Target& target, const Registry& registry);

  const elf::File& file() const { return file_; }
  const Target& target() const { return *target_; }
  const SectionOutline& section(u32 index) const { return sections_[index]; }
  /// Symbols with no place in a listed section.
  std::span<const Label> unplaced() const { return unplaced_; }
  /// In the order of the global offset table, which a linker takes from their first mention.
  std::span<const std::string> table_symbols() const { return table_symbols_; }
  const KernelOutline* kernel_at(Place entry) const;

  /// A name that a branch or an expression can use, if the place has one.
  std::optional<std::string> name_of(Place place) const;
  std::string anchor_name(Place place) const;

 private:
  void place_symbols();
  void find_kernels();
  std::optional<Place> entry_of(Place descriptor, const PackedDescriptor& packed) const;
  void divide(u32 index, const Registry& registry);
  void scan_code(u32 index, CodeScanner& scanner);
  void add_relocation(Place field, const elf::Relocation& relocation);
  void add_dynamic_relocation(const elf::Relocation& relocation);
  void add_displacement(u32 index, const Displacement& displacement);
  std::optional<Place> place_of(u64 address) const;
  std::optional<std::string> anchor(Place place);
  const Label* fixed_label_at(Place place) const;

  const elf::File& file_;
  const Target* target_;
  std::vector<SectionOutline> sections_;
  std::vector<std::string> symbol_names_;
  std::vector<Label> unplaced_;
  std::map<u64, std::string> table_slots_;
  std::vector<std::string> table_symbols_;
  std::map<Place, KernelOutline> kernels_;  ///< By their descriptors.
  std::map<Place, const KernelOutline*> entries_;
};

/// Quoted if the assembler would not take it for a symbol.
std::string spelled(std::string_view name);

}  // namespace rasm::listing
