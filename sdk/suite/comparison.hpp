// Holds a buffer against what was expected of it.
#pragma once

#include "buffers.hpp"

namespace rasm::suite {

/// Nothing if `result` is as expected. Otherwise a message that lists the first differences.
std::optional<std::string> compare(const std::byte* result, const Buffer& buffer,
                                   const Expectation& expectation);

}  // namespace rasm::suite
