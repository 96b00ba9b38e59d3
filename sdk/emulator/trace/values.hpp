// Registers and memory as text that is short where the lanes allow it.
#pragma once

#include <optional>

#include "rasm/core/wave.hpp"
#include "rasm/emulator/arrays.hpp"

namespace rasm::emulator {

/// An element type, or `b8` to `b64` for bits in hexadecimal.
class ValueType {
 public:
  /// Throws `Error`.
  explicit ValueType(std::string_view name);
  static ValueType bits(u32 bytes);

  u32 bytes() const { return type_->bytes; }
  bool is_float() const { return type_->kind == ElementType::Kind::floating; }
  /// The elements in `size` bytes, lowest first, and in brackets if there are several.
  std::string print(u64 value, u32 size) const;

 private:
  bool hexadecimal_;
  const ElementType* type_;
};

using LaneValues = std::array<u64, max_lanes>;

/// Appends `heading` and the `size`-byte values of `lanes`: on one line if they are few, equal or
/// evenly spaced, and else in rows.
void show_lanes(std::string& text, std::string_view heading, const LaneValues& values, u64 lanes,
                const ValueType& type, u32 size);

/// Appends a line or more for a run of registers. Throws `Error` if the wave lacks them.
void show_registers(std::string& text, const Wave& wave, const RegisterLayout& layout,
                    const Operand& registers, u64 lanes, const ValueType& type);

/// What `--print` asks for: `v[4:7]:f16`, `s2`, `exec`, `lds[256:512]:f32`.
class Probe {
 public:
  /// `type` holds unless the text has its own. Throws `Error`.
  Probe(const std::string& text, const std::optional<ValueType>& type);

  void show(std::string& text, const Wave& wave, const RegisterLayout& layout, u64 lanes) const;

 private:
  void show_lds(std::string& text, std::span<const std::byte> lds) const;

  Operand registers_;  ///< Absent for LDS. With no dwords, a lane mask.
  u64 first_byte_ = 0;
  std::optional<u64> end_byte_;
  std::optional<ValueType> type_;
};

}  // namespace rasm::emulator
