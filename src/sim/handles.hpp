// Tables of the objects that the simulated driver and libraries hand out as opaque handles.
#pragma once

#include <map>
#include <memory>

#include "sim/fault.hpp"

namespace graft::sim {

using cuda::Handle;

inline void require(bool condition, Status status, const char* message) {
  if (!condition) throw Fault{status, message};
}

/// Objects of one kind, found by their handles.
template <class T>
class Handles {
 public:
  Handle add(T object = {}) {
    auto owned = std::make_shared<T>(std::move(object));
    return objects_.emplace(owned.get(), owned).first->first;
  }
  const std::shared_ptr<T>& at(Handle handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), Status::invalid_handle, "invalid or destroyed handle");
    return found->second;
  }
  void remove(Handle handle) { objects_.erase(at(handle).get()); }
  const auto& all() const { return objects_; }

 private:
  std::map<Handle, std::shared_ptr<T>> objects_;
};

}  // namespace graft::sim
