// The operators of `Value`: type promotion, folding, and the way down to the lowering's operations.

#include "builder/arithmetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "builder/numbers.hpp"

namespace rasm::builder {
namespace {

using enum Operation;
using Operands = boost::container::static_vector<Value, 3>;

bool is_shift(Operation operation) { return operation == shift_left || operation == shift_right; }
bool is_bitwise(Operation operation) { return operation >= bit_and && operation <= and_not; }
bool is_number(const Value& value) { return value.raw().is_number(); }
bool is_wide(const Value& value) { return bits_of(value.type()) == 64; }

Type promoted(Type type) { return is_integer(type) && bits_of(type) < 32 ? Type::i32 : type; }

Type common_type(const Value& a, const Value& b) {
  const Type left = promoted(a.type());
  const Type right = promoted(b.type());
  if (left == right) return left;
  if (is_integer(left) && is_integer(right)) {
    constexpr std::array by_rank{Type::pointer, Type::u64, Type::i64, Type::u32};
    return *std::ranges::find_if(by_rank, [&](Type type) { return type == left || type == right; });
  }
  if (is_condition(left) && is_condition(right)) return Type::mask;
  if (is_number(a) && is_number(b) && is_float(left) && is_float(right))
    return std::max(left, right);
  if (is_float(left) && is_number(b) && !is_condition(right)) return left;
  if (is_float(right) && is_number(a) && !is_condition(left)) return right;
  throw Error(fmt::format("an operation mixes {} and {}; convert one of them", name_of(a.type()),
                          name_of(b.type())));
}

void check_kind(Operation operation, Type type) {
  const bool for_integers =
      is_bitwise(operation) || is_shift(operation) || operation == multiply_high;
  const bool for_floats = operation == reciprocal || operation == square_root;
  if (is_condition(type) && !is_bitwise(operation))
    throw Error("conditions take only &, |, ^ and !; select() makes a number of one");
  if ((for_integers && is_float(type)) || (for_floats && !is_float(type)) ||
      (operation == multiply_high && bits_of(type) != 32))
    throw Error(fmt::format("this operation does not take {}; as() reads bits as another type",
                            name_of(type)));
  if (is_float(type) && bits_of(type) < 16)
    throw Error(fmt::format("there is no arithmetic on {}; convert it to f32", name_of(type)));
}

/// The result of an integer operation with a number on its right, if that takes less work.
std::optional<Value> shortcut(Operation operation, const Value& a, const Value& b) {
  const u64 number = b.raw().bits;
  const bool all_ones = number == low_bits<u64>(bits_of(a.type()));
  if (b.storage() != Storage::literal) return std::nullopt;
  if (operation == multiply || operation == bit_and) {
    if (number == 0) return b;
    if (operation == bit_and && all_ones) return snapshot(a);
    if (operation == multiply && std::has_single_bit(number)) return a << std::countr_zero(number);
  } else if (number == 0 &&
             (operation <= subtract || is_bitwise(operation) || is_shift(operation))) {
    return snapshot(a);
  }
  return std::nullopt;
}

/// The scalar unit compares 32 bits at a time.
Value wide_scalar_comparison(Operation comparison, const Value& a, const Value& b) {
  const Type upper = is_signed(a.type()) ? Type::i32 : Type::u32;
  const Value by_low = evaluate(comparison, std::array{a.part(0), b.part(0)});
  const Value by_high = evaluate(comparison, std::array{a.part(1).as(upper), b.part(1).as(upper)});
  return rasm::select(a.part(1) == b.part(1), by_low, by_high);
}

Value compare(Operation comparison, const Value& a, const Value& b) {
  KernelDraft& kernel = *kernel_of(std::array{a, b});
  if (is_float(a.type()) || a.raw().per_lane() || b.raw().per_lane())
    return kernel.wrap(kernel.compute(comparison, Storage::scalar, Type::mask, kernel.exec().count,
                                      std::array{a.raw(), b.raw()}));
  if (is_wide(a)) return wide_scalar_comparison(comparison, a, b);
  Value result = primitive(comparison, Type::boolean, {a, b});
  kernel.remember(result.raw(), comparison, a.raw(), b.raw());
  return result;
}

Value on_integers(Operation operation, Value a, Value b) {
  const bool commutes = operation == add || (operation >= multiply && operation <= maximum) ||
                        (operation >= bit_and && operation <= bit_xor);
  if (commutes && is_number(a)) std::swap(a, b);
  if (const std::optional<Value> result = shortcut(operation, a, b)) return *result;
  if (operation == divide) return integer_quotient(a, b);
  if (is_wide(a) && operation == multiply) return wide_product(a, b);
  if (is_wide(a) && (operation == minimum || operation == maximum))
    return rasm::select(operation == minimum ? a < b : a > b, a, b);
  Value result = primitive(operation, a.type(), {a, b});
  KernelDraft& kernel = *result.kernel();
  const bool moves_an_address = is_wide(a) || b.storage() == Storage::lds ||
                                (is_number(b) && kernel.origin(a.raw()) != nullptr);
  if (operation == add && moves_an_address) kernel.remember(result.raw(), add, a.raw(), b.raw());
  return result;
}

Value on_floats(Operation operation, const Operands& operands) {
  const Type type = operands[0].type();
  if (type == Type::bf16 || (type == Type::f16 && operation == divide)) {
    Operands wider;
    for (const Value& operand : operands) wider.push_back(operand.to(Type::f32));
    const Value result = evaluate(operation, {wider.data(), wider.size()});
    return is_comparison(operation) ? result : result.to(type);
  }
  if (is_comparison(operation)) return compare(operation, operands[0], operands[1]);
  const u32 count = operands[0].count();
  if (operands.size() == 1) return primitive(operation, type, {operands[0]}, count);
  if (operands.size() == 2) return primitive(operation, type, {operands[0], operands[1]}, count);
  return primitive(operation, type, {operands[0], operands[1], operands[2]}, count);
}

Value on_conditions(Operation operation, Type type, const Value& a, const Value& b) {
  if (type == Type::boolean) return primitive(operation, type, {a, b});
  KernelDraft& kernel = *kernel_of(std::array{a, b});
  const RegisterValue left = kernel.as_mask(a.raw());
  return primitive(operation, type, {kernel.wrap(left), kernel.wrap(kernel.as_mask(b.raw()))},
                   left.count);
}

Value on_each_element(Operation operation, std::span<const Value> operands, Type type, u32 count) {
  if (is_comparison(operation)) throw Error("a comparison takes single elements");
  for (const Value& operand : operands)
    if (operand.count() != 1 && operand.count() != count)
      throw Error(
          fmt::format("an operation mixes values of {} and {} elements", operand.count(), count));
  const bool in_pairs = type == Type::f16 && count % 2 == 0 && operation != divide &&
                        operands.size() > 1 && !std::ranges::all_of(operands, is_number);
  Operands spread(operands.begin(), operands.end());
  for (Value& operand : spread)
    if (in_pairs)
      operand =
          operand.count() == 1 ? pack({operand.to(type), operand.to(type)}) : operand.to(type);
  const u32 step = in_pairs ? 2 : 1;
  return for_elements(count / step, [&](u32 at) {
    Operands picked;
    for (const Value& operand : spread) {
      const u32 first = operand.count() == step ? 0 : at * step;
      picked.push_back(in_pairs ? operand.slice(first, 2) : operand[first]);
    }
    return in_pairs ? on_floats(operation, picked)
                    : evaluate(operation, {picked.data(), picked.size()});
  });
}

Value fold(Operation operation, const Operands& operands, KernelDraft* kernel) {
  boost::container::static_vector<RegisterValue, 3> numbers;
  for (const Value& operand : operands) numbers.push_back(operand.raw());
  RegisterValue result = folded(operation, {numbers.data(), numbers.size()});
  for (const RegisterValue& number : numbers)
    if (number.storage == Storage::lds && operation == add && result.type == Type::u32)
      result = {.storage = Storage::lds, .index = number.index, .bits = result.bits};
  return {kernel, result};
}

Value binary(Operation operation, const Value& a, const Value& b) {
  return evaluate(operation, std::array{a, b});
}

/// Flips or clears the sign of each float.
Value with_signs(const Value& a, Operation operation) {
  if (bits_of(a.type()) < 16) check_kind(add, a.type());
  if (is_wide(a) && a.count() > 1)
    return for_elements(a.count(), [&](u32 at) { return with_signs(a[at], operation); });
  const u32 signs = bits_of(a.type()) == 16 ? 0x8000'8000 : 0x8000'0000;
  return for_elements(a.dwords(),
                      [&](u32 at) {
                        if (is_wide(a) && at == 0) return a.part(at);
                        return binary(operation, a.part(at), operation == bit_and ? ~signs : signs);
                      })
      .as(a.type(), a.count());
}

}  // namespace

Value snapshot(const Value& value) {
  KernelDraft* kernel = value.kernel();
  if (kernel == nullptr || !kernel->is_variable(value.raw())) return value;
  return kernel->wrap(kernel->copy_to(value.storage(), value.raw()));
}

Value primitive(Operation operation, Type type, std::initializer_list<Value> operands, u32 count) {
  KernelDraft& kernel = *kernel_of(operands);
  std::array<RegisterValue, 3> raw;
  std::ranges::transform(operands, raw.begin(), &Value::raw);
  const bool per_lane =
      std::ranges::any_of(raw, &RegisterValue::per_lane) || operation == convert ||
      (operation == Operation::select ? raw[0].type == Type::mask : is_float(type));
  return kernel.wrap(kernel.compute(operation, per_lane ? Storage::vector : Storage::scalar, type,
                                    count, {raw.data(), operands.size()}));
}

Value evaluate(Operation operation, std::span<const Value> operands) {
  KernelDraft* kernel = kernel_of(operands);
  const Value& first = operands[0];
  Type type = promoted(first.type());
  if (!is_shift(operation))
    for (const Value& other : operands.subspan(1)) {
      const bool settled = type != promoted(first.type());
      type = common_type(settled ? operands[1] : first, other);
    }
  check_kind(operation, type);
  if (is_condition(type) && !(is_number(first) && is_number(operands[1])))
    return on_conditions(operation, type, first, operands[1]);
  if (const u32 count = std::ranges::max(operands, {}, &Value::count).count(); count > 1)
    return on_each_element(operation, operands, type, count);

  Operands ready(operands.begin(), operands.end());
  if (is_shift(operation) && !is_integer(ready[1].type()))
    throw Error("a shift's distance is an integer");
  for (u32 at = 0; at < ready.size(); ++at) {
    // The lowering extends a u32 that is added to 64 bits.
    const bool stays = operation == add && bits_of(type) == 64 && !is_float(type) &&
                       ready[at].type() == Type::u32 && !is_number(ready[at]);
    const Type wanted = is_shift(operation) && at == 1 ? Type::u32 : type;
    if (!stays && ready[at].type() != wanted) ready[at] = ready[at].to(wanted);
  }
  if (operation == divide && is_integer(type) && is_number(ready[1]) && ready[1].raw().bits == 0)
    throw Error("division by zero");
  if (operation == multiply_add && is_integer(type)) return ready[0] * ready[1] + ready[2];
  if (std::ranges::all_of(ready, is_number)) return fold(operation, ready, kernel);
  if (is_float(type)) return on_floats(operation, ready);
  if (is_comparison(operation)) return compare(operation, ready[0], ready[1]);
  if (ready[0].type() != type) std::swap(ready[0], ready[1]);
  if (ready[1].type() != type && !is_shift(operation) && is_number(ready[0]))
    ready[1] = ready[1].to(type);
  return on_integers(operation, ready[0], ready[1]);
}

}  // namespace rasm::builder

namespace rasm {

using builder::binary;
using builder::evaluate;

Value operator+(const Value& a, const Value& b) { return binary(Operation::add, a, b); }
Value operator-(const Value& a, const Value& b) { return binary(Operation::subtract, a, b); }
Value operator*(const Value& a, const Value& b) { return binary(Operation::multiply, a, b); }
Value operator/(const Value& a, const Value& b) { return binary(Operation::divide, a, b); }
Value operator&(const Value& a, const Value& b) { return binary(Operation::bit_and, a, b); }
Value operator|(const Value& a, const Value& b) { return binary(Operation::bit_or, a, b); }
Value operator^(const Value& a, const Value& b) { return binary(Operation::bit_xor, a, b); }
Value operator<<(const Value& a, const Value& distance) {
  return binary(Operation::shift_left, a, distance);
}
Value operator>>(const Value& a, const Value& distance) {
  return binary(Operation::shift_right, a, distance);
}
Value operator==(const Value& a, const Value& b) { return binary(Operation::equal, a, b); }
Value operator!=(const Value& a, const Value& b) { return binary(Operation::not_equal, a, b); }
Value operator<(const Value& a, const Value& b) { return binary(Operation::less, a, b); }
Value operator<=(const Value& a, const Value& b) { return binary(Operation::less_equal, a, b); }
Value operator>(const Value& a, const Value& b) { return binary(Operation::greater, a, b); }
Value operator>=(const Value& a, const Value& b) { return binary(Operation::greater_equal, a, b); }
Value min(const Value& a, const Value& b) { return binary(Operation::minimum, a, b); }
Value max(const Value& a, const Value& b) { return binary(Operation::maximum, a, b); }
Value multiply_high(const Value& a, const Value& b) {
  return binary(Operation::multiply_high, a, b);
}
Value reciprocal(const Value& a) { return evaluate(Operation::reciprocal, {&a, 1}); }
Value sqrt(const Value& a) { return evaluate(Operation::square_root, {&a, 1}); }

Value fma(const Value& a, const Value& b, const Value& c) {
  return evaluate(Operation::multiply_add, std::array{a, b, c});
}

Value operator%(const Value& a, const Value& b) {
  const Type type = builder::common_type(a, b);
  builder::check_kind(Operation::shift_left, type);
  if (b.storage() == Storage::literal && b.count() == 1 && !is_signed(type) &&
      std::has_single_bit(b.to(type).raw().bits))
    return a & (b.to(type) - 1);
  return a - a / b * b;
}

Value operator-(const Value& a) {
  return is_float(a.type()) ? builder::with_signs(a, Operation::bit_xor) : 0 - a;
}

Value operator~(const Value& a) { return is_condition(a.type()) ? !a : a ^ -1; }

Value operator!(const Value& condition) {
  return is_condition(condition.type()) ? condition ^ true : condition == 0;
}

Value abs(const Value& a) {
  if (is_float(a.type())) return builder::with_signs(a, Operation::bit_and);
  return is_signed(a.type()) ? max(a, -a) : builder::snapshot(a);
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  builder::kernel_of(std::array{condition, if_true, if_false});
  if (!is_condition(condition.type())) throw Error("select() takes a condition first");
  const Type type =
      if_true.type() == if_false.type() ? if_true.type() : builder::common_type(if_true, if_false);
  if (type == Type::mask || (type == Type::boolean && condition.type() == Type::mask))
    return (condition & if_true) | (~condition & if_false);
  const u32 count = std::max(if_true.count(), if_false.count());
  const auto spread = [&](const Value& value) {
    if (value.count() == count) return value.to(type);
    if (value.count() != 1) throw Error("select() takes values of as many elements");
    return builder::for_elements(count, [element = value.to(type)](u32) { return element; });
  };
  const Value yes = spread(if_true);
  const Value no = spread(if_false);
  if (condition.raw().is_number()) return builder::snapshot(condition.raw().bits != 0 ? yes : no);
  builder::KernelDraft& kernel = *condition.kernel();
  const bool per_lane = yes.raw().per_lane() || no.raw().per_lane();
  return builder::primitive(
      Operation::select, type,
      {per_lane ? kernel.wrap(kernel.as_mask(condition.raw())) : condition, yes, no}, count);
}

Value extract_bits(const Value& a, u32 first, u32 width) {
  if (!is_integer(a.type()) || bits_of(a.type()) != 32 || a.count() != 1 || width == 0 ||
      u64{first} + width > 32)
    throw Error("extract_bits() takes a 32-bit integer, and bits within it");
  if (first + width == 32) return a >> first;
  if (a.raw().is_number()) return a << (32 - first - width) >> (32 - width);
  if (first == 0 && !is_signed(a.type())) return a & low_bits(width);
  return builder::primitive(Operation::extract_bits, a.type(), {a, first, width});
}

}  // namespace rasm
