#include "metadata_block.hpp"

#include <fmt/core.h>
#include <llvm/BinaryFormat/AMDGPUMetadataVerifier.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/Support/YAMLParser.h>

#include "limits.hpp"

namespace rasm::assembler {
namespace {

namespace yaml = llvm::yaml;
using llvm::AsmToken;
using llvm::msgpack::DocNode;
using llvm::msgpack::Document;

/// Each key that LLVM's verifier demands, and no other.
constexpr std::string_view smallest_valid = R"(
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 0, .vgpr_count: 0, .max_flat_workgroup_size: 1,
     .args: [{.offset: 0, .size: 4, .value_kind: by_value}]}
)";

bool is_valid(Document& document) {
  return llvm::AMDGPU::HSAMD::V3::MetadataVerifier(false).verify(document.getRoot());
}

class BlockReader {
 public:
  BlockReader(Sources& sources, const char* at) : sources_(sources), at_(at) {}

  /// Takes the lines without their assembly comments.
  bool collect(llvm::MCAsmParser& parser) {
    llvm::AsmLexer& lexer = parser.getLexer();
    lexer.setSkipSpace(false);
    for (; lexer.isNot(AsmToken::Eof); lexer.Lex()) {
      const char* start = lexer.getTok().getLoc().getPointer();
      while (lexer.is(AsmToken::Space)) lexer.Lex();
      if (lexer.getTok().getString() == ".end_amdgpu_metadata") break;
      std::string_view indent(start, lexer.getTok().getLoc().getPointer());
      while (lexer.is(AsmToken::Comment)) lexer.Lex();
      const llvm::StringRef rest = parser.parseStringToEndOfStatement();
      lines_.emplace(text_.size(), start);
      ((text_ += indent) += rest) += '\n';
    }
    lexer.setSkipSpace(true);
    if (lexer.is(AsmToken::Eof)) return fail(".amdgpu_metadata has no .end_amdgpu_metadata", at_);
    parser.Lex();
    return true;
  }

  std::optional<std::string> translate() {
    llvm::SourceMgr manager;
    manager.setDiagHandler(
        [](const llvm::SMDiagnostic& problem, void* self) {
          auto& reader = *static_cast<BlockReader*>(self);
          if (reader.failed_) return;
          reader.fail("the metadata is not valid YAML: " + problem.getMessage().str(),
                      reader.source_of(problem.getLoc()));
        },
        this);
    yaml::Stream stream(text_, manager);
    document_.getRoot() = convert(stream.begin()->getRoot(), 0);
    if (!failed_ && !is_valid(document_)) explain();
    if (failed_) return std::nullopt;
    std::string blob;
    document_.writeToBlob(blob);
    return blob;
  }

 private:
  bool fail(const std::string& message, const char* at) {
    sources_.error(message, at);
    failed_ = true;
    return false;
  }

  const char* source_of(llvm::SMLoc in_text) const {
    const u64 offset = in_text.getPointer() - text_.data();
    if (offset >= text_.size()) return at_;
    const auto& [line_offset, line] = *std::prev(lines_.upper_bound(offset));
    return line + (offset - line_offset);
  }

  const char* source_of(yaml::Node& node) const { return source_of(node.getSourceRange().Start); }

  DocNode scalar(llvm::StringRef text, const yaml::Node& node, const char* at) {
    DocNode value = document_.getEmptyNode();
    const llvm::StringRef problem = value.fromString(text, node.getVerbatimTag());
    if (!problem.empty()) fail(problem.str(), at);
    return value;
  }

  DocNode convert_map(yaml::MappingNode& members, u32 depth) {
    llvm::msgpack::MapDocNode map = document_.getMapNode();
    for (yaml::KeyValueNode& member : members) {
      if (failed_) break;
      const char* at = member.getKey() != nullptr ? source_of(*member.getKey()) : at_;
      const DocNode key = convert(member.getKey(), depth + 1);
      if (failed_ || !key.isScalar() || map.find(key) != map.end()) {
        if (!failed_) fail("a key of the metadata is repeated, or is not a plain name", at);
        break;
      }
      places_[&(map[key] = convert(member.getValue(), depth + 1))] = at;
    }
    return map;
  }

  DocNode convert_unnamed(yaml::Node& node, u32 depth) {
    if (auto* members = llvm::dyn_cast<yaml::MappingNode>(&node))
      return convert_map(*members, depth);
    if (auto* plain = llvm::dyn_cast<yaml::ScalarNode>(&node)) {
      llvm::SmallString<64> storage;
      return scalar(plain->getValue(storage), node, source_of(node));
    }
    if (auto* block = llvm::dyn_cast<yaml::BlockScalarNode>(&node))
      return scalar(block->getValue(), node, at_);
    if (llvm::isa<yaml::AliasNode>(node))
      fail("YAML aliases are not supported in metadata; repeat the value", source_of(node));
    llvm::msgpack::ArrayDocNode array = document_.getArrayNode();
    if (auto* elements = llvm::dyn_cast<yaml::SequenceNode>(&node))
      for (yaml::Node& element : *elements) array.push_back(convert(&element, depth + 1));
    return array;
  }

  DocNode convert(yaml::Node* node, u32 depth) {
    if (depth > limits::metadata_depth) {
      sources_.abandon(
          fmt::format("the metadata nests deeper than the limit of {}", limits::metadata_depth),
          at_);
    }
    return node != nullptr ? convert_unnamed(*node, depth) : document_.getNode();
  }

  /// The verifier only says yes or no, so each member is tried alone in a document that is valid.
  void explain() {
    Document probe;
    probe.fromYAML(smallest_valid);
    explain_map(document_.getRoot(), probe, probe.getRoot().getMap(), "the metadata", at_);
    if (!failed_) fail("the metadata is not valid", at_);
  }

  void explain_map(DocNode& node, Document& probe, llvm::msgpack::MapDocNode& model,
                   const std::string& what, const char* at) {
    if (!node.isMap()) {
      fail(what + " must be a map of fields", at);
      return;
    }
    llvm::msgpack::MapDocNode& map = node.getMap();
    if (&node != &document_.getRoot() && !map.empty()) at = places_[&map.begin()->second];
    for (const auto& [key, value] : model)
      if (key.getString() != ".args" && map.find(key.getString()) == map.end())
        fail(fmt::format("{} lacks {}", what, key.getString().str()), at);
    for (auto& [key, value] : map)
      if (key.isString()) explain_member(key.getString(), value, probe, model);
  }

  void explain_member(llvm::StringRef key, DocNode& value, Document& probe,
                      llvm::msgpack::MapDocNode& model) {
    const bool known = model.find(key) != model.end();
    const DocNode original = model[key];
    if (known && value.isArray() && (key == "amdhsa.kernels" || key == ".args")) {
      for (DocNode& element : value.getArray()) {
        explain_map(element, probe, model[key].getArray()[0].getMap(),
                    key == ".args" ? "this argument's metadata" : "this kernel's metadata",
                    places_[&value]);
      }
      return;
    }
    model[key] = value;
    if (!is_valid(probe)) {
      fail(fmt::format("{} is not a valid {}",
                       value.isScalar() ? "'" + value.toString() + "'" : "this", key.str()),
           places_[&value]);
    }
    known ? static_cast<void>(model[key] = original)
          : static_cast<void>(model.erase(model.find(key)));
  }

  Sources& sources_;
  const char* at_;
  std::string text_;
  std::map<u64, const char*> lines_;  ///< By offset in `text_`.
  Document document_;
  llvm::DenseMap<const DocNode*, const char*> places_;  ///< Of each map member's key.
  bool failed_ = false;
};

}  // namespace

std::optional<std::string> read_metadata_block(llvm::MCAsmParser& parser, Sources& sources,
                                               const char* at) {
  BlockReader reader(sources, at);
  return reader.collect(parser) ? reader.translate() : std::nullopt;
}

}  // namespace rasm::assembler
