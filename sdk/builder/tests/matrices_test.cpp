#include <algorithm>
#include <map>

#include "on_each_target.hpp"
#include "rasm/core/matrix.hpp"

namespace rasm::testing {
namespace {

/// The bits of -2 to 2 in a type; of 0 to 4 if it has no sign.
u64 encoded(Type type, i32 number) {
  const u32 bits = bits_of(type);
  if (is_integer(type)) return static_cast<u64>(number) & low_bits<u64>(bits);
  if (type == Type::f64) return std::bit_cast<u64>(static_cast<f64>(number));
  if (type == Type::f16) return std::bit_cast<u16>(static_cast<_Float16>(number));
  if (bits >= 16) return std::bit_cast<u32>(static_cast<f32>(number)) >> (32 - bits);
  const std::map<Type, std::pair<u32, u32>> one_and_two{{Type::fp8, {0x38, 0x40}},
                                                        {Type::bf8, {0x3c, 0x40}},
                                                        {Type::fp8_fnuz, {0x40, 0x48}},
                                                        {Type::bf8_fnuz, {0x40, 0x44}},
                                                        {Type::fp6, {0x08, 0x10}},
                                                        {Type::bf6, {0x0c, 0x10}},
                                                        {Type::fp4, {2, 4}}};
  if (number == 0) return 0;
  const auto [one, two] = one_and_two.at(type);
  return (std::abs(number) == 1 ? one : two) | (number < 0 ? 1U << (bits - 1) : 0);
}

/// A matrix in one of a rig's buffers.
struct HostMatrix {
  Type type;
  u32 rows;
  u32 columns;
  bool column_major;

  u32 stride() const { return (column_major ? rows : columns) * bits_of(type) / 8; }

  std::vector<u8> bytes(const auto& element) const {
    const u32 bits = bits_of(type);
    std::vector<u8> all(rows * columns * bits / 8);
    for (u32 at = 0; at < rows * columns; ++at) {
      const u64 value = encoded(
          type, column_major ? element(at % rows, at / rows) : element(at / columns, at % columns));
      for (u32 bit = 0; bit < bits; ++bit)
        all[(at * bits + bit) / 8] |= (value >> bit & 1) << (at * bits + bit) % 8;
    }
    return all;
  }
};

std::optional<Type> type_of(MatrixType type) {
  const auto* found = std::ranges::find(type_names, name_of(type));
  return found == type_names.end() ? std::nullopt
                                   : std::optional(static_cast<Type>(found - type_names.begin()));
}

class Matrices : public OnEachTarget {
 protected:
  void check(const MatrixShape& shape, bool across_k) {
    const HostMatrix a{shape.a, shape.m, shape.k, across_k};
    const HostMatrix b{shape.b, shape.k, shape.n, !across_k};
    const HostMatrix c{shape.sums, shape.m, shape.n, across_k};
    KernelBuilder k = kernel();
    const auto address = [&](const char* name, const HostMatrix& matrix) {
      const Value stride = across_k ? Value(k.scalar(matrix.stride())) : matrix.stride();
      return MatrixAddress{MemoryKind::global, k.pointer(name), stride, matrix.column_major};
    };
    const MatrixAddress in_c = address("c", c);
    const Variable sums = k.fragment(shape, MatrixRole::sums);
    k.load_matrix(shape, MatrixRole::sums, in_c, sums);
    const Value left = k.load_matrix(shape, MatrixRole::a, address("a", a));
    k.multiply_accumulate(shape, sums, left, k.load_matrix(shape, MatrixRole::b, address("b", b)));
    k.store_matrix(shape, in_c, sums);

    const auto entry = [](Type type, u32 seed) {
      return [=](u32 row, u32 column) {
        const i32 number =
            static_cast<i32>((row * 131 + column * 31 + seed) * 2654435761U >> 16) % 5;
        return is_integer(type) && !is_signed(type) ? number : number - 2;
      };
    };
    KernelRig rig = rig_for(k);
    const auto fill = [&](const HostMatrix& matrix, u32 seed) {
      const std::vector<u8> bytes = matrix.bytes(entry(matrix.type, seed));
      const std::span buffer = rig.buffer<u8>(bytes.size());
      std::ranges::copy(bytes, buffer.begin());
      return buffer;
    };
    const std::span result = fill(c, 0);
    fill(a, 1);
    fill(b, 2);
    run(rig, target().wave_size());
    const std::vector<u8> expected = c.bytes([&](u32 row, u32 column) {
      i32 sum = entry(c.type, 0)(row, column);
      for (u32 at = 0; at < shape.k; ++at)
        sum += entry(a.type, 1)(row, at) * entry(b.type, 2)(at, column);
      return sum;
    });
    EXPECT_TRUE(std::ranges::equal(result, expected))
        << shape.m << 'x' << shape.n << 'x' << shape.k << ' ' << name_of(shape.a) << ' '
        << name_of(shape.b) << ' ' << name_of(shape.sums) << (across_k ? ", across k" : "");
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Matrices, ::testing::ValuesIn(every_generation()),
                         OnEachTarget::name_of_case);

TEST_P(Matrices, EveryPlainShapeAndTypeMultipliesInEitherOrder) {
  u32 tried = 0;
  for (const MatrixInstruction& one : target().matrix_instructions()) {
    if (one.blocks != 1 || one.sparse() || one.scaled() || one.c.type != one.d.type ||
        !type_of(one.a.type))
      continue;
    const MatrixShape shape{one.m,
                            one.n,
                            one.k * (1 + tried % 2),
                            *type_of(one.a.type),
                            *type_of(one.b.type),
                            *type_of(one.c.type)};
    check(shape, ++tried % 3 == 0 && bits_of(shape.a) >= 8 && bits_of(shape.b) >= 8);
  }
  EXPECT_EQ(tried != 0, target().has("matrix_cores"));
}

TEST_P(Matrices, AShapeThatIsMissingIsRefusedWithThoseThatAreThere) {
  KernelBuilder k = kernel();
  EXPECT_THAT([&] { k.fragment({.m = 8}, MatrixRole::a); },
              fails_with(target().has("matrix_cores") ? " 16x16x" : "matrix_cores"));
}

}  // namespace
}  // namespace rasm::testing
