// The values of a kernel that is being built, and arithmetic on them.
#pragma once

#include <bit>
#include <concepts>
#include <initializer_list>
#include <span>

#include "rasm/core/register_value.hpp"

namespace rasm {

namespace builder {
class KernelDraft;
}

/// A handle, cheap to copy, that is good for as long as its `KernelBuilder`. An operation gives a
/// new value, which is scalar if it is an integer that the whole wave shares, and which cannot be
/// used past the end of the branch or loop that made it. Numbers are folded. Mistakes throw
/// `Error`.
class Value {
 public:
  Value() = default;
  Value(builder::KernelDraft* kernel, const RegisterValue& value)
      : kernel_(kernel), value_(value) {}
  template <std::integral T>
  Value(T number) : value_(RegisterValue::literal(static_cast<u64>(number), type_of<T>())) {}
  Value(f32 number) : value_(RegisterValue::literal(std::bit_cast<u32>(number), Type::f32)) {}
  Value(f64 number) : value_(RegisterValue::literal(std::bit_cast<u64>(number), Type::f64)) {}

  Type type() const { return value_.type; }
  u32 count() const { return value_.count; }
  u32 bytes() const { return value_.bytes(); }
  u32 dwords() const { return value_.dwords(); }
  Storage storage() const { return value_.storage; }
  const RegisterValue& raw() const { return value_; }
  builder::KernelDraft* kernel() const { return kernel_; }

  /// A view of some of its registers, as `u32`.
  Value part(u32 first_dword, u32 dwords = 1) const;
  /// A view of elements that start at a register's edge.
  Value slice(u32 first, u32 count) const;
  /// A view of the element, or a copy if it starts within a register.
  Value operator[](u32 element) const;
  /// A view of its bits as elements of another type: as many as fit, unless `count` says.
  Value as(Type type, u32 count = 0) const;
  /// Each element's number in another type. Floats round to nearest, or toward zero to an integer.
  Value to(Type type) const;
  /// Gives it a name for errors and listings.
  Value named(std::string_view name) const;

 private:
  template <class T>
  static constexpr Type type_of() {
    if (std::same_as<T, bool>) return Type::boolean;
    if (sizeof(T) == 8) return std::is_signed_v<T> ? Type::i64 : Type::u64;
    return std::is_signed_v<T> ? Type::i32 : Type::u32;
  }

  builder::KernelDraft* kernel_ = nullptr;
  RegisterValue value_;
};

// Integers are promoted as in C. Floats must have one type, which a number takes on. A value of one
// element goes with each element of the other operand.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator%(const Value& a, const Value& b);
Value operator-(const Value& a);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator~(const Value& a);
Value operator<<(const Value& a, const Value& distance);
Value operator>>(const Value& a, const Value& distance);

// These give conditions, which `&`, `|`, `^` and `!` combine.
Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value operator>(const Value& a, const Value& b);
Value operator>=(const Value& a, const Value& b);
Value operator!(const Value& condition);

Value select(const Value& condition, const Value& if_true, const Value& if_false);
Value min(const Value& a, const Value& b);
Value max(const Value& a, const Value& b);
Value abs(const Value& a);
/// `a * b + c`, rounded once.
Value fma(const Value& a, const Value& b, const Value& c);
/// The upper 32 bits of the product.
Value multiply_high(const Value& a, const Value& b);
/// These two are the hardware's approximations.
Value reciprocal(const Value& a);
Value sqrt(const Value& a);
/// `width` bits of a 32-bit integer from bit `first` on, extended by its sign if it has one.
Value extract_bits(const Value& a, u32 first, u32 width);
/// The first active lane's value, as a scalar.
Value uniform(const Value& a);
/// The elements of all the values, which have one type, packed in order.
Value pack(std::span<const Value> values);
inline Value pack(std::initializer_list<Value> values) {
  return pack(std::span(values.begin(), values.size()));
}
/// Copies into a variable or a view of one. One element fills all of them.
void assign(const Value& variable, const Value& from);

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a variable's views are variables.
/// Registers that can be written again, in active lanes if they are per-lane. Assigning to one
/// emits code; a `Value` made from it is a view, and sees what is assigned later.
class Variable : public Value {
 public:
  explicit Variable(const Value& view) : Value(view) {}
  Variable(const Variable&) = default;
  ~Variable() = default;

  Variable& operator=(const Value& from) {
    assign(*this, from);
    return *this;
  }
  Variable& operator=(const Variable& from) {
    if (this != &from) assign(*this, from);
    return *this;
  }
  Variable& operator+=(const Value& other) { return *this = *this + other; }
  Variable& operator-=(const Value& other) { return *this = *this - other; }
  Variable& operator*=(const Value& other) { return *this = *this * other; }

  Variable part(u32 first_dword, u32 dwords = 1) const {
    return Variable(Value::part(first_dword, dwords));
  }
  Variable slice(u32 first, u32 count) const { return Variable(Value::slice(first, count)); }
  Variable operator[](u32 element) const { return Variable(Value::operator[](element)); }
  Variable as(Type type, u32 count = 0) const { return Variable(Value::as(type, count)); }
  Variable named(std::string_view name) const { return Variable(Value::named(name)); }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace rasm
