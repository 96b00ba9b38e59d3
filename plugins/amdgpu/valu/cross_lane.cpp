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

template <auto SourceLane>
void permute(Wave& wave, const Permute& args) {
  const u32 lanes = wave.lanes;
  const u32 third = args.third(wave);
  const u32 anyway = args.bound_ctrl ? ~0U : 0;
  alignas(64) LaneArray seconds;
  alignas(64) LaneArray source;
  alignas(64) LaneArray values;
  alignas(64) LaneArray found;
  seconds.fill(args.second(wave));
  found.fill(~0U);
  if (args.per_lane) std::memcpy(seconds.data(), wave.at(args.second.offset), 4 * lanes);
  for (u32 lane = 0; lane < max_lanes; ++lane)
    source[lane] = SourceLane(lane, seconds[lane], third) & (lanes - 1);
  for (u32 first = 0; first < lanes; first += row_lanes) {
    gather_row(&values[first], wave.at(args.from), &source[first]);
    if (!args.fetch_inactive && !wave.all_active)
      gather_row(&found[first], wave.lane_mask.data(), &source[first]);
  }
  u32* to = wave.at(args.to);
  for (u32 first = 0; first < lanes; first += row_lanes) {
    for (u32 lane = first; lane < first + row_lanes; ++lane) {
      values[lane] &= found[lane];
      found[lane] = (found[lane] | anyway) & wave.lane_mask[lane];
    }
    blend_row(to + first, &values[first], &found[first]);
  }
}

/// Where the instruction has them, the first two bits of `op_sel` are DPP's `fi` and `bound_ctrl`.
template <auto SourceLane, bool HasFetchBits = false>
void bind_permute(Binding& binding) {
  const Instruction& instruction = binding.instruction;
  Binder& binder = binding.binder;
  const u32 bits = HasFetchBits ? instruction.modifiers.get(Modifier::op_sel) : 1;
  binder.emit<permute<SourceLane>>(
      Permute{binder.destination(instruction.dst[0]), source_row(binding),
              binding.scalar(instruction.src[1]), binding.scalar(instruction.src[2]),
              instruction.src[1].per_lane(), (bits & 1) != 0, (bits & 2) != 0});
}

void bind_permlane64(Binding& binding) {
  if (binding.binder.layout.lanes == max_lanes) bind_permute<other_half>(binding);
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
    u32* upper = wave.at(args.upper) + low + Distance;
    u32* lower = wave.at(args.lower) + low;
    alignas(64) std::array<u32, row_lanes> saved;
    std::memcpy(saved.data(), lower, sizeof saved);
    blend_row(lower, upper, &wave.lane_mask[low]);
    blend_row(upper, saved.data(), &wave.lane_mask[low + Distance]);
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
  table.add_steps("permlane16_b32", bind_permute<by_nibbles<0>, true>);
  table.add_steps("permlanex16_b32", bind_permute<by_nibbles<16>, true>);
  table.add_steps("permlane16_var_b32", bind_permute<by_variable<0>, true>);
  table.add_steps("permlanex16_var_b32", bind_permute<by_variable<16>, true>);
  table.add_steps("permlane64_b32", bind_permlane64);
  table.add_steps("permlane_bcast_b32", bind_permute<group_broadcast>);
  table.add_steps("permlane_up_b32", bind_permute<group_up>);
  table.add_steps("permlane_down_b32", bind_permute<group_down>);
  table.add_steps("permlane_xor_b32", bind_permute<group_xor>);
  table.add_steps("permlane_idx_gen_b32", bind_index_for_permute);
  table.add_steps("permlane16_swap_b32", bind_row_swap<16>);
  table.add_steps("permlane32_swap_b32", bind_row_swap<32>);
}

}  // namespace rasm::amdgpu::lane
