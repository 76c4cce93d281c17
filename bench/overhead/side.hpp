// One framework under test. It holds one module at a time.
#pragma once

#include <memory>
#include <string>

#include "workload.hpp"

namespace overhead {

/// The 200 extra patterns each look for one constant from this on, and so never match.
inline constexpr std::int64_t first_rare_constant = 1'000'000;
inline constexpr int empty_passes = 100;

/// A call that fails throws.
class Side {
 public:
  virtual ~Side() = default;

  /// Frees the module, and if `fresh` gives its memory back to the system.
  virtual void clear(bool fresh) = 0;
  /// A module with `functions` copies of the script.
  virtual void build(const Script& script, int functions) = 0;
  /// A line for each op inside the functions, which is the same on both sides for the same IR.
  virtual std::string listing() = 0;

  virtual std::size_t count_additions() = 0;
  /// Replaces each result in turn by the function's first argument.
  virtual void replace_all_uses() = 0;
  virtual void greedy(bool with_extra_patterns) = 0;
  virtual void single_walk() = 0;
  virtual void cse() = 0;
  virtual void dce() = 0;
  /// Adds a copy of the function to the module.
  virtual void clone() = 0;
  virtual void verify() = 0;
  /// In the generic form.
  virtual std::string print() = 0;
  virtual void parse(const std::string& text) = 0;
  virtual void run_empty_passes() = 0;
};

/// With `reads_rules` all its rewrites are rules that were read from text.
std::unique_ptr<Side> make_graft_side(bool reads_rules = false);
std::unique_ptr<Side> make_mlir_side();

}  // namespace overhead
