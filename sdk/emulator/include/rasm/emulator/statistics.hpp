// Counts the instructions that launches execute.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "rasm/emulator/checks.hpp"

namespace rasm {

class Statistics final : public Instrument {
 public:
  struct Entry {
    Location location;
    std::string mnemonic;
    std::string text;
    bool inexact = false;  ///< The manual leaves its last bits to the hardware.
    u64 executions = 0;    ///< By waves.
    u64 active_lanes = 0;  ///< Summed over the executions.
  };

  /// By kernel, and by address in its code object.
  using Entries = std::map<std::pair<std::string, u64>, Entry>;

  std::unique_ptr<Observer> observe(RunContext& context) override;

  /// Over the launches that have ended.
  Entries entries() const;
  std::string to_json() const;

 private:
  class Counter;

  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace rasm
