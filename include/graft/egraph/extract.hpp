// Extraction: picks one node of each class, so that the total cost of the needed classes is low. A
// node with several users is paid for once.
//
// The optimal choice is NP-hard, so this uses the heuristic of technology mapping. It first chooses
// by area flow, in which a class's cost is shared among its likely users. Then it tries the other
// nodes of each class against the exact total, which reference counts maintain.
#pragma once

#include <graft/egraph/equalities.hpp>
#include <graft/egraph/index.hpp>
#include <queue>

namespace graft::detail {

class Extractor {
 public:
  /// One way to compute the class `owner`: one of its nodes, or a class that refines it.
  struct Option {
    NodeId owner, node;
    Children children;
    double cost;
    const Equalities::Refinement* refinement = nullptr;
  };
  /// A node of the original program, with its number of uses there.
  struct Original {
    NodeId node;
    std::uint32_t uses;
    std::uint32_t ready;  ///< For a leaf, its position in the block. Nothing earlier may use it.
  };

  Extractor(Equalities& equalities, const ClassIndex& index, std::span<const double> cost_of_kind)
      : graph_(equalities.graph), classes_(index.end()) {
    std::vector<std::vector<const Equalities::Refinement*>> refinements(
        equalities.refinements.empty() ? 0 : index.end());
    for (const auto& each : equalities.refinements)
      refinements[graph_.find(each.from)].push_back(&each);
    for (NodeId id = 1; id < index.end(); ++id) {
      classes_[id].first = static_cast<std::uint32_t>(options_.size());
      for (const ClassIndex::Entry& entry : index[id])
        options_.push_back(
            {id, entry.id, entry.children, cost_of_kind[entry.kind & ~ENode::commutes]});
      for (std::size_t i = 0; !refinements.empty() && i < refinements[id].size(); ++i)
        options_.push_back({id,
                            refinements[id][i]->from,
                            {graph_.find(refinements[id][i]->to)},
                            0,
                            refinements[id][i]});
      classes_[id].last = static_cast<std::uint32_t>(options_.size());
    }
  }

  /// Chooses a node for each class, and returns the cost of computing all of `roots`.
  [[gnu::noinline]] double run(std::span<const Original> originals, std::span<const NodeId> roots) {
    choose_by_flow(originals);
    for (const NodeId root : roots) total_ += count({graph_.find(root)}, 1);
    // The work has a budget, since one trial may walk a long chain.
    work_left_ = 100 * std::ssize(options_) + 10'000;
    for (int pass = 0; pass < 4 && improve(); ++pass) continue;
    return total_;
  }

  bool is_needed(NodeId id) const { return classes_[id].references != 0; }
  const Option& choice(NodeId id) const { return options_[classes_[id].chosen]; }

 private:
  struct Class {
    std::uint32_t first = 0, last = 0, chosen = 0;  // Indices into `options_`.
    std::uint32_t rank = 0;  // Exceeds the rank of each chosen child, which rules out cycles.
    std::uint32_t ready = 0, likely_users = 0, references = 0;
    double flow = 0;
  };

  /// Makes a first choice for each class, from the leaves up. It prefers the option that is ready
  /// earliest, and then the cheapest.
  void choose_by_flow(std::span<const Original> originals) {
    std::vector<std::uint32_t> ready_of_node(classes_.size(), 0);
    for (const Original& original : originals) {
      classes_[graph_.find(original.node)].likely_users += original.uses;
      ready_of_node[original.node] = original.ready;
    }
    // For each class, a linked list of the options that wait for it.
    constexpr std::uint32_t none = ~0U;
    std::vector<std::uint32_t> first_waiting(classes_.size(), none),
        next_waiting(max_children * options_.size());
    std::vector<std::uint8_t> missing(options_.size(), 0);
    // Among equal offers the oldest node wins, which is that of the original program.
    using Offer = std::tuple<std::uint32_t, double, NodeId, std::uint32_t>;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto offer = [&](std::uint32_t index) {
      const Option& option = options_[index];
      if (classes_[option.owner].rank != 0) return;
      std::uint32_t ready = ready_of_node[option.node];
      double flow = option.cost;
      for (const NodeId child : option.children) {
        ready = std::max(ready, classes_[child].ready);
        flow += classes_[child].flow;
      }
      offers.emplace(ready, flow / std::max(classes_[option.owner].likely_users, 1U), option.node,
                     index);
    };
    for (std::uint32_t index = 0; index < options_.size(); ++index) {
      for (std::uint32_t i = 0; i < max_children && options_[index].children[i] != 0; ++i) {
        const auto link = static_cast<std::uint32_t>(max_children * index + i);
        next_waiting[link] = std::exchange(first_waiting[options_[index].children[i]], link);
        ++missing[index];
      }
      if (missing[index] == 0) offer(index);
    }
    while (!offers.empty()) {
      const auto [ready, flow, node, index] = offers.top();
      offers.pop();
      const NodeId id = options_[index].owner;
      if (classes_[id].rank != 0) continue;
      order_.push_back(id);
      classes_[id].chosen = index;
      classes_[id].rank = static_cast<std::uint32_t>(order_.size());
      classes_[id].ready = ready;
      classes_[id].flow = flow;
      for (std::uint32_t link = first_waiting[id]; link != none; link = next_waiting[link]) {
        if (--missing[link / max_children] == 0) offer(link / max_children);
      }
    }
  }

  /// Adds or removes a reference to each of `children`, and recursively to the children of those
  /// that become live or dead. Returns the cost of the classes that do.
  double count(const Children& children, int change) {
    double cost = 0;
    stack_.assign(children.begin(), children.end());
    for (; !stack_.empty(); --work_left_) {
      const NodeId id = stack_.back();
      stack_.pop_back();
      if (id == 0) continue;
      classes_[id].references += change;
      if (classes_[id].references != (change > 0 ? 1U : 0U)) continue;
      cost += choice(id).cost;
      stack_.insert(stack_.end(), choice(id).children.begin(), choice(id).children.end());
    }
    return cost;
  }

  /// Chooses another option for a class, and returns the change in cost. The new children are
  /// counted first, so that what both options need is not walked.
  double switch_to(NodeId id, std::uint32_t index) {
    const Option &old = choice(id), &next = options_[index];
    classes_[id].chosen = index;
    const double added = next.cost + count(next.children, 1);
    return added - old.cost - count(old.children, -1);
  }

  /// Tries the other options of each needed class, and keeps those that lower the total. Returns
  /// whether any did.
  bool improve() {
    constexpr double noise = 1e-9;
    const double before = total_;
    for (std::size_t i = order_.size(); i-- > 0 && work_left_ > 0;) {
      const NodeId id = order_[i];
      const Class& owner = classes_[id];
      for (std::uint32_t index = owner.first; owner.references != 0 && index < owner.last;
           ++index) {
        const auto is_below = [&](NodeId child) { return classes_[child].rank < owner.rank; };
        const Option& option = options_[index];
        if (index == owner.chosen || option.children[0] == 0 ||
            !std::ranges::all_of(option.children, is_below))
          continue;
        const std::uint32_t old = owner.chosen;
        const double change = switch_to(id, index);
        if (change < -noise) {
          total_ += change;
        } else {
          switch_to(id, old);
        }
      }
    }
    return total_ < before;
  }

  EGraph& graph_;
  std::vector<Class> classes_;
  std::vector<Option> options_;
  std::vector<NodeId> order_, stack_;
  double total_ = 0;
  std::int64_t work_left_ = 0;
};

}  // namespace graft::detail
