#include "rasm/emulator/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace rasm {
namespace {

using Kind = Argument::Kind;

constexpr u64 largest_offset = u64{16} << 20;

std::vector<const KernelArgument*> explicit_parameters(const Kernel& kernel) {
  std::vector<const KernelArgument*> parameters;
  if (!kernel.metadata) return parameters;
  for (const KernelArgument& parameter : kernel.metadata->arguments)
    if (!parameter.hidden()) parameters.push_back(&parameter);
  return parameters;
}

/// Hand-written kernels often list no arguments, and take some all the same.
bool has_signature(const Kernel& kernel) {
  return kernel.metadata &&
         (!kernel.metadata->arguments.empty() ||
          (kernel.metadata->kernarg_bytes == 0 && kernel.descriptor.kernarg_bytes == 0));
}

std::string type_of(const KernelArgument& parameter) {
  if (parameter.value_kind == "dynamic_shared_pointer") return "local pointer";
  if (!parameter.type_name.empty()) return parameter.type_name;
  return parameter.value_kind == "global_buffer" ? "pointer"
                                                 : fmt::format("{} bytes", parameter.size);
}

std::string type_of(const Argument& argument) {
  if (argument.kind == Kind::number) return std::string(argument.type->name);
  if (argument.kind == Kind::bytes) return fmt::format("{} bytes", argument.value.size());
  return argument.kind == Kind::pointer ? "a buffer" : "local memory";
}

bool suits(const Argument& argument, const KernelArgument& parameter) {
  if (argument.value.size() != parameter.size) return false;
  const bool is_pointer = parameter.value_kind == "global_buffer";
  if (argument.kind == Kind::bytes) return true;
  if (argument.kind == Kind::pointer) return is_pointer;
  if (argument.kind == Kind::local) return parameter.value_kind == "dynamic_shared_pointer";

  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, parameter.type_name) != 0;
  };
  if (argument.type->kind != ElementType::Kind::floating)
    return !among({"half", "float", "double", "f16", "bf16", "f32", "f64"});
  return !is_pointer && !among({"short", "ushort", "int", "uint", "long", "ulong", "i16", "u16",
                                "i32", "u32", "i64", "u64"});
}

/// Finds each argument's place in the block.
class Placer {
 public:
  Placer(const Kernel& kernel, std::span<const Argument> arguments)
      : kernel_(&kernel),
        arguments_(arguments),
        parameters_(explicit_parameters(kernel)),
        matches_(arguments.size()),
        offsets_(arguments.size()) {
    for (std::size_t at = 0; at < arguments.size(); ++at)
      if (!arguments[at].name.empty()) matches_[at] = named(arguments[at].name);
    if (has_signature(kernel)) match_in_order();
    u64 end = 0;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      offsets_[at] = place(at, end);
      end = offsets_[at] + arguments[at].value.size();
    }
    check_overlaps();
  }

  const std::vector<u32>& offsets() const { return offsets_; }
  const KernelArgument* match(std::size_t at) const { return matches_[at]; }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    const Diagnostic note{.severity = Severity::note,
                          .message = "the kernel is " + signature(*kernel_)};
    throw Error(Diagnostic{.message = message, .notes = {note}});
  }

  const KernelArgument* named(std::string_view name) const {
    const auto found = std::ranges::find(parameters_, name, &KernelArgument::name);
    if (found == parameters_.end())
      refuse(fmt::format("{} has no argument named '{}'", kernel_->name, name));
    return *found;
  }

  void match_in_order() {
    const auto at_offset =
        std::ranges::count_if(arguments_, [](const Argument& a) { return a.offset.has_value(); });
    const std::size_t given = arguments_.size() - at_offset;
    // With offsets the block is the user's to lay out, and what is left out is zero.
    if (given > parameters_.size() || (given < parameters_.size() && at_offset == 0)) {
      refuse(fmt::format("{} takes {} argument{}, not {}", kernel_->name, parameters_.size(),
                         parameters_.size() == 1 ? "" : "s", given));
    }
    auto next = parameters_.begin();
    for (std::size_t at = 0; at < arguments_.size(); ++at) {
      if (arguments_[at].offset || matches_[at] != nullptr) continue;
      while (std::ranges::count(matches_, *next) != 0) ++next;
      matches_[at] = *next;
    }
  }

  u32 place(std::size_t at, u64 end_of_last) const {
    const Argument& argument = arguments_[at];
    const u64 size = argument.value.size();
    u64 offset = argument.offset.value_or(
        align_up(end_of_last, std::clamp<u64>(std::bit_floor(size), 1, 8)));
    if (const KernelArgument* parameter = matches_[at]) {
      if (!suits(argument, *parameter)) {
        const auto position = std::ranges::find(parameters_, parameter) - parameters_.begin();
        refuse(fmt::format("argument {} of {} is {}, but was given {}", position + 1, kernel_->name,
                           type_of(*parameter), type_of(argument)));
      }
      offset = parameter->offset;
    } else if (const u32 room = kernel_->descriptor.kernarg_bytes;
               !argument.offset && room != 0 && offset + size > room) {
      refuse(fmt::format("argument {} does not fit in the {} bytes that {} takes", at + 1, room,
                         kernel_->name));
    }
    if (offset + size > largest_offset) refuse("the argument block is past the limit of 16 MiB");
    return offset;
  }

  void check_overlaps() const {
    for (std::size_t a = 0; a < arguments_.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (offsets_[a] < offsets_[b] + arguments_[b].value.size() &&
            offsets_[b] < offsets_[a] + arguments_[a].value.size())
          refuse(fmt::format("two arguments are given for offset {:#x}",
                             std::max(offsets_[a], offsets_[b])));
      }
    }
  }

  const Kernel* kernel_;
  std::span<const Argument> arguments_;
  std::vector<const KernelArgument*> parameters_;
  std::vector<const KernelArgument*> matches_;
  std::vector<u32> offsets_;
};

/// Gives the LDS address of `bytes` more of dynamic LDS.
u32 reserve_lds(Launch& launch, const Kernel& kernel, u32 bytes, const KernelArgument* parameter) {
  const u64 fixed = kernel.descriptor.group_segment_bytes;
  const u32 alignment = std::max(parameter != nullptr ? parameter->pointee_alignment : 0, 16U);
  const u64 address = align_up(fixed + launch.dynamic_lds, alignment);
  launch.dynamic_lds = std::min<u64>(address + bytes - fixed, ~0U);
  return address;
}

}  // namespace

Argument Argument::number(const ElementType& type, u64 bits) {
  Argument argument = of(bits);
  argument.kind = Kind::number;
  argument.type = &type;
  argument.value.resize(type.bytes);
  return argument;
}

Argument Argument::pointer(u64 address) {
  return {.kind = Kind::pointer, .value = of(address).value};
}

Argument Argument::local(u32 bytes) { return {.kind = Kind::local, .value = of(bytes).value}; }

std::string signature(const Kernel& kernel) {
  if (!has_signature(kernel)) return kernel.name + "(...), whose metadata lists no arguments";
  std::vector<std::string> parameters;
  for (const KernelArgument* parameter : explicit_parameters(kernel))
    parameters.push_back(type_of(*parameter) +
                         (parameter->name.empty() ? "" : " " + parameter->name));
  return fmt::format("{}({})", kernel.name, fmt::join(parameters, ", "));
}

std::vector<u32> set_arguments(Launch& launch, const Kernel& kernel,
                               std::span<const Argument> arguments) {
  const Placer placer(kernel, arguments);
  launch.arguments.clear();
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    Bytes value = arguments[at].value;
    if (arguments[at].kind == Kind::local) {
      u32 bytes = 0;
      std::memcpy(&bytes, value.data(), sizeof bytes);
      value = Argument::of(reserve_lds(launch, kernel, bytes, placer.match(at))).value;
    }
    const u32 offset = placer.offsets()[at];
    launch.arguments.resize(std::max(launch.arguments.size(), offset + value.size()));
    std::ranges::copy(value, launch.arguments.begin() + offset);
  }
  return placer.offsets();
}

}  // namespace rasm
