// Reads and writes tensor files. Link `graft::import`.
#pragma once

#include <filesystem>
#include <graft/runtime/error.hpp>
#include <graft/tensor/tensor.hpp>
#include <iosfwd>

namespace graft {

/// Reads a NumPy `.npy` file (any version, order and endianness), an `.npz` file of one array, or
/// an ONNX `.pb` tensor, into aligned memory. Throws `Error`.
Tensor read_tensor(const std::filesystem::path& path);

/// An array of an `.npz` file, or the tensor of a `.pb` file. The name may be empty.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Like `read_tensor`, but returns all the arrays of an `.npz` file, in the file's order.
std::vector<NamedTensor> read_tensors(const std::filesystem::path& path);

/// Writes `tensor` in the `.npy` format; bf16, which NumPy lacks, becomes float32.
void write_npy(std::ostream& out, const Tensor& tensor);

/// Converts the elements of `tensor` to `type`. Floats round to nearest. Throws `Error` if
/// conversion to an integer or a bool would change a value.
Tensor convert(const Tensor& tensor, ElementType type);

}  // namespace graft
