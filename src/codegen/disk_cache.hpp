// A content-addressed store on disk, shared by all of one user's processes.
//
// Entries appear by rename and end in a checksum of their key and contents, so no lock is needed:
// a reader finds a whole entry or treats it as missing. Nothing here throws for a fault of the file
// system; a cache that cannot be used finds nothing and keeps nothing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace graft::codegen {

/// Returns a hash of 32 hexadecimal digits. It depends on every part, and on the boundaries between
/// them.
std::string digest(std::initializer_list<std::string_view> parts);

class DiskCache {
 public:
  static constexpr std::uint64_t default_limit = std::uint64_t{256} << 20;

  /// An empty `folder` means GRAFT_CACHE_DIR, else `graft` in the XDG cache. Entries go into a
  /// subfolder that only this user can enter, and nothing outside it is ever removed.
  explicit DiskCache(const std::string& folder = {}, std::uint64_t limit_bytes = default_limit);

  bool usable() const { return !folder_.empty(); }

  /// Returns the entry under `key`, which is a digest, if it exists and is undamaged.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view contents) const;

  /// Evicts the least recently used entries, if the cache is over its limit.
  void trim() const;

  /// Returns the path of an entry's file. The file begins with the contents, so a stored library
  /// can be opened in place.
  std::string path(const std::string& key) const { return folder_ + "/" + key; }

 private:
  std::string folder_;
  std::uint64_t limit_bytes_;
};

}  // namespace graft::codegen
