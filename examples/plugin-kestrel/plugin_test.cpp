#include <gtest/gtest.h>

#include <rasm/builder/kernel_builder.hpp>
#include <rasm/emulator/arguments.hpp>

namespace {

using namespace rasm;

TEST(Morton, InterleavesTheBitsOfItsSources) {
  KernelBuilder k(find_target("kestrel"), "morton");
  const Variable code = k.vector(Type::u32);
  k.emit("v_morton_b32 %0, %1, %2", {code, k.local_id(0), 0x8001});
  k.store_global(k.pointer("out") + k.local_id(0) * 4, code);

  DeviceMemory memory;
  const Module module(memory, k.finish());
  const Allocation& out = memory.allocate(64 * sizeof(u32), "out");
  Launch launch;
  launch.block = {64, 1, 1};
  set_arguments(launch, module.code().kernel(), std::array{Argument::pointer(out)});
  EXPECT_TRUE(run(module, module.code().kernel(), launch).empty());
  EXPECT_EQ(reinterpret_cast<const u32*>(out.host)[0b101110], 0x80000002 | 0b10001010100);
}

}  // namespace
