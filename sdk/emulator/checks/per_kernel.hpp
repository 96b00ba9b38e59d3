// Remembers what static analysis has said of each kernel, for the launches that follow.
#pragma once

#include <map>
#include <mutex>

#include "rasm/code_object/code_object.hpp"

namespace rasm::emulator {

template <class Answer>
class PerKernel {
 public:
  Answer find(const CodeObject& code, const Kernel& kernel, const auto& analyse) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(&kernel); found != known_.end()) return found->second.second;
    if (known_.size() == most_kernels) known_.clear();
    return known_.try_emplace(&kernel, code, analyse()).first->second.second;
  }

 private:
  static constexpr std::size_t most_kernels = 1024;

  std::mutex mutex_;
  /// With the code object, which keeps another kernel from taking the same address.
  std::map<const Kernel*, std::pair<CodeObject, Answer>> known_;
};

}  // namespace rasm::emulator
