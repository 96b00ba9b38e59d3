#include "run.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <utility>

#include "rasm/core/cache_model.hpp"
#include "rasm/core/observer.hpp"
#include "worker.hpp"

namespace rasm::emulator {
namespace {

using namespace std::chrono_literals;

constexpr auto progress_interval = 250ms;
constexpr u32 most_threads = 1024;
/// More than the registers and LDS of a whole device, but its scratch could be a hundred times
/// that.
constexpr u64 most_waiting_bytes = u64{2} << 30;

u32 available_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// A program may have its threads round another way, or flush denormals.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&programs_); }

 private:
  std::fenv_t programs_{};
};

}  // namespace

void StallWatch::change(i32 members, i32 busy) {
  members_ += members;
  busy_ += busy;
  convinced_ = 0;
  ++epoch_;
}

void StallWatch::join() {
  const std::scoped_lock lock(mutex_);
  change(1, 1);
}

void StallWatch::leave(const Member& member) {
  const std::scoped_lock lock(mutex_);
  change(-1, member.stalled ? 0 : -1);
}

bool StallWatch::deadlocked(Member& member, bool stalled, const AddressMap* memory) {
  // Well above the rounds that a cluster takes to notice that it has left its circle.
  constexpr u32 patience = 256;
  if (!stalled && !member.stalled) return false;
  std::unique_lock lock(mutex_);
  if (std::exchange(member.stalled, stalled) != stalled) change(0, stalled ? -1 : 1);
  if (std::exchange(member.epoch, epoch_) != epoch_) member.rounds = 0;
  if (!stalled) return false;
  if (memory != nullptr && busy_ == 0 && ++member.rounds == patience && ++convinced_ == members_) {
    const u64 contents = memory->hash_contents();
    if (std::exchange(contents_, contents) == contents) return true;
    change(0, 0);
  }
  lock.unlock();
  std::this_thread::sleep_for(20us);
  return false;
}

u32 thread_limit(const RunOptions& options) {
  return std::min(options.threads != 0 ? options.threads : available_cores(), most_threads);
}

Diagnostic whereabouts(const Wave& wave, u32 lane) {
  return {.severity = Severity::note,
          .message = fmt::format(
              "in workgroup {}, wave {}{}", fmt::join(wave.workgroup->id, ","), wave.index,
              lane == MemoryFault::no_lane ? "" : fmt::format(", lane {}", lane))};
}

Run::Run(const Module& module, const Kernel& kernel, const Launch& launch,
         const RunOptions& options)
    : module_(&module),
      kernel_(&kernel),
      launch_(&launch),
      options_(&options),
      plan_(make_plan(kernel, launch)),
      launch_memory_(kernel, module.base(), launch, plan_),
      memory_(module.memory().snapshot()),
      clusters_(plan_.cluster_count()),
      threads_(clusters_ == 1 ? 1 : thread_limit(options)),
      next_progress_(start_ + 4 * progress_interval) {}

std::vector<Diagnostic> Run::execute() {
  const DefaultArithmetic arithmetic;  // The threads that this one starts inherit it.
  stalls_.join();
  work();
  for (std::unique_lock lock(mutex_); !helpers_.empty(); lock.lock()) {
    std::vector<std::jthread> finishing = std::exchange(helpers_, {});
    lock.unlock();
  }
  if (defect_) std::rethrow_exception(defect_);
  if (cause_) throw_fault();
  return take_findings();
}

void Run::work() try { run_worker(*this); } catch (...) {
  const std::scoped_lock lock(mutex_);
  defect_ = std::current_exception();
  stopped_ = true;
}

Diagnostic Run::at(u64 address, std::string message, Severity severity) const {
  return module_->at(address, std::move(message), severity);
}

void Run::report(std::string_view check, u64 address, const Wave& wave, u32 lane,
                 Diagnostic finding) {
  if (options_->waivers.cover(check, finding.location)) return;
  finding.message += fmt::format(" [{}]", check);
  finding.notes.push_back(whereabouts(wave, lane));
  const std::scoped_lock lock(mutex_);
  findings_.try_emplace({address, std::string(check)}, std::move(finding));
}

const Allocation* Run::find(u64 address) const {
  if (const Allocation* allocation = memory_->find(address)) return allocation;
  for (const Allocation& allocation : launch_memory_.allocations())
    if (allocation.contains(address, 1)) return &allocation;
  return nullptr;
}

const Allocation* Run::nearest(u64 address) const {
  for (const Allocation& allocation : launch_memory_.allocations())
    if (address - allocation.address < aperture::size) return &allocation;
  return memory_->nearest(address);
}

Run::Watchers Run::make_watchers() {
  const std::scoped_lock lock(instruments_mutex_);
  Watchers watchers;
  for (const auto list : {options_->checks.instruments(), std::span(options_->instruments)}) {
    for (const std::shared_ptr<Instrument>& instrument : list) {
      std::unique_ptr<Observer> observer = instrument->observe(*this);
      if (auto* cache = dynamic_cast<CacheModel*>(observer.get())) watchers.cache = cache;
      if (observer) watchers.observers.push_back(std::move(observer));
    }
  }
  return watchers;
}

void Run::finish(Observer& observer) {
  const std::scoped_lock lock(instruments_mutex_);
  observer.finish();
}

/// Portions shrink towards the end, so that the counter is seldom touched and threads end together.
Run::Range Run::claim() {
  const u64 left = clusters_ - std::min(clusters_, next_cluster_.load(std::memory_order_relaxed));
  if (left == 0) return {};
  const u64 portion = std::clamp<u64>(left / (32 * threads_), 1, 256);
  const u64 first =
      std::min(clusters_, next_cluster_.fetch_add(portion, std::memory_order_relaxed));
  return {first, std::min(clusters_, first + portion)};
}

bool Run::grant(u64 bytes) {
  return granted_ <= most_waiting_bytes && (granted_ += bytes) <= most_waiting_bytes;
}

bool Run::has_spare_thread() const { return clusters_ < thread_limit(*options_); }

bool Run::recruit() {
  const std::scoped_lock lock(mutex_);
  if (thread_count_ == threads_ || next_cluster_ >= clusters_) return false;
  stalls_.join();
  try {
    helpers_.emplace_back([this] { work(); });
    ++thread_count_;
    return true;
  } catch (const std::system_error&) {
    // The threads that there are will do the work.
    stalls_.leave({});
    return false;
  }
}

bool Run::carry_on(Clock::time_point now) {
  const RunOptions& options = *options_;
  if (options.cancel != nullptr && options.cancel->load(std::memory_order_relaxed))
    halt(KernelFault::Cause::cancelled, "the run was interrupted");
  if (options.timeout_seconds > 0 &&
      std::chrono::duration<double>(now - start_).count() > options.timeout_seconds) {
    halt(KernelFault::Cause::timeout,
         fmt::format("{} did not finish in {} s", kernel_->name, options.timeout_seconds));
  }
  Clock::time_point due = next_progress_.load(std::memory_order_relaxed);
  if (options.progress && now > due &&
      next_progress_.compare_exchange_strong(due, now + progress_interval)) {
    const u64 each = volume(plan_.dispatch.cluster_size);
    options.progress(std::min(clusters_, next_cluster_.load()) * each, clusters_ * each);
  }
  return !stopped_.load(std::memory_order_relaxed);
}

void Run::fail(u64 cluster, KernelFault::Cause cause, std::vector<Diagnostic> diagnostics,
               u64 address) {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  if (faulting_cluster_ && *faulting_cluster_ < cluster) return;
  faulting_cluster_ = cluster;
  faulting_address_ = address;
  cause_ = cause;
  fault_ = std::move(diagnostics);
}

void Run::halt(KernelFault::Cause cause, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (stopped_.exchange(true)) return;
  cause_ = cause;
  fault_ = {{.message = message}};
}

void Run::note_waves(std::span<const Workgroup> workgroups) {
  const std::scoped_lock lock(mutex_);
  for (const Workgroup& workgroup : workgroups) {
    for (const Wave* wave : workgroup.waves) {
      if (wave->status == Wave::Status::ended) continue;
      const Crowd alone{workgroup.id, wave->index, 0};
      ++crowds_.try_emplace(wave->next->address, alone).first->second.count;
    }
  }
}

/// Findings come first, since one of them is often the fault's cause.
void Run::throw_fault() {
  if (*cause_ != KernelFault::Cause::memory && *cause_ != KernelFault::Cause::instruction) {
    for (const auto& [address, crowd] : crowds_) {
      const std::string others = fmt::format(" and {} more are", crowd.count - 1);
      fault_.front().notes.push_back(
          at(address,
             fmt::format("wave {} of workgroup {}{} here", crowd.wave,
                         fmt::join(crowd.workgroup, ","), crowd.count > 1 ? others : " is"),
             Severity::note));
    }
  }
  std::vector<Diagnostic> diagnostics = take_findings();
  announce(faulting_address_, fault_.front());
  std::ranges::move(fault_, std::back_inserter(diagnostics));
  throw KernelFault(*cause_, std::move(diagnostics));
}

std::vector<Diagnostic> Run::take_findings() {
  std::vector<Diagnostic> findings;
  findings.reserve(findings_.size());
  for (auto& [place, finding] : findings_) {
    announce(place.first, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

void Run::announce(u64 address, const Diagnostic& finding) const {
  for (const auto& instrument : options_->instruments) instrument->found(*this, address, finding);
}

}  // namespace rasm::emulator

namespace rasm {

void validate(const Kernel& kernel, const Launch& launch) { emulator::make_plan(kernel, launch); }

std::vector<Diagnostic> run(const Module& module, const Kernel& kernel, const Launch& launch,
                            const RunOptions& options) {
  return emulator::Run(module, kernel, launch, options).execute();
}

}  // namespace rasm
