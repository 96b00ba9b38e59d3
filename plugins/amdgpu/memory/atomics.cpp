// Each atomic is a function from the old value and a lane's data to the new value.
#include "memory/atomics.hpp"

#include <algorithm>
#include <atomic>
#include <compare>

#include "memory/lane_group.hpp"
#include "rasm/amdgpu/floats.hpp"

namespace rasm::amdgpu::memory {
namespace {

template <class T>
struct Operands {
  T old;
  T data;
  T data2;
  u32 denormals;
};

// clang-format off
template <class T> T swap(Operands<T> x) { return x.data; }
template <class T> T cmpswap(Operands<T> x) { return x.old == x.data2 ? x.data : x.old; }
template <class T> T add(Operands<T> x) { return x.old + x.data; }
template <class T> T sub(Operands<T> x) { return x.old - x.data; }
template <class T> T rsub(Operands<T> x) { return x.data - x.old; }
template <class T> T min(Operands<T> x) { return std::min(x.old, x.data); }
template <class T> T max(Operands<T> x) { return std::max(x.old, x.data); }
template <class T> T bit_and(Operands<T> x) { return x.old & x.data; }
template <class T> T bit_or(Operands<T> x) { return x.old | x.data; }
template <class T> T bit_xor(Operands<T> x) { return x.old ^ x.data; }
template <class T> T mskor(Operands<T> x) { return (x.old & ~x.data) | x.data2; }
template <class T> T inc(Operands<T> x) { return x.old >= x.data ? 0 : x.old + 1; }
template <class T> T dec(Operands<T> x) { return x.old == 0 || x.old > x.data ? x.data : x.old - 1; }
u32 sub_clamp(Operands<u32> x) { return x.old >= x.data ? x.old - x.data : 0; }
u32 cond_sub(Operands<u32> x) { return x.old >= x.data ? x.old - x.data : x.old; }
u32 wrap(Operands<u32> x) { return x.old >= x.data ? x.old - x.data : x.old + x.data2; }
// clang-format on

/// Each dword is exchanged if its top bit is set, and loses that bit.
u64 condxchg32(Operands<u64> x) {
  for (const u32 first : {0, 32}) {
    if (bit_field(x.data, first + 31, 1) != 0)
      x.old = with_bit_field(x.old, first, 32, bit_field(x.data, first, 31));
  }
  return x.old;
}

/// The low dword has a phase above the arrivals that are still due; the high one their number.
u64 arrive(Operands<u64> x) {
  constexpr u32 pending_bits = 29;
  const auto count = static_cast<u32>(x.data);
  u32 state = static_cast<u32>(x.old) - count;
  // The borrow has moved the phase on.
  if (bit_field(x.old, 0, pending_bits) < count)
    state = with_bit_field(state, 0, pending_bits, bit_field(x.old, 32, 16));
  return with_bit_field(x.old, 0, 32, state);
}

u64 arrive_once(Operands<u64> x) { return arrive({.old = x.old, .data = 1}); }

template <Float F>
F input(F value, u32 denormals) {
  return flushed(value, (denormals & 1) == 0);
}

/// For the 16-bit types an f32 has over twice the precision, so rounding twice does no harm.
template <Float F>
F sum(F a, F b, u32 denormals) {
  if (is_nan(a) || is_nan(b)) return quieted(is_nan(a) ? a : b);
  const F total(input(a, denormals) + input(b, denormals));
  return is_nan(total) ? from_bits<F>(FloatFormat<F>::default_nan)
                       : flushed(total, (denormals & 2) == 0);
}

/// An f64 addition keeps its denormals in every mode.
template <Float F>
F float_add(Operands<F> x) {
  return sum(x.old, x.data, sizeof(F) == 8 ? Registers{}.denormals : x.denormals);
}

template <Float16 F>
u32 packed_add(Operands<u32> x) {
  return pack_halves(sum(low_half<F>(x.old), low_half<F>(x.data), x.denormals),
                     sum(high_half<F>(x.old), high_half<F>(x.data), x.denormals));
}

enum class Keep : u8 { smaller, larger };

/// -0 is less than +0. Denormals are flushed for the comparison alone.
template <Float F, Keep Which>
F pick_number(Operands<F> x) {
  if (is_nan(x.old)) return is_nan(x.data) ? quieted(x.old) : x.data;
  if (is_nan(x.data)) return x.old;
  const auto order = std::strong_order(input(x.data, x.denormals), input(x.old, x.denormals));
  const bool better = Which == Keep::larger ? order > 0 : order < 0;
  return better ? x.data : x.old;
}

template <Float F, Keep Which>
F pick(Operands<F> x) {
  if (is_signaling(x.old)) return quieted(x.old);
  return is_signaling(x.data) ? quieted(x.data) : pick_number<F, Which>(x);
}

/// The `_num` forms pass over a signaling NaN too, and flush their result.
template <Float F, Keep Which>
F pick_num(Operands<F> x) {
  return input(pick_number<F, Which>(x), x.denormals);
}

template <Float F>
F float_cmpswap(Operands<F> x) {
  const bool equal = input(x.old, x.denormals) == input(x.data2, x.denormals);
  return input(equal ? x.data : x.old, x.denormals);
}

template <class T>
T lane_value(const u32* row, std::size_t stride, u32 lane) {
  if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(row[lane]);
  } else {
    return std::bit_cast<T>(row[lane] | u64{row[stride + lane]} << 32);
  }
}

template <class T, T (*Operation)(Operands<T>), bool Shared>
T exchange(std::byte* host, Operands<T> x) {
  if constexpr (!Shared) {
    x.old = read<T>(host);
    write(host, Operation(x));
  } else {
    const std::atomic_ref<T> cell(*reinterpret_cast<T*>(host));
    if constexpr (std::is_unsigned_v<T>) {
      if constexpr (Operation == &add<T>) return cell.fetch_add(x.data);
    }
    x.old = cell.load();
    for (bool done = false; !done;) done = cell.compare_exchange_weak(x.old, Operation(x));
  }
  return x.old;
}

template <class T, T (*Operation)(Operands<T>), bool Shared>
void update(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
            u64 lanes) {
  const std::size_t stride = registers.stride / 4;
  const u32* data = wave.at(registers.data);
  const u32* data2 = wave.at(registers.data2);
  const u32 denormals = registers.denormals;
  const auto update_lane = [&](u32 lane) {
    return exchange<T, Operation, Shared>(
        base + offsets[lane],
        {0, lane_value<T>(data, stride, lane), lane_value<T>(data2, stride, lane), denormals});
  };
  if (registers.result == Registers::none) {
    if (lanes == low_bits<u64>(wave.lanes)) {
#pragma unroll 4
      for (u32 lane = 0, end = wave.lanes; lane < end; ++lane) update_lane(lane);
    } else {
      for_each_lane(lanes, update_lane);
    }
    return;
  }
  u32* result = wave.at(registers.result);
  for_each_lane(lanes, [&](u32 lane) {
    const auto old = std::bit_cast<BitsOf<T>>(update_lane(lane));
    result[lane] = static_cast<u32>(old);
    if constexpr (sizeof(T) == 8) result[stride + lane] = static_cast<u32>(old >> 32);
  });
}

template <class T, T (*Operation)(Operands<T>)>
constexpr Atomic entry(std::string_view name, std::string_view type, u8 values = 1) {
  return {name, type, sizeof(T), values, update<T, Operation, false>, update<T, Operation, true>};
}

template <class U, class F>
constexpr auto entries_of_width(std::string_view b, std::string_view u, std::string_view i,
                                std::string_view f) {
  using I = std::make_signed_t<U>;
  return std::array{
      entry<U, swap>("swap", b),
      entry<U, cmpswap>("cmpswap", b, 2),
      entry<U, bit_and>("and", b),
      entry<U, bit_or>("or", b),
      entry<U, bit_xor>("xor", b),
      entry<U, mskor>("mskor", b, 2),
      entry<U, add>("add", u),
      entry<U, sub>("sub", u),
      entry<U, rsub>("rsub", u),
      entry<U, inc>("inc", u),
      entry<U, dec>("dec", u),
      entry<U, min>("min", u),
      entry<U, max>("max", u),
      entry<I, min>("min", i),
      entry<I, max>("max", i),
      entry<F, float_add<F>>("add", f),
      entry<F, float_cmpswap<F>>("cmpswap", f, 2),
      entry<F, pick<F, Keep::smaller>>("min", f),
      entry<F, pick<F, Keep::larger>>("max", f),
      entry<F, pick_num<F, Keep::smaller>>("min_num", f),
      entry<F, pick_num<F, Keep::larger>>("max_num", f),
  };
}

constexpr auto table = [] {
  constexpr auto narrow = entries_of_width<u32, f32>("b32", "u32", "i32", "f32");
  constexpr auto wide = entries_of_width<u64, f64>("b64", "u64", "i64", "f64");
  constexpr std::array others{
      entry<u32, sub_clamp>("sub_clamp", "u32"),
      entry<u32, cond_sub>("cond_sub", "u32"),
      entry<u32, wrap>("wrap", "b32", 2),
      entry<u32, packed_add<f16>>("pk_add", "f16"),
      entry<u32, packed_add<bf16>>("pk_add", "bf16"),
      entry<u64, condxchg32>("condxchg32", "b64"),
  };
  std::array<Atomic, narrow.size() + wide.size() + others.size()> all;
  std::ranges::copy(others,
                    std::ranges::copy(wide, std::ranges::copy(narrow, all.begin()).out).out);
  return all;
}();

}  // namespace

constexpr Atomic barrier_arrive = entry<u64, arrive>("barrier_arrive", "b64");
constexpr Atomic barrier_arrive_once = entry<u64, arrive_once>("barrier_arrive", "b64", 0);

std::span<const Atomic> atomics() { return table; }

const Atomic& find_atomic(std::string_view name, std::string_view type) {
  return *std::ranges::find_if(
      table, [&](const Atomic& atomic) { return atomic.name == name && atomic.type == type; });
}

}  // namespace rasm::amdgpu::memory
