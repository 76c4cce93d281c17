// Draws the graph by kernels as SVG.
#pragma once

#include <span>

#include "compile/trace.hpp"
#include "tool/page/html.hpp"

namespace graft::tool {

/// Each box links to `#node-N`. It is shaded by `shares[N]`, from 0 to 1.
void draw_graph(Html& html, std::span<const codegen::TracedNode> nodes,
                std::span<const double> shares);

}  // namespace graft::tool
