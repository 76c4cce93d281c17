// MLIR's undefined values and undefined behaviour.
#pragma once

#include <graft/ir.hpp>

namespace graft::ub {

/// Which poison it is. Empty for the ordinary one, `#ub.poison`.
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

struct Poison {
  static constexpr OpSpec spec{
      "ub.poison", pure | constant_like | poison_like,
      "No value at all. Arithmetic on it gives poison, and a branch on it is undefined."};
  PoisonKind value{};
  Result<> result{};
  GRAFT_FIELDS(Poison, value, result);
  static constexpr Syntax syntax{"attr-dict (`<` $value `>`)? `:` type($result)"};
};

struct Unreachable {
  static constexpr OpSpec spec{"ub.unreachable", terminator | trap_like,
                               "Getting here is undefined."};
  GRAFT_FIELDS(Unreachable);
  static constexpr Syntax syntax{"attr-dict"};
};

/// For `context.load`.
using Dialect = graft::Dialect<Poison, Unreachable>;

}  // namespace graft::ub
