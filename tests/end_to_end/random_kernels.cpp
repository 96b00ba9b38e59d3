// A kernel is a few phases with barriers between them. A phase reads the LDS that the one before
// wrote, so the host gets the same result by running each phase for one work-item after another.
#include "random_kernels.hpp"

#include <fmt/format.h>

#include <random>
#include <span>

namespace rasm::testing {
namespace {

constexpr std::string_view prelude = R"(
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef __int128 i128; typedef _Float16 f16; typedef __bf16 bf16; typedef float f32; typedef double f64;
#define PAIR(T) T __attribute__((ext_vector_type(2)))
#ifdef __AMDGCN__
#define LOCAL __attribute__((address_space(3)))
#define GLOBAL __attribute__((address_space(1)))
#define SHARED static LOCAL __attribute__((loader_uninitialized))
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define EACH_GROUP for (u32 group = __builtin_amdgcn_workgroup_id_x(), once = 1; once; once = 0)
#define STATES State state
#define EACH_ITEM(call) { u32 id = __builtin_amdgcn_workitem_id_x(); State* s = &state; call; \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); }
#else
#define LOCAL
#define GLOBAL
#define SHARED static
#define KERNEL void
#define EACH_GROUP for (u32 group = 0; group < GROUPS; ++group)
#define STATES State states[BLOCK]
#define EACH_ITEM(call) for (u32 id = 0; id < BLOCK; ++id) { State* s = &states[id]; call; }
#endif
typedef struct { u64 words[2][BLOCK]; u16 shorts[2][BLOCK]; u8 bytes[2][BLOCK]; u32 sums[4]; } Shared;
static u64 bits_of(f64 x) { return x != x ? 1 : __builtin_bit_cast(u64, x); }
static f32 f32_from(u32 x) { return __builtin_bit_cast(f32, (x & 0x7f800000) == 0x7f800000 ? x & 0xff800000 : x); }
static const u32 table[8] = {3, 1, 4, 0x80000001, 5, 9, 0xffffffff, 6};
__attribute__((noinline)) static u32 descend(u32 depth, u32 x) {
  volatile u32 kept = x * 2654435761u;
  return depth == 0 ? x : descend(depth - 1, x + depth) ^ kept;
}
__attribute__((noinline)) static u64 follow(const u64* anywhere) { return *anywhere; }
)";

struct Type {
  std::string_view name;
  u32 bits;
  bool is_float = false;
};

constexpr std::array<Type, 13> types{{{"i8", 8},
                                      {"u8", 8},
                                      {"i16", 16},
                                      {"u16", 16},
                                      {"i32", 32},
                                      {"u32", 32},
                                      {"i64", 64},
                                      {"u64", 64},
                                      {"i128", 128},
                                      {"f16", 16, true},
                                      {"bf16", 16, true},
                                      {"f32", 32, true},
                                      {"f64", 64, true}}};
constexpr const Type& word = types[5];
constexpr const Type& wide = types[7];
constexpr u32 copies = 2;  // Variables of each type.
constexpr u32 phases = 3;
constexpr u32 functions = 2;

class Generator {
 public:
  explicit Generator(u32 seed) : seed_(seed), random_(seed) {}

  std::string kernel() {
    std::string text;
    for (u32 index = 0; index < functions; ++index) text += function(index);
    std::string calls;
    for (phase_ = 0; phase_ < phases; ++phase_) {
      text += fmt::format(
          "static void phase_{0}_{1}(State* s, u32 id, u32 group, LOCAL Shared* lds, "
          "GLOBAL u64* out, GLOBAL const u64* in) {{\n{2}lds->words[{3}][id] = {4};\n"
          "lds->shorts[{3}][id] = s->u16_0; lds->bytes[{3}][id] = s->u8_1;\n}}\n",
          seed_, phase_, statements(4, 2), (phase_ + 1) % 2, expression(wide, 1));
      calls += fmt::format("EACH_ITEM(phase_{}_{}(s, id, group, &lds, out, in))\n", seed_, phase_);
    }
    return text + fmt::format(
                      "KERNEL kernel_{}(GLOBAL u64* out, GLOBAL const u64* in) {{\n"
                      "SHARED Shared lds; STATES;\nEACH_GROUP {{\nEACH_ITEM(begin(s, id, group, "
                      "&lds, in))\n"
                      "{}EACH_ITEM(end(s, id, group, &lds, out))\n}}\n}}\n",
                      seed_, calls);
  }

 private:
  u32 below(u32 limit) { return random_() % limit; }
  std::string_view one_of(std::initializer_list<std::string_view> choices) {
    return choices.begin()[below(choices.size())];
  }
  const Type& any_type() { return types.at(below(types.size())); }

  /// Fills each `$` with an operand of the type, in order, and each `@` with the type's name.
  std::string fill(std::string_view pattern, const Type& type, u32 depth) {
    std::string text;
    for (const char c : pattern) {
      if (c == '$') {
        text += expression(type, depth);
      } else if (c == '@') {
        text += type.name;
      } else if (c == '#') {
        text += std::to_string(type.bits - 1);
      } else {
        text += c;
      }
    }
    return text;
  }

  std::string variable(const Type& type) {
    return fmt::format("s->{}_{}", type.name, below(copies));
  }

  std::string leaf(const Type& type) {
    if (below(4) != 0) return variable(type);
    if (type.is_float)
      return std::string(one_of({"0.5", "-4.0", "1.0", "0.1", "-0.0", "231.0", "1e-5", "60000.0"}));
    if (below(2) == 0) return std::to_string(random_() >> below(32)) + 'u';
    return std::string(one_of({"0", "1", "-1", "7", "64", "231", "255", "0xffff", "id", "group"}));
  }

  std::string_view integer_pattern(const Type& type) {
    if (type.bits > 64) return one_of({"$ + $", "$ - $", "$ * $", "$ ^ $", "$ >> ($ & #)"});
    return one_of({"$ + $", "$ - $", "$ * $", "$ & $", "$ | $", "$ ^ $", "~$", "-$", "$ & ~$",
                   "$ * $ + $", "$ + $ + $", "$ >> ($ & #)", "(u64)$ << ($ & #)", "$ >> 3 & 31",
                   "$ / ($ & 0x7f7f7f7f7f | 1)", "$ % ($ & 0x7f7f7f7f7f | 1)", "$ / 7", "$ % 10",
                   // With a 64-bit product, LLVM 22 can drop one of these masks.
                   "(u32)($ & 0xffffff) * (u32)($ & 0xffffff)", "(i64)(i32)$ * (i32)$ >> 32",
                   "__builtin_elementwise_min($, $)", "__builtin_elementwise_max($, $)",
                   "__builtin_elementwise_add_sat($, $)", "__builtin_elementwise_sub_sat($, $)",
                   "__builtin_popcountl($)", "__builtin_clz($ | 1)",
                   "__builtin_ctzl($ | 1ul << 63)", "__builtin_bswap32($)",
                   "__builtin_bitreverse32($)", "__builtin_rotateleft32($, $)", "table[$ & 7]",
                   "s->array[$ & 7]"});
  }

  std::string_view float_pattern(const Type& type) {
    if (type.bits >= 32 && below(4) == 0) {
      return one_of({"__builtin_elementwise_fma($, $, $)", "__builtin_elementwise_sqrt($)",
                     "__builtin_elementwise_floor($)", "__builtin_elementwise_roundeven($)",
                     "__builtin_elementwise_ceil($)", "__builtin_elementwise_trunc($)"});
    }
    // Adding zero settles which of two zeros is the smaller.
    return one_of({"$ + $", "$ - $", "$ * $", "$ / $", "-$", "$ + $ * (@)2",
                   "__builtin_elementwise_abs($)", "__builtin_elementwise_min($, $) + (@)0",
                   "__builtin_elementwise_max($, $) + (@)0"});
  }

  std::string conversion(const Type& to, u32 depth) {
    const Type& from = any_type();
    std::string value = expression(from, depth);
    if (from.bits > 64 || to.bits > 64)
      return from.is_float ? "bits_of(" + value + ")" : "(i32)" + value;
    // Compilers do not promise one rounding for these, so they go by way of f32.
    if (to.is_float && to.bits == 16 && (from.bits > 16 || from.is_float)) return "(f32)" + value;
    if (to.is_float && !from.is_float && below(4) == 0) return "f32_from(" + value + ")";
    if (to.is_float || !from.is_float) return value;
    if (below(2) == 0) return "bits_of(" + value + ")";
    const u32 bits = below(2) == 0 ? 32 : 64;
    return fmt::format("({{ {} x = {}; x > -2e9 && x < 2e9 ? (i{})x : 0; }})",
                       from.bits == 64 ? "f64" : "f32", value, bits);
  }

  std::string from_memory(u32 depth) {
    const std::string at = expression(word, depth);
    if (in_function_) return fmt::format("descend({} % 4, 7)", at);
    const std::string cell = fmt::format("[{}][{} % BLOCK]", phase_ % 2, at);
    switch (below(8)) {
      case 0:
        return "lds->words" + cell;
      case 1:
        return "lds->shorts" + cell;
      case 2:
        return "(i8)lds->bytes" + cell;
      case 3:
        return "follow((const u64*)&lds->words" + cell + ")";
      case 4:
        return fmt::format("follow({} & 1 ? &s->u64_0 : (const u64*)&in[id % INPUTS])", at);
      case 5:
        return fmt::format("((GLOBAL const i16*)in)[{} % INPUTS]", at);
      default:
        return fmt::format("in[{} % INPUTS]", at);
    }
  }

  std::string condition(u32 depth) {
    const std::string pattern = fmt::format("$ {} $", one_of({"<", "<=", ">", ">=", "==", "!="}));
    std::string first = fill(pattern, any_type(), depth);
    if (below(4) != 0) return first;
    const std::string_view join = one_of({"&&", "||"});
    return fmt::format("({} {} {})", first, join, condition(0));
  }

  std::string expression(const Type& type, u32 depth) {
    std::string text;
    const u32 choice = below(16);
    if (depth == 0) {
      text = leaf(type);
    } else if (choice < 3) {
      text = conversion(type, depth - 1);
    } else if (choice < 5) {
      text = condition(depth - 1);
      text += fill(" ? $ : $", type, depth - 1);
    } else if (choice < 7 && !type.is_float) {
      text = from_memory(depth - 1);
    } else {
      text = fill(type.is_float ? float_pattern(type) : integer_pattern(type), type, depth - 1);
    }
    return fmt::format("(({})({}))", type.name, text);
  }

  std::string packed_statement() {
    const Type& type = types.at(std::array{2, 3, 9, 11}.at(below(4)));
    const std::string pattern = fmt::format(
        "{{ typedef PAIR(@) P; P p = (P){{$, $}} {} (P){{$, $}}; s->@_0 = p.y; s->@_1 = p.x; }}\n",
        one_of({"+", "-", "*"}));
    return fill(pattern, type, 1);
  }

  /// Each location takes one kind of update, so that the order does not matter.
  std::string atomic_statement() {
    constexpr std::array<std::string_view, 4> kinds{"add", "xor", "max", "or"};
    const u32 kind = below(kinds.size());
    const std::array places{fmt::format("&lds->sums[{}]", kind), fmt::format("&out[{}]", kind),
                            fmt::format("(GLOBAL u32*)&out[{}]", 4 + kind)};
    const std::string& place = places.at(below(places.size()));
    return fmt::format("__atomic_fetch_{}({}, {}, __ATOMIC_RELAXED);\n", kinds.at(kind), place,
                       expression(wide, 1));
  }

  std::string control_statement(u32 nesting) {
    const std::string test = condition(1);
    const std::string number = expression(word, 1);
    const std::string first = statements(2, nesting - 1);
    const std::string second = statements(1, nesting - 1);
    switch (below(4)) {
      case 0:
        return fmt::format("for (u32 i = {} % 5; i > 0; --i) {{\n{}if ({}) {};\n{}}}\n", number,
                           first, test, one_of({"break", "continue"}), second);
      case 1:
        return fmt::format(
            "switch ({} % 5) {{\ncase 0: {}case 1: case 4: {}break;\ncase 2: s->u32_0++;\n}}\n",
            number, first, second);
      default:
        return fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", test, first, second);
    }
  }

  std::string statement(u32 nesting) {
    const u32 choice = below(16);
    if (choice < 4 && nesting > 0) return control_statement(nesting);
    if (choice == 4) return packed_statement();
    if (choice == 5) return fill("{ u32 at = $; s->array[at & 7] = $; }\n", word, 1);
    if (choice == 6 && !in_function_) return atomic_statement();
    if (choice == 7 && !in_function_) {
      return fmt::format(
          "{{ State t = *s; ({1} ? function_{0}_0 : function_{0}_1)(&t, id, group); *s = t; }}\n",
          seed_, condition(0));
    }
    const Type& type = any_type();
    const std::string target = variable(type);
    return fmt::format("{} = {};\n", target, expression(type, 3));
  }

  std::string statements(u32 count, u32 nesting) {
    std::string text;
    for (u32 i = 0; i < count; ++i) text += statement(nesting);
    return text;
  }

  std::string function(u32 index) {
    in_function_ = true;
    const std::string body = statements(2, 1);
    in_function_ = false;
    return fmt::format(
        "__attribute__((noinline)) static void function_{}_{}(State* s, u32 id, u32 group) "
        "{{\n{}}}\n",
        seed_, index, body);
  }

  u32 seed_;
  std::mt19937 random_;
  u32 phase_ = 0;
  bool in_function_ = false;
};

/// The state's type, and the functions that fill it at the start and write it out at the end.
std::string state_source() {
  std::string members;
  std::string begin;
  std::string end;
  u32 index = 0;
  for (const Type& type : types) {
    for (u32 copy = 0; copy < copies; ++copy, ++index) {
      const std::string name = fmt::format("{}_{}", type.name, copy);
      // The second of each is the same for a whole workgroup, which gives the scalar unit work.
      const std::string input =
          fmt::format("in[({} + {}) % INPUTS]", copy == 0 ? "id" : "group", index);
      members += fmt::format("{} {}; ", type.name, name);
      begin +=
          fmt::format(fmt::runtime(type.is_float ? "s->{} = (i16){} / 64.0f;\n" : "s->{} = {};\n"),
                      name, input);
      const std::string_view folded =
          type.bits > 64 ? "mine[{0}] = s->{1} ^ s->{1} >> 64;\n" : "mine[{0}] = s->{1};\n";
      end += fmt::format(fmt::runtime(type.is_float ? "mine[{}] = bits_of(s->{});\n" : folded),
                         index, name);
    }
  }
  return fmt::format(R"(
typedef struct {{ {0} u32 array[8]; }} State;
static void begin(State* s, u32 id, u32 group, LOCAL Shared* lds, GLOBAL const u64* in) {{
{1}for (u32 i = 0; i < 8; ++i) s->array[i] = in[i] + id;
lds->words[0][id] = s->u64_0; lds->shorts[0][id] = s->u16_0; lds->bytes[0][id] = s->u8_0;
if (id < 4) lds->sums[id] = 0;
}}
static void end(State* s, u32 id, u32 group, LOCAL Shared* lds, GLOBAL u64* out) {{
GLOBAL u64* mine = out + COUNTERS + (group * BLOCK + id) * RESULTS;
{2}for (u32 i = 0; i < 4; ++i) mine[{3} + i] = (u64)s->array[i] << 32 | s->array[4 + i];
mine[{3} + 4] = lds->sums[id % 4];
mine[{3} + 5] = lds->words[{4}][id];
}}
)",
                     members, begin, end, index, phases % 2);
}

}  // namespace

std::string RandomKernels::source(u32 first_seed, u32 count) {
  static_assert(types.size() * copies + 6 == results);
  std::string text = fmt::format(
      "enum {{ BLOCK = {}, GROUPS = {}, INPUTS = {}, COUNTERS = {}, RESULTS = {} }};\n{}{}", block,
      groups, inputs, counters, results, prelude, state_source());
  for (u32 seed = first_seed; seed < first_seed + count; ++seed) text += Generator(seed).kernel();
  return text;
}

}  // namespace rasm::testing
