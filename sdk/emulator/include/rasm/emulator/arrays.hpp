// Typed values and arrays as users write and store them: in text, raw files and NumPy's .npy.
#pragma once

#include <string>
#include <vector>

#include "rasm/core/files.hpp"
#include "rasm/emulator/device_memory.hpp"

namespace rasm {

struct ElementType {
  enum class Kind : u8 { signed_integer, unsigned_integer, floating };

  struct FloatFormat;

  std::string_view name;
  Kind kind;
  u32 bytes;
  std::string_view numpy;       ///< Unsigned integers stand in for the types that NumPy lacks.
  std::string_view numpy_name;  ///< Such as `float32`; those of ml_dtypes where NumPy has none.
  const FloatFormat* format = nullptr;  ///< Of a float that is narrower than f32.

  /// By either name. Null if there is no such type.
  static const ElementType* find(std::string_view name);
  /// By a .npy header's type, such as `<f4`. Null if there is none.
  static const ElementType* of_numpy(std::string_view type);
  /// Throws an `Error` that lists the types.
  static const ElementType& named(std::string_view name);

  /// A number's bits. Throws `Error` if it is no number or does not fit.
  u64 parse(std::string_view text) const;
  /// A text that `parse` turns into these bits again, a NaN's payload aside.
  std::string print(u64 bits) const;

  /// The values of a floating-point type's elements.
  void widen(const std::byte* elements, std::span<f64> values) const;
  /// Rounds to the nearest even. False if a value is too large for this floating-point type.
  [[nodiscard]] bool narrow(std::span<const f64> values, std::byte* elements) const;
};

/// What a .npy header says of an array, once it is little-endian and in C order.
struct ArrayShape {
  std::string numpy_type = "|u1";
  std::vector<u64> extents;
};

struct Array {
  const Allocation* allocation = nullptr;
  ArrayShape shape;
};

/// Zero-filled. Throws `Error`.
Array make_array(DeviceMemory& memory, const ElementType& type, std::vector<u64> extents,
                 std::string name);

/// The array of a `.npy` file, or any other file's bytes. Throws `Error`.
Array read_array(DeviceMemory& memory, const std::string& path, std::string name);

/// With a header if `path` ends in `.npy`.
void write_array(const Array& array, std::string_view path, OutputFile& file);

}  // namespace rasm
