// Gives virtual registers their numbers.
#pragma once

#include "builder/liveness.hpp"

namespace rasm::builder {

/// Places the values of one file, and gives how many registers they take. `reason` says where the
/// limit comes from, for the `LateError` that is thrown if they do not fit.
u32 allocate(Program& program, const Liveness& liveness, Storage file, const RegisterLimits& limits,
             std::string_view reason);

std::string_view name_of_file(Storage file);

}  // namespace rasm::builder
