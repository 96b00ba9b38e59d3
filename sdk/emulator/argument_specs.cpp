#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cstring>
#include <filesystem>

#include "rasm/emulator/arguments.hpp"

namespace rasm {
namespace {

struct Spec {
  Argument argument;
  std::string input;
  std::string output;
  const ElementType* type = nullptr;  ///< With `extents`, of a buffer that has no input.
  std::vector<u64> extents;
};

/// Takes the last field off, so that paths may have colons.
std::string_view take_last(std::string_view& text, std::string_view form) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0 || colon + 1 == text.size())
    throw Error(fmt::format("the form is {}", form));
  const std::string_view last = text.substr(colon + 1);
  text = text.substr(0, colon);
  return last;
}

void parse_output(std::string_view rest, Spec& spec) {
  constexpr std::string_view form = "out:PATH:TYPE:SHAPE, such as out:c.npy:f32:64x64";
  const std::string_view shape = take_last(rest, form);
  spec.type = &ElementType::named(take_last(rest, form));
  spec.output = rest;
  if (shape.starts_with("0x")) throw Error("the shape must be decimal extents, such as 64x64");
  std::vector<std::string> extents;
  for (const std::string& extent : boost::split(extents, shape, [](char c) { return c == 'x'; }))
    spec.extents.push_back(ElementType::named("u64").parse(extent));
}

void parse_value(std::string_view text, Spec& spec) {
  const std::string_view kind = text.substr(0, text.find(':'));
  std::string_view rest = text.substr(std::min(kind.size() + 1, text.size()));
  spec.argument = Argument::pointer(0);
  if (const ElementType* type = ElementType::find(kind)) {
    spec.argument = Argument::number(*type, type->parse(rest));
  } else if (kind == "in" && !rest.empty()) {
    spec.input = rest;
  } else if (kind == "out") {
    parse_output(rest, spec);
  } else if (kind == "inout") {
    spec.output = take_last(rest, "inout:PATH:OUTPATH");
    spec.input = rest;
  } else if (kind == "local") {
    spec.argument = Argument::local(ElementType::named("u32").parse(rest));
  } else if (kind == "bytes") {
    spec.input = rest;
    const std::string contents = read_file(spec.input);
    const std::span bytes = as_bytes(contents);
    spec.argument = {.value = Bytes(bytes.begin(), bytes.end())};
  } else {
    throw Error(
        "expected TYPE:VALUE (such as u32:7), in:PATH, out:PATH:TYPE:SHAPE, "
        "inout:PATH:OUTPATH, local:BYTES or bytes:PATH");
  }
}

Spec parse(std::string_view text) try {
  const std::size_t equals = text.find('=');
  const bool placed = equals < text.find(':');
  Spec spec;
  parse_value(placed ? text.substr(equals + 1) : text, spec);
  if (placed && text.starts_with('@')) {
    spec.argument.offset = ElementType::named("u32").parse(text.substr(1, equals - 1));
  } else if (placed) {
    spec.argument.name = text.substr(0, equals);
  }
  return spec;
} catch (const Error& error) {
  throw Error(fmt::format("argument '{}': {}", text, error.what()));
}

/// "argument 2 (x, in.npy)"
std::string buffer_name(const Spec& spec, const Kernel& kernel, u32 offset, std::size_t position) {
  std::string label = spec.input.empty() ? spec.output : spec.input;
  if (spec.argument.offset) return fmt::format("argument @{:#x} ({})", offset, label);
  if (kernel.metadata) {
    const std::vector<KernelArgument>& parameters = kernel.metadata->arguments;
    const auto found = std::ranges::find(parameters, offset, &KernelArgument::offset);
    if (found != parameters.end()) {
      position = found - parameters.begin();
      if (!found->name.empty()) label = fmt::format("{}, {}", found->name, label);
    }
  }
  return fmt::format("argument {} ({})", position + 1, label);
}

void require_distinct_outputs(std::span<const Spec> specs) {
  namespace fs = std::filesystem;
  std::vector<fs::path> seen;
  for (const Spec& spec : specs) {
    if (spec.output.empty() || fs::is_character_file(spec.output)) continue;
    const fs::path path = fs::weakly_canonical(fs::absolute(spec.output));
    if (std::ranges::count(seen, path) != 0)
      throw Error(fmt::format("two arguments would be saved to '{}'", spec.output));
    seen.push_back(path);
  }
}

}  // namespace

ArgumentSpecs::ArgumentSpecs(std::span<const std::string> specs, const Kernel& kernel,
                             DeviceMemory& memory, Launch& launch) {
  std::vector<Spec> parsed(specs.size());
  std::ranges::transform(specs, parsed.begin(), parse);
  require_distinct_outputs(parsed);
  std::vector<Argument> arguments(specs.size());
  std::ranges::transform(parsed, arguments.begin(), &Spec::argument);
  const std::vector<u32> offsets = set_arguments(launch, kernel, arguments);

  for (std::size_t at = 0; at < parsed.size(); ++at) {
    const Spec& spec = parsed[at];
    if (!spec.input.empty()) inputs_.push_back(spec.input);
    if (spec.argument.kind != Argument::Kind::pointer) continue;
    std::string name = buffer_name(spec, kernel, offsets[at], at);
    const Array array = spec.input.empty()
                            ? make_array(memory, *spec.type, spec.extents, std::move(name))
                            : read_array(memory, spec.input, std::move(name));
    std::memcpy(&launch.arguments[offsets[at]], &array.allocation->address, sizeof(u64));
    if (!spec.output.empty())
      outputs_.push_back({spec.output, array, std::make_unique<OutputFile>(spec.output)});
  }
}

void ArgumentSpecs::save() const {
  for (const Output& output : outputs_) write_array(output.array, output.path, *output.file);
  for (const Output& output : outputs_) output.file->commit();
}

}  // namespace rasm
