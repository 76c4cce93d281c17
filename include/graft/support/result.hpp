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

/// Returns success, or failure if `condition` is false.
constexpr LogicalResult success(bool condition = true) { return LogicalResult(condition); }
/// Returns failure.
constexpr LogicalResult failure() { return LogicalResult(false); }
/// Whether a `LogicalResult` or a `FailureOr` is a success.
constexpr bool succeeded(LogicalResult result) { return result.succeeded(); }
/// Whether a `LogicalResult` or a `FailureOr` is a failure.
constexpr bool failed(LogicalResult result) { return result.failed(); }

/// A `T`, or a failure whose diagnostic has been reported.
template <class T>
class [[nodiscard]] FailureOr : public std::optional<T> {
 public:
  /// Constructs a failure. The argument must not be a success.
  constexpr FailureOr([[maybe_unused]] LogicalResult failure) {}
  template <class U = T>
    requires(std::convertible_to<U, T> && !std::same_as<std::remove_cvref_t<U>, FailureOr> &&
             !std::same_as<std::remove_cvref_t<U>, LogicalResult>)
  constexpr FailureOr(U&& value) : std::optional<T>(std::in_place, std::forward<U>(value)) {}

  constexpr operator LogicalResult() const { return success(this->has_value()); }
};

}  // namespace graft
