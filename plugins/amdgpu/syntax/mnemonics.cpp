#include "syntax/mnemonics.hpp"

#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"
#include "syntax/rules.hpp"
#include "syntax/scanner.hpp"

namespace rasm::amdgpu {
namespace {

constexpr std::string_view dual_prefix = "v_dual_";

/// Removes a suffix, and gives the forms that it stands for.
u32 take_suffix(std::string_view& name) {
  const auto take = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.remove_suffix(suffix.size());
    return found;
  };
  if (take("_e32")) return bit_of(Form::e32) | bit_of(Form::plain);
  if (take("_e64")) return bit_of(Form::e64);
  if (take("_sdwa")) return bit_of(Form::sdwa);
  if (!take("_dpp")) return 0;
  return take("_e64") ? bit_of(Form::e64_dpp) | bit_of(Form::e64_dpp8)
                      : bit_of(Form::dpp) | bit_of(Form::dpp8);
}

[[noreturn]] void fail_missing(const Dialect& dialect, std::string_view word, std::string_view name,
                               std::optional<Opcode> row) {
  const InstructionSet& set = dialect.set;
  const std::string_view target = dialect.target->name();
  if (const Symbol* advice = Symbols(*dialect.target, "advice").find(name))
    fail(word, "{} has no {}; {}", target, name, advice->text);
  if (row && set.has(*row)) fail(word, "{} spells {} as {}", target, name, set.spelling(*row));
  if (row && std::ranges::any_of(set.variants(*row), [](const Variant& variant) {
        return variant.has(Variant::wave32_only);
      }))
    fail(word, "{} needs wave32", word);

  const std::string nearest = did_you_mean(name, dialect.mnemonics.names());
  if (row) fail(word, "{} has no {}{}", target, name, nearest);
  fail(word, "unknown instruction '{}'{}", word, nearest);
}

/// Halves of a pair, upper case, other generations' spellings, and mistakes.
Mnemonic find_unusual(const Dialect& dialect, std::string_view word, Scope& scope) {
  std::array<char, 64> buffer{};
  if (word.size() > buffer.size()) fail(word, "unknown instruction");
  std::string_view name = to_lower(word, buffer);
  Mnemonic mnemonic{.forms = take_suffix(name), .dual = name.starts_with(dual_prefix)};
  if (mnemonic.dual) {
    name.remove_prefix(dual_prefix.size() - 2);
    buffer[dual_prefix.size() - 2] = 'v';
  }
  if (const Opcode* opcode = dialect.mnemonics.find(name)) {
    mnemonic.opcode = *opcode;
    return mnemonic;
  }

  const std::optional<Opcode> row = dialect.find_anywhere(name);
  if (row ? dialect.set.row(*row).has(Row::graphics) : name.starts_with("image_")) return {};
  if (!row || !dialect.set.has(*row) || !scope.takes_row_names())
    fail_missing(dialect, word, name, row);
  mnemonic.opcode = *row;
  return mnemonic;
}

}  // namespace

Mnemonic find_mnemonic(const Dialect& dialect, std::string_view word, Scope& scope) {
  std::string_view name = word;
  Mnemonic mnemonic{.forms = take_suffix(name)};
  if (const Opcode* opcode = dialect.mnemonics.find(name)) {
    mnemonic.opcode = *opcode;
  } else {
    mnemonic = find_unusual(dialect, word, scope);
  }
  if (mnemonic.opcode != no_opcode && dialect.set.row(mnemonic.opcode).has(Row::graphics))
    return {};
  return mnemonic;
}

}  // namespace rasm::amdgpu
