// Debugging aids for the drivers: why a pattern did not apply, how often each fired, and a limit on
// rewrites for bisecting a miscompilation.
#pragma once

#include <cstdint>
#include <graft/ir/text_writer.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace graft {

/// Records what the drivers do. Pass one in RewriteOptions or PassManagerOptions. Its counts
/// accumulate over runs.
class RewriteMonitor {
 public:
  /// Reports, as remarks, each pattern that is applied to an op, and why the others are not.
  bool explain = false;
  /// Allows only this many rewrites and folds in all, and reports the last as a remark.
  std::optional<std::uint64_t> max_rewrites;

  std::uint64_t rewrites() const { return total_; }
  /// How often each pattern was applied. One that was offered to a driver and never fired has 0.
  const std::map<std::string, std::uint64_t, std::less<>>& counts() const { return counts_; }

  /// Returns a line with the count of each pattern that fired, and then a list of the others.
  [[gnu::noinline]] std::string report() const {
    TextWriter out;
    std::vector<std::string_view> idle;
    for (const auto& [name, count] : counts_) {
      if (count == 0) {
        idle.push_back(name);
      } else {
        out << count << ' ' << name << '\n';
      }
    }
    if (!idle.empty()) (out << "never fired: ").list(idle) << '\n';
    return out.take();
  }

  /// Adds to a pattern's count. The drivers call it.
  [[gnu::noinline]] void record(std::string_view name, std::uint64_t count) {
    const std::lock_guard lock(mutex_);
    counts_[std::string(name)] += count;
    total_ += count;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::uint64_t, std::less<>> counts_;
  std::uint64_t total_ = 0;
};

}  // namespace graft
