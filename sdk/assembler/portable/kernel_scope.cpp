#include "assembler/portable/kernel_scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "assembler/portable/reader.hpp"

namespace rasm::assembler {
namespace {

bool is_numeral(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

template <class Map>
std::string nearest_key(std::string_view word, const Map& map) {
  std::vector<std::string_view> names;
  names.reserve(map.size());
  for (const auto& entry : map) names.push_back(entry.first);
  return did_you_mean(word, names);
}

}  // namespace

KernelScope::KernelScope(Host& host, std::string name, const KernelOptions& options)
    : host_(&host), builder_(host.target(), std::move(name), options) {
  RegisterValue mask = kernel().exec();
  values_["exec"].value = kernel().wrap(mask);
  mask.index = sreg::vcc;
  values_["vcc"].value = kernel().wrap(mask);
}

void KernelScope::declare(std::string_view name, const NamedValue& named) {
  if (!values_.emplace(name, named).second)
    throw SyntaxError(fmt::format("%{} is declared already", name), name);
  host_->define(fmt::format("{}.dwords", name), named.value.dwords());
  if (!named.value.raw().is_register()) return;
  // A name is good for the rest of the kernel, and any register can be written.
  builder::VirtualRegister& value = kernel().edit().values()[named.value.named(name).raw().index];
  value.kind = builder::VirtualRegister::Kind::variable;
  value.region = 0;
}

void KernelScope::declare_shape(std::string_view name, const MatrixShape& shape) {
  if (!shapes_.emplace(name, shape).second)
    throw SyntaxError(fmt::format("shape '{}' is declared already", name), name);
}

const MatrixShape& KernelScope::shape(std::string_view name) const {
  if (const auto found = shapes_.find(name); found != shapes_.end()) return found->second;
  throw SyntaxError(fmt::format("there is no .shape '{}'{}", name, nearest_key(name, shapes_)),
                    name);
}

NamedValue KernelScope::read_value(std::string_view& text) {
  const std::string_view name = leading_word(text.substr(1));
  const auto found = values_.find(name);
  if (found == values_.end()) {
    const std::string advice = nearest_key(name, values_);
    throw SyntaxError(fmt::format("%{} is not declared{}", name,
                                  advice.empty() ? "; use .vreg, .sreg or .arg" : advice),
                      text.substr(0, name.size() + 1));
  }
  text.remove_prefix(name.size() + 1);
  if (!text.starts_with('[')) return found->second;
  return {kernel().wrap(builder::read_view(text, found->second.value.raw(), name, *this))};
}

Label KernelScope::label(const std::string& key, std::string_view name) {
  const auto [entry, is_new] = labels_.try_emplace(key);
  if (is_new) entry->second = builder_.label(name);
  return entry->second;
}

void KernelScope::place_label(std::string_view name) {
  std::string key(name);
  if (is_numeral(name)) key += fmt::format(" {}", placings_[key]++);
  builder_.place(label(key, name));
}

Label KernelScope::read_label(std::string_view& text) {
  const std::string_view word = leading_word(text);
  if (word.empty()) throw SyntaxError("expected a label", text.substr(0, 1));
  text.remove_prefix(word.size());
  const std::string_view number = word.substr(0, word.size() - 1);
  if (!is_numeral(number) || (word.back() != 'b' && word.back() != 'f'))
    return label(std::string(word), word);
  const i64 placing = i64{placings_[std::string(number)]} - (word.back() == 'b' ? 1 : 0);
  return label(fmt::format("{} {}", number, placing), word);
}

void KernelScope::emit(std::string_view& text) {
  const std::string_view mnemonic = leading_word(text);
  in_branch_ = mnemonic.find("branch") != std::string_view::npos;
  Instruction instruction;
  const Reading reading = builder_.target().codec().parse(text, *this, instruction);
  if (reading != Reading::instruction)
    throw SyntaxError("a .kernel takes compute instructions only", mnemonic);
  in_branch_ = false;
  builder_.emit(instruction);
}

std::optional<i64> KernelScope::constant(std::string_view name) {
  return in_branch_ ? std::nullopt : host_->scope().constant(name);
}

bool KernelScope::defines(std::string_view name) { return host_->scope().defines(name); }

Evaluated KernelScope::expression(std::string_view& text, bool stop_at_bar) {
  if (std::exchange(in_branch_, false)) return {false, read_label(text).index};
  const std::string_view start = text;
  const Evaluated result = host_->scope().expression(text, stop_at_bar);
  if (result.known) return result;
  const std::string_view written = start.substr(0, start.size() - text.size());
  throw SyntaxError(values_.contains(written)
                        ? fmt::format("a value is written with '%', as in %{}", written)
                        : fmt::format("'{}' has no value here; in a .kernel an expression is "
                                      "evaluated where it is written",
                                      written),
                    written);
}

Operand KernelScope::named_value(std::string_view& text) {
  return kernel().operand(read_value(text).value.raw());
}

void KernelScope::warn(const std::string& message, std::string_view where) {
  host_->scope().warn(message, where);
}

}  // namespace rasm::assembler
