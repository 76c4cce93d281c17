// The checksum of module files and of the kernel cache. It finds damage, and is no signature.
#pragma once

#include <cstdint>
#include <string_view>

namespace graft::runtime {

/// The XXH64 hash. Boost's CRC would take several times as long as reading the file.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace graft::runtime
