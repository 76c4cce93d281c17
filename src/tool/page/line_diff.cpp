// Myers's greedy algorithm, "An O(ND) Difference Algorithm and Its Variations" (1986).
#include "tool/page/line_diff.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <unordered_set>

namespace graft::tool {
namespace {

struct Line {
  std::string_view text;
  std::size_t hash;  ///< Of the text without its value numbers.
  bool stays = false;
};

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::string key;
    for (const char c : line) {
      if (c < '0' || c > '9' || !key.ends_with('%')) key += c;
    }
    lines.push_back({line, std::hash<std::string>()(key)});
  }
  return lines;
}

/// Returns the lines that occur in `others` too. No other line can stay.
std::vector<Line*> shared_lines(std::vector<Line>& lines, const std::vector<Line>& others) {
  std::unordered_set<std::size_t> hashes;
  for (const Line& other : others) hashes.insert(other.hash);
  std::vector<Line*> shared;
  for (Line& line : lines) {
    if (hashes.contains(line.hash)) shared.push_back(&line);
  }
  return shared;
}

/// Marks the lines that stay on the path that gets furthest with a bounded number of edits, and
/// removes that prefix from `a` and `b`. The bound keeps the time linear.
void match_prefix(std::span<Line*>& a, std::span<Line*>& b) {
  constexpr int most_edits = 400;
  struct Path {
    std::size_t x = 0, y = 0, matches = 0;  ///< It ends in `matches` equal lines.
    int parent = 0;
  };
  // paths[d][i] is the furthest path with d edits, of which i remove a line.
  std::vector<std::vector<Path>> paths;
  const auto progress = [&](const Path& path) {
    return std::min(path.x, a.size()) + std::min(path.y, b.size());
  };
  int best = 0;
  for (int d = 0; d <= most_edits; ++d) {
    std::vector<Path> row(d + 1);
    for (int i = 0; i <= d; ++i) {
      Path& path = row[i];
      if (d > 0) {
        const std::vector<Path>& last = paths.back();
        const bool removes = i == d || (i > 0 && last[i - 1].x >= last[i].x);
        path = removes ? Path{last[i - 1].x + 1, last[i - 1].y, 0, i - 1}
                       : Path{last[i].x, last[i].y + 1, 0, i};
      }
      for (; path.x < a.size() && path.y < b.size() && a[path.x]->hash == b[path.y]->hash;
           ++path.x, ++path.y)
        ++path.matches;
    }
    best = static_cast<int>(std::ranges::max_element(row, {}, progress) - row.begin());
    paths.push_back(std::move(row));
    if (progress(paths.back()[best]) == a.size() + b.size()) break;
  }

  const Path end = paths.back()[best];
  for (auto row = paths.rbegin(); row != paths.rend(); ++row) {
    const Path& path = (*row)[best];
    for (std::size_t back = 1; back <= path.matches; ++back) {
      a[path.x - back]->stays = true;
      b[path.y - back]->stays = true;
    }
    best = path.parent;
  }
  a = a.subspan(std::min(end.x, a.size()));
  b = b.subspan(std::min(end.y, b.size()));
}

}  // namespace

std::vector<DiffLine> diff_lines(std::string_view before, std::string_view after) {
  std::vector<Line> old_lines = split_lines(before), new_lines = split_lines(after);
  std::vector<Line*> old_shared = shared_lines(old_lines, new_lines);
  std::vector<Line*> new_shared = shared_lines(new_lines, old_lines);
  for (std::span a(old_shared), b(new_shared); !a.empty() && !b.empty();) match_prefix(a, b);

  std::vector<DiffLine> merged;
  auto old_line = old_lines.begin();
  auto new_line = new_lines.begin();
  while (old_line != old_lines.end() || new_line != new_lines.end()) {
    if (old_line != old_lines.end() && !old_line->stays) {
      merged.push_back({'-', old_line->text});
      ++old_line;
      continue;
    }
    merged.push_back({new_line->stays ? ' ' : '+', new_line->text});
    if (new_line->stays) ++old_line;
    ++new_line;
  }
  return merged;
}

}  // namespace graft::tool
