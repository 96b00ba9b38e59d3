// A mnemonic is a stem and its suffixes, as in `cmp.lt.u32`. Named values are plain dwords, and a
// type suffix says how they are read.

#include "assembler/portable/pseudo_instructions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "assembler/portable/reader.hpp"
#include "builder/arithmetic.hpp"

namespace rasm::assembler {
namespace {

constexpr i64 lowest_number = std::numeric_limits<i64>::min();
constexpr i64 highest_number = std::numeric_limits<i64>::max();

/// One statement's suffixes and operands, taken from left to right.
class Statement {
 public:
  Statement(KernelScope& names, std::string_view suffixes, std::string_view& text)
      : scope(names), k(names.builder()), reader(text, names), suffixes_(suffixes) {}

  bool has_suffix() const { return !suffixes_.empty(); }

  std::string_view suffix() {
    suffixes_.remove_prefix(std::min<std::size_t>(1, suffixes_.size()));
    const std::string_view word = suffixes_.substr(0, suffixes_.find('.'));
    suffixes_.remove_prefix(word.size());
    return word;
  }

  Type type() { return type_named(suffix()); }

  /// Moves to the next operand, which must be there.
  Reader& next() {
    if (std::exchange(operands_, operands_ + 1) != 0) reader.expect(',');
    return reader;
  }
  bool has_more() { return !reader.at_end(); }
  bool at_value() { return reader.rest().starts_with('%'); }

  NamedValue named() {
    next();
    return named_here();
  }
  NamedValue named_here() {
    if (!at_value()) throw SyntaxError("expected a value, as in %name", reader.rest().substr(0, 1));
    return scope.read_value(reader.rest());
  }

  /// A value as elements of `type`, or a number of that type.
  Value source(Type type) {
    next();
    return source_here(type);
  }
  Value source_here(Type type) {
    if (at_value()) {
      const Value value = named_here().value;
      read_lanes_ |= value.raw().per_lane();
      return typed(value, type);
    }
    if (is_float(type) && bits_of(type) >= 16) {
      const std::optional<f64> real = reader.real();
      return (real ? Value(*real) : Value(reader.number("a number", lowest_number, highest_number)))
          .to(type);
    }
    const u32 bits = type == Type::mask ? 1 : bits_of(type);
    const i64 number =
        bits == 64 ? reader.number("a number", lowest_number, highest_number)
                   : reader.number("a number", -(i64{1} << (bits - 1)), low_bits<i64>(bits));
    return type == Type::mask ? Value(number != 0)
                              : Value(nullptr, RegisterValue::literal(number, type));
  }
  Value element(Type type) {
    const Value value = source(type);
    if (value.dwords() > divide_up(bits_of(type), 32))
      throw Error("this statement takes single elements");
    return value.as(value.type(), 1);
  }

  Variable result(Type type) {
    const Value value = named().value;
    if (value.raw().placed && value.raw().index == sreg::exec)
      throw Error("%exec is written only by the target's own instructions");
    if (type != Type::mask && value.dwords() * 32 % bits_of(type) != 0)
      throw Error(fmt::format("{} does not hold a whole number of {}",
                              scope.kernel().describe(value.raw()), name_of(type)));
    return Variable(typed(value, type));
  }

  /// Floats are computed in the lanes, even where all of those have the same operands.
  void give(const Variable& result, const Value& value) const {
    assign(result, result.raw().per_lane() || read_lanes_ ? value : uniform(value));
  }

  /// `.RELATION.TYPE a, b`, or a mask.
  Value condition() {
    if (!has_suffix()) return source(Type::mask);
    constexpr std::array<std::string_view, 6> relations{"eq", "ne", "lt", "le", "gt", "ge"};
    const u32 relation = choice_of(suffix(), relations, "a relation");
    const Type compared = type();
    const Value left = element(compared);
    return builder::evaluate(static_cast<Operation>(static_cast<u8>(Operation::equal) + relation),
                             std::array{left, element(compared)});
  }

  void end() {
    if (has_suffix()) throw SyntaxError("this suffix means nothing here", suffixes_);
    reader.expect_end();
  }

  KernelScope& scope;
  KernelBuilder& k;
  Reader reader;

 private:
  /// One dword stands for a 64-bit integer by extension.
  static Value typed(const Value& value, Type type) {
    if (value.dwords() == 1 && is_integer(type) && bits_of(type) == 64)
      return value.as(is_signed(type) ? Type::i32 : Type::u32);
    return value.part(0, value.dwords()).as(type);
  }

  std::string_view suffixes_;
  u32 operands_ = 0;
  bool read_lanes_ = false;
};

template <Value (KernelBuilder::*Id)(u32)>
void id_by_axis(Statement& s) {
  constexpr std::array<std::string_view, 3> axes{"x", "y", "z"};
  Variable result = s.result(Type::u32);
  result = (s.k.*Id)(choice_of(s.next().name("an axis"), axes, "an axis"));
}

template <Value (KernelBuilder::*Id)()>
void id(Statement& s) {
  s.result(Type::u32) = (s.k.*Id)();
}

/// Calls `function` with the statement's sources, each widened to the statement's type.
template <u32 Count, class Function>
void arithmetic(Statement& s, const Function& function) {
  const Type type = s.type();
  const Variable result = s.result(type);
  std::array<Value, Count> sources;
  for (Value& source : sources) source = s.source(type).to(type);
  s.give(result, std::apply(function, sources));
}

template <Value (*Function)(const Value&)>
void unary(Statement& s) {
  arithmetic<1>(s, Function);
}

template <Value (*Function)(const Value&, const Value&)>
void binary(Statement& s) {
  arithmetic<2>(s, Function);
}

void multiply_add(Statement& s) { arithmetic<3>(s, fma); }

void copy(Statement& s) {
  if (s.has_suffix()) {
    arithmetic<1>(s, std::identity{});
    return;
  }
  const Variable result = s.result(Type::u32);
  const std::optional<f64> real = s.next().real();
  assign(result, real ? Value(static_cast<f32>(*real)).as(Type::u32) : s.source_here(Type::u32));
}

void convert(Statement& s) {
  const Type to = s.type();
  const Type from = s.type();
  const Variable result = s.result(to);
  const Value source = s.source(from);
  const u32 count = std::min(result.count(), source.count());
  s.give(result.slice(0, count), source.slice(0, count).to(to));
}

void pack_elements(Statement& s) {
  const Type type = s.type();
  const Variable result = Variable(s.named().value);
  std::vector<Value> elements;
  do elements.push_back(s.element(type));
  while (s.has_more());
  if (divide_up(elements.size() * bits_of(type), 32) > result.dwords())
    throw Error(fmt::format("{} is too small for {} of {}", s.scope.kernel().describe(result.raw()),
                            elements.size(), name_of(type)));
  elements[0] = s.scope.kernel().wrap(elements[0].raw());
  result.as(type, static_cast<u32>(elements.size())) = pack(elements);
}

void compare(Statement& s) {
  Variable result = s.result(Type::mask);
  result = s.condition();
}

void choose(Statement& s) {
  const Type type = s.type();
  Variable result = s.result(type);
  const Value condition = s.source(Type::mask);
  const Value yes = s.source(type).to(type);
  result = select(condition, yes, s.source(type).to(type));
}

void begin_loop(Statement& s) {
  s.k.begin_loop();
  s.scope.loops.emplace_back();
}

void begin_for(Statement& s) {
  const bool has_type = s.has_suffix();
  Type type = has_type ? s.type() : Type::u32;
  Variable counter = s.result(type);
  const Value first = s.element(type);
  counter = first;
  const Value end = s.element(type);
  const Value step = s.has_more() ? s.element(type) : Value(1).to(type);
  // Unsigned, a count from below 0 would never start, and one down past 0 would never end.
  const auto is_negative = [](const Value& value) {
    return value.raw().is_number() && sign_extend(value.raw().bits, 32) < 0;
  };
  if (!has_type && (is_negative(first) || is_negative(step))) type = Type::i32;
  s.k.begin_loop();
  s.scope.loops.emplace_back(CountedLoop{counter, step});
  s.k.break_if_reached(counter.as(type, counter.count()), end.as(type, 1), step);
}

template <bool Counted>
void end_loop(Statement& s) {
  auto& loops = s.scope.loops;
  if (loops.empty() || loops.back().has_value() != Counted)
    throw Error(Counted ? "end_for has no for to belong to" : "end_loop has no loop to belong to");
  if (Counted) Variable(loops.back()->counter) += loops.back()->step;
  s.k.end_loop();
  loops.pop_back();
}

/// The operands and options of a load or store, but for a load's result.
struct AccessText {
  std::vector<NamedValue> operands;
  i64 offset = 0;
  Portion portion;
  Value stride;
  bool column_major = false;

  explicit AccessText(Statement& s) {
    constexpr std::array<std::string_view, 3> options{"offset", "bytes", "stride"};
    while (s.has_more()) {
      Reader& reader = s.next();
      const std::string_view word = leading_word(reader.rest());
      if (const std::optional<std::string_view> option = reader.option()) {
        choice_of(*option, options, "an option");
        if (option == "offset") offset = reader.number("an offset", lowest_number, highest_number);
        if (option == "bytes") portion.bytes = reader.count("a number of bytes", 1);
        if (option == "stride") stride = s.source_here(Type::u32);
      } else if (word == "high" || word == "column_major") {
        (reader.name(word) == "high" ? portion.high : column_major) = true;
      } else {
        operands.push_back(
            s.at_value() ? s.named_here()
                         : NamedValue{reader.number("a number", lowest_number, highest_number)});
      }
    }
  }

  /// A number as the base is an LDS address, unless the access takes a pointer.
  Address address(MemoryKind kind) const {
    if (operands.empty() || operands.size() > 2)
      throw Error("an address is a base and perhaps a byte offset");
    Value base = operands[0].value;
    const bool by_pointer = kind == MemoryKind::global || kind == MemoryKind::scalar;
    if (base.storage() == Storage::literal && !by_pointer) {
      if (base.raw().bits > ~u32{0}) throw Error("an LDS address has 32 bits");
      base = base.to(Type::u32);
    }
    Value index = operands.size() == 2 ? operands[1].value : Value();
    if (index.raw().is_register() && index.dwords() == 2) index = index.as(Type::u64);
    return {base, index, offset};
  }

  MatrixAddress matrix(MemoryKind kind, const NamedValue& fragment) const {
    if (!fragment.shape || !stride.raw().present() || portion.bytes != 0 || portion.high)
      throw Error("a matrix is moved with stride=, as the whole of a .fragment");
    return {kind, address(kind), stride, column_major};
  }
  bool is_matrix() const { return stride.raw().present() || column_major; }
};

MemoryKind read_kind(Statement& s) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"scalar", "global", "local", "buffer", "buffer_to_local", "transposed", "tensor"});
  return static_cast<MemoryKind>(choice_of(s.suffix(), kinds, "a kind of memory"));
}

void load(Statement& s) {
  const MemoryKind kind = read_kind(s);
  if (kind == MemoryKind::tensor) {
    s.k.load_tensor(s.named().value);
    return;
  }
  const Type type = kind == MemoryKind::transposed ? s.type() : Type::u32;
  const NamedValue into = s.named();
  const AccessText access(s);
  if (access.is_matrix()) {
    const MatrixAddress from = access.matrix(kind, into);
    s.k.load_matrix(*into.shape, into.role, from, Variable(into.value));
    return;
  }
  if (kind == MemoryKind::buffer_to_local) {
    s.k.load_buffer_to_local(access.address(kind), into.value,
                             access.portion.bytes != 0 ? access.portion.bytes : 4);
    return;
  }
  s.k.load(kind, access.address(kind), Variable(into.value.as(type)), access.portion);
}

void store(Statement& s) {
  const MemoryKind kind = read_kind(s);
  if (kind == MemoryKind::tensor) {
    s.k.store_tensor(s.named().value);
    return;
  }
  AccessText access(s);
  if (access.operands.size() < 2)
    throw Error("a store takes a base, perhaps a byte offset, and the data");
  NamedValue data = access.operands.back();
  access.operands.pop_back();
  if (access.is_matrix()) {
    const MatrixAddress to = access.matrix(kind, data);
    if (data.role != MatrixRole::sums)
      throw Error("only a fragment of sums can be stored as a matrix");
    s.k.store_matrix(*data.shape, to, data.value);
    return;
  }
  if (data.value.storage() == Storage::literal && access.portion.bytes <= 4) {
    const i64 number = data.value.raw().number();
    if (number != static_cast<i32>(number) && number != static_cast<u32>(number))
      throw Error("a number of more than 32 bits is stored with bytes=8");
    data.value = data.value.part(0);
  }
  s.k.store(kind, access.address(kind), data.value, access.portion);
}

void describe_buffer(Statement& s) {
  Variable result = s.result(Type::u32);
  const Value base = s.element(Type::pointer);
  Buffer buffer = s.k.buffer(base, s.element(Type::u64));
  if (s.has_more()) buffer = buffer.with_options(s.element(Type::u32));
  result = buffer.descriptor();
}

void describe_tensor(Statement& s) {
  Variable result = s.result(Type::u32);
  TensorTile tile{.global = s.element(Type::pointer), .local = s.element(Type::u32)};
  tile.element_bytes = s.next().count("an element's bytes");
  while (s.has_more())
    tile.dimensions.push_back({s.element(Type::u32), s.element(Type::u32),
                               tile.dimensions.empty() ? Value() : s.element(Type::u64)});
  result = s.k.tensor(tile);
}

void multiply_accumulate(Statement& s) {
  const std::array operands{s.named(), s.named(), s.named()};
  if (!operands[0].shape || operands[0].role != MatrixRole::sums)
    throw Error("mma adds to a .fragment of sums");
  for (u32 at = 1; at < operands.size(); ++at)
    if (operands[at].shape && (operands[at].shape != operands[0].shape ||
                               operands[at].role != static_cast<MatrixRole>(at - 1)))
      throw Error("mma takes the sums, a and b of one shape, in that order");
  s.k.multiply_accumulate(*operands[0].shape, Variable(operands[0].value), operands[1].value,
                          operands[2].value);
}

struct Pseudo {
  std::string_view stem;
  void (*emit)(Statement&);
  bool nests = false;  ///< It opens, closes or leaves a branch or a loop.
};

constexpr auto pseudo_instructions = std::to_array<Pseudo>({
    {"local_id", id_by_axis<&KernelBuilder::local_id>},
    {"group_id", id_by_axis<&KernelBuilder::group_id>},
    {"global_id", id_by_axis<&KernelBuilder::global_id>},
    {"group_size", id_by_axis<&KernelBuilder::group_size>},
    {"group_count", id_by_axis<&KernelBuilder::group_count>},
    {"lane_id", id<&KernelBuilder::lane_id>},
    {"wave_id", id<&KernelBuilder::wave_id>},
    {"load", load},
    {"store", store},
    {"buffer", describe_buffer},
    {"tensor", describe_tensor},
    {"barrier", [](Statement& s) { s.k.barrier(); }},
    {"s_barrier", [](Statement& s) { s.k.barrier(); }},
    {"mma", multiply_accumulate},
    {"copy", copy},
    {"pack", pack_elements},
    {"convert", convert},
    {"add", binary<&rasm::operator+ >},
    {"sub", binary<&rasm::operator- >},
    {"mul", binary<&rasm::operator*>},
    {"div", binary<&rasm::operator/ >},
    {"rem", binary<&rasm::operator% >},
    {"and", binary<&rasm::operator&>},
    {"or", binary<&rasm::operator| >},
    {"xor", binary<&rasm::operator^ >},
    {"shl", binary<&rasm::operator<< >},
    {"shr", binary<&rasm::operator>> >},
    {"min", binary<min>},
    {"max", binary<max>},
    {"mul_hi", binary<multiply_high>},
    {"fma", multiply_add},
    {"neg", unary<&rasm::operator- >},
    {"not", unary<&rasm::operator~ >},
    {"abs", unary<abs>},
    {"rcp", unary<reciprocal>},
    {"sqrt", unary<sqrt>},
    {"uniform", unary<uniform>},
    {"cmp", compare},
    {"select", choose},
    {"if", [](Statement& s) { s.k.begin_if(s.condition()); }, true},
    {"else", [](Statement& s) { s.k.begin_else(); }, true},
    {"end_if", [](Statement& s) { s.k.end_if(); }, true},
    {"loop", begin_loop, true},
    {"break", [](Statement& s) { s.k.break_if(s.has_more() ? s.condition() : Value(true)); }, true},
    {"end_loop", end_loop<false>, true},
    {"for", begin_for, true},
    {"end_for", end_loop<true>, true},
});

}  // namespace

bool emit_pseudo_instruction(KernelScope& scope, std::string_view& text) {
  const std::string_view mnemonic = leading_word(text);
  const std::string_view stem = mnemonic.substr(0, mnemonic.find('.'));
  const auto* pseudo = std::ranges::find(pseudo_instructions, stem, &Pseudo::stem);
  if (pseudo == pseudo_instructions.end()) {
    if (stem == mnemonic) return false;
    std::array<std::string_view, pseudo_instructions.size()> stems;
    std::ranges::transform(pseudo_instructions, stems.begin(), &Pseudo::stem);
    throw SyntaxError(
        fmt::format("unknown pseudo-instruction '{}'{}", stem, did_you_mean(stem, stems)), stem);
  }
  text.remove_prefix(mnemonic.size());
  Statement statement(scope, mnemonic.substr(stem.size()), text);
  if (pseudo->nests && scope.nesting_broken) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
    return true;
  }
  scope.nesting_broken |= pseudo->nests;
  pseudo->emit(statement);
  scope.nesting_broken &= !pseudo->nests;
  statement.end();
  return true;
}

}  // namespace rasm::assembler
