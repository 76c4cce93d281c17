#include "python/dlpack.hpp"

#include <nanobind/ndarray.h>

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

std::optional<ElementType> element_type_of(nb::dlpack::dtype dtype) {
  for (int i = 0; i <= static_cast<int>(ElementType::f64); ++i) {
    if (dtype_of(static_cast<ElementType>(i)) == dtype) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

template <class... Framework>
nb::object export_as(const Tensor& tensor, bool on_gpu) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(tensor.owner()),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::cast(nb::ndarray<Framework...>(
      const_cast<std::byte*>(tensor.data()), shape.size(), shape.data(), owner, nullptr,
      dtype_of(tensor.type()), on_gpu ? nb::device::cuda::value : nb::device::cpu::value));
}

}  // namespace

Exchanged import_tensor(nb::handle object, const char* role, std::string_view name) {
  const auto refusal = [&](const char* why) {
    return Error(std::string(role) + " \"" + std::string(name) + "\" " + why);
  };
  using Dense = nb::ndarray<nb::ro, nb::c_contig>;
  const auto array = std::make_shared<Dense>();
  if (!nb::try_cast(object, *array)) throw refusal("cannot be read as a dense array of numbers");
  const std::optional<ElementType> type = element_type_of(array->dtype());
  if (!type) throw refusal("has an element type that Graft lacks");
  if (array->data_handle() == nullptr && array->size() != 0) throw refusal("has no memory");

  const int device = array->device_type();
  const bool on_gpu =
      device == nb::device::cuda::value || device == nb::device::cuda_managed::value;
  if (on_gpu ? array->device_id() != 0
             : device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    throw refusal("is neither on the host nor on the first GPU");
  }
  return {Tensor::view(*type, {array->shape_ptr(), array->shape_ptr() + array->ndim()},
                       array->data(), array),
          on_gpu};
}

nb::object export_tensor(const Exchanged& tensor, bool capsule) {
  if (capsule) return export_as<>(tensor.view, tensor.on_gpu);
  if (tensor.on_gpu) return export_as<nb::array_api>(tensor.view, true);
  const bool numpy_has_type = tensor.view.type() != ElementType::bf16;
  return export_as<nb::numpy>(numpy_has_type ? tensor.view : convert(tensor.view, ElementType::f32),
                              false);
}

}  // namespace graft::python
