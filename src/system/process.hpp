// Runs another program. No shell is involved, so an argument is never interpreted as code.
#pragma once

#include <string>
#include <vector>

namespace graft::runtime {

struct ProcessResult {
  enum class End { exited, killed, not_started };
  End end;
  int code;            ///< The exit status, the signal or the errno.
  std::string output;  ///< Standard output and standard error, together.

  bool succeeded() const { return end == End::exited && code == 0; }
  /// Returns text for a message, such as "exited with status 1".
  std::string describe_end() const;
};

/// Runs `command[0]`, found on PATH, with empty input, and waits for it. If the wait is interrupted
/// (see interrupt.hpp) it stops the program, and throws.
ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace graft::runtime
