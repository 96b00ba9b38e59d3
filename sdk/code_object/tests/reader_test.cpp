#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "llvm_tools.hpp"
#include "rasm/code_object/descriptor.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::string_view two_kernels = R"(
global int counter = 7;
global int* global where = &counter;
__attribute__((reqd_work_group_size(64, 2, 1)))
kernel void scale(global float* data, float factor, local int* scratch) {
  data[__builtin_amdgcn_workitem_id_y()] *= factor;
}
kernel void count(global int* out) { *out = *where + __builtin_amdgcn_workgroup_size_x(); }
)";

const Bytes& compiled() {
  static const Bytes bytes = lld_shared(
      llvm_object("gfx942", clang_assembly("gfx942", two_kernels, {"-g", "-cl-kernel-arg-info"})));
  return bytes;
}

TEST(CodeObjectReader, GivesKernelsWithTheirArguments) {
  const CodeObject code(compiled());
  EXPECT_EQ(code.target().id(), "gfx942");
  EXPECT_EQ(code.version(), 6);
  ASSERT_EQ(code.kernels().size(), 2);
  const Kernel& scale = code.kernel("scale");
  EXPECT_EQ(scale.entry, code.find_symbol("scale")->value);
  EXPECT_EQ(scale.code_bytes, code.find_symbol("scale")->size);
  EXPECT_EQ(code.symbol_at(scale.entry + 4)->name, "scale");
  EXPECT_EQ(scale.descriptor.workitem_id, 1);
  EXPECT_EQ(scale.metadata->required_workgroup_size, (Dim3{64, 2, 1}));
  EXPECT_EQ(scale.metadata->arguments.at(1), (KernelArgument{.name = "factor",
                                                             .offset = 8,
                                                             .size = 4,
                                                             .value_kind = "by_value",
                                                             .type_name = "float"}));
  EXPECT_EQ(scale.metadata->arguments.at(2).address_space, "local");
  EXPECT_TRUE(code.kernel("count").metadata->arguments.at(1).hidden());
}

TEST(CodeObjectReader, NamesTheChoicesOfKernel) {
  const CodeObject code(compiled());
  EXPECT_THAT([&] { code.kernel(); }, ThrowsMessage<Error>(HasSubstr("scale, count")));
  EXPECT_THAT([&] { code.kernel("scal"); }, ThrowsMessage<Error>(HasSubstr("did you mean scale")));
}

TEST(CodeObjectReader, FindsTheSourceLinesThatLlvmFinds) {
  const TemporaryFolder folder;
  for (const std::string version : {"4", "5"}) {
    const CodeObject code(lld_shared(
        llvm_object("gfx942", clang_assembly("gfx942", two_kernels, {"-gdwarf-" + version}),
                    {"-dwarf-version=" + version})));
    std::string addresses;
    std::string ours;
    for (const Kernel& kernel : code.kernels()) {
      for (u64 address = kernel.entry; address < kernel.entry + kernel.code_bytes; address += 4) {
        const std::optional<Location> found = code.source_location(address);
        if (!found) continue;
        addresses += fmt::format("{}\n", address);
        ours += fmt::format("{}:{}:{}\n\n", found->file.substr(found->file.rfind('/') + 1),
                            found->line, found->column);
      }
    }
    EXPECT_THAT(ours, HasSubstr("<stdin>:8:"));
    EXPECT_EQ(ours, output_of({llvm_tool("llvm-symbolizer"), "--no-inlines", "--functions=none",
                               "--basenames", "-e", folder.write("code", as_text(code.bytes()))},
                              addresses));
    EXPECT_FALSE(code.source_location(code.kernels()[0].descriptor_address));
  }
}

TEST(CodeObjectReader, RelocatesTheImage) {
  const CodeObject code(compiled());
  Bytes memory(code.image_bytes());
  code.load_image(memory, 0x7000'0000'0000);
  u64 pointer = 0;
  std::memcpy(&pointer, &memory[code.find_symbol("where")->value], sizeof(pointer));
  EXPECT_EQ(pointer, 0x7000'0000'0000 + code.find_symbol("counter")->value);
  EXPECT_EQ(memory[code.find_symbol("counter")->value], std::byte{7});
}

TEST(CodeObjectReader, RefusesEveryTruncation) {
  for (std::size_t size = 0; size < compiled().size(); size += 7)
    EXPECT_THROW(CodeObject(Bytes(compiled().begin(), compiled().begin() + size)), Error) << size;
}

TEST(CodeObjectReader, ReadsOrRefusesDamagedFiles) {
  std::mt19937 random(1);
  u32 refused = 0;
  for (u32 round = 0; round < (long_mode() ? 200'000 : 3'000); ++round) {
    Bytes bytes = compiled();
    for (u32 i = 0; i < 4; ++i) bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    try {
      const CodeObject code(std::move(bytes));
      for (const Kernel& kernel : code.kernels()) code.source_location(kernel.entry);
      if (code.image_bytes() > 1 << 20) continue;
      Bytes memory(code.image_bytes());
      code.load_image(memory, 0);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

/// A kernel with one more directive.
CodeObject kernel_with(const Target& target, std::string_view directive) {
  return CodeObject(lld_shared(
      llvm_object(target.name(),
                  fmt::format("k: s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 41\n"
                              ".amdhsa_next_free_sgpr 30\n{}\n{}\n.end_amdhsa_kernel\n",
                              target.has("unified_register_file") ? ".amdhsa_accum_offset 20" : "",
                              directive))));
}

PackedDescriptor stored_descriptor(const CodeObject& code) {
  return {code.target(), code.bytes_at(code.kernel().descriptor_address).first<64>()};
}

/// The two largest user arguments do not fit together, so they take turns.
u32 legal_value(const DescriptorField& field, u32 bits, u32 turn) {
  if (field.name == "user_sgpr_count") return 16;
  if (field.name == "user_sgpr_private_segment_buffer") return turn;
  if (field.name == "user_sgpr_dispatch_ptr") return 1 - turn;
  if (field.name == "wavefront_size32") return 1;
  return bits & low_bits(field.name.starts_with("user_sgpr_") ? 1 : field.width);
}

TEST(Descriptors, HaveEachFieldWhereLlvmPutsIt) {
  std::mt19937 random(2);
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    for (u32 round = 0; round < (long_mode() ? 20 : 2); ++round) {
      std::vector<std::pair<std::string_view, u32>> values;
      std::string directives;
      for (const DescriptorField& field : target.descriptor_fields()) {
        if (field.derived || field.name == "shared_vgpr_count") continue;
        const u32 value = legal_value(field, random(), round % 2);
        values.emplace_back(field.name, value);
        directives += fmt::format(".amdhsa_{} {}\n", field.name, value);
      }
      const PackedDescriptor stored = stored_descriptor(kernel_with(target, directives));
      EXPECT_FALSE(stored.has_stray_bits()) << name;
      for (const auto& [field, value] : values)
        EXPECT_EQ(stored.get(field), value) << name << field;
    }
  }
}

TEST(Descriptors, ArePackedAsLlvmPacksThem) {
  for (const std::string_view name : ten_targets) {
    const Target& target = find_target(name);
    const CodeObject code =
        kernel_with(target, ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 24");
    const PackedDescriptor ours(
        target, KernelDescriptor{.kernarg_bytes = 24,
                                 .entry_offset = code.kernel().descriptor.entry_offset,
                                 .vgprs = 41,
                                 .sgprs = 36,
                                 .accum_offset = 20,
                                 .kernarg_segment_ptr = true,
                                 .workgroup_id = {true}});
    EXPECT_THAT(ours.bytes(), ::testing::ElementsAreArray(stored_descriptor(code).bytes())) << name;
    EXPECT_EQ(ours.unpack(), code.kernel().descriptor) << name;
  }
}

TEST(Descriptors, RefuseWhatTheTargetCannotHold) {
  EXPECT_THAT([] { PackedDescriptor(find_target("gfx1100"), {.kernarg_preload_length = 2}); },
              ThrowsMessage<Error>(HasSubstr("has no user_sgpr_kernarg_preload_length")));
  EXPECT_THAT([] { PackedDescriptor(find_target("gfx908"), {.vgprs = 257}); },
              ThrowsMessage<Error>(HasSubstr("at most 63")));
}

}  // namespace
}  // namespace rasm::testing
