// Every sum is one chain of fused multiply-adds that starts from C and goes up k. The lanes of a
// host vector are different sums, so the bits do not depend on the host's width.
#include "kernels.hpp"

#include <algorithm>
#include <limits>

#include "rasm/amdgpu/floats.hpp"
#include "rasm/core/diagnostic.hpp"

// Strips are passed only between functions of this file, so their calling convention is private.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace rasm::amdgpu::matrix {
namespace {

/// The compiler splits it into as many host registers as it takes.
template <class T>
using Strip [[clang::ext_vector_type(strip_lanes)]] = T;
using DwordPairs [[clang::ext_vector_type(2 * strip_lanes)]] = u32;

template <class T>
RASM_LANE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
RASM_LANE void store(void* to, const T& value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// All ones in each lane that is a NaN.
RASM_LANE auto nan_lanes(const auto& values) {
  return values != values;  // NOLINT(misc-redundant-expression)
}

/// Replaces the host's NaNs, which differ from host to host.
template <class T, u32 Rows>
RASM_LANE void use_default_nans(Strip<T> (&sums)[Rows]) {
  auto nans = nan_lanes(sums[0]);
#pragma unroll
  for (u32 row = 1; row < Rows; ++row) nans |= nan_lanes(sums[row]);
  if (__builtin_reduce_or(nans) == 0) [[likely]]
    return;
#pragma unroll
  for (Strip<T>& sum : sums)
    sum = nan_lanes(sum) ? Strip<T>(from_bits<T>(FloatFormat<T>::default_nan)) : sum;
}

/// Where one row of a tile is in C and D.
struct Row {
  const u32* c;
  u32* d;
  u32 lanes;
  bool saturates;
};

/// How sums of one type begin and end.
template <class Sum>
struct Accumulator;

template <>
struct Accumulator<f32> {
  using Term = f32;
  RASM_LANE static Strip<f32> begin(const Row& row) { return load<Strip<f32>>(row.c); }
  RASM_LANE static void end(const Row& row, const Strip<f32>& sums) { store(row.d, sums); }
};

template <>
struct Accumulator<i32> {
  using Term = f32;
  RASM_LANE static Strip<f32> begin(const Row& /*row*/) { return 0; }
  RASM_LANE static void end(const Row& row, const Strip<f32>& sums) {
    const auto products = __builtin_convertvector(sums, Strip<i32>);
    if (row.saturates) [[unlikely]] {
      store(row.d, __builtin_elementwise_add_sat(load<Strip<i32>>(row.c), products));
    } else {
      store(row.d, load<Strip<u32>>(row.c) + __builtin_convertvector(products, Strip<u32>));
    }
  }
};

template <>
struct Accumulator<f64> {
  using Term = f64;
  RASM_LANE static Strip<f64> begin(const Row& row) {
    DwordPairs pairs = 0;
    pairs.even = load<Strip<u32>>(row.c);
    pairs.odd = load<Strip<u32>>(row.c + row.lanes);
    return __builtin_bit_cast(Strip<f64>, pairs);
  }
  RASM_LANE static void end(const Row& row, const Strip<f64>& sums) {
    const auto pairs = __builtin_bit_cast(DwordPairs, sums);
    store<Strip<u32>>(row.d, pairs.even);
    store<Strip<u32>>(row.d + row.lanes, pairs.odd);
  }
};

template <class Term>
struct alignas(64) Unpacked {
  using Strips = Term[max_strips * strip_lanes * sizeof(f32) / sizeof(Term)];

  Strips a_strips;
  Strips b_strips;
  u32 selectors[max_strips * strip_lanes];
  const Term* a = a_strips;
  const Term* b = b_strips;

  RASM_LANE Unpacked(const Wave& wave, const Product& product, Pattern pattern) {
    const Plan& plan = *product.plan;
    if (plan.reads_registers) {
      a = wave.at<Term>(product.a);
      b = wave.at<Term>(product.b);
    } else {
      plan.a.unpack(wave.at(product.a), plan.a.extent, a_strips);
      plan.b.unpack(wave.at(product.b), plan.b.extent, b_strips);
    }
    if (pattern == Pattern::sparse) {
      unpack_selectors(wave.at(product.selectors), plan.selectors, product.first_selector_bit,
                       selectors);
    }
  }
};

/// Adds one term to the sums of one row.
template <Pattern Kind, class Term>
RASM_LANE Strip<Term> add_term(const Strip<Term>& sums, const Term* a, const Term* b,
                               const u32* selectors, u32 row) {
  if constexpr (Kind == Pattern::quads) {
    const auto all = load<Strip<Term>>(a);
    Strip<Term> spread;
#pragma unroll
    for (u32 lane = 0; lane < strip_lanes; ++lane) spread[lane] = all[lane / 4 * 4 + row];
    return __builtin_elementwise_fma(spread, load<Strip<Term>>(b), sums);
  } else {
    const u32 skipped = Kind == Pattern::sparse ? selectors[row] : 0;
    const auto chosen = load<Strip<Term>>(reinterpret_cast<const std::byte*>(b) + skipped);
    return __builtin_elementwise_fma(Strip<Term>(a[row]), chosen, sums);
  }
}

template <class Sum, Pattern Kind, class Term>
RASM_LANE void multiply_tiles(const Wave& wave, const Product& product,
                              const Unpacked<Term>& unpacked, u32* d) {
  constexpr u32 height = tile_rows(Kind, sizeof(Term));
  const std::span<const Offsets> terms = product.plan->terms;
  const Term* const a_origin = unpacked.a;
  const Term* const b_origin = unpacked.b;
  const Row origin{wave.at(product.c), d, wave.lanes, product.saturates};
  for (const Tile& tile : product.plan->tiles) {
    const auto row_at = [&](u32 row) {
      return Row{origin.c + tile.rows[row], d + tile.rows[row], origin.lanes, origin.saturates};
    };
    Strip<Term> sums[height];
#pragma unroll
    for (u32 row = 0; row < height; ++row) sums[row] = Accumulator<Sum>::begin(row_at(row));
#pragma nounroll
    for (const Offsets& term : terms) {
      const Term* a = a_origin + tile.start.a + term.a;
      const Term* b = b_origin + tile.start.b + term.b;
      const u32* selectors = unpacked.selectors + tile.start.selector + term.selector;
#pragma unroll
      for (u32 row = 0; row < height; ++row)
        sums[row] = add_term<Kind, Term>(sums[row], a, b, selectors, row);
    }
    if constexpr (Float<Sum>) use_default_nans<Term>(sums);
#pragma unroll
    for (u32 row = 0; row < height; ++row) Accumulator<Sum>::end(row_at(row), sums[row]);
  }
}

template <class Sum, Pattern Kind>
void multiply(Wave& wave, const Product& product) {
  const Unpacked<typename Accumulator<Sum>::Term> unpacked(wave, product, Kind);
  multiply_tiles<Sum, Kind>(wave, product, unpacked, wave.at(product.d));
}

/// This is exact, unless the scale is so large that an element overflows.
void apply_scales(const Factor& factor, const f32* scales, f32* strips) {
  for (const u8 scale : std::span(factor.scale_strips)) {
    store(strips, load<Strip<f32>>(strips) * load<Strip<f32>>(scales + scale * strip_lanes));
    strips += strip_lanes;
  }
}

bool has_huge_scale(const Factor& factor, const f32* scales) {
  return std::any_of(scales, scales + factor.scale_extent.strips() * strip_lanes,
                     [](f32 scale) { return scale > 0x1p111F; });
}

bool all_finite(std::span<const u32> results) {
  u32 largest = 0;
  for (const u32 bits : results) largest = std::max(largest, bits & FloatFormat<f32>::magnitude);
  return largest < FloatFormat<f32>::infinity;
}

/// One sum of products in f64, in which no finite operands overflow.
f64 wide_sum(const Wave& wave, const Product& product, const Unpacked<f32>& unpacked,
             const Tile& tile, u32 row, u32 column) {
  const Plan& plan = *product.plan;
  const auto scale = [&](const Factor& factor, RegisterOffset scales, u32 at) -> f64 {
    if (factor.scale_strips.empty()) return 1;
    return wave.at<f32>(
        scales)[factor.scale_strips[at / strip_lanes] * strip_lanes + at % strip_lanes];
  };
  f64 sum = from_bits<f32>(wave.at(product.c)[tile.rows[row] + column]);
  for (const Offsets& term : plan.terms) {
    u32 a = tile.start.a + term.a + row;
    u32 b = tile.start.b + term.b + column;
    if (plan.pattern == Pattern::quads) a += column / 4 * 4;
    if (plan.pattern == Pattern::sparse)
      b += unpacked.selectors[tile.start.selector + term.selector + row] / sizeof(f32);
    sum += unpacked.a[a] * scale(plan.a, product.a_scales, a) *
           (unpacked.b[b] * scale(plan.b, product.b_scales, b));
  }
  return sum;
}

/// Works out again each result that is not finite, to tell an overflow from a true infinity.
[[gnu::cold]] void redo_overflows(const Wave& wave, const Product& product, u32* results) {
  const Plan& plan = *product.plan;
  if (!product.saturates && !has_huge_scale(plan.a, wave.at<f32>(product.a_scales)) &&
      !has_huge_scale(plan.b, wave.at<f32>(product.b_scales)))
    return;
  const Unpacked<f32> unpacked(wave, product, plan.pattern);
  for (const Tile& tile : plan.tiles) {
    for (u32 at = 0; at < tile_rows(plan.pattern, sizeof(f32)) * strip_lanes; ++at) {
      const u32 row = at / strip_lanes;
      const u32 column = at % strip_lanes;
      u32& result = results[tile.rows[row] + column];
      if (is_finite(from_bits<f32>(result))) continue;
      constexpr f64 largest = std::numeric_limits<f32>::max();
      f64 sum = wide_sum(wave, product, unpacked, tile, row, column);
      if (product.saturates && is_finite(sum)) sum = std::clamp(sum, -largest, largest);
      result = is_nan(sum) ? FloatFormat<f32>::default_nan : bits_of(static_cast<f32>(sum));
    }
  }
}

/// For block scales and saturation. D is written last, since the operands may be needed again.
template <Pattern Kind>
void multiply_guarded(Wave& wave, const Product& product) {
  const Plan& plan = *product.plan;
  Unpacked<f32> unpacked(wave, product, Kind);
  apply_scales(plan.a, wave.at<f32>(product.a_scales), unpacked.a_strips);
  apply_scales(plan.b, wave.at<f32>(product.b_scales), unpacked.b_strips);
  alignas(64) u32 results[max_result_dwords];
  multiply_tiles<f32, Kind>(wave, product, unpacked, results);
  if (!all_finite({results, plan.result_dwords})) redo_overflows(wave, product, results);
  std::copy_n(results, plan.result_dwords, wave.at(product.d));
}

template <Pattern Kind>
MicroOp::Handler kernel_for(MatrixType sum, const Product& product) {
  if (sum == MatrixType::i32) return &run_step<multiply<i32, Kind>, Product>;
  if (sum == MatrixType::f64) {
    if constexpr (Kind != Pattern::sparse) return &run_step<multiply<f64, Kind>, Product>;
    throw Error("there is no kernel for sparse f64 matrices");
  }
  if (product.saturates || !product.plan->a.scale_strips.empty())
    return &run_step<multiply_guarded<Kind>, Product>;
  return &run_step<multiply<f32, Kind>, Product>;
}

}  // namespace

void emit_product(Binder& binder, MatrixType sum, const Product& product) {
  constexpr std::array by_pattern{&kernel_for<Pattern::dense>, &kernel_for<Pattern::sparse>,
                                  &kernel_for<Pattern::quads>};
  binder.emit(by_pattern.at(static_cast<u8>(product.plan->pattern))(sum, product), product);
}

}  // namespace rasm::amdgpu::matrix
