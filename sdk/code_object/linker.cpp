// Links one object. Input sections are gathered into output sections; relocations are scanned for
// the table entries and loader's relocations that they need; all is laid out, then written.
#include <functional>
#include <map>

#include "layout.hpp"
#include "rasm/code_object/writer.hpp"
#include "relocations.hpp"

namespace rasm {
namespace {

using namespace llvm::ELF;

bool is_kept(const elf::Section& section) {
  constexpr std::array consumed{SHT_NULL, SHT_SYMTAB, SHT_STRTAB,      SHT_RELA,
                                SHT_REL,  SHT_GROUP,  SHT_LLVM_ADDRSIG};
  return std::ranges::count(consumed, section.type) == 0 && (section.flags & SHF_EXCLUDE) == 0 &&
         section.name != ".note.GNU-stack";
}

/// `.text.f` goes into `.text`.
std::string_view output_name(std::string_view name) {
  for (const std::string_view stem :
       {".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"}) {
    if (name.starts_with(stem) && (name.size() == stem.size() || name[stem.size()] == '.'))
      return stem;
  }
  return name;
}

bool is_exported(const elf::Symbol& symbol) {
  return symbol.binding != STB_LOCAL && symbol.section != SHN_AMDGPU_LDS &&
         (symbol.visibility == STV_DEFAULT || symbol.visibility == STV_PROTECTED);
}

/// Whether the loader, and not this file, has the last word on its address.
bool is_preemptible(const elf::Symbol& symbol) {
  return is_exported(symbol) && (symbol.visibility == STV_DEFAULT || !symbol.defined());
}

bool is_in_image(const elf::Symbol& symbol) {
  return symbol.defined() && symbol.section != SHN_ABS;
}

struct Place {
  OutputSection* section = nullptr;
  u64 offset = 0;

  u64 address() const { return (section != nullptr ? section->address : 0) + offset; }
  u64 file_offset() const { return section->offset + offset; }
};

struct LoaderRelocation {
  Place place;
  u32 symbol = 0;
  i64 addend = 0;
};

struct SymbolTable {
  struct Entry {
    u32 symbol = 0;  ///< The object's index.
    u32 name = 0;
  };

  std::vector<Entry> entries{{}};
  StringTable names;
  OutputSection* section = nullptr;
  OutputSection* names_section = nullptr;
};

class Linker {
 public:
  explicit Linker(const elf::File& object) : object_(object) {}

  Bytes link(std::vector<u64>* section_addresses) && {
    gather_sections();
    place_symbols();
    for (u32 i = 0; i < sections_.size(); ++i)
      if (sections_[i].section != nullptr)
        for (const elf::Relocation& relocation : object_.sections[i].relocations)
          scan(i, relocation);
    add_dynamic_sections();
    add_symbol_table();

    file_ = layout_.arrange(object_);
    for (u32 i = 0; i < sections_.size(); ++i)
      if (sections_[i].section != nullptr) write_section(object_.sections[i], sections_[i]);
    write_symbols(static_);
    write_symbols(dynamic_);
    write_loader_tables();
    if (section_addresses != nullptr)
      for (const Place& place : sections_) section_addresses->push_back(place.address());
    return std::move(file_);
  }

 private:
  OutputSection& output_for(const elf::Section& input) {
    const std::string_view name = output_name(input.name);
    OutputSection*& output = outputs_[name];
    if (output == nullptr)
      output = &layout_.add({.name = name, .type = input.type, .entry_size = input.entry_size});
    if (output->type != input.type) output->type = SHT_PROGBITS;
    output->flags |= input.flags & ~u64{SHF_GROUP | SHF_LINK_ORDER | SHF_INFO_LINK};
    if (output->entry_size != input.entry_size || input.entry_size == 0) {
      output->entry_size = 0;
      output->flags &= ~u64{SHF_MERGE | SHF_STRINGS};
    }
    return *output;
  }

  void gather_sections() {
    for (const elf::Section& input : object_.sections) {
      Place& place = sections_.emplace_back();
      if (!is_kept(input)) continue;
      place.section = &output_for(input);
      place.offset = place.section->reserve(input.size, input.alignment);
    }
  }

  void place_symbols() {
    symbols_.reserve(object_.symbols.size());
    for (const elf::Symbol& symbol : object_.symbols) {
      Place place{.offset = symbol.value};
      if (symbol.section == SHN_COMMON) {
        place.section =
            &output_for({.name = ".bss", .type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE});
        place.offset = place.section->reserve(symbol.size, std::max<u64>(symbol.value, 1));
      } else if (symbol.section < sections_.size()) {
        place = {sections_[symbol.section].section,
                 sections_[symbol.section].offset + symbol.value};
      }
      symbols_.push_back(place);
    }
  }

  [[noreturn]] void fail(const elf::Section& section, const elf::Relocation& relocation,
                         std::string_view problem) const {
    const elf::Symbol& symbol = object_.symbols[relocation.symbol];
    const bool nameless = symbol.name.empty() && symbol.section < object_.sections.size();
    throw Error(fmt::format("'{}', used at {}+{:#x}, {}",
                            nameless ? object_.sections[symbol.section].name : symbol.name,
                            section.name, relocation.offset, problem));
  }

  void scan(u32 section_index, const elf::Relocation& relocation) {
    if (relocation.type == R_AMDGPU_NONE) return;
    const elf::Section& section = object_.sections[section_index];
    const elf::Symbol& symbol = object_.symbols[relocation.symbol];
    const RelocationKind* kind = find_relocation_kind(relocation.type);
    if (kind == nullptr) fail(section, relocation, "has an unknown type of relocation");
    slice(section.bytes, relocation.offset, kind->size, "a relocation");
    if (!section.loaded() && kind->base != RelocationKind::got) return;
    if (symbol.section == SHN_AMDGPU_LDS)
      fail(section, relocation, "is an LDS variable with no address; give it one with .set");

    const bool missing = !symbol.defined() && relocation.symbol != 0;
    if (kind->base == RelocationKind::got) {
      got_slots_.try_emplace(relocation.symbol);
    } else if (missing && (relocation.type != R_AMDGPU_ABS64 || !is_exported(symbol))) {
      if (symbol.binding != STB_WEAK) fail(section, relocation, "is not defined");
    } else if (kind->base == RelocationKind::absolute && (missing || is_in_image(symbol))) {
      if (relocation.type != R_AMDGPU_ABS64 || (section.flags & SHF_WRITE) == 0) {
        fail(section, relocation,
             "has no address until it is loaded; use @rel32@lo and @rel32@hi after s_getpc_b64, "
             "or .quad in a writable section");
      }
      const Place& start = sections_[section_index];
      for_loader_.push_back({{start.section, start.offset + relocation.offset},
                             relocation.symbol,
                             relocation.addend});
    }
  }

  void add_symbols(SymbolTable& table, std::span<const u32> symbols) const {
    for (const u32 symbol : symbols)
      table.entries.push_back({symbol, table.names.add(object_.symbols[symbol].name)});
    table.section->size = table.entries.size() * sizeof(Elf64_Sym);
    table.section->link = table.names_section;
    table.names_section->size = table.names.bytes().size();
  }

  template <class Predicate>
  std::vector<u32> symbols_where(const Predicate& predicate) const {
    std::vector<u32> found;
    for (u32 i = 1; i < object_.symbols.size(); ++i) {
      const elf::Symbol& symbol = object_.symbols[i];
      const bool dropped = is_in_image(symbol) && symbols_[i].section == nullptr;
      if (!dropped && symbol.type != STT_SECTION && predicate(symbol)) found.push_back(i);
    }
    return found;
  }

  OutputSection* add_table(std::string_view name, u32 type, u64 flags, u64 alignment,
                           u64 entry_size = 0) {
    return &layout_.add({name, type, flags, alignment, entry_size});
  }

  void add_symbol_table() {
    static_.section = add_table(".symtab", SHT_SYMTAB, 0, 8, sizeof(Elf64_Sym));
    static_.names_section = add_table(".strtab", SHT_STRTAB, 0, 1);
    add_symbols(static_, symbols_where(std::not_fn(is_exported)));
    static_.section->info = static_.entries.size();
    add_symbols(static_, symbols_where(is_exported));
  }

  void add_dynamic_symbols() {
    add_symbols(dynamic_, symbols_where(is_exported));
    dynamic_.section->info = 1;
    const auto defined =
        std::ranges::stable_partition(dynamic_.entries, [&](const SymbolTable::Entry& entry) {
          return entry.symbol == 0 || !object_.symbols[entry.symbol].defined();
        });
    std::vector<u32> buckets(object_.symbols.size());
    for (const SymbolTable::Entry& entry : defined)
      buckets[entry.symbol] = gnu_hash_bucket(object_.symbols[entry.symbol].name, defined.size());
    std::ranges::stable_sort(
        defined, {}, [&](const SymbolTable::Entry& entry) { return buckets[entry.symbol]; });

    dynamic_index_.resize(object_.symbols.size());
    std::vector<std::string_view> names{""};
    for (const SymbolTable::Entry& entry : std::span(dynamic_.entries).subspan(1)) {
      dynamic_index_[entry.symbol] = names.size();
      names.push_back(object_.symbols[entry.symbol].name);
    }
    gnu_hash_bytes_ = gnu_hash_table(names, names.size() - defined.size());
    hash_bytes_ = sysv_hash_table(names);
    gnu_hash_->size = gnu_hash_bytes_.size();
    hash_->size = hash_bytes_.size();
    gnu_hash_->link = hash_->link = dynamic_.section;
  }

  void add_got() {
    got_ = add_table(".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8);
    for (auto& [index, offset] : got_slots_) {
      offset = got_->reserve(8, 8);
      const Place slot{got_, offset};
      const elf::Symbol& symbol = object_.symbols[index];
      if (is_preemptible(symbol) || is_in_image(symbol)) for_loader_.push_back({slot, index});
      if (!symbol.defined() && !is_exported(symbol) && symbol.binding != STB_WEAK)
        throw Error(fmt::format("'{}' is hidden, but not defined", symbol.name));
    }
  }

  void add_dynamic_sections() {
    dynamic_.section = add_table(".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, sizeof(Elf64_Sym));
    gnu_hash_ = add_table(".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 8);
    hash_ = add_table(".hash", SHT_HASH, SHF_ALLOC, 4, 4);
    dynamic_.names_section = add_table(".dynstr", SHT_STRTAB, SHF_ALLOC, 1);
    tags_ = add_table(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, sizeof(Elf64_Dyn));
    add_dynamic_symbols();
    if (!got_slots_.empty()) add_got();
    if (!for_loader_.empty()) {
      rela_ = add_table(".rela.dyn", SHT_RELA, SHF_ALLOC, 8, sizeof(Elf64_Rela));
      rela_->size = for_loader_.size() * sizeof(Elf64_Rela);
      rela_->link = dynamic_.section;
    }
    tags_->size = dynamic_tags().size() * sizeof(Elf64_Dyn);
    tags_->link = dynamic_.names_section;
  }

  std::vector<std::array<u64, 2>> dynamic_tags() const {
    std::vector<std::array<u64, 2>> tags;
    if (rela_ != nullptr) {
      tags = {{DT_RELA, rela_->address}, {DT_RELASZ, rela_->size}, {DT_RELAENT, rela_->entry_size}};
      const u64 relative = std::ranges::count_if(for_loader_, [&](const LoaderRelocation& entry) {
        return !is_preemptible(object_.symbols[entry.symbol]);
      });
      if (relative != 0) tags.push_back({DT_RELACOUNT, relative});
    }
    tags.insert(tags.end(), {{DT_SYMTAB, dynamic_.section->address},
                             {DT_SYMENT, sizeof(Elf64_Sym)},
                             {DT_STRTAB, dynamic_.names_section->address},
                             {DT_STRSZ, dynamic_.names_section->size},
                             {DT_GNU_HASH, gnu_hash_->address},
                             {DT_HASH, hash_->address}});
    for (const auto& [name, address_tag, size_tag] :
         {std::tuple(".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ),
          std::tuple(".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ)}) {
      if (const auto array = outputs_.find(name); array != outputs_.end())
        tags.insert(tags.end(),
                    {{address_tag, array->second->address}, {size_tag, array->second->size}});
    }
    tags.push_back({DT_NULL, 0});
    return tags;
  }

  void put(u64 offset, ByteView bytes) { std::ranges::copy(bytes, file_.data() + offset); }

  u64 value_of(const elf::Section& section, const elf::Relocation& relocation, u64 place) const {
    const RelocationKind& kind = *find_relocation_kind(relocation.type);
    const elf::Symbol& symbol = object_.symbols[relocation.symbol];
    const u64 address = symbols_[relocation.symbol].address() + relocation.addend;
    if (kind.base == RelocationKind::got)
      return got_->address + got_slots_.at(relocation.symbol) + relocation.addend - place;
    if (kind.base == RelocationKind::absolute)
      return section.loaded() && relocation.symbol != 0 && symbol.section != SHN_ABS ? 0 : address;
    if (kind.base == RelocationKind::relative) return address - place;
    const i64 dwords = static_cast<i64>(address - place - 4) / 4;
    if (dwords != static_cast<i16>(dwords)) fail(section, relocation, "is out of a branch's reach");
    return dwords;
  }

  void write_section(const elf::Section& input, const Place& start) {
    if (!input.bytes.empty()) put(start.file_offset(), input.bytes);
    for (const elf::Relocation& relocation : input.relocations) {
      const RelocationKind* kind = find_relocation_kind(relocation.type);
      if (kind == nullptr) continue;
      const u64 value =
          value_of(input, relocation, start.address() + relocation.offset) >> kind->shift;
      std::memcpy(&file_[start.file_offset() + relocation.offset], &value, kind->size);
    }
  }

  void write_symbols(const SymbolTable& table) {
    for (u32 i = 1; i < table.entries.size(); ++i) {
      const elf::Symbol& symbol = object_.symbols[table.entries[i].symbol];
      const Place& place = symbols_[table.entries[i].symbol];
      Elf64_Sym entry{.st_name = table.entries[i].name,
                      .st_other = symbol.visibility,
                      .st_shndx = static_cast<u16>(place.section != nullptr ? place.section->index
                                                                            : symbol.section),
                      .st_value = place.address(),
                      .st_size = symbol.size};
      entry.setBindingAndType(is_exported(symbol) ? symbol.binding : u8{STB_LOCAL}, symbol.type);
      write_record(file_, table.section->offset + i * sizeof(entry), entry);
    }
    put(table.names_section->offset, table.names.bytes());
  }

  void write_loader_tables() {
    const std::vector<std::array<u64, 2>> tags = dynamic_tags();
    put(tags_->offset, std::as_bytes(std::span(tags)));
    put(gnu_hash_->offset, gnu_hash_bytes_);
    put(hash_->offset, hash_bytes_);
    for (const auto& [symbol, slot] : got_slots_)
      if (!is_in_image(object_.symbols[symbol]))
        write_record(file_, got_->offset + slot, symbols_[symbol].address());

    std::vector<Elf64_Rela> entries;
    for (const LoaderRelocation& relocation : for_loader_) {
      Elf64_Rela& entry = entries.emplace_back(relocation.place.address(), 0, relocation.addend);
      if (is_preemptible(object_.symbols[relocation.symbol])) {
        entry.setSymbolAndType(dynamic_index_[relocation.symbol], R_AMDGPU_ABS64);
      } else {
        entry.setType(R_AMDGPU_RELATIVE64);
        entry.r_addend += symbols_[relocation.symbol].address();
      }
    }
    // Those with no symbol come first, as DT_RELACOUNT promises.
    std::ranges::sort(entries, {}, [](const Elf64_Rela& entry) {
      return std::pair(entry.getSymbol(), entry.r_offset);
    });
    if (rela_ != nullptr) put(rela_->offset, std::as_bytes(std::span(entries)));
  }

  const elf::File& object_;
  Layout layout_;
  std::map<std::string_view, OutputSection*> outputs_;
  std::vector<Place> sections_;  ///< By the object's indices.
  std::vector<Place> symbols_;   ///< Likewise.

  std::map<u32, u64> got_slots_;  ///< Offsets, by symbol.
  std::vector<LoaderRelocation> for_loader_;
  SymbolTable static_;
  SymbolTable dynamic_;
  std::vector<u32> dynamic_index_;  ///< By the object's indices.
  Bytes gnu_hash_bytes_;
  Bytes hash_bytes_;
  OutputSection* gnu_hash_ = nullptr;
  OutputSection* hash_ = nullptr;
  OutputSection* got_ = nullptr;
  OutputSection* rela_ = nullptr;
  OutputSection* tags_ = nullptr;

  Bytes file_;
};

}  // namespace

Bytes link(const elf::File& object, std::vector<u64>* section_addresses) {
  if (!object.relocatable) throw Error("the object is already linked");
  return Linker(object).link(section_addresses);
}

}  // namespace rasm
