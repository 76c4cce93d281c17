// Reads the weights of a Paddle model.
#pragma once

#include <filesystem>
#include <map>

#include "import/paddle/node.hpp"

namespace graft::import::paddle {

/// Reads a `.pdiparams` file, whose bytes the tensors view in place. The file holds no names, so
/// its records are matched to `declared` in order.
std::map<std::string_view, Tensor> read_parameters(
    const std::filesystem::path& path, const std::map<std::string_view, DeclaredType>& declared);

}  // namespace graft::import::paddle
