#include "rasm/emulator/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "dependencies.hpp"
#include "races.hpp"
#include "uninit.hpp"

namespace rasm {
namespace {

struct NamedCheck {
  std::string_view name;
  std::shared_ptr<Instrument> (*make)();  ///< Null for `bounds`, which memory operations do.
};

constexpr std::array known_checks{
    NamedCheck{"bounds", nullptr},
    NamedCheck{"races", &emulator::make_race_check},
    NamedCheck{"uninit", &emulator::make_uninit_check},
    NamedCheck{"waits", &emulator::make_wait_check},
    NamedCheck{"hazards", &emulator::make_hazard_check},
};

}  // namespace

std::vector<std::string_view> Checks::names() {
  std::vector<std::string_view> all(known_checks.size());
  std::ranges::transform(known_checks, all.begin(), &NamedCheck::name);
  return all;
}

Checks Checks::parse(std::string_view list) {
  if (list == "none") return {};
  std::vector<std::string> chosen;
  boost::split(chosen, list, [](char c) { return c == ','; });
  for (const std::string& name : chosen) {
    if (list != "all" && std::ranges::count(known_checks, name, &NamedCheck::name) == 0) {
      throw Error(fmt::format("unknown check '{}'; use all, none or a list of {}", name,
                              fmt::join(names(), ", ")));
    }
  }
  Checks checks;
  for (const NamedCheck& check : known_checks) {
    if (list != "all" && std::ranges::count(chosen, check.name) == 0) continue;
    if (check.make == nullptr) {
      checks.bounds_ = true;
    } else {
      checks.instruments_.push_back(check.make());
    }
  }
  return checks;
}

}  // namespace rasm
