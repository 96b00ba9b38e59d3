// The files that users hand over: code objects and bundles, arrays and launch files.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "rasm/analysis/check.hpp"
#include "rasm/assembler/disassembler.hpp"
#include "rasm/code_object/bundle.hpp"
#include "rasm/suite/suite.hpp"
#include "subjects.hpp"
#include "support/support.hpp"

namespace rasm::fuzz {
namespace {

/// A fuzzer has no time for larger buffers.
constexpr u64 most_bytes = 1 << 20;

const testing::TemporaryFolder& folder() {
  static const testing::TemporaryFolder instance;
  return instance;
}

/// Replacing a file would wait for the disk.
std::string vacant_path(std::string_view name) {
  std::filesystem::remove(folder() / name);
  return folder() / name;
}

std::string lay_out(std::string_view name, std::string_view contents) {
  std::string path = vacant_path(name);
  write_file(path, as_bytes(contents));
  return path;
}

std::string example(std::string_view name, const AssemblerOptions& options,
                    std::string_view more = "") {
  const std::string source = read_file(testing::source_path(fmt::format("examples/{}.s", name)));
  const Assembly assembly = assemble(source + std::string(more), options);
  if (!assembly.ok()) throw Error(assembly.diagnostics);
  return std::string(as_text(assembly.bytes));
}

std::string seed_code_object(Random& random) {
  constexpr std::string_view variables =
      ".data\n.globl a\n.type a,@object\na: .quad a, b\n.size a, 16\n.bss\nb: .zero 8\n";
  using Output = AssemblerOptions::Output;
  std::string object =
      example(random() % 4 == 0 ? "reduce" : "copy",
              {.arch = std::string(one_of(testing::ten_targets, random)),
               .output = random() % 3 == 0 ? Output::relocatable : Output::code_object,
               .dwarf_version = one_of(std::array<u32, 4>{0, 0, 4, 5}, random),
               .code_object_version = static_cast<u32>(4 + random() % 3)},
              random() % 2 == 0 ? variables : "");
  if (random() % 3 != 0) return object;
  const BundleEntry entry = bundle_entry(as_bytes(object));
  return std::string(as_text(write_bundle({&entry, 1}, random() % 2 == 0)));
}

/// One command's refusal does not keep the input from the next.
u32 passes(const auto& step) try {
  step();
  return 1;
} catch (const Error&) {
  return 0;
}

void launch_each_kernel(const CodeObject& code) {
  if (code.image_bytes() > most_bytes) return;
  DeviceMemory memory;
  const Module module(memory, code);
  for (const Kernel& kernel : code.kernels()) {
    Launch launch;
    if (kernel.metadata)
      launch.block = kernel.metadata->required_workgroup_size.value_or(launch.block);
    if (kernel.descriptor.private_segment_bytes * volume(launch.block) > most_bytes) continue;
    signature(kernel);
    static_cast<void>(run(module, kernel, launch, {.threads = 1, .timeout_seconds = 0.1}));
  }
}

std::string take_code_object(std::string_view input) {
  const std::span bytes = as_bytes(input);
  if (!elf::is_elf(bytes) && !is_bundle(bytes)) throw Error("it would be taken for assembly");
  u32 passed = passes([&] { disassemble(bytes, {.addresses = input.size() % 2 == 0}); });
  for (const CodeObject& code : load_all(lay_out("input.co", input))) {
    for (const Kernel& kernel : code.kernels()) code.source_location(kernel.entry);
    passed += passes([&] { check(code); }) + passes([&] { launch_each_kernel(code); });
  }
  return fmt::format("{} steps passed", passed);
}

std::string seed_array(Random& random) {
  constexpr std::array types{"|u1", "|b1", "<i2", ">f2", "<f4", ">f4", "=u8", ">c8", "|V2"};
  const std::string_view type = one_of(types, random);
  u64 bytes = type.back() - '0';
  std::string shape;
  for (u64 rank = random() % 4; rank > 0; --rank) {
    const u64 extent = random() % 5;
    shape += fmt::format("{}, ", extent);
    bytes *= extent;
  }
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  random() % 2 == 0 ? "True" : "False", shape);
  const u16 version = 1 + random() % 3;
  std::string file = "\x93NUMPY" + bytes_of(version) +
                     bytes_of(header.size()).substr(0, version == 1 ? 2 : 4) + header;
  std::generate_n(std::back_inserter(file), bytes, random);
  return file;
}

/// What was read is the same once it is saved and read again.
std::string take_array(std::string_view input) {
  DeviceMemory memory;
  const Array array = read_array(memory, lay_out("input.npy", input), "the array");
  const std::string path = vacant_path("saved.npy");
  OutputFile file(path);
  write_array(array, path, file);
  file.commit();
  const auto contents = [](const Array& of) {
    return std::tuple(of.shape.numpy_type, of.shape.extents,
                      as_text({of.allocation->host, of.allocation->size}));
  };
  bool same = false;
  passes([&] { same = contents(read_array(memory, path, "its copy")) == contents(array); });
  if (!same) throw std::logic_error("the array changed when it was saved");
  return fmt::format("{} {}", array.shape.numpy_type, fmt::join(array.shape.extents, "x"));
}

std::string seed_launch_file(Random& random) {
  constexpr std::array types{"u8", "i16", "u32", "i64", "f16", "bf16", "f32", "f64", "fp8", "bf8"};
  constexpr std::array contents{"fill = 1", "ramp = [1, 2]", "random = [0, 9], seed = 3",
                                "values = [[1, 2, 3, 4, 5, 6, 7, 8], [8, 7, 6, 5, 4, 3, 2, '1']]"};
  constexpr std::array expectations{"same_as = 'in'", "fill = 1, atol = 0.5, rtol = 1e-3",
                                    "ramp = [0, 1], equal_nan = true", "file = 'a.npy'"};
  constexpr std::array settings{"targets = ['gfx9*', 'gfx1100']",
                                "needs = 'wave64'",
                                "lds = 64\nstack = 16\ncluster = [1, 1, 1]",
                                "check = 'bounds,waits'\nallow = 'bounds@copy+4'",
                                "cache = 'strict'\ntimeout = 2.5\nkernel = 'copy'",
                                "smoke = true\ndefines = { N = 4 }\ninclude = '.'\nwave_size = 64"};
  constexpr std::array others{"",
                              "",
                              "",
                              "{ type = 'f32', value = 1.5, offset = 16 }",
                              "{ local = 16 }",
                              "{ bytes = 'a.npy' }"};
  const std::string_view type = one_of(types, random);
  return fmt::format(R"(launch_format = 1
file = "copy.co"
{}
[[launch]]
name = "one"
grid = [1, 1]
block = 1
args = [
  {{ name = "out", type = "{}", shape = [2, 8], expect = {{ {} }} }},
  {{ name = "in", type = "{}", shape = [2, 8], {} }},
  {}
]
)",
                     one_of(settings, random), type, one_of(expectations, random), type,
                     one_of(contents, random), one_of(others, random));
}

/// Whether it is small, and reads only the files that are laid out for it.
bool is_modest(const LaunchTest& test) {
  const auto is_ours = [](const std::optional<Contents>& contents) {
    return !contents || contents->path.empty() || contents->path == folder() / "a.npy";
  };
  for (const LaunchArgument& argument : test.arguments) {
    u64 elements = 1;
    for (const u64 extent : argument.shape.value_or(std::vector<u64>()))
      elements = std::min(most_bytes, elements * std::min(most_bytes, extent));
    if (elements == most_bytes || !is_ours(argument.contents) ||
        (argument.expectation && !is_ours(argument.expectation->contents)))
      return false;
  }
  return test.path == folder() / "copy.co";
}

std::string take_launch_file(std::string_view input) {
  [[maybe_unused]] static const std::array neighbours{
      lay_out("copy.co", example("copy", {.arch = "gfx942"})), lay_out("a.npy", arrays.seed(1))};
  const std::string path = lay_out("input.toml", input);
  Suite suite = plan_suite({&path, 1}, {.targets = {"gfx942"}});
  for (const TestCase& one : suite.cases)
    if (!is_modest(*one.launch)) return "read";
  run_suite(suite, {{"threads", "1"}, {"timeout", "0.1"}});
  to_junit(suite);
  return fmt::format("{} passed", suite.count(TestCase::Verdict::passed));
}

}  // namespace

const Subject code_objects{"code_objects", &seed_code_object, &take_code_object};
const Subject arrays{"arrays", &seed_array, &take_array};
const Subject launch_files{"launch_files", &seed_launch_file, &take_launch_file};

}  // namespace rasm::fuzz
