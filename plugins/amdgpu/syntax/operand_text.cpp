#include "syntax/operand_text.hpp"

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {
namespace {

using Literal = WrittenOperand::Literal;

constexpr u32 longest_tuple = 32;

struct RegisterFile {
  std::string_view prefix;
  OperandKind kind;
  u32 first;  ///< Where its register 0 is in the file of `kind`.
  u32 count;
};

constexpr RegisterFile vgprs{"v", OperandKind::vector, 0, 256};
constexpr RegisterFile sgprs{"s", OperandKind::scalar, 0, 128};
constexpr RegisterFile agprs{"a", OperandKind::accumulator, 0, 256};
constexpr std::array register_files{
    vgprs, sgprs, agprs, RegisterFile{"acc", OperandKind::accumulator, 0, 256},
    RegisterFile{"ttmp", OperandKind::scalar, sreg::ttmp, ttmp_count}};

[[noreturn]] void fail_out_of_range(const Dialect& dialect, const RegisterFile& file,
                                    std::string_view text) {
  const bool general = file.prefix == sgprs.prefix;
  const bool banked = file.kind == OperandKind::vector && dialect.vgpr_banks;
  fail(text, "{} is out of range: the last one on {} is {}{}{}", text, dialect.target->name(),
       file.prefix, (general ? dialect.sgprs : file.count) - 1,
       banked ? "; reach higher ones with s_set_vgpr_msb" : "");
}

/// The flag for a `.l` or `.h` that is `ahead` of the cursor, or 0.
u8 half_suffix(const Scanner& scanner, std::size_t ahead) {
  if (scanner.peek(ahead) != '.') return 0;
  const int letter = scanner.peek(ahead + 1) | 32;
  if (letter == 'l') return Operand::low;
  return letter == 'h' ? Operand::high : 0;
}

/// Reads the digits at `ahead`, and moves it past them. Gives -1 if there are none.
[[gnu::always_inline]] inline i64 peek_digits(const Scanner& scanner, std::size_t& ahead) {
  const std::size_t first = ahead;
  i64 number = 0;
  for (; is_digit(scanner.peek(ahead)) && ahead < 16; ++ahead)
    number = number * 10 + (scanner.peek(ahead) - '0');
  return ahead == first ? -1 : number;
}

/// Takes `[4:7]` with no spaces or expressions, which starts at `ahead`.
[[gnu::always_inline]] inline bool take_plain_range(Scanner& scanner, std::size_t ahead, i64& first,
                                                    i64& last) {
  const auto decimal = [&](char before) -> i64 {
    const bool octal = scanner.peek(ahead + 1) == '0' && is_digit(scanner.peek(ahead + 2));
    return scanner.peek(ahead++) != before || octal ? -1 : peek_digits(scanner, ahead);
  };
  first = decimal('[');
  last = first < 0 ? -1 : decimal(':');
  if (last < 0 || scanner.peek(ahead) != ']') return false;
  scanner.skip(ahead + 1);
  return true;
}

/// Takes `1`, `1.h`, `[1]` or `[1:2]`, if that is what follows a file's prefix.
[[gnu::always_inline]] inline bool read_numbers(Scanner& scanner, const Dialect& dialect,
                                                const RegisterFile& file, WrittenOperand& written) {
  const char* const start = scanner.position();
  std::size_t size = file.prefix.size();
  i64 first = 0;
  i64 last = 0;
  u8 half = 0;
  if (is_digit(scanner.peek(size))) {
    first = peek_digits(scanner, size);
    half = half_suffix(scanner, size);
    if (half != 0) size += 2;
    if (in_word(scanner.peek(size))) return false;
    scanner.skip(size);
    last = first;
  } else {
    if (!take_plain_range(scanner, size, first, last)) {
      if (scanner.after(file.prefix) != '[') return false;
      scanner.skip(size);
      scanner.skip(1);
      first = scanner.integer();
      last = scanner.take(':') ? scanner.integer() : first;
      scanner.expect(']');
    }
    half = first == last ? half_suffix(scanner, 0) : 0;
    if (half != 0) scanner.skip(2);
    if (first < 0 || last < first || last - first >= longest_tuple) {
      fail(scanner.since(start), "{}[{}:{}] is not a range of 1 to {} registers", file.prefix,
           first, last, longest_tuple);
    }
  }
  if ((file.first == 0 ? first : last) >= file.count)
    fail_out_of_range(dialect, file, scanner.since(start));
  written.operand = Operand::registers(file.kind, file.first + first, last - first + 1);
  written.operand.flags = half;
  written.past_sgprs = file.prefix == sgprs.prefix && last >= dialect.sgprs;
  return true;
}

/// Takes the register that `word` begins. The text may have it in upper case.
bool read_register_named(Scanner& scanner, const Dialect& dialect, std::string_view word,
                         WrittenOperand& written) {
  for (const RegisterFile& file : register_files)
    if (word.starts_with(file.prefix) && read_numbers(scanner, dialect, file, written)) return true;

  const Keyword* keyword = dialect.keywords.find(word == "scc" ? "src_scc" : word);
  if (keyword == nullptr || keyword->kind > Keyword::absent) return false;
  if (keyword->kind == Keyword::absent) {
    fail(scanner.peek_word(), "{} has no register {}", dialect.target->name(), scanner.peek_word());
  }
  if (keyword->kind == Keyword::special) {
    written.operand = Operand::registers(OperandKind::special, keyword->value);
  } else if (keyword->kind != Keyword::off) {
    written.operand = Operand::scalar(keyword->value, keyword->kind == Keyword::scalar ? 1 : 2);
  }
  scanner.skip(word.size());
  return true;
}

bool read_register_word(Scanner& scanner, const Dialect& dialect, WrittenOperand& written) {
  const std::string_view word = scanner.peek_word();
  if (word.empty()) return false;
  if (word[0] < 'A' || word[0] > 'Z') return read_register_named(scanner, dialect, word, written);

  std::array<char, 32> lower{};
  if (word.size() > lower.size() || scanner.scope().defines(word)) return false;
  return read_register_named(scanner, dialect, to_lower(word, lower), written);
}

/// `[v0, v1]`.
void read_register_list(Scanner& scanner, const Dialect& dialect, WrittenOperand& written) {
  scanner.expect('[');
  Operand& whole = written.operand;
  do {
    const char* const start = scanner.position();
    WrittenOperand next;
    if (!read_register_word(scanner, dialect, next))
      fail(scanner.next_token(), "expected a register");
    const bool first = !whole.present();
    const bool lone = first && scanner.peek() == ']';
    if ((next.operand.dwords != 1 || next.operand.flags != 0) && !lone)
      fail(scanner.since(start), "a list is made of single 32-bit registers");
    if (first) {
      whole = next.operand;
    } else if (whole.dwords < longest_tuple && next.operand.kind == whole.kind &&
               next.operand.index == whole.index + whole.dwords) {
      ++whole.dwords;
    } else {
      fail(scanner.since(start), "the registers of a list must be consecutive, and of one kind");
    }
    written.past_sgprs |= next.past_sgprs;
  } while (scanner.take(','));
  scanner.expect(']');
}

bool read_register(Scanner& scanner, const Dialect& dialect, WrittenOperand& written) {
  if (scanner.peek() == '%') {
    written.operand = scanner.named_value();
  } else if (scanner.peek() == '[') {
    read_register_list(scanner, dialect, written);
  } else {
    return read_register_word(scanner, dialect, written);
  }
  return true;
}

void read_number(Scanner& scanner, bool between_bars, WrittenOperand& written) {
  if (const std::optional<f64> real = scanner.take_real()) {
    written.operand = Operand::literal(std::bit_cast<i64>(*real));
    written.real = true;
  } else if (const Evaluated number = scanner.expression(between_bars); number.known) {
    written.operand = Operand::literal(number.value);
  } else {
    written.operand = Operand::registers(OperandKind::expression, number.value);
  }
}

/// Reads an operand from the outside in: a sign, an absolute value, `lit`, then the value.
class OperandReader {
 public:
  OperandReader(Scanner& scanner, const Dialect& dialect, WrittenOperand& written)
      : scanner_(&scanner), dialect_(&dialect), written_(&written) {}

  void read() {
    if (scanner_->take_call("sext")) {
      enclosed(&OperandReader::value, ')', Operand::sext);
      return;
    }
    if (scanner_->take_call("neg")) {
      enclosed(&OperandReader::magnitude, ')', Operand::neg);
      return;
    }
    if (scanner_->peek() != '-') {
      magnitude();
      return;
    }

    // Before a number, a minus sign is part of the number.
    const Scanner at_sign = *scanner_;
    scanner_->skip(1);
    if (scanner_->peek() == '|' || scanner_->peek_word() == "abs") {
      magnitude();
    } else if (!read_register(*scanner_, *dialect_, *written_)) {
      *scanner_ = at_sign;
      read_number(*scanner_, false, *written_);
      return;
    }
    written_->operand.flags |= Operand::neg;
  }

 private:
  void enclosed(void (OperandReader::*inside)(), char closing, u8 flag) {
    (this->*inside)();
    scanner_->expect(closing);
    written_->operand.flags |= flag;
  }

  void magnitude() {
    if (scanner_->take_call("abs")) {
      enclosed(&OperandReader::value, ')', Operand::abs);
      return;
    }
    if (!scanner_->take('|')) {
      value();
      return;
    }
    between_bars_ = true;
    enclosed(&OperandReader::value, '|', Operand::abs);
  }

  void value() {
    if (read_register(*scanner_, *dialect_, *written_)) return;
    if (scanner_->take_call("lit")) {
      literal(Literal::lit);
      return;
    }
    if (scanner_->take_call("lit32")) {
      literal(Literal::lit32);
      return;
    }
    if (scanner_->take_call("lit64")) {
      literal(Literal::lit64);
      return;
    }
    read_number(*scanner_, between_bars_, *written_);
  }

  void literal(Literal kind) {
    const char* const start = scanner_->position();
    const bool bars = scanner_->take('|');
    read_number(*scanner_, bars, *written_);
    if (written_->operand.kind == OperandKind::expression)
      fail(scanner_->since(start), "lit takes a number whose value is known here");
    if (bars) scanner_->expect('|');
    written_->operand.flags = bars ? Operand::abs : 0;
    written_->literal = kind;
    scanner_->expect(')');
  }

  Scanner* scanner_;
  const Dialect* dialect_;
  WrittenOperand* written_;
  bool between_bars_ = false;
};

[[gnu::always_inline]] inline void write_range(TextWriter& write, std::string_view prefix,
                                               u32 first, u32 dwords) {
  if (dwords == 1) {
    write(prefix, first);
    return;
  }
  write(prefix, '[', first, ':', first + dwords - 1, ']');
}

}  // namespace

bool read_numbered_register(Scanner& scanner, const Dialect& dialect, WrittenOperand& written) {
  const char first = scanner.peek();
  if (first == 'v') return read_numbers(scanner, dialect, vgprs, written);
  if (first == 's') return read_numbers(scanner, dialect, sgprs, written);
  return first == 'a' && read_numbers(scanner, dialect, agprs, written);
}

void read_operand(Scanner& scanner, const Dialect& dialect, WrittenOperand& written) {
  if (is_digit(scanner.peek())) {
    read_number(scanner, false, written);
    return;
  }
  OperandReader(scanner, dialect, written).read();
}

void write_register(TextWriter& write, const Dialect& dialect, const Operand& operand) {
  const u32 index = operand.index;
  if (operand.has(Operand::unplaced)) {
    write('%', index);
    write_range(write, operand.dwords == 1 ? "." : "", operand.value, operand.dwords);
    return;
  }
  if (operand.kind == OperandKind::vector) {
    write_range(write, "v", index, operand.dwords);
    return;
  }
  if (operand.kind == OperandKind::accumulator) {
    write_range(write, "a", index, operand.dwords);
    return;
  }
  if (operand.kind == OperandKind::special) {
    write(dialect.special_sources.name_of(index));
    return;
  }

  if (index >= dialect.sgprs && index < sreg::count) {
    const bool any_width = index == sreg::null || index == sreg::scc;
    if ((operand.dwords == 1 || any_width) && !dialect.scalar_names[index].empty()) {
      write(dialect.scalar_names[index]);
      return;
    }
    if (operand.dwords == 2 && !dialect.pair_names[index].empty()) {
      write(dialect.pair_names[index]);
      return;
    }
    if (index >= sreg::ttmp && index + operand.dwords <= sreg::ttmp + ttmp_count) {
      write_range(write, "ttmp", index - sreg::ttmp, operand.dwords);
      return;
    }
  }
  write_range(write, "s", index, operand.dwords);
}

}  // namespace rasm::amdgpu
