// A session's state: outputs that become the next run's inputs.
#pragma once

#include "module/module_data.hpp"
#include "runtime/workspace.hpp"

namespace graft::runtime {

/// One state tensor, in the device's memory. A run that fails leaves it unchanged.
///
/// A cache has spare capacity along its axis, into which a run appends. Any other state is
/// double-buffered: a run writes the second buffer, and the two are then swapped.
class StateTensor {
 public:
  using Ints = std::vector<std::int64_t>;

  /// Throws `Error` unless the module has that input and that output, with the same type and rank.
  StateTensor(const ModuleData& module, const std::string& input, const std::string& output);

  std::size_t input() const { return input_; }
  std::size_t output() const { return output_; }
  const Cache* cache() const { return cache_; }

  /// Until the state is set, each run starts it as zeros.
  bool is_set() const { return is_set_; }
  void reset() { is_set_ = false; }
  void start(Stream& stream, const Ints& shape);
  void set(Stream& stream, const Tensor& tensor);
  void set(Stream& stream, const StateTensor& other);
  Tensor get(Stream& stream) const;

  const Ints& shape() const { return shape_; }
  void* data() const { return current_.data(); }
  std::size_t bytes() const { return bytes_for(shape_); }

  /// Returns the address at which a run writes the next value. A cache keeps its elements, but may
  /// be reallocated.
  void* room_for(Stream& stream, const Ints& shape);
  /// Returns the allocated extent of a cache's axis.
  std::int64_t capacity() const { return capacity_; }
  /// Makes the value that was written at `room_for` the current one.
  void advance(const Ints& shape);

 private:
  std::size_t bytes_for(const Ints& shape) const;
  void* replace(Stream& stream, const Ints& shape);
  /// Calls `copy(new_offset, old_offset, bytes)` for each contiguous run of elements. `new_offset`
  /// is the run's offset in a layout with the given `capacity`.
  void for_runs(std::int64_t capacity,
                FunctionRef<void(std::size_t, std::size_t, std::size_t)> copy) const;

  std::size_t input_ = 0, output_ = 0;
  ElementType type_ = ElementType::f32;
  const Cache* cache_ = nullptr;
  bool is_set_ = false;
  Ints shape_;
  std::int64_t capacity_ = 0;
  GrowingBuffer current_, next_;
};

}  // namespace graft::runtime
