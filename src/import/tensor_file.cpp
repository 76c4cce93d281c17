// Reads tensors from .npy, .npz and ONNX TensorProto files, writes .npy files, and converts element
// types.
#include <charconv>
#include <graft/runtime/tensor.hpp>
#include <graft/tensor/scalar_eval.hpp>
#include <ostream>

#include "import/onnx/proto.hpp"
#include "import/tensor_bytes.hpp"
#include "import/zip.hpp"

namespace graft {
namespace {
using import::refuse;

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's name for each ElementType, in order. It has no bf16.
constexpr auto npy_types = [] {
  using enum ElementType;
  return detail::enum_table<ElementType>({{boolean, "b1"},
                                          {i8, "i1"},
                                          {i16, "i2"},
                                          {i32, "i4"},
                                          {i64, "i8"},
                                          {u8, "u1"},
                                          {u16, "u2"},
                                          {u32, "u4"},
                                          {u64, "u8"},
                                          {f16, "f2"},
                                          {bf16, ""},
                                          {f32, "f4"},
                                          {f64, "f8"}});
}();

/// Returns the text after `'key':` in the header, which is a Python dict.
std::string_view npy_entry(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) refuse("its .npy header has no '{}'", key);
  return header.substr(start);
}

std::vector<std::int64_t> parse_npy_shape(std::string_view text) {
  if (!text.starts_with('(')) refuse("its .npy header has a malformed shape");
  std::vector<std::int64_t> shape;
  text.remove_prefix(1);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of("L, "), text.size()));
    if (text.starts_with(')')) return shape;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc()) refuse("its .npy header has a malformed shape");
    text.remove_prefix(end - text.begin());
  }
}

Tensor from_fortran_order(const Tensor& stored) {
  Tensor tensor(stored.type(), stored.shape());
  const auto& shape = stored.shape();
  for (std::int64_t from = 0; from < stored.size(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    tensor.set_bits(to, stored.bits(from));
  }
  return tensor;
}

Tensor read_npy(const import::MappedFile& file) {
  std::string_view rest = file.bytes.substr(npy_magic.size());
  const auto take = [&](std::size_t count) {
    if (rest.size() < count) refuse("it is cut short inside its .npy header");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  };
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) refuse("version {} of the .npy format is not supported", version);
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::ranges::copy(length_bytes, reinterpret_cast<char*>(&length));
  const std::string_view header = take(length);

  std::string_view descr = npy_entry(header, "descr").substr(1);
  descr = descr.substr(0, descr.find_first_of("'\""));
  const auto* const name =
      descr.size() < 2 ? npy_types.end() : std::ranges::find(npy_types, descr.substr(1));
  if (name == npy_types.end()) {
    refuse("its dtype {} is not a bool, an integer or a float", import::in_quotes(descr));
  }
  const auto type = static_cast<ElementType>(name - npy_types.begin());
  const Tensor stored =
      import::view_bytes(type, parse_npy_shape(npy_entry(header, "shape")), {rest, file.owner});
  Tensor tensor = npy_entry(header, "fortran_order").starts_with("True")
                      ? from_fortran_order(stored)
                      : stored.clone();
  if (descr.starts_with('>')) {
    for (std::size_t at = 0; at < tensor.byte_size(); at += size_of(type)) {
      std::reverse(tensor.data() + at, tensor.data() + at + size_of(type));
    }
  }
  return tensor;
}

std::vector<NamedTensor> read_npz(std::string_view archive) {
  std::vector<NamedTensor> arrays;
  for (auto& [name, bytes] : import::unzip(archive)) {
    if (!name.ends_with(".npy") || !bytes.starts_with(npy_magic))
      refuse("its member {} is not a .npy file", import::in_quotes(name));
    try {
      const std::string unpacked = std::move(bytes);
      arrays.push_back({name.substr(0, name.size() - 4), read_npy({unpacked, nullptr})});
    } catch (const Error& error) {
      refuse("{}: {}", import::printable(name), error.what());
    }
  }
  return arrays;
}

std::string spell_element(ElementType type, ElementBits bits) {
  if (is_float(type)) return fmt::format("{}", to_double(type, bits));
  return is_signed_integer(type) ? std::to_string(to_integer(type, bits)) : std::to_string(bits);
}

}  // namespace

std::vector<NamedTensor> read_tensors(const std::filesystem::path& path) try {
  const import::MappedFile file = import::read_whole_file(path);
  if (file.bytes.starts_with(npy_magic)) return {{"", read_npy(file)}};
  if (file.bytes.empty()) refuse("it is empty");
  if (file.bytes.starts_with("PK\3\4") || file.bytes.starts_with("PK\5\6"))
    return read_npz(file.bytes);
  if (const std::string suffix = import::suffix_of(path); suffix == ".npy" || suffix == ".npz")
    refuse("it is not in the {} format", suffix);
  import::onnx::TensorDecoder decoder(file.owner, path);
  decoder.fetch(file.bytes);
  return {{std::string(import::onnx::parse_tensor_name(file.bytes).name),
           decoder.decode(file.bytes).clone()}};
} catch (const Error& error) {
  refuse("{}: {}", path.string(), error.what());
}

Tensor read_tensor(const std::filesystem::path& path) {
  const std::vector<NamedTensor> all = read_tensors(path);
  if (all.size() != 1) refuse("{}: it holds {} arrays, not one", path.string(), all.size());
  return all[0].tensor;
}

void write_npy(std::ostream& out, const Tensor& tensor) {
  const Tensor stored =
      tensor.type() == ElementType::bf16 ? convert(tensor, ElementType::f32) : tensor;
  std::string shape;
  for (const std::int64_t extent : stored.shape()) shape += fmt::format("{}, ", extent);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   size_of(stored.type()) == 1 ? '|' : '<',
                                   npy_types[static_cast<std::size_t>(stored.type())], shape);
  constexpr std::size_t preamble = npy_magic.size() + 4;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  out << npy_magic << '\1' << '\0' << static_cast<char>(header.size() & 0xff)
      << static_cast<char>(header.size() >> 8) << header;
  out.write(reinterpret_cast<const char*>(stored.data()),
            static_cast<std::streamsize>(stored.byte_size()));
}

Tensor convert(const Tensor& tensor, ElementType type) {
  const ElementType from = tensor.type();
  if (from == type) return tensor;
  Tensor converted(type, tensor.shape());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const ElementBits bits = tensor.bits(i);
    const ElementBits result = evaluate_cast(from, type, bits);
    if (!is_float(type) && (to_double(type, result) != to_double(from, bits) ||
                            (!is_float(from) && evaluate_cast(type, from, result) != bits))) {
      refuse("element {} is {}, which does not fit {}", i, spell_element(from, bits),
             name_of(type));
    }
    converted.set_bits(i, result);
  }
  return converted;
}

}  // namespace graft
