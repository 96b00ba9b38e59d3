// Counts what each instruction of each kernel does, over any number of launches.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "rasm/code_object/code_object.hpp"
#include "rasm/core/instruction.hpp"
#include "rasm/emulator/cache/levels.hpp"
#include "rasm/emulator/checks.hpp"

namespace rasm {

/// Safe to share between launches that run at the same time.
class Statistics final : public Instrument {
 public:
  struct Counts {
    u64 executions = 0;           ///< By waves.
    u64 active_lanes = 0;         ///< Summed over the executions.
    u64 transactions = 0;         ///< The L1 lines that global and scratch accesses touch.
    u64 fewest_transactions = 0;  ///< If the same bytes lay side by side.
    u64 lds_cycles = 0;
    u64 lds_bank_conflicts = 0;  ///< The cycles that there would not be without them.
    cache::Counts cache;         ///< All 0 unless the launches had `Caches`.

    Counts& operator+=(const Counts& more);
  };

  struct Entry : Counts {
    Instruction instruction;
    bool inexact = false;  ///< The manual leaves its last bits to the hardware.
  };

  struct Shape {
    Dim3 grid{};
    Dim3 block{};
    u32 dynamic_lds = 0;
  };

  /// One kernel of one code object. Addresses count from the start of the image.
  struct Profile {
    CodeObject code;
    Kernel kernel;
    u64 launches = 0;
    u64 waves = 0;
    Shape largest_launch;
    std::optional<CacheGeometry> caches;
    std::map<u64, Entry> instructions;  ///< Those that ran.
    /// The first for each place and check. One that has no instruction is at `nowhere`.
    std::map<std::pair<u64, std::string>, Diagnostic> findings;

    static constexpr u64 nowhere = ~u64{0};

    Counts total() const;
  };

  std::unique_ptr<Observer> observe(RunContext& context) override;
  void found(const RunContext& context, u64 address, const Diagnostic& finding) override;

  /// Over the launches that have ended, the kernel with the most executions first.
  std::vector<Profile> profiles() const;
  std::string to_json() const;
  /// One page that needs no other file.
  std::string to_html() const;

 private:
  class Counter;

  Profile& profile_of(const RunContext& context);

  mutable std::mutex mutex_;
  std::multimap<std::string, Profile> profiles_;  ///< By the kernel's name.
};

}  // namespace rasm
