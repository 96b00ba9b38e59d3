// The names inside a `.kernel`: its values, matrix shapes and labels, over the file's symbols.
#pragma once

#include <map>

#include "assembler/extension.hpp"
#include "builder/kernel_draft.hpp"

namespace rasm::assembler {

struct NamedValue {
  Value value;
  std::optional<MatrixShape> shape{};  ///< If it is a fragment.
  MatrixRole role = MatrixRole::sums;
};

/// An open `for`.
struct CountedLoop {
  Value counter;
  Value step;
};

class KernelScope final : public Scope {
 public:
  KernelScope(Host& host, std::string name, const KernelOptions& options);

  KernelBuilder& builder() { return builder_; }
  builder::KernelDraft& kernel() { return builder::KernelDraft::of(builder_); }

  /// `name` views the source, for errors.
  void declare(std::string_view name, const NamedValue& named);
  void declare_shape(std::string_view name, const MatrixShape& shape);
  const MatrixShape& shape(std::string_view name) const;
  /// Reads `%name` with any view. A view is no fragment.
  NamedValue read_value(std::string_view& text);

  void place_label(std::string_view name);
  /// Parses one of the target's own instructions, and emits it.
  void emit(std::string_view& text);

  std::vector<std::optional<CountedLoop>> loops;  ///< Those that are open.
  /// A statement of control flow has failed, so that later ones would only echo it.
  bool nesting_broken = false;

  std::optional<i64> constant(std::string_view name) override;
  bool defines(std::string_view name) override;
  Evaluated expression(std::string_view& text, bool stop_at_bar) override;
  Operand named_value(std::string_view& text) override;
  bool takes_row_names() override { return true; }
  void warn(const std::string& message, std::string_view where) override;

 private:
  template <class T>
  using ByName = std::map<std::string, T, std::less<>>;

  Label label(const std::string& key, std::string_view name);
  Label read_label(std::string_view& text);

  Host* host_;
  KernelBuilder builder_;
  ByName<NamedValue> values_;
  ByName<MatrixShape> shapes_;
  ByName<Label> labels_;
  ByName<u32> placings_;  ///< How often each numbered label has been placed.
  bool in_branch_ = false;
};

}  // namespace rasm::assembler
