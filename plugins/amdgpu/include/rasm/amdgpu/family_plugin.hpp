// The plugin class of a family whose facts come from arch-db.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/core/plugin.hpp"

namespace rasm::amdgpu {

template <class FamilyTarget>
class FamilyPlugin final : public Plugin {
 public:
  std::span<const Processor> processors() const override { return tables_.processors; }

  std::unique_ptr<Target> make_target(const Processor& processor,
                                      const TargetOptions& options) const override {
    return std::make_unique<FamilyTarget>(processor, options, tables_);
  }

 private:
  FamilyTables tables_ = generated::family_tables();
};

}  // namespace rasm::amdgpu
