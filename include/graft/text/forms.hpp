// What the parser and the printer must agree on.
#pragma once

#include <graft/ir.hpp>
#include <string>

namespace graft::detail {

/// What a file holds besides its ops. Attributes that are kept as text may refer to it, so the
/// parser leaves it in the program's state and the printer writes it back.
struct FileSurroundings {
  std::string before;  ///< Aliases.
  std::string after;   ///< Aliases of locations that came after their uses, and `{-# ... #-}`.
};

/// Whether the op's short form is that of a function: `@name(%0: i32) -> i32 { ... }`.
inline bool is_function_like(const OpDescriptor& op) {
  return op.field_names == "sym_name, function_type, sym_visibility, body" &&
         op.layout.regions.fields == 1 && op.layout.attribute_bytes == 48;
}

/// The fields of such an op, as they are stored.
struct FunctionFields {
  String name;
  Type type;
  std::optional<String> visibility;
  GRAFT_FIELDS(FunctionFields, name, type, visibility);
};
static_assert(sizeof(FunctionFields) == 48);

/// Whether the op's short form has its one attribute without a name: `arith.constant 1 : i32`.
inline bool has_bare_attribute(const OpDescriptor& op) {
  return has_any(op.spec.traits, constant_like) && op.fields.size() == 2 &&
         op.fields[0].kind == FieldKind::attribute && op.layout.results.fields == 1;
}

}  // namespace graft::detail
