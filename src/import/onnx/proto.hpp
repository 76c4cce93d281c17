// The parts of onnx.proto that Graft uses, as plain structs. Strings and tensor data are views of
// the file's bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <graft/tensor/tensor.hpp>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "import/mapped_file.hpp"
#include "import/onnx/narrow_types.hpp"

namespace graft::import::onnx {

struct Graph;
struct TensorFields;

/// A TensorProto whose data has not been looked at yet.
struct TensorProto {
  std::string_view name;
  std::string_view message;
};

TensorProto parse_tensor_name(std::string_view message);

struct Attribute {
  std::string_view name;
  std::string_view reference;  ///< Inside a function, the caller's attribute that this refers to.
  std::vector<std::int64_t> integers;  ///< A single value is a list of one.
  std::vector<float> floats;
  std::vector<std::string_view> strings;
  std::optional<TensorProto> tensor;
  std::vector<Graph> graphs;
  std::optional<std::int32_t> tensor_type;  ///< The element type, if this is a tensor type.
};

struct Node {
  std::string_view name, op_type, domain, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Attribute> attributes;
};

struct Dimension {
  std::optional<std::int64_t> size;
  std::string_view name;
};

struct ValueInfo {
  std::string_view name;
  std::string_view kind = "a value without a type";  ///< "tensor", "a sequence", ...
  std::int32_t data_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfo> inputs, outputs;
  bool has_sparse_initializers = false;
};

/// The version of each domain. The default domain is always spelt "".
using Opsets = std::map<std::string_view, std::int64_t>;

struct Function {
  std::string_view name, domain, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  Opsets opsets;
};

struct Model {
  Opsets opsets;
  Graph graph;
  std::vector<Function> functions;
};

/// Throws `Error` if the bytes are not a ModelProto.
Model parse_model(std::string_view bytes);

/// Converts a `TensorProto.DataType`. Throws an `Error` that names the type if the IR lacks it.
ElementType element_type(std::int64_t data_type);

struct StoredType {
  ElementType element;
  const NarrowType* narrow = nullptr;
  bool operator==(const StoredType&) const = default;
};

/// A tensor as it is stored. For a narrow type, `data` is a vector of packed bytes, and `shape` is
/// the tensor's own.
struct StoredTensor {
  Tensor data;
  const NarrowType* narrow = nullptr;
  std::vector<std::int64_t> shape{};
};
/// Like `element_type`, but accepts the narrow types too.
StoredType stored_type(std::int64_t data_type);

/// Turns the TensorProtos of one file into tensors, which view the file where they can.
class TensorDecoder {
 public:
  /// `file` is the path that the tensors came from. If it is empty, they can have no external data.
  TensorDecoder(std::shared_ptr<const void> owner, std::filesystem::path file)
      : owner_(std::move(owner)), file_(std::move(file)) {}

  /// Reads the tensor's external file, if it has one. Call this before `decode`, which reports any
  /// failure.
  void fetch(std::string_view message);
  /// Decodes a tensor, widening a narrow type to the one that holds it. Throws `Error`.
  Tensor decode(std::string_view message) const;
  StoredTensor decode_stored(std::string_view message) const;

  std::vector<std::filesystem::path> external_files() const;

 private:
  Tensor decode_as(TensorFields fields, ElementType type) const;
  MappedFile external_data(const std::map<std::string_view, std::string_view>& entries) const;

  struct External {
    MappedFile file;
    std::string failure;
  };
  std::shared_ptr<const void> owner_;
  std::filesystem::path file_;
  std::map<std::string, External, std::less<>> external_;  // Keyed by location.
};

}  // namespace graft::import::onnx
