#include <cmath>
#include <cstring>
#include <functional>

#include "on_each_target.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using f16 = _Float16;

template <class T>
u64 bits(T number) {
  u64 result = 0;
  std::memcpy(&result, &number, sizeof(T));
  return result;
}

template <class T>
struct Function {
  std::string name;
  std::function<Value(const Value&, const Value&)> device;
  std::function<u64(T, T)> host;
};

#define SAME(expression)                                                                    \
  {#expression, [](const Value& a, [[maybe_unused]] const Value& b) { return expression; }, \
   [](T a, [[maybe_unused]] T b) { return bits<T>(expression); }}
#define TRUTH(expression)                                                                  \
  {#expression, [](const Value& a, const Value& b) { return (expression).to(Type::u32); }, \
   [](T a, T b) { return u64{expression}; }}
#define PAIR(device, host)                                                          \
  {#device, [](const Value& a, [[maybe_unused]] const Value& b) { return device; }, \
   [](T a, [[maybe_unused]] T b) { return bits(host); }}

class Arithmetic : public OnEachTarget {
 protected:
  /// Tries each function on each pair of neighbouring numbers, with operands of every storage.
  template <class T>
  void check(Type type, const std::vector<T>& numbers, const std::vector<Function<T>>& functions) {
    constexpr std::array storages{Storage::literal, Storage::scalar, Storage::vector};
    KernelBuilder k = kernel();
    const Value out = k.vector(k.pointer("out"));
    const auto operand = [&](T number, Storage storage) {
      const Value literal(nullptr, RegisterValue::literal(bits(number), type));
      return storage == Storage::literal ? literal : Value(k.variable(storage, type) = literal);
    };
    std::vector<std::pair<const Function<T>*, u64>> expected;
    for (const Function<T>& function : functions) {
      for (u32 at = 0; at < 9 * numbers.size(); at += 2) {
        const T a = numbers[at / 9];
        const T b = numbers[(at / 9 + at % 4 / 2 + at % 3) % numbers.size()];
        k.store_global(
            out + 8 * expected.size(),
            function.device(operand(a, storages[at % 3]), operand(b, storages[at / 3 % 3])));
        expected.emplace_back(&function, function.host(a, b));
      }
    }
    KernelRig rig = rig_for(k);
    const std::span results = rig.buffer<u64>(expected.size());
    run(rig, 1);
    for (u32 at = 0; at < expected.size(); ++at)
      ASSERT_EQ(results[at], expected[at].second)
          << name_of(type) << ": " << expected[at].first->name << ", case " << at;
  }

  template <class T>
  void check_integers(Type type, const std::vector<T>& numbers) {
    using U = std::make_unsigned_t<T>;
    constexpr u32 last_bit = 8 * sizeof(T) - 1;
    std::vector<Function<T>> functions{PAIR(a + b, U(a) + U(b)),
                                       PAIR(a - b, U(a) - U(b)),
                                       PAIR(a * b, U(a) * U(b)),
                                       PAIR(-a, -U(a)),
                                       SAME((a & b) ^ (~a | 5)),
                                       SAME(a << (b & last_bit)),
                                       SAME(a >> (b & last_bit)),
                                       SAME(a / 8),
                                       SAME(a % 16),
                                       PAIR(min(a, b), std::min(a, b)),
                                       PAIR(max(a, b), std::max(a, b)),
                                       TRUTH(a == b),
                                       TRUTH(a != b),
                                       TRUTH(a < b),
                                       TRUTH(a <= b),
                                       TRUTH(a > b),
                                       TRUTH(a >= b),
                                       PAIR(a.to(Type::f64), static_cast<f64>(a)),
                                       PAIR(a.to(Type::i64), static_cast<i64>(a)),
                                       PAIR(a.to(Type::i8).to(Type::i32), i32{static_cast<i8>(a)}),
                                       PAIR(a.to(Type::u16) + 1, static_cast<u16>(a) + 1)};
    if constexpr (sizeof(T) == 4) {
      using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;
      functions.insert(functions.end(),
                       {SAME(a / (b | 1)), SAME(a % (b | 1)), SAME(a / 7), SAME(a / 1000000007),
                        PAIR(multiply_high(a, b), static_cast<T>(Wide{a} * b >> 32)),
                        PAIR(a.to(Type::f32), static_cast<f32>(a)),
                        PAIR(Value(u64{1} << 32) + a, (u64{1} << 32) + a)});
    }
    check(type, numbers, functions);
  }

  template <class T>
  void check_floats(Type type, const std::vector<T>& numbers) {
    check<T>(
        type, numbers,
        {SAME(a + b), SAME(a - b), SAME(a * b), SAME(a / b), SAME(-a), SAME(a * 3),
         PAIR(min(a, b), std::min(a, b)), PAIR(max(a, b), std::max(a, b)),
         PAIR(abs(a), a < 0 ? -a : a), TRUTH(a < b), TRUTH(a != b), TRUTH(a >= b),
         PAIR(fma(a, b, 1), static_cast<T>(std::fma(static_cast<long double>(a),
                                                    static_cast<long double>(b), 1.0L))),
         PAIR(a.to(Type::i32), static_cast<i32>(a)), PAIR(a.to(Type::f32), static_cast<f32>(a)),
         PAIR(a.to(Type::f64), static_cast<f64>(a))});
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Arithmetic, ::testing::ValuesIn(every_generation()),
                         OnEachTarget::name_of_case);

TEST_P(Arithmetic, IntegersMatchTheHost) {
  check_integers<u32>(Type::u32, {0, 1, 0xffff'ffff, 0x8000'0000, 641, 0x1234'5678});
  check_integers<i32>(Type::i32, {0, -1, 0x7fff'ffff, -77, 3, INT32_MIN + 1, 12});
  check_integers<u64>(Type::u64, {0, 0xffff'ffff, ~u64{0}, 0x1'0000'0001, 0x8765'4321'0fed'cba9});
  check_integers<i64>(Type::i64, {-1, 0x8000'0000, -0x1'0000'0003, 37, INT64_MAX});
}

TEST_P(Arithmetic, FloatsMatchTheHost) {
  check_floats<f32>(Type::f32, {1, -0.1F, 3e-39F, 0.5F, 12345.678F, 7});
  check_floats<f64>(Type::f64, {1, -0.1, 3e-200, 0.5, 12345.678, 7});
  check_floats<f16>(Type::f16, {1, -0.1f16, 0.0007f16, 0.5f16, 33.3f16, 7});
}

TEST_P(Arithmetic, PackedValuesWorkElementByElement) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  const Value halves = k.load_global(in, Type::f16, 6);
  const Value sums = halves * 2 - k.load_global(in + 12, Type::f16, 6);
  k.store_global(out, sums.to(Type::f32));
  k.store_global(out + 24, (-halves.to(Type::f32) / 4).to(Type::bf16).to(Type::f32));
  k.store_global(out + 48, (halves.slice(0, 3) + halves[5]).to(Type::f32));
  EXPECT_EQ(rows_of(k, "v_pk_").size(), 6);
  KernelRig rig = rig_for(k);
  const std::span results = rig.buffer<f32>(15);
  std::ranges::copy(std::array<f16, 12>{1, 2, 3, 4, 257, 259, 10, 20, 30, 40, 50, 60},
                    rig.buffer<f16>(12).begin());
  run(rig, 1);
  EXPECT_THAT(results, ElementsAre(-8, -16, -24, -32, 464, 458, -0.25, -0.5, -0.75, -1, -64, -65,
                                   260, 261, 262));
}

TEST_P(Arithmetic, NarrowElementsArePackedFilledAndPickedAcrossRegisters) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Value sixes = k.load_global(k.pointer("in"), Type::fp6, 16);
  std::vector<Value> reversed;
  for (u32 at = 16; at-- > 0;) reversed.push_back(sixes[at]);
  k.store_global(out, pack(reversed));
  k.store_global(out + 12, k.vector(Type::bf6, 16) = sixes[5].as(Type::bf6));
  k.store_global(out + 24, k.scalar(Type::u4, 8) = 9);
  KernelRig rig = rig_for(k);
  const std::span results = rig.buffer(7);
  const auto packed = [](const auto& element) {
    __uint128_t all = 0;
    for (u32 at = 0; at < 16; ++at) all |= __uint128_t{element(at)} << 6 * at;
    return std::bit_cast<std::array<u32, 4>>(all);
  };
  std::ranges::copy(packed([](u32 at) { return 4 * at + 3; }), rig.buffer(4).begin());
  run(rig, 1);
  const auto back = packed([](u32 at) { return 63 - 4 * at; });
  const auto same = packed([](u32) { return 23U; });
  EXPECT_THAT(results,
              ElementsAre(back[0], back[1], back[2], same[0], same[1], same[2], 0x9999'9999));
}

TEST_P(Arithmetic, EightBitFloatsConvertWhereTheTargetHasTheirFamily) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Value real = k.vector(-2.6F);
  const Type own = target().has("fp8_fnuz") ? Type::fp8_fnuz : Type::fp8;
  EXPECT_THAT([&] { real.to(own == Type::fp8 ? Type::fp8_fnuz : Type::fp8); },
              fails_with("no instruction that converts"));
  if (!target().codec().find("v_cvt_f32_fp8")) return;
  k.store_global(out, real.to(own).to(Type::f32));
  KernelRig rig = rig_for(k);
  const std::span result = rig.buffer<f32>(1);
  run(rig, 1);
  EXPECT_EQ(result[0], -2.5F);
}

TEST_P(Arithmetic, NumbersFoldAndWhatIsNotReadGoes) {
  KernelBuilder k = kernel({.block = Dim3{64, 1, 1}});
  const Value out = k.pointer("out");
  const Value id = k.local_id(0);
  (id * id / k.argument("unread", Type::u32)).to(Type::f32);
  k.store_local(k.lds("a", 64) + 8 + (id * 1 + 0) * (Value(3) * 4 - 8) + 16, id);
  EXPECT_THAT(rows_of(k, "v_"), ElementsAre("v_lshlrev_b32"));
  EXPECT_THAT(rows_of(k, "s_load"), IsEmpty());
  EXPECT_THAT(lines_of(k, "ds_").at(0), ::testing::EndsWith("offset:24"));
  EXPECT_EQ(out.type(), Type::pointer);
}

}  // namespace
}  // namespace rasm::testing
