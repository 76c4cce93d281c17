// Variables are names in types and attributes that stand for run-time values, as `n` does in a
// tensor of n rows. An attribute shows its own by `void variables(VariableVisitor) const`; a type
// has those of its fields.
//
// A variable is bound by the first op or block argument in scope that mentions it. Whatever else
// mentions it depends on that place, as if on an operand, and a pass must not move it above there.
#pragma once

#include <graft/ir/builtin_types.hpp>
#include <graft/ir/operation.hpp>

namespace graft {

inline void for_each_variable(ValueRange values, VariableVisitor visit) {
  for (const Value value : values) detail::find_variables(value.type(), visit);
}

/// Those in the op's attributes and result types.
inline void for_each_variable(Operation op, VariableVisitor visit) {
  for_each_variable(op.results(), visit);
  if (!op.is_registered() || op.impl()->info->attribute_bytes == 0) return;
  for (const detail::FieldInfo& field : op.impl()->info->descriptor->fields) {
    if (field.attribute != nullptr && field.attribute->find_variables != nullptr)
      field.attribute->find_variables(op.impl()->attributes() + field.position, visit);
  }
}

inline bool mentions_variables(Operation op) {
  bool found = false;
  for_each_variable(op, [&](std::string_view) { found = true; });
  return found;
}

}  // namespace graft
