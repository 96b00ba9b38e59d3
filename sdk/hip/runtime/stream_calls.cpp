// HIP's streams, events and callbacks.
#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "memory.hpp"

namespace rasm::hip {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int least_priority = 1;
constexpr int greatest_priority = -1;

class Event {
 public:
  struct Mark {
    Point point;
    std::shared_ptr<Clock::time_point> time;  ///< Once the point is reached.
  };

  Event(Device& owner, unsigned creation_flags) : device(&owner), flags(creation_flags) {}

  void record(Stream& stream) {
    require(&stream.device == device, hipErrorInvalidHandle);
    auto time = std::make_shared<Clock::time_point>();
    Point point = enqueue(stream, {.work = [time] { *time = Clock::now(); }});
    const std::scoped_lock lock(mutex_);
    mark_ = {std::move(point), std::move(time)};
  }

  /// The latest recording, if there is one.
  std::optional<Mark> mark() const {
    const std::scoped_lock lock(mutex_);
    return mark_;
  }

  Device* device;
  unsigned flags;

 private:
  mutable std::mutex mutex_;
  std::optional<Mark> mark_;
};

struct Events : Handles<hipEvent_t, Event> {};

hipError_t readiness(const Device& device, bool finished) {
  device.check();
  return finished ? hipSuccess : hipErrorNotReady;
}

template <class Word>
Memory::Found block_of_word(const void* pointer) {
  Memory::Found block = the<Memory>().at(pointer);
  require(address_of(pointer) % sizeof(Word) == 0 &&
          block->bytes.contains(address_of(pointer), sizeof(Word)));
  return block;
}

template <class Word>
std::atomic_ref<Word> word_in(const Block& block, const void* pointer) {
  return std::atomic_ref(*reinterpret_cast<Word*>(block.bytes.at(address_of(pointer))));
}

template <class Word>
hipError_t write_value(hipStream_t stream, void* pointer, Word value) {
  return call([&] {
    enqueue(*stream_at(stream), {.work = [block = block_of_word<Word>(pointer), pointer, value] {
      word_in<Word>(*block, pointer) = value;
    }});
  });
}

template <class Word>
hipError_t wait_value(hipStream_t handle, void* pointer, Word value, unsigned test, Word mask) {
  const auto passes = [=](Word word) {
    if (test == hipStreamWaitValueGte) return (word & mask) >= value;
    if (test == hipStreamWaitValueEq) return (word & mask) == value;
    return ((test == hipStreamWaitValueAnd ? word & value : ~(word | value)) & mask) != 0;
  };
  return call([&] {
    require(test <= hipStreamWaitValueNor);
    const std::shared_ptr<Stream> stream = stream_at(handle);
    const auto wait = [=, block = block_of_word<Word>(pointer), &device = stream->device] {
      while (!passes(word_in<Word>(*block, pointer)) && device.fault == hipSuccess)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    };
    enqueue(*stream, {.work = wait});
  });
}

}  // namespace

extern "C" {

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return call([&] {
    require(stream != nullptr && flags <= hipStreamNonBlocking);
    *stream = the<Streams>().add(current_device().make_stream(
        flags, std::clamp(priority, greatest_priority, least_priority)));
  });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return call([&] {
    require(stream != hipStreamPerThread && stream != hipStreamLegacy, hipErrorInvalidHandle);
    the<Streams>().take(stream);
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = least_priority;
  if (greatest != nullptr) *greatest = greatest_priority;
  return record(hipSuccess);
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return call([&] { given(flags) = stream_at(stream)->flags; });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return call([&] { given(priority) = stream_at(stream)->priority; });
}

hipError_t hipStreamGetDevice(hipStream_t stream, int* device) {
  return call([&] { given(device) = stream_at(stream)->device.index; });
}

int hipGetStreamDeviceId(hipStream_t stream) {
  int device = -1;
  std::ignore = hipStreamGetDevice(stream, &device);
  return device;
}

/// No capture can begin, so none is under way.
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return call([&] {
    stream_at(stream);
    given(status) = hipStreamCaptureStatusNone;
  });
}

hipError_t hipStreamQuery(hipStream_t handle) {
  return call([&] {
    const std::shared_ptr<Stream> stream = stream_at(handle);
    return readiness(stream->device, stream->device.finished(*stream));
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return call([&] { complete(*stream_at(stream)); });
}

hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t event, unsigned flags) {
  return call([&] {
    require(flags == 0);
    const std::shared_ptr<Stream> stream = stream_at(handle);
    if (const auto mark = the<Events>().at(event)->mark())
      enqueue(*stream, {.after = {mark->point}});
  });
}

hipError_t hipStreamAddCallback(hipStream_t handle, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
  return call([&] {
    require(callback != nullptr && flags == 0);
    const std::shared_ptr<Stream> stream = stream_at(handle);
    enqueue(*stream,
            {.work = [=, &device = stream->device] { callback(handle, device.fault, data); }});
  });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return call([&] {
    require(function != nullptr);
    enqueue(*stream_at(stream), {.work = [=] { function(data); }});
  });
}

hipError_t hipStreamWriteValue32(hipStream_t stream, void* pointer, u32 value, unsigned /*flags*/) {
  return write_value(stream, pointer, value);
}
hipError_t hipStreamWriteValue64(hipStream_t stream, void* pointer, u64 value, unsigned /*flags*/) {
  return write_value(stream, pointer, value);
}
hipError_t hipStreamWaitValue32(hipStream_t stream, void* pointer, u32 value, unsigned test,
                                u32 mask) {
  return wait_value(stream, pointer, value, test, mask);
}
hipError_t hipStreamWaitValue64(hipStream_t stream, void* pointer, u64 value, unsigned test,
                                u64 mask) {
  return wait_value(stream, pointer, value, test, mask);
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return call([&] {
    constexpr unsigned fences = 0xe0000000;
    if ((flags & hipEventInterprocess) != 0) refuse("hipEventInterprocess");
    require(event != nullptr && std::popcount(flags & fences) < 2 &&
            (flags & ~(fences | hipEventBlockingSync | hipEventDisableTiming)) == 0);
    *event = the<Events>().add(std::make_shared<Event>(current_device(), flags));
  });
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return call([&] { the<Events>().take(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return call([&] { the<Events>().at(event)->record(*stream_at(stream)); });
}

hipError_t hipEventQuery(hipEvent_t handle) {
  return call([&] {
    const std::shared_ptr<Event> event = the<Events>().at(handle);
    const std::optional<Event::Mark> mark = event->mark();
    return readiness(*event->device, !mark || mark->point.reached());
  });
}

hipError_t hipEventSynchronize(hipEvent_t handle) {
  return call([&] {
    const std::shared_ptr<Event> event = the<Events>().at(handle);
    if (const auto mark = event->mark()) mark->point.wait();
    event->device->check();
  });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return call([&] {
    require(milliseconds != nullptr);
    const std::shared_ptr<Event> first = the<Events>().at(start);
    const std::shared_ptr<Event> second = the<Events>().at(stop);
    const std::optional<Event::Mark> from = first->mark();
    const std::optional<Event::Mark> to = second->mark();
    require(from && to && first->device == second->device &&
                ((first->flags | second->flags) & hipEventDisableTiming) == 0,
            hipErrorInvalidHandle);
    require(from->point.reached() && to->point.reached(), hipErrorNotReady);
    *milliseconds = std::chrono::duration<float, std::milli>(*to->time - *from->time).count();
  });
}

}  // extern "C"

}  // namespace rasm::hip
