// Loads and stores: checks them, and takes an address apart into what an instruction adds itself.

#include <fmt/core.h>

#include "builder/arithmetic.hpp"

namespace rasm {
namespace {

using builder::KernelDraft;

bool is_local(MemoryKind kind) {
  return kind == MemoryKind::local || kind == MemoryKind::transposed;
}

/// Undoes the additions that made `op.base`, while the instruction has a place for their terms.
void take_apart(const KernelDraft& kernel, MemoryOp& op) {
  while (const builder::Origin* sum = kernel.origin(op.base)) {
    const RegisterValue& term = sum->right;
    if (sum->operation != Operation::add) return;
    if (term.is_number()) {
      op.offset = static_cast<i64>(op.offset +
                                   static_cast<u64>(sign_extend(term.bits, bits_of(term.type))));
    } else if (term.per_lane() && term.dwords() == 1 && !op.index.present() &&
               !sum->left.per_lane()) {
      op.index = term;
    } else {
      return;
    }
    op.base = sum->left;
  }
}

void check_base(const KernelDraft& kernel, MemoryKind kind, const RegisterValue& base) {
  const auto demand = [&](bool met, std::string_view what) {
    if (!met) throw Error(fmt::format("{} is not {}", kernel.describe(base), what));
  };
  if (is_local(kind)) {
    demand(base.bytes() == 4 && is_integer(base.type), "an LDS address, of one dword");
    return;
  }
  if (kind == MemoryKind::buffer || kind == MemoryKind::buffer_to_local) {
    demand(base.dwords() == 4 && !base.per_lane(), "a buffer descriptor, of four scalar dwords");
    return;
  }
  demand(base.dwords() == 2 && is_integer(base.type), "a pointer, of two dwords");
  demand(kind != MemoryKind::scalar || !base.per_lane(),
         "the same in every lane, as a scalar access needs");
}

MemoryOp addressed(KernelDraft& kernel, MemoryKind kind, Direction direction,
                   const Address& address) {
  if (kind == MemoryKind::tensor)
    throw Error("a tensor is moved by load_tensor() or store_tensor()");
  check_base(kernel, kind, kernel.own(address.base));
  const bool by_pointer = kind == MemoryKind::global || kind == MemoryKind::scalar;
  Value base = by_pointer ? address.base.as(Type::pointer) : address.base;
  MemoryOp op{.kind = kind, .direction = direction, .offset = address.offset};
  if (address.index.raw().present()) {
    const RegisterValue& index = kernel.own(address.index);
    if (!is_integer(index.type) || index.count != 1 ||
        (!by_pointer && index.dwords() != 1 && !index.is_number()))
      throw Error(
          fmt::format("{} cannot be an offset, which is one integer", kernel.describe(index)));
    if (index.is_number()) {
      op.offset = static_cast<i64>(op.offset + static_cast<u64>(index.number()));
    } else if (by_pointer && index.type != Type::u32) {
      base = base + address.index;
    } else {
      op.index = address.index.to(Type::u32).raw();
    }
  }
  op.base = base.raw();
  if (by_pointer || is_local(kind)) take_apart(kernel, op);
  if (!by_pointer && (op.offset < -(i64{1} << 32) || op.offset >= i64{1} << 32))
    throw Error(
        fmt::format("the offset {} is past the 32 bits of an LDS or buffer address", op.offset));
  if (kind == MemoryKind::scalar && op.index.per_lane())
    throw Error(fmt::format("{} is not the same in every lane, as a scalar access needs",
                            kernel.describe(op.index)));
  return op;
}

void transfer(KernelDraft& kernel, MemoryOp op, const RegisterValue& data, Portion portion) {
  if (op.kind == MemoryKind::buffer_to_local ||
      (op.kind == MemoryKind::transposed && op.direction == Direction::store))
    throw Error("this kind of access does not move a value that way");
  op.data = data;
  op.high = portion.high;
  op.bytes = portion.bytes != 0 ? portion.bytes : data.bytes();
  if (portion.high && portion.bytes == 0) op.bytes = std::min(op.bytes, 2U);
  if (op.bytes > 4 * data.dwords())
    throw Error(fmt::format("{} holds {} bytes, not {}", kernel.describe(data), 4 * data.dwords(),
                            op.bytes));
  if (op.high &&
      (op.bytes > 2 || op.kind == MemoryKind::scalar || op.kind == MemoryKind::transposed))
    throw Error("the high half is for vector accesses of one or two bytes");
  const bool scalar = op.kind == MemoryKind::scalar;
  if (op.direction == Direction::store && !data.per_lane() && (!scalar || data.is_number()))
    op.data = kernel.copy_to(scalar ? Storage::scalar : Storage::vector,
                             data.part(0, divide_up(op.bytes, 4)));
  if (op.data.per_lane() == scalar)
    throw Error(fmt::format("this access needs {} registers, and {} is not in them",
                            scalar ? "scalar" : "vector", kernel.describe(data)));
  kernel.access(op);
}

void move_tensor(KernelDraft& kernel, Direction direction, const Value& descriptor) {
  const RegisterValue& groups = kernel.own(descriptor);
  const TensorFields fields = kernel.lowering().tensor_fields();
  if (groups.per_lane() ||
      (groups.dwords() != fields.short_dwords && groups.dwords() != fields.defaults.size()))
    throw Error(fmt::format(
        "{} is not a tensor descriptor: that is two groups in {} scalar dwords, or four in {}",
        kernel.describe(groups), fields.short_dwords, fields.defaults.size()));
  kernel.access({.kind = MemoryKind::tensor, .direction = direction, .base = groups});
}

}  // namespace

Value KernelBuilder::load(MemoryKind kind, const Address& from, Type type, u32 count) {
  if (is_condition(type)) throw Error("a condition cannot be loaded; load a number and compare it");
  const MemoryOp op = addressed(*kernel_, kind, Direction::load, from);
  const RegisterValue data = kernel_->new_value(
      kind == MemoryKind::scalar ? Storage::scalar : Storage::vector, type, count);
  transfer(*kernel_, op, data, {});
  return kernel_->wrap(data);
}

Value KernelBuilder::load(MemoryKind kind, const Address& from, u32 bytes) {
  return bytes % 4 == 0 ? load(kind, from, Type::u32, bytes / 4)
                        : load(kind, from, Type::u8, bytes);
}

void KernelBuilder::load(MemoryKind kind, const Address& from, const Variable& into,
                         Portion portion) {
  kernel_->require_variable(kernel_->own(into));
  transfer(*kernel_, addressed(*kernel_, kind, Direction::load, from), into.raw(), portion);
}

void KernelBuilder::store(MemoryKind kind, const Address& to, const Value& data, Portion portion) {
  transfer(*kernel_, addressed(*kernel_, kind, Direction::store, to), kernel_->own(data), portion);
}

Value KernelBuilder::load_and_pack(MemoryKind kind, const Address& low, const Address& high,
                                   Type type) {
  if (bits_of(type) != 16)
    throw Error(fmt::format("load_and_pack() takes 16-bit elements, not {}", name_of(type)));
  const RegisterValue pair = load(kind, low, type).raw().as(type, 2);
  transfer(*kernel_, addressed(*kernel_, kind, Direction::load, high), pair,
           {.bytes = 2, .high = true});
  return kernel_->wrap(pair);
}

TransposeWidth KernelBuilder::transpose_width(Type element) const {
  return kernel_->lowering().transpose_width(bits_of(element));
}

Value KernelBuilder::load_transposed(const Address& from, Type element, u32 count) {
  if (count == 0) count = transpose_width(element).bytes * 8 / bits_of(element);
  return load(MemoryKind::transposed, from, element, count);
}

void KernelBuilder::load_buffer_to_local(const Address& from, const Value& local, u32 bytes) {
  MemoryOp op = addressed(*kernel_, MemoryKind::buffer_to_local, Direction::load, from);
  op.data = kernel_->own(local);
  op.bytes = bytes;
  if (op.data.per_lane() || op.data.bytes() != 4)
    throw Error(fmt::format("{} is not an LDS address that the whole wave shares",
                            kernel_->describe(op.data)));
  if (const i64 limit = target().capability("lds_bytes"); bytes == 0 || bytes > limit)
    throw Error(fmt::format("a load to LDS moves from 1 to {} bytes, not {}", limit, bytes));
  kernel_->access(op);
}

void KernelBuilder::load_tensor(const Value& descriptor) {
  move_tensor(*kernel_, Direction::load, descriptor);
}

void KernelBuilder::store_tensor(const Value& descriptor) {
  move_tensor(*kernel_, Direction::store, descriptor);
}

void KernelBuilder::barrier() {
  builder::Program& program = kernel_->edit();
  program.group(KernelDraft::Group::effect, [&] { program.lowering().barrier(program); });
}

}  // namespace rasm
