// Finds LDS that is used before a transfer, or another wave's store, is known to have completed.
//
// Each dword remembers the last such operation on it by its number in its wave's queue. The wave
// itself may use the dword once it has waited for that number. Another wave goes by what had been
// waited for when the first one reached the last barrier between them.
#pragma once

#include <memory>
#include <string_view>

namespace rasm {
class Observer;
class RunContext;
}  // namespace rasm

namespace rasm::emulator {

/// Ordinary stores are followed only if `with_stores`.
std::unique_ptr<Observer> watch_lds_completion(RunContext& context, std::string_view check,
                                               bool with_stores);

}  // namespace rasm::emulator
