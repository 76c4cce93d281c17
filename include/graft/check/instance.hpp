// A function under construction, on which `check_rules` will try a rewrite.
#pragma once

#include <graft/check/pattern_builder.hpp>
#include <graft/check/search.hpp>
#include <graft/rewrite.hpp>

namespace graft {

/// What a RuleExample builds with. Its ops go at `builder`, and all that varies comes from
/// `choices`.
class Instance {
 public:
  Instance(PatternRewriter& builder, Choices& choices, std::span<const Type> types, Type usual)
      : builder(builder), choices(choices), types_(types), usual_(usual) {}

  PatternRewriter& builder;
  Choices& choices;

  /// One of the semantics' types: mostly the same throughout the instance, so that ops fit.
  Type type() { return choices.below(5) < 4 ? usual_ : choices.one_of(types_); }
  /// A new argument of the function.
  Value input(Type type) { return builder.insertion_point().block.add_argument(type); }

 private:
  std::span<const Type> types_;
  Type usual_;
};

namespace detail {
/// 0 unless it is a built-in integer or float.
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
