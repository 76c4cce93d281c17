// The source of the choices that make a test instance of a rule. They are random, or replayed from
// a script.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <graft/support/contract.hpp>
#include <graft/support/hash.hpp>
#include <limits>
#include <optional>
#include <vector>

namespace graft {

namespace detail {

/// The values that one number may take. A value is the bits of an int64_t or of a double.
struct Domain {
  bool is_float = false, is_signed = true;
  unsigned width = 0;  ///< In bits; 0 if it is not known.

  bool operator==(const Domain&) const = default;

  /// Fits `value` to the domain: rounds a float to the width, or wraps an integer. A width of one
  /// bit gives 0 or 1.
  std::uint64_t narrow(std::uint64_t value) const {
    if (width == 0 || width >= 64) return value;
    if (is_float) return std::bit_cast<std::uint64_t>(rounded(std::bit_cast<double>(value)));
    const std::uint64_t high = value << (64 - width);
    if (!is_signed || width == 1) return high >> (64 - width);
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(high) >> (64 - width));
  }

 private:
  double rounded(double value) const {
    if (!std::isfinite(value) || value == 0) return value;
    const int digits = width == 16 ? 11 : 24, most_exponent = width == 16 ? 15 : 127;
    const int last_digit = std::max(std::ilogb(value), 1 - most_exponent) - (digits - 1);
    const double near = std::ldexp(std::nearbyint(std::ldexp(value, -last_digit)), last_digit);
    const bool overflows = std::abs(near) >= std::ldexp(1.0, most_exponent + 1);
    return overflows ? std::copysign(std::numeric_limits<double>::infinity(), value) : near;
  }
};

/// The numbers that occur in a rule or in an instance of it, each once.
struct Constants {
  std::vector<std::int64_t> integers;
  std::vector<double> floats;

  template <class T>
  void add([[maybe_unused]] const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isfinite(value)) add_to(floats, static_cast<double>(value));
      if (std::abs(value) < 0x1p63) add_to(integers, static_cast<std::int64_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      add_to(integers, static_cast<std::int64_t>(value));
      add_to(floats, static_cast<double>(value));
    }
  }
  void add(const Constants& others) {
    for (const std::int64_t value : others.integers) add_to(integers, value);
    for (const double value : others.floats) add_to(floats, value);
  }

 private:
  template <class T>
  static void add_to(std::vector<T>& list, T value) {
    if (std::count(list.begin(), list.end(), value) == 0) list.push_back(value);
  }
};

/// The state of a Choices, which the search reads and steers.
struct ChoiceLog {
  struct Number {
    Domain domain;
    std::uint64_t value;
  };

  std::uint64_t seed = 0;
  std::optional<std::vector<std::size_t>> script{};
  /// Half of the random numbers are one of these, or a neighbour.
  Constants favourites{};
  /// Forced values for the numbers, in the order in which they are drawn. They change no other
  /// choice.
  std::vector<std::optional<std::uint64_t>> pinned{};

  std::uint64_t state = seed;
  std::size_t drawn = 0;
  std::vector<std::size_t> made{};  ///< The script that makes the same choices.
  std::vector<Number> numbers{};
  std::uint64_t shape = 0;  ///< A hash of the choices that are not numbers.

  bool is_pinned(std::size_t number) const { return number < pinned.size() && pinned[number]; }

  /// Whether any numbers were drawn from index `first` on, and all of those were pinned.
  bool pins_all_from(std::size_t first) const {
    for (std::size_t i = first; i < numbers.size(); ++i) {
      if (!is_pinned(i)) return false;
    }
    return first < numbers.size();
  }

  /// Whether this log would begin with the same choices that `earlier` has made.
  bool repeats(const ChoiceLog& earlier) const {
    if (script || earlier.script || seed != earlier.seed) return false;
    for (std::size_t i = 0; i < earlier.numbers.size(); ++i) {
      if (is_pinned(i) ? *pinned[i] != earlier.numbers[i].value : earlier.is_pinned(i))
        return false;
    }
    return true;
  }
  void continue_from(const ChoiceLog& earlier) {
    state = earlier.state;
    drawn = earlier.drawn;
    made = earlier.made;
    numbers = earlier.numbers;
    shape = earlier.shape;
  }
};

// clang-format off
inline constexpr auto edge_integers = std::to_array<std::int64_t>({
    0, 1, -1, 2, 3, -2, 7, 8, 31, 32, 63, 64, 127, -128, 255, 0x7fff, 0x7fffffff, -0x80000000LL,
    0xffffffff, std::numeric_limits<std::int64_t>::max(),
    std::numeric_limits<std::int64_t>::min()});
// clang-format on

inline constexpr auto edge_floats = [] {
  using Limits = std::numeric_limits<double>;
  // clang-format off
  return std::to_array<double>({
      0.0, 1, -1, -0.0, 2, 0.5, 3, 0.1, Limits::infinity(), -Limits::infinity(),
      Limits::quiet_NaN(), 65504, 0x1p-14, 0x1p-24, 0x1.000001p24, 0x1p127, 0x1.fffffep127,
      0x1p-126, 0x1p-149, 0x1p1023, Limits::max(), Limits::denorm_min()});
  // clang-format on
}();

}  // namespace detail

/// The source of all choices in a test instance. A failing instance is shrunk by replaying it with
/// smaller choices, so let 0 stand for the simplest.
class Choices {
 public:
  static Choices random(std::uint64_t seed) { return Choices({.seed = seed}); }
  /// Makes the choices in `script`, and 0 after its end.
  static Choices replay(std::vector<std::size_t> script) {
    return Choices({.script = std::move(script)});
  }

  /// Returns one of 0 to `count - 1`.
  std::size_t below(std::size_t count) {
    detail::require(count > 0, "Choices: there is nothing to choose from");
    const std::size_t choice = log_.made.emplace_back(next() % count);
    log_.shape = detail::hash_combine(log_.shape, choice + 1);
    return choice;
  }
  template <class List>
  auto one_of(const List& list) {
    return std::data(list)[below(std::size(list))];
  }
  template <class T>
  T one_of(std::initializer_list<T> list) {
    return list.begin()[below(list.size())];
  }

  /// Returns a number at which rules tend to be wrong, or any value of a bool or of an enum with
  /// names. For other types it returns the default. Pass `width` if the number has fewer bits than
  /// a `T`: it then fits them, and a narrow number is tried exhaustively.
  template <class T>
  T edge_value([[maybe_unused]] unsigned width = 0) {
    if constexpr (std::is_same_v<T, bool>) {
      return number({.width = 1}) != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      if (sizeof(T) < 8 && (width == 0 || width > 8 * sizeof(T))) width = 8 * sizeof(T);
      const std::uint64_t bits = number({std::is_floating_point_v<T>, std::is_signed_v<T>, width});
      if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(std::bit_cast<double>(bits));
      } else {
        return static_cast<T>(bits);
      }
    } else if constexpr (requires { enum_names(T{}); }) {
      return static_cast<T>(below(enum_names(T{}).size()));
    } else {
      return T{};
    }
  }

  /// For Graft's own headers.
  detail::ChoiceLog& impl() { return log_; }

 private:
  explicit Choices(detail::ChoiceLog log) : log_(std::move(log)) {}

  std::uint64_t next() {
    log_.state = detail::hash_combine(log_.state, ++log_.drawn);
    if (!log_.script) return log_.state >> 16;
    return log_.drawn <= log_.script->size() ? (*log_.script)[log_.drawn - 1] : 0;
  }

  // A script encodes a number as the index of an edge value, or else as the count of edge values
  // followed by the number's bits.
  [[gnu::noinline]] std::uint64_t number(detail::Domain domain) {
    const std::size_t edges =
        domain.is_float ? detail::edge_floats.size() : detail::edge_integers.size();
    const auto edge = [&](std::size_t i) {
      return domain.narrow(domain.is_float ? std::bit_cast<std::uint64_t>(detail::edge_floats[i])
                                           : static_cast<std::uint64_t>(detail::edge_integers[i]));
    };
    const std::uint64_t choice = next();
    std::uint64_t value = 0;
    if (log_.script) {
      value = choice % (edges + 1) == edges ? next() : edge(choice % (edges + 1));
    } else if (log_.is_pinned(log_.numbers.size())) {
      value = *log_.pinned[log_.numbers.size()];
    } else {
      value = favourite(domain, choice / edges).value_or(edge(choice % edges));
    }
    value = domain.narrow(value);

    log_.numbers.push_back({domain, value});
    std::size_t index = 0;
    while (index < edges && edge(index) != value) ++index;
    log_.made.push_back(index);
    if (index == edges) log_.made.push_back(value);
    return value;
  }

  std::optional<std::uint64_t> favourite(detail::Domain domain, std::uint64_t random) const {
    const detail::Constants& all = log_.favourites;
    const std::size_t count = domain.is_float ? all.floats.size() : all.integers.size();
    if (count == 0 || random % 2 == 0) return std::nullopt;
    const int step = std::array{0, 0, 1, -1}[random / 2 % 4];
    const std::size_t which = random / 8 % count;
    if (!domain.is_float) return static_cast<std::uint64_t>(all.integers[which]) + step;
    const double exact = all.floats[which];
    const double towards = std::copysign(std::numeric_limits<double>::infinity(), step);
    return std::bit_cast<std::uint64_t>(step == 0 ? exact : std::nextafter(exact, towards));
  }

  detail::ChoiceLog log_;
};

}  // namespace graft
