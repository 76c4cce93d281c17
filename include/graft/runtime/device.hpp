// Where a module runs, and tensors that stay there.
#pragma once

#include <graft/tensor/tensor.hpp>
#include <memory>
#include <string_view>

namespace graft {

struct RunOptions;

namespace runtime {

class Executor;
class Stream;

/// What stands behind a Device. To add one, implement the Stream of stream.hpp.
struct Driver {
  std::string_view name;
  /// The code that it loads: `host`, `cuda`, or a name of your own. Empty if it loads none.
  std::string_view format{};
  /// Reads the options' `threads` or `gpu`. Throws `Error`.
  std::shared_ptr<Stream> (*open)(const RunOptions&) = nullptr;
};

extern const Driver automatic_driver, cuda_driver, simulator_driver, host_driver,
    interpreter_driver;

}  // namespace runtime

/// A program links the simulator only if it names `cuda_sim`.
class Device {
 public:
  explicit constexpr Device(const runtime::Driver& driver) : driver_(&driver) {}

  /// For a model, the GPU if there is one, else the host. For a module, what it was built for.
  static const Device automatic;
  static const Device cuda;
  static const Device cuda_sim;  ///< The CUDA path on a simulated GPU.
  static const Device host;
  static const Device interp;  ///< The reference interpreter.

  const runtime::Driver& driver() const { return *driver_; }
  constexpr bool operator==(const Device&) const = default;

 private:
  const runtime::Driver* driver_;
};

inline constexpr Device Device::automatic{runtime::automatic_driver};
inline constexpr Device Device::cuda{runtime::cuda_driver};
inline constexpr Device Device::cuda_sim{runtime::simulator_driver};
inline constexpr Device Device::host{runtime::host_driver};
inline constexpr Device Device::interp{runtime::interpreter_driver};

/// As the command spells it: `auto`, `cuda`, `cuda-sim`, `host` or `interp`.
inline std::string_view name_of(Device device) { return device.driver().name; }

/// A dense, row-major tensor in the memory of a device. Copies share the elements.
class DeviceTensor {
 public:
  /// Holds no elements.
  DeviceTensor() = default;
  /// Refers to your own memory, aligned to 16 bytes, and keeps `owner` alive. On a GPU it must
  /// belong to the primary context, as that of cudaMalloc does.
  DeviceTensor(ElementType type, std::vector<std::int64_t> shape, void* data,
               std::shared_ptr<const void> owner = nullptr)
      : view_(Tensor::view(type, std::move(shape), data, std::move(owner))) {}

  ElementType type() const { return view_.type(); }
  const std::vector<std::int64_t>& shape() const { return view_.shape(); }
  void* data() const { return const_cast<std::byte*>(view_.data()); }

 private:
  friend class runtime::Executor;
  Tensor view_;
};

}  // namespace graft
