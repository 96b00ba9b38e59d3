#include "valu/vector_operations.hpp"

#include <algorithm>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/core/diagnostic.hpp"
#include "valu/families.hpp"
#include "valu/lane_call.hpp"

namespace rasm::amdgpu {
namespace {

constexpr auto graphics_rows = std::to_array<std::string_view>({
    "v_interp_mov_f32",
    "v_interp_p1_f32",
    "v_interp_p1ll_f16",
    "v_interp_p1lv_f16",
    "v_interp_p2_f16",
    "v_interp_p2_f32",
    "v_interp_p2_legacy_f16",
    "v_interp_p10_f32",
    "v_interp_p10_f16_f32",
    "v_interp_p10_rtz_f16_f32",
    "v_interp_p2_f16_f32",
    "v_interp_p2_rtz_f16_f32",
    "v_screen_partition_4se_b32",
});

Binding half_of_pair(const Binding& pair, bool second) {
  const Instruction& both = pair.instruction;
  Binding half = pair;
  half.instruction = {.opcode = second ? both.paired : both.opcode,
                      .form = both.form,
                      .dst = {both.dst[second ? 1 : 0]},
                      .modifiers = both.modifiers};
  std::copy_n(both.src.begin() + (second ? 3 : 0), 3, half.instruction.src.begin());
  return half;
}

}  // namespace

lane::Table::Table(OperationSet& operations, const GpuTarget& target)
    : operations_(&operations),
      legacy_traits_(target.has("zeroing_16_bit_results") ? zeroes_upper_half : 0) {}

void lane::Table::add(std::string_view name, const LaneOperation& operation) {
  add_steps(name, operation);
}

void lane::Table::add_steps(std::string_view name, OperationSet::Bind bind) {
  operations_->add(std::string("v_").append(name), std::move(bind));
}

void lane::Table::add_legacy(std::string_view name, const LaneOperation& operation) {
  add(name, operation.with(legacy_traits_));
}

void add_vector_operations(OperationSet& operations, const GpuTarget& target) {
  using namespace lane;
  Table table(operations, target);
  for (const auto add_family :
       {add_bit_operations, add_byte_operations, add_comparisons, add_conversions,
        add_cross_lane_operations, add_division_steps, add_float_arithmetic, add_float_parts,
        add_integer_arithmetic, add_min_max, add_moves, add_transcendentals})
    add_family(table);

  // The emulator has no pipeline, and records no float exceptions.
  for (const std::string_view name : {"nop", "pipeflush", "clrexcp"})
    table.add_steps(name, [](Binding&) {});
  table.add_steps("illegal", [](Binding&) {
    throw Error("illegal instruction; the wave may have run into zeroed memory");
  });
  for (const std::string_view row : graphics_rows)
    operations.refuse(row, "it is for the graphics pipeline");
}

void bind_pair(Binding& binding) {
  Binding first = half_of_pair(binding, false);
  Binding second = half_of_pair(binding, true);
  const bool swapped = untangle(binding.binder, first.instruction, second.instruction);
  binding.operations.bind(swapped ? second : first);
  binding.operations.bind(swapped ? first : second);
}

}  // namespace rasm::amdgpu
