// The scope passes on a tree that knows nothing of Graft.
#include <doctest/doctest.h>

#include <deque>
#include <graft/pass/scope.hpp>
#include <string>

namespace own_ast {

struct Node {
  int value = 0;
  std::vector<Node*> operands{};
};
struct Line;
struct Body {
  std::vector<Line*> lines{};
};
struct Line {
  std::vector<Node*> nodes{};
  std::vector<Body> bodies{};
};
struct Routine {
  std::vector<Body> bodies{};
};

struct Traits {
  using Func = Routine;
  using Block = Body;
  using Stmt = Line;
  using Expr = Node;
  static auto& blocks(Routine& r) { return r.bodies; }
  static auto& statements(Body& b) { return b.lines; }
  static auto& blocks(Line& l) { return l.bodies; }
  static auto& expressions(Line& l) { return l.nodes; }
  static auto& operands(Node& n) { return n.operands; }
};

TEST_CASE("passes listed together see each node in turn, in post-order") {
  Node one{1};
  Node two{2};
  Node three{3, {&one, &two}};
  Line line{{&three}};
  Routine routine{{Body{{&line}}}};
  std::string log;
  const auto note = [&log](char pass) {
    return [&log, pass](Node& n) { log += pass + std::to_string(n.value); };
  };
  CHECK(graft::succeeded(graft::each_expr(note('a'), note('b')).run<Traits>(routine)));
  CHECK(log == "a1b1a2b2a3b3");
}

TEST_CASE("100,000 levels of blocks and of expressions are walked in order") {
  constexpr int depth = 100000;
  std::deque<Node> nodes(1);
  for (int i = 1; i < depth; ++i) nodes.push_back({i, {&nodes.back()}});
  std::deque<Line> lines{Line{{&nodes.back()}}};
  for (int i = 1; i < depth; ++i) lines.push_back({{}, {Body{{&lines.back()}}}});
  Routine routine{{Body{{&lines.back()}}}};

  int next_node = 0;
  std::size_t next_line = 0;
  int blocks = 0;
  auto passes = graft::pipeline(
      graft::each_expr([&](Node& n) { return graft::success(n.value == next_node++); }),
      graft::each_stmt([&](Line& l) { return graft::success(&l == &lines[next_line++]); }),
      graft::each_block([&](Body&) { ++blocks; }));
  CHECK(graft::succeeded(passes.run<Traits>(routine)));
  CHECK(next_node == depth);
  CHECK(next_line == depth);
  CHECK(blocks == depth);
}

}  // namespace own_ast
