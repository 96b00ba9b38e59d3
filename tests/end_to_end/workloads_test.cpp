#include "support/workloads.hpp"

#include <gtest/gtest.h>

namespace rasm::testing {
namespace {

TEST(Workloads, GiveTheNativeCodesBitsOnTheTenTargets) {
  for (const std::string_view target : ten_targets) {
    for (const std::string_view name : workload_names) {
      if (!can_run_workload(name, target)) continue;
      const Workload workload(name, target, false);
      workload.run_native();
      workload.run_emulated({});
      EXPECT_TRUE(workload.results_agree()) << name << " on " << target;
    }
  }
}

TEST(Workloads, OfFurtherKindsGiveTheNativeCodesBitsCompiledOrNot) {
  for (const std::string_view target : {"gfx942", "gfx1201"}) {
    for (const std::string_view name : further_workload_names) {
      const Workload workload(name, target, false);
      workload.run_native();
      for (const char* jit : {"--jit=off", "--jit=always"}) {
        workload.run_emulated({jit});
        EXPECT_TRUE(workload.results_agree()) << name << " on " << target << " with " << jit;
      }
    }
  }
}

}  // namespace
}  // namespace rasm::testing
