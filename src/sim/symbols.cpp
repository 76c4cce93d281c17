// Resolves a kernel's names, and allocates its registers and variables.
#include "sim/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sim/shared_memory.hpp"

namespace graft::sim {
namespace {

// The device's limits.
constexpr std::size_t most_parameter_bytes = 32764;
constexpr std::size_t most_local_bytes = std::size_t{512} << 10;
constexpr std::size_t most_static_shared_bytes = std::size_t{48} << 10;
// The simulator's own limits.
constexpr std::size_t most_scopes = 256;
constexpr std::size_t most_shared_variables = 4000;
constexpr std::uint32_t most_register_words = 1 << 25;

/// Appends a variable to `used` bytes, and returns its offset.
std::size_t append_variable(std::size_t& used, const Variable& variable) {
  const std::size_t offset =
      (used + variable.alignment - 1) / variable.alignment * variable.alignment;
  used = offset + variable.bytes;
  return offset;
}

}  // namespace

void refuse(std::string why) { throw Fault{Status::invalid_ptx, std::move(why)}; }
void refuse_unknown() { refuse("the simulator does not know this instruction"); }

void Symbols::open_scope() {
  if (scopes_.size() == most_scopes) refuse("scopes or calls nest too deeply, or a call recurses");
  scopes_.emplace_back();
}

void Symbols::declare(const Variable& variable) {
  if (variable.space == Space::global) refuse("a global variable inside a function");
  scopes_.back()[variable.name] = {.variable = &variable};
  if (variable.space == Space::local || variable.space == Space::parameter) {
    bind(variable.name, {Space::local, append_variable(kernel_.local_bytes, variable)});
    if (kernel_.local_bytes > most_local_bytes) refuse("more than 512 KiB of local memory");
  }
}

void Symbols::declare_kernel_parameter(const Variable& variable) {
  const std::size_t offset = append_variable(kernel_.parameter_bytes, variable);
  if (kernel_.parameter_bytes > most_parameter_bytes) refuse("more than 32764 bytes of parameters");
  kernel_.parameters.push_back({offset, variable.bytes});
  bind(variable.name, {Space::parameter, offset});
}

void Symbols::bind(std::string_view name, Location location) {
  scopes_.back()[name] = {.location = location};
}

// A shared variable is placed on first use, since it counts only against the kernels that use it.
Location Symbols::place_shared(const Variable& variable) {
  if (const auto known = shared_.find(&variable); known != shared_.end()) return known->second;
  auto& all = kernel_.shared;
  // All dynamic shared variables alias the same memory.
  std::size_t index = std::ranges::find(all, true, &Kernel::SharedVariable::dynamic) - all.begin();
  if (!variable.external || index == all.size()) {
    index = all.size();
    all.push_back({std::string(variable.name), variable.bytes, variable.external});
  }
  std::uint64_t total = 0;
  for (const Kernel::SharedVariable& each : all) total += each.bytes;
  if (total > most_static_shared_bytes) refuse("more than 48 KiB of static shared memory");
  if (all.size() > most_shared_variables) refuse("too many shared variables");
  return shared_[&variable] = {Space::shared, SharedMemory::address_of(index)};
}

std::optional<Location> Symbols::location(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->find(name);
    if (found == scope->end()) continue;
    const Variable* variable = found->second.variable;
    if (variable != nullptr && variable->space == Space::shared) return place_shared(*variable);
    return found->second.location;
  }
  return std::nullopt;
}

Register Symbols::allocate(bool wide) {
  const Register r{kernel_.register_words, wide};
  kernel_.register_words += wide ? 2 * warp_size : warp_size;
  if (kernel_.register_words > most_register_words) refuse("too many registers");
  return r;
}

Register Symbols::constant(std::uint64_t bits, bool wide) {
  const auto [at, is_new] = constants_.try_emplace({bits, wide});
  if (is_new) {
    at->second = allocate(wide);
    kernel_.constants.push_back({at->second, bits});
  }
  return at->second;
}

Register Symbols::carry() {
  if (!carry_) carry_ = allocate(false);
  return *carry_;
}

Register Symbols::named_register(std::string_view name, Type type, Fit fit) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  std::uint64_t suffix = ~std::uint64_t{0};
  std::from_chars(name.data() + stem.size(), name.data() + name.size(), suffix);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    auto found = scope->find(name);
    const bool numbered = found == scope->end();
    if (numbered) found = scope->find(stem);
    if (found == scope->end()) continue;
    const Variable* variable = found->second.variable;
    if (variable == nullptr || variable->space != Space::registers) continue;
    if (numbered && suffix >= variable->numbered) continue;

    const int width = variable->type.width;
    if (fit == Fit::exact || type.width == 1 ? width != type.width : width < type.width) {
      refuse(fmt::format("{} has {} bits, not {}", name, width, type.width));
    }
    const auto [at, is_new] = found->second.registers.try_emplace(numbered ? suffix : 0);
    if (is_new) at->second = allocate(width == 64);
    return at->second;
  }
  refuse(fmt::format("{} is not a register that the simulator knows", name));
}

std::optional<Register> Symbols::special_register(std::string_view name) {
  static constexpr std::array<std::string_view, 13> names{
      "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
      "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid"};
  if (name == "WARP_SZ") return constant(warp_size, false);
  const auto index = static_cast<int>(std::ranges::find(names, name) - names.begin());
  if (index == static_cast<int>(names.size())) return std::nullopt;
  const auto which = static_cast<Special>(index / 3);
  for (const Kernel::SpecialRegister& known : kernel_.specials) {
    if (known.which == which && known.axis == index % 3) return known.where;
  }
  kernel_.specials.push_back({allocate(false), which, index % 3});
  return kernel_.specials.back().where;
}

Register Symbols::source(const Operand& operand, Type type, Fit fit) {
  const bool wide = type.width == 64;
  switch (operand.kind) {
    case Operand::Kind::integer:
      if (type.is_float()) break;
      if (type.kind == Type::predicate) return constant(operand.value != 0 ? all_lanes : 0, false);
      return constant(operand.value, wide);
    case Operand::Kind::f32:
    case Operand::Kind::f64:
      if (type.width != (operand.kind == Operand::Kind::f64 ? 64 : 32)) break;
      return constant(operand.value, wide);
    case Operand::Kind::name:
      if (const std::optional<Location> place = location(operand.name)) {
        return constant(place->address + operand.value, wide);
      }
      if (operand.negated || operand.value != 0) break;
      if (const auto special = wide ? std::nullopt : special_register(operand.name))
        return *special;
      return named_register(operand.name, type, fit);
    default: break;
  }
  refuse("an operand has the wrong kind");
}

Register Symbols::destination(const Operand& operand, Type type, Fit fit) {
  if (operand.kind != Operand::Kind::name || operand.negated || operand.value != 0) {
    refuse("a destination must be a register");
  }
  return operand.name == "_" ? allocate(type.width == 64) : named_register(operand.name, type, fit);
}

}  // namespace graft::sim
