// Seeded random Spaces: any mix of permuted, broadcast, sliced, reversed and padded operands, with
// reductions that depend on each other.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "gpu/space_check.hpp"
#include "system/file.hpp"

namespace {

class RandomSpace {
 public:
  explicit RandomSpace(unsigned seed) : random_(seed) {
    type_ = pick({"f32", "f32", "i32", "f64", "i16", "u8"});
    std::int64_t points = 1;
    for (std::size_t i = 0, rank = 1 + below(4); i < rank; ++i) {
      std::int64_t extent =
          pick({0, 1, 2, 3, 4, 5, 8, 12, 16, 31, 32, 33, 64, 100, 129, 1024, 1030, 36000});
      if (points * extent > 80000) extent = 1 + static_cast<std::int64_t>(below(2));
      points *= std::max<std::int64_t>(extent, 1);
      const std::string number = std::to_string(i);
      result_.shape.push_back(extent);
      axes_.push_back(
          {"a" + number, below(4) == 0 ? "@" + number : std::to_string(extent), below(3) == 0});
    }
  }

  graft::test::SpaceCase make() {
    std::vector<Axis> rows, reduced;
    for (const Axis& axis : axes_) (axis.reduced ? reduced : rows).push_back(axis);
    std::string stores = "$v = " + value() + " ";
    if (!reduced.empty() && below(2) == 0) {
      stores += "$w = sub($v, reduce<" + std::string(pick({"max", "min"})) + ">(" + value() + ")) ";
    } else {
      stores += "$w = $v ";
    }
    if (reduced.empty() || below(2) == 0) stores += output(axes_) + " = $w ";
    for (std::size_t i = 0, count = reduced.empty() ? 0 : 1 + below(2); i < count; ++i) {
      stores += output(rows) + " = add(" + operand(rows) + ", reduce<" +
                pick({"sum", "sum", "max", "min"}) + ">($w)) ";
    }
    result_.text = inputs_ + outputs_ + "space " + list(rows) +
                   (reduced.empty() ? "" : " reduce " + list(reduced)) + " { " + stores + "}";
    result_.symbolic = true;
    return result_;
  }

 private:
  struct Axis {
    std::string name, extent;
    bool reduced;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  static std::string list(const std::vector<Axis>& axes) {
    std::string text;
    for (const Axis& axis : axes)
      text += (text.empty() ? "" : ", ") + axis.name + " < " + axis.extent;
    return "(" + text + ")";
  }

  void maybe_permute(std::vector<Axis>& axes) {
    if (axes.size() > 1 && below(3) == 0) std::swap(axes.back(), axes[below(axes.size() - 1)]);
  }

  /// Declares a row-major buffer over `axes`, and gives `name[index`.
  std::string declare(std::string& into, const char* role, const std::vector<Axis>& axes) {
    const std::string name = "b" + std::to_string(buffers_++);
    std::string size = "1", index = "0";
    for (const Axis& axis : axes) {
      size += " * (" + axis.extent + ")";
      index = "(" + index + ") * (" + axis.extent + ") + " + axis.name;
    }
    into += role + name + ": " + type_ + "[" + size + "] ";
    return name + "[" + index;
  }

  std::string output(std::vector<Axis> axes) {
    maybe_permute(axes);
    return declare(outputs_, "output ", axes) + "]";
  }

  std::string operand(std::vector<Axis> axes) {
    maybe_permute(axes);
    std::erase_if(axes, [&](const Axis&) { return below(6) == 0; });
    std::string guard;
    if (!axes.empty()) {
      Axis& axis = axes[below(axes.size())];
      const std::string shift = pick({"1", "4", "8"});
      switch (below(8)) {
        case 0: axis = {axis.name + " + " + shift, axis.extent + " + " + shift, false}; break;
        case 1: axis = {axis.name + " * 2", axis.extent + " * 2", false}; break;
        case 2: axis.name = axis.extent + " - 1 - " + axis.name; break;
        case 3:
          guard = " if le(" + shift + ", " + axis.name + ")";
          axis.name += " - " + shift;
          break;
        default: break;
      }
    }
    return declare(inputs_, "input ", axes) + guard + "]";
  }

  std::string value() {
    std::string text = operand(axes_);
    for (std::size_t more = below(3); more > 0; --more) {
      const std::string next = operand(axes_);
      text = std::string(pick({"add", "sub", "max"})) + "(" + text + ", " + next + ")";
    }
    return text;
  }

  std::mt19937 random_;
  std::string type_, inputs_, outputs_;
  std::vector<Axis> axes_;
  int buffers_ = 0;
  graft::test::SpaceCase result_;
};

}  // namespace

TEST_CASE("random spaces") {
  if (!graft::test::can_compile_cuda()) return;
  // For a longer run, GRAFT_TEST_ROUNDS gives the number of batches.
  const std::string rounds = graft::runtime::environment("GRAFT_TEST_ROUNDS");
  constexpr unsigned batch = 60;
  for (unsigned round = 0; round < (rounds.empty() ? 1 : std::stoul(rounds)); ++round) {
    std::vector<graft::test::SpaceCase> cases;
    cases.reserve(batch);
    for (unsigned i = 0; i < batch; ++i) cases.push_back(RandomSpace(round * batch + i).make());
    graft::test::check_spaces(cases);
  }
}
