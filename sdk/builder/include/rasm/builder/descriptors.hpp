// Buffer and tensor descriptors, made of values, in whichever layout the target has.
#pragma once

#include <vector>

#include "rasm/builder/value.hpp"

namespace rasm {

/// A buffer of plain bytes: loads past its size give zero, and stores there are dropped.
class Buffer {
 public:
  /// Takes a descriptor's four scalar dwords. `KernelBuilder::buffer` makes new ones.
  explicit Buffer(const Value& descriptor);

  const Value& descriptor() const { return descriptor_; }
  Value base() const;
  Value size() const;
  /// The last dword without any bits of the size: format, range check and the like.
  Value options() const;

  Buffer with_base(const Value& pointer) const;
  Buffer with_size(const Value& bytes) const;
  Buffer with_options(const Value& options) const;
  /// With its base moved on and its size as it is.
  Buffer advanced(const Value& bytes) const { return with_base(base() + bytes); }

 private:
  Value descriptor_;
};

/// A tile of a tensor in memory, and where its rows lie in LDS, one after another.
struct TensorTile {
  struct Dimension {
    Value extent;  ///< Elements from the tile's start to the tensor's edge; past it, loads give 0.
    Value tile;    ///< Elements to move.
    Value stride{};  ///< Elements from one index to the next; absent for the first dimension.
  };

  Value global;  ///< Points to the tile's first element.
  Value local;
  u32 element_bytes = 4;
  std::vector<Dimension> dimensions;  ///< One to five, the innermost first.
};

}  // namespace rasm
