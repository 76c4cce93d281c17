// Reads protobuf fields. A mismatch of wire types throws an error, where protozero would assert.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "import/refuse.hpp"

namespace graft::import {

/// The current field of a message.
class WireField {
 public:
  /// Calls `visit(field)` for each field of `message`; what it does not read is skipped.
  template <class Visit>
  static void for_each(std::string_view message, Visit visit) {
    WireField field(message);
    try {
      while (field.reader_.next()) {
        field.number_ = field.reader_.tag();
        field.read_ = false;
        visit(field);
        if (!field.read_) field.reader_.skip();
      }
    } catch (const protozero::end_of_buffer_exception&) {
      refuse("it is damaged or cut short: a field runs past the end");
    } catch (const protozero::exception&) {
      refuse("it is damaged, or is not in the protobuf format");
    }
  }

  std::uint32_t number() const { return number_; }

  std::int64_t integer() { return expect(Wire::varint).get_int64(); }
  std::string_view bytes() {
    const protozero::data_view view = expect(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// These call `add` for each value of a repeated field, packed or not.
  template <class Add>
  void integers(Add add) {
    if (!is_packed()) return add(integer());
    for (const std::int64_t value : expect(Wire::length_delimited).get_packed_int64()) add(value);
  }
  template <class Add>
  void words32(Add add) {
    if (!is_packed()) return add(expect(Wire::fixed32).get_fixed32());
    for (const auto word : expect(Wire::length_delimited).get_packed_fixed32()) add(word);
  }
  template <class Add>
  void words64(Add add) {
    if (!is_packed()) return add(expect(Wire::fixed64).get_fixed64());
    for (const auto word : expect(Wire::length_delimited).get_packed_fixed64()) add(word);
  }

 private:
  using Wire = protozero::pbf_wire_type;
  explicit WireField(std::string_view message) : reader_(message.data(), message.size()) {}

  bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }
  protozero::pbf_reader& expect(Wire type) {
    if (reader_.wire_type() != type) {
      refuse("it is damaged, or of another format: field {} has the wrong wire type", number());
    }
    read_ = true;
    return reader_;
  }

  protozero::pbf_reader reader_;
  std::uint32_t number_ = 0;
  bool read_ = false;
};

}  // namespace graft::import
