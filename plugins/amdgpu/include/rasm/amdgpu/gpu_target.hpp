// The target that every family derives from: table-driven, with hooks for what tables cannot say.
#pragma once

#include <memory>

#include "rasm/amdgpu/family_tables.hpp"
#include "rasm/core/target.hpp"

namespace rasm::amdgpu {

class OperationSet;
struct BufferLayout;

class GpuTarget : public Target {
 public:
  GpuTarget(const Processor& processor, const TargetOptions& options, const FamilyTables& tables);
  ~GpuTarget() override;

  const FamilyTables& tables() const { return *tables_; }

  const Codec& codec() const override;
  std::span<const DescriptorField> descriptor_fields() const override;
  const Emulation& emulation() const override;
  const Scheduling& scheduling() const override;
  const Lowering& lowering() const override;
  std::span<const MatrixInstruction> matrix_instructions() const override;

  /// Adds the shared operations. An override calls this first, then adds or replaces its own.
  virtual void add_operations(OperationSet& operations) const;
  /// Throws `Error` unless the family has buffer instructions and overrides this.
  virtual const BufferLayout& buffer_layout() const;
  /// The shared lowering, unless the family derives its own from `GpuLowering`.
  virtual std::unique_ptr<Lowering> make_lowering() const;

 private:
  struct Facets;

  const FamilyTables* tables_;
  std::unique_ptr<Facets> facets_;
};

}  // namespace rasm::amdgpu
