// Prints the IR in MLIR's generic form or in the short form. The short form is the op's own syntax
// if it has one, and is otherwise derived from its declaration.
//
//   %2 = "toy.pad"(%0, %1) <{width = 3 : i64}> : (i32, i32) -> i32
//   %2 = toy.pad %0, %1 {width = 3} : i32
#pragma once

#include <cstdio>
#include <graft/ir.hpp>
#include <graft/support/precompiled.hpp>
#include <graft/text/options.hpp>
#include <string>

#ifndef GRAFT_PRECOMPILED
#include <graft/text/op_printer.hpp>
#endif

namespace graft {

/// Returns the text of `op`. Values from outside `op` are numbered as they appear.
GRAFT_LIBRARY std::string to_string(Operation op, const PrintOptions& options = {});
/// Returns text that `parse_program` reads back. The short form omits the outer module unless it is
/// needed, such as for its attributes or its location.
GRAFT_LIBRARY std::string to_string(const Program& program, const PrintOptions& options = {});

#ifndef GRAFT_PRECOMPILED
inline std::string to_string(Operation op, const PrintOptions& options) {
  TextWriter out;
  detail::Printer(out, options).print(op);
  return out.take();
}

inline std::string to_string(const Program& program, const PrintOptions& options) {
  const auto* surroundings = program.find_state<detail::FileSurroundings>();
  const Operation module = program.module();
  const Block body = program.body();
  TextWriter out;
  detail::Printer printer(out, options);
  if (surroundings != nullptr) out << surroundings->before;
  if (options.generic || detail::extras_of(module) != nullptr || module.location() ||
      !body.arguments().empty() || (body.front() == body.back() && body.front().is<ModuleOp>())) {
    printer.print(module);
  } else {
    for (const Operation op : body.ops()) printer.print(op);
  }
  if (surroundings != nullptr) out << surroundings->after;
  return out.take();
}
#endif

namespace detail {

/// Implements `Operation::dump`.
inline void print_to_stderr(Operation op) {
  const std::string text = to_string(op, {.max_buffer_bytes = 64});
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace detail

}  // namespace graft
