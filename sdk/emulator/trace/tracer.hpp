// Prints what chosen waves do, and what they hold at chosen places.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>

#include "rasm/code_object/code_object.hpp"
#include "rasm/emulator/checks.hpp"
#include "values.hpp"

namespace rasm::emulator {

struct TraceOptions {
  struct Range {
    u32 first = 0;
    u32 last = ~0U;
  };

  bool every_instruction = false;
  std::vector<std::string> places;  ///< As for `find_place`.
  std::string stop;                 ///< A place that ends the run.
  u32 visit = 0;                    ///< Only a wave's nth arrival at a place counts; 0 for each.
  std::vector<Probe> probes;        ///< With none, what the instruction at a place reads.
  std::optional<ValueType> type;

  std::string kernel;  ///< A part of its name.
  std::array<Range, 3> workgroups{};
  u64 waves = ~u64{0};
  u64 lanes = ~u64{0};

  bool has_one_workgroup() const;

  /// `X[,Y[,Z]]`, where each is a number, `A-B` or `*`. Throws `Error`.
  static std::array<Range, 3> parse_workgroups(std::string_view text);
  /// Such as `0,4-7`, as a bit for each. Throws `Error`.
  static u64 parse_list(std::string_view text);
};

/// Writes to standard output, a workgroup at a time.
class Tracer final : public Instrument {
 public:
  explicit Tracer(TraceOptions options);

  std::unique_ptr<Observer> observe(RunContext& context) override;

  /// Throws an `Error` if something that was asked for has not been shown.
  void require_shown() const;

 private:
  class Follower;

  struct Place {
    std::string name;
    bool stops = false;
    std::atomic<bool> exists = false;
    std::atomic<bool> shown = false;
  };

  struct KernelPlaces {
    CodeObject code;  ///< Keeps the kernel, and so the key, from being used again.
    std::multimap<u64, Place*> by_address;
  };

  TraceOptions options_;
  std::list<Place> places_;
  std::atomic<bool> any_wave_ = false;
  std::mutex mutex_;
  std::map<const Kernel*, KernelPlaces> kernels_;
};

}  // namespace rasm::emulator
