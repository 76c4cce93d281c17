// Writes and reads GRAFT_FIELDS structs as Protocol Buffers messages. The bytes of Buffers stay out
// of the message, in a section of their own, so that they can be aligned and used in place.
#pragma once

#include <graft/runtime/error.hpp>
#include <graft/shape/element_type.hpp>
#include <graft/support/buffer.hpp>
#include <graft/support/fields.hpp>
#include <optional>
#include <variant>
#include <vector>

#include "system/protobuf.hpp"

namespace graft::runtime::wire {

inline constexpr std::size_t alignment = 64;
constexpr std::size_t aligned(std::size_t offset) {
  return (offset + alignment - 1) / alignment * alignment;
}

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

/// The position of a Buffer's bytes in their section.
struct ByteRange {
  std::int64_t offset = 0, size = 0;
  GRAFT_FIELDS(ByteRange, offset, size);
};

class Writer {
 public:
  std::vector<std::pair<std::size_t, Buffer>> buffers;  ///< Each is paired with its offset.
  std::size_t buffer_bytes = 0;

  template <class T>
  std::string message(const T& value) {
    std::string out;
    if constexpr (is_a<T, std::variant>) {
      std::visit([&](const auto& each) { write(out, value.index() + 1, each); }, value);
    } else {
      write_fields(out, value, detail::FieldsOf<T>{});
    }
    return out;
  }

 private:
  template <class T, class... F>
  void write_fields([[maybe_unused]] std::string& out, [[maybe_unused]] const T& value,
                    detail::FieldList<F...>) {
    (write(out, F::index + 1, value.*F::member), ...);
  }

  template <class T>
  void write(std::string& out, std::uint32_t tag, const T& value) {
    if constexpr (std::is_same_v<T, ElementType>) {
      protobuf::add_bytes(out, tag, name_of(value));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      protobuf::add_signed_integer(out, tag, static_cast<std::int64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      protobuf::add_bytes(out, tag, value);
    } else if constexpr (std::is_same_v<T, Buffer>) {
      const std::size_t offset = aligned(buffer_bytes);
      buffers.emplace_back(offset, value);
      buffer_bytes = offset + value.size();
      write(out, tag, ByteRange{static_cast<std::int64_t>(offset), std::ssize(value)});
    } else if constexpr (is_a<T, std::vector>) {
      for (const auto& element : value) write(out, tag, element);
    } else if constexpr (is_a<T, std::optional>) {
      if (value) write(out, tag, *value);
    } else {
      protobuf::add_bytes(out, tag, message(value));
    }
  }
};

/// Decodes messages. Throws `Error` on malformed input.
class Reader {
 public:
  /// `section` holds the Buffers' bytes, and `owner` keeps it alive.
  Reader(std::span<const std::byte> section, std::shared_ptr<const void> owner)
      : section_(section), owner_(std::move(owner)) {}

  template <class T>
  void message(std::string_view bytes, T& value) const {
    while (!bytes.empty()) {
      const protobuf::Field in = protobuf::Field::take(bytes);
      if constexpr (is_a<T, std::variant>) {
        require(read_alternative(in, value, std::make_index_sequence<std::variant_size_v<T>>{}));
      } else {
        require(read_field(in, value, detail::FieldsOf<T>{}));
      }
    }
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("it is damaged: a field is unknown or out of range");
  }

  template <class T, class... F>
  bool read_field([[maybe_unused]] const protobuf::Field& in, [[maybe_unused]] T& value,
                  detail::FieldList<F...>) const {
    return ((in.number() == F::index + 1 && read(in, value.*F::member)) || ...);
  }
  template <class T, std::size_t... I>
  bool read_alternative(const protobuf::Field& in, T& value, std::index_sequence<I...>) const {
    return ((in.number() == I + 1 && read(in, value.template emplace<I>())) || ...);
  }

  /// Reads one field. Always returns true, so that the folds above can short-circuit.
  template <class T>
  bool read(const protobuf::Field& in, T& value) const {
    if constexpr (std::is_same_v<T, ElementType>) {
      const std::optional<ElementType> type = element_type_named(std::string(in.bytes()));
      require(type.has_value());
      value = *type;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      const std::int64_t number = in.signed_integer();
      value = static_cast<T>(number);
      require(static_cast<std::int64_t>(value) == number);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = std::string(in.bytes());
    } else if constexpr (std::is_same_v<T, Buffer>) {
      ByteRange at;
      read(in, at);
      const auto offset = static_cast<std::size_t>(at.offset);
      const auto size = static_cast<std::size_t>(at.size);
      require(offset % alignment == 0 && offset <= section_.size() &&
              size <= section_.size() - offset);
      value = Buffer(section_.subspan(offset, size), owner_);
    } else if constexpr (is_a<T, std::vector>) {
      read(in, value.emplace_back());
    } else if constexpr (is_a<T, std::optional>) {
      read(in, value.emplace());
    } else {
      message(in.bytes(), value);
    }
    return true;
  }

  std::span<const std::byte> section_;
  std::shared_ptr<const void> owner_;
};

}  // namespace graft::runtime::wire
