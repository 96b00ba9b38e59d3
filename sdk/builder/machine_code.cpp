#include "builder/machine_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/core/codec.hpp"

namespace rasm::builder {
namespace {

constexpr u32 bank_size = 256;

template <class Visit>
void for_vector_operands(Instruction& instruction, const Visit& visit) {
  u32 slot = 0;
  for (const std::span<Operand> side : {std::span<Operand>(instruction.dst), {instruction.src}}) {
    for (Operand& operand : side) {
      if (operand.kind == OperandKind::vector) visit(operand, slot);
      ++slot;
    }
  }
}

void forget_banks(Instruction& instruction) {
  for_vector_operands(instruction, [](Operand& operand, u32) { operand.index %= bank_size; });
}

/// Turns steps into instructions. Every block starts and ends in the first bank.
class Selector {
 public:
  Selector(const Program& program, bool banked, MachineCode& code)
      : program_(program), codec_(program.target().codec()), banked_(banked), code_(code) {}

  void run() {
    const std::span<const Step> steps = program_.steps();
    code_.instructions.reserve(steps.size() + (banked_ ? steps.size() : 0));
    code_.steps.reserve(steps.size());
    std::vector<u32> positions(program_.label_count());
    for (; step_ < steps.size(); ++step_) {
      const Step& step = steps[step_];
      if (step.has(Step::is_label) || step.label != nothing) switch_to(0);
      if (step.has(Step::is_label)) positions[step.label] = position();
      if (step.is_instruction()) add(step);
    }
    for (Jump& jump : code_.jumps) jump.to = positions[jump.to];
  }

 private:
  u32 position() const { return static_cast<u32>(code_.instructions.size()); }

  void push(const Instruction& instruction) {
    code_.instructions.push_back(instruction);
    code_.steps.push_back(step_);
  }

  void switch_to(Banks banks) {
    if (banks != banks_)
      push(program_.lowering().switch_banks(std::exchange(banks_, banks), banks));
  }

  void add(const Step& step) {
    Instruction instruction = program_.instruction(step);
    if (step.has(Step::copy) && instruction.dst[0] == instruction.src[0]) return;
    if (banked_) {
      resolve_in_banks(instruction, step);
    } else {
      resolve(instruction, step);
    }
    if (step.label != nothing) code_.jumps.push_back({position(), step.label});
    push(instruction);
  }

  void resolve(Instruction& instruction, const Step& step) const {
    if (const std::optional<Violation> violation = codec_.resolve(instruction))
      throw LateError(violation->message, step.source);
  }

  void resolve_in_banks(Instruction& instruction, const Step& step) {
    std::array<u32, 8> numbers{};
    for_vector_operands(instruction,
                        [&](Operand& operand, u32 slot) { numbers[slot] = operand.index; });
    forget_banks(instruction);
    resolve(instruction, step);
    for_vector_operands(instruction,
                        [&](Operand& operand, u32 slot) { operand.index = numbers[slot]; });

    Effects effects;
    program_.target().scheduling().describe(instruction, 0, effects);
    Banks wanted = banks_;
    u32 chosen = 0;
    for (const RegisterUse& use : effects.registers()) {
      if (use.file != OperandKind::vector) continue;
      const u32 bank = use.index / bank_size;
      const u32 first_bit = 2 * use.bank_field;
      const bool settled = use.bank_field >= 4 || bit_field(chosen, use.bank_field, 1) != 0;
      if (settled && bank != bit_field<u32>(wanted, first_bit, 2))
        throw LateError(fmt::format("{} cannot reach v{} along with its other operands; lower "
                                    "max_vgprs to 256",
                                    codec_.mnemonic(instruction.opcode), use.index),
                        step.source);
      chosen |= 1U << use.bank_field;
      wanted = with_bit_field(wanted, first_bit, 2, bank);
    }
    switch_to(wanted);
    banks_ = effects.banks.value_or(banks_);
  }

  const Program& program_;
  const Codec& codec_;
  bool banked_;
  MachineCode& code_;
  u32 step_ = 0;
  Banks banks_ = 0;
};

/// Encodes everything, and gives where each instruction starts, with what is inserted before it.
std::vector<u32> encode(const Codec& codec, MachineCode& code) {
  std::vector<u32> starts;
  starts.reserve(code.instructions.size() + 1);
  code.words.clear();
  code.words.reserve(2 * code.instructions.size() + code.insertions.size());
  const auto append = [&](const Instruction& instruction) {
    const Encoding encoding = codec.encode(instruction);
    for (const u32 word : encoding.words()) code.words.push_back(word);
  };
  auto inserted = code.insertions.begin();
  for (u32 at = 0; at < code.instructions.size(); ++at) {
    starts.push_back(static_cast<u32>(code.words.size()));
    for (; inserted != code.insertions.end() && inserted->before == at; ++inserted)
      append(inserted->instruction);
    append(code.instructions[at]);
  }
  starts.push_back(static_cast<u32>(code.words.size()));
  return starts;
}

/// Encodes the code with its branches aimed. False if one is out of reach.
bool lay_out(const Target& target, MachineCode& code) {
  constexpr i64 faulty_distance = 63;
  const bool has_erratum = target.has("branch_offset_erratum");
  for (;;) {
    const std::vector<u32> starts = encode(target.codec(), code);
    const std::size_t old_insertions = code.insertions.size();
    for (const Jump& jump : code.jumps) {
      const u32 end = starts[jump.from + 1];
      const i64 distance = i64{starts[jump.to]} - end;
      if (distance != static_cast<i16>(distance)) return false;
      // A branch is one word, with the distance in its lower half.
      code.words[end - 1] = with_bit_field(code.words[end - 1], 0, 16, distance);
      if (u32 one = 1; has_erratum && distance == faulty_distance)
        code.insertions.push_back({jump.from + 1, target.scheduling().take_no_op(one)});
    }
    if (code.insertions.size() == old_insertions) return true;
    std::ranges::stable_sort(code.insertions, {}, &Insertion::before);
  }
}

std::optional<MachineCode> try_machine_code(const Program& program, bool banked) {
  MachineCode code;
  Selector(program, banked, code).run();
  code.insertions = schedule(program.target(), code.instructions, code.jumps);
  if (banked) std::ranges::for_each(code.instructions, forget_banks);
  if (!lay_out(program.target(), code)) return std::nullopt;
  return code;
}

/// Whether some branch spans so many steps that it is surely out of reach, or may well be.
bool has_far_branch(const Program& program) {
  constexpr u32 far = 20000;
  std::vector<u32> first_mention(program.label_count(), nothing);
  const std::span<const Step> steps = program.steps();
  for (u32 at = 0; at < steps.size(); ++at) {
    if (steps[at].label == nothing) continue;
    u32& first = first_mention[steps[at].label];
    first = std::min(first, at);
    if (at - first > far) return true;
  }
  return false;
}

}  // namespace

MachineCode make_machine_code(Program& program, bool banked) {
  std::optional<MachineCode> code;
  if (!has_far_branch(program)) code = try_machine_code(program, banked);
  if (!code) {
    program.relay_far_branches();
    code = try_machine_code(program, banked);
  }
  if (!code) throw Error("too many far branches cross one place in the kernel");
  return std::move(*code);
}

}  // namespace rasm::builder
