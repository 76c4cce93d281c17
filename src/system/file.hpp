// Reads and writes whole files, and makes temporary folders.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "system/interrupt.hpp"

namespace graft::runtime {

/// Returns the bytes of a regular file, or nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);

/// Replaces the file at `path` in one step: others see the old contents or the new, even if this
/// process is killed. `mode` is masked by the umask. Throws `Error`, and then leaves nothing
/// behind.
void write_file_atomically(const std::string& path, std::string_view bytes, unsigned mode = 0666);

/// A new folder under TMPDIR that only this user can enter. It is removed with all that is in it,
/// also when a signal ends the process.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  DeferredTermination deferral_;
  std::string path_;
};

/// Returns the value of an environment variable, or an empty string if it is not set.
std::string environment(const char* name);

}  // namespace graft::runtime
