// `--verify-diagnostics`: comments list the diagnostics that a file must produce; no others may
// occur.
//
//   // expected-error {{part of the message}}      on this line
//   // expected-remark @+2 {{...}}                 also @-1, @above, @below and @unknown
#pragma once

#include <graft/ir/context.hpp>
#include <string_view>
#include <vector>

namespace graft::opt {

/// Reports each missing or unexpected diagnostic as an error. `text` starts at line `first_line` of
/// the file `name`.
LogicalResult check_expectations(Context& context, std::string_view name, std::string_view text,
                                 std::uint32_t first_line,
                                 const std::vector<Diagnostic>& diagnostics);

}  // namespace graft::opt
