#include "builder/listing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "code_object/container.hpp"
#include "rasm/code_object/descriptor.hpp"

namespace rasm::builder {
namespace {

constexpr std::size_t comment_column = 56;

class Writer {
 public:
  Writer(const Program& program, const FinishedKernel& kernel)
      : program_(program), kernel_(kernel), name_(kernel.metadata.name) {
    for (const Jump& jump : kernel.code.jumps) destinations_.push_back(jump.to);
    std::ranges::sort(destinations_);
    destinations_.erase(std::ranges::unique(destinations_).begin(), destinations_.end());
  }

  Listing write() && {
    line("  .pushsection .text");
    line(fmt::format("  .globl {}", name_));
    line(fmt::format("  .protected {}", name_));
    line("  .p2align 8");
    line(fmt::format("  .type {},@function", name_));
    line(name_ + ':');
    write_code();
    source_ = 0;
    line(fmt::format(".L{}.end:", name_));
    line(fmt::format("  .size {0}, .L{0}.end-{0}", name_));
    line("  .section .rodata");
    line("  .p2align 6");
    write_descriptor();
    line("  .popsection");
    return std::move(listing_);
  }

 private:
  void line(std::string_view text) {
    listing_.text.append(text).push_back('\n');
    listing_.sources.push_back(source_);
  }

  std::string label(u32 position) const {
    return fmt::format(".L{}.{}", name_,
                       std::ranges::lower_bound(destinations_, position) - destinations_.begin());
  }

  void write_instruction(const Instruction& instruction, std::string_view destination,
                         std::string_view comment) {
    scratch_ = "  ";
    program_.target().codec().print(instruction, {.label = destination}, scratch_);
    if (!comment.empty()) {
      scratch_.resize(std::max(scratch_.size() + 1, comment_column), ' ');
      scratch_.append("// ").append(comment);
    }
    line(scratch_);
  }

  /// Such as `v[2:3] = data[0:1], s4 = key`, with the true numbers of banked registers.
  std::string names_in(const Step& step) const {
    std::vector<std::string> names;
    for (const bool writes : {true, false}) {
      for (const Mention& mention : program_.mentions(step)) {
        if (mention.has(Mention::written) != writes || program_.name(mention.value).empty())
          continue;
        const VirtualRegister& value = program_.values()[mention.value];
        const auto range = [&](u32 first) {
          return mention.dwords == 1 ? std::to_string(first)
                                     : fmt::format("{}:{}", first, first + mention.dwords - 1);
        };
        std::string name = fmt::format("%{}", program_.name(mention.value));
        if (mention.dwords != value.dwords) name += fmt::format("[{}]", range(mention.offset));
        if (value.number + mention.offset > 255)
          name += fmt::format(" in v[{}]", range(value.number + mention.offset));
        std::ranges::replace_if(name, [](char c) { return c < ' '; }, '?');
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
      }
    }
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
    return text;
  }

  void write_code() {
    const MachineCode& code = kernel_.code;
    auto inserted = code.insertions.begin();
    auto jump = code.jumps.begin();
    auto destination = destinations_.begin();
    for (u32 at = 0; at < code.instructions.size(); ++at) {
      const Step& step = program_.steps()[code.steps[at]];
      source_ = step.source;
      if (destination != destinations_.end() && *destination == at)
        line(label(*destination++) + ':');
      for (; inserted != code.insertions.end() && inserted->before == at; ++inserted)
        write_instruction(inserted->instruction, "", "");
      if (jump != code.jumps.end() && jump->from == at) {
        write_instruction(code.instructions[at], label(jump++->to),
                          program_.label_name(step.label));
      } else {
        write_instruction(code.instructions[at], "",
                          step.opcode == code.instructions[at].opcode ? names_in(step) : "");
      }
    }
  }

  void write_descriptor() {
    const auto directive = [&](std::string_view field, u64 value) {
      line(fmt::format("    .amdhsa_{} {}", field, value));
    };
    const KernelDescriptor& descriptor = kernel_.descriptor;
    const PackedDescriptor packed(program_.target(), descriptor);
    line("  .amdhsa_kernel " + name_);
    for (const DescriptorField& field : program_.target().descriptor_fields()) {
      const u64 value = packed.get(field.name).value();
      if (!field.derived && (value != field.initial || field.name == "wavefront_size32"))
        directive(field.name, value);
    }
    directive("next_free_vgpr", descriptor.vgprs);
    directive("next_free_sgpr", kernel_.scalars);
    if (descriptor.accum_offset != 0) directive("accum_offset", descriptor.accum_offset);
    line("  .end_amdhsa_kernel");
  }

  const Program& program_;
  const FinishedKernel& kernel_;
  const std::string& name_;
  std::vector<u32> destinations_;
  Listing listing_;
  std::string scratch_;
  u32 source_ = 0;
};

}  // namespace

Listing make_listing(KernelDraft& kernel) {
  const FinishedKernel& finished = kernel.finish();
  return Writer(kernel.program(), finished).write();
}

}  // namespace rasm::builder

namespace rasm {

std::string KernelBuilder::assembly() {
  const std::string code = builder::make_listing(*kernel_).text;
  const Bytes note = write_metadata({&kernel_->finish().metadata, 1}, container_id(target()));
  const std::optional<std::string> yaml = metadata_as_yaml(note);
  if (!yaml) throw Error("an argument's name cannot be written in the text of the metadata");
  return fmt::format("  .amdgcn_target \"{}{}\"\n{}  .amdgpu_metadata\n{}  .end_amdgpu_metadata\n",
                     target_prefix, target().id(), code, *yaml);
}

}  // namespace rasm
