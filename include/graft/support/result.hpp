// The error model of the headers: a function reports a diagnostic and returns a failure.
#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

namespace graft {

/// Success or failure. It does not convert to bool, so that neither is mistaken for "changed".
class [[nodiscard]] LogicalResult {
 public:
  constexpr explicit LogicalResult(bool succeeded) : succeeded_(succeeded) {}
  constexpr bool succeeded() const { return succeeded_; }
  constexpr bool failed() const { return !succeeded_; }

 private:
  bool succeeded_;
};

/// To make one, and to test one or a FailureOr.
constexpr LogicalResult success(bool condition = true) { return LogicalResult(condition); }
constexpr LogicalResult failure() { return LogicalResult(false); }
constexpr bool succeeded(LogicalResult result) { return result.succeeded(); }
constexpr bool failed(LogicalResult result) { return result.failed(); }

/// A `T`, or a failure whose diagnostic has been reported.
template <class T>
class [[nodiscard]] FailureOr : public std::optional<T> {
 public:
  /// `failure` must be one.
  constexpr FailureOr([[maybe_unused]] LogicalResult failure) {}
  template <class U = T>
    requires(std::convertible_to<U, T> && !std::same_as<std::remove_cvref_t<U>, FailureOr> &&
             !std::same_as<std::remove_cvref_t<U>, LogicalResult>)
  constexpr FailureOr(U&& value) : std::optional<T>(std::in_place, std::forward<U>(value)) {}

  constexpr operator LogicalResult() const { return success(this->has_value()); }
};

}  // namespace graft
