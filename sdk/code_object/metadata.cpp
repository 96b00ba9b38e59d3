#include "rasm/code_object/metadata.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/AMDGPUMetadataVerifier.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Support/raw_ostream.h>

#include "container.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm {
namespace {

namespace msgpack = llvm::msgpack;
using msgpack::DocNode;
using msgpack::Type;

/// Whether the verifier of LLVM, and so the runtime, insists on a key.
enum class Need : bool { optional, required };

/// Calls `visit(key, member, need)` for each member.
template <class Argument, class Visit>
void visit_argument(Argument& argument, const Visit& visit) {
  visit(".name", argument.name, Need::optional);
  visit(".offset", argument.offset, Need::required);
  visit(".size", argument.size, Need::required);
  visit(".value_kind", argument.value_kind, Need::required);
  visit(".type_name", argument.type_name, Need::optional);
  visit(".address_space", argument.address_space, Need::optional);
  visit(".actual_access", argument.access, Need::optional);
  visit(".pointee_align", argument.pointee_alignment, Need::optional);
}

template <class Kernel, class Visit>
void visit_kernel(Kernel& kernel, const Visit& visit) {
  visit(".name", kernel.name, Need::required);
  visit(".symbol", kernel.symbol, Need::required);
  visit(".args", kernel.arguments, Need::optional);
  visit(".kernarg_segment_size", kernel.kernarg_bytes, Need::required);
  visit(".kernarg_segment_align", kernel.kernarg_alignment, Need::required);
  visit(".group_segment_fixed_size", kernel.group_segment_bytes, Need::required);
  visit(".private_segment_fixed_size", kernel.private_segment_bytes, Need::required);
  visit(".max_flat_workgroup_size", kernel.max_workgroup_size, Need::required);
  visit(".reqd_workgroup_size", kernel.required_workgroup_size, Need::optional);
  visit(".cluster_dims", kernel.cluster_dims, Need::optional);
  visit(".wavefront_size", kernel.wave_size, Need::required);
  visit(".sgpr_count", kernel.sgprs, Need::required);
  visit(".vgpr_count", kernel.vgprs, Need::required);
  visit(".agpr_count", kernel.agprs, Need::optional);
}

/// Takes one value off `reader`, if it is of the kind that LLVM's document class handles safely.
bool skip_tame_value(msgpack::Reader& reader, u32 depth, bool is_key) {
  constexpr u32 deepest = 32;
  msgpack::Object object;
  llvm::Expected<bool> read = reader.read(object);
  if (llvm::errorToBool(read.takeError())) return false;
  if (!*read || depth > deepest || object.Kind == Type::Extension) return false;
  if (object.Kind != Type::Map && object.Kind != Type::Array) return true;
  const bool map = object.Kind == Type::Map;
  for (u64 i = 0; i < object.Length * (map ? 2 : 1); ++i)
    if (!skip_tame_value(reader, depth + 1, map && i % 2 == 0)) return false;
  return !is_key;
}

bool parse(std::span<const std::byte> note, msgpack::Document& document) {
  msgpack::Reader reader{llvm::StringRef(as_text(note))};
  return skip_tame_value(reader, 0, false) && document.readFromBlob(as_text(note), false);
}

/// Reads the members of one map. A value of the wrong type counts as absent.
class MapReader {
 public:
  explicit MapReader(DocNode& map) : map_(&map) {}

  template <class T>
  void operator()(llvm::StringRef key, T& member, Need /*need*/) const {
    if (!map_->isMap()) return;
    const auto found = map_->getMap().find(key);
    if (found != map_->getMap().end()) take(found->second, member);
  }

 private:
  static void take(DocNode& node, u32& number) {
    if (node.getKind() == Type::UInt) number = std::min<u64>(node.getUInt(), ~u32{0});
    if (node.getKind() == Type::Int) number = std::clamp<i64>(node.getInt(), 0, ~u32{0});
  }
  static void take(DocNode& node, std::string& text) {
    if (node.isString()) text = node.getString();
  }
  static void take(DocNode& node, std::optional<Dim3>& size) {
    std::vector<u32> parts;
    take(node, parts);
    if (parts.size() == 3) size = {parts[0], parts[1], parts[2]};
  }
  static void take(DocNode& node, KernelArgument& argument) {
    visit_argument(argument, MapReader(node));
  }
  static void take(DocNode& node, KernelMetadata& kernel) { visit_kernel(kernel, MapReader(node)); }
  template <class T>
  static void take(DocNode& node, std::vector<T>& list) {
    if (!node.isArray()) return;
    for (DocNode& element : node.getArray()) take(element, list.emplace_back());
  }

  DocNode* map_;
};

class MapWriter {
 public:
  explicit MapWriter(DocNode& map) : map_(&map.getMap(true)) {}

  template <class T>
  void operator()(llvm::StringRef key, const T& member, Need need) const {
    if (need == Need::required || member != T{}) put((*map_)[key], member);
  }

 private:
  static void put(DocNode& node, u32 number) { node = number; }
  static void put(DocNode& node, const std::string& text) { node = llvm::StringRef(text); }
  static void put(DocNode& node, const std::optional<Dim3>& size) {
    put(node, std::span<const u32>(*size));
  }
  static void put(DocNode& node, const KernelArgument& argument) {
    visit_argument(argument, MapWriter(node));
  }
  static void put(DocNode& node, const KernelMetadata& kernel) {
    visit_kernel(kernel, MapWriter(node));
  }
  static void put(DocNode& node, const std::ranges::range auto& list) {
    msgpack::ArrayDocNode& array = node.getArray(true);
    for (const auto& element : list) put(array[array.size()], element);
  }

  msgpack::MapDocNode* map_;
};

/// Whether YAML gives every scalar back with its type and value.
bool survives_yaml(DocNode& node) {
  switch (node.getKind()) {
    case Type::Array:
      return llvm::all_of(node.getArray(), survives_yaml);
    case Type::Map:
      return llvm::all_of(node.getMap(), [](auto& member) {
        return member.first.isString() && member.first.getString().size() > 1 &&
               llvm::all_of(member.first.getString(), llvm::isPrint) &&
               survives_yaml(member.second);
      });
    case Type::String:
      // The assembler's lexer sees the text first, and drops what it takes for a comment.
      return llvm::all_of(node.getString(), llvm::isPrint) &&
             node.getString().find_first_of(";\"'#/") == llvm::StringRef::npos;
    default:
      return node.getKind() == Type::UInt || node.getKind() == Type::Int ||
             node.getKind() == Type::Boolean;
  }
}

}  // namespace

std::vector<KernelMetadata> read_metadata(std::span<const std::byte> note) {
  msgpack::Document document;
  if (!parse(note, document))
    throw Error("the file is damaged: its metadata note is not valid MessagePack");
  std::vector<KernelMetadata> kernels;
  MapReader(document.getRoot())("amdhsa.kernels", kernels, Need::required);
  return kernels;
}

Bytes write_metadata(std::span<const KernelMetadata> kernels, std::string_view target_id) {
  const std::string target = std::string(target_prefix) + std::string(target_id);
  const std::vector<KernelMetadata> list(kernels.begin(), kernels.end());
  msgpack::Document document;
  const MapWriter root(document.getRoot());
  root("amdhsa.kernels", list, Need::required);
  root("amdhsa.target", target, Need::required);
  root("amdhsa.version", std::array{1U, 2U}, Need::required);
  std::string blob;
  document.writeToBlob(blob);
  return {as_bytes(blob).begin(), as_bytes(blob).end()};
}

std::optional<std::string> metadata_as_yaml(std::span<const std::byte> note) {
  msgpack::Document document;
  if (!parse(note, document) || !survives_yaml(document.getRoot())) return std::nullopt;
  if (!llvm::AMDGPU::HSAMD::V3::MetadataVerifier(true).verify(document.getRoot()))
    return std::nullopt;
  std::string text;
  document.writeToBlob(text);
  if (text != as_text(note)) return std::nullopt;
  text.clear();
  llvm::raw_string_ostream stream(text);
  document.toYAML(stream);
  return text;
}

}  // namespace rasm
