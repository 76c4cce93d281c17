// Exchanges tensors with Python through DLPack, without copying them.
#pragma once

#include <graft/tensor/tensor.hpp>

#include "python/bindings.hpp"

namespace graft::python {

/// A dense tensor in the memory of the host or of a GPU. The view keeps its source alive.
struct Exchanged {
  Tensor view;
  bool on_gpu;
};

/// Converts the arguments and results of one call from Python. It needs the GIL.
///
/// A contiguous NumPy array, or a contiguous PyTorch tensor on the host, is read without running
/// Python code, which would take longer than a small model does. Other inputs go through
/// `graft._arrays`.
class Exchange {
 public:
  /// `gpu` is the number of the GPU that all device tensors must be on.
  explicit Exchange(int gpu) : gpu_(gpu) {}

  /// Converts an argument to a dense tensor. Python numbers and lists get the element type `type`.
  /// `name` is the input's name in errors.
  Exchanged take(nb::handle object, std::string_view name, ElementType type);

  /// Converts a result. It becomes a PyTorch tensor if any argument was one. Otherwise host memory
  /// becomes a NumPy array, with bf16 widened to float32, and GPU memory becomes an object with
  /// `__dlpack__`.
  nb::object give(const Exchanged& tensor) const;

  /// Returns PyTorch's current CUDA stream if an argument was a PyTorch tensor on the GPU, else 0.
  std::uintptr_t stream() const { return stream_; }

 private:
  int gpu_;
  bool took_torch_ = false;
  std::uintptr_t stream_ = 0;
};

/// Returns the function `name` of the Python module `graft._arrays`.
nb::object array_helper(const char* name);

}  // namespace graft::python
