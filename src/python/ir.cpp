// Binds the read-only view of the IR: parsing, loading, printing and walking programs.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include <graft/runtime/model.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>
#include <graft/text/source.hpp>

#include "python/workspace.hpp"

namespace graft::python {
namespace {

ProgramHandle parse(std::string_view text, const std::string& name, bool allow_unregistered) {
  auto workspace = std::make_shared<Workspace>();
  workspace->edit([&] {
    DiagnosticCapture errors(workspace->context);
    FailureOr<Program> program = parse_program(
        workspace->context, text, {.name = name, .allow_unregistered = allow_unregistered});
    if (!program) {
      std::string message = with_source(errors.diagnostics().at(0), name, text);
      throw Error(message.erase(message.find_last_not_of('\n') + 1));
    }
    workspace->program = std::move(*program);
  });
  return {workspace};
}

ProgramHandle load(const std::filesystem::path& path,
                   const std::optional<std::map<std::string, std::int64_t>>& dims) {
  auto workspace = std::make_shared<Workspace>();
  LoadOptions options;
  if (dims) options.dims = *dims;
  workspace->edit([&] { workspace->program = load_model(workspace->context, path, options); });
  return {workspace};
}

/// Returns a method that calls `read(workspace, place)` under the lock, or raises if the place has
/// been erased.
template <class Handle, class Read>
auto reading(Read read) {
  return [read](const Handle& handle) {
    const auto held = handle.workspace->lock();
    if (handle.place->erased) throw Error("this handle names IR that a pass has erased");
    return read(*handle.workspace, *handle.place);
  };
}

template <class Range>
auto handles_of(Workspace& workspace, const Range& range) {
  std::vector<decltype(handle_of(workspace, *range.begin()))> handles;
  for (const auto each : range) handles.push_back(handle_of(workspace, each));
  return handles;
}

std::optional<OperationHandle> handle_if_any(Workspace& workspace, Operation op) {
  return op ? std::optional(handle_of(workspace, op)) : std::nullopt;
}

std::vector<OperationHandle> ops_inside(Workspace& workspace, Operation root) {
  std::vector<OperationHandle> ops;
  root.walk_preorder([&](Operation op) {
    if (op != root) ops.push_back(handle_of(workspace, op));
  });
  return ops;
}

/// Returns the text of each attribute of `op`. A buffer shows only its size, since weights would
/// swamp the text.
std::map<std::string, std::string> attributes_of(Operation op) {
  std::map<std::string, std::string> texts;
  for (const detail::ExtraAttribute& extra : detail::extra_attributes(op))
    texts[extra.name.str()] = extra.text.str();
  if (!op.is_registered()) return texts;
  for (const detail::FieldInfo& field : op.impl()->info->descriptor->fields) {
    if (field.kind != detail::FieldKind::attribute) continue;
    const std::byte* stored = op.impl()->attributes() + field.position;
    const std::span bytes(stored, field.attribute->size);
    if (field.attribute->is_optional && std::ranges::count(bytes, std::byte{}) == std::ssize(bytes))
      continue;
    TextWriter out;
    if (field.attribute->description == detail::AttributeTraits<Buffer>::description) {
      out << '<' << reinterpret_cast<const Buffer*>(stored)->size() << " bytes>";
    } else {
      field.attribute->print(out, stored);
    }
    texts[std::string(field.name)] = out.take();
  }
  return texts;
}

constexpr PrintOptions without_weights{.max_buffer_bytes = 64};

template <class Handle>
nb::class_<Handle> bind_handle(nb::module_& module, const char* name, const char* summary) {
  return nb::class_<Handle>(module, name, summary)
      .def_prop_ro(
          "erased",
          [](const Handle& handle) {
            const auto held = handle.workspace->lock();
            return handle.place->erased;
          },
          "Whether a pass has erased it. If so, its other members raise `Error`.")
      .def(
          "__eq__", [](const Handle& a, const Handle& b) { return a.place == b.place; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](const Handle& handle) { return std::hash<const Place*>()(&*handle.place); });
}

void bind_operation(nb::class_<OperationHandle>& type) {
  const auto property = [&](const char* name, const char* summary, auto read) {
    type.def_prop_ro(name,
                     reading<OperationHandle>([read](Workspace& workspace, const Place& place) {
                       return read(workspace, place.op);
                     }),
                     summary);
  };
  property("name", "Such as `prim.add`.",
           [](Workspace&, Operation op) { return to_python(op.name()); });
  property("location", "`file:line:column`, or the name of a model's node.",
           [](Workspace&, Operation op) {
             const Location at = op.location();
             return to_python(at.line() == 0
                                  ? std::string(at.name())
                                  : detail::concat(at.name(), ':', at.line(), ':', at.column()));
           });
  property("attributes", "Each as the IR's text writes it.",
           [](Workspace&, Operation op) { return attributes_of(op); });
  property("operands", "The values that it uses.",
           [](Workspace& workspace, Operation op) { return handles_of(workspace, op.operands()); });
  property("results", "The values that it defines.",
           [](Workspace& workspace, Operation op) { return handles_of(workspace, op.results()); });
  property(
      "parent", "The op that holds it; None for the module.",
      [](Workspace& workspace, Operation op) { return handle_if_any(workspace, op.parent_op()); });
  property("regions", "The blocks of each region.", [](Workspace& workspace, Operation op) {
    std::vector<std::vector<BlockHandle>> regions;
    for (const Region region : op.regions())
      regions.push_back(handles_of(workspace, region.blocks()));
    return regions;
  });
  type.def("__repr__", [](const OperationHandle& self) {
    const auto held = self.workspace->lock();
    return to_python(detail::concat("<Operation ",
                                    self.place->erased ? "(erased)" : self.place->op.name(), '>'));
  });
  type.def("walk", reading<OperationHandle>([](Workspace& workspace, const Place& place) {
             return ops_inside(workspace, place.op);
           }),
           "The ops inside it, in the order of the text.");
  type.def("__str__", reading<OperationHandle>([](Workspace&, const Place& place) {
             return to_python(to_string(place.op, without_weights));
           }));
}

void bind_block(nb::class_<BlockHandle>& type) {
  type.def_prop_ro("ops", reading<BlockHandle>([](Workspace& workspace, const Place& place) {
                     return handles_of(workspace, place.block.ops());
                   }));
  type.def_prop_ro("arguments", reading<BlockHandle>([](Workspace& workspace, const Place& place) {
                     return handles_of(workspace, place.block.arguments());
                   }));
}

void bind_value(nb::class_<ValueHandle>& type) {
  type.def_prop_ro("type", reading<ValueHandle>([](Workspace&, const Place& place) {
                     return to_python(place.value.type().str());
                   }),
                   "As the IR's text writes it.");
  type.def_prop_ro("defining_op",
                   reading<ValueHandle>([](Workspace& workspace, const Place& place) {
                     return handle_if_any(workspace, place.value.defining_op());
                   }),
                   "None for an argument of a block.");
  type.def_prop_ro("users", reading<ValueHandle>([](Workspace& workspace, const Place& place) {
                     std::vector<OperationHandle> users;
                     for (const Use use : place.value.uses())
                       users.push_back(handle_of(workspace, use.user()));
                     return users;
                   }),
                   "An op for each use.");
}

nb::str text_of(const ProgramHandle& program, const PrintOptions& options) {
  const auto held = program.workspace->lock();
  return to_python(to_string(*program.workspace->program, options));
}

}  // namespace

void bind_ir(nb::module_& module) {
  auto operation = bind_handle<OperationHandle>(module, "Operation", "An op of a `Program`.");
  auto block = bind_handle<BlockHandle>(module, "Block", "A list of ops, with arguments.");
  auto value =
      bind_handle<ValueHandle>(module, "Value", "A result of an op, or an argument of a block.");
  bind_operation(operation);
  bind_block(block);
  bind_value(value);

  nb::class_<ProgramHandle>(module, "Program", "A module of ops, from `load` or `parse`.")
      .def_prop_ro(
          "module",
          [](const ProgramHandle& self) {
            const auto held = self.workspace->lock();
            return handle_of(*self.workspace, Operation(self.workspace->program->module()));
          },
          "The op that holds all others.")
      .def(
          "walk",
          [](const ProgramHandle& self) {
            const auto held = self.workspace->lock();
            return ops_inside(*self.workspace, self.workspace->program->module());
          },
          "The ops inside the module, in the order of the text.")
      .def(
          "to_string",
          [](const ProgramHandle& self, bool generic, bool locations) {
            return text_of(self, {.generic = generic, .locations = locations});
          },
          nb::kw_only(), "generic"_a = false, "locations"_a = false,
          "Text that `parse` reads back. `str(program)` leaves out the weights.")
      .def("__str__", [](const ProgramHandle& self) { return text_of(self, without_weights); });

  module.def("parse", parse, "text"_a, nb::kw_only(), "name"_a = "<text>",
             "allow_unregistered"_a = false,
             "Reads Graft's text, or MLIR's generic form. `name` is for locations.");
  module.def("load", load, "path"_a, nb::kw_only(), "dims"_a = nb::none(),
             "Reads an ONNX, Paddle or text model. `dims` fixes symbolic dimensions.");
}

}  // namespace graft::python
