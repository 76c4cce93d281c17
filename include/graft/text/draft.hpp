// An op that is being parsed. Its parts are gathered and checked against its declaration before the
// op is created, since the typed views trust an op to have the declared shape.
#pragma once

#include <graft/text/forms.hpp>
#include <graft/text/names.hpp>
#include <memory>
#include <unordered_set>
#include <vector>

namespace graft::detail {

struct Draft {
  /// The form that the op is written in: MLIR's generic form, the short form that is derived from
  /// its declaration, that of a module or a function, or the op's own syntax.
  enum class Form : std::uint8_t { generic, plain, one_region, own };
  struct ReadRegion {
    std::size_t index;
    Operation holder;  ///< A temporary op, whose region has the blocks.
  };

  /// An operand or a result, as an op's own syntax gave it.
  struct Part {
    std::size_t field;
    ValueName name;
    Type type;
  };

  const char* position = nullptr;
  const OpInfo* info = nullptr;
  Form form = Form::generic;
  Location location;
  Block block;                     ///< Where the op goes.
  std::vector<ValueName> results;  ///< The result groups, each with its size as its `index`.
  std::vector<ValueName> operands;
  std::vector<Type> operand_types, result_types;
  std::vector<std::uint32_t> segments;
  std::vector<Block> successors;
  std::vector<Part> parts;
  std::size_t next_element = 0;  ///< The next element to read in the op's format.
  /// The operands that were written beside successors, and how many each has.
  std::vector<Part> carried;
  std::vector<std::uint32_t> carried_counts;
  std::vector<ReadRegion> regions;
  std::vector<std::uint64_t> attributes;
  /// Has a bit for each attribute field that has been read.
  std::uint64_t fields_read = 0;
  Type attribute_type;

  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (info != nullptr && info->has_buffers) release_buffers(*info, attribute_bytes());
  }

  std::byte* attribute_bytes() { return reinterpret_cast<std::byte*>(attributes.data()); }

  /// Resets the draft for an op of this kind.
  void start(const OpInfo* kind) {
    if (info != nullptr && info->has_buffers) release_buffers(*info, attribute_bytes());
    attributes.assign(kind->attribute_bytes / 8, 0);
    info = kind;
    operands.clear();
    operand_types.clear();
    result_types.clear();
    segments.clear();
    successors.clear();
    regions.clear();
    parts.clear();
    next_element = 0;
    carried.clear();
    carried_counts.clear();
    if (!extras_.empty()) [[unlikely]]
      forget_extras();
    fields_read = 0;
    attribute_type = {};
  }

  bool read_field(TextReader& in, std::size_t index) {
    const FieldInfo& field = info->descriptor->fields[index];
    fields_read |= std::uint64_t{1} << index;
    in.attribute_type = {};
    if (!field.attribute->parse(in, attribute_bytes() + field.position)) {
      return succeeded(in.error("'", field.name, "' is not valid"));
    }
    if (in.attribute_type) attribute_type = in.attribute_type;
    return true;
  }

  /// Reads `name = value` or a lone `name`.
  bool read_entry(TextReader& in, bool is_property) {
    const char* start = in.position();
    std::string unquoted;
    std::string_view name = in.identifier();
    const bool is_quoted = name.empty();
    if (is_quoted) {
      FailureOr<std::string> text = in.name();
      if (!text) return false;
      name = unquoted = std::move(*text);
    }
    const OpDescriptor* descriptor = info->descriptor;
    bool repeated = false;
    for (std::size_t i = 0; descriptor != nullptr && i < descriptor->fields.size(); ++i) {
      if (descriptor->fields[i].kind != FieldKind::attribute || descriptor->fields[i].name != name)
        continue;
      repeated = (fields_read >> i & 1) != 0;
      if (repeated) continue;
      if (!descriptor->fields[i].attribute->is_unit || in.peek() == '=')
        return in.expect("=") && read_field(in, i);
      TextReader unit(in.context(), "unit");
      return read_field(unit, i);
    }
    if (descriptor != nullptr && writes_segments(descriptor->layout) &&
        name == "operandSegmentSizes") {
      return read_sizes(in, segments);
    }
    if (descriptor != nullptr && descriptor->layout.is_branch &&
        name == successor_segments_name(*descriptor) && !name.empty()) {
      return read_sizes(in, carried_counts);
    }
    const FailureOr<std::string> text = in.consume("=") ? in.opaque() : std::string("unit");
    if (!text) return false;
    if (repeated || !add_extra({name, *text, is_property}))
      return succeeded(in.error_at(start, "the attribute '", name, "' is given twice"));
    if (const FieldInfo* meant = is_quoted ? nullptr : misspelt_field(descriptor, name))
      misspellings_.push_back({name, meant});
    return true;
  }

  /// Adds an extra attribute. Returns false if the op has it already.
  [[gnu::noinline]] bool add_extra(ExtraAttribute extra) {
    if (!extra_names_) extra_names_ = std::make_unique<std::unordered_set<std::string>>();
    const bool is_new =
        extra_names_->insert(extra.name.str() + (extra.is_property ? '<' : '{')).second;
    extras_.push_back(std::move(extra));
    return is_new;
  }

  /// Checks the draft, creates the op and binds its result names. Returns null after an error.
  Operation create(TextReader& in, Names& names, Lane& lane) {
    std::size_t named = 0;
    for (const ValueName& group : results) named += group.index;
    if (!results.empty() && named != result_types.size()) {
      refuse(in, "has ", named, " result names, but ", result_types.size(), " result types");
      return {};
    }
    if (info->descriptor != nullptr && !fits(in, *info->descriptor)) return {};
    if (!carried.empty()) add_carried();
    values_.clear();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      values_.push_back(names.use(operands[i], operand_types.empty() ? Type() : operand_types[i]));
      if (!values_.back()) return {};
    }

    OpData* op = allocate_op(lane, info, info->attribute_bytes, result_types.size(),
                             operands.size(), location);
    for (std::size_t i = 0; i < attributes.size(); ++i) {
      std::memcpy(op->attributes() + 8 * i, &attributes[i], 8);
      attributes[i] = 0;  // The op owns the buffers now.
    }
    for (std::size_t i = 0; i < result_types.size(); ++i) init_result(op, i, result_types[i]);
    for (std::size_t i = 0; i < operands.size(); ++i)
      init_use(&*op->operands + i, op, values_[i].impl());
    if (num_regions() + successors.size() + extras_.size() > 0) add_rest(lane, op);
    link_op(op, block.impl(), nullptr);
    if (form == Form::own && std::ranges::count(result_types, Type()) != 0 &&
        !infer_results(in, Operation(op))) {
      return {};
    }

    std::size_t next = 0;
    for (const ValueName& group : results) {
      if (!names.define(group.text, Value(op->result(next)), group.index)) return {};
      next += group.index;
    }
    return Operation(op);
  }

  /// Records an error about this op, and returns false.
  template <class... Parts>
  bool refuse(TextReader& in, const Parts&... parts) const {
    return succeeded(in.error_at(position, '\'', info->name, "' op ", parts...));
  }

 private:
  struct Misspelling {
    std::string_view name;  // Points into the source text.
    const FieldInfo* meant;
  };

  bool read_sizes(TextReader& in, std::vector<std::uint32_t>& into) const {
    if (form == Form::own) return refuse(in, "gives the numbers of its operands by its syntax");
    Array<std::int32_t> sizes;
    if (!in.expect("=") || !in.read(sizes)) return false;
    into.assign(sizes.begin(), sizes.end());
    return true;
  }

  void add_carried() {
    operand_types.resize(operands.size());
    for (const Part& part : carried) {
      operands.push_back(part.name);
      operand_types.push_back(part.type);
    }
  }

  // Infers the result types. The operands' constraints are checked first, since `infer` may rely on
  // them.
  [[gnu::noinline]] bool infer_results(TextReader& in, Operation op) const {
    for (const FieldInfo& field : info->descriptor->fields) {
      if (field.kind != FieldKind::operand) continue;
      const Segment segment = operand_segment(op.impl(), info->descriptor->layout, field.position);
      for (const Value value : op.operands().slice(segment.begin, segment.size)) {
        if (value.impl()->type_offset() == 0)
          return refuse(in, "needs '", field.name, "' to be defined before it");
        if (field.constraint != nullptr && !field.constraint->accepts(value.type())) {
          return refuse(in, "operand '", field.name, "' must be ", field.constraint->description,
                        ", but is ", value.type());
        }
      }
    }
    const auto infer = info->descriptor->infer;
    DiagnosticCapture capture(in.context());
    if (infer != nullptr && give_result_types(op, infer(op, false))) return true;
    if (capture.diagnostics().empty()) return refuse(in, "has a result of no known type");
    return succeeded(in.error_at(position, capture.diagnostics().front().message));
  }

  /// In the generic form a branch's operands are one list. This finds how many each successor
  /// carries, and leaves `segments` with the op's own fields.
  [[gnu::noinline]] bool split_branch_operands(TextReader& in, const OpDescriptor& descriptor) {
    const OpLayout& layout = descriptor.layout;
    const std::size_t own_fields = layout.operands.fields;
    const auto misfit = [&] {
      return refuse(in, "needs operandSegmentSizes that fit its operands");
    };
    if (!writes_segments(layout)) {
      if (operands.size() < own_fields) return true;
      segments.assign(own_fields, 1);
      if (layout.successors.fields == 1) segments.push_back(operands.size() - own_fields);
    }
    if (segments.size() != own_fields + layout.successors.fields) return misfit();
    const std::vector<std::uint32_t> of_variadic = std::exchange(carried_counts, {});
    for (std::uint32_t i = 0; i < layout.successors.fields; ++i) {
      const std::uint32_t size = segments[own_fields + i];
      if (layout.successors.flexible == 0 || i != layout.successors.first_flexible) {
        carried_counts.push_back(size);
      } else if (sum(of_variadic) == size) {
        carried_counts.insert(carried_counts.end(), of_variadic.begin(), of_variadic.end());
      } else {
        return misfit();
      }
    }
    if (carried_counts.size() != successors.size()) {
      return refuse(in, "needs one number in '", successor_segments_name(descriptor),
                    "' for each such successor");
    }
    if (layout.successors.fields > 0 && sum(segments) != operands.size()) return misfit();
    segments.resize(own_fields);
    return true;
  }

  static std::uint64_t sum(const std::vector<std::uint32_t>& sizes) {
    std::uint64_t total = 0;
    for (const std::uint32_t size : sizes) total += size;
    return total;
  }

  [[gnu::noinline]] void forget_extras() {
    extras_.clear();
    extra_names_.reset();
    misspellings_.clear();
  }

  // Rejects an extra attribute that looks like a misspelt field, unless that field is set too.
  [[gnu::noinline]] bool check_spelling(TextReader& in) {
    for (const auto& [name, meant] : misspellings_) {
      if (!is_default(*meant, attribute_bytes())) continue;
      return succeeded(in.error_at(name, '\'', info->name, "' op has no attribute '", name,
                                   "'; write '", meant->name, "', or quote the name to keep it"));
    }
    return true;
  }

  std::size_t num_regions() const {
    return form == Form::generic ? regions.size() : info->descriptor->layout.regions.fields;
  }

  bool fits_count(TextReader& in, FieldCount declared, std::size_t count,
                  std::string_view what) const {
    const std::size_t least = declared.fields - declared.flexible;
    return count == least || (count > least && declared.flexible > 0) ||
           refuse(in, "takes ", declared.flexible > 0 ? "at least " : "", least, ' ', what,
                  least == 1 ? "" : "s", ", but has ", count);
  }

  // Checks the parts against the declaration, and stores the sizes of the operand fields.
  bool fits(TextReader& in, const OpDescriptor& descriptor) {
    const OpLayout& layout = descriptor.layout;
    if (!fits_count(in, layout.successors, successors.size(), "successor")) return false;
    std::size_t own_operands = operands.size();
    if (layout.is_branch && form == Form::generic) {
      if (!split_branch_operands(in, descriptor)) return false;
      own_operands -= sum(carried_counts);
    }
    if (!fits_count(in, layout.operands, own_operands, "operand") ||
        !fits_count(in, layout.results, result_types.size(), "result") ||
        !fits_count(in, layout.regions, num_regions(), "region")) {
      return false;
    }
    if (layout.attribute_bytes == 0) return true;
    if (!misspellings_.empty() && !check_spelling(in)) return false;
    if (attribute_type && !result_types.empty() && attribute_type != result_types[0]) {
      return refuse(in, "has a value of type ", attribute_type, ", but a result of type ",
                    result_types[0]);
    }
    if (segments.empty() && layout.has_segments()) segments.resize(layout.operands.fields);
    std::size_t total = 0;
    bool segmented = segments.size() == layout.operands.fields;
    for (std::size_t i = 0; i < descriptor.fields.size(); ++i) {
      const FieldInfo& field = descriptor.fields[i];
      if (field.kind == FieldKind::attribute && !field.attribute->has_default &&
          (fields_read >> i & 1) == 0) {
        return refuse(in, "needs the attribute '", field.name, "'");
      }
      if (field.kind != FieldKind::operand || !segmented) continue;
      total += segments[field.position];
      segmented = field.arity != Arity::one || segments[field.position] == 1;
    }
    if (!layout.has_segments()) return true;
    if (!segmented || total != own_operands)
      return refuse(in, "needs operandSegmentSizes that fit its operands");
    std::memcpy(attribute_bytes() + layout.segments_offset, segments.data(), 4 * segments.size());
    return true;
  }

  // Gives the op its successors, regions and extra attributes.
  [[gnu::noinline]] void add_rest(Lane& lane, OpData* op) {
    OpSide& side = add_side(lane, op, num_regions(), successors.size());
    for (std::size_t i = 0; i < successors.size(); ++i)
      init_use(side.successors() + i, op, successors[i].impl());
    for (std::size_t i = 0; i < carried_counts.size() && i < successors.size(); ++i)
      side.carried_ends()[i] = side.carried_before(i) + carried_counts[i];
    for (const auto& [index, holder] : regions) {
      for (const Block moved : holder.region().blocks()) {
        unlink_block(moved.impl());
        link_block(moved.impl(), side.regions() + index, nullptr);
      }
      unlink_op(holder.impl());
      free_op(lane, holder.impl());
    }
    if (!extras_.empty()) side.extras.set(ExtraSets(Operation(op).context()).of(extras_));
  }

  std::vector<Value> values_;
  std::vector<ExtraAttribute> extras_;
  std::unique_ptr<std::unordered_set<std::string>> extra_names_;
  std::vector<Misspelling> misspellings_;
};

}  // namespace graft::detail
