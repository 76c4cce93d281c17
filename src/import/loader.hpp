// Loads a program from a file, specialising it on as few inputs as possible.
#pragma once

#include <graft/runtime/model.hpp>

#include "import/mapped_file.hpp"
#include "import/refuse.hpp"

namespace graft::import {

/// What a program assumes about its inputs, keyed by their positions.
struct Specialisation {
  std::map<std::size_t, Tensor> values;
  std::map<std::size_t, std::size_t> ranks;
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> extents;  ///< By input and axis.

  bool fits(std::span<const Tensor> inputs) const;
};

/// Thrown by a load that needs example inputs, and was given none.
struct NeedsExamples : Error {
  using Error::Error;
};

/// Thrown when sizes are to be fixed in a module or in lowered text.
struct SizesAreFinal : Error {
  SizesAreFinal() : Error("its kernels are made already, so no size can be fixed") {}
  using Error::Error;
};

struct ModelSignature {
  std::vector<ModelInput> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> optional_inputs{};
};

/// An opened model file, from which a program can be built any number of times.
class Loader {
 public:
  virtual ~Loader() = default;

  virtual ModelSignature signature(Context& context) const = 0;
  /// Builds the program, and records in `taken` what it assumes from `examples`, which may be
  /// empty.
  virtual Program load(Context& context, std::span<const Tensor> examples,
                       Specialisation& taken) const = 0;
  /// Returns a loader of the same bytes, in which the named optional inputs follow the required
  /// ones.
  virtual std::unique_ptr<Loader> overriding(const std::vector<std::string>& names) const = 0;
  /// Returns the files that the model reads besides its own.
  virtual std::vector<std::filesystem::path> weight_files() const { return {}; }
  /// Returns the module if the model is compiled already, and otherwise null.
  virtual const Module* module() const { return nullptr; }
};

/// Calls `work`, and prefixes the message of any error that it throws with `path`.
template <class Work>
auto with_path_in_errors(const std::filesystem::path& path, Work work) try {
  return work();
} catch (const NeedsExamples& error) {
  throw NeedsExamples(fmt::format("{}: {}", path.string(), error.what()));
} catch (const SizesAreFinal& error) {
  throw SizesAreFinal(fmt::format("{}: {}", path.string(), error.what()));
} catch (const std::runtime_error& error) {
  if (std::string_view(error.what()).starts_with(path.string() + ':')) throw;
  refuse("{}: {}", path.string(), error.what());
}

/// The loaders that these return keep a reference to `options`.
std::unique_ptr<Loader> open_loader(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_text(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_foreign(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_onnx_bytes(std::string bytes, const LoadOptions& options);

/// Throws unless `options` fixes only symbols of `inputs`, to sizes that they can have.
void check_fixed_dims(const std::vector<ModelInput>& inputs, const LoadOptions& options);

/// Returns whether `path` ends in `.graft`. A module holds native code, so no other file is loaded
/// as one.
bool is_module(const std::filesystem::path& path);
/// Returns `file`, or throws if it is a module under another name.
MappedFile refuse_if_module(MappedFile file);

}  // namespace graft::import
