#include "reference.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <deque>

#include "support/sample_instruction.hpp"
#include "support/support.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {
namespace {

using amdgpu::Modifier;
using amdgpu::OperandSpec;

Wide ones(u32 bits) { return bits >= 128 ? ~Wide{0} : (Wide{1} << bits) - 1; }
Wide sign_of(ValueType type) { return Wide{1} << (8 * type.bytes - 1); }
u32 fraction_bits(ValueType type) { return 8 * type.bytes - 1 - type.exponent_bits; }
Wide infinity_of(ValueType type) { return ones(type.exponent_bits) << fraction_bits(type); }

/// `kept` is the bit of the denormal mode that keeps this value.
Wide flushed(Wide bits, ValueType type, const FloatSetting& setting, u32 kept) {
  const bool brain = type.bytes == 2 && type.exponent_bits == 8;
  const u32 mode = type.bytes == 4 ? setting.denorm_32 : setting.denorm_16_64;
  const bool keeps = type.exponent_bits == 0 || brain || (mode & kept) != 0;
  return keeps || (bits & infinity_of(type)) != 0 ? bits : bits & sign_of(type);
}

bool close_enough(Wide got, Wide wanted, ValueType type, u32 ulps) {
  if (got == wanted || type.exponent_bits == 0) return got == wanted;
  const Wide a = got & (sign_of(type) - 1);
  const Wide b = wanted & (sign_of(type) - 1);
  if (a > infinity_of(type) || b > infinity_of(type)) return std::min(a, b) > infinity_of(type);
  const bool same_sign = ((got ^ wanted) & sign_of(type)) == 0;
  return ulps != 0 && (same_sign ? std::max(a, b) - std::min(a, b) : a + b) <= ulps;
}

/// One instruction with random operands.
class Trial {
 public:
  Trial(const Reference& reference, const FloatSetting& setting, WaveRig& rig,
        const amdgpu::Variant& variant, std::mt19937_64& random)
      : reference_(&reference),
        setting_(setting),
        rig_(&rig),
        random_(&random),
        set_(instruction_set(rig.target())),
        specs_(set_.operands(set_.layout(variant))),
        instruction_(sample_instruction(set_, variant)),
        parts_((reference.options & Reference::packed) != 0 ? 2 : 1) {
    if ((reference.options & Reference::clamped) != 0)
      instruction_.modifiers.set(Modifier::clamp, 1);
    for (const amdgpu::ModifierSpec& spec : set_.modifiers(set_.layout(variant))) {
      const bool selects = spec.id == Modifier::op_sel || spec.id == Modifier::op_sel_hi;
      const bool negates = spec.id == Modifier::neg_lo || spec.id == Modifier::neg_hi;
      if (parts_ == 2 && (selects || (negates && reference.result.exponent_bits != 0)))
        instruction_.modifiers.set(
            spec.id, static_cast<i32>(random() & spec.mask & low_bits(reference.sources.size())));
    }
  }

  /// Gives what is wrong, if anything. `uniform` has a bit for each source to make scalar.
  std::string run(u32 uniform, bool partial) {
    for (const OperandSpec& spec : specs_)
      if (!spec.is_result()) vary_source(spec, bit_field(uniform, spec.slot - 2, 1) != 0);
    if (instruction_.dst[0].per_lane()) fill(instruction_.dst[0], reference_->result);
    for (u32 slot = 0; slot < reference_->sources.size(); ++slot)
      fill(source(slot), reference_->sources[slot]);
    const u64 exec = (partial ? (*random_)() : ~u64{0}) & low_bits<u64>(rig_->lanes());
    std::vector<Reference::Answer> wanted;
    for (u32 lane = 0; lane < rig_->lanes(); ++lane)
      for (u32 part = 0; part < parts_; ++part)
        wanted.push_back(expected(lane, part, bit_field(exec, lane, 1) != 0));

    rig_->set_exec(exec);
    rig_->load(std::span(&instruction_, 1));
    rig_->run();
    for (u32 at = 0; at < wanted.size(); ++at) {
      const Reference::Answer got = found(at / parts_, at % parts_);
      if (!close_enough(got.value, wanted[at].value, reference_->result, reference_->ulps) ||
          got.carry != wanted[at].carry) {
        return fmt::format(
            "sources {:#x} (uniform {:#b}) in lane {} gave {:#x}, {} and not {:#x}, {}",
            fmt::join(seen_[at], ", "), uniform, at / parts_, got.value, got.carry,
            wanted[at].value, wanted[at].carry);
      }
    }
    return "";
  }

 private:
  /// One past the instruction's sources is what it accumulates into, or vcc.
  Operand& source(u32 slot) {
    if (instruction_.src[slot].present()) return instruction_.src[slot];
    return reference_->sources[slot].bytes == 0 ? vcc_ : instruction_.dst[0];
  }

  void vary_source(const OperandSpec& spec, bool uniform) {
    Operand& operand = amdgpu::operand_in(instruction_, spec.slot);
    const u64 coins = (*random_)();
    const Operand& result = instruction_.dst[0];
    const bool splats =
        parts_ == 2 && operand.dwords == 2 && rig_->target().has("packed_f32_scalar_splat");
    if (uniform && spec.takes(amdgpu::accept::sgpr) && operand.per_lane() && !splats) {
      operand = Operand::scalar(8 + 4 * spec.slot, operand.dwords);
    } else if (coins % 4 == 0 && operand.kind == result.kind && operand.per_lane()) {
      operand.index = result.index;
    }
    if (parts_ == 1 && spec.neg && (coins & 0x30) == 0) operand.flags |= Operand::neg;
    if (parts_ == 1 && spec.abs && (coins & 0xc0) == 0) operand.flags |= Operand::abs;
  }

  u32& dword(const Operand& operand, u32 part, u32 lane) {
    if (!operand.per_lane()) return rig_->s(operand.index + part);
    return (operand.kind == OperandKind::vector ? rig_->v(operand.index + part)
                                                : rig_->a(operand.index + part))[lane];
  }

  /// One NaN sends a whole wave down the general path, so half of the trials have none.
  u64 next_value(ValueType type) {
    const u64 bits = random_value(type, *random_);
    const bool special = type.exponent_bits != 0 && (bits & infinity_of(type)) == infinity_of(type);
    return special && finite_ ? next_value(type) : bits;
  }

  void fill(Operand& operand, ValueType type) {
    if (!operand.is_register()) {
      operand.value = static_cast<i64>(random_value(type, *random_));
      if (type.bytes == 8) operand.index = 254;
      return;
    }
    const u32 bytes = type.bytes == 0 ? 8 : std::min(type.bytes, 8U);
    for (u32 lane = 0; lane < (operand.per_lane() ? rig_->lanes() : 1); ++lane) {
      Wide bits = 0;
      for (u32 at = 0; at < 4U * operand.dwords; at += bytes)
        bits |= Wide{next_value(type)} << 8 * at;
      for (u32 part = 0; part < operand.dwords; ++part)
        dword(operand, part, lane) = static_cast<u32>(bits >> 32 * part);
    }
  }

  Wide read(const Operand& operand, ValueType type, u32 lane, u32 part) {
    Wide bits = operand.is_register() ? 0 : static_cast<u64>(operand.value);
    for (u32 at = 0; operand.is_register() && at < operand.dwords; ++at)
      bits |= Wide{dword(operand, at, lane)} << 32 * at;
    return type.bytes == 0 ? bits >> lane & 1
                           : bits >> 8 * type.bytes * part & ones(8 * type.bytes);
  }

  Wide source_value(u32 slot, u32 lane, u32 part) {
    const Modifiers& modifiers = instruction_.modifiers;
    const ValueType type = reference_->sources[slot];
    const Operand& operand = source(slot);
    const Modifier select = part == 0 ? Modifier::op_sel : Modifier::op_sel_hi;
    Wide bits = read(operand, type, lane,
                     modifiers.has(select) ? bit_field(modifiers.get(select), slot, 1) : part);
    if (operand.has(Operand::abs)) bits &= ~sign_of(type);
    const i32 negated = modifiers.get(part == 0 ? Modifier::neg_lo : Modifier::neg_hi);
    if (operand.has(Operand::neg) || bit_field(negated, slot, 1) != 0) bits ^= sign_of(type);
    return flushed(bits, type, setting_, 1);
  }

  Reference::Answer expected(u32 lane, u32 part, bool active) {
    std::vector<Wide>& values = seen_.emplace_back();
    if (!active) return {found(lane, part).value, false};
    for (u32 slot = 0; slot < reference_->sources.size(); ++slot)
      values.push_back(source_value(slot, lane, part));
    constexpr std::array<int, 4> host{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    std::fesetround(host.at(static_cast<u32>(setting_.rounding)));
    const Reference::Answer answer = reference_->compute(values);
    std::fesetround(FE_TONEAREST);
    return {flushed(answer.value, reference_->result, setting_, 2), answer.carry};
  }

  Reference::Answer found(u32 lane, u32 part) {
    if (reference_->result.bytes == 0) {
      const bool to_exec = reference_->row.starts_with("cmpx");
      const Wide bit =
          to_exec ? rig_->wave().lane_mask[lane] : read(instruction_.dst[0], {}, lane, 0);
      return {0, bit != 0};
    }
    const Operand& carry = instruction_.dst[1];
    return {read(instruction_.dst[0], reference_->result, lane, part),
            carry.present() && read(carry, {}, lane, 0) != 0};
  }

  const Reference* reference_;
  FloatSetting setting_;
  WaveRig* rig_;
  std::mt19937_64* random_;
  amdgpu::InstructionSet set_;
  std::span<const OperandSpec> specs_;
  Instruction instruction_;
  u32 parts_;
  bool finite_ = (*random_)() % 2 == 0;
  Operand vcc_ = Operand::scalar(sreg::vcc, 2);
  std::vector<std::vector<Wide>> seen_;
};

std::deque<WaveRig> every_rig(const FloatSetting& setting) {
  std::deque<WaveRig> rigs;
  for (const std::string_view target : ten_targets) {
    const Target& preferred = rigs.emplace_back(target).target();
    if (preferred.has("wave32") && preferred.has("wave64")) rigs.emplace_back(target, 64);
  }
  for (WaveRig& rig : rigs) {
    rig.descriptor.round_mode_32 = rig.descriptor.round_mode_16_64 =
        static_cast<u32>(setting.rounding);
    rig.descriptor.denorm_mode_32 = setting.denorm_32;
    rig.descriptor.denorm_mode_16_64 = setting.denorm_16_64;
  }
  return rigs;
}

bool can_clamp(const amdgpu::InstructionSet& set, const amdgpu::Variant& variant) {
  const auto modifiers = set.modifiers(set.layout(variant));
  return std::ranges::find(modifiers, Modifier::clamp, &amdgpu::ModifierSpec::id) !=
         modifiers.end();
}

/// Goes round the targets, and through each mix of sources under both kinds of mask.
std::string first_disagreement(const Reference& reference, const FloatSetting& setting,
                               std::deque<WaveRig>& rigs) {
  std::vector<std::pair<WaveRig*, const amdgpu::Variant*>> places;
  for (WaveRig& rig : rigs) {
    const amdgpu::InstructionSet set = instruction_set(rig.target());
    const std::optional<Opcode> opcode = set.find_row("v_" + reference.row);
    const amdgpu::Variant* variant = opcode ? freest_variant(set, *opcode) : nullptr;
    if (variant != nullptr &&
        ((reference.options & Reference::clamped) == 0 || can_clamp(set, *variant)))
      places.emplace_back(&rig, variant);
  }
  if (places.empty()) return "no target has it";
  std::mt19937_64 random(1);
  for (u32 trial = 0; trial < (long_mode() ? 2000 : 24); ++trial) {
    const auto [rig, variant] = places[trial % places.size()];
    const u32 uniform = trial % 3 == 0 ? 0 : random() % 8;
    const std::string fault =
        Trial(reference, setting, *rig, *variant, random).run(uniform, random() % 2 == 0);
    if (!fault.empty())
      return fmt::format("{} wave{}: {}", rig->target().name(), rig->lanes(), fault);
  }
  return "";
}

}  // namespace

Brain Brain::nearest(long double exact) {
  if (std::isfinite(exact) && exact != 0) {
    const int unit = std::max(std::ilogb(exact), -126) - 7;
    exact = std::ldexp(std::nearbyint(std::ldexp(exact, -unit)), unit);
  }
  return {static_cast<u16>(std::bit_cast<u32>(static_cast<f32>(exact)) >> 16)};
}

u64 random_value(ValueType type, std::mt19937_64& random) {
  const u32 width = type.bytes == 0 ? 64 : std::min(8 * type.bytes, 64U);
  const u64 bits = random();
  const u64 coins = random();
  const u64 sign = (coins >> 8 & 1) << (width - 1);
  if (type.exponent_bits == 0) {
    const std::array<u64, 4> kinds{bits, bits >> (coins >> 16) % 64, sign + bits % 5 - 2,
                                   bits & 0x8f0f0f0f0f0f0f0f};
    return kinds[coins % 4] & low_bits<u64>(width);
  }
  const u64 top = low_bits(type.exponent_bits);
  const u64 full = low_bits<u64>(fraction_bits(type));
  const u64 near = coins >> 32;
  const std::array<u64, 8> exponents{0,
                                     near % 3,
                                     top - near % 64 / 24 - (near % 64 > 3),
                                     near % top,
                                     near % top,
                                     top / 2 + near % 5 - 2,
                                     top / 2 + near % 5 - 2,
                                     std::min(top / 2 + near % 48 - 14, top - 1)};
  const std::array<u64, 8> fractions{
      0,    full,    bits & ~(full >> 3), bits & ~(full >> fraction_bits(type) / 2), bits, bits,
      bits, bits % 4};
  return sign | exponents[coins % 8] << fraction_bits(type) | (fractions[coins >> 4 & 7] & full);
}

void expect_agreement(const std::vector<Reference>& references, const FloatSetting& setting) {
  std::deque<WaveRig> rigs = every_rig(setting);
  for (const Reference& reference : references) {
    EXPECT_EQ(first_disagreement(reference, setting, rigs), "")
        << "v_" << reference.row << ", options " << reference.options << ", rounding "
        << static_cast<u32>(setting.rounding) << ", denormal modes " << setting.denorm_32 << " and "
        << setting.denorm_16_64;
  }
}

}  // namespace rasm::testing
