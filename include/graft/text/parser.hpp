// Reads the IR's text forms.
#pragma once

#include <graft/ir/verifier.hpp>
#include <graft/support/precompiled.hpp>
#include <graft/text/options.hpp>
#include <graft/text/source.hpp>

#ifndef GRAFT_PRECOMPILED
#include <graft/text/op_parser.hpp>
#endif

namespace graft {

/// Parses a program. Load the dialects into the context first. The first error is reported, with
/// its line and column.
GRAFT_LIBRARY FailureOr<Program> parse_program(Context& context, std::string_view text,
                                               const ParseOptions& options = {});

#ifndef GRAFT_PRECOMPILED
inline FailureOr<Program> parse_program(Context& context, std::string_view text,
                                        const ParseOptions& options) {
  text = detail::without_byte_order_mark(text);
  if (failed(detail::check_encoding(context, options.name, text))) return failure();
  if (text.starts_with("ML\xEFR")) {
    return context.error(context.location(options.name),
                         "this is MLIR bytecode; convert it with mlir-opt --mlir-print-op-generic");
  }
  return options.allow_unregistered ? detail::read_or_migrate(context, text, options)
                                    : detail::read_program(context, text, options);
}
#endif

}  // namespace graft
