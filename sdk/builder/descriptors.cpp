#include "rasm/builder/descriptors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "builder/arithmetic.hpp"

namespace rasm {
namespace {

/// A descriptor's dwords while its fields are set. Those that are numbers stay numbers.
class Words {
 public:
  Words(builder::KernelDraft& kernel, std::span<const u32> defaults) : kernel_(&kernel) {
    for (const u32 word : defaults) words_.push_back(kernel.wrap(RegisterValue::literal(word)));
  }
  explicit Words(const Value& descriptor) : kernel_(descriptor.kernel()) {
    for (u32 at = 0; at < descriptor.dwords(); ++at) words_.push_back(descriptor.part(at));
  }

  Words& set(DescriptorBits field, const Value& value, std::string_view what) {
    const RegisterValue& raw = kernel_->own(value);
    if (raw.per_lane() || !is_integer(raw.type) || raw.count != 1)
      throw Error(fmt::format("{} must be one integer that the whole wave shares, and {} is not",
                              what, kernel_->describe(raw)));
    if (raw.is_number() && static_cast<u64>(raw.number()) > low_bits<u64>(field.width))
      throw Error(fmt::format("{} has {} bits on {}, too few for {}", what, field.width,
                              kernel_->target().name(), raw.number()));
    const Value number = bits_of(raw.type) < 32 ? value.to(Type::u32) : value;
    for (u32 done = 0; done < field.width && done < 64;) {
      const u32 shift = (field.first + done) % 32;
      const u32 width = std::min({field.width - done, 32 - shift, 32 - done % 32});
      const Value source = done / 32 < number.dwords() ? number.part(done / 32) : Value(0U);
      Value& word = words_[(field.first + done) / 32];
      const Value kept = word & ~(low_bits(width) << shift);
      word = kept | extract_bits(source, done % 32, width) << shift;
      done += width;
    }
    return *this;
  }

  Value get(DescriptorBits field) const {
    std::array<Value, 2> halves{0U, 0U};
    for (u32 done = 0; done < field.width;) {
      const u32 shift = (field.first + done) % 32;
      const u32 width = std::min({field.width - done, 32 - shift, 32 - done % 32});
      halves[done / 32] =
          halves[done / 32] | extract_bits(words_[(field.first + done) / 32], shift, width)
                                  << done % 32;
      done += width;
    }
    return field.width > 32 ? pack(halves).as(Type::u64) : halves[0];
  }

  Value packed() const { return pack(words_); }

 private:
  builder::KernelDraft* kernel_;
  std::vector<Value> words_;
};

BufferFields fields_of(const Value& descriptor) {
  return descriptor.kernel()->lowering().buffer_fields();
}

constexpr std::string_view buffer_base = "a buffer's base";
constexpr std::string_view buffer_size = "a buffer's size";

}  // namespace

Buffer::Buffer(const Value& descriptor) : descriptor_(descriptor) {
  if (descriptor.storage() != Storage::scalar || descriptor.dwords() != 4)
    throw Error("a buffer descriptor is four scalar dwords");
}

Value Buffer::base() const {
  return Words(descriptor_).get(fields_of(descriptor_).base).as(Type::pointer);
}

Value Buffer::size() const {
  return Words(descriptor_).get(fields_of(descriptor_).size).to(Type::u64);
}

Value Buffer::options() const {
  return descriptor_.part(3) & ~low_bits(fields_of(descriptor_).options.first % 32);
}

Buffer Buffer::with_base(const Value& pointer) const {
  return Buffer(Words(descriptor_).set(fields_of(descriptor_).base, pointer, buffer_base).packed());
}

Buffer Buffer::with_size(const Value& bytes) const {
  return Buffer(Words(descriptor_).set(fields_of(descriptor_).size, bytes, buffer_size).packed());
}

Buffer Buffer::with_options(const Value& options) const {
  const DescriptorBits field = fields_of(descriptor_).options;
  return Buffer(Words(descriptor_)
                    .set(field, options.to(Type::u32) >> field.first % 32, "a buffer's options")
                    .packed());
}

Buffer KernelBuilder::buffer(const Value& base, const Value& bytes) {
  const BufferFields fields = kernel_->lowering().buffer_fields();
  return Buffer(Words(*kernel_, fields.defaults)
                    .set(fields.base, base, buffer_base)
                    .set(fields.size, bytes, buffer_size)
                    .packed());
}

Value KernelBuilder::tensor(const TensorTile& tile) {
  const TensorFields fields = kernel_->lowering().tensor_fields();
  const std::size_t rank = tile.dimensions.size();
  if (rank == 0 || rank > fields.extents.size())
    throw Error(
        fmt::format("a tensor has from 1 to {} dimensions, not {}", fields.extents.size(), rank));
  if (!std::has_single_bit(tile.element_bytes) || tile.element_bytes > 8)
    throw Error(
        fmt::format("a tensor's elements have 1, 2, 4 or 8 bytes, not {}", tile.element_bytes));
  Words words(
      *kernel_,
      std::span(fields.defaults).first(rank <= 2 ? fields.short_dwords : fields.defaults.size()));
  words.set(fields.global_address, tile.global, "a tensor's address")
      .set(fields.local_address, tile.local, "a tile's LDS address")
      .set(fields.log2_element_bytes, std::countr_zero(tile.element_bytes), "an element's size");
  for (u32 at = 0; at < rank; ++at) {
    const TensorTile::Dimension& dimension = tile.dimensions[at];
    words.set(fields.extents[at], dimension.extent, "a tensor's extent")
        .set(fields.tile[at], dimension.tile, "a tile's size");
    if (at > 0) words.set(fields.strides[at - 1], dimension.stride, "a tensor's stride");
  }
  return words.packed();
}

}  // namespace rasm
