// The iterators and ranges over ops, blocks, uses and values.
#pragma once

#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace graft::detail {

/// Iterates over anything with `unchecked(index)`, of which it keeps a copy.
template <class Range, class Element>
class IndexIterator {
 public:
  using value_type = Element;
  using reference = Element;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::bidirectional_iterator_tag;

  IndexIterator() = default;
  IndexIterator(Range range, std::size_t index) : range_(range), index_(index) {}

  [[gnu::always_inline]] Element operator*() const { return range_.unchecked(index_); }
  IndexIterator& operator++() {
    ++index_;
    return *this;
  }
  IndexIterator& operator--() {
    --index_;
    return *this;
  }
  IndexIterator operator++(int) { return {range_, index_++}; }
  IndexIterator operator--(int) { return {range_, index_--}; }
  difference_type operator-(const IndexIterator& other) const { return index_ - other.index_; }
  bool operator==(const IndexIterator& other) const { return index_ == other.index_; }

 private:
  Range range_;
  std::size_t index_ = 0;
};

/// A range over a linked list. The iterator is already one step ahead, so the loop's body may erase
/// or move the element that it was given, but not the one after.
template <class Element, Element (Element::*step)() const>
class ListRange {
 public:
  class Iterator {
   public:
    using value_type = Element;
    using reference = Element;
    using pointer = void;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::forward_iterator_tag;

    Iterator() = default;
    explicit Iterator(Element at) : at_(at), next_(at ? (at.*step)() : at) {}

    Element operator*() const { return at_; }
    Iterator& operator++() { return *this = Iterator(next_); }
    Iterator operator++(int) { return std::exchange(*this, Iterator(next_)); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    Element at_, next_;
  };

  explicit ListRange(Element first) : first_(first) {}
  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return {}; }
  bool empty() const { return !first_; }
  /// Takes linear time.
  std::size_t size() const { return std::distance(begin(), end()); }
  std::vector<Element> to_vector() const { return std::vector<Element>(begin(), end()); }

 private:
  Element first_;
};

}  // namespace graft::detail
