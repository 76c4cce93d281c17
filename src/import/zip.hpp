// The members of a zip archive, which is what an .npz file is.
#pragma once

#include <string>
#include <vector>

namespace graft::import {

struct ZipMember {
  std::string name, bytes;
};

/// Unpacks every member, and checks its checksum. Throws `Error` with the cause alone.
std::vector<ZipMember> unzip(std::string_view archive);

}  // namespace graft::import
