// What a launch supplies to a kernel: arguments, ids and LDS. Only what is read is loaded.

#include <fmt/core.h>

#include <algorithm>

#include "builder/kernel_draft.hpp"

namespace rasm::builder {
namespace {

// Where the runtime puts a launch's sizes, counted from the first hidden argument.
constexpr u32 block_counts = 0;
constexpr u32 group_sizes = 12;
constexpr u32 hidden_alignment = 8;
constexpr u32 largest_arguments = 1 << 16;

enum Computed : u64 { global_id_key = 1, wave_id_key, argument_key };

std::string with_axis(std::string_view stem, u32 axis) {
  if (axis > 2) throw Error(fmt::format("an axis is 0, 1 or 2, not {}", axis));
  return fmt::format("{}_{}", stem, "xyz"[axis]);
}

/// The dwords that hold an argument.
u32 dwords_of(const KernelArgument& argument) {
  return divide_up(argument.offset % 4 + argument.size, 4);
}

}  // namespace

Value KernelDraft::add_argument(KernelArgument about, Type type, u32 count) {
  if (is_condition(type) || count == 0 || count * u64{bits_of(type)} > 512)
    throw Error(
        fmt::format("argument '{}' must be numbers of at most 64 bytes in all", about.name));
  about.size = divide_up(count * bits_of(type), 8);
  if (!about.hidden()) {
    if (std::ranges::any_of(arguments_,
                            [&](const Argument& old) { return old.about.name == about.name; }))
      throw Error(fmt::format("there are two arguments named '{}'", about.name));
    about.offset = align_up(argument_bytes_, std::min(std::bit_ceil(about.size), 16U));
    if (about.offset + about.size > largest_arguments)
      throw Error(fmt::format("argument '{}' is past the limit of {} bytes", about.name,
                              largest_arguments));
    argument_bytes_ = about.offset + about.size;
  }
  const RegisterValue loaded = edit().entry_value(Storage::scalar, Type::u32, dwords_of(about));
  program_.set_name(loaded, about.hidden() ? about.value_kind : about.name);
  Value value = wrap(loaded);
  if (bits_of(type) * count < 32)
    program_.hoist([&] {
      value = extract_bits(value.as(is_signed(type) ? Type::i32 : Type::u32), about.offset % 4 * 8,
                           about.size * 8)
                  .named(about.name);
    });
  (about.hidden() ? hidden_ : arguments_).push_back({std::move(about), loaded});
  return wrap(value.raw().as(type, count));
}

Value KernelDraft::hidden_argument(std::string_view kind, u32 offset, Type type) {
  return once({argument_key, offset}, [&] {
    return add_argument({.offset = offset, .value_kind = std::string(kind)}, type, 1)
        .as(Type::u32, 1);
  });
}

Value KernelDraft::add_lds(std::string_view name, u64 bytes, u32 alignment) {
  edit();
  if (!std::has_single_bit(alignment))
    throw Error(
        fmt::format("the alignment of %{} must be a power of two, not {}", name, alignment));
  const u64 start = align_up(u64{lds_bytes_}, alignment);
  const auto limit = static_cast<u64>(target().capability("lds_bytes"));
  if (bytes > limit || start + bytes > limit)
    throw Error(fmt::format(
        "out of LDS: no room for %{}, which takes {} bytes after {}; the limit is {} on {}", name,
        bytes, start, limit, target().name()));
  lds_bytes_ = static_cast<u32>(start + bytes);
  lds_names_.emplace_back(name);
  return wrap(
      {.storage = Storage::lds, .index = static_cast<u32>(lds_names_.size() - 1), .bits = start});
}

Value KernelDraft::entry_value(RegisterValue& slot, Storage storage, std::string_view name) {
  if (!slot.present()) {
    slot = edit().entry_value(storage, Type::u32);
    program_.set_name(slot, name);
  }
  return wrap(slot);
}

Value KernelDraft::local_id(u32 axis) {
  const std::string name = with_axis("local_id", axis);
  return entry_value(inputs_.local_id[axis], Storage::vector, name);
}

Value KernelDraft::group_id(u32 axis) {
  const std::string name = with_axis("group_id", axis);
  return entry_value(inputs_.group_id[axis], Storage::scalar, name);
}

Value KernelDraft::lane_id() { return entry_value(inputs_.lane_id, Storage::vector, "lane_id"); }

Value KernelDraft::group_size(u32 axis) {
  const std::string kind = with_axis("hidden_group_size", axis);
  if (options_.block) return wrap(RegisterValue::literal((*options_.block)[axis]));
  return hidden_argument(kind, group_sizes + 2 * axis, Type::u16);
}

Value KernelDraft::group_count(u32 axis) {
  return hidden_argument(with_axis("hidden_block_count", axis), block_counts + 4 * axis, Type::u32);
}

Value KernelDraft::global_id(u32 axis) {
  const std::string name = with_axis("global_id", axis);
  return once({global_id_key, axis},
              [&] { return (group_id(axis) * group_size(axis) + local_id(axis)).named(name); });
}

Value KernelDraft::wave_id() {
  return once({wave_id_key}, [&] {
    Value flat = 0U;
    for (u32 axis = 3; axis-- > 0;)
      if (inputs_.block[axis] != 1 || axis == 0) flat = flat * group_size(axis) + local_id(axis);
    return (uniform(flat) / target().wave_size()).named("wave_id");
  });
}

bool KernelDraft::is_read(const RegisterValue& value) const {
  return value.present() && program_.values()[value.index].reads != 0;
}

/// Neighbours share a load. The allocator leaves each where that puts it.
void KernelDraft::load_arguments(const RegisterValue& pointer) {
  std::vector<Argument> wanted = arguments_;
  std::erase_if(wanted, [&](const Argument& argument) { return !is_read(argument.value); });
  const auto first_dword = [](const Argument& argument) { return argument.about.offset / 4; };
  for (auto first = wanted.begin(); first != wanted.end();) {
    const u32 start = first_dword(*first);
    u32 end = start + dwords_of(first->about);
    auto last = first + 1;
    for (; last != wanted.end() && first_dword(*last) <= end && first_dword(*last) < start + 12;
         ++last)
      end = first_dword(*last) + dwords_of(last->about);
    const u32 skew =
        start % 2 == 1 && end - start > 1 ? 1 : 0;  // Keeps pointers in even registers.
    const RegisterValue loaded = program_.temporary(Storage::scalar, Type::u32, skew + end - start);
    program_.set_name(loaded, "arguments");
    program_.group(Group::memory, [&] {
      lowering().access(program_, {.kind = MemoryKind::scalar,
                                   .data = loaded.part(skew, end - start),
                                   .base = pointer,
                                   .offset = 4 * start,
                                   .bytes = 4 * (end - start)});
    });
    for (; first != last; ++first)
      lowering().copy(program_, first->value,
                      loaded.part(skew + first_dword(*first) - start, first->value.count));
  }
}

void KernelDraft::emit_entry(FinishedKernel& result) {
  std::erase_if(hidden_, [&](const Argument& argument) { return !is_read(argument.value); });
  std::ranges::sort(hidden_, {}, [](const Argument& argument) { return argument.about.offset; });
  const u32 first_hidden = align_up(argument_bytes_, hidden_alignment);
  for (Argument& argument : hidden_) {
    argument.about.offset += first_hidden;
    argument_bytes_ = argument.about.offset + argument.about.size;
    arguments_.push_back(argument);
  }
  result.metadata.kernarg_alignment = 8;
  for (const Argument& argument : arguments_) {
    result.metadata.arguments.push_back(argument.about);
    if (argument.about.size > 8) result.metadata.kernarg_alignment = 16;
    inputs_.arguments |= is_read(argument.value);
  }
  result.descriptor.kernarg_bytes = align_up(argument_bytes_, 4);
  result.descriptor.group_segment_bytes = lds_bytes_;

  const auto drop_unread = [&](RegisterValue& input) {
    if (!is_read(input)) input = {};
  };
  std::ranges::for_each(inputs_.local_id, drop_unread);
  std::ranges::for_each(inputs_.group_id, drop_unread);
  drop_unread(inputs_.lane_id);
  program_.prepend([&] { load_arguments(lowering().enter(program_, inputs_, result.descriptor)); });
}

}  // namespace rasm::builder
