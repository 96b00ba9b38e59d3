#include "valu/sdwa.hpp"

#include <algorithm>

#include "rasm/amdgpu/modifiers.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu {
namespace {

enum Unused : u8 { pad, sign_extended, preserve };

struct Part {
  u32 first;
  u32 width;
};

Part selected(const Binding& binding, Modifier select) {
  constexpr std::array<Part, 7> parts{
      {{0, 8}, {8, 8}, {16, 8}, {24, 8}, {0, 16}, {16, 16}, {0, 32}}};
  const u32 code = binding.instruction.modifiers.get(select);
  if (code >= parts.size()) throw Error("the SDWA selection is a reserved one");
  return parts[code];
}

/// Moves a part to the top, down again with its sign, and keeps the bits that are wanted.
RASM_LANE u32 shift_part(u32 value, u32 up, u32 down, u32 wanted) {
  return static_cast<u32>(static_cast<i32>(value << up) >> down) & wanted;
}

RASM_LANE u32 insert_part(u32 value, u32 old, u32 first, u32 field) {
  return (value << first & field) | (old & ~field);
}

void emit_shift(Binder& binder, const Operand& to, const Operand& from, u32 up, u32 down,
                u32 wanted) {
  emit_call(binder, {.kernel = tuned_lanewise<shift_part>().kernel,
                     .result = to,
                     .sources = {with_flags(from, 0), Operand::literal(up), Operand::literal(down),
                                 Operand::literal(wanted)}});
}

Operand emit_selection(Binder& binder, const Operand& source, LaneType type, Part part) {
  if (type.bytes == 2 && part.width == 16 && part.first != 0)
    return with_flags(source, source.flags | Operand::high);
  if (part.width >= 8 * type.bytes) return source;
  const Operand picked = binder.temporary(OperandKind::vector);
  emit_shift(binder, picked, source, 32 - part.first - part.width, 32 - part.width,
             source.has(Operand::sext) ? ~0U : low_bits(part.width));
  return with_flags(picked, source.flags);
}

}  // namespace

void begin_sdwa(Binding& binding, LaneCall& call) {
  const LaneKernel& kernel = *call.kernel;
  const Modifiers& modifiers = binding.instruction.modifiers;
  for (u32 slot = 0; slot < std::min<u32>(kernel.source_count, 2); ++slot) {
    const Modifier select = slot == 0 ? Modifier::src0_sel : Modifier::src1_sel;
    if (!modifiers.has(select)) continue;
    call.sources[slot] = emit_selection(binding.binder, call.sources[slot], kernel.sources[slot],
                                        selected(binding, select));
  }
  if (!modifiers.has(Modifier::dst_sel)) return;
  const Part part = selected(binding, Modifier::dst_sel);
  const i32 unused = modifiers.get(Modifier::dst_unused);
  const bool half = kernel.result.bytes == 2 && part.width == 16 && unused != sign_extended;
  call.keeps_other_half = half && unused == preserve;
  if (half) {
    call.result.flags = part.first != 0 ? Operand::high : Operand::low;
  } else if (part.width < 32) {
    call.result = binding.binder.temporary(OperandKind::vector);
  }
}

void end_sdwa(Binding& binding, const LaneCall& call) {
  const Operand& destination = binding.instruction.dst[0];
  if (!call.result.per_lane() || call.result.index == destination.index) return;
  const Part part = selected(binding, Modifier::dst_sel);
  const i32 unused = binding.instruction.modifiers.get(Modifier::dst_unused);
  const u32 field = low_bits(part.width) << part.first;
  if (unused == preserve) {
    emit_call(binding.binder, {.kernel = tuned_lanewise<insert_part>().kernel,
                               .result = destination,
                               .sources = {call.result, destination, Operand::literal(part.first),
                                           Operand::literal(field)}});
  } else {
    emit_shift(binding.binder, destination, call.result, 32 - part.width,
               32 - part.width - part.first, unused == sign_extended ? ~0U : field);
  }
}

}  // namespace rasm::amdgpu
