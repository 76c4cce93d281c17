// The host's threads. They are OpenMP's, so oneDNN shares them.
#pragma once

#include <cstdint>
#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Splits [0, count) evenly over at most `threads` threads, and calls `work(thread, first, last)`
/// on each. `work` must not throw.
void parallel_for(int threads, std::int64_t count,
                  FunctionRef<void(int, std::int64_t, std::int64_t)> work);

/// While it lives, libraries that this thread calls use `threads` threads.
class LibraryThreads {
 public:
  explicit LibraryThreads(int threads);
  LibraryThreads(const LibraryThreads&) = delete;
  LibraryThreads& operator=(const LibraryThreads&) = delete;
  ~LibraryThreads();

 private:
  int before_;
};

}  // namespace graft::runtime
