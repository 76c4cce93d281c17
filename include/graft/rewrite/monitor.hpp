// Answers about what the drivers do: why not, how often, and which rewrite broke it.
#pragma once

#include <cstdint>
#include <graft/ir/text_writer.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace graft {

/// Give one to a driver's configuration or to a pass manager. It adds up over runs.
class RewriteMonitor {
 public:
  /// Report, as remarks, each pattern that is applied to an op and why each other is not.
  bool explain = false;
  /// Make only this many rewrites and folds in all, and report the last as a remark.
  std::optional<std::uint64_t> max_rewrites;

  std::uint64_t rewrites() const { return total_; }
  /// How often each pattern was applied. One that was offered to a driver and never fired has 0.
  const std::map<std::string, std::uint64_t, std::less<>>& counts() const { return counts_; }

  [[gnu::noinline]] std::string report() const {
    TextWriter out;
    std::vector<std::string_view> idle;
    for (const auto& [name, count] : counts_) {
      count == 0 ? idle.push_back(name) : (void)(out << count << ' ' << name << '\n');
    }
    if (!idle.empty()) (out << "never fired: ").list(idle) << '\n';
    return out.take();
  }

  /// For the drivers.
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
