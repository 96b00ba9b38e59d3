#include "comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace rasm::suite {
namespace {

constexpr std::size_t differences_shown = 8;
constexpr u64 run_length = 512;

class Comparison {
 public:
  Comparison(const std::byte* result, const Buffer& buffer, const Expectation& expectation)
      : result_(result),
        buffer_(&buffer),
        type_(buffer.expected.type),
        exact_(!expectation.atol && !expectation.rtol),
        equal_nan_(expectation.equal_nan),
        atol_(expectation.atol.value_or(0)),
        rtol_(expectation.rtol.value_or(0)) {
    for (u64 first = 0, count = buffer.expected.count(); first < count; first += run_length) {
      const u64 size = std::min(run_length, count - first);
      is_float() ? compare_floats(first, size) : compare_integers(first, size);
    }
  }

  std::optional<std::string> message() const {
    if (count_ == 0) return std::nullopt;
    std::string text = fmt::format("{} of {} elements {}", count_, buffer_->expected.count(),
                                   count_ == 1 ? "differs" : "differ");
    if (!exact_) text += fmt::format(" by more than atol {} and rtol {}", atol_, rtol_);
    for (const u64 at : first_) text += "\n  " + describe(at);
    if (count_ > first_.size() && largest_ > 0) text += "\n  the worst: " + describe(worst_);
    return text;
  }

 private:
  bool is_float() const { return type_->kind == ElementType::Kind::floating; }

  u64 bits(const std::byte* data, u64 at) const {
    u64 value = 0;
    std::memcpy(&value, data + at * type_->bytes, type_->bytes);
    return value;
  }

  bool same_bits(u64 first, u64 size) const {
    const u64 offset = first * type_->bytes;
    return std::memcmp(result_ + offset, buffer_->expected.data + offset, size * type_->bytes) == 0;
  }

  void note(u64 at, f64 distance) {
    if (++count_ <= differences_shown) first_.push_back(at);
    if (distance > largest_) {
      largest_ = distance;
      worst_ = at;
    }
  }

  void compare_integers(u64 first, u64 size) {
    if (same_bits(first, size)) return;
    const auto value = [&](const std::byte* data, u64 at) -> __int128 {
      if (type_->kind == ElementType::Kind::unsigned_integer) return bits(data, at);
      return sign_extend(bits(data, at), 8 * type_->bytes);
    };
    for (u64 at = first; at < first + size; ++at) {
      const __int128 wanted = value(buffer_->expected.data, at);
      const f64 distance = std::abs(static_cast<f64>(value(result_, at) - wanted));
      if (distance > atol_ + rtol_ * std::abs(static_cast<f64>(wanted))) note(at, distance);
    }
  }

  void compare_floats(u64 first, u64 size) {
    std::array<f64, run_length> got;
    std::array<f64, run_length> wanted;
    type_->widen(result_ + first * type_->bytes, {got.data(), size});
    const bool identical = same_bits(first, size);
    if (!identical)
      type_->widen(buffer_->expected.data + first * type_->bytes, {wanted.data(), size});
    const f64* reference = identical ? got.data() : wanted.data();

    // A loop with no branch passes most runs. It doubts every infinity and NaN.
    u64 doubtful = exact_ && !identical ? 1 : 0;
    for (u64 at = 0; at < size; ++at) doubtful += is_close(got[at], reference[at]) ? 0 : 1;
    for (u64 at = 0; doubtful != 0 && at < size; ++at)
      if (!agree(got[at], reference[at])) note(first + at, std::abs(got[at] - reference[at]));
  }

  bool is_close(f64 got, f64 wanted) const {
    constexpr f64 largest = std::numeric_limits<f64>::max();
    return std::abs(got - wanted) <= std::min(largest, atol_ + rtol_ * std::abs(wanted));
  }

  bool agree(f64 got, f64 wanted) const {
    if (std::isnan(got)) return equal_nan_ && std::isnan(wanted);
    if (exact_) return std::bit_cast<u64>(got) == std::bit_cast<u64>(wanted);
    return got == wanted || is_close(got, wanted);
  }

  std::string describe(u64 at) const {
    std::vector<u64> index = buffer_->expected.extents;
    u64 rest = at;
    for (std::size_t d = index.size(); d-- > 0;) {
      const u64 extent = index[d];
      index[d] = rest % extent;
      rest /= extent;
    }
    const std::string got = type_->print(bits(result_, at));
    const std::string wanted = type_->print(bits(buffer_->expected.data, at));
    const std::span element(result_ + at * type_->bytes, type_->bytes);
    const bool unwritten = buffer_->first.data == nullptr &&
                           std::ranges::count(element, unwritten_byte(*type_)) == type_->bytes;
    const std::string place = fmt::format("[{}]", fmt::join(index, ", "));
    if (unwritten) return fmt::format("{} was not written; expected {}", place, wanted);
    if (got == wanted)
      return place + " is nan, as expected; only 'equal_nan = true' lets that pass";
    return fmt::format("{} is {}; expected {}", place, got, wanted);
  }

  const std::byte* result_;
  const Buffer* buffer_;
  const ElementType* type_;
  bool exact_;
  bool equal_nan_;
  f64 atol_;
  f64 rtol_;

  u64 count_ = 0;
  std::vector<u64> first_;
  f64 largest_ = 0;
  u64 worst_ = 0;
};

}  // namespace

std::optional<std::string> compare(const std::byte* result, const Buffer& buffer,
                                   const Expectation& expectation) {
  return Comparison(result, buffer, expectation).message();
}

}  // namespace rasm::suite
