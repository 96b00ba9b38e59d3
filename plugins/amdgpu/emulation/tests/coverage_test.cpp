#include <gmock/gmock.h>

#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/registry.hpp"

namespace rasm {
namespace {

TEST(Emulation, EveryOpcodeHasAMeaningOrAReason) {
  for (const Processor* processor : Registry::standard().processors()) {
    for (const u32 lanes : {32, 64}) {
      if (processor->find_capability("wave" + std::to_string(lanes)) == 0) continue;
      const Target& target = find_target(processor->name, {.wave_size = lanes});
      const std::vector<Opcode> opcodes = target.codec().opcodes();
      EXPECT_GT(opcodes.size(), 900U);
      std::string missing;
      for (const Opcode opcode : opcodes)
        if (!target.emulation().implements(opcode) && target.emulation().refusal(opcode).empty())
          missing += std::string(target.codec().name(opcode)) + ' ';
      EXPECT_EQ(missing, "") << processor->name << ", wave" << lanes;
    }
  }
}

}  // namespace
}  // namespace rasm
