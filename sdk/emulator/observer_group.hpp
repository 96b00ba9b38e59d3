// Several observers as one.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "rasm/core/observer.hpp"

namespace rasm::emulator {

class ObserverGroup final : public Observer {
 public:
  explicit ObserverGroup(std::vector<std::unique_ptr<Observer>> members)
      : members_(std::move(members)) {
    for (const auto& member : members_)
      for (const Space space : {Space::global, Space::local, Space::scratch})
        if (member->watches(space)) watching_[static_cast<u8>(space)].push_back(member.get());
  }

  bool empty() const { return members_.empty(); }

  /// A member may leave out the site that is being bound.
  bool watches(Space space) const override {
    return std::ranges::any_of(watching_[static_cast<u8>(space)],
                               [&](const Observer* member) { return member->watches(space); });
  }
  void access(const Wave& wave, const MemoryAccess& access) override {
    for (Observer* member : watching_[static_cast<u8>(access.space)]) member->access(wave, access);
  }

  void bind_before(const Site& site, Binder& binder) override {
    each(&Observer::bind_before, site, binder);
  }
  void bind_after(const Site& site, Binder& binder) override {
    each(&Observer::bind_after, site, binder);
  }
  void workgroup_started(const Workgroup& workgroup) override {
    each(&Observer::workgroup_started, workgroup);
  }
  void workgroup_ended(const Workgroup& workgroup) override {
    each(&Observer::workgroup_ended, workgroup);
  }
  void barrier_signalled(const Wave& wave, const Barrier& barrier) override {
    each(&Observer::barrier_signalled, wave, barrier);
  }
  void barrier_passed(const Wave& wave, const Barrier& barrier) override {
    each(&Observer::barrier_passed, wave, barrier);
  }
  void finish() override { each(&Observer::finish); }

 private:
  void each(auto event, auto&... arguments) {
    for (const auto& member : members_) (*member.*event)(arguments...);
  }

  std::vector<std::unique_ptr<Observer>> members_;
  std::array<std::vector<Observer*>, 3> watching_;
};

}  // namespace rasm::emulator
