// From a file to a program, specialised on as few inputs as it can be.
#pragma once

#include <graft/runtime/model.hpp>

#include "import/mapped_file.hpp"
#include "import/refuse.hpp"

namespace graft::import {

/// What a program takes for granted of the inputs, by their positions.
struct Specialisation {
  std::map<std::size_t, Tensor> values;
  std::map<std::size_t, std::size_t> ranks;
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> extents;  ///< By input and axis.

  bool fits(std::span<const Tensor> inputs) const;
};

/// Thrown by a load that has no examples, and would go on if it had.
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

class Loader {
 public:
  virtual ~Loader() = default;

  virtual ModelSignature signature(Context& context) const = 0;
  /// Adds to `taken` what it takes from `examples`, which may be empty.
  virtual Program load(Context& context, std::span<const Tensor> examples,
                       Specialisation& taken) const = 0;
  /// A loader of the same bytes, for which those optional inputs follow the others.
  virtual std::unique_ptr<Loader> overriding(const std::vector<std::string>& names) const = 0;
  /// Beside the model's own.
  virtual std::vector<std::filesystem::path> weight_files() const { return {}; }
  /// If the model is compiled already.
  virtual const Module* module() const { return nullptr; }
};

/// Calls `work`, and has its errors name the file.
template <class Work>
auto naming(const std::filesystem::path& path, Work work) try {
  return work();
} catch (const NeedsExamples& error) {
  throw NeedsExamples(fmt::format("{}: {}", path.string(), error.what()));
} catch (const SizesAreFinal& error) {
  throw SizesAreFinal(fmt::format("{}: {}", path.string(), error.what()));
} catch (const std::runtime_error& error) {
  if (std::string_view(error.what()).starts_with(path.string() + ':')) throw;
  refuse("{}: {}", path.string(), error.what());
}

/// These keep a reference to `options`.
std::unique_ptr<Loader> open_loader(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_text(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_foreign(const std::filesystem::path& path, const LoadOptions& options);
std::unique_ptr<Loader> open_onnx_bytes(std::string bytes, const LoadOptions& options);

/// Throws unless `options` fixes only symbols of `inputs`, to sizes that they can have.
void check_fixed_dims(const std::vector<ModelInput>& inputs, const LoadOptions& options);

/// Only this suffix makes a file a module, which holds native code.
bool is_module(const std::filesystem::path& path);
/// Gives `file`, or says so if it is a module under another name.
MappedFile unless_module(MappedFile file);

}  // namespace graft::import
