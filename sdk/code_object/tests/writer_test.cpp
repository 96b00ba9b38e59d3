#include "rasm/code_object/writer.hpp"

#include <gmock/gmock.h>

#include "llvm_tools.hpp"
#include "rasm/code_object/bundle.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::string_view prologue = "f: s_getpc_b64 s[0:1]\n";

std::string many_symbols() {
  std::string text;
  for (u32 i = 0; i < 100; ++i) text += fmt::format(".globl name{0}\nname{0}: s_nop 0\n", i * i);
  return text;
}

TEST(Linker, MakesTheImageThatLldMakes) {
  const std::vector<std::string> sources{
      "s_endpgm",
      many_symbols(),
      std::string("s_add_u32 s0, s0, table@rel32@lo+4\ns_addc_u32 s1, s1, table@rel32@hi+12\n"
                  ".rodata\n.long 0\ntable: .long 1, 2"),
      std::string(
          "s_add_u32 s0, s0, outside@gotpcrel32@lo+4\ns_add_u32 s0, s0, inside@gotpcrel32@lo+4\n"
          ".protected inside\n.globl inside\n.data\ninside: .long 1"),
      ".data\n.globl p\np: .quad f + 4, p, elsewhere + 8\n.bss\n.p2align 6\n.zero 5000",
      "s_branch far\n.section .text.far, \"ax\"\n.p2align 13\nfar: s_endpgm",
      ".section .data.rel.ro, \"aw\"\n.quad f\n.section .init_array, \"aw\", @init_array\n.quad f",
      ".comm shared, 24, 16\n.hidden f\n.globl f\n.weak maybe\n.data\n.quad maybe, f",
      ".bss\n.zero 12",
  };
  for (const std::string& source : sources) {
    SCOPED_TRACE(source.substr(0, 200));
    const Bytes object = llvm_object("gfx942", std::string(prologue) + source + '\n');
    expect_same_image(link(elf::read(object)), lld_shared(object));
  }
}

TEST(Linker, NamesWhatItCannotResolve) {
  for (const auto& [source, message] :
       {std::pair("s_mov_b32 s0, nowhere@rel32@lo\n",
                  "'nowhere', used at .text+0x4, is not defined"),
        std::pair("f: .quad f\n", "has no address until it is loaded")}) {
    const Bytes object = llvm_object("gfx942", source);
    EXPECT_THAT([&] { link(elf::read(object)); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Linker, KeepsASectionThatIsNamedLikeItsOwn) {
  for (const std::string name : {".relro_padding", ".got", ".dynstr", ".hash"}) {
    const Bytes object =
        llvm_object("gfx942", ".section " + name + ", \"aw\"\n.fill 50000, 1, 7\n");
    const Bytes linked = link(elf::read(object));
    EXPECT_NE(as_text(linked).find(std::string(50000, 7)), std::string_view::npos) << name;
  }
}

TEST(Linker, MakesATableEntryForASectionThatIsNotLoaded) {
  const Bytes object =
      llvm_object("gfx942", ".globl x\nx: s_endpgm\n.section .notes\n.long x@gotpcrel32@lo\n");
  EXPECT_NE(as_text(link(elf::read(object))).find(".got"), std::string_view::npos);
}

TEST(Linker, RefusesToWriteOutGigabytesOfZeros) {
  const Bytes object = llvm_object("gfx942", ".data\n.long 1\n");
  constexpr u32 no_bits = 8;
  elf::File file = elf::read(object);
  file.sections.push_back(
      {.name = ".data.more", .type = no_bits, .size = u64{32} << 30, .alignment = 1});
  EXPECT_THAT([&] { link(file); }, ThrowsMessage<Error>(HasSubstr("limit of 4 GiB")));
}

CodeObject small_kernel(const Target& target) {
  static constexpr std::array<u32, 2> code{1, 2};
  return make_code_object(
      target,
      std::array{KernelImage{
          code,
          {.kernarg_bytes = 8, .vgprs = 16, .accum_offset = 16, .kernarg_segment_ptr = true},
          {.name = "small",
           .arguments = {{.name = "out", .size = 8, .value_kind = "global_buffer"}},
           .required_workgroup_size = Dim3{64, 1, 1}}}});
}

TEST(Writer, MakesACodeObjectThatLlvmReads) {
  for (const Processor* processor : Registry::standard().processors()) {
    const CodeObject code = small_kernel(find_target(processor->name));
    const Kernel& kernel = code.kernel("small");
    EXPECT_EQ(code.target().name(), processor->name);
    EXPECT_EQ(code.bytes_at(kernel.entry)[4], std::byte{2});
    EXPECT_EQ(kernel.descriptor.user_sgpr_count, 2);
    EXPECT_EQ(kernel.metadata->max_workgroup_size, 64);
    EXPECT_EQ(code.elf().flags, elf::read(llvm_object(processor->name, "")).flags);
  }
  const CodeObject code = small_kernel(find_target("gfx90a:xnack-"));
  EXPECT_EQ(code.target().id(), "gfx90a:xnack-");
  const Outcome read = run_program({llvm_tool("llvm-readelf"), "-a", "-"}, as_text(code.bytes()));
  EXPECT_EQ(read.err, "");
  EXPECT_THAT(read.out, HasSubstr(".value_kind:     global_buffer"));
}

TEST(Bundles, AreExchangedWithClangsBundler) {
  const TemporaryFolder folder;
  const std::string id = "hipv4-amdgcn-amd-amdhsa--gfx942:xnack-";
  const std::string bundler = llvm_tool("clang-offload-bundler");
  for (const bool compress : {false, true}) {
    const Bytes ours = write_bundle(std::array{BundleEntry{"gfx1100", as_bytes("other")},
                                               BundleEntry{"gfx942:xnack-", as_bytes("code")}},
                                    compress);
    EXPECT_EQ(output_of({bundler, "--unbundle", "--type=o", "--targets=" + id, "--output=-",
                         "--input=" + folder.write("ours", as_text(ours))}),
              "code");

    const std::string theirs =
        output_of({bundler, "--type=bc", "--targets=host-x86_64-unknown-linux-gnu-," + id,
                   "--input=" + folder.write("host", ""), "--input=" + folder.write("gpu", "code"),
                   "--output=-", fmt::format("--compress={}", compress)});
    const Bundle bundle = read_bundle(as_bytes(theirs));
    ASSERT_EQ(bundle.entries.size(), 1);
    EXPECT_EQ(bundle.entries[0].target_id, "gfx942:xnack-");
    EXPECT_EQ(as_text(bundle.entries[0].bytes), "code");
    EXPECT_EQ(find_bundles(as_bytes(fmt::format("{0}{1}{0}", theirs, std::string(9, '\0')))).size(),
              2);
    for (std::size_t size = 0; size < theirs.size(); ++size)
      EXPECT_THROW(read_bundle(as_bytes(theirs).first(size)), Error) << size;
  }
}

TEST(Bundles, OfferTheEntryThatSuitsADeviceBest) {
  const Bundle bundle{.entries = {{.target_id = "gfx9-4-generic"},
                                  {.target_id = "gfx942:xnack+"},
                                  {.target_id = "gfx90a:xnack+"},
                                  {.target_id = "gfx90a:xnack-"}}};
  for (const auto& [device, expected] :
       {std::pair("gfx942", "gfx942:xnack+"), std::pair("gfx942:xnack-", "gfx9-4-generic"),
        std::pair("gfx950", "gfx9-4-generic"), std::pair("gfx90a", "gfx90a:xnack-"),
        std::pair("gfx90a:xnack+", "gfx90a:xnack+"), std::pair("gfx1100", "none")}) {
    const BundleEntry* best = bundle.best_for(find_target(device));
    EXPECT_EQ(best != nullptr ? best->target_id : "none", expected) << device;
  }
}

}  // namespace
}  // namespace rasm::testing
