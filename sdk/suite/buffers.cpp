#include "buffers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <cstring>
#include <numeric>

namespace rasm::suite {
namespace {

using Kind = Contents::Kind;

bool is_float(const ElementType& type) { return type.kind == ElementType::Kind::floating; }

/// Output `index` of SplitMix64. Stored results depend on these very bits.
constexpr u64 random_bits(u64 seed, u64 index) {
  u64 bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

void put_integers(const Tensor& tensor, std::byte* into, const auto& element) {
  const auto put = [&, count = tensor.count()](auto narrowed) {
    for (u64 at = 0; at < count; ++at) {
      narrowed = static_cast<decltype(narrowed)>(element(at));
      std::memcpy(into + at * sizeof narrowed, &narrowed, sizeof narrowed);
    }
  };
  switch (tensor.type->bytes) {
    case 1:
      return put(u8{});
    case 2:
      return put(u16{});
    case 4:
      return put(u32{});
    default:
      return put(u64{});
  }
}

/// `make(first, values)` gives the values of a run of elements.
void put_floats(const Tensor& tensor, std::byte* into, const auto& make) {
  std::array<f64, 512> values;
  for (u64 first = 0, count = tensor.count(); first < count; first += values.size()) {
    const std::span run = std::span(values).first(std::min<u64>(values.size(), count - first));
    make(first, run);
    if (!tensor.type->narrow(run, into + first * tensor.type->bytes))
      throw Error(fmt::format("some values do not fit in {}", tensor.type->name));
  }
}

void put_float_series(const Contents& contents, const Tensor& tensor, std::byte* into) {
  const auto read = [&](std::size_t at) {
    const auto value = std::bit_cast<f64>(ElementType::named("f64").parse(contents.numbers[at]));
    if (!std::isfinite(value)) throw Error("both numbers must be finite");
    return value;
  };
  const f64 start = read(0);
  if (contents.kind == Kind::ramp) {
    put_floats(tensor, into, [start, step = read(1)](u64 first, std::span<f64> values) {
      for (f64& value : values) value = start + static_cast<f64>(first++) * step;
    });
    return;
  }
  const f64 width = read(1) - start;
  if (width < 0) throw Error("the low bound is above the high one");
  if (std::isinf(width)) throw Error("the bounds are too far apart");
  put_floats(tensor, into, [start, width, seed = contents.seed](u64 first, std::span<f64> values) {
    for (f64& value : values)
      value = start + static_cast<f64>(random_bits(seed, first++) >> 11) * 0x1p-53 * width;
  });
}

void put_integer_series(const Contents& contents, const Tensor& tensor, std::byte* into) {
  const ElementType& type = *tensor.type;
  const auto read = [&](std::size_t at) -> __int128 {
    const u64 bits = type.parse(contents.numbers[at]);
    if (type.kind == ElementType::Kind::unsigned_integer) return bits;
    return sign_extend(bits, 8 * type.bytes);
  };
  const auto start = static_cast<u64>(read(0));
  if (contents.kind == Kind::ramp) {
    const u64 step = ElementType::named("i64").parse(contents.numbers[1]);
    put_integers(tensor, into, [=](u64 at) { return start + at * step; });
    return;
  }
  if (read(1) < read(0)) throw Error("the low bound is above the high one");
  const auto choices = static_cast<unsigned __int128>(read(1) - read(0) + 1);
  put_integers(tensor, into, [start, choices, seed = contents.seed](u64 at) {
    return start + static_cast<u64>(random_bits(seed, at) * choices >> 64);
  });
}

std::string shape_text(std::span<const u64> extents) {
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

/// A flat array takes any shape of its size. Otherwise a difference may well be a transposition.
void reshape(Tensor& tensor, const std::vector<u64>& shape) {
  const bool either_flat = tensor.extents.size() <= 1 || shape.size() <= 1;
  if (either_flat ? tensor.count() != Tensor{.extents = shape}.count() : tensor.extents != shape) {
    throw Error(fmt::format("this is {} of {}, but the buffer's shape is {}",
                            shape_text(tensor.extents), tensor.type->name, shape_text(shape)));
  }
  if (shape.size() > tensor.extents.size()) tensor.extents = shape;
}

}  // namespace

u64 Tensor::count() const {
  return std::accumulate(extents.begin(), extents.end(), u64{1}, std::multiplies());
}

std::byte unwritten_byte(const ElementType& type) {
  if (!is_float(type)) return std::byte{0xa5};
  return static_cast<std::byte>(type.bytes == 1 ? type.parse("nan") : 0xff);
}

Buffers::Buffers(const LaunchTest& test) : buffers_(test.arguments.size()) {
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const LaunchArgument& given = test.arguments[at];
    if (given.contents) buffers_[at].first = make(*given.contents, given.type, given.shape);
  }
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const LaunchArgument& given = test.arguments[at];
    if (!given.expectation) continue;
    auto& [first, expected] = buffers_[at];
    expected = given.contents ? make(given.expectation->contents, first.type, first.extents)
                              : make(given.expectation->contents, given.type, given.shape);
    if (!given.contents) first = {expected.type, expected.extents};
    if (expected.count() == 0)
      throw Error(Diagnostic{.message = "there are no elements to expect anything of",
                             .location = given.location});
  }
}

Tensor Buffers::make(const Contents& contents, const ElementType* type,
                     const std::optional<std::vector<u64>>& shape) try {
  Tensor tensor;
  if (contents.kind == Kind::file) {
    tensor = read(contents.path, type);
  } else if (contents.kind == Kind::same_as) {
    tensor = buffers_[contents.other].first;
    if (tensor.data == nullptr) throw Error("that argument is not a buffer with contents");
    if (type != nullptr) tensor = convert(tensor, *type);
  } else if (type == nullptr) {
    throw Error("the buffer needs a 'type', such as \"f32\"");
  } else if (contents.kind != Kind::values && !shape) {
    throw Error("the buffer needs a 'shape', such as 1024 or [64, 64]");
  } else {
    tensor = generate(contents, *type, contents.kind == Kind::values ? contents.extents : *shape);
  }
  if (shape) reshape(tensor, *shape);
  return tensor;
} catch (const Error& error) {
  throw Error(
      Diagnostic{.message = error.diagnostics().front().message, .location = contents.location});
}

Tensor Buffers::read(const std::string& path, const ElementType* type) {
  auto [allocation, shape] = read_array(memory_, path, path);
  if (!boost::iends_with(path, ".npy")) {
    if (type == nullptr) type = &ElementType::named("u8");
    if (allocation->size % type->bytes != 0)
      throw Error(fmt::format("{} bytes are no whole number of {}", allocation->size, type->name));
    return {type, {allocation->size / type->bytes}, allocation->host};
  }

  char kind = shape.numpy_type[1];
  u64 bytes = std::stoul(shape.numpy_type.substr(2));
  if (kind == 'c') {
    shape.extents.push_back(2);
    bytes /= 2;
  }
  kind = kind == 'c' ? 'f' : kind;
  const ElementType* own =
      ElementType::of_numpy(fmt::format("<{}{}", kind == 'b' ? 'u' : kind, bytes));
  // NumPy lacks bf16 and fp8, so their bits come as unsigned integers or as opaque elements.
  if (type != nullptr && type->bytes == bytes && (own == nullptr || own->numpy == type->numpy))
    own = type;
  if (own == nullptr) {
    throw Error(fmt::format("the file's elements are '{}'; give the buffer a 'type' of that size",
                            shape.numpy_type));
  }
  return convert({own, shape.extents, allocation->host}, type != nullptr ? *type : *own);
}

Tensor Buffers::convert(const Tensor& from, const ElementType& type) {
  if (from.type == &type) return from;
  if (!is_float(*from.type) || !is_float(type))
    throw Error(fmt::format("this is {}, but the buffer is {}", from.type->name, type.name));
  std::byte* into = make_array(memory_, type, from.extents, "the buffer").allocation->host;
  Tensor converted{&type, from.extents, into};
  put_floats(converted, into, [&](u64 first, std::span<f64> values) {
    from.type->widen(from.data + first * from.type->bytes, values);
  });
  return converted;
}

Tensor Buffers::generate(const Contents& contents, const ElementType& type,
                         std::vector<u64> extents) {
  std::byte* into = make_array(memory_, type, extents, "the buffer").allocation->host;
  Tensor tensor{&type, std::move(extents), into};
  if (contents.kind == Kind::fill) {
    // Fresh memory is zero, and pages that are only read cost nothing.
    if (const u64 bits = type.parse(contents.numbers[0]); bits != 0)
      put_integers(tensor, into, [bits](u64 /*at*/) { return bits; });
  } else if (contents.kind == Kind::values) {
    put_integers(tensor, into, [&](u64 at) { return type.parse(contents.numbers[at]); });
  } else if (is_float(type)) {
    put_float_series(contents, tensor, into);
  } else {
    put_integer_series(contents, tensor, into);
  }
  return tensor;
}

}  // namespace rasm::suite
