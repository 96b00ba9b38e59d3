#include "syntax/table_codec.hpp"

#include "syntax/form_text.hpp"
#include "syntax/parser.hpp"
#include "syntax/printer.hpp"
#include "syntax/rules.hpp"

namespace rasm::amdgpu {
namespace {

class TableCodec final : public Codec, public FormGuide {
 public:
  explicit TableCodec(const GpuTarget& target) : dialect_(target) {}

  Reading parse(std::string_view& text, Scope& scope, Instruction& instruction) const override {
    return parse_instruction(dialect_, text, scope, instruction);
  }

  void print(const Instruction& instruction, const PrintOptions& options,
             std::string& text) const override {
    print_instruction(dialect_, instruction, options, text);
  }

  std::optional<Violation> resolve(Instruction& instruction) const override {
    Fault fault;
    if (resolve_form(dialect_, instruction, fault)) return std::nullopt;
    const Operand* operand =
        fault.slot == Fault::nowhere ? nullptr : &operand_in(instruction, fault.slot);
    const std::string text = operand == nullptr ? "" : describe_operand(dialect_, *operand);
    return Violation{fault.describe(dialect_, mnemonic(instruction.opcode), text), operand};
  }

  Encoding encode(const Instruction& instruction) const override {
    return dialect_.set.encode(instruction);
  }

  Decoded decode(std::span<const u32> words, Instruction& instruction) const override {
    const Decoded decoded = dialect_.set.decode(words, instruction);
    if (decoded.reading == Reading::instruction)
      instruction.unchecked = !obeys_rules(dialect_, instruction);
    return decoded;
  }

  std::optional<Opcode> find(std::string_view name) const override {
    if (const Opcode* opcode = dialect_.mnemonics.find(name)) return *opcode;
    const std::optional<Opcode> row = dialect_.find_anywhere(name);
    return row && dialect_.set.has(*row) ? row : std::nullopt;
  }

  std::string_view name(Opcode opcode) const override { return dialect_.set.name(opcode); }

  std::string_view mnemonic(Opcode opcode) const override {
    const std::string_view spelling = dialect_.set.spelling(opcode);
    return spelling.empty() ? name(opcode) : spelling;
  }

  std::vector<Opcode> opcodes() const override {
    const InstructionSet& set = dialect_.set;
    std::vector<Opcode> all;
    for (std::size_t opcode = 0; opcode < set.tables().rows.size(); ++opcode)
      if (set.has(opcode) && !set.row(opcode).has(Row::graphics)) all.push_back(opcode);
    return all;
  }

  std::optional<i64> branch_distance(const Instruction& instruction) const override {
    const InstructionSet& set = dialect_.set;
    const std::span<const Variant> variants = set.variants(instruction.opcode);
    if (variants.empty()) return std::nullopt;
    for (const OperandSpec& spec : set.operands(set.layout(variants.front()))) {
      const Operand& operand = operand_in(instruction, spec.slot);
      if (spec.type == OperandType::label && operand.kind == OperandKind::immediate)
        return operand.value * 4;
    }
    return std::nullopt;
  }

  std::vector<InstructionForm> forms(Opcode opcode) const override {
    return describe_forms(dialect_, opcode);
  }

 private:
  Dialect dialect_;
};

}  // namespace

std::unique_ptr<Codec> make_codec(const GpuTarget& target) {
  return std::make_unique<TableCodec>(target);
}

}  // namespace rasm::amdgpu
