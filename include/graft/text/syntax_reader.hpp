// The parser's implementation of `OpReader`, for ops that have a syntax of their own.
#pragma once

#include <graft/text/draft.hpp>
#include <graft/text/format.hpp>

namespace graft::detail {

/// Gathers an op's parts into its draft, in whatever order its syntax has them.
template <class Parser>
class SyntaxReader final : public OpReader {
 public:
  SyntaxReader(Parser& parser, Draft& draft)
      : OpReader(parser.in_), parser_(parser), draft_(draft), op_(*draft.info->descriptor) {}

  /// Parses until the op ends or its next region starts.
  bool read() {
    const std::size_t regions = draft_.regions.size();
    const bool read = op_.syntax->parse != nullptr
                          ? op_.syntax->parse(*this)
                          : FormatParser(op_, *this).parse(draft_.next_element);
    if (!read) return succeeded(text.error('\'', op_.spec.name, "' op is not well formed"));
    return draft_.regions.size() > regions || order_by_field();
  }

  bool operand_comes_next() override { return parser_.operand_comes_next(); }
  bool operand(FieldRef field) override {
    require(info(field).kind == FieldKind::operand, "parse: the field is not an operand");
    draft_.parts.push_back({field.index, {}, {}});
    return parser_.read_value_name(draft_.parts.back().name);
  }
  bool operands(FieldRef field) override {
    for (bool more = operand_comes_next(); more;) {
      if (!operand(field)) return false;
      const char* comma = text.position();
      more = text.consume(",") && text.peek() == '%';
      if (!more) text.seek(comma);
    }
    return true;
  }
  std::size_t count(FieldRef field) const override {
    return std::ranges::count(draft_.parts, field.index, &Draft::Part::field);
  }
  bool successor() override { return parser_.read_successor(draft_, true); }

  bool type(Type& type) override { return parser_.read_type(type); }
  bool set_types(FieldRef field, std::span<const Type> types) override {
    if (info(field).kind == FieldKind::result) {
      for (const Type type : types) draft_.parts.push_back({field.index, {}, type});
      return true;
    }
    std::size_t found = 0;
    for (Draft::Part& part : draft_.parts) {
      if (part.field == field.index && found++ < types.size()) part.type = types[found - 1];
    }
    return found == types.size() ||
           draft_.refuse(text, "has ", found, " operands for '", info(field).name, "', but ",
                         types.size(), " types");
  }
  std::vector<Type> types_of(FieldRef field) const override {
    std::vector<Type> types;
    for (const Draft::Part& part : draft_.parts) {
      if (part.field == field.index) types.push_back(part.type);
    }
    return types;
  }

  bool attribute(FieldRef field) override {
    require(info(field).attribute != nullptr, "parse: the field is not an attribute");
    if ((draft_.fields_read >> field.index & 1) != 0)
      return succeeded(text.error("the attribute '", info(field).name, "' is given twice"));
    // In an op's own syntax, a colon after a number starts the op's type.
    const bool numbers_have_types = std::exchange(text.numbers_have_types, false);
    const bool read = draft_.read_field(text, field.index);
    text.numbers_have_types = numbers_have_types;
    return read;
  }
  bool attributes() override {
    if (text.peek() != '{' || text.rest().starts_with("{-#") || starts_region()) return true;
    return parser_.read_dictionary(draft_, false);
  }

  bool argument(Argument& argument) override {
    argument.name = parser_.read_name('%');
    return !argument.name.empty();
  }
  bool region(FieldRef field, std::span<const Argument> arguments) override {
    require(info(field).kind == FieldKind::region, "parse: the field is not a region");
    for (const Draft::ReadRegion& read : draft_.regions)
      require(read.index != info(field).position, "parse: the region has been read already");
    if (!text.expect("{")) return false;
    parser_.begin_region(draft_, info(field).position);
    if (!arguments.empty()) parser_.start_entry_block();
    return std::ranges::all_of(arguments, [&](const Argument& each) {
      require(static_cast<bool>(each.type), "parse: an argument has no type");
      return parser_.define_argument(each.name, each.type, draft_.location);
    });
  }
  std::size_t regions_read() const override { return draft_.regions.size(); }
  Region last_region() const override {
    require(!draft_.regions.empty(), "parse: no region has been read");
    return draft_.regions.back().holder.region();
  }
  Location location() const override { return draft_.location; }

 private:
  const FieldInfo& info(FieldRef field) const {
    require_index("field", field.index, op_.fields.size());
    return op_.fields[field.index];
  }

  std::byte* unset_attribute(FieldRef field) override {
    require(info(field).attribute != nullptr, "parse: the field is not an attribute");
    std::byte* place = draft_.attribute_bytes() + info(field).position;
    if (info(field).attribute->is_buffer) reinterpret_cast<Buffer*>(place)->~Buffer();
    std::memset(place, 0, info(field).attribute->size);
    draft_.fields_read |= std::uint64_t{1} << field.index;
    return place;
  }

  // Whether the next `{` opens a region instead of a dictionary, which starts with `name =`,
  // `name,` or `name}`.
  bool starts_region() const {
    if (regions_read() == op_.layout.regions.fields) return false;
    TextReader ahead = text;
    ahead.consume("{");
    const FailureOr<std::string> name = ahead.name();
    if (!name) return true;
    if (ahead.peek() == '=' || ahead.peek() == ',') return false;
    return ahead.peek() != '}' || parser_.find_op(*name) != nullptr;
  }

  Type implied_type(const FieldInfo& field) const {
    for (const Draft::Part& part : draft_.parts) {
      if (part.type && has_any(op_.spec.traits, same_types)) return part.type;
    }
    const bool is_named = field.constraint != nullptr && field.constraint->build != nullptr;
    return is_named ? field.constraint->build(text.context()) : Type();
  }

  // Sorts the gathered operands and results into the order of the fields, and fills in implied
  // types.
  bool order_by_field() {
    for (std::size_t index = 0; index < op_.fields.size(); ++index) {
      const FieldInfo& field = op_.fields[index];
      if (!holds_values(field.kind)) continue;
      const bool is_operand = field.kind == FieldKind::operand;
      std::vector<Type>& types = is_operand ? draft_.operand_types : draft_.result_types;
      const std::size_t before = types.size();
      for (const Draft::Part& part : draft_.parts) {
        if (part.field != index) continue;
        if (is_operand) draft_.operands.push_back(part.name);
        types.push_back(part.type ? part.type : implied_type(field));
      }
      const auto count = static_cast<std::uint32_t>(types.size() - before);
      if (!is_operand && field.arity == Arity::one && count == 0) {
        types.push_back(implied_type(field));
      } else if (field.arity == Arity::one && count != 1) {
        return draft_.refuse(text, "needs one value for '", field.name, "', but has ", count);
      }
      if (is_operand) draft_.segments.push_back(count);
    }
    return true;
  }

  Parser& parser_;
  Draft& draft_;
  const OpDescriptor& op_;
};

}  // namespace graft::detail
