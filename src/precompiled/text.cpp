// See graft/support/precompiled.hpp. Taking an inline function's address compiles it here.
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>

namespace graft {

template <class T>
using Print = std::string (*)(T, const PrintOptions&);

[[gnu::used]] static constexpr auto parse = &parse_program;
[[gnu::used]] static constexpr Print<Operation> print_op = &to_string;
[[gnu::used]] static constexpr Print<const Program&> print_program = &to_string;

}  // namespace graft
