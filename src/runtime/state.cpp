// Allocates, grows and copies a session's state tensors.
#include "runtime/state.hpp"

#include "system/printable.hpp"

namespace graft::runtime {
namespace {

template <class Names, class Name = std::identity>
std::size_t position_of(const Names& names, const std::string& name, const std::string& kind,
                        Name name_of = {}) {
  const auto found = std::ranges::find(names, name, name_of);
  if (found != names.end()) return found - names.begin();
  throw Error("the model has no " + kind + " \"" + printable(name) + "\" to keep as state");
}

}  // namespace

StateTensor::StateTensor(const ModuleData& module, const std::string& input,
                         const std::string& output)
    : input_(position_of(module.inputs, input, "input", &InputInfo::name)),
      output_(position_of(module.output_names, output, "output")) {
  const ValueInfo& taken = module.values[module.blocks.back().arguments[input_].value];
  const ValueInfo& given = module.values[module.blocks.back().results[output_]];
  if (taken.type != given.type || taken.shape.size() != given.shape.size()) {
    const auto describe = [](const ValueInfo& value) {
      return std::string(name_of(value.type)) + " of rank " + std::to_string(value.shape.size());
    };
    throw Error("output \"" + printable(output) + "\" is " + describe(given) +
                ", and cannot become " + module.inputs[input_].label + ", which is " +
                describe(taken));
  }
  type_ = taken.type;
  for (const Cache& cache : module.caches) {
    if (cache.input == input_ && cache.output == output_) cache_ = &cache;
  }
}

std::size_t StateTensor::bytes_for(const Ints& shape) const {
  const auto count = detail::checked_element_count(shape);
  if (!count) throw Error("the session's state would have a size that cannot be");
  return static_cast<std::size_t>(*count) * size_of(type_);
}

void* StateTensor::replace(Stream& stream, const Ints& shape) {
  is_set_ = false;
  current_.reserve(stream, bytes_for(shape));
  shape_ = shape;
  capacity_ = cache_ != nullptr ? shape[cache_->axis] : 0;
  return data();
}

void StateTensor::start(Stream& stream, const Ints& shape) {
  replace(stream, shape);
  if (bytes() != 0) stream.clear(data(), bytes());
}

void StateTensor::set(Stream& stream, const Tensor& tensor) {
  stream.upload(replace(stream, tensor.shape()), tensor.data(), tensor.byte_size());
  stream.synchronize();
  is_set_ = true;
}

void StateTensor::set(Stream& stream, const StateTensor& other) {
  if (!other.is_set_) return reset();
  replace(stream, other.shape_);
  other.for_runs(capacity_, [&](std::size_t to, std::size_t from, std::size_t count) {
    stream.copy(current_.data() + to, other.current_.data() + from, count);
  });
  stream.synchronize();
  is_set_ = true;
}

Tensor StateTensor::get(Stream& stream) const {
  Tensor tensor(type_, shape_);
  for_runs(cache_ != nullptr ? shape_[cache_->axis] : 0,
           [&](std::size_t to, std::size_t from, std::size_t count) {
             stream.download(tensor.data() + to, current_.data() + from, count);
           });
  return tensor;
}

void StateTensor::for_runs(std::int64_t capacity,
                           FunctionRef<void(std::size_t, std::size_t, std::size_t)> copy) const {
  if (bytes() == 0) return;
  if (cache_ == nullptr) return copy(0, 0, bytes());
  const std::size_t run = bytes_for({shape_.begin() + cache_->axis, shape_.end()});
  const std::size_t entry = run / shape_[cache_->axis];
  for (std::size_t i = 0, runs = bytes() / run; i < runs; ++i)
    copy(i * capacity * entry, i * capacity_ * entry, run);
}

void* StateTensor::room_for(Stream& stream, const Ints& shape) {
  if (cache_ == nullptr) return next_.reserve(stream, bytes_for(shape));
  const std::int64_t length = shape[cache_->axis];
  if (length <= capacity_) return data();
  // Every run reads the whole cache, so a small growth factor is enough to amortise the copies.
  Ints roomy = shape;
  const std::int64_t capacity = length + length / 16 + 32;
  roomy[cache_->axis] = capacity;
  if (bytes() != 0 || current_.capacity() < bytes_for(roomy)) {
    GrowingBuffer larger;
    larger.reserve(stream, bytes_for(roomy));
    for_runs(capacity, [&](std::size_t to, std::size_t from, std::size_t count) {
      stream.copy(larger.data() + to, current_.data() + from, count);
    });
    current_ = std::move(larger);
  }
  capacity_ = capacity;
  return data();
}

void StateTensor::advance(const Ints& shape) {
  if (cache_ == nullptr) std::swap(current_, next_);
  shape_ = shape;
  is_set_ = true;
}

}  // namespace graft::runtime
