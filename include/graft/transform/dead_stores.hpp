// Dead store elimination: erases a store that every path overwrites before anything can read it.
//
//   store %a, %p; store %b, %p    =>   store %b, %p
#pragma once

#include <graft/analysis/aliasing.hpp>
#include <graft/analysis/dense_dataflow.hpp>

namespace graft::detail {

/// A backward analysis for `DenseDataflow`. Its state lists addresses that are sure to be
/// overwritten before they are read, and forgets the oldest beyond `most_addresses`.
struct OverwrittenAddresses {
  using State = std::vector<Address>;
  static constexpr Direction direction = Direction::backward;
  static constexpr std::size_t most_addresses = 16;

  AliasAnalysis* aliases;

  static State boundary() { return {}; }
  static bool has(const State& state, const Address& address) {
    return std::ranges::any_of(state,
                               [&](const Address& each) { return each.is_same_as(address); });
  }
  static bool join(State& into, const State& other) {
    return std::erase_if(into, [&](const Address& address) { return !has(other, address); }) != 0;
  }

  static void transfer(Block block, State& state) {
    std::erase_if(state,
                  [&](const Address& address) { return address.depends_on_arguments_of(block); });
  }
  void transfer(Operation op, State& state) const {
    if (op.num_regions() > 0) return state.clear();
    std::erase_if(state, [&](const Address& address) {
      return address.depends_on(op) || aliases->may_read(op, address);
    });
    const std::optional<Address> stored = stored_by(op);
    if (!stored || has(state, *stored)) return;
    if (state.size() == most_addresses) state.erase(state.begin());
    state.push_back(*stored);
  }

  /// Returns the element that `op` stores to, if it is a plain store to a known element.
  static std::optional<Address> stored_by(Operation op) {
    if (!op.has(writes) || op.num_results() != 0) return std::nullopt;
    const Effects effects = Effects::of(op);
    const Effect* access = effects.access();
    if (access == nullptr || access->kind != Effect::Kind::write) return std::nullopt;
    const Address address(*access);
    return address.terms().empty() ? std::nullopt : std::optional(address);
  }
};

[[gnu::noinline]] inline std::size_t erase_dead_stores(Region region, AliasAnalysis& aliases) {
  DenseDataflow overwritten(region, OverwrittenAddresses{&aliases});
  std::vector<Operation> dead;
  for (const Block block : overwritten.cfg().blocks()) {
    overwritten.replay(block, [&](Operation op, const std::vector<Address>& later) {
      const std::optional<Address> stored =
          later.empty() ? std::nullopt : OverwrittenAddresses::stored_by(op);
      if (stored && OverwrittenAddresses::has(later, *stored)) dead.push_back(op);
    });
  }
  for (const Operation op : dead) op.erase();
  return dead.size();
}

}  // namespace graft::detail
