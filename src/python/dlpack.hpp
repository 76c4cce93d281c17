// Tensors to and from DLPack, with no copy.
#pragma once

#include <graft/tensor/tensor.hpp>

#include "python/bindings.hpp"

namespace graft::python {

/// A dense tensor in the memory of the host or of a GPU. The view keeps its source alive.
struct Exchanged {
  Tensor view;
  bool on_gpu;
};

/// What one call from Python passes. It needs the GIL.
///
/// A dense NumPy array, or a dense PyTorch tensor on the host, is read with no Python code, since a
/// small model runs in less time than that takes. The rest go through `graft._arrays`.
class Exchange {
 public:
  /// Tensors on a GPU are on that one.
  explicit Exchange(int gpu) : gpu_(gpu) {}

  /// Plain numbers are converted to `type`. `name` is for errors.
  Exchanged take(nb::handle object, std::string_view name, ElementType type);

  /// A PyTorch tensor if one was taken. Otherwise a NumPy array for host memory, in which bf16
  /// becomes float32, and an object with `__dlpack__` for a GPU's.
  nb::object give(const Exchanged& tensor) const;

  /// PyTorch's current CUDA stream, if one of its tensors on the GPU was taken; else 0.
  std::uintptr_t stream() const { return stream_; }

 private:
  int gpu_;
  bool took_torch_ = false;
  std::uintptr_t stream_ = 0;
};

/// A function of `graft._arrays`.
nb::object array_helper(const char* name);

}  // namespace graft::python
