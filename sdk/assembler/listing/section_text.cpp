#include "section_text.hpp"

#include <fmt/format.h>

#include "assembler/register_check.hpp"
#include "code_object/byte_io.hpp"
#include "descriptor_text.hpp"
#include "graphics.hpp"

namespace rasm::listing {
namespace {

using namespace llvm::ELF;

constexpr u64 entry_alignment = 256;

std::string expression_of(const Reference& reference, std::string_view specifier) {
  // A subtraction would stop a literal from counting from its own address.
  return reference.addend == 0
             ? fmt::format("{}{}", reference.name, specifier)
             : fmt::format("{}{}+{}", reference.name, specifier, reference.addend);
}

void append_hex(std::string& text, u64 value, u32 digits) {
  std::array<char, 16> hex{};
  for (u32 at = digits; at-- != 0; value >>= 4) hex[at] = "0123456789abcdef"[value & 15];
  text.append(hex.data(), digits);
}

void append_words(std::string& text, std::span<const u32> words) {
  for (const char* before = ".long 0x"; const u32 word : words) {
    text += std::exchange(before, ", 0x");
    append_hex(text, word, 8);
  }
}

bool is_text(ByteView bytes) {
  constexpr std::size_t shortest = 4;
  const auto printable = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; };
  const std::string_view text = as_text(bytes);
  return text.size() > shortest && text.back() == '\0' &&
         std::ranges::all_of(text.substr(0, text.size() - 1), printable);
}

class SectionWriter {
 public:
  SectionWriter(const Outline& outline, u32 index, const ListingOptions& options, u32& wave_size,
                Page& page)
      : outline_(outline),
        index_(index),
        section_(outline.file().sections[index]),
        parts_(outline.section(index)),
        options_(options),
        wave_size_(wave_size),
        page_(page) {}

  void write() {
    write_heading();
    for (const Run& run : parts_.runs) {
      write_labels(run.begin, &run);
      if (run.kind == Run::code) write_code(run);
      if (run.kind == Run::data) write_data(run.begin, run.end);
      if (run.kind == Run::descriptor) write_descriptor(run);
    }
    write_labels(section_.size, nullptr);
    for (const auto& [offset, label] : parts_.labels) write_size(offset, label);
  }

 private:
  void write_heading() {
    std::string flags = "a";
    if ((section_.flags & SHF_WRITE) != 0) flags += 'w';
    if (section_.executable()) flags += 'x';
    std::string_view type = section_.type == SHT_NOBITS ? "nobits" : "progbits";
    if (section_.type == SHT_INIT_ARRAY) type = "init_array";
    if (section_.type == SHT_FINI_ARRAY) type = "fini_array";
    page_.end_line();
    if (section_.name == ".text") {
      page_.line("\t.text");
    } else if ((section_.flags & SHF_MERGE) != 0 && section_.entry_size != 0) {
      page_.line("\t.section {},\"{}M{}\",@{},{}", spelled(section_.name), flags,
                 (section_.flags & SHF_STRINGS) != 0 ? "S" : "", type, section_.entry_size);
    } else {
      page_.line("\t.section {},\"{}\",@{}", spelled(section_.name), flags, type);
    }
    if (section_.alignment > 1) page_.line("\t.p2align {}", std::countr_zero(section_.alignment));
  }

  bool is_aligned(u64 offset, u64 alignment) const {
    return offset % alignment == 0 && section_.alignment >= alignment;
  }

  bool starts_kernel(u64 offset) const {
    return outline_.kernel_at({index_, offset}) != nullptr && is_aligned(offset, entry_alignment);
  }

  /// Whether `.amdhsa_kernel` defines it.
  bool is_implied(const Label& label, const Run* run) const {
    return run != nullptr && run->kind == Run::descriptor && run->kernel->symbol == label.symbol &&
           fits_directives(*run->kernel, outline_.target());
  }

  void write_labels(u64 offset, const Run* run) {
    write_anchors(offset);
    const auto [first, last] = parts_.labels.equal_range(offset);
    for (auto at = first; at != last; ++at) {
      const Label& label = at->second;
      if (is_implied(label, run)) continue;
      if (label.symbol->type != STT_NOTYPE || label.symbol->binding != STB_LOCAL) page_.end_line();
      // A descriptor takes its kernel's visibility, which then goes from default to protected.
      const KernelOutline* kernel = outline_.kernel_at({index_, offset});
      const bool implied = kernel != nullptr && kernel->function == &label &&
                           kernel->symbol->visibility == STV_DEFAULT &&
                           fits_directives(*kernel, outline_.target());
      write_attributes(label, page_, !implied);
      page_.line("{}:", label.name);
    }
  }

  void write_size(u64 offset, const Label& label) {
    const u64 size = label.symbol->size;
    if (size == 0 || label.symbol->name.ends_with(".kd")) return;
    const std::optional<std::string> end = outline_.name_of({index_, offset + size});
    if (label.symbol->type == STT_FUNC && end) {
      page_.line("\t.size {0}, {1} - {0}", label.name, *end);
    } else {
      page_.line("\t.size {}, {}", label.name, size);
    }
  }

  void write_anchors(u64 offset) {
    for (; next_anchor_ != parts_.anchors.end() && *next_anchor_ <= offset; ++next_anchor_) {
      const std::string name = outline_.anchor_name({index_, *next_anchor_});
      if (*next_anchor_ == offset) {
        page_.text() += name;
        page_.text() += ":\n";
      } else {
        page_.line("\t.set {}, . - {}", name, offset - *next_anchor_);
      }
    }
  }

  /// Where the fill before the next kernel starts, which `.p2align` can stand for.
  u64 padding_start(const Run& run) const {
    const u64 start = std::max(run.function_end, run.begin);
    if (start >= run.end || run.end - start >= entry_alignment || start % 4 != 0 ||
        !starts_kernel(run.end))
      return run.end;
    const auto anchor = parts_.anchors.upper_bound(start);
    const auto reference = parts_.references.lower_bound(start);
    const ByteView fill = section_.bytes.subspan(start, run.end - start);
    const bool plain = (anchor == parts_.anchors.end() || *anchor >= run.end) &&
                       (reference == parts_.references.end() || reference->first >= run.end) &&
                       std::ranges::equal(fill.subspan(4), fill.first(fill.size() - 4));
    return plain ? start : run.end;
  }

  void write_code(const Run& run) {
    if (std::exchange(wave_size_, run.target->wave_size()) != run.target->wave_size()) {
      page_.line("\t{}.wave_size {}", options_.llvm_dialect ? "; llvm-mc needs -mattr for " : "",
                 wave_size_);
    }
    const Codec& codec = run.target->codec();
    const bool checked = run.kernel != nullptr && !options_.llvm_dialect;
    const assembler::RegisterCounts allowed =
        checked ? assembler::allowed_registers(run.kernel->descriptor)
                : assembler::RegisterCounts{};
    const u64 end = padding_start(run);
    const u64 rest =
        sweep(section_.bytes, run.begin, end, codec,
              [&](u64 at, std::span<const u32> words, Reading reading, Instruction& instruction) {
                write_anchors(at);
                if (reading == Reading::instruction && checked && at < run.function_end) {
                  const assembler::RegisterCounts used = assembler::count_registers(instruction, 0);
                  instruction.unchecked |= used.vgprs > allowed.vgprs || used.agprs > allowed.agprs;
                }
                write_statement(at, words, reading, instruction, *run.target, codec);
              });
    write_data(rest, end);
    if (end != run.end) {
      write_anchors(end);
      page_.line("\t.p2alignl 8, {:#x}", read_record<u32>(section_.bytes, end, ""));
    } else if (starts_kernel(end)) {
      write_anchors(end);
      page_.line("\t.p2align 8");
    }
  }

  /// Takes the reference that this instruction's literal or offset can spell, if there is one.
  std::optional<std::string> take_operand_reference(u64 at, u64 end, bool branches,
                                                    Instruction& instruction) {
    if (next_reference_ == parts_.references.end() || next_reference_->first >= end)
      return std::nullopt;
    const auto& [offset, reference] = *next_reference_;
    const RelocationKind& kind = *reference.kind;
    const bool is_last =
        offset + kind.size == end || (kind.type == R_AMDGPU_GOTPCREL && offset > at);
    const bool has_literal =
        std::ranges::count(instruction.src, OperandKind::literal, &Operand::kind) == 1;
    const bool fits = kind.base == RelocationKind::branch
                          ? branches && offset == at
                          : is_last && has_literal && kind.type != R_AMDGPU_ABS32;
    if (!fits) return std::nullopt;
    for (Operand& operand : instruction.src)
      if (operand.kind == OperandKind::literal) operand.kind = OperandKind::expression;
    ++next_reference_;
    return expression_of(reference, kind.specifier);
  }

  /// For fields that no operand or data directive can spell.
  void write_relocations(u64 at, u64 end) {
    for (; next_reference_ != parts_.references.end() && next_reference_->first < end;
         ++next_reference_) {
      const auto& [offset, reference] = *next_reference_;
      if (offset < at) continue;
      page_.line("\t.reloc . + {}, {}, {}", offset - at, reference.kind->name,
                 expression_of(reference, ""));
    }
  }

  void write_statement(u64 at, std::span<const u32> words, Reading reading,
                       Instruction& instruction, const Target& target, const Codec& codec) {
    const u64 end = at + words.size_bytes();
    const bool is_ours = reading == Reading::instruction;
    const bool spellable =
        is_ours && (!options_.llvm_dialect ||
                    (!instruction.unchecked && instruction.flipped_bits == std::array<u32, 4>{}));
    std::optional<std::string> label;
    if (spellable) {
      const std::optional<i64> distance =
          words.size() == 1 ? codec.branch_distance(instruction) : std::nullopt;
      label = take_operand_reference(at, end, distance.has_value(), instruction);
      if (distance && !label) label = outline_.name_of({index_, end + *distance});
    }
    write_relocations(at, end);

    std::string& text = page_.text();
    const std::size_t start = text.size();
    text += '\t';
    if (!spellable && (reading != Reading::graphics || !write_graphics(words, target))) {
      append_words(text, words);
      if (is_ours) text += " ; ";
    }
    if (is_ours) {
      codec.print(instruction, {options_.llvm_dialect, label ? *label : std::string_view()}, text);
    }
    if (options_.addresses) write_address(at, words, text.size() - start);
    page_.end_line();
  }

  bool write_graphics(std::span<const u32> words, const Target& target) {
    if (!graphics_) graphics_.emplace(target);
    const std::optional<std::string> text = graphics_->print(words);
    if (text) page_.text() += *text;
    return text.has_value();
  }

  void write_address(u64 at, std::span<const u32> words, std::size_t width) {
    constexpr std::size_t column = 60;
    const u64 address = section_.address + at;
    std::string& text = page_.text();
    text.append(column - std::min(width, column - 1), ' ');
    text += "; ";
    append_hex(text, address, std::max<u32>(divide_up(std::bit_width(address), 4), 8));
    text += ':';
    for (const u32 word : words) {
      text += ' ';
      append_hex(text, word, 8);
    }
  }

  void write_data(u64 at, u64 end) {
    while (at < end) {
      write_anchors(at);
      u64 stop = next_anchor_ == parts_.anchors.end() ? end : std::min(end, *next_anchor_);
      if (next_reference_ != parts_.references.end() && next_reference_->first == at) {
        const Reference& reference = next_reference_->second;
        const u32 type = reference.kind->type;
        if ((type == R_AMDGPU_ABS64 || type == R_AMDGPU_ABS32) &&
            at + reference.kind->size <= end) {
          page_.line("\t.{} {}", type == R_AMDGPU_ABS64 ? "quad" : "long",
                     expression_of(reference, ""));
          at += reference.kind->size;
          ++next_reference_;
          continue;
        }
      }
      write_relocations(at, at + 1);
      if (next_reference_ != parts_.references.end()) stop = std::min(stop, next_reference_->first);
      if (section_.bytes.empty()) {
        page_.line("\t.zero {}", stop - at);
      } else {
        write_bytes(section_.bytes.subspan(at, stop - at), page_);
      }
      at = stop;
    }
  }

  void write_descriptor(const Run& run) {
    const KernelOutline& kernel = *run.kernel;
    if (fits_directives(kernel, outline_.target())) {
      write_descriptor_directives(kernel, outline_.target(), page_);
    } else {
      const std::string name = spelled(kernel.symbol->name);
      write_descriptor_data(kernel, outline_.target(), name,
                            kernel.entry ? outline_.name_of(*kernel.entry) : std::nullopt, page_);
      page_.line("\t.size {}, {}", name, kernel.symbol->size);
    }
    next_reference_ = parts_.references.lower_bound(run.end);
  }

  const Outline& outline_;
  u32 index_;
  const elf::Section& section_;
  const SectionOutline& parts_;
  const ListingOptions& options_;
  u32& wave_size_;
  Page& page_;
  std::set<u64>::const_iterator next_anchor_ = parts_.anchors.begin();
  std::map<u64, Reference>::const_iterator next_reference_ = parts_.references.begin();
  std::optional<GraphicsPrinter> graphics_;
};

}  // namespace

void write_section(const Outline& outline, u32 index, const ListingOptions& options, u32& wave_size,
                   Page& page) {
  SectionWriter(outline, index, options, wave_size, page).write();
}

void write_attributes(const Label& label, Page& page, bool with_visibility) {
  constexpr std::array visibilities{"", "internal", "hidden", "protected"};
  const elf::Symbol& symbol = *label.symbol;
  if (symbol.binding != STB_LOCAL)
    page.line("\t.{} {}", symbol.binding == STB_WEAK ? "weak" : "globl", label.name);
  if (with_visibility && symbol.visibility != STV_DEFAULT)
    page.line("\t.{} {}", visibilities.at(symbol.visibility), label.name);
  if (symbol.type == STT_FUNC || symbol.type == STT_OBJECT)
    page.line("\t.type {},@{}", label.name, symbol.type == STT_FUNC ? "function" : "object");
}

void write_bytes(ByteView bytes, Page& page) {
  constexpr std::size_t line_bytes = 32;
  if (is_text(bytes)) {
    page.line("\t.asciz {:?}", as_text(bytes.first(bytes.size() - 1)));
    return;
  }
  while (!bytes.empty()) {
    const std::size_t zeros = std::min(as_text(bytes).find_first_not_of('\0'), bytes.size());
    std::size_t size = std::min(bytes.size(), line_bytes) / 4 * 4;
    if (zeros == bytes.size() || zeros >= line_bytes) {
      size = zeros == bytes.size() ? zeros : zeros / 4 * 4;
      page.line("\t.zero {}", size);
    } else if (size == 0) {
      size = bytes.size();
      page.line("\t.byte {:#04x}", fmt::join(bytes, ", "));
    } else {
      std::array<u32, line_bytes / 4> words{};
      std::memcpy(words.data(), bytes.data(), size);
      page.text() += '\t';
      append_words(page.text(), std::span(words).first(size / 4));
      page.end_line();
    }
    bytes = bytes.subspan(size);
  }
}

}  // namespace rasm::listing
