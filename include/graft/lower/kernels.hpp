// The loop functions that a program's JitKernelOps name: `program.state<Kernels>()`.
#pragma once

#include <deque>
#include <graft/loop/func.hpp>
#include <unordered_map>

namespace graft {

/// A function keeps its address for as long as the program lives.
class Kernels {
 public:
  /// In the order in which they were added.
  const std::deque<loop::Func>& all() const { return funcs_; }

  /// The function that was added with this key, or null. Repeated layers so share one kernel.
  const loop::Func* find(const std::string& key) const {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : nullptr;
  }

  /// The ops that the function of this name computes.
  const std::string& summary(const std::string& name) const { return summaries_.at(name); }

  /// Makes the function's name unique with a number.
  const loop::Func& add(loop::Func func, std::string key, std::string summary) {
    func.name += '_' + std::to_string(funcs_.size());
    summaries_[func.name] = std::move(summary);
    return *(by_key_[std::move(key)] = &funcs_.emplace_back(std::move(func)));
  }

 private:
  std::deque<loop::Func> funcs_;
  std::unordered_map<std::string, const loop::Func*> by_key_;
  std::unordered_map<std::string, std::string> summaries_;
};

}  // namespace graft
