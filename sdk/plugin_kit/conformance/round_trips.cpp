// Whatever the decoder takes, the encoder gives back, and so does the parser from its text.
#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/random_words.hpp"
#include "trials.hpp"

namespace rasm::conformance {
namespace {

using namespace amdgpu;

/// A codec that is written by hand has none.
std::optional<InstructionSet> tables_of(const Target& target) {
  const auto* table_driven = dynamic_cast<const GpuTarget*>(&target);
  if (table_driven == nullptr) return std::nullopt;
  return InstructionSet(target, table_driven->tables().instructions);
}

std::string hex(std::span<const u32> words) { return fmt::format("{:08x}", fmt::join(words, " ")); }

std::optional<Instruction> round_trip(Trial& trial, std::span<const u32> words) {
  const Codec& codec = trial.target.codec();
  Instruction instruction;
  const Decoded decoded = codec.decode(words, instruction);
  if (decoded.reading != Reading::instruction) return std::nullopt;
  words = words.first(decoded.size);
  if (const Encoding again = codec.encode(instruction); !std::ranges::equal(again.words(), words)) {
    add_fault(trial, "{}: {} became {}", codec.name(instruction.opcode), hex(words),
              hex(again.words()));
  }
  return instruction;
}

void round_trip_text(Trial& trial, const Instruction& instruction) {
  const Codec& codec = trial.target.codec();
  const std::string text = to_string(codec, instruction);
  std::string_view rest = text;
  Scope scope;
  Instruction parsed;
  try {
    codec.parse(rest, scope, parsed);
  } catch (const SyntaxError& error) {
    add_fault(trial, "'{}' is printed, but refused: {}", text, error.what());
    return;
  }
  const Encoding before = codec.encode(instruction);
  const Encoding after = codec.encode(parsed);
  if (!std::ranges::equal(before.words(), after.words()))
    add_fault(trial, "{} became {} by way of '{}'", hex(before.words()), hex(after.words()), text);
}

}  // namespace

void try_random_words(Trial& trial) {
  RandomWords random;
  u32 decoded = 0;
  for (u32 step = 0; step < (trial.thorough ? 5'000'000 : 50'000); ++step) {
    const std::optional<Instruction> read = round_trip(trial, random.any());
    if (read && decoded++ % 16 == 0) round_trip_text(trial, *read);
  }
  if (decoded == 0) add_fault(trial, "no random word is an instruction");
}

void try_every_variant(Trial& trial) {
  const std::optional<InstructionSet> set = tables_of(trial.target);
  if (!set) return;
  const u32 wanted = trial.thorough ? 500 : 10;
  RandomWords random;
  for (const Variant& variant : set->generation().variants) {
    if (!set->available(variant) || set->row(variant.row).has(Row::graphics)) continue;
    const Layout& layout = set->layout(variant);
    u32 reached = 0;
    for (u32 step = 0; step < 100 * wanted && reached < wanted; ++step) {
      const std::optional<Instruction> read = round_trip(trial, random.of(*set, variant));
      if (!read || read->form != static_cast<u8>(layout.form) ||
          (layout.second ? read->paired : read->opcode) != variant.row)
        continue;
      if (reached++ % 5 == 0) round_trip_text(trial, *read);
    }
    if (reached < wanted) {
      add_fault(trial, "{}: words with opcode {:#x} are seldom or never decoded as it",
                set->name(variant.row), variant.code);
    }
  }
}

void try_cut_streams(Trial& trial) {
  const Codec& codec = trial.target.codec();
  Instruction instruction;
  const auto cut = [&](const InstructionWords& words) {
    const u32 whole = codec.decode(words, instruction).size;
    for (u32 size = 0; size < whole; ++size) {
      const Decoded part = codec.decode(std::span(words).first(size), instruction);
      if (part.reading != Reading::invalid && part.size > size)
        add_fault(trial, "{} is decoded from its first {} words", hex(words), size);
    }
  };
  RandomWords random;
  for (u32 step = 0; step < 1000; ++step) cut(random.any());
  if (const std::optional<InstructionSet> set = tables_of(trial.target))
    for (const Variant& variant : set->generation().variants) cut(random.of(*set, variant));
}

}  // namespace rasm::conformance
