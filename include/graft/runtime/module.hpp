// A compiled model: plain data, which never changes and can be kept in a file. Link
// `graft::runtime`. Every failure is thrown as an `Error`.
//
// A module holds native code. Load one only from where you would take a program.
#pragma once

#include <filesystem>
#include <graft/runtime/error.hpp>
#include <graft/shape/element_type.hpp>
#include <memory>
#include <string>
#include <vector>

namespace graft {
namespace runtime {
struct ModuleData;
}  // namespace runtime

/// An input or an output of a module.
struct ModulePort {
  std::string name;
  ElementType type;
  std::vector<std::string> shape;  ///< Each extent is a number, or a formula such as `2*batch`.
};

/// A compiled model. Copies share the data, which does not depend on the program or the file that
/// it came from.
class Module {
 public:
  /// For internal use. To make a module, see `build` in executable.hpp.
  explicit Module(std::shared_ptr<const runtime::ModuleData> data) : data_(std::move(data)) {}

  static Module load(const std::filesystem::path& path);
  static Module from_bytes(std::string_view bytes);
  /// Writes the file atomically.
  void save(const std::filesystem::path& path) const;
  std::string to_bytes() const;

  std::vector<ModulePort> inputs() const;
  std::vector<ModulePort> outputs() const;

  /// For internal use; not part of the API.
  const runtime::ModuleData& impl() const { return *data_; }

 private:
  std::shared_ptr<const runtime::ModuleData> data_;
};

}  // namespace graft
