// usage: hip-scenes SCENE [COUNT]
// Small programs whose output, exit status or time is the point. Each prints its last HIP result.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "kernels.hpp"

namespace {

template <class T = int>
T* on_device(size_t count) {
  void* pointer = nullptr;
  if (hipMalloc(&pointer, count * sizeof(T)) != hipSuccess) std::abort();
  return static_cast<T*>(pointer);
}

hipError_t run(auto* kernel, const Shape& shape, auto... arguments) {
  const hipError_t result = launch(kernel, shape, arguments...);
  return result != hipSuccess ? result : hipDeviceSynchronize();
}

hipError_t repeat(int count, const auto& step) {
  while (count-- > 0)
    if (const hipError_t result = step(); result != hipSuccess) return result;
  return hipDeviceSynchronize();
}

hipError_t fault_and_recover(int /*count*/) {
  int* data = on_device(64);
  std::puts(hipGetErrorName(run(add, {2, 64}, data, 1, 65)));
  std::puts(hipGetErrorName(launch(nothing, {})));
  return hipDeviceReset() == hipSuccess ? run(nothing, {}) : hipErrorUnknown;
}

hipError_t use_freed(int /*count*/) {
  int* data = on_device(64);
  return hipFree(data) == hipSuccess ? run(add, {}, data, 1, 1) : hipErrorUnknown;
}

hipError_t trespass(int /*count*/) {
  int* data = on_device(64);
  return hipSetDevice(1) == hipSuccess ? run(add, {}, data, 1, 1) : hipErrorUnknown;
}

hipError_t use_graphs(int /*count*/) {
  hipGraph_t graph = nullptr;
  std::puts(hipGetErrorName(hipGraphCreate(&graph, 0)));
  return hipGraphCreate(&graph, 0);
}

const std::map<std::string_view, hipError_t (*)(int)> scenes{
    {"start", [](int) { return hipDeviceSynchronize(); }},
    {"greet", [](int) { return run(greet, {1, 64}); }},
    {"greet-and-leave", [](int) { return launch(greet, {1, 1}); }},
    {"assert", [](int) { return run(insist, {}, 2); }},
    {"race",
     [](int count) {
       return repeat(count, [] { return launch(race, {1, 128}, on_device(128)); });
     }},
    {"endless", [](int) { return run(await, {}, on_device(1), on_device(1)); }},
    {"overrun", fault_and_recover},
    {"freed", use_freed},
    {"trespass", trespass},
    {"graphs", use_graphs},
    {"queue", [](int count) { return repeat(count, [] { return launch(nothing, {}); }); }},
    {"wait-for-each", [](int count) { return repeat(count, [] { return run(nothing, {}); }); }},
    {"churn",
     [](int count) { return run(churn, {1024, 256}, on_device<unsigned>(1 << 18), count); }},
};

}  // namespace

int main(int argc, char** argv) {
  const auto scene = argc > 1 ? scenes.find(argv[1]) : scenes.end();
  if (scene == scenes.end()) return 2;
  const int count = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 1;
  std::puts(hipGetErrorName(scene->second(count)));
}
