// A model file that has been parsed, and can be turned into a program any number of times.
#pragma once

#include <graft/runtime/model.hpp>
#include <set>

#include "import/mapped_file.hpp"
#include "import/model_builder.hpp"

namespace graft::import {

struct DeclaredInput {
  struct Dim {
    std::optional<std::int64_t> size;
    std::string name;  ///< May be empty.
  };
  std::string name;
  ElementType type;
  std::optional<std::vector<Dim>> dims;
};

class Source {
 public:
  virtual ~Source() = default;
  /// Builds the model, and returns its outputs. `arguments` correspond to `inputs`, followed by the
  /// optional inputs that `overrides` names.
  virtual Exprs build(ModelBuilder& builder, const Exprs& arguments,
                      std::span<const std::string> overrides) const = 0;
  /// Returns the declaration of one of `optional_names`.
  virtual DeclaredInput optional_input(const std::string& name) const {
    refuse("it has no optional input {}", in_quotes(name));
  }

  std::vector<DeclaredInput> inputs;
  std::vector<std::string> optional_names, output_names;
  std::vector<std::filesystem::path> weight_files;
};

/// Throws one error that lists all of `names`, unless there are none.
inline void refuse_unsupported(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  if (!names.empty())
    refuse("unsupported {}: {}", names.size() == 1 ? "operator" : "operators", list);
}

namespace onnx {
/// `options` must outlive the source. `path` is empty if the bytes came from no file.
std::unique_ptr<Source> open(MappedFile file, const std::filesystem::path& path,
                             const LoadOptions& options);
}  // namespace onnx
namespace paddle {
std::unique_ptr<Source> open(const std::filesystem::path& path);
}  // namespace paddle

}  // namespace graft::import
