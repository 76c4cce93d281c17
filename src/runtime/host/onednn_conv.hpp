// Convolutions by oneDNN's primitives.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/system/library.hpp"

namespace graft::runtime {

class OneDnnConvolutions {
 public:
  /// Null unless the library is oneDNN 2 and Graft was built with its headers: version 3 has
  /// another interface for primitives.
  static std::unique_ptr<OneDnnConvolutions> open(const Library& library);
  virtual ~OneDnnConvolutions() = default;

  /// Keeps the primitive for each call's shapes, and a constant filter in the layout that it wants.
  virtual void run(const ConvCall& call) = 0;
};

}  // namespace graft::runtime
