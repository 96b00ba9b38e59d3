#include "builder/kernel_draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "builder/allocator.hpp"

namespace rasm::builder {
namespace {

void check_options(const Target& target, const KernelOptions& options) {
  const std::array widths{options.load_global_width, options.store_global_width,
                          options.load_local_width,  options.store_local_width,
                          options.load_buffer_width, options.store_buffer_width,
                          options.load_scalar_width, options.store_scalar_width};
  if (std::ranges::count(widths, 0U) != 0) throw Error("an access's width is at least 1 dword");
  if (!options.block) return;
  const Dim3& block = *options.block;
  const auto limit = static_cast<u64>(target.capability("max_workgroup_size"));
  if (std::ranges::max(block) > limit || volume(block) > limit || volume(block) == 0)
    throw Error(fmt::format("a workgroup has from 1 to {} work-items on {}, not {}x{}x{}", limit,
                            target.name(), block[0], block[1], block[2]));
}

bool is_symbol(std::string_view name) {
  const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '.' || c == '$';
  });
}

u32 width_for(const KernelOptions& options, const MemoryOp& op) {
  const bool loads = op.direction == Direction::load;
  switch (op.kind) {
    case MemoryKind::scalar:
      return loads ? options.load_scalar_width : options.store_scalar_width;
    case MemoryKind::global:
      return loads ? options.load_global_width : options.store_global_width;
    case MemoryKind::local:
      return loads ? options.load_local_width : options.store_local_width;
    default:
      return loads ? options.load_buffer_width : options.store_buffer_width;
  }
}

/// The codec knows a value only as `%NUMBER.DWORD`.
std::string with_names(const Program& program, std::string_view message) {
  std::string text;
  for (std::size_t at = 0; (at = message.find('%')) != std::string_view::npos;) {
    const std::size_t end =
        std::min(message.find_first_not_of("0123456789.", at + 1), message.size());
    u32 value = nothing;
    std::from_chars(message.data() + at + 1, message.data() + end, value);
    text.append(message.substr(0, at));
    text.append(value < program.values().size() ? program.describe(value)
                                                : message.substr(at, end - at));
    message.remove_prefix(end);
  }
  return text.append(message);
}

}  // namespace

KernelDraft::KernelDraft(const Target& target, std::string name, const KernelOptions& options)
    : program_(target), name_(std::move(name)), options_(options) {
  if (!is_symbol(name_))
    throw Error(fmt::format("'{}' cannot name a kernel; use letters, digits and '_'", name_));
  check_options(target, options);
  inputs_.block = options.block.value_or(Dim3{});
}

Program& KernelDraft::edit() {
  if (ended_) throw Error(fmt::format("kernel '{}' has ended, and cannot be added to", name_));
  return program_;
}

const RegisterValue& KernelDraft::own(const Value& value) const {
  if (!value.raw().present()) throw Error("an empty Value is used as an operand");
  if (value.kernel() != nullptr && value.kernel() != this)
    throw Error(
        fmt::format("kernel '{}' is given a value of kernel '{}'", name_, value.kernel()->name_));
  return value.raw();
}

std::string KernelDraft::describe(const RegisterValue& value) const {
  if (value.storage == Storage::lds) return fmt::format("%{}", lds_names_[value.index]);
  if (value.is_number()) return fmt::format("the number {:#x}", value.bits);
  return value.placed ? "a hardware register" : program_.describe(value.index);
}

Operand KernelDraft::operand(const RegisterValue& value) const {
  if (value.dwords() <= 32) return value.operand();
  throw Error(
      fmt::format("no instruction takes all {} dwords of {}", value.dwords(), describe(value)));
}

bool KernelDraft::is_variable(const RegisterValue& value) const {
  return value.is_register() &&
         (value.placed || program_.values()[value.index].kind == VirtualRegister::Kind::variable);
}

void KernelDraft::require_variable(const RegisterValue& value) const {
  if (!is_variable(value))
    throw Error(fmt::format("{} cannot be written, since it is not a variable", describe(value)));
}

RegisterValue KernelDraft::new_value(Storage storage, Type type, u64 count) {
  if (storage < Storage::scalar) throw Error("a variable is scalar, vector or accumulator");
  if (count == 0) throw Error("a value has at least one element");
  // Small values are left to the allocator, which can say more.
  if (const u64 dwords = divide_up(count * bits_of(type), 32);
      dwords > 32 || storage == Storage::accumulator) {
    constexpr std::array<std::string_view, 3> capabilities{"sgprs", "vgprs", "agprs"};
    const std::string_view capability =
        capabilities[static_cast<u8>(storage) - static_cast<u8>(Storage::scalar)];
    const auto limit = static_cast<u64>(target().capability(capability));
    if (dwords > limit)
      throw Error(
          fmt::format("a value of {} {} registers is past the limit of {} on {} (capability '{}')",
                      dwords, name_of_file(storage), limit, target().name(), capability));
  }
  return edit().temporary(storage, type, static_cast<u32>(count));
}

RegisterValue KernelDraft::new_variable(Storage storage, Type type, u64 count, u32 alignment) {
  if (alignment == 0 || alignment > 256)
    throw Error(fmt::format("registers are aligned to from 1 to 256, not {}", alignment));
  if (is_condition(type) && storage != Storage::scalar)
    throw Error("a condition is kept in scalar registers");
  const RegisterValue value = new_value(storage, type, type == Type::mask ? exec().count : count);
  program_.values().back().kind = VirtualRegister::Kind::variable;
  program_.values().back().alignment = static_cast<u16>(alignment);
  return value;
}

void KernelDraft::copy(const RegisterValue& to, const RegisterValue& from) {
  if (from.per_lane() && !to.per_lane())
    throw Error(
        fmt::format("{} is scalar, but {} has a value for each lane; uniform() or "
                    "v_readfirstlane_b32 takes the first lane's",
                    describe(to), describe(from)));
  edit().group(to.placed ? Group::control : Group::pure,
               [&] { lowering().copy(program_, to, from); });
}

RegisterValue KernelDraft::copy_to(Storage storage, const RegisterValue& from) {
  const RegisterValue result = new_value(storage, from.type, from.count);
  copy(result, from);
  return result;
}

RegisterValue KernelDraft::compute(Operation operation, Storage storage, Type type, u32 count,
                                   std::span<const RegisterValue> operands) {
  const RegisterValue result = edit().temporary(storage, type, count);
  program_.group(Group::pure, [&] { lowering().compute(program_, operation, result, operands); });
  return result;
}

void KernelDraft::remember(const RegisterValue& result, Operation operation,
                           const RegisterValue& left, const RegisterValue& right) {
  origin_of_.resize(result.index + 1, nothing);
  origin_of_.back() = static_cast<u32>(origins_.size());
  origins_.push_back({operation, left, right, program_.clock()});
}

const Origin* KernelDraft::origin(const RegisterValue& value) const {
  if (!value.is_register() || value.placed || value.index >= origin_of_.size() ||
      origin_of_[value.index] == nothing ||
      value.dwords() != program_.values()[value.index].dwords || !program_.in_scope(value))
    return nullptr;
  const Origin& found = origins_[origin_of_[value.index]];
  const bool holds = program_.unchanged_since(found.left, found.time) &&
                     program_.unchanged_since(found.right, found.time);
  return holds ? &found : nullptr;
}

void KernelDraft::native(const Instruction& instruction) {
  for (const Operand& result : instruction.dst)
    if (result.has(Operand::unplaced))
      require_variable({.storage = Storage::vector, .index = result.index});
  try {
    edit().group(Group::native, [&] { lowering().instruction(program_, instruction); });
  } catch (const Error& error) {
    throw Error(with_names(program_, error.diagnostics().front().message));
  }
}

void KernelDraft::access(MemoryOp op) {
  op.max_dwords = width_for(options_, op);
  op.lanes = options_.block ? static_cast<u32>(volume(*options_.block)) : target().wave_size();
  edit().group(Group::memory, [&] {
    if (op.direction == Direction::load ? options_.wait_after_load : options_.wait_after_store)
      program_.wait_after_accesses();
    lowering().access(program_, op);
  });
}

KernelDraft* kernel_of(std::span<const Value> values) {
  KernelDraft* kernel = nullptr;
  for (const Value& value : values) {
    if (!value.raw().present()) throw Error("an empty Value is used as an operand");
    if (kernel == nullptr) kernel = value.kernel();
    if (value.kernel() != kernel && value.kernel() != nullptr) kernel->own(value);
  }
  return kernel;
}

RegisterValue read_view(std::string_view& text, const RegisterValue& value, std::string_view name,
                        Scope& scope) {
  if (!text.starts_with('[')) return value;
  const std::string_view start = text;
  const auto read_index = [&] {
    text.remove_prefix(1);
    const Evaluated index = scope.expression(text, false);
    if (!index.known)
      throw SyntaxError("this index must be known where it is written", start.substr(0, 1));
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return index.value;
  };
  const i64 first = read_index();
  const i64 last = text.starts_with(':') ? read_index() : first;
  if (!text.starts_with(']')) throw SyntaxError("expected ']'", text.substr(0, 1));
  text.remove_prefix(1);
  if (first < 0 || last < first || last >= value.dwords())
    throw SyntaxError(fmt::format("%{} has dwords 0 to {}", name, value.dwords() - 1),
                      start.substr(0, start.size() - text.size()));
  return value.part(static_cast<u32>(first), static_cast<u32>(last - first + 1));
}

}  // namespace rasm::builder
