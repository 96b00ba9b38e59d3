// What is fuzzed. Each subject makes its own seeds, and tries any bytes at all.
#pragma once

#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include "rasm/core/target.hpp"

namespace rasm::fuzz {

using Random = std::mt19937_64;

struct Subject {
  std::string_view name;
  std::string (*make_seed)(Random& random);
  /// Gives a summary of the result. An `Error` is a refusal; any other exception is a defect.
  std::string (*take)(std::string_view input);

  std::string seed(u32 number) const;
  /// The summary, or "refused: " and the message.
  std::string outcome(std::string_view input) const;
};

extern const Subject operands;
extern const Subject decoder;
extern const Subject code_objects;
extern const Subject arrays;
extern const Subject launch_files;
extern const Subject machine_code;

inline constexpr std::array subjects{&operands, &decoder,      &code_objects,
                                     &arrays,   &launch_files, &machine_code};

/// Throws `Error`.
const Subject& subject_named(std::string_view name);

/// One of the ten targets, with its wave size and its spelling of 16-bit registers.
const Target& target_from(u8 choice);

/// Takes a value off the front of the input. Bytes that are missing are zero.
template <class T>
T take_front(std::string_view& input) {
  T value{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class List>
auto one_of(const List& list, Random& random) {
  return std::data(list)[random() % std::size(list)];
}

}  // namespace rasm::fuzz
