// One seeded generator drives two machines: the builder, and plain host code for a single lane.

#include <algorithm>
#include <random>

#include "on_each_target.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

constexpr u32 work_items = 70;  // The last wave is a partial one.
constexpr u32 tuple_dwords = 6;

struct Pressure {
  u32 vectors;  ///< A multiple of `tuple_dwords`.
  u32 scalars;
  u32 accumulators;

  u32 total() const { return vectors + scalars + accumulators; }
  bool is_scalar(u32 variable) const { return variable - vectors < scalars; }
};

class Host {
 public:
  using Number = u32;

  Host(const Pressure& pressure, u32 id) : variables(pressure.total()), id_(id) {}

  u32 id() const { return id_; }
  u32 read(u32 variable) const { return variables[variable]; }
  void write(u32 variable, u32 value) {
    if (active_ && !left_) variables[variable] = value;
  }
  void move(u32 to, u32 from, u32 dwords) {
    const std::vector<u32> old(&variables[from], &variables[from] + dwords);
    for (u32 at = 0; at < dwords; ++at) write(to + at, old[at]);
  }
  static u32 choose(bool condition, u32 a, u32 b) { return condition ? a : b; }
  static u32 signed_minimum(u32 a, u32 b) { return std::min<i32>(a, b); }
  static u32 wide_sum(u32 a, u32 b, u32 c) { return ((u64{a} << 32 | b) + u64{c} * b) >> 29; }
  static u32 through_floats(u32 a, u32 b) {
    return std::bit_cast<u32>(static_cast<f32>(a) * 0.3F - static_cast<f32>(b));
  }
  static u32 native_xor_add(u32 a, u32 b, u32 c) { return (a ^ b) + c; }
  static u32 through_lds(u32 a) { return a; }

  void branch(bool condition, const auto& then, const auto& otherwise) {
    const bool outer = std::exchange(active_, active_ && condition);
    then();
    active_ = outer && !condition;
    otherwise();
    active_ = outer;
  }
  /// Runs the body at least once, if only to draw its random numbers.
  void repeat(u32 times, const auto& body) {
    const bool outer = left_;
    for (u32 trip = 0; trip < std::max(times, 1U); ++trip) {
      left_ |= trip >= times;
      body(trip);
    }
    left_ = outer;
  }
  void leave_if(bool condition) { left_ |= active_ && condition; }

  std::vector<u32> variables;

 private:
  u32 id_;
  bool active_ = true;
  bool left_ = false;
};

class Device {
 public:
  using Number = Value;

  Device(const Pressure& pressure, KernelBuilder& builder)
      : k_(builder), slot_(k_.lds("slots", 4 * work_items) + id() * 4) {
    for (u32 at = 0; at < pressure.vectors; at += tuple_dwords)
      tuples_.push_back(k_.vector(Type::u32, tuple_dwords));
    for (u32 at = 0; at < pressure.vectors; ++at)
      variables.push_back(tuples_[at / tuple_dwords][at % tuple_dwords]);
    for (u32 at = 0; at < pressure.scalars; ++at) variables.push_back(k_.scalar(Type::u32));
    for (u32 at = 0; at < pressure.accumulators; ++at)
      variables.push_back(k_.accumulator(Type::u32));
  }

  Value id() const { return k_.local_id(0); }
  Value read(u32 variable) const { return variables[variable]; }
  void write(u32 variable, const Value& value) { variables[variable] = value; }
  void move(u32 to, u32 from, u32 dwords) {
    tuples_[to / tuple_dwords].part(to % tuple_dwords, dwords) =
        tuples_[from / tuple_dwords].part(from % tuple_dwords, dwords);
  }
  static Value choose(const Value& condition, const Value& a, const Value& b) {
    return select(condition, a, b);
  }
  static Value signed_minimum(const Value& a, const Value& b) {
    return min(a.as(Type::i32), b.as(Type::i32)).as(Type::u32);
  }
  static Value wide_sum(const Value& a, const Value& b, const Value& c) {
    return ((pack({b, a}).as(Type::u64) + c.to(Type::u64) * b) >> 29).to(Type::u32);
  }
  static Value through_floats(const Value& a, const Value& b) {
    return (a.to(Type::f32) * 0.3F - b.to(Type::f32)).as(Type::u32);
  }
  Value native_xor_add(const Value& a, const Value& b, const Value& c) {
    const Variable result = k_.vector(Type::u32);
    k_.emit("v_xad_u32 %0, %1, %2, %3", {result, a, b, c});
    return result;
  }
  Value through_lds(const Value& a) {
    k_.store_local(slot_, a);
    return k_.load_local(slot_, 4);
  }

  void branch(const Value& condition, const auto& then, const auto& otherwise) {
    k_.when(condition, then, otherwise);
  }
  void repeat(const Value& times, const auto& body) { k_.for_range(0U, times, 1U, body); }
  void leave_if(const Value& condition) { k_.break_if(condition); }

  std::vector<Variable> variables;

 private:
  KernelBuilder& k_;
  Value slot_;
  std::vector<Variable> tuples_;
};

template <class Machine>
class Generator {
 public:
  using Number = Machine::Number;

  Generator(Machine& machine, const Pressure& pressure, u32 seed)
      : machine_(machine), pressure_(pressure), random_(seed + 1) {}

  void program(u32 statements) {
    for (u32 at = 0; at < pressure_.total(); ++at) {
      const u32 number = bits();
      machine_.write(
          at, pressure_.is_scalar(at) ? Number(number) : Number((machine_.id() + 1U) * number));
    }
    block(statements, 0, false);
  }

 private:
  u32 below(u32 bound) { return static_cast<u32>(random_() >> 4) % bound; }
  u32 bits() { return static_cast<u32>(random_() * 2654435761U); }

  /// A few variables take most of the traffic, so that lives end and begin all the time.
  u32 per_lane_variable() {
    if (below(2) == 0) return below(2 * tuple_dwords);
    const u32 at = below(pressure_.vectors + pressure_.accumulators);
    return at < pressure_.vectors ? at : at + pressure_.scalars;
  }

  Number operand(bool uniform) {
    const u32 kind = below(uniform ? 3 : 7);
    if (kind == 0) return below(2) == 0 ? below(66) : bits();
    if (kind <= 2) return machine_.read(pressure_.vectors + below(pressure_.scalars));
    if (kind == 3 && !results_.empty()) return results_[below(results_.size())];
    return machine_.read(per_lane_variable());
  }

  auto condition(bool uniform) {
    const Number a = operand(uniform);
    const Number b = operand(uniform);
    const u32 kind = below(3);
    if (kind == 0) return decltype(a < b)((a < b) ^ ((a & 4U) == 0U));
    return kind == 1 ? a >= b : (a & 3U) != (b & 3U);
  }

  Number expression(bool uniform) {
    const Number a = operand(uniform);
    const Number b = operand(uniform);
    const Number c = operand(uniform);
    switch (below(uniform ? 9 : 12)) {
      case 0:
        return a + b + 1U;
      case 1:
        return a * b - c;
      case 2:
        return (a & b) ^ ~c;
      case 3:
        return (a << (b & 31U)) | ((c ^ 1U) >> (b & 15U));
      case 4:
        return a / (b >> below(32) | 1U) + c;
      case 5:
        return Machine::choose(condition(uniform), a, b);
      case 6:
        return Machine::signed_minimum(a, b);
      case 7:
        return Machine::wide_sum(a, b, c);
      case 8:
        return a % (1 + below(1000)) - b;
      case 9:
        return Machine::through_floats(a, b);
      case 10:
        return machine_.native_xor_add(a, b, c);
      default:
        return machine_.through_lds(a);
    }
  }

  void block(u32 statements, u32 depth, bool in_loop) {
    const std::size_t outer_results = results_.size();
    for (u32 at = 0; at < statements; ++at) statement(depth, in_loop);
    results_.resize(outer_results);
  }

  void statement(u32 depth, bool in_loop) {
    const u32 kind = below(depth < 3 ? 16 : 13);
    if (kind == 0 && depth == 0) {
      const u32 variable = pressure_.vectors + below(pressure_.scalars);
      machine_.write(variable, expression(true));
    } else if (kind == 1 && results_.size() < 6) {
      results_.push_back(expression(false) + machine_.id());
    } else if (kind == 2 && in_loop) {
      machine_.leave_if(condition(below(3) == 0));
    } else if (kind <= 4) {
      const u32 dwords = 1 + below(tuple_dwords);
      const u32 to = below(3) * tuple_dwords + below(tuple_dwords + 1 - dwords);
      const u32 from = below(3) * tuple_dwords;
      machine_.move(to, from + below(tuple_dwords + 1 - dwords), dwords);
    } else if (kind <= 12) {
      const u32 variable = per_lane_variable();
      machine_.write(variable, kind == 5 ? operand(false) : expression(false));
    } else if (kind <= 14) {
      const auto inner = [&] { block(below(7), depth + 1, in_loop); };
      machine_.branch(condition(below(3) == 0), inner, inner);
    } else {
      const Number times = operand(below(2) == 0) % 4U;
      machine_.repeat(times, [&, start = random_](const Number& trip) {
        random_ = start;
        const u32 variable = per_lane_variable();
        machine_.write(variable, machine_.read(variable) + trip);
        block(below(7), depth + 1, true);
      });
    }
  }

  Machine& machine_;
  Pressure pressure_;
  std::minstd_rand random_;
  std::vector<Number> results_;
};

RASM_ON_EACH_TARGET(RandomPrograms);

TEST_P(RandomPrograms, GiveTheHostsResultsUnderRegisterPressure) {
  constexpr u32 statements = 120;
  const bool banked = target().has("vgpr_msb");
  for (u32 seed = 0; seed < (long_mode() ? 150 : 4); ++seed) {
    // Half of the kernels fill the files; the others have a low limit and keep little to the end.
    const bool full = seed % 2 == 0;
    const Pressure pressure =
        full ? Pressure{banked ? 900U : 228U, 60, target().has("agprs") ? 40U : 0U}
             : Pressure{18, 4, 0};
    const u32 kept_every = full ? 1 : 3;
    KernelBuilder k = kernel({.block = Dim3{work_items, 1, 1}, .max_vgprs = full ? 1024 : 44});
    Device device(pressure, k);
    const u32 stream = seed * 16 + target().processor().elf_machine * 4096;
    Generator(device, pressure, stream).program(statements);
    const Value out = k.pointer("out");
    const Value row = device.id() * (4 * pressure.total());
    for (u32 at = 0; at < pressure.total(); at += kept_every)
      k.store_global({out, row, 4 * at}, device.variables[at]);
    EXPECT_GT(k.image().metadata.vgprs, full ? pressure.vectors : 0);

    KernelRig rig = rig_for(k);
    const std::span results = rig.buffer(work_items * pressure.total());
    run(rig, work_items);
    for (u32 id = 0; id < work_items; ++id) {
      Host host(pressure, id);
      Generator(host, pressure, stream).program(statements);
      for (u32 at = 0; at < pressure.total(); at += kept_every)
        ASSERT_EQ(results[id * pressure.total() + at], host.variables[at])
            << "seed " << seed << ", work-item " << id << ", variable " << at;
    }
  }
}

}  // namespace
}  // namespace rasm::testing
