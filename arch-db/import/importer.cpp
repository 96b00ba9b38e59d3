#include "importer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <utility>

#include "opcodes.hpp"
#include "rasm/core/files.hpp"
#include "row_text.hpp"
#include "table_kinds.hpp"

namespace rasm::import {
namespace {

using amdgpu::Format;
using tables::Generation;
using tables::Node;
using tables::ProcessorRow;

struct Kind {
  std::string_view file;
  std::string_view about;
  Format last;  ///< Its formats are those after the previous kind's, up to this one.
};

constexpr auto kinds = std::to_array<Kind>({
    {"scalar_alu", "Scalar ALU instructions", Format::sopc},
    {"control", "Program control instructions (SOPP)", Format::sopp},
    {"scalar_memory", "Scalar memory instructions", Format::smem},
    {"vector_unary", "Vector ALU instructions that have a VOP1 form", Format::vop1},
    {"vector_binary", "Vector ALU instructions that have a VOP2 form", Format::vop2},
    {"vector_compare", "Vector compares", Format::vopc},
    {"vector_long", "Vector ALU instructions that have only VOP3 forms", Format::vop3},
    {"vector_packed", "Packed and mixed-precision instructions (VOP3P)", Format::vop3p},
    {"matrix", "Matrix instructions", Format::wmma_scale},
    {"vector_dual", "Vector ALU instructions that exist only as half of a pair", Format::vopd},
    {"lds", "Data share instructions", Format::ds},
    {"buffer", "Buffer memory instructions", Format::mtbuf},
    {"flat", "Flat memory instructions", Format::flat},
    {"global", "Global memory instructions", Format::global},
    {"scratch", "Scratch memory instructions", Format::scratch},
    {"tensor", "Tensor data mover instructions", Format::tensor},
    {"graphics", "Graphics instructions, which are only recognised", Format::lds_direct},
});

const Kind& kind_of(const Observation& seen) {
  Format format = seen.place.shape->layout.format;
  if (is_graphics(seen.name)) format = Format::image;
  if (seen.name.find("mfma") != std::string::npos || seen.name.find("wmma") != std::string::npos)
    format = Format::mfma_scale;
  return *std::ranges::lower_bound(kinds, format, {}, &Kind::last);
}

/// A TOML file as its opening text and a block for each row, so that comments and layout survive.
class RowFile {
 public:
  RowFile(const std::string& path, std::string_view about) {
    if (!std::filesystem::exists(path)) {
      blocks_.push_back({"", fmt::format("# {}. docs/arch-db.md explains the rows.\n", about)});
      return;
    }
    const std::string text = read_file(path);
    blocks_.emplace_back();
    std::string between;  // Blank lines and comments, which go with the row that follows.
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      const std::string line = text.substr(start, end - start) + '\n';
      start = end + 1;
      between += line;
      if (line.starts_with('[') && line.find('.') > line.find(']'))
        blocks_.push_back({line.substr(1, line.find(']') - 1), ""});
      if (line != "\n" && (blocks_.size() == 1 || !line.starts_with('#')))
        blocks_.back().text += std::exchange(between, "");
    }
    ending_ = between;
  }

  void add(const std::string& row, const std::string& lines) {
    auto block = std::ranges::find(blocks_, row, &Block::row);
    if (block == blocks_.end()) {
      block = std::ranges::find_if(blocks_, [&](const Block& other) { return other.row > row; });
      block = blocks_.insert(block, {row, fmt::format("\n[{}]\n", row)});
    }
    // Lines after a sub-table's header would belong to that table.
    block->text.insert(std::min(block->text.find(fmt::format("[{}.", row)), block->text.size()),
                       lines);
  }

  std::string text() const {
    std::string all;
    for (const Block& block : blocks_) all += block.text;
    return all + ending_;
  }

 private:
  struct Block {
    std::string row;
    std::string text;
  };

  std::vector<Block> blocks_;
  std::string ending_;
};

class Importer {
 public:
  explicit Importer(const ImportOptions& options)
      : options_(options),
        database_({options.folder}, options.generations),
        rows_(tables::read_opcodes(database_)) {
    for (const auto& [name, row] : rows_)
      for (const auto& [generation, entry] : row.entries)
        if (entry.is_table()) rows_by_spelling_.emplace(row.spelling(entry), name);
  }

  u32 run() {
    for (const Generation& generation : database_.generations()) {
      const auto chosen = database_.chosen();
      if (chosen.empty() || std::ranges::count(chosen, &generation) != 0) import(generation);
    }
    std::map<std::string, RowFile> files;
    for (const auto& [name, seen] : additions_) {
      const auto row = rows_.find(name);
      const auto existing = row == rows_.end() ? std::nullopt : std::optional(row->second.table);
      const Kind& kind = kind_of(*std::ranges::find_if_not(seen, &Observations::empty)->front());
      const std::string path = existing
                                   ? existing->location().file
                                   : fmt::format("{}/opcodes/{}.toml", options_.folder, kind.file);
      files.try_emplace(path, path, kind.about)
          .first->second.add(name, row_lines(database_, name, seen, existing));
    }
    for (const auto& [path, file] : files) write_file(path, as_bytes(file.text()));
    return additions_.size();
  }

 private:
  bool has(const Generation& generation, const ProcessorRow& processor,
           std::string_view capability) const {
    return capability_value(database_.capabilities().at(capability), generation, processor) != 0;
  }

  /// The row that is to gain an entry for this spelling, unless it has one.
  std::optional<std::string> row_for(const std::string& spelling,
                                     const Generation& generation) const {
    const auto has_entry = [&](std::string_view name) {
      return rows_.contains(name) && std::ranges::any_of(generation.lineage, [&](auto ancestor) {
               return rows_.at(name).entries.contains(ancestor);
             });
    };
    std::string name = spelling;
    for (auto [at, end] = rows_by_spelling_.equal_range(spelling); at != end; ++at) {
      const tables::OpcodeRow& row = rows_.at(at->second);
      const std::optional<Node> entry = row.entry(generation);
      if (entry && row.spelling(*entry) == spelling) return std::nullopt;
      if (!rows_.contains(spelling)) name = at->second;
    }
    if (const auto chosen = options_.rows.find(spelling); chosen != options_.rows.end())
      name = chosen->second;
    return has_entry(name) ? std::nullopt : std::optional(name);
  }

  void import(const Generation& generation) {
    const tables::GenerationFormats& formats =
        formats_.emplace_back(read_formats(database_, generation));
    std::map<Place, Observation*> observed;
    std::map<Place, std::set<const ProcessorRow*>> holders;
    for (const ProcessorRow& processor : generation.processors) {
      if (processor.node.find("container")) continue;
      const bool has_wave32 = has(generation, processor, "wave32");
      const LlvmProcessor llvm(processor.name, has_wave32 ? 32 : 64);
      Examples examples = sweep(llvm, formats);
      for (const auto& [place, variants] : examples) holders[place].insert(&processor);
      std::erase_if(examples, [&](const auto& example) {
        const auto& [place, variants] = example;
        return observed.contains(place) ||
               !row_for(Statement(variants.front().text, *place.shape).name(), generation);
      });
      for (const auto& [place, variants] : examples)
        observed[place] = &observations_.emplace_back(observe(llvm, place, variants));
      if (!examples.empty() && has_wave32 && has(generation, processor, "wave64"))
        observe_wave64(processor, formats, examples, observed);
    }
    for (const auto& [place, seen] : observed) {
      seen->capability = capability_of(holders[place], generation, seen->name);
      RowObservations& row = additions_[row_for(seen->name, generation).value()];
      row.resize(database_.generations().size());
      row[&generation - database_.generations().data()].push_back(seen);
    }
  }

  static void observe_wave64(const ProcessorRow& processor,
                             const tables::GenerationFormats& formats, const Examples& in_wave32,
                             std::map<Place, Observation*>& observed) {
    const LlvmProcessor llvm(processor.name, 64);
    const Examples examples = sweep(llvm, formats);
    for (const auto& [place, variants] : in_wave32) {
      const auto found = examples.find(place);
      if (found == examples.end()) {
        observed[place]->wave32_only = true;
      } else if (found->second.front().opcode != variants.front().opcode) {
        add_wave64(*observed[place], observe(llvm, place, found->second));
      }
    }
  }

  std::string_view capability_of(const std::set<const ProcessorRow*>& holders,
                                 const Generation& generation, std::string_view instruction) const {
    const auto separates = [&](const auto& has_it) {
      return std::ranges::all_of(generation.processors, [&](const ProcessorRow& processor) {
        return processor.node.find("container") ||
               has_it(processor) == holders.contains(&processor);
      });
    };
    if (separates([](const ProcessorRow&) { return true; })) return "";
    for (const auto& [name, table] : database_.capabilities()) {
      if (table.location().file.ends_with("/instructions.toml") &&
          separates(
              [&](const ProcessorRow& processor) { return has(generation, processor, name); }))
        return name;
    }
    throw Error(fmt::format(
        "only some processors of {} have {}, such as {}; declare a capability for just those in "
        "capabilities/instructions.toml",
        generation.name, instruction, (*holders.begin())->name));
  }

  const ImportOptions& options_;
  tables::Database database_;
  tables::OpcodeRows rows_;
  std::multimap<std::string_view, std::string_view> rows_by_spelling_;
  std::deque<tables::GenerationFormats> formats_;
  std::deque<Observation> observations_;
  std::map<std::string, RowObservations> additions_;
};

}  // namespace

u32 import_opcodes(const ImportOptions& options) { return Importer(options).run(); }

}  // namespace rasm::import
