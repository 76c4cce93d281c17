// Shared libraries that are opened at run time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace graft::runtime {

/// An open shared library. Copies share it.
class Library {
 public:
  enum class Lifetime {
    last_copy,  ///< Closed with the last copy.
    process,    ///< Never closed: for a library that starts threads or registers exit handlers.
  };

  /// Opens a path, or a bare name by the loader's search rules. On failure the loader's reason
  /// goes to `reason`, if that is given.
  static std::optional<Library> open(const std::string& name, Lifetime lifetime,
                                     std::string* reason = nullptr);

  /// Loads a shared object from memory. It is closed with the last copy. Throws `Error`.
  static Library from_memory(std::span<const std::byte> image);

  /// Returns the library with this soname if the process has loaded it, from any folder. It then
  /// stays loaded.
  static std::optional<Library> already_loaded(const std::string& name);

  /// Returns the path that it was loaded from.
  std::string path() const;

  /// Returns the address of `symbol`, or null if the library has none.
  void* find(const char* symbol) const;

  /// Sets `function` to the symbol's address, and returns whether the symbol exists.
  template <class Function>
  bool bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
    return function != nullptr;
  }

 private:
  explicit Library(std::shared_ptr<void> handle) : handle_(std::move(handle)) {}
  std::shared_ptr<void> handle_;
};

}  // namespace graft::runtime
