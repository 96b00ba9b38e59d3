// Views of values, and what changes their form: conversion, packing and assignment.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "builder/arithmetic.hpp"
#include "builder/numbers.hpp"

namespace rasm {
namespace {

using builder::KernelDraft;
using builder::primitive;

std::string describe(const Value& value) {
  return value.kernel() != nullptr ? value.kernel()->describe(value.raw()) : "a number";
}

[[noreturn]] void refuse_conversion(Type from, Type to, std::string_view advice) {
  throw Error(fmt::format("cannot convert {} to {}{}", name_of(from), name_of(to), advice));
}

Type dword_type(Type like) { return is_signed(like) ? Type::i32 : Type::u32; }

Value integer_as_integer(const Value& from, Type type) {
  const u32 bits = bits_of(from.type());
  if (bits_of(type) <= bits) return from.as(type, 1);
  Value low = from.as(dword_type(from.type()), 1);
  if (bits < 32) low = extract_bits(low, 0, bits);
  if (bits_of(type) <= 32) return low.as(type, 1);
  return pack({low, is_signed(from.type()) ? low >> 31 : Value(0U)}).as(type);
}

/// To nearest and even, by adding just under half of what is dropped and the last kept bit.
Value rounded_to_bf16(const Value& real) {
  constexpr u32 quiet_nan = 0x7fc0;
  const Value bits = real.as(Type::u32);
  const Value rounded = (bits + 0x7fff + extract_bits(bits, 16, 1)) >> 16;
  const Value is_nan = (bits & 0x7fff'ffff) > 0x7f80'0000;
  return select(is_nan, quiet_nan, rounded).as(Type::bf16, 1);
}

Value widened_float(const Value& from) {
  if (bits_of(from.type()) < 8)
    refuse_conversion(from.type(), Type::f32, "; use the target's own instructions");
  if (from.type() == Type::bf16) return (from.as(Type::u32, 1) << 16).as(Type::f32);
  return primitive(Operation::convert, Type::f32, {from});
}

Value narrowed_float(const Value& from, Type type) {
  const bool rounds_once = from.type() == Type::f32 || bits_of(from.type()) < 32 ||
                           (type == Type::f16 && is_integer(from.type()));
  if (!rounds_once) refuse_conversion(from.type(), type, " with one rounding; go through f32");
  if (bits_of(type) < 8)
    refuse_conversion(from.type(), type, "; use the target's own instructions");
  const Value real = from.to(Type::f32);
  return type == Type::bf16 ? rounded_to_bf16(real) : primitive(Operation::convert, type, {real});
}

Value converted(const Value& from, Type type) {
  const Type source = from.type();
  if (is_condition(source)) return select(from, Value(1).to(type), Value(0).to(type));
  if (is_integer(source) && is_integer(type)) return integer_as_integer(from, type);
  if (is_float(source) && bits_of(source) < 32) return widened_float(from).to(type);
  if (is_float(type) && bits_of(type) < 32) return narrowed_float(from, type);
  if (is_integer(source) && bits_of(source) < 32) return from.to(Type::i32).to(type);
  if (is_integer(type) && bits_of(type) < 32) return from.to(dword_type(type)).to(type);
  if (is_integer(source) && bits_of(source) == 64 && type == Type::f64)
    return fma(from.part(1).as(dword_type(source)).to(type), 0x1p32, from.part(0).to(type));
  if (bits_of(is_integer(source) ? source : type) == 64 && is_integer(source) != is_integer(type))
    refuse_conversion(source, type, "; go through a 32-bit integer or f64");
  return primitive(Operation::convert, type, {from});
}

/// The dwords of densely packed values. Bits past the end are not defined.
std::vector<Value> packed_dwords(std::span<const Value> values) {
  std::vector<Value> dwords;
  u32 filled = 0;
  for (const Value& value : values) {
    const u32 bits = value.count() * bits_of(value.type());
    for (u32 at = 0; at < bits; at += 32) {
      const u32 width = std::min(bits - at, 32U);
      const u32 shift = filled % 32;
      Value piece = value.part(at / 32);
      if (width < 32 && shift + width != 32) piece = extract_bits(piece, 0, width);
      if (shift == 0) {
        dwords.push_back(piece);
      } else {
        dwords.back() = dwords.back() | piece << shift;
        if (shift + width > 32) dwords.push_back(piece >> (32 - shift));
      }
      filled += width;
    }
  }
  return dwords;
}

void assign_elements(KernelDraft& kernel, const RegisterValue& to, const Value& element) {
  const u32 bits = bits_of(to.type);
  const u32 period = std::min(std::lcm(bits, 32U) / bits, to.count);
  const Value pattern =
      period == 1 ? element : builder::for_elements(period, [&](u32) { return element; });
  for (u32 at = 0; at < to.dwords(); ++at)
    kernel.copy(to.part(at), pattern.raw().part(at % pattern.dwords()));
}

}  // namespace

Value Value::part(u32 first_dword, u32 dwords) const {
  if (dwords == 0 || u64{first_dword} + dwords > this->dwords())
    throw Error(fmt::format("{} has {} dwords, so there are not {} from dword {} on",
                            describe(*this), this->dwords(), dwords, first_dword));
  return {kernel_, value_.part(first_dword, dwords)};
}

Value Value::slice(u32 first, u32 count) const {
  const u32 bits = bits_of(type());
  if (count == 0 || u64{first} + count > this->count())
    throw Error(fmt::format("{} has {} elements, so there are not {} from element {} on",
                            describe(*this), this->count(), count, first));
  if (first * bits % 32 != 0)
    throw Error(fmt::format("element {} of {} starts within a register", first, describe(*this)));
  return part(first * bits / 32, divide_up(count * bits, 32)).as(type(), count);
}

Value Value::operator[](u32 element) const {
  const u32 bits = bits_of(type());
  const u32 shift = element * bits % 32;
  if (shift == 0 || element >= count()) return slice(element, 1);
  const u32 dword = element * bits / 32;
  Value found = part(dword) >> shift;
  if (shift + bits > 32) found = found | part(dword + 1) << (32 - shift);
  return found.as(type(), 1);
}

Value Value::as(Type type, u32 count) const {
  if (count == 0) count = std::max(this->count() * bits_of(this->type()) / bits_of(type), 1U);
  if (count * u64{bits_of(type)} > 32 * dwords() || !value_.present())
    throw Error(fmt::format("{} has {} dwords, too few for {} of {}", describe(*this), dwords(),
                            count, name_of(type)));
  RegisterValue view = value_.as(type, count);
  view.bits &= low_bits<u64>(count * bits_of(type));
  if (is_condition(type) &&
      (view.per_lane() ||
       (type == Type::mask && (view.is_number() || count != kernel_->exec().count))))
    throw Error(
        fmt::format("{} cannot be read as a condition: a mask is scalar, with a bit for each lane",
                    describe(*this)));
  return {kernel_, view};
}

Value Value::to(Type type) const {
  builder::kernel_of({this, 1});
  if (type == this->type()) return *this;
  if (is_condition(type)) refuse_conversion(this->type(), type, "; compare it with 0");
  if (count() > 1 && !is_condition(this->type()))
    return builder::for_elements(count(), [&](u32 at) { return (*this)[at].to(type); });
  if (value_.is_number()) return {kernel_, builder::converted_number(value_, type)};
  return converted(*this, type);
}

Value Value::named(std::string_view name) const {
  if (value_.is_register() && !value_.placed) kernel_->edit().set_name(value_, name);
  return *this;
}

Value uniform(const Value& a) {
  if (!a.raw().per_lane()) return builder::snapshot(a);
  KernelDraft& kernel = *a.kernel();
  return builder::for_elements(
             a.dwords(),
             [&](u32 at) {
               return kernel.wrap(kernel.compute(Operation::first_lane, Storage::scalar, Type::u32,
                                                 1, std::array{a.raw().part(at)}));
             })
      .as(a.type(), a.count());
}

Value pack(std::span<const Value> values) {
  KernelDraft* kernel = builder::kernel_of(values);
  if (values.empty()) throw Error("pack() takes at least one value");
  const Type type = values[0].type();
  u32 count = 0;
  for (const Value& value : values) {
    if (is_condition(value.type())) throw Error("conditions cannot be packed");
    const bool alike =
        is_integer(type) && is_integer(value.type()) && bits_of(type) == bits_of(value.type());
    if (value.type() != type && !alike)
      throw Error(fmt::format("pack() mixes {} and {}", name_of(type), name_of(value.type())));
    count += value.count();
  }
  if (values.size() == 1) return builder::snapshot(values[0]);
  const std::vector<Value> dwords = packed_dwords(values);
  const auto is_number = [](const Value& value) { return value.raw().is_number(); };
  if (dwords.size() <= 2 && std::ranges::all_of(dwords, is_number)) {
    const u64 bits = dwords[0].raw().bits | (dwords.size() == 2 ? dwords[1].raw().bits << 32 : 0);
    return Value(kernel, RegisterValue::literal(bits, Type::u64)).as(type, count);
  }
  if (dwords.size() == 1) return dwords[0].as(type, count);
  if (kernel == nullptr)
    throw Error("numbers alone pack into 64 bits at most; assign them to a variable's elements");
  const bool per_lane =
      std::ranges::any_of(dwords, [](const Value& value) { return value.raw().per_lane(); });
  const RegisterValue result =
      kernel->new_value(per_lane ? Storage::vector : Storage::scalar, type, count);
  for (u32 at = 0; at < dwords.size(); ++at) kernel->copy(result.part(at), dwords[at].raw());
  return kernel->wrap(result);
}

void assign(const Value& variable, const Value& from) {
  KernelDraft* kernel = builder::kernel_of(std::array{variable, from});
  if (kernel == nullptr) throw Error("a number cannot be written");
  const RegisterValue& to = variable.raw();
  kernel->require_variable(to);
  if (is_condition(to.type) != is_condition(from.type()) ||
      (to.type == Type::boolean && from.type() == Type::mask))
    throw Error(fmt::format("{} is of type {}, and cannot take a {}", describe(variable),
                            name_of(to.type), name_of(from.type())));
  if (to.type == Type::mask) {
    kernel->assign_mask(to, from.raw());
    return;
  }
  const bool by_number = from.raw().is_number() || (is_integer(to.type) && is_integer(from.type()));
  if (to.type != from.type() && !by_number)
    throw Error(
        fmt::format("{} is of type {}, and cannot take {}; to() converts, and as() keeps the bits",
                    describe(variable), name_of(to.type), name_of(from.type())));
  const Value source = from.to(to.type);
  if (source.count() == to.count) {
    kernel->copy(to, source.raw());
    return;
  }
  if (source.count() != 1)
    throw Error(fmt::format("{} has {} elements, and cannot take {}", describe(variable), to.count,
                            source.count()));
  assign_elements(*kernel, to, source);
}

}  // namespace rasm
