// The syntax tree of PTX. Names are not resolved, and all string views point into the text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graft::sim {

struct Type {
  enum Kind : std::uint8_t { bits, unsigned_integer, signed_integer, floating, bfloat, predicate };
  Kind kind = bits;
  std::uint8_t width = 0;

  /// Parses a type's name, such as `u32` or `pred`.
  static std::optional<Type> named(std::string_view name);
  bool operator==(const Type&) const = default;
  bool is_float() const { return kind == floating || kind == bfloat; }
  bool is_integer() const {
    return kind == bits || kind == unsigned_integer || kind == signed_integer;
  }
  bool is_signed() const { return kind == signed_integer; }
  unsigned bytes() const { return width / 8U; }
};

enum class Space : std::uint8_t { generic, global, shared, local, parameter, registers };

struct Operand {
  enum class Kind : std::uint8_t {
    name,     ///< `%r1`, `!%p1`, `table+8`
    integer,  ///< `-1`
    f32,      ///< `0f3F800000`
    f64,      ///< `0d3FF0000000000000`
    address,  ///< `[%rd1+4]`
    group,    ///< `{%f1, %f2}`, `(param0)`, `%r1|%p1`
  };
  Kind kind = Kind::name;
  bool negated = false;
  std::string_view name{};
  std::uint64_t value = 0;  ///< A number's bits, or the offset from a name.
  std::vector<Operand> members{};
};

struct Variable {
  Space space = Space::registers;
  Type type{};
  std::string_view name{};
  std::uint64_t alignment = 1;
  std::uint64_t bytes = 0;
  std::uint64_t numbered = 0;  ///< `%r<5>` declares `%r0` to `%r4`.
  bool external = false;       ///< Dynamic shared memory.
  std::string initial{};
};

struct Statement {
  enum class Kind : std::uint8_t { open_scope, close_scope, label, variable, instruction };
  Kind kind;
  std::uint32_t line;
  std::string_view word{};  ///< The label, or the opcode with its modifiers.
  std::optional<Operand> guard{};
  std::vector<Operand> operands{};
  std::size_t variable = 0;  ///< An index into the function's `variables`.
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::uint64_t least_threads = 1, most_threads = 1024;
  std::vector<Variable> results, parameters, variables;
  std::vector<Statement> body;
};

struct ModuleSyntax {
  std::vector<Variable> variables;
  std::vector<Function> functions;  ///< Only the functions that have a body.
};

/// Parses a module. Throws `Fault` for a syntax error.
ModuleSyntax parse_ptx(std::string_view text);

/// Quotes a line for a message, as in "PTX line 12 (`add.s32 %r1, %r2, 1;`)".
std::string describe_line(std::string_view text, std::uint32_t line);

}  // namespace graft::sim
