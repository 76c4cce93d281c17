// Implements `graft.Rewriter`, with which Python patterns build and replace ops.
//
// Each request is checked before it is carried out, and the matched op is replaced only after the
// function has returned. A mistake in a pattern therefore leaves the program unchanged.
#include "python/rewriter.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include <graft/ir/dynamic_op.hpp>
#include <graft/ir/scratch.hpp>

#include "codegen/or_throw.hpp"

namespace graft::python {
namespace {

/// An operand as Python gives it: a value, or an op, which stands for its results.
using Defined = std::variant<ValueHandle, OperationHandle>;
using PythonNumber = std::variant<std::int64_t, std::uint64_t, double>;

template <class... Parts>
[[noreturn]] void raise(const Parts&... parts) {
  throw Error(detail::concat(parts...));
}

const detail::OpInfo& op_named(Context& context, std::string_view name) {
  const detail::OpInfo* info = context.impl().find_op(name);
  if (info == nullptr || info->descriptor == nullptr) raise("unknown op '", name, "'");
  return *info;
}

/// Whether `value` is among the nearest transitive operands of `op`. The breadth-first search stops
/// after 256 values, to bound its cost.
bool is_nearby_input(Value value, Operation op) {
  std::vector<Value> inputs = op.operands().to_vector();
  for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 256); ++i) {
    if (inputs[i] == value) return true;
    if (const Operation producer = inputs[i].defining_op())
      inputs.insert(inputs.end(), producer.operands().begin(), producer.operands().end());
  }
  return false;
}

/// Whether `value` dominates `op`, with no isolated op between them.
bool is_available_at(Value value, Operation op) {
  // Try the cheap test first: after each edit, `is_before` may have to renumber the whole block.
  if (value.defining_op() != op && is_nearby_input(value, op)) return true;
  const Region region = value.block().region();
  for (; op.block() && op.block().region() != region; op = op.parent_op()) {
    if (op.parent_op().has(isolated)) return false;
  }
  if (!op.block()) return false;
  if (op.block() != value.block())
    return DominatorTree(region).dominates(value.block(), op.block());
  return value.is_argument() || value.defining_op().is_before(op);
}

/// Parses `text` with `read`, and raises unless that succeeds and consumes all of it.
void read_whole(Context& context, std::string_view what, std::string_view text,
                FunctionRef<bool(TextReader&)> read) {
  const detail::ReaderEnvironment only_known_types;
  TextReader in(context, text, &only_known_types);
  if (read(in) && in.at_end()) return;
  raise("cannot read ", what, " from '", text,
        "': ", in.error_position() != nullptr ? in.error_message() : "something follows it");
}

Type type_from(Context& context, std::string_view text) {
  Type type;
  read_whole(context, "a type", text, [&](TextReader& in) { return in.read(type); });
  return type;
}

/// Returns the distinct `ConstantAccess` tables for numbers of all loaded ops. The table of
/// `first`, if it has one, comes first.
std::vector<const detail::ConstantAccess*> constant_kinds(Operation first) {
  std::vector<const detail::OpDescriptor*> ops = first.context().impl().ops();
  if (first.is_registered()) ops.insert(ops.begin(), first.impl()->info->descriptor);
  std::vector<const detail::ConstantAccess*> kinds;
  for (const detail::OpDescriptor* op : ops) {
    if (op->constants != nullptr && op->constants().sort == detail::Sort::number &&
        std::ranges::count(kinds, &op->constants()) == 0)
      kinds.push_back(&op->constants());
  }
  return kinds;
}

}  // namespace

/// The state of one call of a Python pattern on the op `root`.
class Rewriting {
 public:
  Rewriting(Workspace& workspace, Operation root, PatternRewriter& rewriter)
      : workspace_(workspace.shared_from_this()), root_(root), rewriter_(&rewriter) {}

  /// Returns the workspace's lock. Raises if the pattern has already returned.
  std::unique_lock<std::recursive_mutex> enter() const {
    auto held = workspace_->lock();
    if (rewriter_ == nullptr) raise("a rewriter works only while its pattern runs");
    return held;
  }
  /// Ends the call. Returns the values that replace the matched op, which are none for an erasure,
  /// or `nullopt` if the pattern asked for neither.
  std::optional<std::vector<Value>> finish() {
    rewriter_ = nullptr;
    return std::move(replacement_);
  }

  OperationHandle create(std::string_view name, const std::vector<Defined>& operands,
                         const std::map<std::string, nb::object>& attributes,
                         const std::vector<std::string>& types) {
    // Converting an attribute to text runs arbitrary Python code, so do it before any check.
    std::map<std::string, std::string> texts;
    for (const auto& [key, value] : attributes) {
      texts[key] = nb::isinstance<nb::bool_>(value)
                       ? (nb::cast<bool>(value) ? "true" : "false")
                       : nb::cast<std::string>(nb::str(nb::handle(value)));
    }
    const auto held = enter_to_build();
    Context& context = workspace_->context;
    const detail::OpInfo& info = op_named(context, name);
    const detail::OpDescriptor& op = *info.descriptor;
    if (!detail::is_flat(op) || op.layout.has_segments() || op.layout.has_buffers)
      raise("a rewriter cannot build '", name,
            "', which has regions, successors, bytes or several lists of operands");
    if (has_any(op.spec.traits, terminator) && !root_.has(terminator))
      raise("only a terminator can be replaced by '", name, "'");

    detail::OpParts parts(context, op, info.id);
    add_operands(parts, values_of(operands));
    add_attributes(parts, std::move(texts));
    std::vector<Type> given(types.size());
    std::ranges::transform(types, given.begin(),
                           [&](const std::string& text) { return type_from(context, text); });
    const Operation made = runtime::or_throw(
        context, [&] { return parts.create(*rewriter_, given, root_.results().types()); });
    has_terminator_ = made.has(terminator);
    return handle_of(*workspace_, made);
  }

  ValueHandle constant(PythonNumber number, std::string_view type_text) {
    const auto held = enter_to_build();
    const Type type = type_from(workspace_->context, type_text);
    const Numeric wanted = std::visit([](auto each) { return Numeric(each); }, number);
    for (const detail::ConstantAccess* kind : constant_kinds(root_)) {
      const NumberFormat format = kind->format(type);
      if (!format) continue;
      // An integer may be given as signed or as unsigned.
      const Numeric fitted = wanted.converted(format);
      const bool may_be_rounded = wanted.format().is_float() && abs(wanted).to_double() >= 0x1p53;
      if (!format.is_float() &&
          (may_be_rounded ||
           (fitted.as_signed() != wanted && fitted.as_unsigned() != wanted).is_true()))
        raise("the number does not fit ", type);
      if (const Value made = kind->create(*rewriter_, type, fitted))
        return handle_of(*workspace_, made);
    }
    raise("no constant has the type ", type);
  }

  void replace(const OperationHandle& op, const std::vector<Defined>& given) {
    const auto held = enter();
    if (op.workspace != workspace_ || op.place->erased || op.place->op != root_)
      raise("a pattern can replace only the op that it is given");
    if (replacement_) raise("the op is replaced already");
    std::vector<Value> values = values_of(given);
    if (values.empty() && root_.is_used())
      raise('\'', root_.name(), "' cannot be erased, since it is used");
    if (!values.empty() && !have_same_types(values, root_.results())) {
      raise('\'', root_.name(), "' gives (", TextWriter().list(root_.results().types()).view(),
            "), but is replaced by (", TextWriter().list(ValueRange(values).types()).view(), ")");
    }
    if (root_.has(terminator) != has_terminator_) raise("a terminator must be replaced by another");
    replacement_ = std::move(values);
  }

 private:
  std::unique_lock<std::recursive_mutex> enter_to_build() const {
    auto held = enter();
    if (has_terminator_) raise("no op can follow a terminator");
    return held;
  }

  std::vector<Value> values_of(const std::vector<Defined>& given) const {
    std::vector<Value> values;
    for (const Defined& each : given) {
      const PlaceHandle& handle =
          *std::visit([](const PlaceHandle& place) { return &place; }, each);
      if (handle.workspace != workspace_) raise("the value belongs to another program");
      if (handle.place->erased) raise("this handle names IR that a pass has erased");
      const Place& place = *handle.place;
      for (const Value value :
           place.value ? std::vector{place.value} : place.op.results().to_vector()) {
        if (!is_available_at(value, root_)) raise("the value is not defined before the matched op");
        values.push_back(value);
      }
    }
    return values;
  }

  static void add_operands(detail::OpParts& parts, const std::vector<Value>& values) {
    const detail::OpDescriptor& op = parts.descriptor();
    const detail::FieldCount count = op.layout.operands;
    const std::size_t fixed = count.fields - count.flexible;
    if (count.flexible == 0 ? values.size() != fixed : values.size() < fixed)
      raise('\'', op.spec.name, "' takes ", count.flexible == 0 ? "" : "at least ", fixed,
            " operands, not ", values.size());
    for (const detail::FieldInfo& field : op.fields) {
      if (field.kind != detail::FieldKind::operand) continue;
      const detail::Segment segment = detail::segment_of(count, field.position, values.size());
      parts.add_operands(field, ValueRange(values).slice(segment.begin, segment.size));
    }
  }

  void add_attributes(detail::OpParts& parts, std::map<std::string, std::string> texts) const {
    const detail::OpDescriptor& op = parts.descriptor();
    for (const detail::FieldInfo& field : op.fields) {
      if (field.attribute == nullptr) continue;
      const auto given = texts.extract(std::string(field.name));
      if (!given && !field.attribute->has_default)
        raise('\'', op.spec.name, "' needs its attribute '", field.name, "'");
      if (!given) continue;
      read_whole(workspace_->context, detail::concat('\'', field.name, '\''), given.mapped(),
                 [&](TextReader& in) {
                   return field.attribute->parse(in, parts.attributes() + field.position);
                 });
    }
    if (!texts.empty())
      raise('\'', op.spec.name, "' has no attribute '", texts.begin()->first, "'");
  }

  std::shared_ptr<Workspace> workspace_;
  Operation root_;
  PatternRewriter* rewriter_;
  std::optional<std::vector<Value>> replacement_;
  bool has_terminator_ = false;
};

namespace {

struct BoundFunction {
  const FunctionPattern& pattern;
  Workspace& workspace;
  CallPython call;

  static LogicalResult apply(const void* erased, Operation op, PatternRewriter& rewriter) {
    const auto& self = *static_cast<const BoundFunction*>(erased);
    const auto rewriting = std::make_shared<Rewriting>(self.workspace, op, rewriter);
    detail::TrialEdits trial(rewriter.insertion_point());
    const bool has_returned =
        self.call([&] { self.pattern.function(handle_of(self.workspace, op), {rewriting}); });
    const std::optional<std::vector<Value>> replacement = rewriting->finish();
    if (!has_returned) return rewriter.fail(op, "makes the pattern raise");
    if (!replacement) return rewriter.decline("it did not replace the op");
    trial.keep();
    return replacement->empty() ? rewriter.erase(op) : rewriter.replace(op, *replacement);
  }
};

/// Returns the number that a constant or a splat holds, or nothing for any other value.
std::optional<PythonNumber> number_in(const ValueHandle& handle) {
  const auto held = handle.workspace->lock();
  if (handle.place->erased) raise("this handle names IR that a pass has erased");
  const Value value = handle.place->value;
  if (value.is_argument() || value.defining_op().num_operands() != 0) return std::nullopt;
  for (const detail::ConstantAccess* kind : constant_kinds(value.defining_op())) {
    const detail::Datum read = kind->read(value);
    const auto* number = std::get_if<Numeric>(&read);
    if (number == nullptr) continue;
    if (number->format().is_float()) return number->to_double();
    return number->format().is_signed() ? PythonNumber(number->to_integer()) : number->bits();
  }
  return std::nullopt;
}

}  // namespace

PatternSet as_pattern_set(const FunctionPattern& pattern, Workspace& workspace, CallPython call) {
  const auto bound =
      std::make_shared<BoundFunction>(BoundFunction{pattern, workspace, std::move(call)});
  const detail::PatternEntry entry{pattern.name, pattern.benefit,
                                   op_named(workspace.context, pattern.op).id, nullptr,
                                   BoundFunction::apply};
  return PatternSet().add(std::vector<detail::BoundPattern>{{{entry, bound.get()}, bound}});
}

void bind_rewriter(nb::module_& module) {
  nb::borrow<nb::class_<ValueHandle>>(nb::type<ValueHandle>())
      .def_prop_ro("constant", number_in, "The number, if it is a constant or a splat; else None.");

  using R = RewriterHandle;
  nb::class_<R>(module, "Rewriter",
                "What a pattern builds and replaces ops with. New ops go before the matched one.")
      .def(
          "create",
          [](const R& self, std::string_view name, const std::vector<Defined>& operands,
             const std::map<std::string, nb::object>& attributes,
             const std::vector<std::string>& types) {
            return self.rewriting->create(name, operands, attributes, types);
          },
          "name"_a, "operands"_a = nb::tuple(), "attributes"_a = nb::dict(),
          "types"_a = nb::tuple(),
          "Attributes and types are written as in the IR's text. An op among the operands stands "
          "for its results.")
      .def(
          "constant",
          [](const R& self, PythonNumber number, std::string_view type) {
            return self.rewriting->constant(number, type);
          },
          "number"_a, "type"_a, "A constant, or for a tensor type a splat.")
      .def(
          "replace",
          [](const R& self, const OperationHandle& op, const Defined& by) {
            self.rewriting->replace(op, {by});
          },
          "op"_a, "by"_a, "Replaces the matched op, once the pattern has returned.")
      .def(
          "replace",
          [](const R& self, const OperationHandle& op, const std::vector<Defined>& by) {
            self.rewriting->replace(op, by);
          },
          "op"_a, "by"_a)
      .def(
          "erase",
          [](const R& self, const OperationHandle& op) { self.rewriting->replace(op, {}); }, "op"_a,
          "Erases the matched op, which must be unused, once the pattern has returned.");
  module.def("check_op_name", [](std::string_view name) {
    Workspace scratch;
    op_named(scratch.context, name);
  });
}

}  // namespace graft::python
