// The wire format of Protocol Buffers, in which ONNX models, Paddle's parameters and the tables of
// module files are written. A message is a run of fields, each a number, a wire type and a value.
#pragma once

#include <cstdint>
#include <graft/support/function_ref.hpp>
#include <string>
#include <string_view>

namespace graft::protobuf {

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };

/// One field of a message. Reading it as another wire type throws `Error`.
class Field {
 public:
  /// Removes the first field of `message`. Throws `Error` if it is damaged.
  static Field take(std::string_view& message);

  std::uint32_t number() const { return number_; }
  WireType type() const { return type_; }

  std::int64_t integer() const;
  /// Reads an integer in the zigzag encoding of `sint64`.
  std::int64_t signed_integer() const;
  std::string_view bytes() const;
  /// Calls `add` for each value of a repeated field of that type, packed or not.
  void for_each_value(WireType type, FunctionRef<void(std::uint64_t)> add) const;

 private:
  void expect(WireType type) const;

  std::uint32_t number_ = 0;
  WireType type_ = WireType::varint;
  std::uint64_t value_ = 0;
  std::string_view bytes_;
};

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit);

// These append a field to `message`.
void add_integer(std::string& message, std::uint32_t number, std::int64_t value);
void add_signed_integer(std::string& message, std::uint32_t number, std::int64_t value);
void add_bytes(std::string& message, std::uint32_t number, std::string_view bytes);

}  // namespace graft::protobuf
