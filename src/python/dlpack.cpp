// Reads NumPy arrays, PyTorch tensors and other DLPack producers, and exports results to them.
#include "python/dlpack.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <graft/runtime/tensor.hpp>

namespace graft::python {
namespace {

nb::dlpack::dtype dtype_of(ElementType type) {
  using Code = nb::dlpack::dtype_code;
  const Code code = type == ElementType::boolean ? Code::Bool
                    : type == ElementType::bf16  ? Code::Bfloat
                    : is_float(type)             ? Code::Float
                    : is_signed_integer(type)    ? Code::Int
                                                 : Code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

template <class... Framework>
nb::object export_as(const Tensor& tensor, std::optional<int> gpu = {}) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(tensor.owner()),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::cast(nb::ndarray<Framework...>(const_cast<std::byte*>(tensor.data()), shape.size(),
                                            shape.data(), owner, nullptr, dtype_of(tensor.type()),
                                            gpu ? nb::device::cuda::value : nb::device::cpu::value,
                                            gpu.value_or(0)));
}

using DenseArray = nb::ndarray<nb::ro, nb::c_contig>;
using StridedArray = nb::ndarray<nb::ro, nb::device::cpu>;

/// Objects of NumPy and PyTorch, looked up on first use. They are never released, since this struct
/// may outlive the interpreter.
struct Libraries {
  nb::handle ndarray, tensor, to_dlpack, from_dlpack;
};

/// Returns the process's one `Libraries`, which the GIL guards.
Libraries& libraries() {
  static Libraries found;
  return found;
}

nb::handle look_up(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

bool is_numpy_array(nb::handle object) {
  if (!libraries().ndarray) libraries().ndarray = look_up("numpy", "ndarray");
  return object.type().is(libraries().ndarray);
}

/// Whether `object` is a `torch.Tensor`. This never imports PyTorch.
bool is_torch_tensor(nb::handle object) {
  Libraries& found = libraries();
  if (!found.tensor) {
    if (!nb::borrow<nb::dict>(PyImport_GetModuleDict()).contains("torch")) return false;
    found.to_dlpack = look_up("torch", "to_dlpack");
    found.from_dlpack = look_up("torch", "from_dlpack");
    found.tensor = look_up("torch", "Tensor");
  }
  return nb::isinstance(object, found.tensor);
}

Error refusal(std::string_view name, const std::string& why) {
  return Error{"input \"" + std::string(name) + "\" " + why};
}

ElementType element_type_of(nb::dlpack::dtype dtype, std::string_view name) {
  for (std::size_t i = 0; i < detail::element_infos.size(); ++i) {
    if (dtype_of(static_cast<ElementType>(i)) == dtype) return static_cast<ElementType>(i);
  }
  throw refusal(name, "has an element type that Graft lacks");
}

/// Copies a strided host array to a contiguous tensor. NumPy cannot do that for bf16.
Tensor dense_copy(const StridedArray& array, std::string_view name) {
  Tensor copy(element_type_of(array.dtype(), name),
              {array.shape_ptr(), array.shape_ptr() + array.ndim()});
  const auto size = static_cast<std::int64_t>(array.itemsize());
  for (std::int64_t i = 0; i < copy.size(); ++i) {
    std::int64_t offset = 0;
    std::int64_t rest = i;
    for (std::size_t axis = array.ndim(); axis-- > 0; rest /= copy.shape()[axis])
      offset += rest % copy.shape()[axis] * array.stride(axis);
    std::memcpy(copy.data() + i * size, static_cast<const char*>(array.data()) + offset * size,
                size);
  }
  return copy;
}

Exchanged as_tensor(const std::shared_ptr<DenseArray>& array, std::string_view name, int gpu) {
  const ElementType type = element_type_of(array->dtype(), name);
  if (array->data_handle() == nullptr && array->size() != 0) throw refusal(name, "has no memory");

  const int device = array->device_type();
  const bool on_gpu =
      device == nb::device::cuda::value || device == nb::device::cuda_managed::value;
  if (on_gpu ? array->device_id() != gpu
             : device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    throw refusal(name,
                  "is neither on the host nor on the model's GPU, number " + std::to_string(gpu));
  }
  return {Tensor::view(type, {array->shape_ptr(), array->shape_ptr() + array->ndim()},
                       array->data(), array),
          on_gpu};
}

}  // namespace

nb::object array_helper(const char* name) {
  return nb::module_::import_("graft._arrays").attr(name);
}

Exchanged Exchange::take(nb::handle object, std::string_view name, ElementType type) {
  const auto array = std::make_shared<DenseArray>();
  nb::object dense;
  if (is_numpy_array(object)) {
    if (nb::try_cast(object, *array, false)) return as_tensor(array, name, gpu_);
  } else if (is_torch_tensor(object)) {
    took_torch_ = true;
    // DLPack knows nothing of PyTorch's lazy negation.
    if (!nb::cast<bool>(object.attr("is_neg")()) &&
        nb::try_cast(libraries().to_dlpack(object), *array, false) &&
        array->device_type() == nb::device::cpu::value) {
      return as_tensor(array, name, gpu_);
    }
    dense = array_helper("dense_torch")(object);
    if (stream_ == 0) stream_ = nb::cast<std::uintptr_t>(array_helper("torch_stream")(object));
  }
  bool stands_for_bf16 = false;
  if (!dense) {
    std::tie(dense, stands_for_bf16) = nb::cast<std::pair<nb::object, bool>>(
        array_helper("dense")(object, to_python(name), name_of(type)));
  }
  if (nb::try_cast(dense, *array, false)) {
    Exchanged taken = as_tensor(array, name, gpu_);
    if (stands_for_bf16) taken.view = convert(taken.view, ElementType::bf16);
    return taken;
  }
  if (StridedArray strided; nb::try_cast(dense, strided, false))
    return {dense_copy(strided, name), false};
  if (!nb::try_cast(dense, *array)) throw refusal(name, "cannot be read as an array of numbers");
  return as_tensor(array, name, gpu_);
}

nb::object Exchange::give(const Exchanged& tensor) const {
  const std::optional<int> gpu = tensor.on_gpu ? std::optional(gpu_) : std::nullopt;
  if (took_torch_) return libraries().from_dlpack(export_as<>(tensor.view, gpu));
  if (tensor.on_gpu) return export_as<nb::array_api>(tensor.view, gpu);
  if (tensor.view.type() != ElementType::bf16) return export_as<nb::numpy>(tensor.view);
  return export_as<nb::numpy>(convert(tensor.view, ElementType::f32));
}

}  // namespace graft::python
