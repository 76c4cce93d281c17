// Step 6: from source to ops. A program is a list of functions:
//
//   def name(a, b) = expression;
//
// An expression has numbers, names, calls of earlier functions, brackets, the operators * + - & <
// from tightest to loosest, and `if condition then a else b`.
#pragma once

#include <graft/dialect/func.hpp>
#include <map>

#include "1_dialect.hpp"

namespace calc {

class Reader {
 public:
  Reader(Program& program, std::string_view file, std::string_view source)
      : file_(file),
        source_(source),
        in_(program.context(), source),
        module_(program.body()),
        builder_(module_) {}

  LogicalResult read() {
    while (!in_.at_end()) {
      if (read_function()) continue;
      if (in_.error_position() == nullptr) return failure();  // `create` has reported the error.
      return in_.context().error(locate(in_.error_position()), in_.error_message());
    }
    return success();
  }

 private:
  static constexpr std::string_view operators[]{"<", "&", "+-", "*"};
  static constexpr int max_depth = 500;

  bool read_function() {
    if (!in_.expect("def")) return false;
    Builder outer(module_, locate(in_.position()));
    const std::string_view name = in_.identifier();
    const Op<func::Func> function = func::create(outer, name, {}, {});
    const Block body = function->body.front();
    builder_ = Builder(body);
    names_.clear();
    const bool has_header = in_.expect("(") && in_.list(")", [&] {
      const FailureOr<std::string> parameter = in_.name();
      if (parameter) names_[*parameter] = body.add_argument(builder_.type(NumberType{}));
      return parameter.has_value();
    }) && in_.expect("=");
    const Value result = has_header ? read_expression() : Value();
    if (!result || !in_.expect(";")) return false;
    builder_.create(func::Return{{result}});
    func::update_type(function);
    functions_[name] = function->signature().results;
    return true;
  }

  Value read_expression(std::size_t level = 0) {
    if (level == std::size(operators)) return read_operand();
    Value left = read_expression(level + 1);
    while (left && operators[level].find(in_.peek()) != std::string_view::npos) {
      const char* at = in_.position();
      in_.seek(at + 1);
      const Value right = read_expression(level + 1);
      if (!right) return {};
      builder_.set_location(locate(at));
      switch (*at) {
        case '<': left = builder_.create(Less{.lhs = left, .rhs = right}); break;
        case '&': left = builder_.create(And{left, right}); break;
        case '+': left = builder_.create(Add{left, right}); break;
        case '-': left = builder_.create(Sub{left, right}); break;
        default: left = builder_.create(Mul{left, right});
      }
    }
    return left;
  }

  Value read_operand() {
    if (++depth_ > max_depth) {
      (void)in_.error("the expression is too deep");
      return {};
    }
    const Location location = locate(in_.position());
    const Value value = in_.consume("(")    ? read_before(")")
                        : in_.keyword("if") ? read_if(location)
                                            : read_word(location);
    --depth_;
    return value;
  }

  Value read_before(std::string_view end) {
    const Value value = read_expression();
    return value && in_.expect(end) ? value : Value();
  }

  Value read_if(Location location) {
    const Value condition = read_before("then");
    const Value then = condition ? read_before("else") : Value();
    const Value otherwise = then ? read_expression() : Value();
    if (!otherwise) return {};
    builder_.set_location(location);
    return builder_.create(If{condition, then, otherwise});
  }

  Value read_word(Location location) {
    const std::string_view name = in_.identifier();
    builder_.set_location(location);
    if (name.empty()) {
      const FailureOr<std::int64_t> value = in_.integer();
      return value ? Value(builder_.create(Number{*value})) : Value();
    }
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    if (!functions_.contains(name)) {
      (void)in_.error_at(name, "'", name, "' is not defined");
      return {};
    }
    std::vector<Value> arguments;
    const auto argument = [&] {
      return static_cast<bool>(arguments.emplace_back(read_expression()));
    };
    if (!in_.expect("(") || !in_.list(")", argument)) return {};
    builder_.set_location(location);
    return builder_.create(func::Call{{name}, arguments, functions_[name]}).result();
  }

  Location locate(const char* position) const {
    const std::string_view before = source_.substr(0, position - source_.data());
    return in_.context().location(file_, 1 + std::count(before.begin(), before.end(), '\n'),
                                  before.size() - before.rfind('\n'));
  }

  std::string_view file_, source_;
  TextReader in_;
  Block module_;
  Builder builder_;
  std::map<std::string, Value, std::less<>> names_;
  std::map<std::string_view, Array<Type>> functions_;  // The result types of each function.
  int depth_ = 0;
};

}  // namespace calc
