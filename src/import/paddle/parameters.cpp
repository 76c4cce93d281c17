// Parses the records of a `.pdiparams` file.
#include "import/paddle/parameters.hpp"

#include "import/refuse.hpp"
#include "import/tensor_bytes.hpp"
#include "system/protobuf.hpp"

namespace graft::import::paddle {
namespace {

ElementType stored_type(std::int64_t code) {
  using enum ElementType;
  const std::map<std::int64_t, ElementType> types{{0, boolean}, {1, i16},  {2, i32}, {3, i64},
                                                  {4, f16},     {5, f32},  {6, f64}, {20, u8},
                                                  {21, i8},     {22, bf16}};
  if (!types.contains(code)) refuse("element type number {} is not supported", code);
  return types.at(code);
}

class RecordReader {
 public:
  explicit RecordReader(MappedFile file) : rest_(std::move(file)) {}
  bool at_end() const { return rest_.bytes.empty(); }

  Tensor next() {
    const auto skip_version = [&] {
      if (word<std::uint32_t>() != 0)
        refuse("it is damaged, or not in the format of paddle.jit.save");
    };
    skip_version();
    for (auto levels = word<std::uint64_t>(); levels > 0; --levels) take(word<std::uint64_t>());
    skip_version();
    std::int64_t code = 0;
    Ints shape;
    protobuf::for_each_field(take(word<std::uint32_t>()), [&](const protobuf::Field& field) {
      if (field.number() == 1) code = field.integer();
      if (field.number() == 2)
        field.for_each_value(protobuf::WireType::varint,
                             [&](std::int64_t extent) { shape.push_back(extent); });
    });
    const ElementType type = stored_type(code);
    return view_bytes(type, shape, {take(declared_bytes(type, shape)), rest_.owner});
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.bytes.size()) refuse("it is cut short");
    return std::exchange(rest_.bytes, rest_.bytes.substr(count)).substr(0, count);
  }
  template <class Word>
  Word word() {
    Word value = 0;
    std::ranges::copy(take(sizeof value), reinterpret_cast<char*>(&value));
    return value;
  }

  MappedFile rest_;
};

}  // namespace

std::map<std::string_view, Tensor> read_parameters(
    const std::filesystem::path& path,
    const std::map<std::string_view, DeclaredType>& declared) try {
  std::map<std::string_view, Tensor> parameters;
  if (declared.empty()) return parameters;
  RecordReader records(map_file(path));
  for (const auto& [name, type] : declared) {
    const Tensor& tensor = parameters[name] = records.next();
    if (tensor.type() != type.element || tensor.shape() != type.shape) {
      refuse("it is of another program: it has {} for the parameter {}", tensor.describe(),
             in_quotes(name));
    }
  }
  if (!records.at_end())
    refuse("it is of another program: it has more than {} parameters", declared.size());
  return parameters;
} catch (const Error& error) {
  refuse("{}: {}", path.filename().string(), error.what());
}

}  // namespace graft::import::paddle
