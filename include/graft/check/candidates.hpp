// Test values derived from a rule's constants: those at which the rule is most likely to be wrong.
#pragma once

#include <charconv>
#include <graft/check/choices.hpp>
#include <string_view>
#include <unordered_set>

namespace graft::detail {

/// Returns the numbers in the printed text of an instance, whether they came from a rule, its
/// computations or C++.
inline Constants numbers_in(std::string_view text) {
  Constants constants;
  const char* const end = text.data() + text.size();
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i > 0 && std::string_view(" ([{<,=").find(text[i - 1]) == text.npos) continue;
    std::int64_t integer = 0;
    double real = 0;
    const auto as_integer = std::from_chars(text.data() + i, end, integer);
    const auto as_real = std::from_chars(text.data() + i, end, real);
    if (as_integer.ec == std::errc{} && as_integer.ptr == as_real.ptr) {
      constants.add(integer);
    } else if (as_real.ec == std::errc{}) {
      constants.add(real);
    }
  }
  return constants;
}

/// Lists distinct values of a domain, the most promising first: the constants, their neighbours,
/// and the solutions of `x op constant == constant` in one step and in two.
class Candidates {
 public:
  Candidates(Domain domain, const Constants& constants) : domain_(domain) {
    if (domain.is_float) {
      derive(constants.floats);
      for (const double value : edge_floats) add(value);
    } else {
      derive(constants.integers);
      for (const std::int64_t value : edge_integers) add(value);
      // All 8-bit values, since the real type may be narrower than the domain says.
      for (std::int64_t value = -128; value < 256; ++value) add(value);
    }
  }

  const std::vector<std::uint64_t>& values() const { return values_; }

 private:
  // How many constants are used. The work grows with the square and the cube of these limits.
  static constexpr std::size_t most_for_one_step = 8, most_for_two_steps = 3;

  template <class T>
  void derive(const std::vector<T>& constants) {
    for (const T value : constants) add(value);
    for (const T value : constants) add_neighbours(value);
    const auto solve = [&](const std::vector<T>& targets, std::size_t most) {
      std::vector<T> solutions;
      for (const T target : targets) {
        for (std::size_t i = 0; i < std::min(constants.size(), most); ++i)
          append_solutions(constants[i], target, solutions);
      }
      for (const T value : solutions) add(value);
      return solutions;
    };
    const auto first = [&](std::size_t most) {
      return std::vector<T>(constants.begin(),
                            constants.begin() + std::min(constants.size(), most));
    };
    std::vector<T> targets = first(most_for_one_step);
    append_limits(targets);
    const std::vector<T> solutions = solve(targets, most_for_one_step);
    solve(solve(first(most_for_two_steps), most_for_two_steps), most_for_two_steps);
    for (const T value : solutions) add_neighbours(value);
  }

  // Adds 0 and the limits of the type, where a result is about to overflow.
  void append_limits(std::vector<std::int64_t>& targets) const {
    const unsigned width = domain_.width == 0 || domain_.width > 64 ? 64 : domain_.width;
    const std::int64_t lowest = std::numeric_limits<std::int64_t>::min() >> (64 - width);
    targets.insert(targets.end(), {0, lowest, ~lowest});
  }
  static void append_limits(std::vector<double>& targets) { targets.push_back(0); }

  static void append_solutions(std::int64_t constant, std::int64_t target,
                               std::vector<std::int64_t>& solutions) {
    const auto k = static_cast<std::uint64_t>(constant), t = static_cast<std::uint64_t>(target);
    std::vector<std::uint64_t> found{t - k, t + k, k - t, t * k, t ^ k, t | k};
    if (k < 64) found.insert(found.end(), {t << k, t >> k, std::uint64_t{1} << k});
    if (constant != 0 && constant != -1) found.push_back(target / constant);
    if (k % 2 == 1) {
      // Newton's iteration doubles the correct bits of the inverse modulo 2^64.
      std::uint64_t inverse = k;
      for (int i = 0; i < 5; ++i) inverse *= 2 - k * inverse;
      found.push_back(t * inverse);
    }
    solutions.insert(solutions.end(), found.begin(), found.end());
  }
  static void append_solutions(double k, double t, std::vector<double>& solutions) {
    solutions.insert(solutions.end(), {t - k, t + k, k - t, t * k});
    if (k != 0) solutions.push_back(t / k);
    if (t != 0) solutions.push_back(k / t);
  }

  void add_neighbours(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    for (const std::uint64_t near : {bits + 1, bits - 1, 0 - bits, ~bits}) add_bits(near);
  }
  void add_neighbours(double value) {
    const double infinity = std::numeric_limits<double>::infinity();
    for (const double towards : {infinity, -infinity}) {
      add(std::nextafter(value, towards));
      // The neighbours at one ulp of an f32, and of an f16.
      for (const int digits : {23, 10}) {
        if (std::isnormal(value))
          add(value + std::copysign(std::ldexp(1.0, std::ilogb(value) - digits), towards));
      }
    }
    for (const double near : {value + 1, value - 1, -value}) add(near);
  }

  void add(std::int64_t value) { add_bits(static_cast<std::uint64_t>(value)); }
  void add(double value) { add_bits(std::bit_cast<std::uint64_t>(value)); }
  void add_bits(std::uint64_t bits) {
    if (seen_.insert(domain_.narrow(bits)).second) values_.push_back(domain_.narrow(bits));
  }

  Domain domain_;
  std::vector<std::uint64_t> values_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace graft::detail
