#include "descriptor_text.hpp"

#include "code_object/byte_io.hpp"

namespace rasm::listing {
namespace {

/// What the assembler adds to `.amdhsa_next_free_sgpr` for VCC, the XNACK mask and flat scratch.
constexpr u32 reserved_sgprs = 6;

u32 next_free_sgpr(const KernelDescriptor& descriptor, const Target& target) {
  const u32 addressable = target.capability("sgprs");
  return descriptor.sgprs == 0 ? addressable
                               : std::min(descriptor.sgprs - reserved_sgprs, addressable);
}

}  // namespace

bool fits_directives(const KernelOutline& kernel, const Target& target) {
  constexpr u32 most_shared_granules = 63;
  const PackedDescriptor& packed = kernel.descriptor;
  const KernelDescriptor descriptor = packed.unpack();
  const u64 shared = packed.get("shared_vgpr_count").value_or(0);
  const u32 preloaded = descriptor.kernarg_preload_length;
  const bool sgprs_fit = descriptor.sgprs < target.capability("sgprs") + reserved_sgprs + 8;
  const bool shared_fit =
      shared == 0 || (descriptor.wave_size == 64 &&
                      2 * shared + packed.get("vgpr_granules").value() <= most_shared_granules);
  const bool preload_fits =
      preloaded == 0 ||
      (preloaded <= target.capability("user_sgprs") &&
       (descriptor.kernarg_bytes == 0 ||
        4 * (preloaded + descriptor.kernarg_preload_offset) <= descriptor.kernarg_bytes));
  return kernel.function != nullptr && !packed.has_stray_bits() && sgprs_fit && shared_fit &&
         preload_fits && descriptor.accum_offset <= descriptor.vgprs &&
         descriptor.user_sgpr_count >= implied_user_sgprs(descriptor) &&
         kernel.symbol->binding == kernel.function->symbol->binding;
}

void write_descriptor_directives(const KernelOutline& kernel, const Target& target, Page& page) {
  const KernelDescriptor descriptor = kernel.descriptor.unpack();
  page.line("\t.amdhsa_kernel {}", kernel.function->name);
  page.line("\t\t.amdhsa_next_free_vgpr {}", descriptor.vgprs);
  page.line("\t\t.amdhsa_next_free_sgpr {}", next_free_sgpr(descriptor, target));
  if (descriptor.accum_offset != 0)
    page.line("\t\t.amdhsa_accum_offset {}", descriptor.accum_offset);
  for (const DescriptorField& field : target.descriptor_fields())
    if (!field.derived)
      page.line("\t\t.amdhsa_{} {}", field.name, kernel.descriptor.get(field.name).value());
  page.line("\t.end_amdhsa_kernel");
}

void write_descriptor_data(const KernelOutline& kernel, const Target& target,
                           std::string_view label, const std::optional<std::string>& entry,
                           Page& page) {
  for (u32 at = 0; at < PackedDescriptor::size; at += 4) {
    u32 rest = read_record<u32>(kernel.descriptor.bytes(), at, "");
    std::string terms;
    std::string names;
    for (const DescriptorField& field : target.descriptor_fields()) {
      const u64 value = kernel.descriptor.get(field.name).value();
      if (field.first_bit / 32 != at / 4 || (field.width > 32 ? !entry : value == 0)) continue;
      if (field.width > 32) {
        page.line("\t.quad {} - {} ; {}", *entry, label, field.name);
        at += 8;
        rest = read_record<u32>(kernel.descriptor.bytes(), at, "");
        break;
      }
      rest = with_bit_field(rest, field.first_bit % 32, field.width, 0);
      terms += fmt::format("{} << {} | ", value, field.first_bit % 32);
      names += fmt::format("{} {}", names.empty() ? " ;" : ",", field.name);
    }
    page.line("\t.long {}{:#x}{}", terms, rest, names);
  }
}

}  // namespace rasm::listing
