// Chooses the instructions for arithmetic, comparisons and selection.

#include <fmt/core.h>

#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/gpu_lowering.hpp"

namespace rasm::amdgpu {
namespace {

using Values = std::span<const RegisterValue>;

struct IntegerRows {
  std::string_view scalar;
  std::string_view vector;   ///< Takes the operands in order; empty if there is no such row.
  std::string_view swapped;  ///< Takes them the other way round.
};

constexpr IntegerRows commutative(std::string_view scalar, std::string_view vector) {
  return {scalar, vector, vector};
}

IntegerRows integer_rows(Operation operation, bool with_sign, bool wide) {
  using enum Operation;
  switch (operation) {
    case add:
      return commutative("s_add_co_u32", "v_add_nc_u32");
    case subtract:
      return {"s_sub_co_u32", "v_sub_nc_u32", "v_subrev_nc_u32"};
    case multiply:
      return commutative("s_mul_i32", "v_mul_lo_u32");
    case multiply_high:
      return with_sign ? commutative("s_mul_hi_i32", "v_mul_hi_i32")
                       : commutative("s_mul_hi_u32", "v_mul_hi_u32");
    case minimum:
      return with_sign ? commutative("s_min_i32", "v_min_i32")
                       : commutative("s_min_u32", "v_min_u32");
    case maximum:
      return with_sign ? commutative("s_max_i32", "v_max_i32")
                       : commutative("s_max_u32", "v_max_u32");
    case bit_and:
      return commutative(wide ? "s_and_b64" : "s_and_b32", "v_and_b32");
    case bit_or:
      return commutative(wide ? "s_or_b64" : "s_or_b32", "v_or_b32");
    case bit_xor:
      return commutative(wide ? "s_xor_b64" : "s_xor_b32", "v_xor_b32");
    case and_not:
      return {wide ? "s_and_not1_b64" : "s_and_not1_b32", "", ""};
    case shift_left:
      return wide ? IntegerRows{"s_lshl_b64", "", "v_lshlrev_b64"}
                  : IntegerRows{"s_lshl_b32", "", "v_lshlrev_b32"};
    case shift_right:
      if (with_sign)
        return wide ? IntegerRows{"s_ashr_i64", "", "v_ashrrev_i64"}
                    : IntegerRows{"s_ashr_i32", "", "v_ashrrev_i32"};
      return wide ? IntegerRows{"s_lshr_b64", "", "v_lshrrev_b64"}
                  : IntegerRows{"s_lshr_b32", "", "v_lshrrev_b32"};
    default:
      throw Error("integers have no such operation");
  }
}

/// A number of two dwords, or a pair of halves, is an operand only if it is an inline integer.
RegisterValue as_operand(const Sequence& code, const RegisterValue& value) {
  const bool plain = value.dwords() == 1 && (value.count == 1 || value.bits == 0);
  if (!value.is_number() || plain) return value;
  const OperandType type = value.type == Type::f64 ? OperandType::f64 : OperandType::b64;
  const bool is_inline = value.dwords() == 2 && constant_code(static_cast<i64>(value.bits), type);
  return is_inline ? value : code.copy_to(Storage::scalar, value);
}

void integer(const Sequence& code, Operation operation, const RegisterValue& result,
             const RegisterValue& left, const RegisterValue& right) {
  const IntegerRows rows = integer_rows(operation, is_signed(result.type), result.dwords() == 2);
  const RegisterValue a = as_operand(code, left);
  const RegisterValue b = as_operand(code, right);
  if (!result.per_lane()) {
    code.emit(rows.scalar, {result}, {a, b});
    return;
  }
  if (operation == Operation::and_not) {
    code.emit("v_bfi_b32", {result}, {b, 0U, a});
    return;
  }
  // Only the first source of the short form can be a scalar or a number.
  if (rows.vector.empty() || !b.per_lane()) {
    code.emit(rows.swapped, {result}, {b, a});
    return;
  }
  code.emit(rows.vector, {result}, {a, b});
}

void bitwise(const Sequence& code, Operation operation, const RegisterValue& result,
             const RegisterValue& a, const RegisterValue& b) {
  if (result.type == Type::mask) {
    integer(code, operation, result, a, b);
    return;
  }
  for (u32 at = 0; at < result.dwords(); ++at)
    integer(code, operation, result.part(at), a.part(at), b.part(at));
}

/// An operand of one dword is extended with zeros.
void wide_sum(const Sequence& code, bool adds, const RegisterValue& result, const RegisterValue& a,
              const RegisterValue& b) {
  const auto high = [](const RegisterValue& value) {
    return value.dwords() == 2 ? value.part(1) : RegisterValue::literal(0);
  };
  if (!result.per_lane()) {
    code.emit(adds ? "s_add_co_u32" : "s_sub_co_u32", {result.part(0)}, {a.part(0), b.part(0)});
    code.emit(adds ? "s_add_co_ci_u32" : "s_sub_co_ci_u32", {result.part(1)}, {high(a), high(b)});
    return;
  }
  const RegisterValue carry = code.new_mask();
  code.emit(adds ? "v_add_co_u32" : "v_sub_co_u32", {result.part(0), carry},
            {a.part(0), b.part(0)});
  code.emit(adds ? "v_add_co_ci_u32" : "v_sub_co_ci_u32", {result.part(1), carry},
            {high(a), high(b), carry});
}

/// Newton's iteration on operands scaled away from the ends of the range, correctly rounded.
void float_quotient(const Sequence& code, const RegisterValue& result, Values operands) {
  const Type type = result.type;
  const auto row = [&](std::string_view stem) {
    return fmt::format("v_{}_{}", stem, name_of(type));
  };
  const auto fma = [&](Sequence::Arguments sources) {
    return code.vector(row("fma"), sources, type);
  };
  const RegisterValue a = code.in(Storage::vector, operands[0]);
  const RegisterValue b = code.in(Storage::vector, operands[1]);
  const RegisterValue one = type == Type::f64
                                ? RegisterValue::literal(std::bit_cast<u64>(1.0), type)
                                : RegisterValue::literal(std::bit_cast<u32>(1.0F));
  const RegisterValue was_scaled = code.new_mask();
  const RegisterValue divisor = code.out().temporary(Storage::vector, type);
  const RegisterValue dividend = code.out().temporary(Storage::vector, type);
  code.emit(row("div_scale"), {divisor, was_scaled}, {b, b, a});
  code.emit(row("div_scale"), {dividend, was_scaled}, {a, b, a});
  Operand negated = divisor.operand();
  negated.flags |= Operand::neg;

  RegisterValue inverse = code.vector(row("rcp"), {divisor}, type);
  for (u32 round = 0; round < result.dwords(); ++round)
    inverse = fma({fma({negated, inverse, one}), inverse, inverse});
  RegisterValue quotient = code.vector(row("mul"), {dividend, inverse}, type);
  if (type == Type::f32) quotient = fma({fma({negated, quotient, dividend}), inverse, quotient});
  const RegisterValue error = fma({negated, quotient, dividend});

  const auto vcc =
      RegisterValue::in_register(Storage::scalar, sreg::vcc, Type::mask, was_scaled.count);
  const RegisterValue callers_vcc = code.copy_to(Storage::scalar, vcc);
  code.copy(vcc, was_scaled);
  quotient = code.vector(row("div_fmas"), {error, inverse, quotient}, type);
  code.copy(vcc, callers_vcc);
  code.emit(row("div_fixup"), {result}, {quotient, b, a});
}

std::string_view float_stem(const Sequence& code, Operation operation) {
  using enum Operation;
  switch (operation) {
    case add:
    case subtract:
      return "add";
    case multiply:
      return "mul";
    case multiply_add:
      return "fma";
    case minimum:
      return code.has("v_min_num_f32") ? "min_num" : "min";
    case maximum:
      return code.has("v_max_num_f32") ? "max_num" : "max";
    case reciprocal:
      return "rcp";
    case square_root:
      return "sqrt";
    default:
      throw Error("floats have no such operation");
  }
}

void floating(const Sequence& code, Operation operation, const RegisterValue& result,
              Values operands) {
  if (operation == Operation::divide) {
    float_quotient(code, result, operands);
    return;
  }
  const bool packed = result.count == 2;
  // Neither f64 nor the packed rows have a subtraction; they negate a source instead.
  const bool subtracts = operation == Operation::subtract;
  const bool negates = subtracts && (packed || result.type == Type::f64);
  std::string name = packed ? "v_pk_" : "v_";
  name.append(subtracts && !negates ? "sub" : float_stem(code, operation)).append("_");
  Instruction instruction = code.make(name.append(name_of(result.type)), {result});
  for (u32 at = 0; at < operands.size(); ++at)
    instruction.src[at] = as_operand(code, operands[at]).operand();
  if (operands.size() == 2 && !subtracts && !operands[1].per_lane())
    std::swap(instruction.src[0], instruction.src[1]);
  if (negates && packed) {
    instruction.modifiers.set(Modifier::neg_lo, 2);
    instruction.modifiers.set(Modifier::neg_hi, 2);
  } else if (negates) {
    instruction.src[1].flags |= Operand::neg;
  }
  code.emit(instruction);
}

std::string comparison_row(std::string_view unit, Operation comparison, Type type) {
  constexpr std::array<std::string_view, 6> relations{"eq", "ne", "lt", "le", "gt", "ge"};
  std::string_view relation =
      relations[static_cast<u8>(comparison) - static_cast<u8>(Operation::equal)];
  if (comparison == Operation::not_equal && unit == "s") relation = "lg";
  if (comparison == Operation::not_equal && is_float(type)) relation = "neq";
  if (type == Type::boolean) type = Type::u32;
  return fmt::format("{}_cmp_{}_{}", unit, relation,
                     name_of(type == Type::pointer ? Type::u64 : type));
}

void compare(const Sequence& code, Operation comparison, const RegisterValue& result,
             const RegisterValue& a, const RegisterValue& b) {
  if (result.type == Type::mask) {
    code.emit(comparison_row("v", comparison, a.type), {result},
              {as_operand(code, a), as_operand(code, b)});
    return;
  }
  code.emit(comparison_row("s", comparison, a.type), {}, {a, b});
  code.lowering().save_scc(code.out(), result);
}

void choose(const Sequence& code, const RegisterValue& result, Values operands) {
  if (!result.per_lane()) code.lowering().restore_scc(code.out(), operands[0]);
  for (u32 at = 0; at < result.dwords(); ++at) {
    const RegisterValue yes = operands[1].part(at);
    const RegisterValue no = operands[2].part(at);
    if (result.per_lane()) {
      code.emit("v_cndmask_b32", {result.part(at)}, {no, yes, operands[0]});
    } else {
      code.emit("s_cselect_b32", {result.part(at)}, {yes, no});
    }
  }
}

/// A target converts one of the two families of 8-bit floats, by rows of the same names.
std::string_view converted_name(const Sequence& code, Type type) {
  if (bits_of(type) != 8) return name_of(type);
  const bool fnuz = type == Type::fp8_fnuz || type == Type::bf8_fnuz;
  if (!code.has("v_cvt_f32_fp8") || fnuz != code.target().has("fp8_fnuz"))
    throw Error(
        fmt::format("{} has no instruction that converts {}", code.target().name(), name_of(type)));
  return name_of(type).substr(0, 3);
}

void change_type(const Sequence& code, const RegisterValue& result, const RegisterValue& from) {
  const std::string types =
      fmt::format("{}_{}", converted_name(code, result.type), converted_name(code, from.type));
  if (bits_of(result.type) == 8) {
    code.emit("v_cvt_pk_" + types, {result}, {from, 0U});
    return;
  }
  code.emit("v_cvt_" + types, {result}, {as_operand(code, from)});
}

void extract(const Sequence& code, const RegisterValue& result, Values operands) {
  const bool with_sign = is_signed(result.type);
  if (result.per_lane()) {
    code.emit(with_sign ? "v_bfe_i32" : "v_bfe_u32", {result},
              {operands[0], operands[1], operands[2]});
    return;
  }
  code.emit(with_sign ? "s_bfe_i32" : "s_bfe_u32", {result},
            {operands[0], static_cast<u32>(operands[1].bits | operands[2].bits << 16)});
}

}  // namespace

void GpuLowering::compute(Emitter& out, Operation operation, const RegisterValue& result,
                          Values operands) const {
  using enum Operation;
  const Sequence code(*this, out);
  const RegisterValue& a = operands[0];
  if (is_comparison(operation)) {
    compare(code, operation, result, a, operands[1]);
    return;
  }
  switch (operation) {
    case select:
      choose(code, result, operands);
      return;
    case extract_bits:
      extract(code, result, operands);
      return;
    case convert:
      change_type(code, result, a);
      return;
    case first_lane:
      code.emit("v_readfirstlane_b32", {result}, {a});
      return;
    case narrow_lanes:
      code.emit(result.dwords() == 2 ? "s_and_saveexec_b64" : "s_and_saveexec_b32", {result}, {a});
      return;
    case bit_and:
    case bit_or:
    case bit_xor:
    case and_not:
      bitwise(code, operation, result, a, operands[1]);
      return;
    default:
      break;
  }
  if (is_float(result.type)) {
    floating(code, operation, result, operands);
    return;
  }
  if (result.dwords() == 2 && (operation == add || operation == subtract)) {
    wide_sum(code, operation == add, result, a, operands[1]);
    return;
  }
  integer(code, operation, result, a, operands[1]);
}

void GpuLowering::jump_if(Emitter& out, Operation comparison, const RegisterValue& left,
                          const RegisterValue& right, u32 label) const {
  const Sequence code(*this, out);
  code.emit(comparison_row("s", comparison, left.type), {}, {left, right});
  code.emit("s_cbranch_scc1", {}, {Operand{.kind = OperandKind::expression, .index = label}});
}

}  // namespace rasm::amdgpu
