// Writes the IR in MLIR's generic syntax, or in short: by an op's own syntax if it has one, and
// else in a form derived from its declaration.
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

/// Values from outside `op` are numbered as they appear.
GRAFT_LIBRARY std::string to_string(Operation op, const PrintOptions& options = {});
/// Text that `parse_program` reads back. The short form leaves out a module with nothing to say.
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

/// What `Operation::dump` calls.
inline void print_to_stderr(Operation op) {
  const std::string text = to_string(op, {.max_buffer_bytes = 64});
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace detail

}  // namespace graft
