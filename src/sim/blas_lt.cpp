// Stores the attributes of cuBLASLt's descriptors, and turns them into a `GemmCall`.
#include "sim/blas_lt.hpp"

#include <cstring>

namespace graft::sim {
namespace {
using cuda::LtAttribute;
using cuda::LtPreference;

template <class T>
T read_attribute(const void* value, std::size_t bytes) {
  require(bytes == sizeof(T), Status::invalid_value, "an attribute has the wrong size");
  T result;
  std::memcpy(&result, value, bytes);
  return result;
}

}  // namespace

Handle LtDescriptors::add_operation(cuda::BlasCompute compute, cuda::BlasType scale) {
  require(compute == cuda::BlasCompute::f32 && scale == cuda::BlasType::f32, Status::invalid_value,
          "the simulator's cuBLASLt sums in f32 only");
  return operations.add();
}

void LtDescriptors::set(Handle operation, LtAttribute which, const void* value,
                        std::size_t bytes) const {
  Operation& to = *operations.at(operation);
  switch (which) {
    case LtAttribute::transpose_a: to.a = read_attribute<cuda::BlasOperation>(value, bytes); break;
    case LtAttribute::transpose_b: to.b = read_attribute<cuda::BlasOperation>(value, bytes); break;
    case LtAttribute::epilogue: to.epilogue = read_attribute<std::uint32_t>(value, bytes); break;
    case LtAttribute::bias: to.bias = read_attribute<Address>(value, bytes); break;
  }
}

void LtDescriptors::prefer(Handle preference, LtPreference which, const void* value,
                           std::size_t bytes) const {
  preferences.at(preference)->words.at(static_cast<std::size_t>(which)) =
      which == LtPreference::workspace_bytes ? read_attribute<std::uint64_t>(value, bytes)
                                             : read_attribute<std::uint32_t>(value, bytes);
}

GemmCall LtDescriptors::call(Handle operation, Matrix a, Matrix b, Matrix d,
                             const cuda::LtChoice& choice) const {
  const Operation& how = *operations.at(operation);
  const auto matrix = [&](Matrix x, cuda::BlasOperation applied, LtPreference alignment) {
    const std::uint64_t promised = choice.words[static_cast<std::size_t>(alignment)];
    const auto address = reinterpret_cast<Address>(x.data);
    require(address % (promised != 0 ? promised : 256) == 0, Status::misaligned_address,
            "a matrix is less aligned than the algorithm needs");
    return GemmCall::Matrix{address, applied, layouts.at(x.layout)->type,
                            layouts.at(x.layout)->leading, 0};
  };
  const auto shape = [&](Matrix x, cuda::BlasOperation applied) {
    const Layout& layout = *layouts.at(x.layout);
    return applied == cuda::BlasOperation::none ? std::pair(layout.rows, layout.columns)
                                                : std::pair(layout.columns, layout.rows);
  };
  const auto [m, k] = shape(a, how.a);
  const auto [depth, n] = shape(b, how.b);
  require(k == depth && shape(d, cuda::BlasOperation::none) == std::pair(m, n) &&
              how.epilogue == cuda::lt_bias_epilogue && how.bias != 0,
          Status::invalid_value, "the shapes do not agree, or there is no bias");
  return {.m = m,
          .n = n,
          .k = k,
          .batch = 1,
          .a = matrix(a, how.a, LtPreference::alignment_a),
          .b = matrix(b, how.b, LtPreference::alignment_b),
          .c = matrix(d, cuda::BlasOperation::none, LtPreference::alignment_d),
          .compute = cuda::BlasCompute::f32,
          .alpha = 1,
          .beta = 0,
          .bias = how.bias};
}

}  // namespace graft::sim
