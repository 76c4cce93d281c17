// The memory and the stream that a run needs, and that are kept between runs.
#pragma once

#include <atomic>
#include <deque>
#include <graft/runtime/stream.hpp>

namespace graft::runtime {

/// A block of device memory that is reallocated when it is too small.
class GrowingBuffer {
 public:
  /// Returns room for at least `bytes`. The contents are lost if the buffer has to grow.
  std::byte* reserve(Stream& stream, std::size_t bytes);
  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  std::size_t capacity() const { return capacity_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// A stream and its arenas. They hold nothing that a later run needs, so the sessions of several
/// modules may use one workspace in turn.
struct Workspace {
  Device device;
  int gpu;
  std::shared_ptr<Stream> stream;
  std::deque<GrowingBuffer> arenas{};  ///< One for each segment of a module.
  std::atomic<bool> is_busy = false;   ///< Set while a `SessionPool` has borrowed it.

  /// Opens `device`. Throws `Error` unless it is present and loads code.
  static std::shared_ptr<Workspace> open(Device device, const RunOptions& options);
  std::shared_ptr<Workspace> sibling() const;
};

/// Returns `wanted`, or for `automatic` the built-in device that loads `format`. Throws `Error` if
/// the device cannot load that format.
Device device_for(std::string_view format, Device wanted);

}  // namespace graft::runtime
