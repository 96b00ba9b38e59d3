// The first stage of a buffer access: a descriptor's addresses and range check.
#pragma once

#include "memory/access.hpp"
#include "rasm/amdgpu/buffer_descriptor.hpp"

namespace rasm::amdgpu::memory {

/// A descriptor in scalar registers. It is decoded again only when more than its base's low word
/// has changed, so an object belongs to one site.
class DescriptorSource {
 public:
  explicit DescriptorSource(Binding& binding);

  const BufferLayout& layout() const { return *layout_; }

  const BufferDescriptor& operator()(const Wave& wave) {
    const auto words = wave.read<BufferWords>(registers_);
    if (words[1] != words_[1] || words[2] != words_[2] || words[3] != words_[3]) {
      words_ = words;
      descriptor_ = layout_->decode(words);
    }
    descriptor_.base = with_bit_field(descriptor_.base, 0, 32, words[0]);
    return descriptor_;
  }

 private:
  const BufferLayout* layout_;
  RegisterOffset registers_;
  BufferWords words_{};
  BufferDescriptor descriptor_;
};

/// The addressing operands of one site.
class BufferAddress {
 public:
  explicit BufferAddress(Binding& binding);

  /// For `bytes` that start `skip` bytes into each lane's element. Gives the lanes in range.
  u64 locate(const Wave& wave, const BufferDescriptor& buffer, u32 skip, u32 bytes,
             PerLane<u64>& addresses) const;

  DescriptorSource descriptor;

 private:
  struct Limits;

  Limits limits(const BufferDescriptor& buffer, u64 scalar_offset) const;

  ScalarSource<u32> scalar_offset_;
  RegisterOffset index_ = Registers::none;
  RegisterOffset offset_ = Registers::none;
  u32 constant_offset_;
};

/// With `tfe`, the register after the result says that every page was there.
void emit_fetch_status(Binding& binding);

}  // namespace rasm::amdgpu::memory
