#include "rasm/amdgpu/operations.hpp"

#include <fmt/core.h>

#include "rasm/amdgpu/instruction_set.hpp"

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

std::string_view OperationSet::operation(Opcode opcode) const {
  return instructions_->text(instructions_->row(opcode).operation);
}

const OperationSet::Meaning& OperationSet::find(std::string_view row) const {
  static const Meaning none;
  const auto found = meanings_.find(row);
  return found == meanings_.end() ? none : found->second;
}

bool OperationSet::implements(Opcode opcode) const {
  return find(operation(opcode)).bind != nullptr;
}

std::string_view OperationSet::refusal(Opcode opcode) const {
  return find(operation(opcode)).refusal;
}

void OperationSet::bind(Binding& binding) const {
  bind(binding, operation(binding.instruction.opcode));
}

void OperationSet::bind(Binding& binding, std::string_view row) const {
  const Meaning& meaning = find(row);
  if (!meaning.bind) {
    const std::string_view mnemonic = instructions_->spelling(binding.instruction.opcode);
    throw Error(meaning.refusal.empty()
                    ? fmt::format("{} is not implemented in the emulator", mnemonic)
                    : fmt::format("{} cannot run: {}", mnemonic, meaning.refusal));
  }
  meaning.bind(binding);
}

}  // namespace rasm::amdgpu
