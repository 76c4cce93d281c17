// Creates an op whose kind is known only at run time, and verifies it at once.
#pragma once

#include <boost/container/small_vector.hpp>
#include <graft/ir/verifier.hpp>

namespace graft::detail {

/// The parts of an op without regions or successors, given field by field.
class OpParts {
 public:
  OpParts(Context& context, const OpDescriptor& descriptor, std::uint64_t id)
      : info_(info_of(*context.impl().header, descriptor, id)),
        attributes_(descriptor.layout.attribute_bytes / 8) {}

  const OpDescriptor& descriptor() const { return *info_->descriptor; }
  /// The storage of the attributes, which starts zeroed.
  std::byte* attributes() { return reinterpret_cast<std::byte*>(attributes_.data()); }

  /// Appends the operands of one field. Fields must be added in the order of their declaration.
  void add_operands(const FieldInfo& field, ValueRange values) {
    for (const Value value : values) operands_.push_back(value);
    if (!descriptor().layout.has_segments()) return;
    const auto size = static_cast<std::uint32_t>(values.size());
    std::memcpy(attributes() + descriptor().layout.segments_offset + 4 * field.position, &size, 4);
  }

  /// Creates the op. Each result's type comes from `given`, or else from what the op implies or
  /// infers, or else from the same position in `fallback`. Reports an error and returns null if the
  /// op is not valid.
  [[gnu::noinline]] Operation create(Builder& builder, std::span<const Type> given = {},
                                     std::span<const Type> fallback = {}) {
    const OpLayout& layout = descriptor().layout;
    const std::size_t fixed = layout.results.fields - layout.results.flexible;
    const std::size_t listed = given.empty() ? fallback.size() : given.size();
    const std::size_t results = layout.results.flexible == 0 ? fixed : std::max(fixed, listed);
    const InsertionPoint point = builder.insertion_point();
    Lane& lane = lane_of(point.block.impl());
    OpData* op = allocate_op(lane, info_, info_->attribute_bytes, results, operands_.size(),
                             builder.location());
    if (!attributes_.empty()) std::memcpy(op->attributes(), attributes(), info_->attribute_bytes);
    for (std::size_t i = 0; i < operands_.size(); ++i)
      init_use(&*op->operands + i, op, operands_[i].impl());
    for (std::size_t i = 0; i < results; ++i) init_result(op, i, Type());
    link_op(op, point.block.impl(), point.next.impl());

    const Operation made(op);
    if (Verifier::check_constraints(made, descriptor(), FieldKind::operand) &&
        give_types(made, given, fallback) && Verifier::check_constraints(made, descriptor()) &&
        (descriptor().verify == nullptr || succeeded(descriptor().verify(made)))) {
      inserted(lane, op);
      return made;
    }
    drop_uses(op);
    unlink_op(op);
    free_op(lane, op);
    return {};
  }

 private:
  bool give_types(Operation op, std::span<const Type> given, std::span<const Type> fallback) const {
    if (!given.empty() && given.size() != op.num_results())
      return succeeded(
          op.error("has ", op.num_results(), " results, but ", given.size(), " types"));
    const bool copies_type = op.has(same_types) && op.num_operands() > 0;
    if (given.empty() && !copies_type && descriptor().infer != nullptr) {
      const Inferred inferred = descriptor().infer(op, false);
      if (!inferred.ok()) return false;
      if (inferred.types().size() != op.num_results())
        return succeeded(op.error("needs the types of its results"));
      return give_result_types(op, inferred);
    }
    for (const FieldInfo& field : descriptor().fields) {
      if (field.kind != FieldKind::result) continue;
      const Segment segment =
          segment_of(descriptor().layout.results, field.position, op.impl()->num_results());
      for (std::size_t i = segment.begin; i < segment.begin + segment.size; ++i) {
        Type type = i < fallback.size() ? fallback[i] : Type();
        if (!given.empty()) {
          type = given[i];
        } else if (copies_type) {
          type = op.operand(0).type();
        } else if (field.constraint != nullptr && field.constraint->names_one_type) {
          type = field.constraint->build(op.context());
        }
        if (!type) return succeeded(op.error("has no `infer`, so give its result a type"));
        init_result(op.impl(), i, type);
      }
    }
    return true;
  }

  const OpInfo* info_;
  boost::container::small_vector<std::uint64_t, 8> attributes_;
  boost::container::small_vector<Value, 4> operands_;
};

/// Whether the op has no regions or successors, so that `OpParts` can create it.
constexpr bool is_flat(const OpDescriptor& op) {
  return op.layout.regions.fields + op.layout.successors.fields == 0;
}

}  // namespace graft::detail
