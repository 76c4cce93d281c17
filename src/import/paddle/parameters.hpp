#pragma once

#include <filesystem>
#include <map>

#include "import/paddle/node.hpp"

namespace graft::import::paddle {

/// Reads a `.pdiparams` file in place. It has no names: its records are in the order of `declared`.
std::map<std::string_view, Tensor> read_parameters(
    const std::filesystem::path& path, const std::map<std::string_view, DeclaredType>& declared);

}  // namespace graft::import::paddle
