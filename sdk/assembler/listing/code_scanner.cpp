#include "code_scanner.hpp"

#include <llvm/BinaryFormat/ELF.h>

namespace rasm::listing {
namespace {

using namespace llvm::ELF;

bool adds_to(const Instruction& instruction, u32 index) {
  const auto is_it = [&](const Operand& operand) {
    return operand.kind == OperandKind::scalar && operand.index == index;
  };
  return is_it(instruction.dst[0]) && is_it(instruction.src[0]) && instruction.src[1].is_number();
}

}  // namespace

CodeScanner::CodeScanner(const Target& target) : codec_(target.codec()) {
  for (u32 first = 0; get_counter_ && first < sreg::m0; first += 2) {
    Instruction instruction{.opcode = *get_counter_, .dst = {Operand::scalar(first, 2)}};
    if (!codec_.resolve(instruction))
      verdicts_[codec_.encode(instruction).storage[0] >> 16] = Verdict::worth_decoding;
  }
}

void CodeScanner::scan(std::span<const std::byte> section, u64 begin, u64 end,
                       Destinations& found) {
  Instruction instruction;
  for (u64 at = begin; end - at >= 4; at += 4) {
    u32 word = 0;
    std::memcpy(&word, &section[at], 4);
    Verdict& verdict = verdicts_[word >> 16];
    if (verdict == Verdict::dull) continue;
    if (verdict == Verdict::unknown) verdict = Verdict::dull;
    if (codec_.decode({&word, 1}, instruction).reading != Reading::instruction) continue;
    if (const std::optional<i64> distance = codec_.branch_distance(instruction)) {
      verdict = Verdict::worth_decoding;
      found.branches.push_back(at + 4 + *distance);
    } else if (instruction.opcode == get_counter_) {
      constexpr u64 reach = 32;
      follow_counter(section, at + 4, std::min(at + 4 + reach, end), instruction.dst[0].index,
                     found);
    }
  }
}

void CodeScanner::follow_counter(std::span<const std::byte> section, u64 begin, u64 end,
                                 u32 first_register, Destinations& found) const {
  std::optional<std::pair<u64, u32>> low;  // Its field and its value.
  bool done = false;
  const auto add = [&](u64 field, u32 type, u64 distance) {
    found.displacements.push_back({field, type, begin, begin + distance});
    done = true;
  };
  sweep(section, begin, end, codec_,
        [&](u64 at, std::span<const u32> words, Reading reading, const Instruction& instruction) {
          done = done || reading != Reading::instruction || instruction.opcode == get_counter_;
          if (done) return;
          const Opcode opcode = instruction.opcode;
          const Operand& first = instruction.src[0];
          const Operand& second = instruction.src[1];
          if (opcode == add_ && adds_to(instruction, first_register) && words.size() == 2) {
            low = {at + 4, words[1]};
          } else if (opcode == add_carry_ && adds_to(instruction, first_register + 1) && low) {
            const u64 distance = static_cast<u64>(second.value) << 32 | low->second;
            add(low->first, R_AMDGPU_REL32_LO, distance);
            if (words.size() == 2) add(at + 4, R_AMDGPU_REL32_HI, distance);
          } else if (opcode == add_wide_ && adds_to(instruction, first_register) &&
                     words.size() == 3) {
            add(at + 4, R_AMDGPU_REL64, second.value);
          } else if (opcode == add_signed_ && at == begin && first.kind == OperandKind::literal &&
                     second.kind == OperandKind::constant && second.value == 4) {
            // Hand-written long branches say `s_add_i32 distance, label, 4`.
            add(at + 4, R_AMDGPU_REL32, sign_extend(words[1], 32) + 4);
          }
        });
}

}  // namespace rasm::listing
