#include "rasm/builder/kernel_builder.hpp"

#include <fmt/core.h>

#include <charconv>

#include "builder/kernel_draft.hpp"

namespace rasm {
namespace {

using builder::KernelDraft;

std::optional<u32> read_number(std::string_view& text) {
  u32 number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

/// Gives `%0`, `%1` and so on their values.
class NumberedOperands final : public Scope {
 public:
  NumberedOperands(const KernelDraft& kernel, std::span<const Value> operands)
      : kernel_(&kernel), operands_(operands) {}

  bool takes_row_names() override { return true; }

  Evaluated expression(std::string_view& text, bool stop_at_bar) override {
    if (const std::optional<u32> number = read_number(text)) return {.value = *number};
    return Scope::expression(text, stop_at_bar);
  }

  Operand named_value(std::string_view& text) override {
    const std::string_view start = text;
    text.remove_prefix(1);
    const std::optional<u32> number = read_number(text);
    if (!number || *number >= operands_.size())
      throw SyntaxError(
          fmt::format("'%' takes the number of one of the {} operands", operands_.size()),
          start.substr(0, 2));
    const std::string_view name = start.substr(1, start.size() - text.size() - 1);
    return kernel_->operand(
        builder::read_view(text, kernel_->own(operands_[*number]), name, *this));
  }

 private:
  const KernelDraft* kernel_;
  std::span<const Value> operands_;
};

/// As OpenCL C spells it, which is what tools expect in metadata.
std::string type_name_of(Type type, u32 count) {
  constexpr std::pair<Type, std::string_view> names[] = {
      {Type::u8, "uchar"}, {Type::i8, "char"},   {Type::u16, "ushort"}, {Type::i16, "short"},
      {Type::u32, "uint"}, {Type::i32, "int"},   {Type::u64, "ulong"},  {Type::i64, "long"},
      {Type::f16, "half"}, {Type::f32, "float"}, {Type::f64, "double"}};
  std::string name(name_of(type));
  for (const auto& [known, spelling] : names)
    if (known == type) name = spelling;
  return count == 1 ? name : name + std::to_string(count);
}

}  // namespace

KernelBuilder::KernelBuilder(const Target& target, std::string name, const KernelOptions& options)
    : kernel_(std::make_unique<KernelDraft>(target, std::move(name), options)) {}
KernelBuilder::KernelBuilder(KernelBuilder&&) noexcept = default;
KernelBuilder& KernelBuilder::operator=(KernelBuilder&&) noexcept = default;
KernelBuilder::~KernelBuilder() = default;

const Target& KernelBuilder::target() const { return kernel_->target(); }

Value KernelBuilder::pointer(std::string_view name, ArgumentAccess access) {
  constexpr std::array words{"read_write", "read_only", "write_only"};
  return kernel_->add_argument({.name = std::string(name),
                                .value_kind = "global_buffer",
                                .address_space = "global",
                                .access = words[static_cast<u8>(access)]},
                               Type::pointer, 1);
}

Value KernelBuilder::argument(std::string_view name, Type type, u32 count) {
  if (type == Type::pointer && count == 1) return pointer(name);
  return kernel_->add_argument(
      {.name = std::string(name), .value_kind = "by_value", .type_name = type_name_of(type, count)},
      type, count);
}

Value KernelBuilder::local_id(u32 axis) { return kernel_->local_id(axis); }
Value KernelBuilder::group_id(u32 axis) { return kernel_->group_id(axis); }
Value KernelBuilder::global_id(u32 axis) { return kernel_->global_id(axis); }
Value KernelBuilder::group_size(u32 axis) { return kernel_->group_size(axis); }
Value KernelBuilder::group_count(u32 axis) { return kernel_->group_count(axis); }
Value KernelBuilder::lane_id() { return kernel_->lane_id(); }
Value KernelBuilder::wave_id() { return kernel_->wave_id(); }

Value KernelBuilder::lds(std::string_view name, u64 bytes, u32 alignment) {
  return kernel_->add_lds(name, bytes, alignment);
}

Variable KernelBuilder::variable(Storage storage, Type type, u32 count, u32 alignment) {
  const RegisterValue value = kernel_->new_variable(storage, type, count, alignment);
  kernel_->edit().mark_birth(value);
  return Variable(kernel_->wrap(value));
}

Variable KernelBuilder::vector(const Value& initial) {
  if (!is_condition(initial.type())) return vector(initial.type(), initial.count()) = initial;
  const Variable mask = scalar(Type::mask);
  kernel_->copy(mask.raw(), kernel_->as_mask(kernel_->own(initial)));
  return mask;
}

void KernelBuilder::break_if(const Value& condition) { kernel_->break_if(kernel_->own(condition)); }

void KernelBuilder::break_if_reached(const Value& index, const Value& end, const Value& step) {
  const RegisterValue& by = kernel_->own(step);
  if (by.is_number() && by.bits == 0) throw Error("a loop with a step of 0 would never end");
  const bool down = by.is_number() && sign_extend(by.bits, bits_of(by.type)) < 0;
  break_if(down ? index <= end : index >= end);
}

void KernelBuilder::begin_if(const Value& condition) { kernel_->begin_if(kernel_->own(condition)); }
void KernelBuilder::begin_else() { kernel_->begin_else(); }
void KernelBuilder::end_if() { kernel_->end_if(); }
void KernelBuilder::begin_loop() { kernel_->begin_loop(); }
void KernelBuilder::end_loop() { kernel_->end_loop(); }

void KernelBuilder::emit(std::string_view text, std::initializer_list<Value> operands) {
  NumberedOperands scope(*kernel_, operands);
  Instruction instruction;
  std::string_view rest = text;
  if (target().codec().parse(rest, scope, instruction) != Reading::instruction || !rest.empty())
    throw Error(fmt::format("'{}' is not one compute instruction", text));
  emit(instruction);
}

void KernelBuilder::emit(const Instruction& instruction) { kernel_->native(instruction); }

Label KernelBuilder::label(std::string_view name) { return {kernel_->edit().new_label(name)}; }

void KernelBuilder::place(Label label) { kernel_->edit().place(label.index); }

void KernelBuilder::branch(std::string_view name, Label to) {
  const std::optional<Opcode> opcode = target().codec().find(name);
  if (!opcode) throw Error(fmt::format("{} has no {}", target().name(), name));
  emit({.opcode = *opcode, .src = {Operand{.kind = OperandKind::expression, .index = to.index}}});
}

KernelImage KernelBuilder::image() {
  const builder::FinishedKernel& finished = kernel_->finish();
  return {finished.code.words, finished.descriptor, finished.metadata};
}

CodeObject KernelBuilder::finish() { return make_code_object(target(), std::array{image()}); }

}  // namespace rasm
