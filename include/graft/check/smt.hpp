// Translates arithmetic on symbolic Numerics to SMT-LIB: integers to bit vectors, floats to the
// theory of IEEE 754, and unbounded integers to `Int`.
#pragma once

#include <graft/ir/text_writer.hpp>
#include <graft/support/numeric.hpp>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace graft::detail {

/// One satisfiability query for a solver.
struct SmtQuery {
  struct Constant {
    std::string name;
    unsigned width;
  };

  std::string script;  ///< All that comes before `(check-sat)`.
  std::string get_values;
  std::vector<Constant> constants;  ///< The bit vectors on which it may pay to split cases.
  bool has_floats = false;
};

/// Records symbolic terms as SMT-LIB definitions. Term i is named `ti`, and equal terms are shared.
class SmtTerms final : public TermRecorder {
 public:
  /// Declares a new unknown. A float is declared by its bits, so that a model gives them exactly.
  Numeric unknown(NumberFormat format, bool is_constant = false) {
    const NumberFormat declared =
        format.is_float() ? NumberFormat::unsigned_integer(format.width) : format;
    const Numeric made = declare(declared);
    unknowns_.push_back(name_of(made));
    if (is_constant && declared == format && format.width > 8 && !format.is_unbounded())
      constants_.push_back({unknowns_.back(), format.width});
    return made.reinterpreted(format);
  }

  /// Whether some operation had no translation. No query may then be trusted.
  bool is_incomplete() const { return is_incomplete_; }

  SmtQuery query(const Numeric& assertion) {
    const std::string_view logic =
        has_floats_ || !functions_.empty() || (is_unbounded_ && has_bits_) ? "ALL"
        : is_unbounded_                                                    ? "QF_NIA"
                                                                           : "QF_BV";
    return {concat("(set-logic ", logic, ")\n", definitions_, division_lemmas(), "(assert ",
                   name_of(assertion), ")\n"),
            unknowns_.empty()
                ? ""
                : concat("(get-value (", TextWriter().list(unknowns_, " ").view(), "))\n"),
            constants_, has_floats_};
  }

  /// Parses a solver's answer to `get_values`, and returns the bits of each unknown, in order.
  static std::vector<std::uint64_t> read_model(std::string_view text) {
    std::vector<std::uint64_t> values;
    for (std::size_t at = 0; (at = text.find("(t", at)) != text.npos;) {
      at = text.find_first_not_of(" \n(", text.find_first_of(" \n", at));
      if (at == text.npos) break;
      std::string_view value = text.substr(at);
      const bool is_negative = value.starts_with("- ");
      const int base = value.starts_with("#x") ? 16 : (value.starts_with("#b") ? 2 : 10);
      value.remove_prefix(is_negative || base != 10 ? 2 : 0);
      std::uint64_t bits = value.starts_with("true") ? 1 : 0;
      std::from_chars(value.data(), value.data() + value.size(), bits, base);
      values.push_back(is_negative ? 0 - bits : bits);
    }
    return values;
  }

  Numeric record(Primitive op, NumberFormat result, std::span<const Numeric> operands) override {
    const Numeric& last = operands.back();
    const std::string a = name_of(operands.front()), b = name_of(last);
    switch (op) {
      case Primitive::choose:
        if (name_of(operands[1]) == b) return last;
        return define(result, concat("(ite ", a, ' ', name_of(operands[1]), ' ', b, ')'));
      case Primitive::convert: return convert(last, result);
      case Primitive::reinterpret: return reinterpret(last, result);
      case Primitive::identical:
        if (a == b) return true;
        return define(result, concat("(= ", a, ' ', b, ')'));
      default: break;
    }
    const NumberFormat format = last.format();
    if (op == Primitive::rem && format.is_float()) return record_call("fmod", operands);
    if (op == Primitive::rem && format.is_unbounded())
      return choose(last == 0, 0, operands[0] - last * (operands[0] / last));
    const std::string_view pattern = format.is_float()       ? on_floats(op)
                                     : format.is_unbounded() ? on_integers(op)
                                     : format.is_truth()     ? on_truths(op)
                                                             : on_bits(op, format.is_signed());
    is_incomplete_ |= pattern.empty();
    if (op == Primitive::rem) remainders_.push_back({a, b, format.is_signed()});
    return define(result, filled(pattern, a, b, name_of(Numeric::from_bits(format, 0))));
  }

  Numeric record_call(std::string_view name, std::span<const Numeric> operands) override {
    const NumberFormat format = operands[0].format();
    const std::string function =
        concat("f", hash_name(name), '_', static_cast<int>(format.kind), '_', +format.width, '_',
               +format.precision, '_', operands.size());
    std::string sorts, arguments;
    for (const Numeric& operand : operands) {
      sorts += sort_of(operand.format()) + ' ';
      arguments += ' ' + name_of(operand);
    }
    if (functions_.insert(function).second)
      definitions_ += concat("(declare-fun ", function, " (", sorts, ") ", sort_of(format), ")\n");
    return define(format, concat('(', function, arguments, ')'));
  }

 private:
  // In these patterns $A and $B stand for the operands, and $Z for zero.

  static std::string_view on_floats(Primitive op) {
    switch (op) {
      case Primitive::add: return "(fp.add RNE $A $B)";
      case Primitive::sub: return "(fp.sub RNE $A $B)";
      case Primitive::mul: return "(fp.mul RNE $A $B)";
      case Primitive::div: return "(fp.div RNE $A $B)";
      case Primitive::negate: return "(fp.neg $A)";
      case Primitive::equal: return "(fp.eq $A $B)";
      case Primitive::less: return "(fp.lt $A $B)";
      case Primitive::less_equal: return "(fp.leq $A $B)";
      case Primitive::is_negative: return "(fp.isNegative $A)";
      case Primitive::sqrt: return "(fp.sqrt RNE $A)";
      case Primitive::floor: return "(fp.roundToIntegral RTN $A)";
      case Primitive::ceil: return "(fp.roundToIntegral RTP $A)";
      case Primitive::round: return "(fp.roundToIntegral RNE $A)";
      default: return "";
    }
  }
  static std::string_view on_bits(Primitive op, bool is_signed) {
    switch (op) {
      case Primitive::add: return "(bvadd $A $B)";
      case Primitive::sub: return "(bvsub $A $B)";
      case Primitive::mul: return "(bvmul $A $B)";
      case Primitive::div: return is_signed ? "(bvsdiv $A $B)" : "(bvudiv $A $B)";
      case Primitive::rem: return is_signed ? "(bvsrem $A $B)" : "(bvurem $A $B)";
      case Primitive::negate: return "(bvneg $A)";
      case Primitive::bit_and: return "(bvand $A $B)";
      case Primitive::bit_or: return "(bvor $A $B)";
      case Primitive::bit_xor: return "(bvxor $A $B)";
      case Primitive::bit_not: return "(bvnot $A)";
      case Primitive::shift_left: return "(bvshl $A $B)";
      case Primitive::shift_right: return is_signed ? "(bvashr $A $B)" : "(bvlshr $A $B)";
      case Primitive::equal: return "(= $A $B)";
      case Primitive::less: return is_signed ? "(bvslt $A $B)" : "(bvult $A $B)";
      case Primitive::less_equal: return is_signed ? "(bvsle $A $B)" : "(bvule $A $B)";
      case Primitive::is_negative: return is_signed ? "(bvslt $A $Z)" : "false";
      default: return "";
    }
  }
  // SMT-LIB's `div` floors only for a positive divisor.
  static std::string_view on_integers(Primitive op) {
    switch (op) {
      case Primitive::add: return "(+ $A $B)";
      case Primitive::sub: return "(- $A $B)";
      case Primitive::mul: return "(* $A $B)";
      case Primitive::div: return "(ite (> $B 0) (div $A $B) (ite (= $B 0) 0 (div (- $A) (- $B))))";
      case Primitive::negate: return "(- $A)";
      case Primitive::equal: return "(= $A $B)";
      case Primitive::less: return "(< $A $B)";
      case Primitive::less_equal: return "(<= $A $B)";
      case Primitive::is_negative: return "(< $A 0)";
      default: return "";
    }
  }
  static std::string_view on_truths(Primitive op) {
    switch (op) {
      case Primitive::bit_and: return "(and $A $B)";
      case Primitive::bit_or: return "(or $A $B)";
      case Primitive::bit_not: return "(not $A)";
      case Primitive::equal: return "(= $A $B)";
      case Primitive::is_negative: return "false";
      default: return "";
    }
  }
  static std::string filled(std::string_view pattern, std::string_view a, std::string_view b,
                            std::string_view zero = {}) {
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '$') {
        text += pattern[i];
      } else {
        ++i;
        text += pattern[i] == 'A' ? a : (pattern[i] == 'B' ? b : zero);
      }
    }
    return text;
  }

  static std::string float_indices(NumberFormat format) {
    return concat(format.width - format.precision, ' ', +format.precision);
  }
  std::string sort_of(NumberFormat format) {
    if (format.is_truth()) return "Bool";
    if (format.is_float()) {
      has_floats_ = true;
      return concat("(_ FloatingPoint ", float_indices(format), ')');
    }
    if (format.is_unbounded()) {
      is_unbounded_ = true;
      return "Int";
    }
    has_bits_ = true;
    return concat("(_ BitVec ", +format.width, ')');
  }

  static std::string name_of(const Numeric& number) {
    const NumberFormat format = number.format();
    if (!number.is_known()) return concat('t', number.bits());
    if (format.is_truth()) return number.is_true() ? "true" : "false";
    if (format.is_unbounded())
      return number.to_integer() < 0 ? concat("(- ", 0 - number.bits(), ')')
                                     : concat(number.bits());
    std::string bits = concat("(_ bv", number.bits(), ' ', +format.width, ')');
    if (!format.is_float()) return bits;
    return concat("((_ to_fp ", float_indices(format), ") ", bits, ')');
  }

  Numeric declare(NumberFormat format) {
    definitions_ += concat("(declare-const t", count_, ' ', sort_of(format), ")\n");
    return {format, count_++, this};
  }
  Numeric define(NumberFormat format, const std::string& text) {
    if (text == "false") return Numeric::from_bits(format, 0);
    const auto [known, is_new] = terms_.try_emplace(text, count_);
    if (is_new)
      definitions_ += concat("(define-fun t", count_++, " () ", sort_of(format), ' ', text, ")\n");
    return {format, known->second, this};
  }

  Numeric reinterpret(const Numeric& from, NumberFormat to) {
    const NumberFormat raw = NumberFormat::unsigned_integer(to.width);
    is_incomplete_ |= from.format().is_unbounded() || from.format().is_truth();
    Numeric bits(raw, from.bits(), this);
    if (from.format().is_float()) {
      // SMT-LIB has one NaN, whose bits are left open.
      const auto [known, is_new] = bits_of_floats_.try_emplace(from.bits(), count_);
      bits = is_new ? declare(raw) : Numeric(raw, known->second, this);
      if (is_new) {
        definitions_ += concat("(assert (= ", name_of(from), " ((_ to_fp ",
                               float_indices(from.format()), ") ", name_of(bits), ")))\n");
      }
    }
    if (!to.is_float()) return {to, bits.bits(), this};
    const Numeric real =
        define(to, concat("((_ to_fp ", float_indices(to), ") ", name_of(bits), ')'));
    bits_of_floats_.try_emplace(real.bits(), bits.bits());
    return real;
  }

  Numeric convert(const Numeric& number, NumberFormat to) {
    const NumberFormat from = number.format();
    if (to.is_truth()) return number != 0;
    if (from.is_truth()) return choose(number, Numeric(1).converted(to), Numeric(0).converted(to));
    is_incomplete_ |= from.is_unbounded() || to.is_unbounded();
    const std::string a = name_of(number);
    if (to.is_float()) {
      const bool is_unsigned = !from.is_float() && !from.is_signed();
      return define(to, concat("((_ to_fp", is_unsigned ? "_unsigned " : " ", float_indices(to),
                               ") RNE ", a, ')'));
    }
    if (from.is_float()) {
      const double limit = std::ldexp(1.0, to.width - (to.is_signed() ? 1 : 0));
      const Numeric inside = define(
          to, concat("((_ fp.to_", to.is_signed() ? "sbv " : "ubv ", +to.width, ") RTZ ", a, ')'));
      return choose(
          is_nan(number), 0,
          choose(number >= limit, Numeric::greatest(to),
                 choose(number <= (to.is_signed() ? -limit : 0), Numeric::least(to), inside)));
    }
    if (to.width == from.width) return {to, number.bits(), this};
    if (to.width < from.width)
      return define(to, concat("((_ extract ", to.width - 1, " 0) ", a, ')'));
    return define(to, concat("((_ ", from.is_signed() ? "sign" : "zero", "_extend ",
                             to.width - from.width, ") ", a, ')'));
  }

  /// Returns assertions that `a % b == a - a / b * b`, wherever all of these terms occur. No solver
  /// finds that by itself in 64 bits.
  std::string division_lemmas() const {
    const auto find = [&](std::string_view pattern, const std::string& a, const std::string& b) {
      const auto found = terms_.find(filled(pattern, a, b));
      return found != terms_.end() ? concat('t', found->second) : std::string();
    };
    std::string lemmas;
    for (const auto& [a, b, is_signed] : remainders_) {
      const std::string quotient = find(on_bits(Primitive::div, is_signed), a, b);
      const std::string rest = find(on_bits(Primitive::rem, is_signed), a, b);
      for (const std::string_view order : {"(bvmul $A $B)", "(bvmul $B $A)"}) {
        if (const std::string product = find(order, quotient, b); !product.empty())
          lemmas += concat("(assert (= ", rest, " (bvsub ", a, ' ', product, ")))\n");
      }
    }
    return lemmas;
  }

  struct Remainder {
    std::string dividend, divisor;
    bool is_signed;
  };

  std::string definitions_;
  std::uint64_t count_ = 0;
  std::map<std::string, std::uint64_t> terms_;
  std::map<std::uint64_t, std::uint64_t> bits_of_floats_;
  std::set<std::string> functions_;
  std::vector<std::string> unknowns_;
  std::vector<SmtQuery::Constant> constants_;
  std::vector<Remainder> remainders_;
  bool has_floats_ = false, has_bits_ = false, is_unbounded_ = false, is_incomplete_ = false;
};

}  // namespace graft::detail
