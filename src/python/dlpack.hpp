// Tensors to and from DLPack, with no copy.
#pragma once

#include <graft/tensor/tensor.hpp>

#include "python/bindings.hpp"

namespace graft::python {

/// A dense tensor in the memory of the host or of the first GPU.
struct Exchanged {
  Tensor view;
  bool on_gpu;
};

/// `object` is a DLPack capsule or producer, which the view keeps alive. The error starts with
/// `role` and `name`.
Exchanged import_tensor(nb::handle object, const char* role, std::string_view name);

/// With `capsule`, a DLPack capsule. Otherwise a NumPy array for host memory, in which bf16 becomes
/// float32, and an object with `__dlpack__` for a GPU's.
nb::object export_tensor(const Exchanged& tensor, bool capsule);

}  // namespace graft::python
