// The devices that a module can run on, and tensors in a device's memory.
#pragma once

#include <graft/tensor/tensor.hpp>
#include <memory>
#include <string_view>

namespace graft {

struct RunOptions;

namespace runtime {

class Executor;
class Stream;

/// The implementation of a `Device`. To add one, implement `Stream` from stream.hpp.
struct Driver {
  std::string_view name;
  /// The format of the code that it loads: `host`, `cuda`, or a name of your own. Empty if it loads
  /// no code.
  std::string_view format{};
  /// Opens the device, using the options' `threads` or `gpu`. Throws `Error`.
  std::shared_ptr<Stream> (*open)(const RunOptions&) = nullptr;
};

extern const Driver automatic_driver, cuda_driver, simulator_driver, host_driver,
    interpreter_driver;

}  // namespace runtime

/// Selects where a module runs. A program links the simulator only if it names `cuda_sim`.
class Device {
 public:
  explicit constexpr Device(const runtime::Driver& driver) : driver_(&driver) {}

  /// For a model, this is the GPU if there is one, else the host. For a module, it is the device
  /// that the module was built for.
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

/// Returns the device's name on the command line: `auto`, `cuda`, `cuda-sim`, `host` or `interp`.
inline std::string_view name_of(Device device) { return device.driver().name; }

/// A dense, row-major tensor in the memory of a device. Copies share the elements.
class DeviceTensor {
 public:
  /// Holds no elements.
  DeviceTensor() = default;
  /// Refers to your own memory, which must be aligned to 16 bytes, and keeps `owner` alive. On a
  /// GPU the memory must belong to the primary context, as memory from `cudaMalloc` does.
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
