#include <fmt/core.h>

#include <algorithm>

#include "command.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::cli {

int archs(const Arguments& arguments) {
  Options options("rasm archs\n\nLists each processor with its plugin, generation and wave sizes.");
  options.parse(arguments);

  const Registry& registry = Registry::standard();
  std::size_t width = 8;
  for (const Processor* processor : registry.processors())
    width = std::max({width, registry.plugin_of(*processor).size(), processor->generation.size()});
  for (const Processor* processor : registry.processors()) {
    const auto if_it_has = [&](std::string_view name) {
      return processor->find_capability(name).value_or(0) != 0 ? name : "";
    };
    fmt::print("{:16} {:{}} {:{}} {:6} {:6}  {}\n", processor->name, registry.plugin_of(*processor),
               width, processor->generation, width, if_it_has("wave32"), if_it_has("wave64"),
               processor->about);
  }
  return 0;
}

}  // namespace rasm::cli
