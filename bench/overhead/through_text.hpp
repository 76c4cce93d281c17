#pragma once

#include <graft/rewrite.hpp>

namespace overhead {

/// The set's rules, printed and read again. Its patterns in C++ are left out.
graft::PatternSet through_text(graft::Context& context, const graft::PatternSet& rules);

}  // namespace overhead
