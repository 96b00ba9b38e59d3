// Branches and loops. A `boolean` condition is a scalar branch; a `mask` narrows EXEC, and the code
// is skipped only when no lane is left.
//
// Lanes that break out of a loop are cleared from EXEC and from the masks that each `if` between
// there and the loop will restore. They come back when the loop ends.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "builder/kernel_draft.hpp"

namespace rasm::builder {
namespace {

Operation opposite(Operation comparison) {
  using enum Operation;
  constexpr std::array opposites{not_equal, equal, greater_equal, greater, less_equal, less};
  return opposites[static_cast<u8>(comparison) - static_cast<u8>(equal)];
}

}  // namespace

RegisterValue KernelDraft::exec() const {
  return RegisterValue::in_register(Storage::scalar, sreg::exec, Type::mask,
                                    target().wave_size() / 32);
}

RegisterValue KernelDraft::as_mask(const RegisterValue& condition) {
  if (condition.type == Type::mask) return condition;
  const RegisterValue none = RegisterValue::literal(0).as(Type::mask, exec().count);
  if (condition.is_number()) return copy_to(Storage::scalar, condition.bits != 0 ? exec() : none);
  return compute(Operation::select, Storage::scalar, Type::mask, none.count,
                 std::array{condition, exec(), none});
}

/// Inactive lanes keep their bits, as they would in a vector register.
void KernelDraft::assign_mask(const RegisterValue& to, const RegisterValue& condition) {
  const RegisterValue from = as_mask(condition);
  if (regions_.empty() || to.placed) {
    copy(to, from);
    return;
  }
  const auto combine = [&](Operation operation, const RegisterValue& a, const RegisterValue& b) {
    return compute(operation, Storage::scalar, Type::mask, to.count, std::array{a, b});
  };
  const RegisterValue kept = combine(Operation::and_not, to, exec());
  copy(to, combine(Operation::bit_or, kept, combine(Operation::bit_and, from, exec())));
}

void KernelDraft::jump_on(const RegisterValue& condition, bool when, u32 label) {
  Origin test{Operation::not_equal, condition, RegisterValue::literal(0)};
  if (const Origin* found = origin(condition); found != nullptr && is_comparison(found->operation))
    test = *found;
  edit().group(Group::control, [&] {
    if (!condition.is_number()) {
      lowering().jump_if(program_, when ? test.operation : opposite(test.operation), test.left,
                         test.right, label);
    } else if ((condition.bits != 0) == when) {
      lowering().jump(program_, label);
    }
  });
}

void KernelDraft::change_lanes(Operation operation, const RegisterValue& mask,
                               const RegisterValue& by) {
  program_.group(Group::control,
                 [&] { lowering().compute(program_, operation, mask, std::array{mask, by}); });
}

void KernelDraft::skip_if_no_lanes() {
  const auto region = std::ranges::find_if(std::views::reverse(regions_), &Region::divergent);
  program_.group(Group::control, [&] { lowering().jump_if_no_lanes(program_, region->next); });
}

Region& KernelDraft::innermost(bool is_loop, std::string_view what) {
  edit();
  if (std::ranges::count(regions_, is_loop, &Region::is_loop) == 0)
    throw Error(fmt::format("{} has no {} to belong to", what, is_loop ? "loop" : "if"));
  if (regions_.back().is_loop != is_loop)
    throw Error(fmt::format("the inner {} must end first", is_loop ? "if" : "loop"));
  return regions_.back();
}

void KernelDraft::begin_if(const RegisterValue& condition) {
  if (!is_condition(condition.type))
    throw Error(
        fmt::format("{} is not a condition; compare it with something", describe(condition)));
  Region region{.divergent = condition.type == Type::mask, .next = edit().new_label()};
  if (region.divergent) {
    region.lanes_after = new_value(Storage::scalar, Type::mask, exec().count);
    program_.set_name(region.lanes_after, "outer_lanes");
    program_.group(Group::control, [&] {
      lowering().compute(program_, Operation::narrow_lanes, region.lanes_after,
                         std::array{condition});
    });
    region.else_lanes = compute(Operation::bit_xor, Storage::scalar, Type::mask, exec().count,
                                std::array{region.lanes_after, exec()});
  } else {
    jump_on(condition, false, region.next);
  }
  region.first_step = static_cast<u32>(program_.steps().size());
  region.outer = program_.open_region();
  regions_.push_back(region);
  if (region.divergent) skip_if_no_lanes();
}

void KernelDraft::begin_else() {
  Region& region = innermost(false, "else");
  if (std::exchange(region.in_else, true)) throw Error("this if has an else already");
  const u32 else_label = std::exchange(region.next, program_.new_label());
  if (!region.divergent)
    program_.group(Group::control, [&] { lowering().jump(program_, region.next); });
  program_.close_region(region.outer);
  program_.open_region();
  program_.place(else_label);
  if (!region.divergent) return;
  copy(exec(), region.else_lanes);
  skip_if_no_lanes();
}

void KernelDraft::close_region() {
  const Region region = regions_.back();
  regions_.pop_back();
  program_.close_region(region.outer);
  program_.place(region.next);
  if (!region.divergent) return;
  program_.mark_divergent(region.first_step);
  copy(exec(), region.lanes_after);
  if (region.has_break) skip_if_no_lanes();
}

void KernelDraft::end_if() {
  innermost(false, "end_if");
  close_region();
}

void KernelDraft::begin_loop() {
  Region loop{.is_loop = true, .start = edit().new_label(), .next = program_.new_label()};
  loop.lanes_after = copy_to(Storage::scalar, exec());
  program_.set_name(loop.lanes_after, "outer_lanes");
  loop.first_step = static_cast<u32>(program_.steps().size());
  loop.outer = program_.open_region();
  program_.place(loop.start);
  regions_.push_back(loop);
}

void KernelDraft::break_if(const RegisterValue& condition) {
  edit();
  if (!is_condition(condition.type))
    throw Error(
        fmt::format("{} is not a condition; compare it with something", describe(condition)));
  const auto loop = std::ranges::find_if(std::views::reverse(regions_), &Region::is_loop);
  if (loop == regions_.rend()) throw Error("break has no loop to belong to");
  const std::span<Region> branches(loop.base(), regions_.end());
  const bool nested = std::ranges::any_of(branches, &Region::divergent);
  if (!nested && condition.type == Type::boolean) {
    jump_on(condition, true, loop->next);
    return;
  }

  loop->divergent = true;
  RegisterValue leaving = as_mask(condition);
  if (nested)
    leaving = compute(Operation::bit_and, Storage::scalar, Type::mask, leaving.count,
                      std::array{leaving, exec()});
  for (Region& branch : branches) {
    if (branch.divergent) change_lanes(Operation::and_not, branch.lanes_after, leaving);
    branch.has_break = true;
  }
  change_lanes(Operation::and_not, exec(), leaving);
  skip_if_no_lanes();
}

void KernelDraft::end_loop() {
  const u32 start = innermost(true, "end_loop").start;
  program_.group(Group::control, [&] { lowering().jump(program_, start); });
  close_region();
}

}  // namespace rasm::builder
