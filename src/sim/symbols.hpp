// The names in scope while a kernel is decoded, and the storage that they are given.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/kernel.hpp"

namespace graft::sim {

/// Throws a `Fault` that rejects the module. The decoder adds the kernel and the line.
[[noreturn]] void refuse(std::string why);
[[noreturn]] void refuse_unknown();

/// Loads, stores and conversions may use a register that is wider than their type.
enum class Fit : std::uint8_t { exact, at_least };

struct Location {
  Space space;
  Address address;
};

class Symbols {
 public:
  explicit Symbols(Kernel& kernel) : kernel_(kernel) { open_scope(); }

  void open_scope();
  void close_scope() { scopes_.pop_back(); }

  /// Declares a variable in the current scope. A `.param` here is an argument of a call, and is
  /// kept in local memory.
  void declare(const Variable& variable);
  void declare_kernel_parameter(const Variable& variable);
  void bind(std::string_view name, Location location);
  std::optional<Location> location(std::string_view name);

  /// Returns the operand's register. A number or a variable's address gets a constant register.
  Register source(const Operand& operand, Type type, Fit fit = Fit::exact);
  Register destination(const Operand& operand, Type type, Fit fit = Fit::exact);
  Register constant(std::uint64_t bits, bool wide);
  /// The flag that `add.cc` writes and `addc` reads.
  Register carry();
  std::size_t parameter_bytes() const { return kernel_.parameter_bytes; }

 private:
  struct Symbol {
    const Variable* variable = nullptr;
    std::optional<Location> location{};
    std::map<std::uint64_t, Register> registers{};  ///< Keyed by number, allocated on first use.
  };

  Register allocate(bool wide);
  Register named_register(std::string_view name, Type type, Fit fit);
  std::optional<Register> special_register(std::string_view name);
  Location place_shared(const Variable& variable);

  Kernel& kernel_;
  std::vector<std::unordered_map<std::string_view, Symbol>> scopes_;
  std::map<std::pair<std::uint64_t, bool>, Register> constants_;
  std::map<const Variable*, Location> shared_;
  std::optional<Register> carry_;
};

}  // namespace graft::sim
