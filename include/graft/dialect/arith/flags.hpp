// The flags and rounding modes of `arith` ops. A flag such as `nsw` is a promise, and an op that
// breaks its promise produces poison. Folding relies on no promise, and the ops that a rewrite
// builds promise no more than the ops that they replace.
#pragma once

#include <graft/ir.hpp>

namespace graft::arith {

namespace detail {

/// Prints `overflow<nsw, nuw>`, or `#arith.overflow<nsw, nuw>` in the generic form. Bit `i` of
/// `bits` stands for `names[i]`.
[[gnu::noinline]] inline void print_flags(TextWriter& out, std::string_view keyword,
                                          std::span<const std::string_view> names, unsigned bits) {
  out << (out.generic() ? "#arith." : "") << keyword << '<' << (bits == 0 ? "none" : "");
  std::string_view separator;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if ((bits >> i & 1) != 0) out << std::exchange(separator, ", ") << names[i];
  }
  out << '>';
}

/// Parses what `print_flags` prints. `all`, unless it is empty, is a name that sets every flag.
[[gnu::noinline]] inline FailureOr<unsigned> parse_flags(TextReader& in, std::string_view keyword,
                                                         std::span<const std::string_view> names,
                                                         std::string_view all = {}) {
  in.consume("#arith.");
  if (!in.keyword(keyword)) return in.error("expected '", keyword, "<...>'");
  unsigned bits = 0;
  const auto read_flag = [&] {
    const char* start = in.position();
    const std::string_view name = in.identifier();
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) {
      bits |= 1U << (found - names.begin());
    } else if (!all.empty() && name == all) {
      bits = (1U << names.size()) - 1;
    } else if (name != "none") {
      return succeeded(
          in.error_at(start, "expected one of none, ", TextWriter().list(names).view()));
    }
    return true;
  };
  if (!in.expect("<") || !in.list(">", read_flag)) return failure();
  return bits;
}

}  // namespace detail

/// Promises that the result does not overflow as a signed (`nsw`) or an unsigned (`nuw`) number.
struct OverflowFlags {
  static constexpr bool has_default = true, only_promises = true;
  static constexpr std::string_view names[]{"nsw", "nuw"};
  bool nsw = false, nuw = false;
  GRAFT_FIELDS(OverflowFlags, nsw, nuw);

  static std::vector<OverflowFlags> cases() { return {{}, {true}, {false, true}, {true, true}}; }
  void print(TextWriter& out) const {
    detail::print_flags(out, "overflow", names, (nsw ? 1U : 0U) | (nuw ? 2U : 0U));
  }
  static FailureOr<OverflowFlags> parse(TextReader& in) {
    if (in.consume("#arith.overflow<none>")) return OverflowFlags{};  // The common case.
    const FailureOr<unsigned> bits = detail::parse_flags(in, "overflow", names);
    if (!bits) return failure();
    return OverflowFlags{(*bits & 1) != 0, (*bits & 2) != 0};
  }
};

/// Promises that a division leaves no remainder, or that a shift drops only zeros.
using Exact = Flag<"exact">;

/// What a float op may assume, and which inexact rewrites it allows.
struct FastMath {
  enum : std::uint8_t {
    reassoc = 1,
    nnan = 2,
    ninf = 4,
    nsz = 8,
    arcp = 16,
    contract = 32,
    afn = 64
  };
  static constexpr bool has_default = true, only_promises = true;
  static constexpr std::string_view names[]{"reassoc", "nnan",     "ninf", "nsz",
                                            "arcp",    "contract", "afn"};
  std::uint8_t bits = 0;
  GRAFT_FIELDS(FastMath, bits);

  bool has_all(unsigned wanted) const { return (bits & wanted) == wanted; }
  /// Promises that none of these operands and results is NaN (`nnan`) or infinite (`ninf`).
  void promise(MeaningContext& context, std::initializer_list<Numeric> numbers) const {
    if ((bits & ~(nnan | ninf)) != 0) context.allow_inexact();
    for (const Numeric& each : numbers) {
      if (has_all(nnan)) context.promise(!is_nan(each));
      if (has_all(ninf)) context.promise(abs(each) != Numeric::greatest(each.format()));
    }
  }
  static std::vector<FastMath> cases() { return {{}, {nnan}, {ninf}, {nnan | ninf}}; }

  void print(TextWriter& out) const { detail::print_flags(out, "fastmath", names, bits); }
  static FailureOr<FastMath> parse(TextReader& in) {
    const FailureOr<unsigned> bits = detail::parse_flags(in, "fastmath", names, "fast");
    if (!bits) return failure();
    return FastMath{static_cast<std::uint8_t>(*bits)};
  }
};

/// How `arith.truncf` rounds.
struct Rounding {
  enum Mode : std::uint8_t { to_nearest_even, downward, upward, toward_zero, to_nearest_away };
  static constexpr std::string_view names[]{"to_nearest_even", "downward", "upward", "toward_zero",
                                            "to_nearest_away"};
  std::uint8_t mode = to_nearest_even;
  GRAFT_FIELDS(Rounding, mode);

  static std::vector<Rounding> cases() {
    return {{to_nearest_even}, {downward}, {upward}, {toward_zero}, {to_nearest_away}};
  }
  void print(TextWriter& out) const {
    graft::detail::require_index("rounding mode", mode, std::size(names));
    if (out.generic()) {
      out << +mode << " : i32";
    } else {
      out << names[mode];
    }
  }
  static FailureOr<Rounding> parse(TextReader& in) {
    for (std::uint8_t mode = 0; mode <= to_nearest_away; ++mode) {
      if (in.keyword(names[mode])) return Rounding{mode};
    }
    if (!graft::detail::is_digit(in.peek())) return in.error("expected a rounding mode");
    const FailureOr<std::uint8_t> mode = in.attribute<std::uint8_t>();
    if (!mode || *mode > to_nearest_away) return in.error("expected a rounding mode");
    return Rounding{*mode};
  }
};

}  // namespace graft::arith
