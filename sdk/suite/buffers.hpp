// The data of a launch's buffers, made once for all of its targets.
#pragma once

#include "rasm/suite/launch_file.hpp"

namespace rasm::suite {

/// In C order.
struct Tensor {
  const ElementType* type = nullptr;
  std::vector<u64> extents;
  const std::byte* data = nullptr;

  u64 count() const;
  u64 bytes() const { return count() * type->bytes; }
};

struct Buffer {
  Tensor first;  ///< With no data if the launch file gives it no contents.
  Tensor expected;
};

/// The byte that fills an output with no contents, so that an element which the kernel leaves out
/// cannot pass for a result: a NaN, or an unlikely integer.
std::byte unwritten_byte(const ElementType& type);

class Buffers {
 public:
  /// Throws an `Error` at the line of the launch file.
  explicit Buffers(const LaunchTest& test);

  /// By the argument's position. One that is no buffer has no type.
  const Buffer& operator[](std::size_t position) const { return buffers_[position]; }

 private:
  Tensor make(const Contents& contents, const ElementType* type,
              const std::optional<std::vector<u64>>& shape);
  Tensor read(const std::string& path, const ElementType* type);
  Tensor convert(const Tensor& from, const ElementType& type);
  Tensor generate(const Contents& contents, const ElementType& type, std::vector<u64> extents);

  DeviceMemory memory_;
  std::vector<Buffer> buffers_;
};

}  // namespace rasm::suite
