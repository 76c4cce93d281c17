// The memory and the stream that a run needs, and that are kept between runs.
#pragma once

#include <atomic>
#include <deque>
#include <graft/runtime/stream.hpp>

namespace graft::runtime {

class GrowingBuffer {
 public:
  /// Room for `bytes`. What it held is lost if it has to grow.
  std::byte* reserve(Stream& stream, std::size_t bytes);
  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  std::size_t capacity() const { return capacity_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// It holds nothing that a later run needs, so the sessions of several modules may use it in turn.
struct Workspace {
  Device device;
  int gpu;
  std::shared_ptr<Stream> stream;
  std::deque<GrowingBuffer> arenas{};  ///< One for each segment of a module.
  std::atomic<bool> is_busy = false;   ///< For a SessionPool.

  /// Throws `Error` unless the device is there and loads code.
  static std::shared_ptr<Workspace> open(Device device, const RunOptions& options);
  std::shared_ptr<Workspace> sibling() const;
};

/// `wanted`, or if that is `automatic` the stock device that loads `format`. Throws `Error` if it
/// does not load that.
Device device_for(std::string_view format, Device wanted);

}  // namespace graft::runtime
