// The text of modifiers, such as `offset:16`, `glc` and `row_shl:1`, in both directions.
#pragma once

#include "syntax/dialect.hpp"
#include "syntax/scanner.hpp"
#include "syntax/text_writer.hpp"

namespace rasm::amdgpu {

/// Reads a statement's modifiers, in any order, into its instruction.
class ModifierReader {
 public:
  ModifierReader(Scanner& scanner, const Dialect& dialect, Instruction& instruction)
      : scanner_(&scanner), dialect_(&dialect), instruction_(&instruction) {}

  /// Takes the modifier that begins with `word`, whose meaning is `keyword`.
  void read(std::string_view word, Keyword keyword);
  /// Checks what depends on several modifiers.
  void finish() const;

  /// A bit for each `Modifier` that was read.
  u64 given() const { return given_; }
  bool asks_for_vopd3() const { return vopd3_; }
  /// Empty if it was not written.
  std::string_view text_of(u8 id) const;

 private:
  void set(Modifier id, i64 value);
  i64 read_value(Modifier id);
  u32 read_list(std::string_view name, u32 fewest, u32 most, u32 bits_each);
  u32 read_dpp_control(std::string_view name);
  u32 read_output_scale(bool divides);
  u32 read_temporal_hint();
  u32 read_format_names();
  void read_format_part(bool numeric);
  void read_flipped_bits();

  struct Span {
    const char* first;
    const char* last;
  };

  Scanner* scanner_;
  const Dialect* dialect_;
  Instruction* instruction_;
  const char* start_ = nullptr;
  u64 given_ = 0;
  u8 format_parts_ = 0;
  bool vopd3_ = false;
  std::array<Span, Modifiers::capacity> spans_;  ///< In the order of `Instruction::modifiers`.
};

/// Whether the modifier is a list with an entry for each source, such as `op_sel:[0,1]`.
constexpr bool is_list(Modifier id) {
  using enum Modifier;
  return id == op_sel || id == op_sel_hi || id == neg_lo || id == neg_hi || id == neg;
}

/// Turns a bit for each written entry into the field's bits. Entries past the last are dropped.
constexpr u32 list_to_field(const ModifierSpec& spec, u32 entries) {
  if (spec.mask < 8) return entries & low_bits(spec.elements);
  const u32 sources = spec.elements - 1U;
  return (entries & low_bits(sources)) | bit_field(entries, sources, 1) << 3;
}

/// Writes those of a layout's modifiers that LLVM would, each after a space.
void write_modifiers(TextWriter& write, const Dialect& dialect, const Instruction& instruction,
                     const Layout& layout);

}  // namespace rasm::amdgpu
