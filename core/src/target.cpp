#include "rasm/core/target.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/core/diagnostic.hpp"

namespace rasm {
namespace {

std::string feature(std::string_view name, Setting setting) {
  if (setting == Setting::any) return "";
  return fmt::format(":{}{}", name, setting == Setting::on ? '+' : '-');
}

}  // namespace

std::optional<i64> Processor::find_capability(std::string_view capability) const {
  const auto found = std::ranges::lower_bound(capabilities, capability, {}, &Capability::name);
  if (found == capabilities.end() || found->name != capability) return std::nullopt;
  return values[static_cast<std::size_t>(found - capabilities.begin())];
}

Target::Target(const Processor& processor, const TargetOptions& options)
    : processor_(&processor), options_(options) {}

std::string Target::id() const {
  return std::string(name()) + feature("sramecc", options_.sramecc) +
         feature("xnack", options_.xnack);
}

i64 Target::capability(std::string_view name) const {
  if (const std::optional<i64> value = processor_->find_capability(name)) return *value;
  std::vector<std::string_view> names;
  for (const Capability& known : processor_->capabilities) names.push_back(known.name);
  throw Error(fmt::format("unknown capability '{}'{}", name, did_you_mean(name, names)));
}

}  // namespace rasm
