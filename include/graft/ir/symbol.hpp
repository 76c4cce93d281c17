// Symbols: ops that others name instead of using their results. A symbol is an op with a String
// field `sym_name`, directly inside an op with the trait `symbol_table`.
#pragma once

#include <graft/ir/ancestors.hpp>
#include <graft/ir/edit.hpp>
#include <string_view>
#include <unordered_map>

namespace graft {

/// An attribute that names a symbol: `@main`.
struct SymbolRef {
  String name;
  GRAFT_FIELDS(SymbolRef, name);

  void print(TextWriter& out) const { (out << '@').name(name); }
  static FailureOr<SymbolRef> parse(TextReader& in) {
    if (!in.expect("@")) return failure();
    const FailureOr<std::string> name = in.name();
    if (!name) return failure();
    return SymbolRef{*name};
  }
};

/// Returns the op's `sym_name`, or an empty string if the op is not a symbol. The string lasts as
/// long as the context.
[[gnu::noinline]] inline std::string_view symbol_name(Operation op) {
  const detail::OpDescriptor* descriptor = op.impl()->info->descriptor;
  for (std::size_t i = 0; descriptor != nullptr && i < descriptor->fields.size(); ++i) {
    const detail::AttributeInfo* attribute = descriptor->fields[i].attribute;
    if (attribute != nullptr &&
        attribute->description == detail::AttributeTraits<String>::description &&
        descriptor->fields[i].name == "sym_name") {
      return *reinterpret_cast<const String*>(op.impl()->attributes() +
                                              descriptor->fields[i].position);
    }
  }
  const std::optional<String> name = op.attribute<String>("sym_name");
  return name ? op.context().intern(*name)->view() : std::string_view();
}

/// An index of symbols. Each table is read when it is first asked about, and not again.
class SymbolTables {
 public:
  /// Looks `name` up in the nearest symbol table that is or encloses `from`. Returns null if it is
  /// not there.
  [[gnu::noinline]] Operation lookup(Operation from, std::string_view name) {
    for (from = nearest_table(from); from; from = nearest_table(from.parent_op())) {
      const auto [table, is_new] = tables_.try_emplace(from);
      if (is_new) read(from, table->second);
      const auto found = table->second.find(name);
      if (found != table->second.end()) return found->second;
      if (from.has(symbol_table)) break;
    }
    return {};
  }

  /// Returns the first op that `lookup` looks in, or null.
  Operation nearest_table(Operation from) {
    // An unregistered op with a name may be a table, as `gpu.module` is.
    return ancestors_.nearest(from, [](Operation op) {
      return op.has(symbol_table) || (!op.is_registered() && op.has_attribute("sym_name"));
    });
  }

 private:
  using Table = std::unordered_map<std::string_view, Operation>;

  static void read(Operation owner, Table& table) {
    owner.walk_preorder([&](Operation op) {
      if (op == owner) return WalkResult::advance;
      if (const std::string_view name = symbol_name(op); !name.empty()) table.emplace(name, op);
      return WalkResult::skip;
    });
  }

  std::unordered_map<Operation, Table> tables_;
  detail::AncestorCache ancestors_;
};

/// Looks up one symbol, in time proportional to the size of the table. For many lookups, use
/// `SymbolTables`.
inline Operation lookup_symbol(Operation from, std::string_view name) {
  return SymbolTables().lookup(from, name);
}

/// An op that refers to symbols has `LogicalResult verify_symbols(Operation, SymbolTables&) const`.
struct SymbolUser {
  static constexpr InterfaceSpec spec{"graft.symbol_user"};
  LogicalResult (*verify_symbols)(Operation, SymbolTables&);

  template <class T>
    requires requires { &T::verify_symbols; }
  static constexpr SymbolUser of() {
    return {[](Operation op, SymbolTables& tables) {
      return op.cast<T>()->verify_symbols(op, tables);
    }};
  }
};

/// An op that calls the symbol in its field `SymbolRef callee`, passing all its operands. The
/// callee's first region is its body.
struct CallLike {
  static constexpr InterfaceSpec spec{"graft.call"};
  std::string_view (*callee)(Operation);

  template <class T>
    requires requires { &T::callee; }
  static constexpr CallLike of() {
    return {[](Operation op) { return op.context().intern(op.cast<T>()->callee.name)->view(); }};
  }
};

}  // namespace graft
