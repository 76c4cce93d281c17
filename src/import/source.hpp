// A model file that has been parsed, and can be turned into a program any number of times.
#pragma once

#include <graft/runtime/model.hpp>
#include <set>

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
  /// Gives the outputs.
  virtual Exprs build(ModelBuilder& builder, const Exprs& arguments) const = 0;

  std::vector<DeclaredInput> inputs;
  std::vector<std::string> output_names;
};

/// Throws one error that lists all of `names`, unless there are none.
inline void refuse_unsupported(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  if (!names.empty())
    refuse("unsupported {}: {}", names.size() == 1 ? "operator" : "operators", list);
}

namespace onnx {
/// `options` must outlive the source.
std::unique_ptr<Source> open(const std::filesystem::path& path, const LoadOptions& options);
}  // namespace onnx
namespace paddle {
std::unique_ptr<Source> open(const std::filesystem::path& path);
}  // namespace paddle

}  // namespace graft::import
