#include "rasm/emulator/arrays.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/matchers.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using namespace std::literals;

std::string npy(std::string_view type, bool fortran, std::string_view shape, std::string_view data,
                char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         type, fortran ? "True" : "False", shape);
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + std::string(data);
}

std::string contents_of(const std::string& file) {
  const TemporaryFolder folder;
  DeviceMemory memory;
  const Allocation& allocation = *read_array(memory, folder.write("a.npy", file), "a").allocation;
  return std::string(as_text({allocation.host, allocation.size}));
}

TEST(Npy, GivesLittleEndianCOrderHoweverItWasSaved) {
  const std::string clean = "a1b2c3d4e5f6";
  for (const char version : {1, 2, 3})
    EXPECT_EQ(contents_of(npy("'<u2'", false, "(2, 3)", clean, version)), clean);
  EXPECT_EQ(contents_of(npy("'>u2'", false, "(6,)", "1a2b3c4d5e6f")), clean);
  EXPECT_EQ(contents_of(npy("'<u2'", true, "(2, 3)", "a1d4b2e5c3f6")), clean);
  EXPECT_EQ(contents_of(npy("'|u1'", true, "(2, 2, 2)", "aecgbfdh")), "abcdefgh");
  EXPECT_EQ(contents_of(npy("'>c8'", false, "()", "43218765")), "12345678");
  EXPECT_EQ(contents_of(npy("'<f4'", false, "(0, 5)", "")), "");
}

TEST(Npy, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"raw bytes", "not a .npy file"},
      {npy("'<f4'", false, "(2,)", "1234"), "promises 8 bytes, and 4 follow"},
      {npy("'<f4'", false, "(2,)", "").substr(0, 30), "truncated"},
      {npy("'|O'", false, "(1,)", "12345678"), "not plain numbers"},
      {npy("'<f4'", false, "(-1,)", ""), "no shape"},
      {npy("'<f4'", false, "(99999999999, 99999999999)", ""), "too large"},
      {npy("'<f4'", false, "(1,)", "1234", 4), "version 4"},
  };
  for (const auto& bad : cases)
    EXPECT_THAT([&] { contents_of(bad.first); }, fails_with(bad.second));
}

TEST(Npy, IsWrittenAsNumPyWritesIt) {
  const TemporaryFolder folder;
  DeviceMemory memory;
  OutputFile file(folder / "a.npy");
  write_array(make_array(memory, ElementType::named("f32"), {3}, "a"), "a.npy", file);
  file.commit();
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }";
  EXPECT_EQ(read_file(folder / "a.npy"),
            fmt::format("\x93NUMPY\1{0}v{0}{1:117}\n{2}", '\0', header, std::string(12, '\0')));
}

TEST(ElementType, ReadsNumbersThatFit) {
  const std::vector<std::tuple<std::string, std::string, u64>> cases{
      {"i32", "-5", 0xfffffffb},
      {"i8", "-128", 0x80},
      {"i32", "0xffffffff", 0xffffffff},
      {"u32", "010", 10},
      {"u64", "0x10", 16},
      {"f32", "1.5", 0x3fc00000},
      {"f32", "-inf", 0xff800000},
      {"f32", "1e-45", 1},
      {"f16", "0.1", 0x2e66},
      {"bf16", "1.00390625001", 0x3f81},
      {"f64", "0x1p-1", 0x3fe0000000000000},
      {"fp8", "448", 0x7e},
      {"bf8", "57344", 0x7b},
      {"fp8_fnuz", "-240", 0xff},
      {"bf8_fnuz", "1", 0x40},
      {"bf8_fnuz", "-0", 0},
      {"float8_e4m3fn", "0.001953125", 1},
  };
  for (const auto& [type, text, bits] : cases)
    EXPECT_EQ(ElementType::named(type).parse(text), bits) << text;
}

TEST(ElementType, RefusesTheRest) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"u8", "256"},
      {"u32", "-1"},
      {"i8", "128"},
      {"i32", "1.5"},
      {"u32", ""},
      {"f32", "1,5"},
      {"f32", "1e39"},
      {"f16", "7e4"},
      {"fp8", "465"},
      {"fp8", "inf"},
      {"f32", "--1"},
      {"f32", "0x3f800000"},
      {"u64", "18446744073709551616"},
  };
  for (const auto& bad : cases)
    EXPECT_THAT([&] { ElementType::named(bad.first).parse(bad.second); },
                fails_with(bad.second, bad.first));
}

TEST(ElementType, PrintsAndRoundsEveryNarrowFloat) {
  for (const char* name : {"f16", "bf16", "fp8", "bf8", "fp8_fnuz", "bf8_fnuz"}) {
    const ElementType& type = ElementType::named(name);
    const auto value = [&](u64 code) {
      f64 wide = 0;
      type.widen(reinterpret_cast<const std::byte*>(&code), {&wide, 1});
      return wide;
    };
    for (u64 code = 0; std::isfinite(value(code + 1)); ++code) {
      ASSERT_EQ(type.parse(type.print(code)), code) << name;
      const f64 middle = (value(code) + value(code + 1)) / 2;
      u64 rounded = 0;
      ASSERT_TRUE(type.narrow({&middle, 1}, reinterpret_cast<std::byte*>(&rounded)));
      ASSERT_EQ(rounded, code + code % 2) << name;
    }
  }
}

TEST(DeviceMemory, KeepsReleasedBytesForALaunchThatSeesThem) {
  DeviceMemory memory;
  const u64 first = memory.allocate(16, "first").address;
  const u64 second = memory.allocate(16, "second").address;
  EXPECT_GT(second - first, u64{1} << 32);
  const std::shared_ptr before = memory.snapshot();
  memory.release(first);
  EXPECT_EQ(before->find(first + 15)->name, "first");
  EXPECT_EQ(before->find(first + 16), nullptr);
  EXPECT_EQ(memory.snapshot()->find(first), nullptr);
}

TEST(DeviceMemory, HoldsMoreAllocationsThanFitWithTheFullGuard) {
  DeviceMemory memory;
  std::vector<u64> addresses(20000);
  for (u64& address : addresses) address = memory.allocate(8, "one").address;
  const std::shared_ptr map = memory.snapshot();
  for (const u64 address : addresses) ASSERT_EQ(map->find(address)->address, address);
  std::ranges::sort(addresses);
  EXPECT_EQ(std::ranges::adjacent_find(addresses), addresses.end());
}

TEST(DeviceMemory, AdoptsHostMemoryOnce) {
  DeviceMemory memory;
  std::array<std::byte, 64> host{};
  EXPECT_EQ(memory.adopt(host, "all").address, reinterpret_cast<u64>(host.data()));
  EXPECT_THAT([&] { memory.adopt(std::span(host).last(8), "part"); },
              fails_with("part overlaps all"));
}

}  // namespace
}  // namespace rasm::testing
