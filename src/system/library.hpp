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

  /// Loads a shared object that is in no file. It is closed with the last copy. Throws `Error`.
  static Library from_memory(std::span<const std::byte> image);

  /// The library of that name (its soname) that the process has loaded, from whatever folder. It
  /// then stays loaded.
  static std::optional<Library> already_loaded(const std::string& name);

  /// The file that it was loaded from.
  std::string path() const;

  /// Null if the library has no such symbol.
  void* find(const char* symbol) const;

  /// Sets a function pointer, and tells whether the symbol was there.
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
