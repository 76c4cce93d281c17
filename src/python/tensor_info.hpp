// `graft.TensorInfo`: the name, element type and shape of a model's input or output.
#pragma once

#include <nanobind/stl/variant.h>

#include <charconv>
#include <graft/runtime/module.hpp>
#include <graft/shape/dims.hpp>
#include <graft/shape/element_type.hpp>

#include "python/bindings.hpp"

namespace graft::python {

/// Symbolic extents are kept as text, since a `TensorInfo` may outlive their context.
struct TensorInfo {
  using Extent = std::variant<std::int64_t, std::string>;

  TensorInfo(std::string name, std::optional<ElementType> type, const std::optional<Dims>& dims)
      : name(std::move(name)), type(type) {
    if (!dims) return;
    shape.emplace();
    for (const DimExpr dim : *dims) {
      shape->push_back(dim.is_constant() ? Extent(dim.value()) : Extent(to_string(dim)));
    }
  }

  explicit TensorInfo(const ModulePort& port)
      : name(port.name), type(port.type), shape(std::in_place) {
    for (const std::string& text : port.shape) {
      std::int64_t number = 0;
      const char* const end = text.data() + text.size();
      const bool is_number = std::from_chars(text.data(), end, number).ptr == end;
      shape->push_back(is_number ? Extent(number) : Extent(text));
    }
  }

  std::optional<std::string_view> dtype() const {
    return type ? std::optional(name_of(*type)) : std::nullopt;
  }

  std::string name;
  std::optional<ElementType> type;
  std::optional<std::vector<Extent>> shape;
};

inline void bind_tensor_info(nb::module_& module) {
  nb::class_<TensorInfo>(module, "TensorInfo",
                         "An input or an output of a model. What only a call can tell is None.")
      .def_prop_ro("name", [](const TensorInfo& info) { return to_python(info.name); })
      .def_prop_ro("dtype", &TensorInfo::dtype, "Such as `f32`, `i64` or `bool`.")
      .def_ro("shape", &TensorInfo::shape, "A symbolic extent is a string, such as `batch`.")
      .def("__repr__", [](const TensorInfo& info) {
        return nb::str("TensorInfo(name={!r}, dtype={!r}, shape={!r})")
            .format(to_python(info.name), info.dtype(), info.shape);
      });
}

}  // namespace graft::python
