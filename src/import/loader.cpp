// Chooses a loader by the file's suffix, and holds the checks that all loaders share.
#include "import/loader.hpp"

#include <graft/ir.hpp>
#include <set>

#include "module/header.hpp"

namespace graft {
namespace import {

std::unique_ptr<Loader> open_loader(const std::filesystem::path& path, const LoadOptions& options) {
  if (is_module(path)) refuse("{}: it is a module, which holds no program", path.string());
  return with_path_in_errors(
      path, [&] { return (suffix_of(path) == ".mlir" ? open_text : open_foreign)(path, options); });
}

bool Specialisation::fits(std::span<const Tensor> inputs) const {
  const auto same_value = [&](const auto& entry) {
    const auto& [i, value] = entry;
    return i < inputs.size() && inputs[i].type() == value.type() &&
           inputs[i].shape() == value.shape() &&
           std::equal(value.data(), value.data() + value.byte_size(), inputs[i].data());
  };
  const auto same_rank = [&](const auto& entry) {
    return entry.first < inputs.size() && inputs[entry.first].rank() == entry.second;
  };
  const auto same_extent = [&](const auto& entry) {
    const auto [i, axis] = entry.first;
    return i < inputs.size() && axis < inputs[i].rank() && inputs[i].shape()[axis] == entry.second;
  };
  return std::ranges::all_of(values, same_value) && std::ranges::all_of(ranks, same_rank) &&
         std::ranges::all_of(extents, same_extent);
}

void check_fixed_dims(const std::vector<ModelInput>& inputs, const LoadOptions& options) {
  std::set<std::string> known;
  for (const ModelInput& input : inputs) {
    for (const DimExpr dim : input.dims.value_or(Dims())) {
      if (dim.is_symbol()) known.emplace(dim.name());
    }
  }
  for (const auto& [name, size] : options.dims) {
    if (size < 0 || size > detail::max_extent)
      refuse("dimension {} cannot be {}", in_quotes(name), size);
    if (known.contains(name)) continue;
    std::string list;
    for (const std::string& other : known) list += (list.empty() ? "" : ", ") + in_quotes(other);
    refuse("it has no symbolic dimension {}; it has {}", in_quotes(name),
           list.empty() ? "none" : list);
  }
}

bool is_module(const std::filesystem::path& path) { return suffix_of(path) == ".graft"; }

MappedFile refuse_if_module(MappedFile file) {
  if (file.bytes.starts_with(runtime::FileHeader::wanted_magic))
    refuse("it is a module, which holds native code and is read only from a file named *.graft");
  return file;
}

}  // namespace import

Program load_model(Context& context, const std::filesystem::path& path, const LoadOptions& options,
                   std::span<const Tensor> examples) {
  const auto loader = import::open_loader(path, options);
  import::Specialisation taken;
  return import::with_path_in_errors(path, [&] { return loader->load(context, examples, taken); });
}

}  // namespace graft
