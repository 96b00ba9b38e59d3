// Splits a memory op into the widest instructions that the target has, and keeps each one's offset
// within its field by moving the address along when it would not fit.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rasm/amdgpu/gpu_lowering.hpp"

namespace rasm::amdgpu {
namespace {

/// What one instruction moves.
struct Piece {
  u32 bytes = 0;
  bool high = false;
};

bool overlaps(const RegisterValue& a, const RegisterValue& b) {
  return a.is_register() && a.storage == b.storage && a.placed == b.placed && a.index == b.index &&
         a.first < b.first + b.dwords() && b.first < a.first + a.dwords();
}

std::string row_name(MemoryKind kind, Direction direction, Piece piece) {
  const bool loads = direction == Direction::load;
  std::string name = "buffer";
  if (kind == MemoryKind::scalar) name = "s";
  if (kind == MemoryKind::global) name = "global";
  if (kind == MemoryKind::local) name = "ds";
  name += loads ? "_load" : "_store";
  if (piece.high && kind != MemoryKind::local) name += "_d16_hi";
  const bool keeps_bits = piece.bytes == 2 && piece.high && kind != MemoryKind::local;
  name += loads && piece.bytes < 4 && !keeps_bits ? "_u" : "_b";
  name += std::to_string(8 * piece.bytes);
  if (piece.high && kind == MemoryKind::local) name += "_d16_hi";
  return name;
}

class Access {
 public:
  Access(const GpuLowering& lowering, Emitter& out, const MemoryOp& op)
      : code_(lowering, out), op_(op), base_(op.base), index_(op.index), offset_(op.offset) {}

  void run() {
    if (op_.kind == MemoryKind::tensor) {
      move_tensor();
      return;
    }
    prepare_address();
    if (op_.kind == MemoryKind::scalar) {
      move_scalars();
    } else if (op_.kind == MemoryKind::buffer_to_local) {
      move_to_local();
    } else if (op_.kind == MemoryKind::transposed) {
      transpose();
    } else if (op_.high) {
      move_high_half();
    } else {
      move_lanes();
    }
  }

 private:
  bool loads() const { return op_.direction == Direction::load; }
  bool is_local() const {
    return op_.kind == MemoryKind::local || op_.kind == MemoryKind::transposed;
  }

  RegisterValue sum(Storage storage, const RegisterValue& a, const RegisterValue& b) const {
    const RegisterValue result = code_.out().temporary(storage, a.type);
    code_.lowering().compute(code_.out(), Operation::add, result, std::array{a, b});
    return result;
  }

  /// Leaves `base_` and `index_` as an instruction takes them.
  void prepare_address() {
    if (index_.is_number()) offset_ += static_cast<i64>(std::exchange(index_, {}).bits);
    if (is_local()) {
      if (base_.is_number()) offset_ += static_cast<i64>(std::exchange(base_, {}).bits);
      if (base_.present()) index_ = index_.present() ? sum(Storage::vector, base_, index_) : base_;
      base_ = {};
    } else if (op_.kind == MemoryKind::global || op_.kind == MemoryKind::scalar) {
      prepare_pointer();
    }
    // A load must not overwrite its address: later pieces need it, and so does a replay.
    if (loads() && overlaps(op_.data, base_)) base_ = code_.copy_to(base_.storage, base_);
    if (loads() && overlaps(op_.data, index_)) index_ = code_.copy_to(index_.storage, index_);
    if (index_.present()) index_ = code_.in(Storage::vector, index_);
  }

  void prepare_pointer() {
    if (base_.is_number()) base_ = code_.copy_to(Storage::scalar, base_);
    if (!index_.present()) return;
    if (base_.per_lane() || !index_.per_lane()) {
      base_ = sum(base_.per_lane() ? Storage::vector : Storage::scalar, base_, index_);
      index_ = {};
    } else if (code_.target().has("signed_global_offset")) {
      const RegisterValue address = code_.out().temporary(Storage::vector, Type::pointer);
      code_.emit("v_mad_co_u64_u32", {address, code_.new_mask()}, {index_, 1, base_});
      base_ = address;
      index_ = {};
    }
  }

  /// Whether the instruction's offset field holds the number. Only global accesses go backwards.
  bool fits(const Instruction& instruction, i64 offset) const {
    const InstructionSet& set = code_.lowering().instructions();
    const Layout& layout = set.layout(*set.find_variant(instruction.opcode, Form::plain));
    const ModifierSpec& field =
        *std::ranges::find(set.modifiers(layout), Modifier::offset, &ModifierSpec::id);
    const bool is_signed = field.has(ModifierSpec::is_signed);
    // The hardware takes bit 23 for a sign even where the field is called unsigned.
    const i64 limit = i64{1} << std::min(field.width - (is_signed ? 1 : 0), 23);
    return offset < limit && offset >= (is_signed && op_.kind == MemoryKind::global ? -limit : 0);
  }

  void advance_address(i64 bytes) {
    offset_ -= bytes;
    const auto distance = static_cast<u64>(bytes);
    if (op_.kind == MemoryKind::global || op_.kind == MemoryKind::scalar) {
      base_ = sum(base_.per_lane() ? Storage::vector : Storage::scalar, base_,
                  RegisterValue::literal(distance, Type::u64));
    } else if (index_.present() && !index_is_zero_) {
      index_ = sum(Storage::vector, index_, RegisterValue::literal(distance));
    } else {
      index_ = code_.copy_to(Storage::vector, RegisterValue::literal(distance));
      index_is_zero_ = false;
    }
  }

  /// Gives the instruction the address of byte `at`.
  void address(Instruction& instruction, u32 at) {
    if (!fits(instruction, offset_ + at)) advance_address(offset_ + at);
    const bool whole_pointer = op_.kind == MemoryKind::global && base_.per_lane();
    if (!index_.present() && (is_local() || (op_.kind == MemoryKind::global && !whole_pointer))) {
      index_ = code_.copy_to(Storage::vector, RegisterValue::literal(0));
      index_is_zero_ = true;
    }
    instruction.src[memory_slot::address] = (whole_pointer ? base_ : index_).operand();
    if (!whole_pointer) instruction.src[memory_slot::base] = base_.operand();
    if (offset_ + at != 0 || op_.kind == MemoryKind::scalar)
      instruction.modifiers.set(Modifier::offset, static_cast<i32>(offset_ + at));
    if (op_.kind != MemoryKind::buffer && op_.kind != MemoryKind::buffer_to_local) return;
    if (index_.present()) instruction.modifiers.set(Modifier::offen, 1);
    instruction.src[memory_slot::soffset] =
        code_.target().has("scope_in_field") ? Operand::scalar(sreg::null) : Operand::literal(0);
  }

  void transfer(std::string_view name, const RegisterValue& data, u32 at) {
    Instruction instruction = code_.make(name);
    (loads() ? instruction.dst[0] : instruction.src[memory_slot::data]) = data.operand();
    address(instruction, at);
    code_.emit(instruction);
  }

  void transfer(Piece piece, const RegisterValue& data, u32 at) {
    transfer(row_name(op_.kind, op_.direction, piece), data, at);
  }

  RegisterValue data_at(u32 at, u32 bytes) const {
    return op_.data.part(at / 4, divide_up(bytes, 4));
  }

  void move_lanes() {
    u32 at = 0;
    while (op_.bytes - at >= 4) {
      const u32 bytes = 4 * std::min({(op_.bytes - at) / 4, op_.max_dwords, 4U});
      transfer(Piece{bytes}, data_at(at, bytes), at);
      at += bytes;
    }
    move_tail(at);
  }

  void move_tail(u32 at) {
    const u32 bytes = op_.bytes - at;
    if (bytes == 0) return;
    const RegisterValue data = data_at(at, bytes);
    if (bytes < 3) {
      transfer(Piece{bytes}, data, at);
      return;
    }
    if (!loads()) {
      transfer(Piece{2}, data, at);
      transfer(Piece{1, true}, data, at + 2);
      return;
    }
    const Storage storage = data.per_lane() ? Storage::vector : Storage::scalar;
    const RegisterValue low = code_.out().temporary(storage);
    const RegisterValue high = code_.out().temporary(storage);
    transfer(Piece{2}, low, at);
    transfer(Piece{1}, high, at + 2);
    if (data.per_lane()) {
      code_.emit("v_lshl_or_b32", {data}, {high, 16, low});
      return;
    }
    code_.emit("s_pack_ll_b32_b16", {data}, {low, high});
  }

  void move_high_half() {
    const RegisterValue data = op_.data.part(0);
    const Piece piece{op_.bytes, true};
    const Target& target = code_.target();
    if (!loads() || !target.has("sramecc") || target.options().sramecc == Setting::off) {
      transfer(piece, data, 0);
      return;
    }
    // With error correction on, a load writes the whole register.
    const RegisterValue loaded = code_.out().temporary(Storage::vector);
    transfer(piece, loaded, 0);
    code_.emit("v_bfi_b32", {data}, {0xffff, data, loaded});
  }

  u32 widest_scalar_piece(u32 at) const {
    const u32 place = op_.data.first + at / 4;
    const u32 most = std::min((op_.bytes - at) / 4, op_.max_dwords);
    for (const u32 dwords : {16U, 8U, 4U, 3U, 2U}) {
      if (dwords <= most && place % std::min(std::bit_ceil(dwords), 4U) == 0 &&
          code_.has(scalar_row(dwords)))
        return dwords;
    }
    return 1;
  }

  std::string scalar_row(u32 dwords) const {
    if (loads()) return row_name(op_.kind, op_.direction, {4 * dwords});
    return dwords == 1 ? "s_store_dword" : fmt::format("s_store_dwordx{}", dwords);
  }

  void move_scalars() {
    if (!loads()) code_.lowering().require("scalar_stores", "a scalar store");
    if (op_.bytes % 4 != 0 && !loads())
      throw Error(fmt::format("a scalar store moves whole dwords, not {} bytes", op_.bytes));
    if (op_.bytes % 4 != 0)
      code_.lowering().require("scalar_subword_loads",
                               fmt::format("a scalar load of {} bytes", op_.bytes));
    if (const u32 unit = std::min(std::bit_floor(op_.bytes), 4U); offset_ % unit != 0)
      throw Error(
          fmt::format("a scalar access of {} bytes needs an offset that is a multiple of "
                      "{}, not {}",
                      op_.bytes, unit, offset_));
    u32 at = 0;
    while (op_.bytes - at >= 4) {
      const u32 dwords = widest_scalar_piece(at);
      transfer(scalar_row(dwords), data_at(at, 4 * dwords), at);
      at += 4 * dwords;
    }
    move_tail(at);
    // The scalar cache keeps what is stored until it is told to write it back.
    if (!loads()) code_.emit("s_dcache_wb");
  }

  /// A lane's slot in LDS is a dword, or four for the pieces of 12 and 16 bytes.
  void move_to_local() {
    code_.lowering().require("buffer_to_lds_bytes", "a buffer load straight to LDS");
    const u32 widest = std::min(static_cast<u32>(code_.target().capability("buffer_to_lds_bytes")),
                                4 * op_.max_dwords);
    const auto m0 = RegisterValue::in_register(Storage::scalar, sreg::m0);
    u32 slots = 0;
    for (u32 at = 0; at < op_.bytes;) {
      constexpr std::array<u32, 5> sizes{16, 12, 4, 2, 1};
      const u32 most = std::min(op_.bytes - at, widest);
      const u32 bytes = *std::ranges::find_if(sizes, [&](u32 size) { return size <= most; });
      if (op_.data.is_number()) {
        code_.copy(m0, RegisterValue::literal(op_.data.bits + slots));
      } else {
        code_.emit("s_add_co_u32", {m0}, {op_.data, slots});
      }
      // The offset field would move the LDS address too.
      if (offset_ + at != 0) advance_address(offset_ + at);
      Instruction load = code_.make(row_name(op_.kind, Direction::load, {bytes}));
      load.modifiers.set(Modifier::lds, 1);
      address(load, at);
      code_.emit(load);
      at += bytes;
      slots += op_.lanes * (bytes > 4 ? 16 : 4);
    }
  }

  void transpose() {
    const u32 bits = bits_of(op_.data.type);
    const TransposeLoad& load = code_.lowering().transpose_load(bits);
    const auto [bytes, padded_bytes] = load.width;
    if (op_.bytes % bytes != 0)
      throw Error(
          fmt::format("a transposing load of {}-bit elements gives a lane a multiple of {} "
                      "bytes on {}, not {}",
                      bits, bytes, code_.target().name(), op_.bytes));
    const u32 alignment = 1U << std::countr_zero(padded_bytes);
    if (offset_ % alignment != 0)
      throw Error(
          fmt::format("a transposing load of {}-bit elements needs an address that is a "
                      "multiple of {}; the offset is {}",
                      bits, alignment, offset_));
    for (u32 piece = 0; piece < op_.bytes / bytes; ++piece)
      transfer(load.name, data_at(piece * bytes, bytes), piece * padded_bytes);
  }

  void move_tensor() {
    code_.lowering().require("tensor_data_mover", "a tensor load or store");
    Instruction move = code_.make(loads() ? "tensor_load_to_lds" : "tensor_store_from_lds", {},
                                  {base_.part(0, 4), base_.part(4, 8)});
    if (base_.dwords() > 12) {
      move.src[2] = base_.part(12, 4).operand();
      move.src[3] = base_.part(16, 4).operand();
    }
    code_.emit(move);
  }

  Sequence code_;
  const MemoryOp& op_;
  RegisterValue base_;
  RegisterValue index_;
  i64 offset_;  ///< What is left to add to those two.
  bool index_is_zero_ = false;
};

}  // namespace

void GpuLowering::access(Emitter& out, const MemoryOp& op) const { Access(*this, out, op).run(); }

}  // namespace rasm::amdgpu
