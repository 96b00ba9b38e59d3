// Matrix fragments: their size, their loads and stores, and their products, all from the layouts
// that the target gives.
//
// A layout sends each bit of a row or column number to one bit of the lane or of the item within
// the lane. So an element's address is a part that depends on the lane alone plus a constant.

#include <fmt/core.h>

#include <algorithm>

#include "builder/arithmetic.hpp"
#include "rasm/core/matrix.hpp"

namespace rasm {
namespace {

using builder::KernelDraft;
using Axis = LaneBit::Axis;

constexpr u64 lane_place_key = 100;

std::string describe(const MatrixShape& shape) {
  return fmt::format("{}x{}x{} of {} and {} into {}", shape.m, shape.n, shape.k, name_of(shape.a),
                     name_of(shape.b), name_of(shape.sums));
}

bool is_plain(const MatrixInstruction& one) {
  return one.blocks == 1 && !one.sparse() && !one.scaled();
}

/// The deepest instruction of which some number make up the shape.
const MatrixInstruction& instruction_for(const Target& target, const MatrixShape& shape) {
  if (target.matrix_instructions().empty())
    throw Error(fmt::format("a matrix product needs the capability 'matrix_cores', which {} lacks",
                            target.name()));
  const MatrixInstruction* best = nullptr;
  std::string others;
  for (const MatrixInstruction& one : target.matrix_instructions()) {
    if (!is_plain(one) || name_of(one.a.type) != name_of(shape.a) ||
        name_of(one.b.type) != name_of(shape.b) || name_of(one.c.type) != name_of(shape.sums) ||
        one.d.type != one.c.type)
      continue;
    if (one.m != shape.m || one.n != shape.n || shape.k % one.k != 0 || shape.k == 0) {
      others += fmt::format("{} {}x{}x{}", others.empty() ? "; for these types it has" : ",", one.m,
                            one.n, one.k);
    } else if (best == nullptr || one.k > best->k) {
      best = &one;
    }
  }
  if (best != nullptr) return *best;
  throw Error(
      fmt::format("{} has no matrix instruction for {}{}", target.name(), describe(shape), others));
}

/// One of a shape's matrices: `steps` of an instruction's operand, side by side along k.
struct Fragment {
  Fragment(const Target& target, const MatrixShape& shape, MatrixRole which)
      : instruction(instruction_for(target, shape)),
        layout(*std::array{&instruction.a, &instruction.b, &instruction.d}[static_cast<u8>(which)]),
        role(which),
        type(std::array{shape.a, shape.b, shape.sums}[static_cast<u8>(which)]),
        steps(which == MatrixRole::sums ? 1 : shape.k / instruction.k) {}

  u64 count() const { return u64{steps} * layout.dwords() * 32 / bits_of(type); }
  u64 dwords() const { return u64{steps} * layout.dwords(); }

  const RegisterValue& check(const KernelDraft& kernel, const Value& value) const {
    const RegisterValue& raw = kernel.own(value);
    if (raw.per_lane() && raw.dwords() == dwords()) return raw;
    throw Error(fmt::format("{} is not such a matrix, which takes {} vector registers on {}",
                            kernel.describe(raw), dwords(), kernel.target().name()));
  }

  const MatrixInstruction& instruction;
  const MatrixLayout& layout;
  MatrixRole role;
  Type type;
  u32 steps;
};

/// Elements that follow each other both in a lane's registers and in memory.
struct Run {
  u32 bit = 0;  ///< In the lane's registers.
  u32 line = 0;
  u32 place = 0;  ///< Within the line, which is a row unless the matrix is column-major.
  u32 count = 1;
};

/// Those of lane 0, each as a run of one.
std::vector<Run> elements_of(const Fragment& fragment, bool column_major) {
  const MatrixLayout& layout = fragment.layout;
  std::vector<Run> items(layout.items() * fragment.steps);
  for (u32 row = 0; row < layout.rows; ++row) {
    for (u32 column = 0; column < layout.columns; ++column) {
      const MatrixPlace place = layout.locate(row, column);
      for (u32 step = 0; place.lane == 0 && step < fragment.steps; ++step) {
        const u32 y = row + (fragment.role == MatrixRole::b ? step * layout.rows : 0);
        const u32 x = column + (fragment.role == MatrixRole::a ? step * layout.columns : 0);
        items[step * layout.items() + place.item] = {
            32 * (step * layout.dwords() + place.dword) + place.bit, column_major ? x : y,
            column_major ? y : x};
      }
    }
  }
  return items;
}

std::vector<Run> runs_of(const Fragment& fragment, bool column_major) {
  const u32 bits = bits_of(fragment.type);
  std::vector<Run> runs;
  for (const Run& item : elements_of(fragment, column_major)) {
    Run* last = runs.empty() ? nullptr : &runs.back();
    if (last != nullptr && last->line == item.line && last->place + last->count == item.place &&
        last->bit + last->count * bits == item.bit) {
      ++last->count;
    } else {
      runs.push_back(item);
    }
  }
  if (std::ranges::any_of(runs, [&](const Run& run) { return run.count * bits % 8 != 0; }))
    throw Error(fmt::format("a matrix of {} must have its k elements side by side in memory",
                            name_of(fragment.type)));
  return runs;
}

/// The bits of a lane's row or column that its number gives.
Value lane_coordinate(KernelDraft& kernel, const MatrixLayout& layout, Axis axis) {
  const auto lane_bits = static_cast<u32>(std::countr_zero(kernel.target().wave_size()));
  Value coordinate = 0U;
  for (u32 first = 0; first < lane_bits;) {
    const LaneBit start = layout.lanes[first];
    u32 width = 1;
    while (first + width < lane_bits &&
           layout.lanes[first + width] == LaneBit{start.axis, static_cast<u8>(start.bit + width)})
      ++width;
    if (start.axis == axis)
      coordinate = coordinate | extract_bits(kernel.lane_id(), first, width) << start.bit;
    first += width;
  }
  return coordinate;
}

/// Gives the address of each run in the current lane.
class Placement {
 public:
  Placement(KernelDraft& kernel, const Fragment& fragment, const MatrixAddress& matrix)
      : matrix_(matrix), bits_(bits_of(fragment.type)) {
    if (!is_integer(kernel.own(matrix.stride).type) || matrix.stride.bytes() != 4)
      throw Error("a matrix's stride is a 32-bit integer");
    stride_ = matrix.stride.as(Type::u32);
    u64 lanes = 0;
    for (const LaneBit bit : fragment.layout.lanes)
      lanes = lanes << 8 | static_cast<u8>(bit.axis) << 4 | bit.bit;
    const auto scaled = [&](Axis axis, u32 unit_bits) {
      return kernel.once({lane_place_key, lanes, static_cast<u8>(axis), unit_bits}, [&] {
        const Value coordinate = lane_coordinate(kernel, fragment.layout, axis);
        return (unit_bits % 8 == 0 ? coordinate * (unit_bits / 8) : coordinate * unit_bits / 8U)
            .named("lane_place");
      });
    };
    const Value line = scaled(matrix.column_major ? Axis::column : Axis::row, 8);
    const Value place = scaled(matrix.column_major ? Axis::row : Axis::column, bits_);
    const auto offset = [&] { return line * stride_ + place; };
    index_ = stride_.raw().is_number() ? kernel.once({lane_place_key + 1 + matrix.column_major,
                                                      lanes, bits_, stride_.raw().bits},
                                                     [&] { return offset().named("lane_offset"); })
                                       : offset();
    base_ = matrix.start.base;
    if (const Value& more = matrix.start.index; more.raw().present() && more.type() == Type::u32) {
      index_ = index_ + more;
    } else if (more.raw().present()) {
      Value& sum = matrix.kind == MemoryKind::global ? base_ : index_;
      sum = (matrix.kind == MemoryKind::global ? sum.as(Type::pointer) : sum) + more;
    }
  }

  Address of(const Run& run) const {
    const Value lines = stride_ * run.line;
    const i64 offset = matrix_.start.offset + run.place * bits_ / 8;
    if (lines.raw().is_number()) return {base_, index_, offset + lines.raw().number()};
    return {base_, index_ + lines, offset};
  }

 private:
  const MatrixAddress& matrix_;
  u32 bits_;
  Value stride_;
  Value base_;
  Value index_;
};

}  // namespace

Variable KernelBuilder::fragment(const MatrixShape& shape, MatrixRole role) {
  const Fragment fragment(target(), shape, role);
  const Storage storage =
      role == MatrixRole::sums ? kernel_->lowering().matrix_storage() : Storage::vector;
  return variable(storage, fragment.type,
                  static_cast<u32>(std::min<u64>(fragment.count(), ~u32{0})));
}

void KernelBuilder::load_matrix(const MatrixShape& shape, MatrixRole role,
                                const MatrixAddress& from, const Variable& into) {
  const Fragment fragment(target(), shape, role);
  fragment.check(*kernel_, into);
  const Placement placement(*kernel_, fragment, from);
  const u32 bits = bits_of(fragment.type);
  std::vector<Value> pieces;  // Of a dword that takes more than one load.
  for (const Run& run : runs_of(fragment, from.column_major)) {
    const u32 run_bits = run.count * bits;
    if (run_bits >= 32 || fragment.layout.pitch == 32) {
      load(from.kind, placement.of(run), into.part(run.bit / 32, divide_up(run_bits, 32)),
           {run_bits / 8});
      continue;
    }
    pieces.push_back(load(from.kind, placement.of(run), Type::u8, run_bits / 8));
    if ((run.bit + run_bits) % 32 == 0)
      into.part(run.bit / 32) = pack(std::exchange(pieces, {})).as(Type::u32);
  }
}

Value KernelBuilder::load_matrix(const MatrixShape& shape, MatrixRole role,
                                 const MatrixAddress& from) {
  const Variable into = fragment(shape, role);
  load_matrix(shape, role, from, into);
  return into;
}

void KernelBuilder::store_matrix(const MatrixShape& shape, const MatrixAddress& to,
                                 const Value& sums) {
  const Fragment fragment(target(), shape, MatrixRole::sums);
  fragment.check(*kernel_, sums);
  const Placement placement(*kernel_, fragment, to);
  for (const Run& run : runs_of(fragment, to.column_major)) {
    const u32 bits = run.count * bits_of(fragment.type);
    store(to.kind, placement.of(run), sums.part(run.bit / 32, divide_up(bits, 32)),
          {bits / 8, run.bit % 32 != 0});
  }
}

void KernelBuilder::multiply_accumulate(const MatrixShape& shape, const Variable& sums,
                                        const Value& a, const Value& b) {
  const Fragment left(target(), shape, MatrixRole::a);
  const Fragment right(target(), shape, MatrixRole::b);
  const RegisterValue& d = Fragment(target(), shape, MatrixRole::sums).check(*kernel_, sums);
  kernel_->require_variable(d);
  const auto piece = [&](const Fragment& fragment, const Value& value, u32 step) {
    return fragment.check(*kernel_, value)
        .part(step * fragment.layout.dwords(), fragment.layout.dwords());
  };
  builder::Program& program = kernel_->edit();
  for (u32 step = 0; step < left.steps; ++step) {
    const std::array operands{d, piece(left, a, step), piece(right, b, step), d};
    program.group(KernelDraft::Group::effect,
                  [&] { program.lowering().multiply(program, left.instruction, operands); });
  }
}

}  // namespace rasm
