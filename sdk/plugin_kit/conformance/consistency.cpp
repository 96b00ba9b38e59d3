// A target's opcodes, meanings, capabilities and kernel descriptor tell one story.
#include <algorithm>

#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/lowering.hpp"
#include "rasm/core/matrix.hpp"
#include "trials.hpp"

namespace rasm::conformance {
namespace {

/// A target has the capability exactly if it has the witness.
struct Promise {
  std::string_view capability;
  std::string_view witness;
};

constexpr Promise instruction_promises[] = {
    {"agprs", "v_accvgpr_write_b32"},
    {"gpr_index_mode", "s_set_gpr_idx_on"},
    {"scalar_stores", "s_store_dword"},
    {"scalar_subword_loads", "s_load_u8"},
    {"tensor_data_mover", "tensor_load_to_lds"},
    {"vgpr_msb", "s_set_vgpr_msb"},
};

constexpr Promise descriptor_promises[] = {
    {"architected_flat_scratch", "enable_private_segment"},
    {"ieee_mode_bit", "ieee_mode"},
    {"unified_register_file", "accum_offset_granules"},
    {"wave32", "wavefront_size32"},
};

void expect_kept(Trial& trial, const Promise& promise, bool witnessed) {
  if (trial.target.has(promise.capability) == witnessed) return;
  add_fault(trial, "the capability {} is {}, but it {} {}", promise.capability,
            trial.target.capability(promise.capability), witnessed ? "has" : "lacks",
            promise.witness);
}

void try_register_limits(Trial& trial) {
  const Target& target = trial.target;
  for (const auto& [file, capability] : {std::pair{Storage::scalar, "sgprs"},
                                         {Storage::vector, "vgprs"},
                                         {Storage::accumulator, "agprs"}}) {
    i64 present = target.capability(capability);
    if (file == Storage::vector && target.has("unified_register_file"))
      present += target.capability("agprs");
    const u32 offered = target.lowering().limits(file, target.wave_size()).registers;
    if (offered > present)
      add_fault(trial, "the builder may use {} {}, of {}", offered, capability, present);
  }
}

}  // namespace

void try_meanings(Trial& trial) {
  const Codec& codec = trial.target.codec();
  const Emulation& emulation = trial.target.emulation();
  const std::vector<Opcode> opcodes = codec.opcodes();
  if (opcodes.empty()) add_fault(trial, "it has no opcodes");
  for (const Opcode opcode : opcodes) {
    if (!emulation.implements(opcode) && emulation.refusal(opcode).empty())
      add_fault(trial, "{} has no meaning: add or refuse it in add_operations", codec.name(opcode));
  }
}

void try_capabilities(Trial& trial) {
  const Target& target = trial.target;
  const Processor& processor = target.processor();
  if (processor.values.size() != processor.capabilities.size() ||
      !std::ranges::is_sorted(processor.capabilities, {}, &Capability::name))
    throw Error("the capabilities must be sorted by name, with one value for each");

  for (const Promise& promise : instruction_promises)
    expect_kept(trial, promise, target.codec().find(promise.witness).has_value());
  for (const Promise& promise : descriptor_promises) {
    expect_kept(trial, promise,
                std::ranges::count(target.descriptor_fields(), promise.witness,
                                   &DescriptorField::name) != 0);
  }
  expect_kept(trial, {"matrix_cores", "matrix instructions"},
              !target.matrix_instructions().empty());
  try_register_limits(trial);
}

}  // namespace rasm::conformance
