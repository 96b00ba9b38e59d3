#include "rasm/emulator/statistics.hpp"

#include <bit>
#include <deque>
#include <nlohmann/json.hpp>

#include "rasm/core/codec.hpp"
#include "rasm/core/micro_op.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm {

class Statistics::Counter final : public Observer {
 public:
  Counter(Statistics& statistics, RunContext& context)
      : statistics_(&statistics), context_(&context) {}

  void bind_before(const Site& site, Binder& binder) override {
    binder.emit<count>(&tallies_.emplace_back(Tally{.site = &site}));
  }

  void bind_after(const Site& /*site*/, Binder& binder) override {
    tallies_.back().inexact = binder.inexact;
  }

  void finish() override {
    const Codec& codec = context_->kernel().target->codec();
    const std::scoped_lock lock(statistics_->mutex_);
    for (const Tally& tally : tallies_) {
      if (tally.executions == 0) continue;
      const Site& site = *tally.site;
      Entry& entry =
          statistics_
              ->entries_[{context_->kernel().name, site.address - context_->module().base()}];
      if (entry.executions == 0) {
        entry.location = context_->at(site.address, "").location;
        entry.mnemonic = codec.mnemonic(site.instruction.opcode);
        codec.print(site.instruction, {.llvm_dialect = true}, entry.text);
      }
      entry.inexact |= tally.inexact;
      entry.executions += tally.executions;
      entry.active_lanes += tally.active_lanes;
    }
  }

 private:
  struct Tally {
    const Site* site = nullptr;
    bool inexact = false;
    u64 executions = 0;
    u64 active_lanes = 0;
  };

  static void count(Wave& wave, Tally* const& tally) {
    ++tally->executions;
    tally->active_lanes += std::popcount(wave.exec());
  }

  Statistics* statistics_;
  RunContext* context_;
  std::deque<Tally> tallies_;
};

std::unique_ptr<Observer> Statistics::observe(RunContext& context) {
  return std::make_unique<Counter>(*this, context);
}

Statistics::Entries Statistics::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

std::string Statistics::to_json() const {
  using Json = nlohmann::ordered_json;
  Json instructions = Json::array();
  std::map<std::string, u64> by_mnemonic;
  u64 total = 0;
  bool bit_exact = true;
  for (const auto& [place, entry] : entries()) {
    Json& row = instructions.emplace_back(Json{{"kernel", place.first},
                                               {"address", place.second},
                                               {"text", entry.text},
                                               {"executions", entry.executions},
                                               {"active_lanes", entry.active_lanes},
                                               {"bit_exact", !entry.inexact}});
    if (entry.location.line != 0)
      row.update({{"file", entry.location.file}, {"line", entry.location.line}});
    by_mnemonic[entry.mnemonic] += entry.executions;
    total += entry.executions;
    bit_exact &= !entry.inexact;
  }
  const Json report{{"bit_exact", bit_exact},
                    {"executions", total},
                    {"mnemonics", by_mnemonic},
                    {"instructions", std::move(instructions)}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace rasm
