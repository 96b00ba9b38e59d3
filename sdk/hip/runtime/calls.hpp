// What every HIP call shares: errors as exceptions, the calling thread's state, and handles.
#pragma once

#include <hip/hip_runtime_api.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "rasm/core/diagnostic.hpp"

namespace rasm::hip {

/// 5 or more: the HIP release whose name this library has, and so whose layouts it follows.
extern const int release;

/// Ends a call with this code.
struct Failure {
  hipError_t code;
};

inline void require(bool condition, hipError_t otherwise = hipErrorInvalidValue) {
  if (!condition) throw Failure{otherwise};
}

/// What a pointer parameter points to.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Trivial, so that calls still work while the process exits.
struct Caller {
  int device = 0;
  hipError_t last_error = hipSuccess;
  hipError_t last_result = hipSuccess;
  bool per_thread_default = false;  ///< In this call the null stream means the thread's own.
};

inline thread_local Caller caller;

/// Keeps a call's result by the last-error rule, and gives it back.
hipError_t record(hipError_t result);
/// The code for the exception that is being handled.
hipError_t code_of_exception();

/// The body of an exported function. It returns a code or nothing.
template <class Body>
hipError_t call(const Body& body) noexcept try {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return record(hipSuccess);
  } else {
    return record(body());
  }
} catch (...) {
  return record(code_of_exception());
}

/// Writes to standard error, unless the process has already said this about this place.
void say_once(const Diagnostic& diagnostic, std::string_view scope = "");
void warn_once(std::string message);

/// Says once that `what` is not supported, and fails the call.
[[noreturn]] void refuse(std::string_view what);

/// Objects by handle. A handle is never given out again, so that a stale one is always noticed.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(hipError_t unknown = hipErrorInvalidHandle) : unknown_(unknown) {}

  Handle add(std::shared_ptr<Object> object) {
    const std::scoped_lock lock(mutex_);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the handle is opaque.
    const auto handle = reinterpret_cast<Handle>(next_ += 16);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<Object> at(Handle handle) const {
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.find(handle);
    require(found != objects_.end(), handle == nullptr ? hipErrorInvalidHandle : unknown_);
    return found->second;
  }

  std::shared_ptr<Object> take(Handle handle) {
    std::shared_ptr<Object> object = at(handle);
    remove(handle);
    return object;
  }

  void remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    objects_.erase(handle);
  }

  void remove_if(const auto& unwanted) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) { return unwanted(*entry.second); });
  }

 private:
  hipError_t unknown_;
  mutable std::mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
  std::uintptr_t next_ = 0x1000;
};

/// The process's one `T`. It is never destroyed, as programs call HIP from their own destructors.
template <class T>
T& the() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace rasm::hip
