// Instructions that move values between lanes, and between a lane and a scalar register.
#include <numeric>

#include "rasm/amdgpu/modifiers.hpp"
#include "rasm/core/diagnostic.hpp"
#include "valu/families.hpp"
#include "valu/lane_call.hpp"
#include "valu/lane_gather.hpp"

namespace rasm::amdgpu::lane {
namespace {

RegisterOffset source_row(const Binding& binding) {
  const Operand& source = binding.instruction.src[0];
  if (!source.per_lane()) throw Error("the first source must be a vector register");
  return binding.binder.source(source);
}

/// These ignore EXEC, and the upper bits of the lane's number.
struct OneLane {
  RegisterOffset row;
  ScalarSource<> lane;
  RegisterOffset scalar = 0;
  ScalarSource<> value{};
};

void read_lane(Wave& wave, const OneLane& args) {
  wave.write(args.scalar, wave.at(args.row)[args.lane(wave) & (wave.lanes - 1)]);
}

/// With no lane active, lane 0.
void read_first_lane(Wave& wave, const OneLane& args) {
  wave.write(args.scalar, wave.at(args.row)[std::countr_zero(wave.exec()) % max_lanes]);
}

void write_lane(Wave& wave, const OneLane& args) {
  wave.at(args.row)[args.lane(wave) & (wave.lanes - 1)] = args.value(wave);
}

template <auto Step>
void bind_lane_read(Binding& binding) {
  const Instruction& instruction = binding.instruction;
  Binder& binder = binding.binder;
  binder.emit<Step>(OneLane{source_row(binding), binding.scalar(instruction.src[1]),
                            binder.destination(instruction.dst[0])});
}

void bind_lane_write(Binding& binding) {
  const Instruction& instruction = binding.instruction;
  binding.binder.emit<write_lane>(OneLane{.row = binding.binder.destination(instruction.dst[0]),
                                          .lane = binding.scalar(instruction.src[1]),
                                          .value = binding.scalar(instruction.src[0])});
}

// Which lane a permute reads, given its second and third sources.

template <u32 Across>
RASM_LANE u32 by_variable(u32 lane, u32 select, u32 /*unused*/) {
  return ((lane & ~15U) ^ Across) | (select & 15);
}

template <u32 Across>
RASM_LANE u32 by_nibbles(u32 lane, u32 low, u32 high) {
  return by_variable<Across>(lane, ((lane & 8) != 0 ? high : low) >> 4 * (lane & 7), 0);
}

RASM_LANE u32 other_half(u32 lane, u32 /*unused*/, u32 /*unused*/) { return lane ^ 32; }

RASM_LANE u32 group_broadcast(u32 lane, u32 select, u32 width) {
  return (lane & -width) | (select & 63 & (width - 1));
}

RASM_LANE u32 group_up(u32 lane, u32 distance, u32 width) {
  return (lane & (width - 1)) < distance ? lane : lane - distance;
}

RASM_LANE u32 group_down(u32 lane, u32 distance, u32 width) {
  return distance < width - (lane & (width - 1)) ? lane + distance : lane;
}

/// A lane can read from its own group and from earlier ones.
RASM_LANE u32 group_xor(u32 lane, u32 mask, u32 width) {
  return (lane ^ mask) <= (lane | (width - 1)) ? lane ^ mask : lane;
}

/// The byte address that `ds_bpermute_b32` takes.
RASM_LANE u32 index_for_permute(u32 select, u32 width, u32 lane) {
  return 4 * group_broadcast(lane, select, width);
}

struct Permute {
  RegisterOffset to;
  RegisterOffset from;
  ScalarSource<> second;
  ScalarSource<> third;
  bool per_lane;  ///< `second` is a vector register.
  bool fetch_inactive;
  bool bound_ctrl;  ///< An inactive source gives zero, and does not stop the write.
};

/// Unless it `Crosses`, a row reads from one row.
template <auto SourceLane, bool Crosses>
void permute(Wave& wave, const Permute& shared) {
  const Permute args = shared;
  const u32 lanes = wave.lanes;
  const u32 third = args.third(wave);
  const bool all_readable = args.fetch_inactive || wave.all_active;
  std::array<RowVector, max_lanes / row_lanes> results;
  for (u32 row = 0; row < lanes; row += row_lanes) {
    const RowVector second =
        args.per_lane ? row_at(wave.at(args.second.offset) + row) : RowVector{} + args.second(wave);
    alignas(RowVector) std::array<u32, row_lanes> source;
    RASM_ALL_AT_ONCE(row_lanes)
    for (u32 place = 0; place < row_lanes; ++place)
      source[place] = SourceLane(row + place, reinterpret_cast<const u32*>(&second)[place], third) &
                      (lanes - 1);
    const u32 first = Crosses ? 0 : SourceLane(row, 0, 0) / row_lanes * row_lanes;
    const u32 end = Crosses ? lanes : first + row_lanes;
    RowVector values;
    RowVector found = ~RowVector{};
    gather_row(values, wave.at(args.from), row_at(source.data()), first, end);
    if (!all_readable) gather_row(found, wave.lane_mask.data(), row_at(source.data()), first, end);
    const RowVector enabled =
        row_at(&wave.lane_mask[row]) & (args.bound_ctrl ? ~RowVector{} : found);
    results[row / row_lanes] =
        (values & found & enabled) | (row_at(wave.at(args.to) + row) & ~enabled);
  }
  for (u32 row = 0; row < lanes; row += row_lanes)
    row_at(wave.at(args.to) + row) = results[row / row_lanes];
}

enum class Reach : u8 { row, other_half, group };

/// On the permutes of rows, the first two bits of `op_sel` are DPP's `fi` and `bound_ctrl`.
template <auto SourceLane, Reach Kind>
void bind_permute(Binding& binding) {
  const Instruction& instruction = binding.instruction;
  Binder& binder = binding.binder;
  const u32 bits = Kind == Reach::row ? instruction.modifiers.get(Modifier::op_sel) : 1;
  binder.emit<permute<SourceLane, Kind == Reach::group>>(
      Permute{binder.destination(instruction.dst[0]), source_row(binding),
              binding.scalar(instruction.src[1]), binding.scalar(instruction.src[2]),
              instruction.src[1].per_lane(), (bits & 1) != 0, (bits & 2) != 0});
}

void bind_permlane64(Binding& binding) {
  if (binding.binder.layout.lanes == max_lanes)
    bind_permute<other_half, Reach::other_half>(binding);
}

struct RowSwap {
  RegisterOffset upper;
  RegisterOffset lower;
};

/// Each upper block of `Distance` lanes of one register trades with the block below it of the
/// other.
template <u32 Distance>
void swap_rows(Wave& wave, const RowSwap& args) {
  for (u32 low = 0; low + Distance < wave.lanes; low += row_lanes) {
    if ((low & Distance) != 0) continue;
    RowVector& upper = row_at(wave.at(args.upper) + low + Distance);
    RowVector& lower = row_at(wave.at(args.lower) + low);
    const RowVector difference = upper ^ lower;
    lower ^= difference & row_at(&wave.lane_mask[low]);
    upper ^= difference & row_at(&wave.lane_mask[low + Distance]);
  }
}

template <u32 Distance>
void bind_row_swap(Binding& binding) {
  const Instruction& instruction = binding.instruction;
  Binder& binder = binding.binder;
  binder.emit<swap_rows<Distance>>(
      RowSwap{binder.destination(instruction.dst[0]), source_row(binding)});
}

void number_lanes(Wave& wave, const RegisterOffset& row) {
  std::iota(wave.at(row), wave.at(row) + wave.lanes, 0U);
}

void bind_index_for_permute(Binding& binding) {
  binding.instruction.src[2] = emit_lane_numbers(binding.binder);
  lanewise<index_for_permute>()(binding);
}

}  // namespace

Operand emit_lane_numbers(Binder& binder) {
  const Operand row = binder.temporary(OperandKind::vector);
  binder.emit<number_lanes>(binder.destination(row));
  return row;
}

void add_cross_lane_operations(Table& table) {
  table.add_steps("readlane_b32", bind_lane_read<read_lane>);
  table.add_steps("readfirstlane_b32", bind_lane_read<read_first_lane>);
  table.add_steps("writelane_b32", bind_lane_write);
  table.add_steps("permlane16_b32", bind_permute<by_nibbles<0>, Reach::row>);
  table.add_steps("permlanex16_b32", bind_permute<by_nibbles<16>, Reach::row>);
  table.add_steps("permlane16_var_b32", bind_permute<by_variable<0>, Reach::row>);
  table.add_steps("permlanex16_var_b32", bind_permute<by_variable<16>, Reach::row>);
  table.add_steps("permlane64_b32", bind_permlane64);
  table.add_steps("permlane_bcast_b32", bind_permute<group_broadcast, Reach::group>);
  table.add_steps("permlane_up_b32", bind_permute<group_up, Reach::group>);
  table.add_steps("permlane_down_b32", bind_permute<group_down, Reach::group>);
  table.add_steps("permlane_xor_b32", bind_permute<group_xor, Reach::group>);
  table.add_steps("permlane_idx_gen_b32", bind_index_for_permute);
  table.add_steps("permlane16_swap_b32", bind_row_swap<16>);
  table.add_steps("permlane32_swap_b32", bind_row_swap<32>);
}

}  // namespace rasm::amdgpu::lane
