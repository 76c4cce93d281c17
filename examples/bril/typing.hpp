// Infers the types that a function's variables hold. As in Bril's interpreter, the instruction
// decides the type, whatever its annotation says, and one name may hold several types in turn.
#pragma once

#include <map>

#include "parser.hpp"

namespace bril {

using Functions = std::map<std::string_view, const Function*>;

/// The signature and the builder of one of the dialect's `Computations`.
struct Computation {
  std::vector<Type> operands;
  Type result;
  Value (*create)(Builder&, ValueRange operands);
};
using ComputationTable = std::map<std::string_view, Computation>;

template <template <class> class Field, class T, class Owner>
Type declared_type(Context& context, Field<T> Owner::*) {
  return context.type(T{});
}

template <class T>
Computation describe(Context& context) {
  const Type result = declared_type(context, &T::result);
  if constexpr (requires { &T::input; }) {
    return {{declared_type(context, &T::input)}, result, [](Builder& builder, ValueRange operands) {
              return Value(builder.create(T{operands[0]}));
            }};
  } else {
    return {{declared_type(context, &T::lhs), declared_type(context, &T::rhs)},
            result,
            [](Builder& builder, ValueRange operands) {
              return Value(builder.create(T{operands[0], operands[1]}));
            }};
  }
}

template <class... T>
ComputationTable describe_all(Context& context, Dialect<T...>) {
  return {{bril_name(T::spec.name), describe<T>(context)}...};
}

class Typing {
 public:
  Typing(Context& context, const ComputationTable& computations, const Functions& functions,
         const Function& function)
      : context_(context), computations_(computations), functions_(functions), function_(function) {
    for (const Instruction& parameter : function.parameters) add(parameter, parameter.type);
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const Instruction& instruction : function.body) has_grown |= infer(instruction);
    }
  }

  /// Returns all the types that the variable is ever assigned.
  const std::vector<Type>& types_of(const Token& variable) const {
    const auto found = types_.find(variable.text);
    if (found == types_.end()) fail(variable, "'", variable.text, "' is never assigned");
    return found->second;
  }

  /// Returns the argument types that the instruction needs, given that the first is `first`. A null
  /// type accepts anything.
  std::vector<Type> operand_types(const Instruction& instruction, Type first) const {
    const std::string_view opcode = instruction.opcode.text;
    if (computations_.contains(opcode)) return computations_.at(opcode).operands;
    if (opcode == "const" || opcode == "nop" || opcode == "jmp") return {};
    if (opcode == "id") return {Type()};
    if (opcode == "print") return std::vector<Type>(instruction.arguments.size());
    if (opcode == "br") return {context_.type(Bool{})};
    if (opcode == "alloc") return {context_.type(Int{})};
    if (opcode == "call") return parameter_types(callee(instruction));
    if (opcode == "ret") {
      if (instruction.arguments.empty()) return {};
      if (!function_.result && function_.name.text != "@main")
        fail(instruction.opcode, "'", function_.name.text, "' has no result type");
      return {function_.result};
    }
    // If the argument is not a pointer, ask for a pointer to its type.
    const Type other = first ? first : context_.type(Int{});
    const Type element = other.is<Ptr>() ? other.cast<Ptr>().element : other;
    const Type pointer = context_.type(Ptr{element});
    if (opcode == "load" || opcode == "free") return {pointer};
    if (opcode == "store") return {pointer, element};
    if (opcode == "ptradd") return {pointer, context_.type(Int{})};
    fail(instruction.opcode, "unknown opcode '", opcode, "'");
  }

  const Function& callee(const Instruction& call) const {
    if (call.functions.empty()) fail(call.opcode, "'call' needs a function");
    const Token& name = call.functions[0];
    if (!functions_.contains(name.text)) fail(name, "there is no function '", name.text, "'");
    return *functions_.at(name.text);
  }

  Type literal_type(const Instruction& constant) const {
    if (constant.literal.kind == Token::word) return context_.type(Bool{});
    if (constant.literal.kind == Token::character) return context_.type(Char{});
    return constant.type == context_.type(Float{}) ? constant.type : context_.type(Int{});
  }

  static std::vector<Type> parameter_types(const Function& function) {
    std::vector<Type> types;
    types.reserve(function.parameters.size());
    for (const Instruction& parameter : function.parameters) types.push_back(parameter.type);
    return types;
  }

 private:
  /// Records the types that the instruction may assign. Returns whether any is new.
  bool infer(const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode.text;
    if (computations_.contains(opcode)) return add(instruction, computations_.at(opcode).result);
    if (opcode == "const") return add(instruction, literal_type(instruction));
    if (opcode == "call" && !instruction.functions.empty()) {
      const auto found = functions_.find(instruction.functions[0].text);
      if (found != functions_.end()) return add(instruction, found->second->result);
    }
    if (opcode == "alloc") return add(instruction, instruction.type);
    if (opcode != "id" && opcode != "ptradd" && opcode != "load") return false;
    if (instruction.arguments.empty() || !types_.contains(instruction.arguments[0].text))
      return false;
    bool has_grown = false;
    for (const Type type : std::vector(types_of(instruction.arguments[0]))) {
      const bool is_read = opcode == "load" && type.is<Ptr>();
      has_grown |= add(instruction, is_read ? type.cast<Ptr>().element : type);
    }
    return has_grown;
  }

  bool add(const Instruction& instruction, Type type) {
    if (!instruction.destination || !type) return false;
    std::vector<Type>& types = types_[instruction.destination.text];
    if (std::ranges::count(types, type) != 0) return false;
    types.push_back(type);
    return true;
  }

  Context& context_;
  const ComputationTable& computations_;
  const Functions& functions_;
  const Function& function_;
  std::map<std::string_view, std::vector<Type>> types_;
};

}  // namespace bril
