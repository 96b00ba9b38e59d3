// Every conversion opcode against APFloat. What an opcode should do is read from its mnemonic.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include "rasm/core/codec.hpp"
#include "reference.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

constexpr u32 result_register = 64;
constexpr u32 second_register = 32;
constexpr u32 seed_register = 50;
constexpr u32 scale_register = 51;

struct Conversion {
  std::string name;
  MatrixType to = MatrixType::none;
  MatrixType from = MatrixType::none;
  u32 count = 1;
  bool stochastic = false;
  bool scale_f32 = false;
  bool scale_e8m0 = false;
  bool two_sources = false;  ///< Even elements come from one operand, and odd ones from another.

  bool narrows() const { return bits_of(to) < bits_of(from); }
};

std::optional<Conversion> conversion_of(const Target& target, std::string_view name) {
  if (!name.starts_with("v_cvt_")) return std::nullopt;
  const auto says = [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  const auto type = [&](std::string_view word) {
    const bool fnuz = target.has("fp8_fnuz") && word.ends_with('8');
    const auto* found =
        std::ranges::find(matrix_type_names, std::string(word) + (fnuz ? "_fnuz" : ""));
    return static_cast<MatrixType>((found - matrix_type_names.begin()) % matrix_type_names.size());
  };
  const std::string_view stem = name.substr(0, name.rfind('_'));
  Conversion conversion{.name = std::string(name),
                        .to = type(stem.substr(stem.rfind('_') + 1)),
                        .from = type(name.substr(stem.size() + 1)),
                        .stochastic = says("_sr_"),
                        .scale_f32 = says("_scalef32_"),
                        .scale_e8m0 = says("_scale_")};
  const auto is_narrow = [](MatrixType format) {
    return format >= MatrixType::fp8 && format <= MatrixType::fp4;
  };
  if (!is_narrow(conversion.to) && !is_narrow(conversion.from) && !conversion.stochastic)
    return std::nullopt;
  for (const auto& [word, count] :
       {std::pair{"_pk_", 2}, {"_pk8_", 8}, {"_pk16_", 16}, {"_pk32_", 32}, {"_2xpk16_", 32}})
    if (says(word)) conversion.count = count;
  conversion.two_sources =
      says("_2xpk") || (conversion.count == 2 && conversion.from == MatrixType::f32 &&
                        !(conversion.stochastic && conversion.scale_f32));
  return conversion;
}

std::string registers(u32 first, u32 bits) {
  return fmt::format("v[{}:{}]", first, first + divide_up(bits, 32) - 1);
}

std::string text_of(const Conversion& conversion) {
  const u32 source_bits =
      conversion.count * bits_of(conversion.from) / (conversion.two_sources ? 2 : 1);
  std::string text =
      fmt::format("{} {}, {}", conversion.name,
                  registers(result_register, conversion.count * bits_of(conversion.to)),
                  registers(0, source_bits));
  if (conversion.two_sources) text += ", " + registers(second_register, source_bits);
  if (conversion.stochastic) text += fmt::format(", v{}", seed_register);
  if (conversion.scale_f32 || conversion.scale_e8m0) text += fmt::format(", v{}", scale_register);
  return text;
}

u64 element(WaveRig& rig, u32 first, u32 lane, u32 index, u32 width) {
  return bit_field(rig.v64(first + index * width / 32, lane), index * width % 32, width);
}

void set_element(WaveRig& rig, u32 first, u32 lane, u32 index, u32 width, u64 bits) {
  const u32 at = first + index * width / 32;
  rig.set_v64(at, lane, with_bit_field(rig.v64(at, lane), index * width % 32, width, bits));
}

/// The finite magnitudes of a format, in order, which is the order of their codes.
const std::vector<f64>& magnitudes_of(MatrixType type) {
  static std::map<MatrixType, std::vector<f64>> known;
  std::vector<f64>& sizes = known[type];
  if (sizes.empty()) {
    const u64 last = code_of_value(type, largest_value(type));
    for (u64 code = 0; code <= last; ++code) sizes.push_back(value_of_code(type, code));
  }
  return sizes;
}

/// Every code of a narrow source. For a wide one, each number of the narrow format, each tie, their
/// neighbours, and the special values.
std::vector<u64> inputs_for(const Conversion& conversion) {
  std::vector<u64> codes;
  const u32 width = bits_of(conversion.from);
  if (!conversion.narrows() || (width == 16 && long_mode())) {
    for (u64 code = 0; code >> width == 0; ++code) codes.push_back(code);
    return codes;
  }
  const std::vector<f64>& sizes = magnitudes_of(conversion.to);
  const auto add = [&](f64 size) {
    const u64 code = code_of_value(conversion.from, size);
    for (const u64 near : {code - 1, code, code + 1})
      for (const u64 sign : {0, 1})
        codes.push_back((near ^ sign << (width - 1)) & low_bits<u64>(width));
  };
  for (std::size_t at = 1; at < sizes.size(); at += sizes.size() / 256 + 1) {
    add(sizes[at]);
    add((sizes[at - 1] + sizes[at]) / 2);
  }
  const f64 last_step = sizes.back() - sizes[sizes.size() - 2];
  for (const f64 size : {0.0, sizes.back() + last_step / 2, 3 * sizes.back(), f64{INFINITY}})
    add(size);
  return codes;
}

/// The random bits of one element, from the top of a dword down.
u32 random_bits(const Conversion& conversion, u32 seed, u32 index) {
  const bool in_halves =
      conversion.count == 8 || conversion.count == 16 || bits_of(conversion.to) == 16;
  const bool splits = in_halves && conversion.count > 1;
  for (u32 step = 0; step < (splits ? index / 2 : index); ++step)
    seed = seed << 1 ^ (seed >> 31) * 197;
  return splits ? (seed >> index % 2 * 16) << 16 : seed;
}

/// Goes to the next larger magnitude if the random fraction carries into the last place.
f64 rounded_stochastically(MatrixType type, f64 value, u32 random) {
  const std::vector<f64>& sizes = magnitudes_of(type);
  if (!std::isfinite(value)) return value;
  const std::size_t below = std::ranges::upper_bound(sizes, std::abs(value)) - sizes.begin() - 1;
  const std::size_t above = std::min(below + 1, sizes.size() - 1);
  const f64 step = sizes[above] - sizes[above - 1];
  // Both fractions are cut off at the last place that an f32 has above 1.
  const int kept = 23 + std::ilogb(*std::ranges::upper_bound(sizes, 1.0) - 1);
  const auto cut = [&](f64 fraction) { return std::floor(std::ldexp(fraction, kept)); };
  const f64 fractions = cut((std::abs(value) - sizes[below]) / step) + cut(std::ldexp(random, -32));
  const f64 steps = std::floor(std::ldexp(fractions, -kept));
  return std::copysign(sizes[below] + steps * step, value);
}

f64 expected_value(const Conversion& conversion, f64 source, f64 scale, u32 random, bool saturate) {
  const MatrixType to = conversion.to;
  f64 value = conversion.narrows() ? source / scale : source * scale;
  if (conversion.stochastic) value = rounded_stochastically(to, value, random);
  const f64 largest = largest_value(to);
  if (bits_of(to) < 8) {
    // These formats have no NaN and no infinity.
    if (!(std::abs(value) < largest)) return std::copysign(largest, source);
  } else if (saturate && bits_of(to) < 32) {
    if (std::isinf(source) && bits_of(to) == 8 && conversion.count == 8) return NAN;
    if (std::isfinite(source) || bits_of(to) == 8) value = std::clamp(value, -largest, largest);
  }
  return value_of_code(to, code_of_value(to, value));
}

class ConversionSweep {
 public:
  ConversionSweep(WaveRig& rig, const Conversion& conversion, bool saturate)
      : rig_(rig), conversion_(conversion), saturate_(saturate), inputs_(inputs_for(conversion)) {
    rig.descriptor.fp16_overflow = saturate;
    rig.load(text_of(conversion));
  }

  void run() {
    for (const bool scaled : {false, true}) {
      if (scaled && !conversion_.scale_f32 && !conversion_.scale_e8m0) return;
      for (first_ = 0; first_ < inputs_.size(); first_ += rig_.lanes() * conversion_.count) {
        for (u32 lane = 0; lane < rig_.lanes(); ++lane)
          set_lane(lane, scaled ? random_exponent() : 127);
        rig_.run();
        for (u32 lane = 0; lane < rig_.lanes(); ++lane) ASSERT_NO_FATAL_FAILURE(check_lane(lane));
      }
    }
  }

 private:
  u32 random_exponent() {
    constexpr u32 extremes[] = {0, 1, 254, 255};
    return random_() % 4 == 0 ? extremes[random_() % 4] : 119 + random_() % 16;
  }

  u64 input(u32 lane, u32 index) const {
    return inputs_[(first_ + lane * conversion_.count + index) % inputs_.size()];
  }

  void set_lane(u32 lane, u32 exponent) {
    rig_.v(seed_register)[lane] = random_();
    rig_.v(scale_register)[lane] = conversion_.scale_e8m0
                                       ? exponent * 0x01010101
                                       : with_bit_field<u32>(random_(), 23, 8, exponent);
    for (u32 index = 0; index < conversion_.count; ++index) {
      const bool second = conversion_.two_sources && index % 2 == 1;
      set_element(rig_, second ? second_register : 0, lane,
                  conversion_.two_sources ? index / 2 : index, bits_of(conversion_.from),
                  input(lane, index));
    }
  }

  void check_lane(u32 lane) {
    const u32 exponent = conversion_.scale_e8m0 ? rig_.v(scale_register)[lane % 16]
                                                : rig_.v(scale_register)[lane] >> 23;
    const f64 scale = value_of_code(MatrixType::scale, exponent);
    for (u32 index = 0; index < conversion_.count; ++index) {
      const f64 source = value_of_code(conversion_.from, input(lane, index));
      const u32 random = random_bits(conversion_, rig_.v(seed_register)[lane], index);
      const f64 wanted = expected_value(conversion_, source, scale, random, saturate_);
      const f64 got = value_of_code(
          conversion_.to, element(rig_, result_register, lane, index, bits_of(conversion_.to)));
      if (std::isnan(wanted) ? std::isnan(got)
                             : std::bit_cast<u64>(got) == std::bit_cast<u64>(wanted))
        continue;
      FAIL() << fmt::format(
          "{}, element {}, saturation {}: {} with scale {} and random {:#x} gave {}, not {}",
          conversion_.name, index, saturate_, source, scale, random, got, wanted);
    }
  }

  WaveRig& rig_;
  Conversion conversion_;
  bool saturate_;
  std::vector<u64> inputs_;
  std::size_t first_ = 0;
  std::mt19937 random_{3};
};

class EveryNarrowConversion : public ::testing::TestWithParam<const char*> {};

TEST_P(EveryNarrowConversion, AgreesWithApFloat) {
  WaveRig rig(GetParam());
  const Codec& codec = rig.target().codec();
  u32 tested = 0;
  for (const Opcode opcode : codec.opcodes()) {
    const std::optional<Conversion> conversion = conversion_of(rig.target(), codec.name(opcode));
    if (!conversion) continue;
    for (const bool saturate : {false, true}) ConversionSweep(rig, *conversion, saturate).run();
    ++tested;
  }
  EXPECT_GE(tested, 8U);
}

INSTANTIATE_TEST_SUITE_P(Targets, EveryNarrowConversion,
                         ::testing::Values("gfx942", "gfx950", "gfx1201", "gfx1250"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace rasm::testing
