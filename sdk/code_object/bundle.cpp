#include "rasm/code_object/bundle.hpp"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MD5.h>

#include "byte_io.hpp"
#include "container.hpp"

namespace rasm {
namespace {

namespace compression = llvm::compression;

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";
constexpr u64 entry_alignment = 4096;

enum Method : u16 { zlib, zstd };

struct Plain {
  std::vector<BundleEntry> entries;
  u64 size = 0;
};

/// From `hipv4-amdgcn-amd-amdhsa--gfx942`, or its older form with one dash; else empty.
std::string_view target_id_in(std::string_view id) {
  const std::size_t triple = id.find(hsa_triple);
  if (triple == std::string_view::npos) return {};
  id.remove_prefix(triple + hsa_triple.size());
  if (id.starts_with("-unknown-")) id.remove_prefix(8);
  return id.substr(std::min(id.find_first_not_of('-'), id.size()));
}

Plain read_plain(ByteView bytes) {
  if (!as_text(bytes).starts_with(plain_magic)) throw Error("not an offload bundle");
  Cursor cursor(bytes, "the bundle's header", plain_magic.size());
  Plain plain;
  for (u64 count = cursor.next<u64>(); count != 0; --count) {
    const auto [offset, size, id_size] = cursor.next<std::array<u64, 3>>();
    const std::string_view id = target_id_in(as_text(cursor.take(id_size)));
    if (size == 0) continue;
    const ByteView contents = slice(bytes, offset, size, "a bundle entry");
    plain.size = std::max(plain.size, offset + size);
    if (!id.empty()) plain.entries.push_back({std::string(id), contents});
  }
  plain.size = std::max(plain.size, cursor.position());
  return plain;
}

struct Compressed {
  u16 method = 0;
  u64 size = 0;
  u64 plain_size = 0;
  ByteView payload;
};

Compressed read_compressed(ByteView bytes) {
  Cursor cursor(bytes, "the bundle's header", compressed_magic.size());
  const u16 version = cursor.next<u16>();
  if (version < 1 || version > 3)
    throw Error(fmt::format("compressed bundles of version {} are not supported", version));
  const auto next_size = [&] { return version == 3 ? cursor.next<u64>() : cursor.next<u32>(); };
  Compressed header{.method = cursor.next<u16>(),
                    .size = version == 1 ? bytes.size() : next_size(),
                    .plain_size = next_size()};
  cursor.next<u64>();  // A hash.
  header.payload =
      slice(bytes, cursor.position(), header.size - cursor.position(), "the compressed bundle");
  return header;
}

llvm::ArrayRef<u8> as_array(ByteView bytes) { return llvm::arrayRefFromStringRef(as_text(bytes)); }

Bundle decompress(const Compressed& header) {
  if (header.method > zstd)
    throw Error(fmt::format("bundle compression method {} is not supported", header.method));
  if (header.plain_size > Bundle::largest) {
    throw Error(fmt::format("the bundle decompresses to {} bytes; the limit is {} GiB",
                            header.plain_size, Bundle::largest >> 30));
  }
  std::size_t size = header.plain_size;
  auto storage = std::make_shared_for_overwrite<std::byte[]>(size);
  auto* const out = reinterpret_cast<u8*>(storage.get());
  if (llvm::Error error = header.method == zstd
                              ? compression::zstd::decompress(as_array(header.payload), out, size)
                              : compression::zlib::decompress(as_array(header.payload), out, size))
    throw Error("the compressed bundle is damaged: " + llvm::toString(std::move(error)));
  return {read_plain({storage.get(), size}).entries, storage};
}

Bytes compressed_form(ByteView plain) {
  constexpr u64 header_size = 32;
  llvm::SmallVector<u8, 0> payload;
  compression::zstd::compress(as_array(plain), payload);
  Bytes bytes;
  append(bytes, as_bytes(compressed_magic));
  append_record(bytes, std::array<u16, 2>{3, zstd});
  append_record(bytes, std::array<u64, 3>{header_size + payload.size(), plain.size(),
                                          llvm::MD5::hash(as_array(plain)).low()});
  append(bytes, std::as_bytes(std::span(payload)));
  return bytes;
}

bool is_compressed(ByteView bytes) { return as_text(bytes).starts_with(compressed_magic); }

Setting setting_in(std::string_view id, std::string_view feature) {
  const std::size_t at = id.find(feature);
  if (at == std::string_view::npos) return Setting::any;
  return id.substr(at + feature.size()).starts_with('+') ? Setting::on : Setting::off;
}

/// Higher is better, and 0 does not run.
u32 suitability(std::string_view id, const Target& device) {
  const std::string_view processor = id.substr(0, id.find(':'));
  const bool exact = processor == device.name();
  if (!exact && (processor.empty() || processor != device.processor().generic)) return 0;
  u32 score = exact ? 16 : 1;
  for (const auto [code, wanted] : {std::pair(setting_in(id, ":xnack"), device.options().xnack),
                                    {setting_in(id, ":sramecc"), device.options().sramecc}}) {
    if (code != Setting::any && wanted != Setting::any && code != wanted) return 0;
    score += code == wanted ? 2 : static_cast<u32>(code != Setting::on);
  }
  return score;
}

}  // namespace

const BundleEntry* Bundle::best_for(const Target& device) const {
  const auto best = std::ranges::max_element(
      entries, {}, [&](const BundleEntry& entry) { return suitability(entry.target_id, device); });
  return best != entries.end() && runs_on(best->target_id, device) ? &*best : nullptr;
}

bool runs_on(std::string_view target_id, const Target& device) {
  return suitability(target_id, device) != 0;
}

bool is_bundle(ByteView bytes) {
  return as_text(bytes).starts_with(plain_magic) || is_compressed(bytes);
}

std::vector<ByteView> find_bundles(ByteView file) {
  if (elf::is_elf(file)) {
    const elf::File host = elf::read(file);
    const elf::Section* section = host.find_section(".hip_fatbin");
    if (section == nullptr) return {};
    file = section->bytes;
  }
  std::vector<ByteView> bundles;
  while (is_bundle(file)) {
    const u64 size = is_compressed(file) ? read_compressed(file).size : read_plain(file).size;
    bundles.push_back(file.first(size));
    file = file.subspan(std::min(as_text(file).find_first_not_of('\0', size), file.size()));
  }
  return bundles;
}

Bundle read_bundle(ByteView bytes) {
  if (is_compressed(bytes)) return decompress(read_compressed(bytes));
  return {.entries = read_plain(bytes).entries};
}

BundleEntry bundle_entry(ByteView object, const Registry& registry) {
  return {target_id_of(elf::read(object), registry), object};
}

Bytes write_bundle(std::span<const BundleEntry> entries, bool compress) {
  // Tools expect an entry for the host, even an empty one.
  std::vector<std::pair<std::string, ByteView>> all{{"host-x86_64-unknown-linux-gnu-", {}}};
  for (const BundleEntry& entry : entries) {
    if (std::ranges::count(entries, entry.target_id, &BundleEntry::target_id) > 1)
      throw Error(fmt::format("a bundle cannot have two entries for {}", entry.target_id));
    all.emplace_back(fmt::format("hipv4-{}{}", target_prefix, entry.target_id), entry.bytes);
  }

  Bytes bytes;
  append(bytes, as_bytes(plain_magic));
  append_record(bytes, u64{all.size()});
  std::vector<u64> offset_fields;
  for (const auto& [id, contents] : all) {
    offset_fields.push_back(bytes.size());
    append_record(bytes, std::array<u64, 3>{0, contents.size(), id.size()});
    append(bytes, as_bytes(id));
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    pad(bytes, entry_alignment);
    write_record(bytes, offset_fields[i], u64{bytes.size()});
    append(bytes, all[i].second);
  }
  return compress ? compressed_form(bytes) : bytes;
}

}  // namespace rasm
