// Opens devices, and grows the buffers that runs reuse.
#include "runtime/workspace.hpp"

#include "system/printable.hpp"

namespace graft::runtime {

constinit const Driver automatic_driver{"auto"};
constinit const Driver interpreter_driver{"interp"};

std::byte* GrowingBuffer::reserve(Stream& stream, std::size_t bytes) {
  if (bytes <= capacity_ && memory_) return data();
  // Grow geometrically, so that a value that grows in each loop iteration is seldom reallocated.
  bytes = std::max({bytes, capacity_ + capacity_ / 4, std::size_t{1}});
  memory_.reset();
  capacity_ = 0;
  try {
    memory_ = stream.allocate(bytes);
  } catch (const std::bad_alloc&) {
    throw Error("out of memory: the run needs a block of " + std::to_string(bytes) + " bytes");
  }
  capacity_ = bytes;
  return data();
}

std::shared_ptr<Workspace> Workspace::open(Device device, const RunOptions& options) {
  return std::shared_ptr<Workspace>(
      new Workspace{device, options.gpu, device.driver().open(options)});
}

std::shared_ptr<Workspace> Workspace::sibling() const {
  return std::shared_ptr<Workspace>(new Workspace{device, gpu, stream->sibling()});
}

Device device_for(std::string_view format, Device wanted) {
  if (wanted == Device::automatic)
    wanted = format == Device::cuda.driver().format ? Device::cuda : Device::host;
  if (wanted.driver().open != nullptr && wanted.driver().format == format) return wanted;
  throw Error("the code is for '" + printable(format) + "', and cannot run on '" +
              std::string(name_of(wanted)) + "'");
}

}  // namespace graft::runtime
