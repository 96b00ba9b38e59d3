// Threads take cases in order. A launch's data is made by the first case that needs it and freed by
// the last, and so is its program.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "comparison.hpp"
#include "emulator/run.hpp"
#include "rasm/suite/suite.hpp"

namespace rasm {
namespace {

using suite::Buffers;
using Verdict = TestCase::Verdict;

/// Made by the first thread that asks. If that fails, every asker gets the failure.
template <class T>
class Lazy {
 public:
  const T& get(const auto& make) {
    std::call_once(once_, [&] {
      try {
        value_ = make();
      } catch (...) {
        failure_ = std::current_exception();
      }
    });
    if (failure_) std::rethrow_exception(failure_);
    return *value_;
  }

 private:
  std::once_flag once_;
  std::unique_ptr<T> value_;
  std::exception_ptr failure_;
};

struct Program {
  CodeObject code;
  Checks checks;  ///< They analyse a kernel once for all of its launches.
};

struct Job {
  TestCase* test_case = nullptr;
  std::shared_ptr<Lazy<Buffers>> buffers;
  std::shared_ptr<Lazy<Program>> program;
};

std::string program_key(const TestCase& one) {
  const LoadOptions& load = one.launch->load;
  std::string key = fmt::format("{}\n{}\n{}\n{}\n{}\n", one.launch->path, one.target, load.kernel,
                                load.assembler.features.wave_size,
                                fmt::join(load.assembler.include_folders, "\n"));
  for (const auto& [name, value] : load.assembler.symbols)
    key += fmt::format("{}={}\n", name, value);
  const auto checks = one.launch->settings.find("check");
  return checks == one.launch->settings.end() ? key : key + checks->second;
}

/// Whether the launch has work for many threads by itself.
bool is_wide(const LaunchTest& test) { return volume(test.launch.grid) >= 256; }

std::string label(const LaunchTest& test, std::size_t position) {
  const std::string& name = test.arguments[position].argument.name;
  return name.empty() ? fmt::format("argument {}", position + 1) : fmt::format("'{}'", name);
}

Launch shape_of(const LaunchTest& test, const Kernel& kernel) {
  if (const u32 lanes = test.load.assembler.features.wave_size;
      lanes != 0 && lanes != kernel.target->wave_size())
    throw Error(fmt::format("{} is not for wave{}", kernel.name, lanes));
  Launch launch = test.launch;
  if (!test.has_block) {
    if (!kernel.metadata || !kernel.metadata->required_workgroup_size)
      throw Error(
          fmt::format("the launch needs a 'block', since {} does not fix one", kernel.name));
    launch.block = *kernel.metadata->required_workgroup_size;
  }
  validate(kernel, launch);
  return launch;
}

/// One thread's device. It keeps a launch's buffers for the next target, since fresh pages cost
/// more than most kernels do.
class Device {
 public:
  Device(const LaunchTest& test, const Buffers& buffers)
      : test_(&test), allocations_(test.arguments.size()) {
    for (std::size_t at = 0; at < allocations_.size(); ++at)
      if (const suite::Tensor& first = buffers[at].first; first.type != nullptr)
        allocations_[at] = &memory_.allocate(first.bytes(), label(test, at));
  }

  bool is_for(const LaunchTest& test) const { return test_ == &test; }
  DeviceMemory& memory() { return memory_; }

  void bind(const Buffers& buffers, const Kernel& kernel, Launch& launch) const {
    const bool has_names =
        kernel.metadata && std::ranges::any_of(kernel.metadata->arguments,
                                               [](auto& one) { return !one.name.empty(); });
    std::vector<Argument> arguments;
    for (std::size_t at = 0; at < allocations_.size(); ++at) {
      Argument& argument = arguments.emplace_back(test_->arguments[at].argument);
      if (!has_names || argument.offset) argument.name.clear();
      const Allocation* buffer = allocations_[at];
      if (buffer == nullptr) continue;
      argument.value = Argument::pointer(*buffer).value;
      if (const suite::Tensor& first = buffers[at].first; first.data != nullptr) {
        std::memcpy(buffer->host, first.data, buffer->size);
      } else {
        std::fill_n(buffer->host, buffer->size, suite::unwritten_byte(*first.type));
      }
    }
    set_arguments(launch, kernel, arguments);
  }

  void compare(const Buffers& buffers, std::vector<Diagnostic>& diagnostics) const {
    for (std::size_t at = 0; at < allocations_.size(); ++at) {
      const std::optional<Expectation>& expectation = test_->arguments[at].expectation;
      if (!expectation) continue;
      const std::optional differences =
          suite::compare(allocations_[at]->host, buffers[at], *expectation);
      if (!differences) continue;
      Diagnostic& diagnostic = diagnostics.emplace_back(
          Diagnostic{.message = fmt::format("in {}, {}", label(*test_, at), *differences),
                     .location = expectation->contents.location});
      diagnostic.location.text.clear();
    }
  }

 private:
  const LaunchTest* test_;
  DeviceMemory memory_;
  std::vector<const Allocation*> allocations_;  ///< By the argument's position.
};

void run_case(const Job& job, const Watch& watch, u32 threads, std::optional<Device>& device) {
  TestCase& one = *job.test_case;
  const LaunchTest& test = *one.launch;
  const Program& program = job.program->get([&] {
    LoadOptions options = test.load;
    options.arch = one.target;
    return std::make_unique<Program>(Program{load(test.path, options), watch.options().checks});
  });
  if (one.target.empty()) one.target = program.code.target().id();
  const Kernel& kernel = program.code.kernel(test.load.kernel);
  watch.validate(kernel);
  Launch launch = shape_of(test, kernel);

  if (device && !device->is_for(test)) device.reset();
  const Buffers& buffers = job.buffers->get([&] { return std::make_unique<Buffers>(test); });
  if (!device) device.emplace(test, buffers);
  device->bind(buffers, kernel, launch);

  RunOptions options = watch.options();
  options.threads = threads;
  options.checks = program.checks;
  try {
    one.diagnostics =
        run(Module(device->memory(), program.code, test.path), kernel, launch, options);
    device->compare(buffers, one.diagnostics);
  } catch (const KernelFault& fault) {
    one.diagnostics.assign(fault.diagnostics().begin(), fault.diagnostics().end());
  }
}

class Runner {
 public:
  using Done = std::function<void(std::span<const TestCase>)>;

  Runner(Suite& suite, const Watch::Values& settings, const Done& done)
      : cases_(suite.cases), settings_(&settings), done_(&done) {
    std::map<std::string, std::shared_ptr<Lazy<Program>>> programs;
    for (TestCase& one : cases_) {
      if (one.verdict != Verdict::pending) continue;
      const bool shares = !jobs_.empty() && jobs_.back().test_case->launch == one.launch;
      auto& program = programs[program_key(one)];
      if (!program) program = std::make_shared<Lazy<Program>>();
      jobs_.push_back(
          {&one, shares ? jobs_.back().buffers : std::make_shared<Lazy<Buffers>>(), program});
      wide_jobs_ += is_wide(*one.launch) ? 1 : 0;
    }
    const Watch watch(settings);
    if (watch.follows_one_launch() && jobs_.size() > 1) {
      throw BadSetting(fmt::format(
          "a trace or a report needs one case, not {}; choose it with --arch and --filter",
          jobs_.size()));
    }
    threads_ = emulator::thread_limit(watch.options());
  }

  void run_all() {
    std::vector<std::jthread> helpers;
    try {
      while (helpers.size() + 1 < std::min<u64>(threads_, jobs_.size()))
        helpers.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      threads_ = helpers.size() + 1;
    }
    work();
  }

 private:
  void work() {
    std::optional<Device> device;
    for (std::size_t at = 0; (at = next_job_++) < jobs_.size();) {
      TestCase& one = *jobs_[at].test_case;
      const auto start = std::chrono::steady_clock::now();
      attempt(std::exchange(jobs_[at], {}), device);
      one.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      for (Diagnostic& diagnostic : one.diagnostics) {
        if (diagnostic.location.file.empty()) diagnostic.location = one.launch->location;
      }
      const std::scoped_lock lock(mutex_);
      one.verdict = one.diagnostics.empty() ? Verdict::passed : Verdict::failed;
      report_finished_launches();
    }
  }

  void attempt(const Job& job, std::optional<Device>& device) const {
    std::vector<Diagnostic>& diagnostics = job.test_case->diagnostics;
    try {
      const LaunchTest& test = *job.test_case->launch;
      Watch watch(settings_for(test));
      const u64 rivals = is_wide(test) ? wide_jobs_ : jobs_.size();
      run_case(job, watch, std::max<u64>(1, threads_ / rivals), device);
      watch.write_reports();
    } catch (const Error& error) {
      std::ranges::copy(error.diagnostics(), std::back_inserter(diagnostics));
    } catch (const std::bad_alloc&) {
      diagnostics.push_back({.message = "out of memory"});
    } catch (const std::exception& error) {
      diagnostics.push_back({.message = error.what()});
    }
  }

  Watch::Values settings_for(const LaunchTest& test) const {
    Watch::Values values = test.settings;
    for (const auto& [name, text] : *settings_) {
      if (text.empty()) continue;
      std::string& value = values[name];
      value = name == "allow" && !value.empty() ? fmt::format("{}\n{}", value, text) : text;
    }
    return values;
  }

  void report_finished_launches() {
    for (; finished_ < cases_.size() && cases_[finished_].verdict != Verdict::pending;) {
      const TestCase& last = cases_[finished_++];
      if (finished_ < cases_.size() && cases_[finished_].launch == last.launch) continue;
      if (*done_) (*done_)(cases_.subspan(reported_, finished_ - reported_));
      reported_ = finished_;
    }
  }

  std::span<TestCase> cases_;
  const Watch::Values* settings_;
  const Done* done_;
  std::vector<Job> jobs_;
  u64 wide_jobs_ = 0;
  std::atomic<u64> threads_ = 1;
  std::atomic<std::size_t> next_job_ = 0;

  std::mutex mutex_;
  std::size_t finished_ = 0;
  std::size_t reported_ = 0;
};

}  // namespace

void run_suite(Suite& suite, const Watch::Values& settings,
               const std::function<void(std::span<const TestCase>)>& done) {
  Runner(suite, settings, done).run_all();
}

}  // namespace rasm
