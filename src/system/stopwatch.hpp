// Measures elapsed wall-clock time.
#pragma once

#include <chrono>

namespace graft::runtime {

class Stopwatch {
 public:
  /// Returns the time since construction.
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace graft::runtime
