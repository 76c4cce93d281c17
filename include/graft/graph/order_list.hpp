// An order-maintenance list: "does a come before b" is one comparison, however the items are moved.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graft::detail {

/// Items carry increasing labels with gaps. Where a gap runs out, the labels after it are spread
/// over a range that grows with the square of their count, for O(log n) amortised work per move.
class OrderList {
 public:
  using Item = std::uint32_t;

  /// `order` holds each of 0 to its size - 1 once.
  explicit OrderList(std::span<const Item> order)
      : head_(static_cast<Item>(order.size())), links_(order.size() + 1, {0, head_, head_}) {
    for (const Item item : order) link_after(links_[head_].previous, item);
    spread_all();
  }

  bool before(Item a, Item b) const { return links_[a].label < links_[b].label; }
  /// Returns the anchor after which to insert an item so that it stands right before `item`.
  Item previous(Item item) const { return links_[item].previous; }

  void remove(Item item) {
    const Link& link = links_[item];
    links_[link.previous].next = link.next;
    links_[link.next].previous = link.previous;
  }

  /// Puts an item that was removed right after `anchor`.
  void insert_after(Item anchor, Item item) {
    link_after(anchor, item);
    const std::uint64_t base = links_[anchor].label;
    std::uint64_t count = 2;
    Item end = links_[item].next;
    for (; end != head_ && links_[end].label - base <= count * count; end = links_[end].next)
      ++count;
    const std::uint64_t room = (end == head_ ? limit : links_[end].label) - base;
    if (room <= count * count) return spread_all();
    spread(item, end, base, room / count);
  }

  std::vector<Item> items() const {
    std::vector<Item> all;
    for (Item item = links_[head_].next; item != head_; item = links_[item].next)
      all.push_back(item);
    return all;
  }

 private:
  static constexpr std::uint64_t limit = std::uint64_t{1} << 63;

  struct Link {
    std::uint64_t label;
    Item previous, next;
  };

  void link_after(Item anchor, Item item) {
    links_[item] = {0, anchor, links_[anchor].next};
    links_[links_[anchor].next].previous = item;
    links_[anchor].next = item;
  }
  void spread(Item first, Item end, std::uint64_t label, std::uint64_t step) {
    for (Item item = first; item != end; item = links_[item].next)
      links_[item].label = label += step;
  }
  void spread_all() { spread(links_[head_].next, head_, 0, limit / (links_.size() + 1)); }

  Item head_;
  std::vector<Link> links_;
};

}  // namespace graft::detail
