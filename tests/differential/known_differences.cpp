#include "known_differences.hpp"

#include <algorithm>

namespace rasm::testing {
namespace {

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

/// A part of the statement, and a part of the error of the assembler that refuses it.
struct Pattern {
  std::string_view text;
  std::string_view error;
};

bool matches(std::span<const Pattern> patterns, std::string_view text, std::string_view error) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) {
    return has(text, pattern.text) && has(error, pattern.error);
  });
}

// clang-format off
/// LLVM takes these without a word, and its bytes say something else.
constexpr auto llvm_mistakes = std::to_array<Pattern>({
    // It drops a literal, or a part of one.
    {"lit", "only one literal"},
    {"lit(", "does not fit in"},
    {"s_setreg_imm32_b32", "does not fit in 32 bits"},
    {"s_sendmsg_rtn", "it must be from 0 to 255"},
    {"v_ldexp_f16", "does not fit in 16 bits"},
    {"v_dual", "lit("},
    {"v_pk_", "does not fit in 32 bits"},
    {"v_perm_pk", "does not fit in 32 bits"},
    // It makes an infinity or a zero of the number.
    {"s_setreg_imm32_b32", "out of the range"},
    {"pk", "out of the range"},
    {"v_dot2", "out of the range"},
    {"v_ldexp_f16", "out of the range"},
    // It drops a modifier.
    {"sext(", "sext is only for"},
    {"v_div_scale", "takes no absolute value"},
    {"v_pk_fmac_f16", "takes no op_sel"},
    {"v_dot4_f32", "of neg_"},
    {"v_wmma", "of neg_"},
    {"_atomic_", "takes no scc"},
    {"buffer_atomic", "takes no dlc"},
    {"buffer_inv", "takes no nt"},
    {"buffer_wbl2", "takes no nt"},
    // It writes an operand that the hardware cannot have there.
    {"_RETURN", "name a register for it"},
    {"barrier", "expected"},
    {"v_s_", "expected a scalar register or a number"},
    {"v_writelane", "lds_direct"},
    {"v_dual", "has no register"},  // lds_direct, which went with RDNA2.
    {"ttmp", "reads only the first register"},
});

/// LLVM refuses these, though the hardware has them.
constexpr auto extensions = std::to_array<Pattern>({
    {"lane_b32_e64", "e64 variant"},
    {"_b16", "instruction not supported"},
    {"TH_ATOMIC_NT_RETURN", "scope and th combination"},
    {"ttmp", "unsupported register size"},
    {"global_atomic", "not valid for this GPU"},
    
    {" bitop3:", "not a valid operand"},
    {"buffer_store_lds_dword", "invalid operand"},
    {", scc", "invalid operand"},  // It takes the register for the cache policy.
    {", scc", "scc modifier"},
    {"op_sel", "conflicts with 16-bit"},
    {"v_permlane", "invalid op_sel"},
    // Numbers that are exact in the operand's type.
    {"0.15915494", "invalid operand"},
    {"0xfff", "literal operands are not supported"},
    
    {"class_f16", "invalid operand"},
    {"lit(", "failed parsing"},
    {"|", "failed parsing"},
    {"k_f", "not a valid operand"},
    {"x64_iu4", "not a valid operand"},  // index_key:0.
    {"abs(", "failed parsing"},
    {"neg(", "failed parsing"},
});
// clang-format on

/// Whether the words are something other than one whole instruction.
bool is_malformed(const Target& target, const Assembled& theirs) {
  Instruction instruction;
  const Decoded decoded = target.codec().decode(theirs.words, instruction);
  return theirs.relocated || decoded.reading == Reading::invalid ||
         decoded.size != theirs.words.size();
}

/// LLVM changes the sign of the lower half alone.
bool signs_a_packed_number(std::string_view text) {
  return has_any(text, {"v_pk_fmac_f16", "v_dot2c_f32"}) &&
         has_any(text, {"neg(0x", "abs(0x", "|0x", "neg(-", "abs(-", "|-"});
}

bool is_llvm_mistake(const Difference& difference) {
  const auto& [target, statement, ours, theirs] = difference;
  if (statement.overflows && has(ours.error, "must be from")) return true;
  // In DPP it takes a pair for its first register.
  const bool dpp = has_any(statement.text, {"dpp", " row_", " wave_", "quad_perm"});
  if (dpp && target->has("aligned_vgprs") && has(ours.error, "must be one register")) return true;
  return signs_a_packed_number(statement.text) ||
         matches(llvm_mistakes, statement.text, ours.error);
}

/// Both take it, and LLVM's words are wrong.
bool is_llvm_miscoding(const Difference& difference) {
  const auto& [target, statement, ours, theirs] = difference;
  const std::string_view text = statement.text;
  const bool literal_in_lower_half = theirs.words.size() == ours.words.size() + 1 &&
                                     theirs.words.back() == 0 &&
                                     theirs.words[ours.words.size() - 1] == ours.words.back();
  return (has(text, "lit(") && has(text, "f64") && literal_in_lower_half) ||
         (has(text, "s_setreg_imm32_b32") && has_any(text, {".", "1e"})) ||
         (has(text, "_atomic_") && has(text, "_f64") && has(text, " sc1")) ||
         (text.starts_with("scratch_") && has(text, "null")) ||
         (has(text, "barrier") && has_any(text, {"null", "_base", "_limit", "scc"}));
}

bool is_extension(const Difference& difference) {
  const std::string_view text = difference.statement.text;
  if (matches(extensions, text, difference.theirs.error)) return true;
  // It takes 0xffff for a literal, which SDWA cannot have, and not for the constant -1.
  if (has(text, "0xffff") && has(text, "16") && bit_field(difference.ours.words[0], 0, 9) == 0xf9)
    return true;
  // In wave32 it counts the vcc that a short form implies apart from a vcc_lo that is written.
  if (has(difference.theirs.error, "constant bus"))
    return has_any(text, {"_co_ci_", "cndmask"}) && has(text, "vcc_lo") &&
           bit_field(difference.ours.words[0], 26, 6) != 0x35;
  if (!has_any(difference.theirs.error, {"valid operand", "not valid for this GPU"})) return false;

  const bool older_halves = has(text, "op_sel:") && has_any(text, {"16", "_pk4_"}) &&
                            !has_any(text, {".l", ".h"}) && difference.target->has("wave32");
  const bool without_vcc = has_any(text, {"_co_", "cndmask", "v_cmp"}) && !has(text, "vcc");
  const bool any_base =
      has_any(text, {"flat_", "global_", "cluster_", "tensor_"}) &&
      (has_any(text, {"exec", "null"}) || (!has(text, "global_") && has(text, " off")));
  const bool offset_alone = text.starts_with("s_") && has(text, " offset:") &&
                            has(difference.theirs.error, "not a valid");
  const bool whole_f64 = has(text, "f64") && has_any(text, {"neg(", "abs(", "|", "00000"});
  const bool wide_bf16 = has(text, "bf16") && has_any(text, {"1e5", "1e-7"});
  const bool signed_byte = has_any(text, {"_bf8", "_fp8"}) && has_any(text, {"neg(", "abs(", "|"});
  const bool idle_select = has(text, "v_dot") && has(text, "op_sel:[0");
  return idle_select || older_halves || without_vcc || any_base || offset_alone || whole_f64 ||
         wide_bf16 || signed_byte;
}

}  // namespace

bool is_known_difference(const Difference& difference) {
  if (!difference.theirs.error.empty()) return is_extension(difference);
  if (is_malformed(*difference.target, difference.theirs)) return true;
  return difference.ours.error.empty() ? is_llvm_miscoding(difference)
                                       : is_llvm_mistake(difference);
}

bool is_known_misprint(std::string_view theirs, std::string_view ours) {
  if (has(theirs, "/*Invalid")) return true;
  // LLVM decodes operands and pairs that the manuals do not have.
  if (ours.empty()) return has_any(theirs, {" src_", "lit64(", "v_dual_dot2acc"});
  if (ours.ends_with(" unchecked"))
    return has(theirs, "src_lds_direct") || (has(theirs, "v_pk_") && has(theirs, "ttmp"));
  // Other ways to say the same.
  return has(theirs, "s_version (") || (has(theirs, "tensor_") && has(ours, " off")) ||
         (has(theirs, "8_f16") && has(ours, "lit(")) ||
         (has(theirs, "k_f64") && has(ours, "lit64(")) ||
         (has(theirs, "v_wmma") && has(ours, "0.15915494"));
}

bool crashes_llvm_printer(std::span<const u32> words) {
  if (words.size() < 2 || words[0] >> 31 != 0 || bit_field(words[0], 0, 9) != 0xf9) return false;
  const bool compare = words[0] >> 25 == 0x3e;
  return bit_field(words[1], 16, 3) == 7 || bit_field(words[1], 24, 3) == 7 ||
         (!compare && (bit_field(words[1], 8, 3) == 7 || bit_field(words[1], 11, 2) == 3));
}

std::string with_single_spaces(std::string text) {
  const auto repeats =
      std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(repeats.begin(), repeats.end());
  return text;
}

}  // namespace rasm::testing
