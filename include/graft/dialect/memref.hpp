// The `memref` dialect: MLIR's allocations, loads and stores. An access out of bounds is undefined.
#pragma once

#include <graft/dialect/ub.hpp>

namespace graft::memref {

/// A reference to an array in memory, such as `memref<?x4xf32>`.
struct MemRefType {
  static constexpr TypeSpec spec{"memref", "A reference to an array in memory."};
  static constexpr std::int64_t dynamic = -1;
  Array<std::int64_t> shape;
  Type element;
  String layout{};  ///< The layout and the memory space, as written. Usually empty.
  GRAFT_FIELDS(MemRefType, shape, element, layout);

  /// Whether different indices may name the same element, which a layout makes possible.
  bool may_overlap() const { return !layout.empty() && !graft::detail::is_digit(layout.view()[0]); }

  void print(TextWriter& out) const {
    out << '<';
    for (const std::int64_t extent : shape) {
      if (extent == dynamic) {
        out << "?x";
      } else {
        out << extent << 'x';
      }
    }
    out << element << (layout.empty() ? "" : ", ") << layout << '>';
  }
  [[gnu::noinline]] static FailureOr<MemRefType> parse(TextReader& in) {
    if (!in.expect("<")) return failure();
    std::vector<std::int64_t> shape;
    while (in.peek() == '?' || graft::detail::is_digit(in.peek())) {
      const FailureOr<std::int64_t> extent = in.consume("?") ? dynamic : in.integer();
      if (!extent || !in.expect("x")) return failure();
      shape.push_back(*extent);
    }
    Type element;
    if (!in.read(element)) return failure();
    std::string layout;
    while (in.consume(",")) {
      const FailureOr<std::string> part = in.opaque();
      if (!part) return failure();
      layout += (layout.empty() ? "" : ", ") + *part;
    }
    if (!in.expect(">")) return failure();
    return MemRefType{shape, element, layout};
  }
};

namespace detail {

/// Accepts any memref. One of unknown rank is kept as text, in an `OpaqueType`.
struct AnyMemRef {
  static constexpr std::string_view description = "a memref";
  static bool accepts(Type type) { return type.is<MemRefType>() || type.is<OpaqueType>(); }
};

inline LogicalResult check_indices(InferContext& context, const MemRefType& type,
                                   ValueRange indices) {
  if (indices.size() == type.shape.size()) return success();
  return context.error("needs ", type.shape.size(), " indices, but has ", indices.size());
}

template <Name name, bool on_stack>
struct Allocation {
  static constexpr OpSpec spec{name, allocates,
                               on_stack ? "New memory, which lasts until the function returns."
                                        : "New memory, which lasts until `memref.dealloc`."};
  Operands<IndexType> dynamicSizes{}, symbolOperands{};
  std::optional<std::int64_t> alignment{};
  Result<MemRefType> memref{};
  GRAFT_FIELDS(Allocation, dynamicSizes, symbolOperands, alignment, memref);
  static constexpr Syntax syntax{
      "`(` $dynamicSizes `)` (`[` $symbolOperands `]`)? attr-dict `:` type($memref)"};

  LogicalResult verify(InferContext& context) const {
    const std::size_t wanted = std::ranges::count(memref.typed().shape, MemRefType::dynamic);
    if (dynamicSizes.size() == wanted) return success();
    return context.error("needs ", wanted, " sizes, but has ", dynamicSizes.size());
  }
  void effects(Effects& effects) const { effects.allocate(memref); }

  Type slot_type() const
    requires on_stack
  {
    const MemRefType& type = memref.typed();
    const bool is_single = std::ranges::count(type.shape, 1) == std::ssize(type.shape);
    return is_single ? type.element : Type();
  }
  std::optional<std::uint64_t> num_elements() const {
    std::uint64_t count = 1;
    for (const std::int64_t extent : memref.typed().shape) {
      if (extent == MemRefType::dynamic || __builtin_mul_overflow(count, extent, &count))
        return std::nullopt;
    }
    return count;
  }
  Value initial_value(Builder& builder) const {
    return builder.create(ub::Poison{.result = memref.typed().element});
  }
};

}  // namespace detail

/// Stack and heap allocations, with the fields `dynamicSizes` (one for each `?`) and `memref`.
using Alloca = detail::Allocation<"memref.alloca", true>;
using Alloc = detail::Allocation<"memref.alloc", false>;

/// `memref.dealloc`: frees the result of `memref.alloc`.
struct Dealloc {
  static constexpr OpSpec spec{"memref.dealloc", writes, "Frees what `memref.alloc` gave."};
  Operand<detail::AnyMemRef> memref;
  GRAFT_FIELDS(Dealloc, memref);
  static constexpr Syntax syntax{"$memref attr-dict `:` type($memref)"};

  void effects(Effects& effects) const { effects.free(memref); }
};

/// `memref.load`: reads one element.
struct Load {
  static constexpr OpSpec spec{"memref.load", reads, "Reads one element."};
  Operand<MemRefType> memref;
  Operands<IndexType> indices{};
  std::optional<bool> nontemporal{};
  std::optional<std::int64_t> alignment{};
  Result<> result{};
  GRAFT_FIELDS(Load, memref, indices, nontemporal, alignment, result);
  static constexpr Syntax syntax{"$memref `[` $indices `]` attr-dict `:` type($memref)"};

  FailureOr<Type> infer(InferContext& context) const {
    if (failed(detail::check_indices(context, memref.typed(), indices))) return failure();
    return memref.typed().element;
  }
  void effects(Effects& effects) const {
    if (memref.typed().may_overlap()) return effects.read(memref);
    effects.load(result, memref, indices);
  }
};

/// `memref.store`: writes one element.
struct Store {
  static constexpr OpSpec spec{"memref.store", writes, "Writes one element."};
  Operand<> value;
  Operand<MemRefType> memref;
  Operands<IndexType> indices{};
  std::optional<bool> nontemporal{};
  std::optional<std::int64_t> alignment{};
  GRAFT_FIELDS(Store, value, memref, indices, nontemporal, alignment);
  static constexpr Syntax syntax{"$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"};

  LogicalResult verify(InferContext& context) const {
    if (value.type() != memref.typed().element)
      return context.error("stores ", value.type(), " in ", memref.type());
    return detail::check_indices(context, memref.typed(), indices);
  }
  void effects(Effects& effects) const {
    if (memref.typed().may_overlap()) return effects.write(memref);
    effects.store(value, memref, indices);
  }
};

/// The type and all the ops of `memref`, for `context.load`.
using Dialect = graft::Dialect<MemRefType, Alloca, Alloc, Dealloc, Load, Store>;

}  // namespace graft::memref
