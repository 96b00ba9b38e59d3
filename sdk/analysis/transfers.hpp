// Finds transfers into LDS that nothing waits for, whichever addresses they fill.
//
// A kernel may rightly read one buffer while a transfer fills another, so a read with a transfer in
// flight proves nothing. It does if the two lie on a loop with no wait on the transfer's counter,
// or if the kernel has no such wait at all.
#pragma once

#include "listing.hpp"

namespace rasm::analysis {

/// Appends a need for each such read that is the first of its block.
void find_unawaited_transfers(const Listing& listing, const FlowGraph& graph, Analysis& analysis);

}  // namespace rasm::analysis
