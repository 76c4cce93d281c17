// The typed view of an op.
//
//   if (Op<Broadcast> b = op.as<Broadcast>()) use(b->input, b->axes);
//   b.set(&Broadcast::input, y);
#pragma once

#include <array>
#include <graft/ir/edit.hpp>
#include <graft/ir/op_fields.hpp>

namespace graft {
namespace detail {

template <std::size_t N>
struct PlacedFields {
  std::array<FieldInfo, N> fields;
  OpLayout layout;
};

/// Assigns each field its name and position, and returns the op's layout.
constexpr OpLayout place_fields(std::span<FieldInfo> fields, const OpSpec& spec,
                                std::string_view names) {
  OpLayout layout;
  layout.is_branch = has_any(spec.traits, branch_like);
  layout.fingerprint = hash_combine(hash_combine(hash_name(spec.name), hash_name(names)),
                                    static_cast<std::uint32_t>(spec.traits));
  for (FieldInfo& field : fields) {
    field.name = field_name(names, &field - fields.data());
    if (field.kind == FieldKind::attribute) {
      const std::uint32_t size = field.attribute->size;
      const std::uint32_t alignment = std::min(size & (0 - size), 8U);
      field.position = static_cast<std::uint32_t>(round_up(layout.attribute_bytes, alignment));
      layout.attribute_bytes = field.position + size;
      layout.has_buffers |= field.attribute->is_buffer;
      layout.fingerprint ^= hash_name(field.attribute->description) + size;
    } else {
      FieldCount& count = field.kind == FieldKind::operand  ? layout.operands
                          : field.kind == FieldKind::result ? layout.results
                          : field.kind == FieldKind::region ? layout.regions
                                                            : layout.successors;
      field.position = count.fields++;
      if (field.arity != Arity::one && count.flexible++ == 0) count.first_flexible = field.position;
    }
    layout.fingerprint = hash_combine(layout.fingerprint, 4 * static_cast<unsigned>(field.kind) +
                                                              static_cast<unsigned>(field.arity));
  }
  if (layout.has_segments()) {
    layout.segments_offset = static_cast<std::uint32_t>(round_up(layout.attribute_bytes, 4));
    layout.attribute_bytes = layout.segments_offset + 4 * layout.operands.fields;
  }
  layout.attribute_bytes = static_cast<std::uint32_t>(round_up(layout.attribute_bytes, 8));
  return layout;
}

template <class... F>
constexpr auto place_fields(FieldList<F...>, const OpSpec& spec, std::string_view names) {
  PlacedFields<sizeof...(F)> placed{{FieldTraits<typename F::Type>::info()...}, {}};
  placed.layout = place_fields(placed.fields, spec, names);
  return placed;
}

/// The fields and the layout of the op T, computed at compile time.
template <class T>
inline constexpr auto placed = place_fields(FieldsOf<T>{}, T::spec, T::graft_field_names);

template <class F>
[[gnu::always_inline]] inline F load_field(OpData* data, const OpLayout& layout,
                                           std::uint32_t position) {
  using Traits = FieldTraits<F>;
  const Operation op(data);
  if constexpr (Traits::kind == FieldKind::attribute) {
    return load_attribute<F>(data->attributes() + position);
  } else if constexpr (Traits::kind == FieldKind::operand) {
    const Segment segment = operand_segment(data, layout, position);
    if constexpr (Traits::arity == Arity::variadic) {
      return {View{}, {ValueSource::operands, &*data->operands, segment.size, segment.begin}};
    } else if constexpr (Traits::arity == Arity::optional) {
      return segment.size != 0 ? operand_at(op, segment.begin) : Value();
    } else {
      return operand_at(op, segment.begin);
    }
  } else if constexpr (Traits::kind == FieldKind::result) {
    const Segment segment = segment_of(layout.results, position, data->num_results());
    if constexpr (Traits::arity == Arity::variadic) {
      return {View{}, {ValueSource::results, data, segment.size, segment.begin}};
    } else {
      return {View{}, Value(data->result(segment.begin))};
    }
  } else if constexpr (Traits::kind == FieldKind::region) {
    return Region(data->side().regions() + position);
  } else {
    const Segment segment = segment_of(layout.successors, position, op.num_successors());
    if constexpr (Traits::arity == Arity::variadic) {
      return {View{}, op, segment.begin, segment.size};
    } else {
      return Successor::of(op, segment.begin);
    }
  }
}

/// Like `load_field`, with `operands` in place of the op's own.
template <class F>
[[gnu::always_inline]] inline F load_field(OpData* data, const OpLayout& layout,
                                           std::uint32_t position,
                                           [[maybe_unused]] const ValueRange& operands) {
  using Traits = FieldTraits<F>;
  if constexpr (Traits::kind != FieldKind::operand) {
    return load_field<F>(data, layout, position);
  } else {
    const Segment segment = operand_segment(data, layout, position);
    if constexpr (Traits::arity == Arity::variadic) {
      return {View{}, operands.slice(segment.begin, segment.size)};
    } else {
      return segment.size != 0 ? operands.unchecked(segment.begin) : Value();
    }
  }
}

/// Reads the op's fields into a T. It is inlined, so that only the fields that the caller uses are
/// loaded.
template <class T, class... F>
[[gnu::always_inline]] inline T load_op([[maybe_unused]] OpData* op, FieldList<F...>) {
  return T{
      load_field<typename F::Type>(op, placed<T>.layout, placed<T>.fields[F::index].position)...};
}

template <class T, class... F>
[[gnu::always_inline]] inline T load_op([[maybe_unused]] OpData* op, FieldList<F...>,
                                        [[maybe_unused]] const ValueRange& operands) {
  return T{load_field<typename F::Type>(op, placed<T>.layout, placed<T>.fields[F::index].position,
                                        operands)...};
}

/// Returns the op's fields as they would be if it had these operands.
template <class T>
[[gnu::always_inline]] inline T fields_with_operands(Operation op, const ValueRange& operands) {
  return load_op<T>(op.impl(), FieldsOf<T>{}, operands);
}

template <class T, class M, class... F>
std::size_t index_of(M T::* member, FieldList<F...>) {
  std::size_t index = 0;
  (
      [&] {
        if constexpr (std::is_same_v<typename F::Type, M>) {
          if (member == F::member) index = F::index;
        }
      }(),
      ...);
  return index;
}

[[gnu::noinline]] inline void set_operand_field(Operation op, const OpLayout& layout,
                                                std::uint32_t position, ValueRange values) {
  const Segment old = operand_segment(op.impl(), layout, position);
  splice_operands(op, old.begin, old.size, values.to_vector());
  if (values.size() == old.size) return;
  if (layout.has_segments()) {
    segment_sizes(op.impl(), layout)[position] = static_cast<std::uint32_t>(values.size());
  }
  modified(op);
}

[[gnu::noinline]] inline void set_successor_field(Operation op, const OpLayout& layout,
                                                  std::uint32_t position, const Successor& to) {
  const std::size_t wanted = segment_of(layout.successors, position, op.num_successors()).begin;
  if (!layout.is_branch && to.operands.empty()) return op.set_successor(wanted, to);
  op.edit_successors([&](std::size_t index, Block& block, std::vector<Value>& operands) {
    if (index != wanted) return;
    block = to;
    operands = to.operands.to_vector();
  });
}

}  // namespace detail

/// A handle to an op of kind T. Its fields always show the op's current state.
template <class T>
class Op : public Operation {
 public:
  [[gnu::always_inline]] Op() {}
  [[gnu::always_inline]] explicit Op(detail::OpData* data) : Operation(data) {}

  /// Reads a field as it is now. The reference lasts as long as this handle, so keep the handle in
  /// a variable to loop over `op->axes`. Threads each need their own copy of a handle.
  [[gnu::always_inline]] const T* operator->() const {
    return new (fields_) T(detail::load_op<T>(data_, detail::FieldsOf<T>{}));
  }
  /// Returns a copy of the fields. Its ranges of values last until the op's next edit.
  [[gnu::always_inline]] T operator*() const { return *operator->(); }

  /// Converts to the op's only result. A null op gives a null value.
  [[gnu::always_inline]] operator Value() const
    requires(detail::placed<T>.layout.results.fields == 1 &&
             detail::placed<T>.layout.results.flexible == 0)
  {
    return data_ != nullptr ? Value(data_->result(0)) : Value();
  }

  /// Sets an operand, attribute or successor field. A variadic one may change its length.
  template <class M>
  void set(M T::* member, const std::type_identity_t<M>& value) const {
    using Traits = detail::FieldTraits<M>;
    const std::uint32_t position =
        detail::placed<T>.fields[detail::index_of(member, detail::FieldsOf<T>{})].position;
    if constexpr (Traits::kind == detail::FieldKind::attribute) {
      alignas(M) std::byte bytes[sizeof(M)]{};
      detail::AttributeTraits<M>::store(context(), value, bytes);
      std::byte* stored = data_->attributes() + position;
      const bool same = std::memcmp(stored, bytes, sizeof bytes) == 0;
      if constexpr (std::is_base_of_v<Buffer, M>) reinterpret_cast<Buffer*>(stored)->~Buffer();
      std::memcpy(stored, bytes, sizeof bytes);
      if (!same) detail::modified(*this);
    } else if constexpr (Traits::kind == detail::FieldKind::successor) {
      static_assert(Traits::arity == detail::Arity::one,
                    "graft: to change `Successors`, use edit_successors or create the op again");
      detail::set_successor_field(*this, detail::placed<T>.layout, position, value);
    } else if constexpr (Traits::kind != detail::FieldKind::operand) {
      static_assert(Traits::kind == detail::FieldKind::operand,
                    "graft: a result or a region cannot be set; use set_type or take_blocks");
    } else if constexpr (Traits::arity == detail::Arity::variadic) {
      detail::set_operand_field(*this, detail::placed<T>.layout, position, value);
    } else {
      const Value operand = value;
      const bool absent = Traits::arity == detail::Arity::optional && !operand;
      detail::set_operand_field(*this, detail::placed<T>.layout, position,
                                ValueRange(&operand, absent ? 0 : 1));
    }
  }

 private:
  // The storage behind `operator->`. It is not a temporary, which a range-for would outlive. It
  // owns nothing, so it is never destroyed, and the optimiser drops the fields that are not read.
  alignas(T) mutable std::byte fields_[sizeof(T)];
};

template <DeclaredOp T>
[[gnu::always_inline]] inline Op<T> Operation::as() const {
  return Op<T>(is<T>() ? data_ : nullptr);
}

template <DeclaredOp T>
Op<T> Operation::cast() const {
  detail::require(is<T>(), "Operation::cast: the op is of another kind");
  return Op<T>(data_);
}

template <DeclaredOp T>
Op<T> Operation::parent_op() const {
  Operation op = parent_op();
  while (op && !op.is<T>()) op = op.parent_op();
  return Op<T>(op.impl());
}

template <class T>
[[gnu::always_inline]] inline Op<T> Value::defining_op() const {
  return defining_op().template as<T>();
}

}  // namespace graft
