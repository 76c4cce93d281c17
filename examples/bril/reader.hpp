// Builds ops from parsed functions. Each variable is a memory slot, so nothing here builds SSA
// form.
//
//   x: int = add a b;    =>    %0 = load %a; %1 = load %b; %2 = add %0, %1; store %x, %2
//
// A name with several types has a slot for each, and a tag that says which was assigned last. An
// instruction that could take more than one of them branches on the tag; the branch usually folds
// away.
#pragma once

#include <cstdlib>

#include "typing.hpp"

namespace bril {

class FunctionReader {
 public:
  FunctionReader(Block module, const ComputationTable& computations, const Functions& functions,
                 const Function& function)
      : computations_(computations),
        function_(function),
        typing_(module.context(), computations, functions, function),
        builder_(module, function.name.location) {}

  /// Reads only the code that can be reached.
  void read() {
    const Op<func::Func> op = func::create(builder_, function_.name.text.substr(1),
                                           Typing::parameter_types(function_), results(function_));
    if (function_.name.text != "@main") op.set(&func::Func::sym_visibility, String("private"));
    body_ = op->body;
    for (std::size_t i = 0; i < function_.body.size(); ++i) {
      const Token& opcode = function_.body[i].opcode;
      if (opcode.kind == Token::label) labels_.emplace(opcode.text, i + 1);
    }
    enter(body_.front());
    for (const Value argument : body_.front().arguments())
      assign(function_.parameters[argument.index()].destination, argument);
    builder_.create(Jmp{block_at(0)});
    while (!unread_.empty()) {
      const std::size_t start = unread_.back();
      unread_.pop_back();
      read_block(start);
    }
  }

 private:
  using Types = std::vector<Type>;
  static constexpr std::size_t most_typings = 4096;

  static Types results(const Function& function) {
    return function.result ? Types{function.result} : Types{};
  }
  void enter(Block block) { builder_.set_insertion_point(InsertionPoint::at_end(block)); }
  bool has_ended() const { return bool(builder_.insertion_point().block.terminator()); }

  // Blocks.

  Block block_at(std::size_t start) {
    Block& block = blocks_[start];
    if (!block) {
      block = body_.add_block();
      unread_.push_back(start);
    }
    return block;
  }

  Block target(const Instruction& branch, std::size_t index) {
    if (index >= branch.labels.size())
      fail(branch.opcode, "'", branch.opcode.text, "' lacks a label");
    const Token& label = branch.labels[index];
    if (!labels_.contains(label.text)) fail(label, "there is no label '", label.text, "'");
    return block_at(labels_.at(label.text));
  }

  void read_block(std::size_t start) {
    enter(blocks_.at(start));
    latest_types_.clear();
    for (std::size_t i = start; !has_ended(); ++i) {
      if (i == function_.body.size()) {
        create_return({});
      } else if (function_.body[i].opcode.kind == Token::label) {
        builder_.create(Jmp{block_at(i + 1)});
      } else {
        read_instruction(function_.body[i]);
      }
    }
  }

  // Variables.

  /// Returns the slot for a name's values of one type, or for its tag if `type` is null.
  Value slot(const Token& name, Type type) {
    Value& slot = slots_[{name.text, type ? tag(name, type) : -1}];
    if (!slot) {
      Builder entry(InsertionPoint::at_start(body_.front()), name.location);
      slot = entry.create(Variable{entry.type(Ptr{type ? type : entry.type(Int{})})});
    }
    return slot;
  }
  std::int64_t tag(const Token& name, Type type) const {
    const Types& types = typing_.types_of(name);
    return std::ranges::find(types, type) - types.begin();
  }
  Value create_tag(const Token& name, Type type) {
    return builder_.create(Const{tag(name, type), builder_.type(Int{})});
  }

  void assign(const Token& name, Value value) {
    builder_.create(Store{slot(name, value.type()), value});
    latest_types_[name.text] = {value.type()};
    if (typing_.types_of(name).size() > 1)
      builder_.create(Store{slot(name, Type()), create_tag(name, value.type())});
  }

  const Types& possible_types(const Token& name) const {
    const auto latest = latest_types_.find(name.text);
    return latest != latest_types_.end() ? latest->second : typing_.types_of(name);
  }

  // Instructions.

  /// Returns every combination of argument types with which the instruction can run. Throws if
  /// there is none.
  std::vector<Types> typings(const Instruction& instruction) const {
    const Token& opcode = instruction.opcode;
    const std::size_t count = typing_.operand_types(instruction, Type()).size();
    if (instruction.arguments.size() != count)
      fail(opcode, "'", opcode.text, "' takes ", count, count == 1 ? " argument" : " arguments");
    std::vector<Types> choices(1);
    for (const Token& argument : instruction.arguments) {
      std::vector<Types> longer;
      Type wanted;
      for (const Types& choice : choices) {
        for (const Type type : possible_types(argument)) {
          const Type first = choice.empty() ? type : choice[0];
          wanted = typing_.operand_types(instruction, first)[choice.size()];
          if (!wanted || wanted == type) longer.emplace_back(choice).push_back(type);
        }
      }
      if (longer.empty()) {
        fail(argument, "'", argument.text, "' is ", spelling(possible_types(argument).back()),
             ", but '", opcode.text, "' needs ", spelling(wanted));
      }
      if (longer.size() > most_typings) fail(opcode, "too many arguments have several types");
      choices = std::move(longer);
    }
    return choices;
  }

  void read_instruction(const Instruction& instruction) {
    builder_.set_location(instruction.opcode.location);
    const std::vector<Types> choices = typings(instruction);
    if (choices.size() == 1) return read_as(instruction, choices[0]);
    const Block after = body_.add_block();
    for (const Types& choice : choices) {
      const Block otherwise = &choice != &choices.back() ? body_.add_block() : Block();
      if (otherwise) test_tags(instruction, choice, otherwise);
      read_as(instruction, choice);
      if (!has_ended()) builder_.create(Jmp{after});
      enter(otherwise ? otherwise : after);
    }
    latest_types_.erase(instruction.destination.text);
  }

  void test_tags(const Instruction& instruction, const Types& types, Block otherwise) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      const Token& name = instruction.arguments[i];
      if (typing_.types_of(name).size() == 1) continue;
      const Value current = builder_.create(Load{slot(name, Type())});
      const Value matches = builder_.create(Eq{current, create_tag(name, types[i])});
      const Block next = body_.add_block();
      builder_.create(Br{matches, next, otherwise});
      enter(next);
    }
  }

  void read_as(const Instruction& instruction, const Types& types) {
    std::vector<Value> operands;
    operands.reserve(types.size());
    for (std::size_t i = 0; i < types.size(); ++i)
      operands.push_back(builder_.create(Load{slot(instruction.arguments[i], types[i])}));
    const Value result = create(instruction, operands);
    if (result && instruction.destination) assign(instruction.destination, result);
  }

  /// Creates the instruction's op. Returns its result, or null if it has none.
  Value create(const Instruction& instruction, const std::vector<Value>& operands) {
    const std::string_view opcode = instruction.opcode.text;
    if (computations_.contains(opcode)) return computations_.at(opcode).create(builder_, operands);
    if (opcode == "const") return create_literal(instruction);
    if (opcode == "id") return operands[0];
    if (opcode == "call") return create_call(instruction, operands);
    if (opcode == "load") return builder_.create(Load{operands[0]});
    if (opcode == "ptradd") return builder_.create(PtrAdd{operands[0], operands[1]});
    if (opcode == "alloc") {
      if (!instruction.type || !instruction.type.is<Ptr>())
        fail(instruction.opcode, "'alloc' needs a destination with a pointer type");
      return builder_.create(Alloc{operands[0], instruction.type});
    }
    if (opcode == "store") builder_.create(Store{operands[0], operands[1]});
    if (opcode == "free") builder_.create(Free{operands[0]});
    if (opcode == "print") builder_.create(Print{operands});
    if (opcode == "ret") create_return(operands);
    if (opcode == "jmp") builder_.create(Jmp{target(instruction, 0)});
    if (opcode == "br")
      builder_.create(Br{operands[0], target(instruction, 0), target(instruction, 1)});
    return {};
  }

  Value create_literal(const Instruction& constant) {
    const Type type = typing_.literal_type(constant);
    const std::string text(constant.literal.text);
    if (type.is<Bool>()) return builder_.create(Const{text == "true", type});
    double number = std::strtod(text.c_str(), nullptr);
    if (number == 0 && text.find_first_of(".eE") == text.npos) number = 0;  // The integer -0 is 0.
    if (type.is<Float>() && std::isfinite(number)) return builder_.create(FloatConst{number});
    if (type.is<Int>() && std::abs(number) < Const::largest)
      return builder_.create(Const{static_cast<std::int64_t>(std::floor(number)), type});
    return builder_.create(Verbatim{text, type});
  }

  Value create_call(const Instruction& call, const std::vector<Value>& operands) {
    const Function& callee = typing_.callee(call);
    if (call.destination && !callee.result)
      fail(call.functions[0], "'", callee.name.text, "' has no result");
    const Operation op =
        builder_.create(func::Call{{callee.name.text.substr(1)}, operands, results(callee)});
    return callee.result ? op.result() : Value();
  }

  // Only `@main` may return a value that its type does not declare, or omit one that it does.
  void create_return(std::vector<Value> values) {
    if (!function_.result) values.clear();
    if (function_.result && values.empty())
      values.push_back(builder_.create(Undef{function_.result}));
    builder_.create(func::Return{values});
  }

  const ComputationTable& computations_;
  const Function& function_;
  Typing typing_;
  Builder builder_;
  Region body_;
  std::map<std::string_view, std::size_t> labels_;  // The instruction after each label.
  std::map<std::size_t, Block> blocks_;             // Keyed by their first instruction.
  std::vector<std::size_t> unread_;
  std::map<std::pair<std::string_view, std::int64_t>, Value> slots_;
  std::map<std::string_view, Types> latest_types_;  // For the names assigned in this block.
};

/// Adds the functions that `lexer` reads to the program, or reports the first error.
inline LogicalResult read_bril(Lexer& lexer, Program& program) {
  Context& context = program.context();
  try {
    const std::vector<Function> parsed = Parser(context, lexer).parse();
    Functions functions;
    for (const Function& function : parsed) {
      if (!functions.emplace(function.name.text, &function).second)
        fail(function.name, "'", function.name.text, "' is defined twice");
    }
    const ComputationTable computations = describe_all(context, Computations{});
    for (const Function& function : parsed)
      FunctionReader(program.body(), computations, functions, function).read();
    return success();
  } catch (const Diagnostic& mistake) {
    return context.error(mistake.location, mistake.message);
  }
}

}  // namespace bril
