// Decodes ONNX's TensorProto, whose data may be typed fields, raw bytes or an external file.
#include <algorithm>
#include <charconv>
#include <graft/tensor/scalar_eval.hpp>

#include "import/onnx/proto.hpp"
#include "import/refuse.hpp"
#include "import/tensor_bytes.hpp"
#include "system/protobuf.hpp"

namespace graft::import::onnx {

struct TensorFields {
  std::vector<std::int64_t> shape;
  std::int64_t data_type = 0;
  std::optional<std::string_view> raw;
  std::vector<ElementBits> typed;  ///< float_data, int32_data and the like.
  std::map<std::string_view, std::string_view> external;
  bool is_external = false;
};

namespace {

/// The case labels are the field numbers of onnx.proto. Without `with_elements`, this reads only
/// the fields that locate external data.
TensorFields parse_tensor_fields(std::string_view message, bool with_elements) {
  TensorFields tensor;
  const auto add = [&](auto word) { tensor.typed.push_back(static_cast<ElementBits>(word)); };
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    if (!with_elements && field.number() < 13) return;
    switch (field.number()) {
      case 1:
        field.for_each_value(protobuf::WireType::varint,
                             [&](std::int64_t extent) { tensor.shape.push_back(extent); });
        break;
      case 2: tensor.data_type = field.integer(); break;
      case 4: field.for_each_value(protobuf::WireType::fixed32, add); break;
      case 5:
      case 7:
      case 11: field.for_each_value(protobuf::WireType::varint, add); break;
      case 9: tensor.raw = field.bytes(); break;
      case 10: field.for_each_value(protobuf::WireType::fixed64, add); break;
      case 13: {
        std::string_view key;
        std::string_view value;
        protobuf::for_each_field(field.bytes(), [&](const protobuf::Field& part) {
          if (part.number() == 1) key = part.bytes();
          if (part.number() == 2) value = part.bytes();
        });
        tensor.external[key] = value;
        break;
      }
      case 14: tensor.is_external = field.integer() == 1; break;
      default: break;
    }
  });
  return tensor;
}

std::size_t parse_byte_count(std::string_view text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    refuse("its external data has {} for an offset or a length", in_quotes(text));
  }
  return count;
}

/// Returns whether `model` is a link in a Hugging Face cache, and `data` resolves to the same blob
/// folder. Such a cache keeps a repository's files in `REPO/blobs`, and links to them from
/// `REPO/snapshots/COMMIT`.
bool are_blobs_of_one_repository(const std::filesystem::path& model,
                                 const std::filesystem::path& data) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path blobs = fs::canonical(model, error).parent_path();
  if (blobs.filename() != "blobs" || fs::canonical(data, error).parent_path() != blobs)
    return false;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  const fs::path way = folder.lexically_relative(blobs.parent_path());
  return !way.empty() && *way.begin() == "snapshots";
}

/// Maps the external data file `location`, which must be inside the model's folder.
MappedFile map_external_file(const std::filesystem::path& model, std::string_view location) {
  if (model.empty()) refuse("a model that is given as bytes has no folder; give its path");
  const std::filesystem::path folder = model.has_parent_path() ? model.parent_path() : ".";
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  const auto escapes = [](const std::filesystem::path& path) {
    return path.empty() || path.is_absolute() || *path.begin() == "..";
  };
  std::error_code error;
  const auto path = folder / relative;
  if (escapes(relative) || location.find('\0') != std::string_view::npos) {
    refuse("it is outside the model's folder");
  }
  if (!std::filesystem::is_regular_file(path, error)) refuse("there is no such file");
  if (escapes(std::filesystem::relative(path, folder, error)) &&
      !are_blobs_of_one_repository(model, path)) {
    refuse("it is a link that leads outside the model's folder");
  }
  return map_file(path);
}

}  // namespace

ElementType element_type(std::int64_t data_type) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"undefined", "f32", "u8", "i8", "u16", "i16", "i32", "i64", "string", "bool", "f16", "f64",
       "u32", "u64", "complex64", "complex128", "bf16"});
  if (const NarrowType* narrow = narrow_type(data_type))
    refuse("element type {} is not supported here", narrow->name);
  if (data_type < 0 || data_type >= std::ssize(names)) {
    refuse("element type number {} is not supported", data_type);
  }
  const auto type = element_type_named(names[data_type]);
  if (!type) refuse("element type {} is not supported", names[data_type]);
  return *type;
}

StoredType stored_type(std::int64_t data_type) {
  const NarrowType* narrow = narrow_type(data_type);
  return {narrow != nullptr ? narrow->held_in : element_type(data_type), narrow};
}

void TensorDecoder::fetch(std::string_view message) try {
  const TensorFields fields = parse_tensor_fields(message, false);
  const auto location = fields.external.find("location");
  if (!fields.is_external || location == fields.external.end()) return;
  const auto [entry, is_new] = external_.try_emplace(std::string(location->second));
  try {
    if (is_new) entry->second.file = map_external_file(file_, location->second);
  } catch (const Error& error) {
    entry->second.failure = error.what();
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): `decode` meets the same damage
}

std::vector<std::filesystem::path> TensorDecoder::external_files() const {
  std::vector<std::filesystem::path> paths;
  paths.reserve(external_.size());
  for (const auto& [location, unused] : external_)
    paths.push_back(file_.parent_path() / std::filesystem::path(location).lexically_normal());
  return paths;
}

MappedFile TensorDecoder::external_data(
    const std::map<std::string_view, std::string_view>& entries) const {
  if (!entries.contains("location")) refuse("its external data has no location");
  const std::string_view location = entries.at("location");
  const auto& [file, failure] = external_.at(std::string(location));
  if (!failure.empty()) refuse("external data {}: {}", in_quotes(location), failure);
  const std::string_view bytes = file.bytes;
  const std::size_t offset =
      entries.contains("offset") ? parse_byte_count(entries.at("offset")) : 0;
  const std::size_t rest = bytes.size() - std::min(offset, bytes.size());
  const std::size_t length =
      entries.contains("length") ? parse_byte_count(entries.at("length")) : rest;
  if (offset > bytes.size() || length > rest) {
    refuse("external data {} is cut short: it has {} bytes", in_quotes(location), bytes.size());
  }
  return {bytes.substr(offset, length), file.owner};
}

Tensor TensorDecoder::decode(std::string_view message) const {
  const auto [data, narrow, shape] = decode_stored(message);
  if (narrow == nullptr) return data;
  Tensor values(narrow->held_in, shape);
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const std::int64_t bit = i * narrow->bits;
    const auto code = static_cast<int>(data.bits(bit / 8) >> bit % 8) & ((1 << narrow->bits) - 1);
    values.set_bits(i, from_double(narrow->held_in, narrow->value_of(code)));
  }
  return values;
}

StoredTensor TensorDecoder::decode_stored(std::string_view message) const {
  TensorFields fields = parse_tensor_fields(message, true);
  const auto [held_in, narrow] = stored_type(fields.data_type);
  if (narrow == nullptr) return {decode_as(std::move(fields), held_in)};
  const ElementType byte = is_float(held_in) ? ElementType::u8 : held_in;
  const auto bytes =
      static_cast<std::int64_t>((declared_bytes(byte, fields.shape) * narrow->bits + 7) / 8);
  std::vector<std::int64_t> shape = std::exchange(fields.shape, {bytes});
  return {decode_as(std::move(fields), byte), narrow, std::move(shape)};
}

Tensor TensorDecoder::decode_as(TensorFields fields, ElementType type) const {
  const std::size_t bytes = declared_bytes(type, fields.shape);
  if (fields.is_external) {
    MappedFile data = external_data(fields.external);
    if (!fields.external.contains("length")) data.bytes = data.bytes.substr(0, bytes);
    return view_bytes(type, std::move(fields.shape), data);
  }
  if (fields.raw) return view_bytes(type, std::move(fields.shape), {*fields.raw, owner_});

  if (fields.typed.size() * size_of(type) != bytes) {
    refuse("it holds {} elements, but its shape has {}", fields.typed.size(),
           bytes / size_of(type));
  }
  Tensor tensor(type, std::move(fields.shape));
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    tensor.set_bits(i, type == ElementType::boolean ? fields.typed[i] != 0 : fields.typed[i]);
  }
  return tensor;
}

}  // namespace graft::import::onnx
