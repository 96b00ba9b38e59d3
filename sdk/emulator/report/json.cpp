// Statistics as JSON.
#include <nlohmann/json.hpp>

#include "rasm/core/codec.hpp"
#include "rasm/emulator/occupancy.hpp"
#include "rasm/emulator/statistics.hpp"

namespace rasm {
namespace {

using Json = nlohmann::ordered_json;

void add_level(Json& row, const std::string& level, u64 hits, u64 misses) {
  if (hits + misses == 0) return;
  row[level + "_hits"] = hits;
  row[level + "_misses"] = misses;
  row[level + "_hit_rate"] = static_cast<f64>(hits) / static_cast<f64>(hits + misses);
}

void add_counts(Json& row, const Statistics::Counts& counts) {
  row["executions"] = counts.executions;
  row["active_lanes"] = counts.active_lanes;
  if (counts.transactions != 0) {
    row["transactions"] = counts.transactions;
    row["fewest_transactions"] = counts.fewest_transactions;
  }
  add_level(row, "l1", counts.cache.l1_hits, counts.cache.l1_misses);
  add_level(row, "l2", counts.cache.l2_hits, counts.cache.l2_misses);
  if (counts.lds_cycles != 0) {
    row["lds_cycles"] = counts.lds_cycles;
    row["lds_bank_conflicts"] = counts.lds_bank_conflicts;
  }
}

Json describe_kernel(const Statistics::Profile& profile) {
  const Statistics::Shape& shape = profile.largest_launch;
  const Occupancy held = occupancy(profile.kernel, volume(shape.block), shape.dynamic_lds);
  Json row{{"name", profile.kernel.name},
           {"target", profile.kernel.target->name()},
           {"launches", profile.launches},
           {"waves", profile.waves}};
  add_counts(row, profile.total());
  row["occupancy"] = {{"workgroups", held.workgroups},
                      {"waves_per_simd", held.waves_per_simd},
                      {"most_waves_per_simd", held.most_waves_per_simd},
                      {"limited_by", held.limits.front().resource}};
  return row;
}

}  // namespace

std::string Statistics::to_json() const {
  Json kernels = Json::array();
  Json instructions = Json::array();
  std::map<std::string_view, u64> by_mnemonic;
  u64 total = 0;
  bool bit_exact = true;
  for (const Profile& profile : profiles()) {
    kernels.push_back(describe_kernel(profile));
    const Codec& codec = profile.kernel.target->codec();
    for (const auto& [address, entry] : profile.instructions) {
      std::string text;
      codec.print(entry.instruction, {.llvm_dialect = true}, text);
      Json& row = instructions.emplace_back(
          Json{{"kernel", profile.kernel.name}, {"address", address}, {"text", text}});
      add_counts(row, entry);
      row["bit_exact"] = !entry.inexact;
      if (const auto place = profile.code.source_location(address); place && place->line != 0)
        row.update({{"file", place->file}, {"line", place->line}});
      by_mnemonic[codec.mnemonic(entry.instruction.opcode)] += entry.executions;
      total += entry.executions;
      bit_exact &= !entry.inexact;
    }
  }
  const Json report{{"bit_exact", bit_exact},
                    {"executions", total},
                    {"mnemonics", by_mnemonic},
                    {"kernels", std::move(kernels)},
                    {"instructions", std::move(instructions)}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace rasm
