// Reads the members of a zip archive, such as an .npz file.
#pragma once

#include <string>
#include <vector>

namespace graft::import {

struct ZipMember {
  std::string name, bytes;
};

/// Unpacks every member, and verifies its checksum. Throws `Error` with only the cause, not the
/// path.
std::vector<ZipMember> unzip(std::string_view archive);

}  // namespace graft::import
