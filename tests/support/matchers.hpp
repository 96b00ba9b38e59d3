// Assertions that many tests share.
#pragma once

#include <gmock/gmock.h>

#include "rasm/core/diagnostic.hpp"

namespace rasm::testing {

/// Matches a function that throws an `Error` whose message has each of the parts.
template <class... Parts>
auto fails_with(const Parts&... parts) {
  return ::testing::ThrowsMessage<Error>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace rasm::testing
