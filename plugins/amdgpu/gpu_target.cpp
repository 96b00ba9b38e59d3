#include "rasm/amdgpu/gpu_target.hpp"

#include <mutex>

#include "emulation/gpu_emulation.hpp"
#include "matrix/matrix_operations.hpp"
#include "rasm/amdgpu/memory_operations.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/lowering.hpp"
#include "scalar/scalar.hpp"
#include "scheduling/gpu_scheduling.hpp"
#include "syntax/table_codec.hpp"
#include "valu/vector_operations.hpp"

namespace rasm::amdgpu {
namespace {

/// Made at first use, so that assembling does not pay for the emulator's start-up.
template <class Facet>
class Lazy {
 public:
  template <class Make>
  const Facet& get(const Make& make) {
    std::call_once(made_, [&] { facet_ = make(); });
    return *facet_;
  }

 private:
  std::once_flag made_;
  std::unique_ptr<const Facet> facet_;
};

}  // namespace

struct GpuTarget::Facets {
  Lazy<Codec> codec;
  Lazy<Emulation> emulation;
  Lazy<Scheduling> scheduling;
  Lazy<Lowering> lowering;
  Lazy<std::vector<MatrixInstruction>> matrices;
};

GpuTarget::GpuTarget(const Processor& processor, const TargetOptions& options,
                     const FamilyTables& tables)
    : Target(processor, options), tables_(&tables), facets_(std::make_unique<Facets>()) {}

GpuTarget::~GpuTarget() = default;

const Codec& GpuTarget::codec() const {
  return facets_->codec.get([this] { return make_codec(*this); });
}

std::span<const DescriptorField> GpuTarget::descriptor_fields() const {
  return tables_->descriptor_fields(processor().generation);
}

const Emulation& GpuTarget::emulation() const {
  return facets_->emulation.get([&] { return make_emulation(*this); });
}

const Scheduling& GpuTarget::scheduling() const {
  return facets_->scheduling.get([&] { return make_scheduling(*this); });
}

const Lowering& GpuTarget::lowering() const {
  return facets_->lowering.get([&] { return make_lowering(); });
}

std::span<const MatrixInstruction> GpuTarget::matrix_instructions() const {
  return facets_->matrices.get([&] {
    return std::make_unique<std::vector<MatrixInstruction>>(
        select_matrix_instructions(*this, tables_->matrices));
  });
}

void GpuTarget::add_operations(OperationSet& operations) const {
  add_scalar_alu(operations);
  add_scalar_float(operations);
  add_control_flow(operations);
  add_barriers(operations);
  add_wave_state(operations);
  add_vector_operations(operations, *this);
  add_matrix_operations(operations, *this);
  operations.add(OperationSet::pair, bind_pair);
  add_memory_operations(operations, *this);
}

const BufferLayout& GpuTarget::buffer_layout() const {
  throw Error(std::string(name()) + " has no buffer descriptors");
}

}  // namespace rasm::amdgpu
