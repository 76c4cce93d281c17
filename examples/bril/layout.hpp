// Block layout: orders a function's blocks so that few jumps run. A `br` names both its targets, so
// the order does not affect it. A `jmp` is removed if its target comes next, or is short enough to
// be duplicated in its place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace bril {

/// A block's instructions, as text. A block's label is its index, and block 0 is the entry.
struct TextBlock {
  std::vector<std::string> lines{};
  /// The block that runs next. Empty if the last line is a `br` or a `ret`.
  std::optional<std::size_t> next{};
  std::uint32_t depth = 0;  ///< The number of loops around it.
  bool is_branch_target = false;
};

inline std::string label(std::size_t block) { return ".b" + std::to_string(block); }

class Layout {
 public:
  explicit Layout(std::vector<TextBlock> blocks)
      : blocks_(std::move(blocks)), before_(blocks_.size()) {
    choose_fall_throughs();
  }

  std::string text() {
    std::vector<std::vector<std::size_t>> chains;
    for (std::size_t first = 0; first < blocks_.size(); ++first) {
      if (before_[first]) continue;
      std::vector<std::size_t>& chain = chains.emplace_back(1, first);
      while (falls_through(chain.back())) chain.push_back(*blocks_[chain.back()].next);
    }
    // A plain `ret` at the very end can be left out.
    const auto returns = [&](const std::vector<std::size_t>& chain) {
      const std::vector<std::string>& lines = blocks_[chain.back()].lines;
      return !lines.empty() && lines.back() == "ret";
    };
    std::ranges::sort(chains.begin() + 1, chains.end(), {},
                      [&](const std::vector<std::size_t>& chain) {
                        return std::pair(returns(chain), chain.front());
                      });
    for (std::size_t block = 0; block < blocks_.size(); ++block) replace_jump(block);

    std::string text;
    for (const std::vector<std::size_t>& chain : chains) {
      for (const std::size_t block : chain) {
        if (blocks_[block].is_branch_target) text += label(block) + ":\n";
        for (const std::string& line : blocks_[block].lines) text += "  " + line + ";\n";
        for (const std::string& line : tails_[block]) text += "  " + line + ";\n";
      }
    }
    constexpr std::string_view last_return = "  ret;\n";
    if (text.ends_with(last_return)) text.resize(text.size() - last_return.size());
    return text;
  }

 private:
  static constexpr std::size_t most_lines_repeated = 16;

  bool falls_through(std::size_t block) const {
    return blocks_[block].next && before_[*blocks_[block].next] == block;
  }

  // Only one block can fall through into each, so the most deeply nested one is preferred.
  void choose_fall_throughs() {
    std::vector<std::size_t> order(blocks_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
      return std::pair(blocks_[b].depth, a) < std::pair(blocks_[a].depth, b);
    });
    for (const std::size_t block : order) {
      const std::optional<std::size_t> next = blocks_[block].next;
      if (next && !before_[*next] && !closes_cycle(block)) before_[*next] = block;
    }
  }

  bool closes_cycle(std::size_t block) const {
    std::size_t first = block;
    while (before_[first]) first = *before_[first];
    return first == blocks_[block].next;
  }

  // Duplicates the jump's target, if it is short and does not end in a jump. Otherwise emits `jmp`.
  void replace_jump(std::size_t block) {
    std::vector<std::string>& tail = tails_.emplace_back();
    if (!blocks_[block].next || falls_through(block)) return;
    TextBlock& target = blocks_[*blocks_[block].next];
    if (!target.next && target.lines.size() <= most_lines_repeated) {
      tail = target.lines;
    } else {
      tail = {"jmp " + label(*blocks_[block].next)};
      target.is_branch_target = true;
    }
  }

  std::vector<TextBlock> blocks_;
  std::vector<std::optional<std::size_t>> before_;  // The block that falls into each.
  std::vector<std::vector<std::string>> tails_;     // The lines that replace each block's jump.
};

}  // namespace bril
