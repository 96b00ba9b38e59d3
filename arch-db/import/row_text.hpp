// The TOML lines for what was seen of one row.
#pragma once

#include "signature_text.hpp"

namespace rasm::import {

/// For each of the database's generations, the row's forms there; none where nothing is to be
/// added.
using RowObservations = std::vector<Observations>;

/// The lines to put after the row's header, or after the last line of an `existing` row.
std::string row_lines(const tables::Database& database, std::string_view name,
                      const RowObservations& seen, const std::optional<tables::Node>& existing);

}  // namespace rasm::import
