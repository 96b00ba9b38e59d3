#include "device.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "environment.hpp"
#include "session.hpp"

namespace rasm::hip {
namespace {

struct Devices : std::deque<Device> {
  Devices() {
    if (const Target* target = emulated_target()) {
      const u32 count = device_count();
      for (u32 index = 0; index < count; ++index) emplace_back(*target, index, count);
    }
  }
};

/// In a child that was forked with work under way, which has the queues but not their threads.
bool orphaned = false;

/// A thread's objects end before the process's do. So the main thread's lets kernels finish while
/// all that they use is still there.
struct ExitDrain {
  ~ExitDrain() { drain_devices(); }
};

/// Runs before the program's own constructors, so that rasm outlasts its destructors.
[[gnu::constructor]] void start() {
  the<Devices>();
  if (::gettid() == ::getpid()) {
    static thread_local const ExitDrain at_exit;
  }
  ::pthread_atfork(nullptr, nullptr, [] {
    for (const Device& device : the<Devices>()) orphaned |= device.busy();
  });
  std::atexit([] {
    drain_devices();
    write_reports();
  });
}

std::shared_ptr<Stream> per_thread_stream() {
  // The handles are trivial, so that the main thread's still work while the process exits.
  static thread_local std::array<hipStream_t, most_devices> handles;
  struct Owner {
    ~Owner() {
      for (hipStream_t& handle : handles) the<Streams>().remove(std::exchange(handle, nullptr));
    }
  };
  static thread_local const Owner owner;
  Device& device = current_device();
  hipStream_t& handle = handles[device.index];
  if (handle == nullptr) handle = the<Streams>().add(device.make_stream(hipStreamDefault));
  return the<Streams>().at(handle);
}

}  // namespace

Device::Device(const Target& processor, int number, u32 count)
    : target(processor),
      index(number),
      memory(number, count),
      hostcalls(memory, processor.capability("compute_units") *
                            processor.capability("waves_per_compute_unit")),
      null_stream_(std::make_shared<Stream>(*this, hipStreamDefault, 0)) {}

u64 Device::total_bytes() {
  static const u64 bytes = static_cast<u64>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  return bytes;
}

std::pair<int, int> Device::version() const {
  const std::string_view name = target.processor().container;
  std::string digits;
  std::ranges::copy_if(name.substr(0, name.size() - 1), std::back_inserter(digits),
                       [](char c) { return c >= '0' && c <= '9'; });
  // A generic processor may have no minor number.
  const int number = std::stoi(digits);
  return number < 90 ? std::pair(number, 0) : std::pair(number / 10, number % 10);
}

u32 Device::multiprocessors() const {
  return target.capability("compute_units") / (target.has("paired_compute_units") ? 2 : 1);
}

std::shared_ptr<Stream> Device::make_stream(unsigned stream_flags, int priority) {
  memory_is_shared = true;
  auto stream = std::make_shared<Stream>(*this, stream_flags, priority);
  const std::scoped_lock lock(mutex_);
  std::erase_if(streams_, [](const auto& known) { return known.expired(); });
  streams_.push_back(stream);
  return stream;
}

std::vector<Point> Device::predecessors(const Stream& stream) const {
  std::vector<Point> points;
  if (&stream == null_stream_.get()) {
    for (const std::weak_ptr<Stream>& known : streams_) {
      const std::shared_ptr<Stream> other = known.lock();
      if (other && other->flags != hipStreamNonBlocking && !other->idle())
        points.push_back(other->end());
    }
  } else if (stream.flags != hipStreamNonBlocking && !null_stream_->idle()) {
    points.push_back(null_stream_->end());
  }
  return points;
}

Point Device::submit(Stream& stream, Command command) {
  const std::scoped_lock lock(mutex_);
  for (Point& point : predecessors(stream)) command.after.push_back(std::move(point));
  return stream.push(std::move(command));
}

bool Device::finished(Stream& stream) {
  const std::scoped_lock lock(mutex_);
  return stream.idle() && (&stream != null_stream_.get() || predecessors(stream).empty());
}

bool Device::busy() const {
  return !null_stream_->idle() || std::ranges::any_of(streams_, [](const auto& known) {
    return !known.expired() && !known.lock()->idle();
  });
}

void Device::drain() {
  std::vector<Point> ends{null_stream_->end()};
  {
    const std::scoped_lock lock(mutex_);
    for (const std::weak_ptr<Stream>& known : streams_)
      if (const std::shared_ptr<Stream> stream = known.lock()) ends.push_back(stream->end());
  }
  for (const Point& end : ends) end.wait();
}

std::deque<Device>& all_devices() {
  require(!the<Devices>().empty(), hipErrorNoDevice);
  return the<Devices>();
}

Device& device_at(int index) {
  require(static_cast<std::size_t>(index) < all_devices().size(), hipErrorInvalidDevice);
  return all_devices()[index];
}

void drain_devices() {
  if (Stream::in_command() || orphaned) return;
  for (Device& device : the<Devices>()) device.drain();
}

std::shared_ptr<Stream> stream_at(hipStream_t handle) {
  if (handle == hipStreamPerThread || (handle == nullptr && caller.per_thread_default))
    return per_thread_stream();
  if (handle == nullptr || handle == hipStreamLegacy) return current_device().null_stream();
  return the<Streams>().at(handle);
}

Point enqueue(Stream& stream, Command command) {
  Point end = stream.device.submit(stream, std::move(command));
  stream.proceed();
  return end;
}

void complete(Stream& stream, Command command) {
  stream.device.submit(stream, std::move(command)).wait();
  stream.device.check();
}

}  // namespace rasm::hip
