// The directives of portable assembly. A kernel's statements go to a builder, and at `.end_kernel`
// its listing goes back to the assembler as ordinary text.

#include "assembler/portable/portable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "assembler/portable/pseudo_instructions.hpp"
#include "assembler/portable/reader.hpp"
#include "builder/listing.hpp"

namespace rasm::assembler {
namespace {

/// `X[,Y[,Z]]`, as on the command line.
Dim3 read_block(Reader& reader) {
  Dim3 block{reader.count("a workgroup's size", 1), 1, 1};
  for (u32 axis = 1; axis < block.size(); ++axis) {
    const std::string_view before = reader.rest();
    if (!reader.take(',') || reader.option()) {
      reader.rest() = before;
      break;
    }
    block[axis] = reader.count("a workgroup's size", 1);
  }
  return block;
}

KernelOptions read_options(Reader& reader) {
  constexpr auto names = std::to_array<std::string_view>(
      {"load_global_width", "store_global_width", "load_local_width", "store_local_width",
       "load_buffer_width", "store_buffer_width", "load_scalar_width", "store_scalar_width",
       "wait_after_load", "wait_after_store", "max_vgprs", "max_sgprs", "block"});
  KernelOptions options;
  const std::array widths{&options.load_global_width, &options.store_global_width,
                          &options.load_local_width,  &options.store_local_width,
                          &options.load_buffer_width, &options.store_buffer_width,
                          &options.load_scalar_width, &options.store_scalar_width};
  while (reader.take(',')) {
    const std::string_view name = reader.name("an option");
    const u32 which = choice_of(name, names, "an option");
    reader.expect('=');
    if (which < widths.size()) *widths[which] = reader.count(name, 1);
    if (name == "wait_after_load") options.wait_after_load = reader.number(name, 0, 1) != 0;
    if (name == "wait_after_store") options.wait_after_store = reader.number(name, 0, 1) != 0;
    if (name == "max_vgprs") options.max_vgprs = reader.count(name, 1);
    if (name == "max_sgprs") options.max_sgprs = reader.count(name, 1);
    if (name == "block") options.block = read_block(reader);
  }
  return options;
}

u32 read_alignment(Reader& reader) {
  choice_of(reader.name("align="), std::array<std::string_view, 1>{"align"}, "an option");
  reader.expect('=');
  return reader.count("an alignment", 1);
}

// Each of these reads what follows the name that it declares.

NamedValue read_argument(KernelScope& scope, Reader& reader, std::string_view name) {
  reader.expect(',');
  const Type type = type_named(reader.name("a type"));
  const bool more = reader.take(',');
  if (type != Type::pointer) {
    const Value value = scope.builder().argument(name, type, more ? reader.count("a count", 1) : 1);
    return {value.part(0, value.dwords())};
  }
  constexpr std::array<std::string_view, 3> directions{"inout", "in", "out"};
  const u32 direction = more ? choice_of(reader.name("a direction"), directions, "a direction") : 0;
  return {scope.builder().pointer(name, static_cast<ArgumentAccess>(direction))};
}

NamedValue read_lds(KernelScope& scope, Reader& reader, std::string_view name) {
  reader.expect(',');
  const i64 bytes = reader.number("a size in bytes", 0, std::numeric_limits<i64>::max());
  return {scope.builder().lds(name, bytes, reader.take(',') ? read_alignment(reader) : 16)};
}

template <Storage File>
NamedValue read_registers(KernelScope& scope, Reader& reader, std::string_view /*name*/) {
  const u32 dwords = reader.take(',') ? reader.count("a number of dwords", 1) : 1;
  const u32 alignment = reader.take(',') ? read_alignment(reader) : 1;
  return {scope.kernel().wrap(scope.kernel().new_variable(File, Type::u32, dwords, alignment))};
}

NamedValue read_mask(KernelScope& scope, Reader& /*reader*/, std::string_view /*name*/) {
  return {scope.kernel().wrap(scope.kernel().new_variable(Storage::scalar, Type::mask, 1, 1))};
}

NamedValue read_fragment(KernelScope& scope, Reader& reader, std::string_view /*name*/) {
  constexpr std::array<std::string_view, 3> roles{"a", "b", "sums"};
  reader.expect(',');
  const MatrixShape& shape = scope.shape(reader.name("a shape"));
  reader.expect(',');
  const auto role = static_cast<MatrixRole>(choice_of(reader.name("a role"), roles, "a role"));
  const Value fragment = scope.builder().fragment(shape, role);
  return {fragment.part(0, fragment.dwords()), shape, role};
}

MatrixShape read_shape(Reader& reader) {
  MatrixShape shape;
  for (u32* size : {&shape.m, &shape.n, &shape.k}) {
    reader.expect(',');
    *size = reader.count("a matrix's size", 1);
  }
  for (Type* type : {&shape.a, &shape.b, &shape.sums}) {
    reader.expect(',');
    *type = type_named(reader.name("a type"));
  }
  return shape;
}

struct Declaration {
  std::string_view directive;
  NamedValue (*read)(KernelScope&, Reader&, std::string_view);
};

constexpr std::array declarations{
    Declaration{".arg", read_argument},
    Declaration{".lds", read_lds},
    Declaration{".sreg", read_registers<Storage::scalar>},
    Declaration{".vreg", read_registers<Storage::vector>},
    Declaration{".areg", read_registers<Storage::accumulator>},
    Declaration{".mask", read_mask},
    Declaration{".fragment", read_fragment},
};

/// Whether the directive would put bytes or a section's change among the kernel's instructions.
bool is_layout(std::string_view directive) {
  constexpr auto layout = std::to_array<std::string_view>(
      {".byte",      ".short",        ".word",   ".long",  ".int",         ".quad",
       ".2byte",     ".4byte",        ".8byte",  ".inst",  ".fill",        ".zero",
       ".skip",      ".space",        ".org",    ".ascii", ".asciz",       ".string",
       ".float",     ".double",       ".incbin", ".align", ".balign",      ".p2align",
       ".p2alignl",  ".section",      ".text",   ".data",  ".pushsection", ".popsection",
       ".wave_size", ".amdhsa_kernel"});
  return std::ranges::count(layout, directive) != 0;
}

class PortableAssembly final : public Extension {
 public:
  explicit PortableAssembly(Host& host) : host_(&host) {
    const Processor& processor = host.target().processor();
    for (std::size_t at = 0; at < processor.values.size(); ++at)
      host.define(fmt::format("cap.{}", processor.capabilities[at].name), processor.values[at]);
    target_changed();
  }

  bool capturing() const override { return open_; }

  bool directive(std::string_view name, std::string_view& text) override {
    if (name == ".kernel") {
      begin(name, text);
      return true;
    }
    const auto* declaration = std::ranges::find(declarations, name, &Declaration::directive);
    const bool is_own =
        declaration != declarations.end() || name == ".shape" || name == ".end_kernel";
    if (!is_own && !(open_ && is_layout(name))) return false;
    if (!open_) throw SyntaxError(fmt::format("{} belongs in a .kernel", name), name);
    if (name == ".end_kernel") {
      end();
      return true;
    }
    statement(name, text, [&] {
      if (!is_own) throw SyntaxError(fmt::format("{} cannot be inside a .kernel", name), name);
      Reader reader(text, *kernel_);
      reader.take('%');
      const std::string_view declared = reader.name("a name");
      if (name == ".shape") {
        kernel_->declare_shape(declared, read_shape(reader));
      } else {
        declare(*declaration, declared, reader);
      }
      reader.expect_end();
    });
    return true;
  }

  void label(std::string_view name) override {
    std::string_view none;
    statement(name, none, [&] { kernel_->place_label(name); });
  }

  void instruction(std::string_view& text) override {
    statement(text, text, [&] {
      if (!emit_pseudo_instruction(*kernel_, text)) kernel_->emit(text);
    });
  }

  void target_changed() override { host_->define("cap.wave_size", host_->target().wave_size()); }

  void end_of_file() override {
    if (open_) throw SyntaxError("this .kernel has no .end_kernel", {origins_.front(), 1});
  }

 private:
  Origin origin_of(std::string_view text) { return host_->origin(std::to_address(text.begin())); }

  /// Once a declaration has failed, the rest of the kernel is skipped: it would only echo that.
  template <class Read>
  void statement(std::string_view at, std::string_view& text, const Read& read) {
    if (!kernel_) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      return;
    }
    kernel_->kernel().edit().set_source(static_cast<u32>(origins_.size()));
    origins_.push_back(origin_of(at));
    const bool had_failed = std::exchange(failed_, true);
    read();
    failed_ = had_failed;
  }

  void declare(const Declaration& declaration, std::string_view name, Reader& reader) {
    try {
      kernel_->declare(name, declaration.read(*kernel_, reader, name));
    } catch (const SyntaxError&) {
      kernel_.reset();
      throw;
    } catch (const Error& error) {
      kernel_.reset();
      throw SyntaxError(
          fmt::format("cannot declare %{}: {}", name, error.diagnostics().front().message), name);
    }
  }

  void begin(std::string_view directive, std::string_view& text) {
    if (std::exchange(open_, true))
      throw SyntaxError("a .kernel cannot be inside another; the one before needs .end_kernel",
                        directive);
    failed_ = false;
    origins_ = {origin_of(directive)};
    Reader reader(text, host_->scope());
    const std::string_view name = reader.name("the kernel's name");
    if (!names_.emplace(name).second)
      throw SyntaxError(fmt::format("there is a kernel '{}' already", name), name);
    const KernelOptions options = read_options(reader);
    reader.expect_end();
    kernel_ = std::make_unique<KernelScope>(*host_, std::string(name), options);
  }

  void end() {
    open_ = false;
    const std::unique_ptr<KernelScope> kernel = std::move(kernel_);
    if (!kernel || failed_) return;
    try {
      kernel->kernel().edit().set_source(0);
      builder::Listing listing = builder::make_listing(kernel->kernel());
      std::vector<Origin> origins;
      origins.reserve(listing.sources.size());
      for (const u32 source : listing.sources) origins.push_back(origins_[source]);
      host_->insert(std::move(listing.text), std::move(origins));
      host_->add_metadata(kernel->kernel().finish().metadata);
    } catch (const builder::LateError& error) {
      host_->report(Severity::error, error.diagnostics().front().message,
                    {origins_[error.source()], 1});
    }
  }

  Host* host_;
  bool open_ = false;
  bool failed_ = false;
  std::set<std::string> names_;
  std::unique_ptr<KernelScope> kernel_;
  std::vector<Origin> origins_;  ///< Of `.kernel`, then of each statement.
};

}  // namespace

std::unique_ptr<Extension> make_portable_assembly(Host& host) {
  return std::make_unique<PortableAssembly>(host);
}

}  // namespace rasm::assembler
