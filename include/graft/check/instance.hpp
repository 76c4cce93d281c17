// A function under construction, on which `check_rules` will try a rewrite.
#pragma once

#include <graft/check/pattern_builder.hpp>
#include <graft/check/search.hpp>
#include <graft/rewrite.hpp>

namespace graft {

/// The argument of a RuleExample, which creates its ops with `builder` and takes all that varies
/// from `choices`.
class Instance {
 public:
  Instance(PatternRewriter& builder, Choices& choices, std::span<const Type> types, Type usual)
      : builder(builder), choices(choices), types_(types), usual_(usual) {}

  PatternRewriter& builder;
  Choices& choices;

  /// Returns one of the semantics' types. It is mostly the same throughout the instance, so that
  /// the ops' types agree.
  Type type() { return choices.below(5) < 4 ? usual_ : choices.one_of(types_); }
  /// Adds an argument to the function, and returns it.
  Value input(Type type) { return builder.insertion_point().block.add_argument(type); }

 private:
  std::span<const Type> types_;
  Type usual_;
};

namespace detail {
/// Returns the width of a built-in integer or float, and 0 for any other type.
inline unsigned scalar_width(Type type) {
  if (const auto* integer = type.as<IntegerType>()) return integer->width;
  if (const auto* real = type.as<FloatType>()) return real->width;
  return 0;
}

/// Builds ops that a rule's pattern may match, from an instance's choices.
class RandomPattern final : public PatternBuilder {
 public:
  RandomPattern(const RuleDescriptor& rule, Instance& instance)
      : PatternBuilder(rule, instance.builder), instance_(instance) {}

 private:
  std::size_t below(std::size_t count) override { return instance_.choices.below(count); }
  std::uint64_t number(NumberFormat format) override {
    Choices& choices = instance_.choices;
    if (format.is_float()) return encode_float(format, choices.edge_value<double>(format.width));
    return format.is_signed() ? choices.edge_value<std::int64_t>(format.width)
                              : choices.edge_value<std::uint64_t>(format.width);
  }
  Type choose_type() override { return instance_.type(); }
  Numeric choose_constant(TermId, NumberFormat format) override {
    return Numeric::from_bits(format, number(format));
  }
  bool swaps_operands() override { return below(2) == 1; }
  bool varies(const AttributeInfo&, TermId) override { return false; }

  Instance& instance_;
};

}  // namespace detail
}  // namespace graft
