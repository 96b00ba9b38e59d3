// What the threads of one launch share: its work, its findings, and the reason it stops.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "plan.hpp"
#include "rasm/emulator/launch.hpp"

namespace rasm::emulator {

/// Decides that every thread has had only circling workgroups for a good while, in which memory
/// has not changed.
class StallWatch {
 public:
  struct Member {
    bool stalled = false;
    u64 epoch = 0;
    u32 rounds = 0;
  };

  void join();
  void leave(const Member& member);
  /// Called after each round; takes no lock while the member is busy. True on a deadlock.
  /// `memory` is null if others can write to it too, and so may yet end the wait.
  bool deadlocked(Member& member, bool stalled, const AddressMap* memory);

 private:
  void change(i32 members, i32 busy);

  std::mutex mutex_;
  u32 members_ = 0;
  u32 busy_ = 0;
  u32 convinced_ = 0;
  u64 epoch_ = 0;
  std::optional<u64> contents_;  ///< Memory's hash when all were last convinced.
};

class Run final : public RunContext {
 public:
  using Clock = std::chrono::steady_clock;

  struct Range {
    u64 first = 0;
    u64 end = 0;
  };

  /// One thread's instruments.
  struct Watchers {
    std::vector<std::unique_ptr<Observer>> observers;
    CacheModel* cache = nullptr;
  };

  Run(const Module& module, const Kernel& kernel, const Launch& launch, const RunOptions& options);

  std::vector<Diagnostic> execute();

  const Module& module() const override { return *module_; }
  const Kernel& kernel() const override { return *kernel_; }
  const Launch& launch() const override { return *launch_; }
  const DispatchState& dispatch() const override { return plan_.dispatch; }
  const AddressMap& memory() const override { return *memory_; }
  const Allocation* find(u64 address) const override;
  Diagnostic at(u64 address, std::string message,
                Severity severity = Severity::error) const override;
  void report(std::string_view check, u64 address, const Wave& wave, u32 lane,
              Diagnostic finding) override;

  const Plan& plan() const { return plan_; }
  const RunOptions& options() const { return *options_; }
  StallWatch& stalls() { return stalls_; }
  const Allocation* nearest(u64 address) const;

  Watchers make_watchers();
  void finish(Observer& observer);

  /// The next clusters in ascending order; empty when all have been given out.
  Range claim();
  double share_before(u64 cluster) const { return static_cast<double>(cluster) / clusters_; }
  /// Asks for the memory of a cluster beyond a thread's first. False once the threads have had all.
  bool grant(u64 bytes);
  /// Whether it may have more threads than it has clusters for.
  bool has_spare_thread() const;
  /// Adds a thread if the launch may have more and there is work for it. False if not.
  bool recruit();
  /// Minds the timeout, cancellation and progress. False once the run is to stop.
  bool carry_on(Clock::time_point now);

  /// Stops the run. Of several faults, that of the earliest cluster is kept.
  void fail(u64 cluster, KernelFault::Cause cause, std::vector<Diagnostic> diagnostics,
            u64 address = 0);
  /// Stops the run for a reason that concerns every wave.
  void halt(KernelFault::Cause cause, const std::string& message);
  void note_waves(std::span<const Workgroup> workgroups);

 private:
  void work();
  [[noreturn]] void throw_fault();
  std::vector<Diagnostic> take_findings();
  void announce(u64 address, const Diagnostic& finding) const;

  const Module* module_;
  const Kernel* kernel_;
  const Launch* launch_;
  const RunOptions* options_;
  Plan plan_;
  LaunchMemory launch_memory_;
  std::shared_ptr<const AddressMap> memory_;
  u64 clusters_;
  u32 threads_;
  Clock::time_point start_ = Clock::now();
  std::atomic<Clock::time_point> next_progress_;
  std::atomic<bool> stopped_ = false;
  alignas(64) std::atomic<u64> next_cluster_ = 0;
  std::atomic<u64> granted_ = 0;
  StallWatch stalls_;

  /// Where some waves stand: the first of them, and how many they are.
  struct Crowd {
    Dim3 workgroup;
    u32 wave;
    u64 count;
  };

  std::mutex instruments_mutex_;
  std::mutex mutex_;  ///< Guards the rest.
  u32 thread_count_ = 1;
  std::vector<std::jthread> helpers_;
  std::map<std::pair<u64, std::string>, Diagnostic> findings_;
  std::optional<KernelFault::Cause> cause_;
  std::optional<u64> faulting_cluster_;
  u64 faulting_address_ = 0;
  std::vector<Diagnostic> fault_;
  std::map<u64, Crowd> crowds_;
  std::exception_ptr defect_;
};

/// The most threads that the options allow.
u32 thread_limit(const RunOptions& options);

/// "in workgroup 3,0,0, wave 1, lane 17"
Diagnostic whereabouts(const Wave& wave, u32 lane);

}  // namespace rasm::emulator
