#include "rasm/amdgpu/operations.hpp"

#include <fmt/core.h>

#include "rasm/core/codec.hpp"

namespace rasm::amdgpu {
namespace {

void poll(Wave& wave, const i32& fuel) {
  wave.polled = true;
  wave.fuel -= fuel;
}

}  // namespace

void emit_poll(Binder& binder) {
  constexpr i32 jumps_worth = 128;
  binder.emit<poll>(jumps_worth);
}

void OperationSet::add(std::string_view row, Bind bind) {
  meanings_[std::string(row)] = {.bind = std::move(bind)};
}

void OperationSet::refuse(std::string_view row, std::string_view reason) {
  meanings_[std::string(row)] = {.refusal = reason};
}

bool OperationSet::implements(std::string_view row) const {
  const auto found = meanings_.find(row);
  return found != meanings_.end() && found->second.bind;
}

std::string_view OperationSet::refusal(std::string_view row) const {
  const auto found = meanings_.find(row);
  return found == meanings_.end() ? "" : found->second.refusal;
}

void OperationSet::bind(Binding& binding) const {
  const Codec& codec = binding.target.codec();
  const Opcode opcode = binding.instruction.opcode;
  const auto found = meanings_.find(codec.name(opcode));
  if (found == meanings_.end())
    throw Error(fmt::format("{} is not implemented in the emulator", codec.mnemonic(opcode)));
  if (!found->second.bind)
    throw Error(fmt::format("{} cannot run: {}", codec.mnemonic(opcode), found->second.refusal));
  found->second.bind(binding);
}

}  // namespace rasm::amdgpu
