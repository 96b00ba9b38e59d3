// What watches a run: the checks by name, and the interface that they share with other instruments.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "rasm/core/diagnostic.hpp"

namespace rasm {

class AddressMap;
class Module;
class Observer;
struct Allocation;
struct DispatchState;
struct Kernel;
struct Launch;
struct Wave;

/// One launch, as an instrument sees it. Safe to use from each of the launch's threads.
class RunContext {
 public:
  virtual ~RunContext() = default;

  virtual const Module& module() const = 0;
  virtual const Kernel& kernel() const = 0;
  virtual const Launch& launch() const = 0;
  virtual const DispatchState& dispatch() const = 0;
  virtual const AddressMap& memory() const = 0;
  /// The allocation that holds this byte, the argument block included.
  virtual const Allocation* find(u64 address) const = 0;

  /// A message at the instruction with this device address, by source line where there is one.
  virtual Diagnostic at(u64 address, std::string message,
                        Severity severity = Severity::error) const = 0;

  /// Records a finding, once for each check and place. The check's name is added to the message,
  /// and a note that names the wave and the lane (or `MemoryFault::no_lane`).
  virtual void report(std::string_view check, u64 address, const Wave& wave, u32 lane,
                      Diagnostic finding) = 0;
};

/// Outlives launches, so it may keep what it has learnt of a kernel.
class Instrument {
 public:
  virtual ~Instrument() = default;

  /// Called on each thread of a launch, one call at a time. Null if there is nothing to watch.
  /// If the observer is also a `CacheModel`, the thread's global accesses go through it.
  virtual std::unique_ptr<Observer> observe(RunContext& context) = 0;
  /// Called after a launch for each of its findings and faults, with the device address of the
  /// instruction, or 0 if there is none.
  virtual void found(const RunContext& /*context*/, u64 /*address*/,
                     const Diagnostic& /*finding*/) {}
};

class Checks {
 public:
  static Checks all() { return parse("all"); }
  static Checks none() { return {}; }
  /// `all`, `none`, or names with commas between. Throws `Error`.
  static Checks parse(std::string_view list);
  static std::vector<std::string_view> names();

  /// LDS and scratch bounds. An access outside every global allocation always stops the run.
  bool bounds() const { return bounds_; }
  std::span<const std::shared_ptr<Instrument>> instruments() const { return instruments_; }

 private:
  bool bounds_ = false;
  std::vector<std::shared_ptr<Instrument>> instruments_;
};

}  // namespace rasm
