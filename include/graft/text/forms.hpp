// The details of the text forms on which the parser and the printer must agree.
#pragma once

#include <algorithm>
#include <graft/ir.hpp>
#include <string>
#include <vector>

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

/// The attributes of a function-like op, as they are stored.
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

/// Whether the generic form has `operandSegmentSizes`: one number for each operand field, and in a
/// branch then one for each successor field.
inline bool writes_segments(const OpLayout& layout) {
  return layout.operands.flexible + (layout.is_branch ? layout.successors.fields : 0) > 1;
}

/// Returns the name of the attribute in which the generic form lists the operand count of each
/// variadic successor: `case_operand_segments` for `Successors case_`. It is empty for other ops.
inline std::string successor_segments_name(const OpDescriptor& op) {
  for (const FieldInfo& field : op.fields) {
    if (field.kind == FieldKind::successor && field.arity == Arity::variadic)
      return std::string(field.name) + "_operand_segments";
  }
  return {};
}

/// Returns how many insertions, deletions, substitutions and swaps of neighbours turn `a` into `b`.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::size_t width = b.size() + 1;
  std::vector<std::size_t> table((a.size() + 1) * width);
  const auto at = [&](std::size_t i, std::size_t k) -> std::size_t& {
    return table[i * width + k];
  };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t k = 0; k <= b.size(); ++k) {
      if (i == 0 || k == 0) {
        at(i, k) = i + k;
        continue;
      }
      const std::size_t change = a[i - 1] == b[k - 1] ? 0 : 1;
      at(i, k) = std::min({at(i - 1, k) + 1, at(i, k - 1) + 1, at(i - 1, k - 1) + change});
      if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
        at(i, k) = std::min(at(i, k), at(i - 2, k - 2) + 1);
    }
  }
  return table.back();
}

/// Returns the optional or defaulted attribute of `op` of which `name` looks like a misspelling, or
/// null. The parser accepts such a name as an extra attribute only if it is quoted.
[[gnu::noinline]] inline const FieldInfo* misspelt_field(const OpDescriptor* op,
                                                         std::string_view name) {
  if (op == nullptr || name.find('.') != name.npos) return nullptr;
  const auto letters = [](std::string_view word) {
    std::string lower;
    for (const char c : word) {
      if (c != '_') lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return lower;
  };
  for (const FieldInfo& field : op->fields) {
    if (field.attribute == nullptr || !field.attribute->has_default) continue;
    const std::string wanted = letters(field.name), given = letters(name);
    const std::size_t max_distance = std::min<std::size_t>(wanted.size() / 3, 2);
    if (given.size() <= wanted.size() + max_distance &&
        edit_distance(wanted, given) <= max_distance)
      return &field;
  }
  return nullptr;
}

/// Whether the attribute has the value that it gets when a text leaves it out.
inline bool is_default(const FieldInfo& field, const std::byte* attributes) {
  const std::byte* stored = attributes + field.position;
  return std::all_of(stored, stored + field.attribute->size,
                     [](std::byte b) { return b == std::byte{}; });
}

}  // namespace graft::detail
