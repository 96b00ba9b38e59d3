#include "valu/lane_call.hpp"

#include <algorithm>
#include <cfenv>

#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu {
namespace {

/// `(x & keep) ^ flip` on the last dword of an operand; a dword before it is copied.
struct SignChange {
  RegisterOffset to;
  RegisterOffset from;
  u32 last;
  u32 keep;
  u32 flip;
};

void change_scalar_sign(Wave& wave, const SignChange& change) {
  u32* to = wave.at(change.to);
  std::memcpy(to, wave.at(change.from), sizeof(u64));
  to[change.last] = (to[change.last] & change.keep) ^ change.flip;
}

template <u32 Lanes, u32 Last>
void change_vector_sign(Wave& wave, const SignChange& change) {
  u32* __restrict to = wave.at(change.to);
  const u32* __restrict from = wave.at(change.from);
  alignas(64) std::array<u32, Lanes> changed;
  RASM_ALL_AT_ONCE(Lanes)
  for (std::size_t lane = 0; lane < Lanes; ++lane)
    changed[lane] = (from[Last * Lanes + lane] & change.keep) ^ change.flip;
  std::memcpy(to, from, Last * sizeof changed);
  std::memcpy(to + Last * Lanes, changed.data(), sizeof changed);
}

u16 change_slice_sign(const Slice& slice, const SignChange& change) {
  const auto row = [&](RegisterOffset first, u32 part) -> detail::SliceRow& {
    return detail::as_row(slice.row(first + 4 * part * slice.wave.lanes));
  };
  if (change.last != 0) row(change.to, 0) = row(change.from, 0);
  row(change.to, change.last) = (row(change.from, change.last) & change.keep) ^ change.flip;
  return Slice::done;
}

template <u32 Last>
MicroOp::Handler vector_sign_step(u32 lanes) {
  return lanes == max_lanes ? with_slices<run_step<change_vector_sign<64, Last>, SignChange>,
                                          change_slice_sign, SignChange>
                            : with_slices<run_step<change_vector_sign<32, Last>, SignChange>,
                                          change_slice_sign, SignChange>;
}

/// Copies one or two registers to temporaries, changing the last.
Operand emit_changed_copy(Binder& binder, const Operand& operand, u32 last, u32 keep, u32 flip) {
  const u32 lanes = binder.layout.lanes;
  const Operand copy = operand.per_lane() ? binder.temporary(OperandKind::vector, last + 1)
                                          : binder.temporary(OperandKind::scalar, 2);
  const SignChange change{binder.destination(copy), binder.source(operand.part(0, last + 1)), last,
                          keep, flip};
  if (operand.per_lane()) {
    binder.emit(last == 0 ? vector_sign_step<0>(lanes) : vector_sign_step<1>(lanes), change);
  } else {
    binder.emit<change_scalar_sign>(change);
  }
  return copy.part(0, last + 1);
}

void set_host_rounding(Wave& /*wave*/, const int& rounding) { std::fesetround(rounding); }

u16 dword_index(RegisterOffset offset) {
  if (offset / 4 > 0xffff) throw Error("the wave's registers take more than 256 KiB");
  return static_cast<u16>(offset / 4);
}

/// The loop spreads scalars of up to two dwords by itself. A constant fills every dword.
Operand emit_wide_spread(Binder& binder, const Operand& source, u32 dwords) {
  const Operand rows = binder.temporary(OperandKind::vector, dwords);
  for (u32 part = 0; part < dwords; ++part)
    emit_move(binder, rows.part(part), source.is_register() ? source.part(part) : source);
  return rows;
}

void place_source(Binder& binder, Operand source, LaneType type, u32 slot, LaneArguments& args) {
  if (type.bytes == 2 && source.has(Operand::high)) args.halves |= 1U << slot;
  if (type.kind != LaneType::Kind::mask) {
    if (type.bytes <= 8) source = emit_sign_change(binder, source, type.bytes);
    if (type.bytes > 8 && !source.per_lane())
      source = emit_wide_spread(binder, source, type.dwords());
    if (!source.per_lane()) args.uniform |= 1U << slot;
    source.dwords = static_cast<u8>(type.dwords());
  } else if (source.per_lane()) {
    throw Error("a lane mask must be in scalar registers");
  }
  if (source.is_register()) {
    args.sources[slot] = dword_index(binder.source(source));
  } else {
    args.sources[slot] = dword_index(Wave::scalar_offset(Wave::zero));
    args.constants[slot] = static_cast<u64>(source.value);
  }
}

/// Tuned loops keep 16- and 64-bit denormals, and either keep or flush all 32-bit ones.
MicroOp::Handler choose_handler(const LaneKernel& kernel, const LaneArguments& args, u32 lanes) {
  const auto is_other_float = [](LaneType type) { return type.is_float() && type.bytes != 4; };
  const FloatMode mode = args.mode;
  const bool flush = mode.flushes_inputs<f32>();
  const bool others =
      is_other_float(kernel.result) || std::ranges::any_of(kernel.sources, is_other_float);
  if (kernel.tuned == nullptr || (kernel.source_count == 4 && args.uniform < 8) ||
      flush != mode.flushes_results<f32>() ||
      (others && (mode.flushes_inputs<f64>() || mode.flushes_results<f64>())))
    return kernel.general;
  const MicroOp::Handler tuned =
      (*kernel.tuned)[LaneKernel::tuned_index(flush, lanes, args.uniform % 8)];
  return tuned != nullptr ? tuned : kernel.general;
}

bool overlap(const Operand& a, const Operand& b) {
  const u32 halves = (a.flags | b.flags) & (Operand::low | Operand::high);
  const bool other_half = halves == (Operand::low | Operand::high);
  return a.per_lane() && a.kind == b.kind && a.index < b.index + b.dwords &&
         b.index < a.index + a.dwords && !other_half;
}

}  // namespace

const u32* detail::spread_source(const Wave& wave, const LaneArguments& args, u32 slot, u32 dwords,
                                 Spread& spread) {
  const u64 value = uniform_value<u64>(wave, args, slot);
  u32* rows = spread.rows.data();
  std::fill_n(rows, max_lanes, static_cast<u32>(value));
  if (dwords == 2) std::fill_n(rows + wave.lanes, max_lanes, static_cast<u32>(value >> 32));
  return rows;
}

void emit_call(Binder& binder, const LaneCall& call) {
  const LaneKernel& kernel = *call.kernel;
  LaneArguments args{.mode = call.mode};
  for (u32 slot = 0; slot < kernel.source_count; ++slot)
    place_source(binder, call.sources[slot], kernel.sources[slot], slot, args);
  args.flags = dword_index(binder.destination(call.flags));
  if (kernel.result.kind != LaneType::Kind::mask) {
    if (!call.result.per_lane()) throw Error("the result must go to a vector register");
    args.result = dword_index(binder.destination(call.result.part(0, kernel.result.dwords())));
    if (call.result.has(Operand::high)) args.halves |= LaneArguments::writes_high;
    if (call.keeps_other_half) args.halves |= LaneArguments::keeps_other_half;
  }
  binder.emit(choose_handler(kernel, args, binder.layout.lanes), args);
}

Operand emit_snapshot(Binder& binder, const Operand& operand) {
  if (!operand.is_register()) return operand;
  return with_flags(emit_changed_copy(binder, operand, operand.dwords > 1 ? 1 : 0, ~0U, 0),
                    operand.flags);
}

Operand emit_sign_change(Binder& binder, const Operand& operand, u32 bytes) {
  if (!operand.has(Operand::neg) && !operand.has(Operand::abs)) return operand;
  const u32 last = bytes == 8 ? 1 : 0;
  const u32 sign = bytes == 2 && !operand.has(Operand::high) ? 0x8000 : 0x80000000;
  const u32 cleared = operand.has(Operand::abs) ? sign : 0;
  const u32 flipped = operand.has(Operand::neg) ? sign : 0;
  Operand changed = operand;
  if (operand.is_register()) {
    changed = emit_changed_copy(binder, operand, last, ~cleared, flipped);
  } else {
    changed.value = static_cast<i64>((operand.value & ~(u64{cleared} << 32 * last)) ^
                                     u64{flipped} << 32 * last);
  }
  return with_flags(changed, operand.flags & ~(Operand::neg | Operand::abs));
}

bool untangle(Binder& binder, const Instruction& first, Instruction& second) {
  const auto spoils = [](const Instruction& writer, const Instruction& reader) {
    return std::ranges::any_of(
        reader.src, [&](const Operand& source) { return overlap(writer.dst[0], source); });
  };
  if (!spoils(first, second)) return false;
  if (!spoils(second, first)) return true;
  for (Operand& source : second.src)
    if (overlap(first.dst[0], source)) source = emit_snapshot(binder, source);
  return false;
}

void emit_host_rounding(Binder& binder, Rounding rounding) {
  constexpr std::array<int, 4> host{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  binder.emit<set_host_rounding>(host.at(static_cast<u32>(rounding)));
}

}  // namespace rasm::amdgpu
