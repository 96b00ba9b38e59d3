// A plugin that uses nothing but core. It is built once for each interface version under test.
#include <stdexcept>

#include "rasm/core/plugin.hpp"

namespace {

constexpr std::array<rasm::Capability, 2> capabilities{{{"wave32", ""}, {"xnack", ""}}};
constexpr std::array<rasm::i64, 2> values{1, 1};
constexpr rasm::Processor processor{
    .name = "made-up-1", .capabilities = capabilities, .values = values};

class MadeUp final : public rasm::Plugin {
 public:
  std::span<const rasm::Processor> processors() const override { return {&processor, 1}; }
  std::unique_ptr<rasm::Target> make_target(const rasm::Processor& /*processor*/,
                                            const rasm::TargetOptions& /*options*/) const override {
    throw std::logic_error("only listed");
  }
};

}  // namespace

extern "C" const rasm::PluginEntry rasm_plugin{rasm::plugin_interface_version + VERSIONS_AHEAD,
                                               &rasm::plugin_instance<MadeUp>};
