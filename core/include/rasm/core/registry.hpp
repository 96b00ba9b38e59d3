// Finds and loads plugins, and hands out their targets by name.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/target.hpp"

namespace rasm {

/// Safe to share between threads. Its processors and targets live as long as it does.
class Registry {
 public:
  /// Each path is a module, or a folder of `*.so` modules. Where two modules have the same
  /// processor, the earlier one serves it.
  explicit Registry(std::span<const std::string> paths);
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry();

  /// The plugins installed beside this library, then those in `RASM_PLUGIN_PATH`.
  static const Registry& standard();

  /// One warning for each module that did not load.
  std::span<const Diagnostic> problems() const;

  std::span<const Processor* const> processors() const;
  /// The name of the module that serves the processor.
  std::string_view plugin_of(const Processor& processor) const;

  /// `id` is a processor's name with any features, such as `gfx942:xnack-`. Throws `Error`.
  const Target& target(std::string_view id, TargetOptions options = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A target of the standard registry.
inline const Target& find_target(std::string_view id, const TargetOptions& options = {}) {
  return Registry::standard().target(id, options);
}

}  // namespace rasm
