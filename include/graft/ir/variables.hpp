// Variables are names in types and attributes that stand for run-time values, as `n` does in a
// tensor of n rows. An attribute lists its variables in `void variables(VariableVisitor) const`; a
// type has the variables of its fields.
//
// A variable is bound by the first op or block argument in scope that mentions it. Any other op
// that mentions it depends on that binding as on an operand, so a pass must not hoist the op above
// it.
#pragma once

#include <graft/ir/builtin_types.hpp>
#include <graft/ir/operation.hpp>

namespace graft {

/// Calls `visit` on each variable in the types of `values`.
inline void for_each_variable(ValueRange values, VariableVisitor visit) {
  for (const Value value : values) detail::find_variables(value.type(), visit);
}

/// Calls `visit` on each variable in the op's attributes and result types.
inline void for_each_variable(Operation op, VariableVisitor visit) {
  for_each_variable(op.results(), visit);
  if (!op.is_registered() || op.impl()->info->attribute_bytes == 0) return;
  for (const detail::FieldInfo& field : op.impl()->info->descriptor->fields) {
    if (field.attribute != nullptr && field.attribute->find_variables != nullptr)
      field.attribute->find_variables(op.impl()->attributes() + field.position, visit);
  }
}

/// Whether the op's attributes or result types mention any variable.
inline bool mentions_variables(Operation op) {
  bool found = false;
  for_each_variable(op, [&](std::string_view) { found = true; });
  return found;
}

}  // namespace graft
