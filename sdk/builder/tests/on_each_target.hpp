// A fixture that runs built kernels on the emulator, and holds their text against llvm-mc.
#pragma once

#include "rasm/builder/kernel_builder.hpp"
#include "support/kernel_rig.hpp"
#include "support/matchers.hpp"

namespace rasm::testing {

/// A target's id, with `/64` for waves of 64 lanes where those are not the default.
std::vector<std::string> every_generation();

class OnEachTarget : public ::testing::TestWithParam<std::string> {
 public:
  static std::string name_of_case(const ::testing::TestParamInfo<std::string>& about);

 protected:
  static const Target& target();

  /// With a name of its own.
  KernelBuilder kernel(const KernelOptions& options = {});
  /// Finishes and checks the kernel. Its text goes to llvm-mc when the test ends.
  KernelRig rig_for(KernelBuilder& builder);
  static void run(KernelRig& rig, u32 block, u32 groups = 1);

  /// Runs `kernel(out, in)` in one work-item, and expects exactly the first `bytes` to be copied.
  void expect_copy(KernelBuilder& builder, u32 bytes);

  void TearDown() override;

 private:
  u32 kernels_ = 0;
  std::string text_;
  std::string last_metadata_;
  std::vector<CodeObject> built_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a type.
#define RASM_ON_EACH_TARGET(Suite)                                               \
  using Suite = OnEachTarget;                                                    \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, ::testing::ValuesIn(every_generation()), \
                           OnEachTarget::name_of_case)
// NOLINTEND(bugprone-macro-parentheses)

/// The kernel's instructions whose row names start with `prefix`, decoded from its bytes.
std::vector<std::string> rows_of(KernelBuilder& builder, std::string_view prefix);
/// The same as text.
std::vector<std::string> lines_of(KernelBuilder& builder, std::string_view prefix);

}  // namespace rasm::testing
