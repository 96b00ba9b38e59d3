#include "syntax/dialect.hpp"

#include <algorithm>

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {
namespace {

using enum Modifier;

// clang-format off
constexpr auto quirk_groups = std::to_array<std::string_view>({
    "unsigned_immediate",  "swizzle",
    "one_scalar_source", "free_m0", "unaligned_result", "even_source", "null_source",
    "whole_accumulator", "no_constant_accumulator", "idle_op_sel", "no_source_op_sel",
    "broadcast_scalar", "wide_dpp", "second_move_port", "unsigned_offset",
    "wide_index", "reversed", "repeated_constant", "vector_source", "once_short"});

/// Modifiers that are a bare word, by the word that clears them.
constexpr auto flags = std::to_array<std::pair<Modifier, std::string_view>>({
    {idxen, ""}, {offen, ""}, {gds, "nogds"}, {r128, "nor128"}, {glc, "noglc"}, {slc, "noslc"},
    {dlc, "nodlc"}, {scc, "noscc"}, {sc0, "nosc0"}, {nt, "nont"}, {sc1, "nosc1"},
    {scale_offset, "noscale_offset"}, {nv, "nonv"}, {lds, ""}, {tfe, ""}, {clamp, "noclamp"},
    {matrix_a_reuse, "nomatrix_a_reuse"}, {matrix_b_reuse, "nomatrix_b_reuse"}});

constexpr auto value_groups = std::to_array<std::pair<Modifier, std::string_view>>({
    {scope, "scope"}, {dst_unused, "sdwa_unused"},
    {dst_sel, "sdwa_select"}, {src0_sel, "sdwa_select"}, {src1_sel, "sdwa_select"},
    {matrix_a_fmt, "matrix_format"}, {matrix_b_fmt, "matrix_format"},
    {matrix_a_scale, "matrix_scale"}, {matrix_b_scale, "matrix_scale"},
    {matrix_a_scale_fmt, "matrix_scale_format"}, {matrix_b_scale_fmt, "matrix_scale_format"}});

constexpr auto other_keywords = std::to_array<std::pair<std::string_view, Keyword>>({
    {"off", {Keyword::off}}, 
    {"quad_perm", {Keyword::quad_perm}}, {"mul", {Keyword::multiply}}, {"div", {Keyword::divide}},
    {"dfmt", {Keyword::data_format}}, {"nfmt", {Keyword::number_format}},
    {"inst_offset", {Keyword::modifier, static_cast<u8>(offset)}},
    {"flip", {Keyword::flip}}, {"unchecked", {Keyword::unchecked}}, {"vopd3", {Keyword::vopd3}}});
// clang-format on

/// A name that ends in `*` stands for every row that starts so.
std::vector<u32> read_quirks(const GpuTarget& target, const InstructionSet& set) {
  const std::span<const Row> rows = set.tables().rows;
  const auto name_of_row = [&](const Row& row) { return set.text(row.name); };
  std::vector<u32> quirks(rows.size());
  for (u32 quirk = 0; quirk < quirk_groups.size(); ++quirk) {
    const Symbols group(target, quirk_groups[quirk]);
    for (const Symbol* symbol : group.all()) {
      const std::string_view start = symbol->name.substr(0, symbol->name.find('*'));
      for (auto row = std::ranges::lower_bound(rows, start, {}, name_of_row);
           row != rows.end() && name_of_row(*row).starts_with(start); ++row) {
        if (start != symbol->name || name_of_row(*row) == start)
          quirks[row - rows.begin()] |= 1U << quirk;
      }
    }
  }
  return quirks;
}

NameTable<Opcode> read_mnemonics(const GpuTarget& target, const InstructionSet& set) {
  const Symbols aliases(target, "alias");
  std::vector<Opcode> opcodes;
  for (std::size_t opcode = 0; opcode < set.tables().rows.size(); ++opcode)
    if (set.has(opcode)) opcodes.push_back(opcode);

  NameTable<Opcode> mnemonics(opcodes.size() + aliases.all().size());
  for (const Opcode opcode : opcodes) mnemonics.add(set.spelling(opcode), opcode);
  for (const Symbol* alias : aliases.all())
    if (const Opcode* opcode = mnemonics.find(alias->text)) mnemonics.add(alias->name, *opcode);
  return mnemonics;
}

std::vector<CounterField> read_fields(const GpuTarget& target, std::string_view group) {
  const Symbols symbols(target, group);
  std::vector<CounterField> fields;
  for (const Symbol* field : symbols.all())
    fields.push_back({field->name, field->value, Symbols(target, field->name)});
  return fields;
}

void read_keywords(Dialect& dialect) {
  const Symbols scalars(*dialect.target, "scalar_register");
  const Symbols pairs(*dialect.target, "scalar_pair");
  const std::pair<const Symbols*, Keyword::Kind> groups[]{
      {&scalars, Keyword::scalar},
      {&pairs, Keyword::scalar_pair},
      {&dialect.special_sources, Keyword::special},
      {&dialect.dpp_controls, Keyword::dpp_control}};
  std::size_t most = 2 * modifier_names.size() + other_keywords.size();
  for (const auto& [symbols, kind] : groups) most += symbols->anywhere().size();
  NameTable<Keyword>& keywords = dialect.keywords = NameTable<Keyword>(most);

  for (const auto& [id, cleared] : flags) {
    dialect.flag_modifiers |= u64{1} << static_cast<u8>(id);
    keywords.add(name_of(id), {Keyword::flag, static_cast<u8>(id)});
    if (!cleared.empty()) keywords.add(cleared, {Keyword::cleared_flag, static_cast<u8>(id)});
  }
  for (std::size_t id = 0; id < modifier_names.size(); ++id)
    keywords.add(modifier_names[id], {Keyword::modifier, static_cast<u8>(id)});
  for (const auto& [name, keyword] : other_keywords) keywords.add(name, keyword);
  for (const auto& [symbols, kind] : groups)
    for (const Symbol* symbol : symbols->all())
      keywords.add(symbol->name, {kind, static_cast<u8>(symbol->value)});
  for (const auto& [symbols, kind] : groups)
    for (const Symbol& symbol : symbols->anywhere())
      keywords.add(symbol.name, {kind == Keyword::dpp_control ? kind : Keyword::absent});

  for (const Symbol* scalar : scalars.all()) dialect.scalar_names.at(scalar->value) = scalar->name;
  for (const Symbol* pair : pairs.all()) dialect.pair_names.at(pair->value) = pair->name;
  dialect.scalar_names[sreg::scc] = "src_scc";
}

}  // namespace

Dialect::Dialect(const GpuTarget& gpu)
    : target(&gpu),
      set(gpu, gpu.tables().instructions),
      sgprs(gpu.capability("sgprs")),
      constant_bus(gpu.capability("constant_bus")),
      aligned_vgprs(gpu.has("aligned_vgprs")),
      vgpr_banks(gpu.has("vgpr_msb")),
      prints_halves(gpu.options().true16 == Setting::any ? gpu.has("prefers_true16")
                                                         : gpu.options().true16 == Setting::on),
      bound_ctrl_zero_sets(gpu.has("bound_ctrl_zero_sets")),
      dual_shares_sources(gpu.has("dual_shares_sources")),
      message_operations(gpu.has("message_operations")),
      prints_zero_smem_offset(gpu.has("prints_zero_smem_offset")),
      mnemonics(read_mnemonics(gpu, set)),
      keywords(0),
      quirks(read_quirks(gpu, set)),
      special_sources(gpu, "special_source"),
      waitcnt(read_fields(gpu, "waitcnt")),
      depctr(read_fields(gpu, "depctr")),
      delay(read_fields(gpu, "delay")),
      hwregs(gpu, "hwreg"),
      messages(gpu, "message"),
      gpr_idx(gpu, "gpr_idx"),
      versions(gpu, "version"),
      version_bits(gpu, "version_bit"),
      dpp_controls(gpu, "dpp_ctrl"),
      load_hints(gpu, "load_hint"),
      store_hints(gpu, "store_hint"),
      atomic_hints(gpu, "atomic_hint"),
      data_formats(gpu, "data_format"),
      number_formats(gpu, "number_format"),
      buffer_formats(gpu, "buffer_format") {
  read_keywords(*this);
  for (const auto& [id, group] : value_groups)
    named_values[static_cast<u8>(id)] = Symbols(gpu, group);
  for (u32 message = 0; message < operations.size(); ++message)
    operations[message] = Symbols(gpu, messages.name_of(message));
}

std::vector<std::string_view> Dialect::modifier_words() const {
  std::vector<std::string_view> words = keywords.names();
  std::erase_if(words, [&](std::string_view word) {
    const Keyword::Kind kind = keywords.find(word)->kind;
    return kind < Keyword::flag || kind == Keyword::cleared_flag;
  });
  return words;
}

const Symbols& Dialect::temporal_hints(Opcode opcode) const {
  const std::string_view name = set.name(opcode);
  if (name.find("_atomic_") != std::string_view::npos) return atomic_hints;
  const bool only_stores = set.row(opcode).has(Row::stores) && !set.row(opcode).has(Row::loads);
  return only_stores || name.find("_store_") != std::string_view::npos ? store_hints : load_hints;
}

std::optional<Opcode> Dialect::find_anywhere(std::string_view name) const {
  std::optional<Opcode> found = set.find_row(name);
  for (const FormerName& former : set.tables().former_names)
    if (set.text(former.name) == name && !(found && set.has(*found))) found = former.row;
  return found;
}

}  // namespace rasm::amdgpu
