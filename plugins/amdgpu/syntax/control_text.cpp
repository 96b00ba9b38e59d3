#include "syntax/control_text.hpp"

#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {
namespace {

using Fields = std::span<const CounterField>;

[[noreturn]] void fail_unknown(const Scanner& scanner, const Dialect& dialect,
                               std::span<const std::string_view> names, std::string_view what) {
  const std::string_view word = scanner.next_token();
  if (word.empty()) fail(word, "expected {}", what);
  fail(word, "{} is not {} on {}{}", word, what, dialect.target->name(), did_you_mean(word, names));
}

u32 highest_in(const CounterField& field) { return low_bits(std::popcount(field.mask)); }

u32 mask_of(Fields fields) {
  u32 mask = 0;
  for (const CounterField& field : fields) mask |= field.mask;
  return mask;
}

/// `vmcnt_sat(100)` waits for as many as the field can count.
const CounterField* find_field(Fields fields, std::string_view word) {
  if (word.ends_with("_sat")) word.remove_suffix(4);
  const auto found = std::ranges::find(fields, word, &CounterField::name);
  return found == fields.end() ? nullptr : &*found;
}

u32 read_field_value(Scanner& scanner, const Dialect& dialect, const CounterField& field) {
  const bool saturates = scanner.take_word() != field.name;
  scanner.expect('(');
  u64 number = 0;
  if (!field.values.all().empty()) {
    number = read_symbol(scanner, dialect, field.values, "a value of this field").value;
  } else {
    number = saturates ? scanner.integer() : scanner.integer(field.name, 0, highest_in(field));
  }
  scanner.expect(')');
  return std::min<u64>(number, highest_in(field));
}

/// Such as `vmcnt(0) & lgkmcnt(1)`. Fields that are left out keep their bits of `value`.
std::optional<u32> read_fields(Scanner& scanner, const Dialect& dialect, Fields fields, u32 value) {
  std::string_view word = scanner.peek_word();
  if (word.empty() || scanner.after(word) != '(') return std::nullopt;
  for (bool more = true; more;) {
    const CounterField* field = find_field(fields, word);
    if (field == nullptr) {
      std::vector<std::string_view> names;
      for (const CounterField& known : fields) names.push_back(known.name);
      fail_unknown(scanner, dialect, names, "a field of this instruction");
    }
    value = scatter_bits(value, field->mask, read_field_value(scanner, dialect, *field));
    more = scanner.take('&') || scanner.take(',') || scanner.take('|');
    word = scanner.peek_word();
    more |= !word.empty() && scanner.after(word) == '(';
  }
  return value;
}

/// A counter at its highest does not wait, and is left out unless all are.
void write_counters(TextWriter& write, Fields fields, u32 value) {
  const u32 all = mask_of(fields);
  if ((value & ~all) != 0) {
    write(Hex{value});
    return;
  }
  std::string_view separator;
  for (const CounterField& field : fields) {
    if ((value & field.mask) == field.mask && value != all) continue;
    write(separator, field.name, '(', gather_bits(value, field.mask), ')');
    separator = " ";
  }
}

void write_delay(TextWriter& write, Fields fields, u32 value) {
  if (value == 0) {
    write('0');
    return;
  }
  const auto name_in = [value](const CounterField& field) {
    return field.values.name_of(gather_bits(value, field.mask));
  };
  if ((value & ~mask_of(fields)) != 0 ||
      std::ranges::any_of(fields, &std::string_view::empty, name_in)) {
    write(Hex{value});
    return;
  }
  std::string_view separator;
  for (const CounterField& field : fields) {
    if ((value & field.mask) == 0) continue;
    write(separator, field.name, '(', name_in(field), ')');
    separator = " | ";
  }
}

/// Takes what follows the brace of `{id: 1, offset: 0, size: 32}`.
HardwareField read_hwreg_by_parts(Scanner& scanner) {
  HardwareField field;
  do {
    const std::string_view part = scanner.take_word();
    if (part != "id" && part != "offset" && part != "size")
      fail(part, "expected id, offset or size");
    scanner.expect(':');
    if (part == "id") field.id = scanner.integer(part, 0, 63);
    if (part == "offset") field.offset = scanner.integer(part, 0, 31);
    if (part == "size") field.size = scanner.integer(part, 1, 32);
  } while (scanner.take(','));
  scanner.expect('}');
  return field;
}

std::optional<u32> read_hwreg(Scanner& scanner, const Dialect& dialect) {
  if (scanner.take('{')) return read_hwreg_by_parts(scanner).encode();
  if (!scanner.take_call("hwreg")) return std::nullopt;
  HardwareField field;
  field.id = read_symbol_or_number(scanner, dialect, dialect.hwregs, "a hardware register", 63);
  if (scanner.take(',')) {
    field.offset = scanner.integer("the first bit", 0, 31);
    scanner.expect(',');
    field.size = scanner.integer("the number of bits", 1, 32);
  }
  scanner.expect(')');
  return field.encode();
}

void write_hwreg(TextWriter& write, const Dialect& dialect, u32 value) {
  const HardwareField field = HardwareField::decode(value);
  const std::string_view name = dialect.hwregs.name_of(field.id);
  name.empty() ? write("hwreg(", field.id) : write("hwreg(", name);
  if (field.offset != 0 || field.size != 32) write(", ", field.offset, ", ", field.size);
  write(')');
}

/// Where messages have operations, the id has four bits, the operation three and the stream two.
struct Message {
  u32 id = 0;
  u32 operation = 0;
  u32 stream = 0;

  static Message decode(const Dialect& dialect, u32 code) {
    if (!dialect.message_operations) return {bit_field(code, 0, 8)};
    return {bit_field(code, 0, 4), bit_field(code, 4, 3), bit_field(code, 8, 2)};
  }
  u32 encode() const { return id | operation << 4 | stream << 8; }

  const Symbols& operations(const Dialect& dialect) const {
    return dialect.operations[id < dialect.operations.size() ? id : 0];
  }
  /// Null unless the message has this operation, and the operation this stream.
  const Symbol* named_operation(const Dialect& dialect) const {
    for (const Symbol* symbol : operations(dialect).all())
      if (symbol->value == operation && stream <= symbol->highest) return symbol;
    return nullptr;
  }
  bool is_meaningful(const Dialect& dialect) const {
    if (operations(dialect).all().empty()) return operation == 0 && stream == 0;
    return named_operation(dialect) != nullptr;
  }
};

std::optional<u32> read_message(Scanner& scanner, const Dialect& dialect) {
  const char* const start = scanner.position();
  if (!scanner.take_call("sendmsg")) return std::nullopt;
  const bool named = dialect.messages.known(scanner.peek_word());
  const Message highest = Message::decode(dialect, 0xffff);
  Message message;
  message.id = read_symbol_or_number(scanner, dialect, dialect.messages, "a message", highest.id);
  const bool has_operation = scanner.take(',');
  if (has_operation) {
    message.operation = read_symbol_or_number(scanner, dialect, message.operations(dialect),
                                              "an operation of this message", 7);
    if (scanner.take(',')) message.stream = scanner.integer("the stream", 0, 3);
  }
  scanner.expect(')');
  if (named && !has_operation && !message.operations(dialect).all().empty())
    fail(scanner.since(start), "{} needs an operation", dialect.messages.name_of(message.id));
  if (named && !message.is_meaningful(dialect)) {
    fail(scanner.since(start), "{} does not go with this operation and stream",
         dialect.messages.name_of(message.id));
  }
  return message.encode();
}

void write_message(TextWriter& write, const Dialect& dialect, u32 value) {
  const Message message = Message::decode(dialect, value);
  if (message.encode() != value) {
    write(value);
    return;
  }
  const std::string_view name = dialect.messages.name_of(message.id);
  if (name.empty() || !message.is_meaningful(dialect)) {
    write("sendmsg(", message.id, ", ", message.operation, ", ", message.stream, ')');
    return;
  }
  write("sendmsg(", name);
  if (const Symbol* operation = message.named_operation(dialect)) {
    write(", ", operation->name);
    if (operation->highest != 0) write(", ", message.stream);
  }
  write(')');
}

std::optional<u32> read_index_mode(Scanner& scanner, const Dialect& dialect) {
  if (!scanner.take_call("gpr_idx")) return std::nullopt;
  u32 mode = 0;
  if (scanner.take(')')) return mode;
  do {
    mode |= read_symbol(scanner, dialect, dialect.gpr_idx, "an operand to index").value;
  } while (scanner.take(','));
  scanner.expect(')');
  return mode;
}

void write_index_mode(TextWriter& write, const Dialect& dialect, u32 value) {
  if (value > 15) {
    write(Hex{value});
    return;
  }
  write("gpr_idx(");
  for (const Symbol* bit : dialect.gpr_idx.all()) {
    if ((value & bit->value) == 0) continue;
    value &= ~bit->value;
    write(bit->name, value == 0 ? "" : ",");
  }
  write(')');
}

/// `UC_VERSION_GFX11|UC_VERSION_W32_BIT`, for a scope that does not define these names.
std::optional<u32> read_version(Scanner& scanner, const Dialect& dialect) {
  const Scanner before = scanner;
  u32 value = 0;
  if (is_digit(scanner.peek())) {
    const Evaluated number = scanner.expression(true);
    value = number.value;
    if (!number.known || number.value != value || !scanner.take('|')) scanner = before;
  }
  do {
    const std::string_view word = scanner.take_word();
    const Symbol* part = dialect.versions.find(word);
    if (part == nullptr) part = dialect.version_bits.find(word);
    if (part == nullptr) break;
    value |= part->value;
    if (scanner.at_end() || in_word(scanner.peek())) return value;
  } while (scanner.take('|'));
  scanner = before;
  return std::nullopt;
}

void write_version(TextWriter& write, const Dialect& dialect, u32 value) {
  if (bit_field(value, 8, 5) != 0) {
    write(Hex{value});
    return;
  }
  const u32 version = bit_field(value, 0, 8);
  const std::string_view name = dialect.versions.name_of(version);
  name.empty() ? write(version) : write(name);
  for (const Symbol* bit : dialect.version_bits.all())
    if ((value & bit->value) != 0) write('|', bit->name);
}

}  // namespace

const Symbol& read_symbol(Scanner& scanner, const Dialect& dialect, const Symbols& symbols,
                          std::string_view what) {
  const std::string_view word = scanner.peek_word();
  if (const Symbol* symbol = symbols.find(word)) {
    scanner.skip(word.size());
    return *symbol;
  }
  std::vector<std::string_view> names;
  for (const Symbol* symbol : symbols.all()) names.push_back(symbol->name);
  fail_unknown(scanner, dialect, names, what);
}

u32 read_symbol_or_number(Scanner& scanner, const Dialect& dialect, const Symbols& symbols,
                          std::string_view what, u32 highest) {
  const std::string_view word = scanner.peek_word();
  const bool is_number = word.empty() || scanner.after(word) == '(' ||
                         (symbols.find(word) == nullptr && scanner.scope().defines(word));
  if (is_number) return scanner.integer(what, 0, highest);
  return read_symbol(scanner, dialect, symbols, what).value;
}

std::optional<u32> read_control(Scanner& scanner, const Dialect& dialect, OperandType type) {
  switch (type) {
    case OperandType::hwreg:
      return read_hwreg(scanner, dialect);
    case OperandType::sendmsg:
      return read_message(scanner, dialect);
    case OperandType::waitcnt:
      return read_fields(scanner, dialect, dialect.waitcnt, mask_of(dialect.waitcnt));
    case OperandType::depctr:
      return read_fields(scanner, dialect, dialect.depctr, mask_of(dialect.depctr));
    case OperandType::delay:
      return read_fields(scanner, dialect, dialect.delay, 0);
    case OperandType::gpr_idx:
      return read_index_mode(scanner, dialect);
    case OperandType::version:
      return read_version(scanner, dialect);
    default:
      return std::nullopt;
  }
}

void write_control(TextWriter& write, const Dialect& dialect, OperandType type, u32 value) {
  switch (type) {
    case OperandType::hwreg:
      write_hwreg(write, dialect, value);
      break;
    case OperandType::sendmsg:
      write_message(write, dialect, value);
      break;
    case OperandType::waitcnt:
      write_counters(write, dialect.waitcnt, value);
      break;
    case OperandType::depctr:
      write_counters(write, dialect.depctr, value);
      break;
    case OperandType::delay:
      write_delay(write, dialect.delay, value);
      break;
    case OperandType::gpr_idx:
      write_index_mode(write, dialect, value);
      break;
    default:
      write_version(write, dialect, value);
      break;
  }
}

}  // namespace rasm::amdgpu
