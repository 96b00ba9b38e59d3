// Builds a kernel and runs it, with nothing but rasm's headers and libraries.
#include <iostream>
#include <rasm/builder/kernel_builder.hpp>
#include <rasm/emulator/arguments.hpp>

int main() try {
  rasm::KernelBuilder k(rasm::find_target("gfx1100"), "squares");
  const rasm::Value id = k.local_id(0);
  k.store_global(k.pointer("out") + id * 4, id * id);

  rasm::DeviceMemory memory;
  const rasm::Module module(memory, k.finish());
  const rasm::Allocation& out = memory.allocate(32 * sizeof(int), "out");
  rasm::Launch launch;
  launch.block = {32, 1, 1};
  set_arguments(launch, module.code().kernel(), std::array{rasm::Argument::pointer(out)});
  if (!run(module, module.code().kernel(), launch).empty()) return 1;
  std::cout << reinterpret_cast<const int*>(out.host)[12] << '\n';

  rasm::find_target("gfx0");
  return 1;
} catch (const rasm::Error& error) {
  std::cout << error.what();
  return 0;
}
