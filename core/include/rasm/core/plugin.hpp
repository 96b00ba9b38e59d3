// What a loadable module exports.
#pragma once

#include <memory>
#include <span>

#include "rasm/core/target.hpp"

namespace rasm {

/// Raised with every change to a core header that an already built plugin would notice.
inline constexpr u32 plugin_interface_version = 1;

class Plugin {
 public:
  virtual ~Plugin() = default;

  virtual std::span<const Processor> processors() const = 0;
  /// `options` has been checked against the processor, and its wave size is set.
  virtual std::unique_ptr<Target> make_target(const Processor& processor,
                                              const TargetOptions& options) const = 0;
};

/// The module's one exported symbol, `rasm_plugin`. The version stays first in every release.
struct PluginEntry {
  u32 interface_version;
  const Plugin& (*instance)();
};

template <class P>
const Plugin& plugin_instance() {
  static const P plugin;
  return plugin;
}

}  // namespace rasm

/// Exports a `rasm::Plugin` class from a module.
#define RASM_PLUGIN(...)                                                          \
  extern "C" [[gnu::visibility("default")]] const rasm::PluginEntry rasm_plugin { \
    rasm::plugin_interface_version, &rasm::plugin_instance<__VA_ARGS__>           \
  }
