// Finds what is wrong with a code object's kernels without running them.
#pragma once

#include <functional>
#include <optional>

#include "rasm/analysis/findings.hpp"

namespace rasm {

struct CheckOptions {
  std::string name;                ///< Stands for the file in messages.
  std::string kernel;              ///< Only this one; empty for all the code.
  bool strict = false;             ///< Also report the precautions that compilers take.
  bool strong_waits = false;       ///< Also warn of waits that are stronger than needed.
  std::optional<u32> dynamic_lds;  ///< What launches add to a kernel's LDS, if that is known.
  Waivers waivers;
};

/// The checks `waits`, `hazards`, `registers`, `lds`, `metadata`, `layout` and `strong-waits`.
/// Findings come in the order of the code, once for each check and place.
std::vector<Finding> check(const CodeObject& code, const CheckOptions& options = {});

struct FixedSource {
  std::string text;
  std::vector<Finding> remaining;  ///< At lines of `text`.
};

/// Puts the missing waits and no-ops into `source`, which `assemble` names `options.name`.
FixedSource fix(std::string source, const std::function<CodeObject(std::string_view)>& assemble,
                const CheckOptions& options);

}  // namespace rasm
