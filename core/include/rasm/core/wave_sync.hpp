// Where a launch keeps the barriers that waves of different workgroups share.
#pragma once

#include "rasm/core/types.hpp"

namespace rasm::wave_sync {

inline constexpr u64 address = u64{0xd} << 40;

/// One word for each resource, which starts as zero and is the plugin's to use.
using Resources = std::array<u64, 64>;

}  // namespace rasm::wave_sync
