// HIP's calls as a program sees them. It passes under `rasm exec` with two devices of any target.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <hip/hip_ext.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include "kernels.hpp"
#include "rasm/assembler/assembler.hpp"
#include "rasm/code_object/bundle.hpp"

#define OK(call) ASSERT_EQ(call, hipSuccess)

namespace {

using Ints = std::vector<int>;

Ints counting(int count, int first = 0) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class T>
std::vector<T> fetch(const T* pointer, size_t count) {
  std::vector<T> values(count);
  EXPECT_EQ(hipMemcpy(values.data(), pointer, count * sizeof(T), hipMemcpyDefault), hipSuccess);
  return values;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* pointer = nullptr;
  EXPECT_EQ(hipMalloc(&pointer, values.size() * sizeof(T)), hipSuccess);
  EXPECT_EQ(hipMemcpy(pointer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice),
            hipSuccess);
  return pointer;
}

template <class T = int>
T* zeros(size_t count) {
  return upload(std::vector<T>(count));
}

hipDeviceProp_t properties() {
  hipDeviceProp_t all{};
  EXPECT_EQ(hipGetDeviceProperties(&all, 0), hipSuccess);
  return all;
}

const rasm::Target& target() { return rasm::find_target(properties().gcnArchName); }

hipStream_t new_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream = nullptr;
  EXPECT_EQ(hipStreamCreateWithFlags(&stream, flags), hipSuccess);
  return stream;
}

/// Holds a stream up until it is opened.
class Gate {
 public:
  explicit Gate(hipStream_t stream) {
    EXPECT_EQ(hipHostMalloc(&flag_, sizeof *flag_), hipSuccess);
    EXPECT_EQ(hipStreamWaitValue32(stream, flag_, 1, hipStreamWaitValueEq), hipSuccess);
  }
  void open() { std::atomic_ref<int>(*flag_).store(1); }

 private:
  int* flag_ = nullptr;
};

TEST(Launch, PassesArgumentsOfEverySizeAndAlignment) {
  auto* out = zeros<double>(1);
  OK(launch(unpack, {}, out, 1, Mixed{20, 0.5, {0, 0, 300}}, 1L << 40));
  EXPECT_EQ(fetch(out, 1)[0], 321.5 + std::ldexp(1, 40));
}

TEST(Launch, CoversThreeDimensions) {
  auto* out = zeros<unsigned>(4);
  OK(launch(locate, {{3, 2, 4}, {5, 7, 2}}, out));
  EXPECT_EQ(fetch(out, 4), (std::vector<unsigned>{15 * 14 * 8, 14, 13, 7}));
}

TEST(Launch, TakesChevronsAndDynamicLds) {
  int* data = upload(counting(200));
  add_with_chevrons(data, 5, 200, nullptr);
  OK(launch(reverse, {1, 200, 800}, data));
  Ints expected = counting(200, 5);
  std::ranges::reverse(expected);
  EXPECT_EQ(fetch(data, 200), expected);
}

TEST(Launch, RefusesWhatTheDeviceCannotTake) {
  EXPECT_EQ(launch(nothing, {0, 1}), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(nothing, {1, 1025}), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(nothing, {1, 1, 1 << 20}), hipErrorInvalidValue);
  EXPECT_EQ(launch(+[] {}, {}), hipErrorInvalidDeviceFunction);
  OK(hipDeviceSynchronize());
}

TEST(Launch, GivesRecursionAStack) {
  int* out = zeros(1);
  OK(hipDeviceSetLimit(hipLimitStackSize, 4096));
  OK(launch(recurse, {}, out, 12));
  EXPECT_EQ(fetch(out, 1)[0], 144);
}

TEST(Launch, LetsACooperativeGridSynchronise) {
  int* data = upload(counting(6 * 96));
  const auto start = [&](unsigned blocks) {
    const auto use = [&](void** pointers) {
      return hipLaunchCooperativeKernel(rotate_across_grid, blocks, 96, pointers, 0, nullptr);
    };
    return with_arguments(rotate_across_grid, use, data, 4);
  };
  OK(start(6));
  Ints expected = counting(6 * 96);
  std::ranges::rotate(expected, expected.begin() + 4 * 96);
  EXPECT_EQ(fetch(data, 6 * 96), expected);

  int each = 0;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, rotate_across_grid, 96, 0));
  EXPECT_EQ(start(each * properties().multiProcessorCount + 1), hipErrorCooperativeLaunchTooLarge);
}

TEST(Launch, FormsClustersWhereThereAreAny) {
  hipLaunchAttribute attribute{.id = hipLaunchAttributeClusterDimension};
  attribute.value.clusterDim = {2, 2, 1};
  hipLaunchConfig_t config{{4, 6, 1}, 32, 0, nullptr, &attribute, 1};
  auto* out = zeros<unsigned>(4);
  if (target().capability("max_cluster_size") > 1) {
    OK(hipLaunchKernelEx(&config, locate, out));
    EXPECT_EQ(fetch(out, 4), (std::vector<unsigned>{24 * 32, 127, 5, 0}));
    config.gridDim.x = 3;
  }
  EXPECT_EQ(hipLaunchKernelEx(&config, locate, out), hipErrorInvalidConfiguration);
}

TEST(Launch, CountsWorkItemsAndMarksEventsWhenExtended) {
  hipFunction_t function = nullptr;
  OK(hipGetFuncBySymbol(&function, reinterpret_cast<const void*>(add)));
  std::array<hipEvent_t, 2> events{};
  for (hipEvent_t& event : events) OK(hipEventCreate(&event));
  int* data = zeros(64);
  const auto use = [&](void** pointers) {
    return hipExtModuleLaunchKernel(function, 64, 1, 1, 32, 1, 1, 0, nullptr, pointers, nullptr,
                                    events[0], events[1]);
  };
  OK(with_arguments(add, use, data, 3, 1000));
  EXPECT_EQ(fetch(data, 64), Ints(64, 3));
  float milliseconds = 0;
  OK(hipEventElapsedTime(&milliseconds, events[0], events[1]));
  EXPECT_GT(milliseconds, 0);
}

template <class T>
void expect_as_the_hosts(const Results<T>& found, T input) {
  const long double x = input;
  const std::array<std::pair<T, long double>, 10> pairs{{{found.sin, std::sin(x)},
                                                         {found.cos, std::cos(x)},
                                                         {found.exp, std::exp(x)},
                                                         {found.log, std::log(x)},
                                                         {found.pow, std::pow(x, T(1.7))},
                                                         {found.erf, std::erf(x)},
                                                         {found.tanh, std::tanh(x)},
                                                         {found.cbrt, std::cbrt(x)},
                                                         {found.sqrt, std::sqrt(x)},
                                                         {found.atan2, std::atan2(x, 3)}}};
  for (int index = 0; const auto& [value, exact] : pairs) {
    EXPECT_LE(std::abs(value - exact), 3 * std::numeric_limits<T>::epsilon() * std::abs(exact))
        << "function " << index << " of " << input;
    ++index;
  }
}

TEST(DeviceLibrary, AgreesWithTheHostsMaths) {
  std::vector<double> inputs(256);
  for (int at = 0; double& input : inputs) input = 0.001 * std::pow(1.045, at++);
  auto* narrow = zeros<Results<float>>(256);
  auto* wide = zeros<Results<double>>(256);
  OK(launch(maths, {2, 128}, upload(inputs), narrow, wide));
  for (int at = 0; at < 256; ++at) {
    expect_as_the_hosts<float>(fetch(narrow + at, 1)[0], inputs[at]);
    expect_as_the_hosts<double>(fetch(wide + at, 1)[0], inputs[at]);
  }

  auto* again = zeros<Results<double>>(256);
  std::fesetround(FE_UPWARD);
  OK(launch(maths, {2, 128}, upload(inputs), narrow, again));
  OK(hipDeviceSynchronize());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(fetch(&again->sin, 2560), fetch(&wide->sin, 2560));
}

TEST(DeviceLibrary, WorksAcrossLanesAndWaves) {
  auto* out = zeros<Teamwork>(1);
  OK(launch(teamwork, {1, 192}, out));
  const int lanes = properties().warpSize;
  EXPECT_EQ(fetch(&out->wave_size, 8), (Ints{lanes, 9 ^ 5, lanes / 4, 64, 2, 92, lanes / 2, 8}));
}

TEST(Symbols, ReachConstantDeviceAndManagedVariables) {
  const int entry = 40;
  OK(hipMemcpyToSymbol(table_symbol(), &entry, 4, 12));
  int* out = zeros(1);
  EXPECT_EQ(managed_variable(), 7);
  OK(launch(use_variables, {}, out));
  EXPECT_EQ(fetch(out, 1)[0], 140);
  EXPECT_EQ(managed_variable(), 14);

  void* address = nullptr;
  size_t size = 0;
  OK(hipGetSymbolAddress(&address, counter_symbol()));
  OK(launch(add, {}, static_cast<int*>(address), 10, 1));
  int value = 0;
  OK(hipMemcpyFromSymbol(&value, counter_symbol(), 4));
  EXPECT_EQ(value, 111);
  OK(hipGetSymbolSize(&size, table_symbol()));
  EXPECT_EQ(size, 16);
  EXPECT_EQ(hipMemcpyToSymbol(table_symbol(), &entry, 4, 13), hipErrorInvalidValue);
  EXPECT_EQ(hipMemcpyToSymbol(static_cast<const void*>(&entry), &entry, 4), hipErrorInvalidSymbol);

  OK(hipDeviceReset());
  OK(hipMemcpyFromSymbol(&value, counter_symbol(), 4));
  EXPECT_EQ(value, 100);
}

rasm::Bytes fill_kernel(std::string_view arch, int value) {
  const std::string text = R"(.kernel fill
.arg out, ptr
.vreg at
.vreg value
  global_id %at, x
  v_lshlrev_b32 %at, 2, %at
  v_mov_b32 %value, VALUE
  store.global %out, %at, %value
.end_kernel)";
  return rasm::assemble(text, {.arch = std::string(arch), .symbols = {{"VALUE", value}}}).bytes;
}

/// What the image's kernel writes with 70 work-items in blocks of 64.
Ints filled_by(const rasm::Bytes& image) {
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  EXPECT_EQ(hipModuleLoadData(&module, image.data()), hipSuccess);
  EXPECT_EQ(hipModuleGetFunction(&function, module, "other"), hipErrorNotFound);
  EXPECT_EQ(hipModuleGetFunction(&function, module, "fill"), hipSuccess);
  int* data = zeros(71);
  size_t size = sizeof data;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's keys are small numbers.
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, static_cast<void*>(&data),
                   HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  EXPECT_EQ(hipExtModuleLaunchKernel(function, 70, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra),
            hipSuccess);
  EXPECT_EQ(hipModuleUnload(module), hipSuccess);
  EXPECT_EQ(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra),
            hipErrorInvalidHandle);
  return fetch(data + 69, 2);
}

TEST(Modules, LoadFromABareFileAndFromTheBestEntryOfABundle) {
  const rasm::Processor& processor = target().processor();
  const rasm::Bytes own = fill_kernel(processor.name, 1);
  const rasm::Bytes foreign = fill_kernel("gfx1031", 2);
  EXPECT_EQ(filled_by(own), (Ints{1, 0}));
  std::vector entries{rasm::bundle_entry(foreign)};
  hipModule_t module = nullptr;
  EXPECT_EQ(hipModuleLoadData(&module, foreign.data()), hipErrorNoBinaryForGpu);
  EXPECT_EQ(hipModuleLoadData(&module, rasm::write_bundle(entries).data()), hipErrorNoBinaryForGpu);
  EXPECT_EQ(hipModuleLoadData(&module, std::string(100, 'x').data()), hipErrorInvalidImage);
  EXPECT_EQ(hipModuleLoad(&module, "no such file"), hipErrorFileNotFound);

  rasm::Bytes generic;
  if (!processor.generic.empty()) {
    generic = fill_kernel(processor.generic, 3);
    entries.push_back(rasm::bundle_entry(generic));
    EXPECT_EQ(filled_by(rasm::write_bundle(entries)), (Ints{3, 0}));
  }
  entries.push_back(rasm::bundle_entry(own));
  EXPECT_EQ(filled_by(rasm::write_bundle(entries, true)), (Ints{1, 0}));
}

TEST(Memory, OfTheHostIsSharedWithKernels) {
  int* pinned = nullptr;
  int* managed = nullptr;
  Ints plain(8);
  OK(hipHostMalloc(&pinned, 32));
  OK(hipMallocManaged(&managed, 32));
  OK(hipMemPrefetchAsync(managed, 32, 0));
  OK(hipHostRegister(plain.data(), 32, 0));
  EXPECT_EQ(hipHostRegister(&plain[7], 4, 0), hipErrorHostMemoryAlreadyRegistered);
  for (int* data : {pinned, managed, plain.data()}) {
    std::iota(data, data + 8, 0);
    void* mapped = nullptr;
    OK(hipHostGetDevicePointer(&mapped, data, 0));
    OK(launch(add, {1, 8}, static_cast<int*>(mapped), 2, 8));
    OK(hipStreamSynchronize(nullptr));
    EXPECT_EQ(Ints(data, data + 8), counting(8, 2));
    hipPointerAttribute_t attributes{};
    OK(hipPointerGetAttributes(&attributes, data + 1));
    EXPECT_EQ(attributes.hostPointer, data + 1);
    EXPECT_EQ(attributes.isManaged, data == managed);
  }
  OK(hipHostFree(pinned));
  OK(hipFree(managed));
  OK(hipHostUnregister(plain.data()));
  EXPECT_EQ(hipHostUnregister(plain.data()), hipErrorHostMemoryNotRegistered);
}

TEST(Memory, IsSetInElementsOfEachSize) {
  auto* data = zeros<unsigned>(4);
  OK(hipMemset(data, 0x101, 16));
  OK(hipMemsetD16Async(data + 1, 0xabcd, 3));
  OK(hipMemsetD32(data + 3, 0x12345678, 1));
  EXPECT_EQ(fetch(data, 4),
            (std::vector<unsigned>{0x01010101, 0xabcdabcd, 0x0101abcd, 0x12345678}));
}

TEST(Memory, IsCopiedInRowsAndBoxes) {
  hipPitchedPtr box{};
  OK(hipMalloc3D(&box, {16, 3, 2}));
  EXPECT_EQ(box.pitch % 256, 0);
  OK(hipMemset3D(box, 0xff, {16, 3, 2}));
  Ints source = counting(8);
  const hipMemcpy3DParms inwards{.srcPtr = {source.data(), 8, 8, 2},
                                 .dstPos = {4, 1, 0},
                                 .dstPtr = box,
                                 .extent = {8, 2, 2},
                                 .kind = hipMemcpyHostToDevice};
  OK(hipMemcpy3D(&inwards));
  OK(hipMemset2D(box.ptr, box.pitch, 0, 4, 6));
  Ints found(18);
  OK(hipMemcpy2D(found.data(), 12, box.ptr, box.pitch, 12, 6, hipMemcpyDeviceToHost));
  EXPECT_EQ(found, (Ints{0, -1, -1, 0, 0, 1, 0, 2, 3, 0, -1, -1, 0, 4, 5, 0, 6, 7}));

  const HIP_MEMCPY3D outwards{.srcXInBytes = 8,
                              .srcY = 2,
                              .srcMemoryType = hipMemoryTypeDevice,
                              .srcDevice = box.ptr,
                              .srcPitch = static_cast<unsigned>(box.pitch),
                              .srcHeight = 3,
                              .dstMemoryType = hipMemoryTypeHost,
                              .dstHost = found.data(),
                              .WidthInBytes = 4,
                              .Height = 1,
                              .Depth = 2};
  OK(hipDrvMemcpy3D(&outwards));
  EXPECT_EQ(Ints(found.begin(), found.begin() + 2), (Ints{3, 7}));
  EXPECT_EQ(hipMemcpy2D(found.data(), 8, box.ptr, box.pitch, 12, 2, hipMemcpyDeviceToHost),
            hipErrorInvalidPitchValue);
}

TEST(Memory, RefusesBadPointersAndSizes) {
  int* data = zeros(4);
  Ints host(8);
  void* huge = &host;
  EXPECT_EQ(hipMemcpy(data, host.data(), 20, hipMemcpyHostToDevice), hipErrorInvalidValue);
  EXPECT_EQ(hipMemset(host.data(), 0, 4), hipErrorInvalidValue);
  EXPECT_EQ(hipMemsetD32(data, 0, 1UL << 62), hipErrorInvalidValue);
  EXPECT_EQ(hipMalloc(&huge, 1UL << 50), hipErrorOutOfMemory);
  EXPECT_EQ(huge, nullptr);
  EXPECT_EQ(hipFree(data + 1), hipErrorInvalidValue);
  OK(hipFree(data));
  EXPECT_EQ(hipFree(data), hipErrorInvalidValue);
  EXPECT_EQ(hipMemcpy(host.data(), data, 4, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_EQ(hipHostRegister(data, 4, 0), hipErrorInvalidValue);
}

TEST(Memory, IsFreedInStreamOrder) {
  hipStream_t stream = new_stream();
  int* result = nullptr;
  OK(hipHostMalloc(&result, 4));
  size_t before = 0;
  size_t after = 0;
  OK(hipMemGetInfo(&before, nullptr));
  Gate gate(stream);
  int* data = nullptr;
  OK(hipMallocAsync(&data, 1024, stream));
  OK(hipMemsetD32Async(data, 5, 1, stream));
  add_with_chevrons(data, 1, 1, stream);
  OK(hipMemcpyAsync(result, data, 4, hipMemcpyDeviceToHost, stream));
  OK(hipFreeAsync(data, stream));
  OK(hipMemGetInfo(&after, nullptr));
  EXPECT_EQ(before - after, 1024);
  gate.open();
  OK(hipStreamSynchronize(stream));
  EXPECT_EQ(*result, 6);
  OK(hipMemGetInfo(&after, nullptr));
  EXPECT_EQ(after, before);

  hipMemPool_t pool = nullptr;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &after));
  EXPECT_EQ(after, 1024);
}

void note(hipStream_t stream, std::string& log, char letter) {
  using Note = std::pair<std::string*, char>;
  const auto write = [](void* data) {
    const std::unique_ptr<Note> entry(static_cast<Note*>(data));
    *entry->first += entry->second;
  };
  OK(hipLaunchHostFunc(stream, write, new Note(&log, letter)));
}

TEST(Streams, WaitForTheNullStreamUnlessTheyAreNonBlocking) {
  hipStream_t first = new_stream();
  hipStream_t second = new_stream();
  hipStream_t free = new_stream(hipStreamNonBlocking);
  std::string log;
  Gate gate(first);
  note(first, log, 'b');
  note(nullptr, log, 'c');
  note(second, log, 'd');
  note(free, log, 'a');
  OK(hipStreamSynchronize(free));
  EXPECT_EQ(hipStreamQuery(second), hipErrorNotReady);
  OK(hipStreamDestroy(first));
  gate.open();
  OK(hipStreamSynchronize(second));
  EXPECT_EQ(log, "abcd");
  EXPECT_EQ(hipStreamSynchronize(first), hipErrorContextIsDestroyed);
}

TEST(Streams, WaitForAnEventAsItWasRecordedThen) {
  hipStream_t first = new_stream();
  hipStream_t second = new_stream();
  hipEvent_t event = nullptr;
  OK(hipEventCreate(&event));
  float time = 0;
  OK(hipEventQuery(event));
  EXPECT_EQ(hipEventElapsedTime(&time, event, event), hipErrorInvalidHandle);
  std::string log;
  Gate gate(first);
  note(first, log, 'a');
  OK(hipEventRecord(event, first));
  OK(hipStreamWaitEvent(second, event, 0));
  note(second, log, 'b');
  EXPECT_EQ(hipEventQuery(event), hipErrorNotReady);
  EXPECT_EQ(hipEventElapsedTime(&time, event, event), hipErrorNotReady);
  OK(hipEventRecord(event, new_stream()));
  OK(hipEventSynchronize(event));
  OK(hipEventDestroy(event));
  gate.open();
  while (hipStreamQuery(second) == hipErrorNotReady) std::this_thread::yield();
  EXPECT_EQ(log, "ab");
}

TEST(Streams, RunAtTheSameTime) {
  int* data = zeros(2);
  OK(launch(await, {.stream = new_stream()}, data, data + 1));
  OK(launch(add, {.stream = new_stream()}, data, 1, 1));
  EXPECT_EQ(fetch(data, 2), (Ints{1, 1}));
}

TEST(Streams, KeepTheirOrderUnderManyThreads) {
  int* data = zeros(4);
  std::atomic<int> callbacks = 0;
  const auto count = [](hipStream_t, hipError_t status, void* total) {
    *static_cast<std::atomic<int>*>(total) += status == hipSuccess;
  };
  std::vector<std::jthread> threads;
  for (int index = 0; hipStream_t stream : {hipStream_t{}, hipStreamPerThread, new_stream(),
                                            new_stream(hipStreamNonBlocking)}) {
    threads.emplace_back([&, stream, cell = data + index++] {
      for (int round = 0; round < 100; ++round) {
        if (round == 40) OK(hipMemsetAsync(cell, 0, 4, stream));
        add_with_chevrons(cell, 1, 1, stream);
        OK(hipStreamAddCallback(stream, count, &callbacks, 0));
        if (round % 25 == 0) OK(hipFree(zeros(1)));
      }
    });
  }
  threads.clear();
  OK(hipDeviceSynchronize());
  EXPECT_EQ(fetch(data, 4), Ints(4, 60));
  EXPECT_EQ(callbacks, 400);
}

TEST(Errors, StayWithTheirThreadUntilTheyAreRead) {
  std::ignore = hipGetLastError();
  EXPECT_EQ(hipSetDevice(99), hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  std::jthread([] { EXPECT_EQ(hipGetLastError(), hipSuccess); }).join();
  EXPECT_EQ(hipPeekAtLastError(), hipErrorInvalidDevice);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidDevice);
  OK(hipGetLastError());
}

TEST(Devices, ReachEachOtherWithPeerAccess) {
  int* near = upload(counting(4));
  OK(hipSetDevice(1));
  int* far = zeros(4);
  EXPECT_EQ(hipDeviceDisablePeerAccess(0), hipErrorPeerAccessNotEnabled);
  OK(hipDeviceEnablePeerAccess(0, 0));
  EXPECT_EQ(hipDeviceEnablePeerAccess(0, 0), hipErrorPeerAccessAlreadyEnabled);
  add_with_chevrons(near, 10, 4, nullptr);
  OK(hipMemcpyPeer(far, 1, near, 0, 16));
  EXPECT_EQ(fetch(far, 4), counting(4, 10));
  OK(hipDeviceDisablePeerAccess(0));
  OK(hipSetDevice(0));
}

TEST(Devices, DescribeThemselvesInBothLayouts) {
  const hipDeviceProp_t old = properties();
  EXPECT_EQ(old.warpSize, target().wave_size());
  EXPECT_EQ(old.sharedMemPerBlock, target().capability("lds_bytes"));
  EXPECT_TRUE(target().name().starts_with("gfx" + std::to_string(old.major * 10 + old.minor)));
  int count = 0;
  OK(hipDeviceGetAttribute(&count, hipDeviceAttributeMultiprocessorCount, 1));
  EXPECT_EQ(count, old.multiProcessorCount);

  void* newer = ::dlopen("/nowhere/libamdhip64.so.6.3.1", RTLD_NOW);
  ASSERT_NE(newer, nullptr);
  auto* describe = reinterpret_cast<hipError_t (*)(void*, int)>(
      ::dlvsym(newer, "hipGetDevicePropertiesR0600", "hip_6.0"));
  Ints words(1472 / 4 + 1, -1);
  OK(describe(words.data(), 0));
  EXPECT_EQ(words[308 / 4], old.warpSize);
  EXPECT_EQ(words[388 / 4], count);
  EXPECT_STREQ(reinterpret_cast<const char*>(&words[1160 / 4]), old.gcnArchName);
  EXPECT_EQ(words.back(), -1);
}

TEST(Devices, HoldFewerBlocksThatUseMoreLds) {
  const hipDeviceProp_t device = properties();
  int blocks = 0;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 0));
  EXPECT_EQ(blocks * 256, device.maxThreadsPerMultiProcessor);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, device.sharedMemPerBlock));
  EXPECT_EQ(blocks, target().has("paired_compute_units") ? 2 : 1);
  int block = 0;
  OK(hipOccupancyMaxPotentialBlockSize(&blocks, &block, reinterpret_cast<const void*>(reverse), 0,
                                       0));
  EXPECT_EQ(blocks * block, device.multiProcessorCount * device.maxThreadsPerMultiProcessor);
  hipFuncAttributes attributes{};
  OK(hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(race)));
  EXPECT_EQ(attributes.sharedSizeBytes, 512);
}

}  // namespace
