// The `ub` dialect: MLIR's poison values and undefined behaviour.
#pragma once

#include <graft/ir.hpp>

namespace graft::ub {

/// The attribute that says which kind of poison a value is. Empty for the ordinary `#ub.poison`.
struct PoisonKind {
  static constexpr bool has_default = true;
  String text{};
  GRAFT_FIELDS(PoisonKind, text);

  void print(TextWriter& out) const { out << (text.empty() ? "#ub.poison" : text.view()); }
  static FailureOr<PoisonKind> parse(TextReader& in) {
    const FailureOr<std::string> text = in.opaque();
    if (!text) return failure();
    return *text == "#ub.poison" ? PoisonKind{} : PoisonKind{*text};
  }
};

/// `ub.poison`: a value that spreads through arithmetic, and on which a branch is undefined.
struct Poison {
  static constexpr OpSpec spec{
      "ub.poison", pure | constant_like | poison_like,
      "No value at all. Arithmetic on it gives poison, and a branch on it is undefined."};
  PoisonKind value{};
  Result<> result{};
  GRAFT_FIELDS(Poison, value, result);
  static constexpr Syntax syntax{"attr-dict (`<` $value `>`)? `:` type($result)"};
};

/// `ub.unreachable`: a terminator that is undefined behaviour to reach.
struct Unreachable {
  static constexpr OpSpec spec{"ub.unreachable", terminator | trap_like,
                               "Getting here is undefined."};
  GRAFT_FIELDS(Unreachable);
  static constexpr Syntax syntax{"attr-dict"};
};

/// All the ops of `ub`, for `context.load`.
using Dialect = graft::Dialect<Poison, Unreachable>;

}  // namespace graft::ub
