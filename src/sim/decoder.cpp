// Decodes a module's syntax tree into kernels, resolving scopes, labels and calls. Calls are
// inlined, so a running warp needs no stack.
#include <algorithm>
#include <map>
#include <utility>

#include "sim/decoding.hpp"

namespace graft::sim {
namespace {

/// Inlining can multiply a module's size, so the total is bounded.
constexpr std::size_t most_decoded_statements = std::size_t{1} << 22;

class KernelDecoder {
 public:
  KernelDecoder(const ModuleSyntax& module, Kernel& kernel, std::size_t& statements)
      : module_(module), kernel_(kernel), symbols_(kernel), statements_(statements) {}

  void decode(const Function& function, const std::vector<Address>& globals) {
    try {
      for (std::size_t i = 0; i < module_.variables.size(); ++i) {
        const Variable& variable = module_.variables[i];
        if (variable.space == Space::global) {
          symbols_.bind(variable.name, {Space::global, globals[i]});
        } else {
          symbols_.declare(variable);
        }
      }
      line_ = function.body.front().line;
      for (const Variable& each : function.parameters) symbols_.declare_kernel_parameter(each);
      body(function);
      kernel_.code.push_back({.line = line_, .control = Control::exit});
    } catch (Fault& fault) {
      fault.message = "kernel " + kernel_.name + ", " + describe_line(kernel_.ptx, line_) + ": " +
                      fault.message;
      throw;
    }
  }

 private:
  /// The labels and branches of one inlined copy of a function. A `ret` branches to the empty
  /// label, at the copy's end.
  struct Branches {
    std::map<std::string_view, std::size_t> labels;
    std::vector<std::pair<std::size_t, std::string_view>> uses;
  };

  void body(const Function& function) {
    Branches branches;
    for (const Statement& statement : function.body) {
      line_ = statement.line;
      if (++statements_ > most_decoded_statements) refuse("the module is too large");
      switch (statement.kind) {
        case Statement::Kind::open_scope: symbols_.open_scope(); break;
        case Statement::Kind::close_scope: symbols_.close_scope(); break;
        case Statement::Kind::variable:
          symbols_.declare(function.variables[statement.variable]);
          break;
        case Statement::Kind::label:
          if (!branches.labels.emplace(statement.word, kernel_.code.size()).second) {
            refuse("this label is defined twice");
          }
          break;
        case Statement::Kind::instruction: instruction(statement, function, branches); break;
      }
    }
    branches.labels[""] = kernel_.code.size();
    for (const auto& [index, label] : branches.uses) {
      const auto found = branches.labels.find(label);
      if (found == branches.labels.end()) {
        line_ = kernel_.code[index].line;
        refuse("this label is not defined");
      }
      kernel_.code[index].target = static_cast<std::uint32_t>(found->second);
    }
  }

  void instruction(const Statement& statement, const Function& function, Branches& branches) {
    Decoding d(statement, symbols_);
    const std::string_view opcode = d.opcode();
    if (opcode == "call") return call(d);
    if (opcode == "exit" || (opcode == "ret" && function.is_kernel)) {
      d.instruction.control = Control::exit;
    } else if (opcode == "bra" || opcode == "ret") {
      d.take("uni");
      d.instruction.control = Control::branch;
      branches.uses.emplace_back(kernel_.code.size(), opcode == "bra" ? d.next_operand().name : "");
    } else if (opcode == "trap") {
      d.instruction.control = Control::trap;
    } else if (!decode_move(d) && !decode_conversion(d) && !decode_memory(d) &&
               !decode_collective(d) && !decode_matrix(d) && !decode_async_copy(d)) {
      const Type type = d.instruction.type = d.take_type();
      if (!decode_comparison(d, type) &&
          !(type.is_float() ? decode_float(d, type) : decode_integer(d, type))) {
        refuse_unknown();
      }
    }
    d.finish();
    const Instruction& made = d.instruction;
    if ((opcode == "ld" || opcode == "st") &&
        (made.space == Space::shared || made.space == Space::generic)) {
      kernel_.narrowest_shared_access =
          std::min(kernel_.narrowest_shared_access, made.type.bytes());
    }
    kernel_.code.push_back(made);
  }

  /// Inlines `call (results), name, (arguments);`. The callee's parameters alias the caller's
  /// variables.
  void call(Decoding& d) {
    d.take("uni");
    const Operand none;
    const Operand* name = &d.next_operand();
    const Operand* results = &none;
    if (name->kind == Operand::Kind::group) results = std::exchange(name, &d.next_operand());
    const Operand& arguments = d.next_operand();
    d.finish();
    const auto callee = std::ranges::find(module_.functions, name->name, &Function::name);
    if (callee == module_.functions.end() || callee->is_kernel) {
      refuse("the function " + std::string(name->name) + " is not defined in this module");
    }

    std::vector<std::pair<std::string_view, Location>> bindings;
    const auto pair_up = [&](const std::vector<Variable>& formal, const Operand& actual) {
      if (formal.size() != actual.members.size()) refuse("the call does not match the function");
      for (std::size_t i = 0; i < formal.size(); ++i) {
        const std::optional<Location> location = symbols_.location(actual.members[i].name);
        if (!location) refuse("an argument must be a .param");
        bindings.emplace_back(formal[i].name, *location);
      }
    };
    pair_up(callee->results, *results);
    pair_up(callee->parameters, arguments);

    const std::size_t skip = kernel_.code.size();
    if (d.instruction.guarded) {
      d.instruction.control = Control::branch;
      d.instruction.guard_negated = !d.instruction.guard_negated;
      kernel_.code.push_back(d.instruction);
    }
    symbols_.open_scope();
    for (const auto& [formal, location] : bindings) symbols_.bind(formal, location);
    body(*callee);
    symbols_.close_scope();
    if (d.instruction.guarded) {
      kernel_.code[skip].target = static_cast<std::uint32_t>(kernel_.code.size());
    }
  }

  const ModuleSyntax& module_;
  Kernel& kernel_;
  Symbols symbols_;
  std::size_t& statements_;
  std::uint32_t line_ = 1;
};

}  // namespace

std::vector<Kernel> decode_module(std::string_view ptx, const PlaceVariable& place) {
  const ModuleSyntax module = parse_ptx(ptx);
  std::vector<Address> globals;
  globals.reserve(module.variables.size());
  for (const Variable& variable : module.variables) {
    globals.push_back(variable.space == Space::global ? place(variable) : 0);
  }
  std::vector<Kernel> kernels;
  std::size_t statements = 0;
  for (const Function& function : module.functions) {
    if (!function.is_kernel) continue;
    Kernel& kernel = kernels.emplace_back();
    kernel.name = function.name;
    kernel.ptx = ptx;
    kernel.least_threads = function.least_threads;
    kernel.most_threads = function.most_threads;
    KernelDecoder(module, kernel, statements).decode(function, globals);
  }
  return kernels;
}

}  // namespace graft::sim
