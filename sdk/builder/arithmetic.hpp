// What the files that compute with values share.
#pragma once

#include "builder/kernel_draft.hpp"

namespace rasm::builder {

/// Promotes the operands, folds, and works element by element.
Value evaluate(Operation operation, std::span<const Value> operands);

/// One operation of the lowering on operands that it takes as they are. The result is scalar if it
/// can be.
Value primitive(Operation operation, Type type, std::initializer_list<Value> operands,
                u32 count = 1);

/// Both are single integers of one type.
Value integer_quotient(const Value& a, const Value& b);
Value wide_product(const Value& a, const Value& b);

/// The value as it is now: a copy if it is a variable.
Value snapshot(const Value& value);

/// A value of `count` elements, each of which `compute` gives for its index.
template <class Compute>
Value for_elements(u32 count, const Compute& compute) {
  std::vector<Value> elements;
  elements.reserve(count);
  for (u32 at = 0; at < count; ++at) elements.push_back(compute(at));
  return pack(elements);
}

}  // namespace rasm::builder
