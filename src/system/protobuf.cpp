#include "system/protobuf.hpp"

#include <cstring>
#include <graft/runtime/error.hpp>

namespace graft::protobuf {
namespace {

constexpr const char* not_protobuf = "it is damaged, or is not in the protobuf format";

std::string_view take_bytes(std::string_view& from, std::uint64_t count) {
  if (count > from.size()) throw Error("it is damaged or cut short: a field runs past the end");
  const std::string_view taken = from.substr(0, count);
  from.remove_prefix(count);
  return taken;
}

std::uint64_t take_number(std::string_view& from, WireType type) {
  std::uint64_t value = 0;
  if (type == WireType::fixed32 || type == WireType::fixed64) {
    const std::string_view word = take_bytes(from, type == WireType::fixed32 ? 4 : 8);
    std::memcpy(&value, word.data(), word.size());
    return value;
  }
  for (int shift = 0; type == WireType::varint && shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take_bytes(from, 1)[0]);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Error(not_protobuf);
}

void add_varint(std::string& to, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) to += static_cast<char>(value | 0x80);
  to += static_cast<char>(value);
}

void add_key(std::string& to, std::uint32_t number, WireType type) {
  add_varint(to, std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
}

}  // namespace

Field Field::take(std::string_view& message) {
  const std::uint64_t key = take_number(message, WireType::varint);
  if (key >> 3 == 0 || key >> 32 != 0) throw Error(not_protobuf);
  Field field;
  field.number_ = static_cast<std::uint32_t>(key >> 3);
  field.type_ = static_cast<WireType>(key & 7);
  if (field.type_ == WireType::length_delimited) {
    field.bytes_ = take_bytes(message, take_number(message, WireType::varint));
  } else {
    field.value_ = take_number(message, field.type_);
  }
  return field;
}

void Field::expect(WireType type) const {
  if (type_ == type) return;
  throw Error("it is damaged, or of another format: field " + std::to_string(number_) +
              " has the wrong wire type");
}

std::int64_t Field::integer() const {
  expect(WireType::varint);
  return static_cast<std::int64_t>(value_);
}

std::int64_t Field::signed_integer() const {
  expect(WireType::varint);
  return static_cast<std::int64_t>((value_ >> 1) ^ -(value_ & 1));
}

std::string_view Field::bytes() const {
  expect(WireType::length_delimited);
  return bytes_;
}

void Field::for_each_value(WireType type, FunctionRef<void(std::uint64_t)> add) const {
  if (type_ == type) return add(value_);
  for (std::string_view packed = bytes(); !packed.empty();) add(take_number(packed, type));
}

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit) {
  while (!message.empty()) visit(Field::take(message));
}

void add_integer(std::string& message, std::uint32_t number, std::int64_t value) {
  add_key(message, number, WireType::varint);
  add_varint(message, static_cast<std::uint64_t>(value));
}

void add_signed_integer(std::string& message, std::uint32_t number, std::int64_t value) {
  add_integer(message, number, (value << 1) ^ (value >> 63));
}

void add_bytes(std::string& message, std::uint32_t number, std::string_view bytes) {
  add_key(message, number, WireType::length_delimited);
  add_varint(message, bytes.size());
  message += bytes;
}

}  // namespace graft::protobuf
