// The names of values and blocks while a file is parsed. Either may be used before it is defined.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <graft/ir.hpp>
#include <string_view>
#include <vector>

namespace graft::detail {

/// Reads a word at a time, where Boost's own hash reads bytes.
struct TextHash {
  std::size_t operator()(std::string_view text) const {
    return hash_bytes(0, text.data(), text.size());
  }
};
template <class T>
using TextMap = boost::unordered_flat_map<std::string_view, T, TextHash>;

/// `%name` or `%name#index`. The text lies in the file, and so tells where it stands.
struct ValueName {
  std::string_view text;
  std::uint32_t index = 0;
};

/// Each function that gives a bool records an error in the reader before it gives false.
class Names {
 public:
  Names(TextReader& in, Lane& lane)
      : in_(in), lane_(lane), text_(in.rest()), most_numbered_(text_.size() / 8) {
    // Reserving touches no memory, and saves copying later.
    undo_.reserve(most_numbered_ / 8);
    numbered_.reserve(most_numbered_ / 8);
  }
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;
  ~Names() {
    for (const auto& [name, uses] : awaited_) {
      for (const Awaited& use : uses)
        lane_.allocator.deallocate(use.stand_in, sizeof(ArgumentData));
    }
  }

  void enter(Region region) { scopes_.push_back({region, undo_.size(), {}}); }

  bool leave() {
    const char* missing = nullptr;
    for (const auto& [name, label] : scopes_.back().labels) {
      if (!label.defined && (missing == nullptr || name.data() < missing)) missing = name.data();
    }
    if (missing != nullptr)
      return succeeded(in_.error_at(missing, "no block of this region has this name"));
    for (; undo_.size() > scopes_.back().undo_size; undo_.pop_back()) {
      const std::uint32_t key = undo_.back() / 2;
      Binding& binding = (key % 2 == 0 ? numbered_ : worded_)[key / 2];
      binding = {};
      if (undo_.back() % 2 == 0) continue;
      binding = shadowed_.back();
      shadowed_.pop_back();
    }
    scopes_.pop_back();
    return true;
  }

  /// Names `count` results from `first` on, or one argument.
  [[gnu::always_inline]] bool define(std::string_view name, Value first, std::uint32_t count = 1) {
    const auto [key, binding] = find(name);
    const auto depth = static_cast<std::uint32_t>(scopes_.size());
    if (binding->depth == depth)
      return succeeded(in_.error_at(name, name, " is defined a second time"));
    undo_.push_back(2 * key + (binding->depth != 0 ? 1 : 0));
    if (binding->depth != 0) shadowed_.push_back(*binding);
    *binding = {offset_of(first.impl()), count, depth};
    return awaited_.empty() || resolve_awaited(name, *binding);
  }

  /// Null after an error. `type` is what the use says that it is, or null.
  [[gnu::always_inline]] Value use(const ValueName& name, Type type) {
    const Binding& binding = *find(name.text).second;
    return binding.depth != 0 ? checked(name, binding, type) : await(name, type);
  }

  /// Whether every value that was used has been defined.
  bool finish() {
    std::string_view first;
    for (const auto& [name, uses] : awaited_) {
      if (first.empty() || name.data() < first.data()) first = name;
    }
    return first.empty() || succeeded(in_.error_at(first, first, " is not defined"));
  }

  /// A block that is only mentioned so far waits at the end of the region.
  Block block(std::string_view name) {
    Label& label = scopes_.back().labels[name];
    if (!label.block) {
      label.block = Block(allocate_block(lane_));
      link_block(label.block.impl(), scopes_.back().region.impl(), nullptr);
    }
    return label.block;
  }

  /// Puts it after the blocks defined so far. Null after an error.
  Block define_block(std::string_view name) {
    const Block defined = block(name);
    if (std::exchange(scopes_.back().labels[name].defined, true)) {
      (void)in_.error_at(name, name, " is defined a second time");
      return {};
    }
    unlink_block(defined.impl());
    link_block(defined.impl(), scopes_.back().region.impl(), nullptr);
    return defined;
  }

 private:
  struct Binding {
    std::uint32_t first = 0, count = 0, depth = 0;  // Depth 0 is unbound.
  };
  struct Label {
    Block block;
    bool defined = false;
  };
  struct Scope {
    Region region;
    std::size_t undo_size;
    TextMap<Label> labels;
  };
  struct Awaited {
    ValueName name;
    Type type;
    ValueData* stand_in;
  };

  /// The number in a name such as `%12`, of up to eight digits, or else the largest size_t. It
  /// reads the word that ends with the name, and works on all its bytes at once.
  [[gnu::always_inline]] std::size_t number_in(std::string_view name) const {
    constexpr std::size_t none = ~std::size_t{0};
    const std::size_t count = name.size() - 1;
    if (count > 8 || (name[1] == '0' && count > 1)) return none;
    std::uint64_t word = 0;
    if (std::endian::native == std::endian::little && name.data() >= text_.data() + 8 &&
        name.data() < text_.data() + text_.size()) [[likely]] {
      std::memcpy(&word, name.data() + name.size() - 8, 8);
    } else {
      for (const char c : name)
        word = word >> 8 | std::uint64_t{static_cast<unsigned char>(c)} << 56;
    }
    word = (word ^ 0x3030'3030'3030'3030) & ~std::uint64_t{0} << (64 - 8 * count);
    if (((word | (word + 0x0606'0606'0606'0606)) & 0xf0f0'f0f0'f0f0'f0f0) != 0) return none;
    word = (10 * word + (word >> 8)) & 0x00ff'00ff'00ff'00ff;
    word = (100 * word + (word >> 16)) & 0x0000'ffff'0000'ffff;
    return (10'000 * word + (word >> 32)) & 0xffff'ffff;
  }

  // Printed files number their values, and a number needs no hashing.
  [[gnu::always_inline]] std::pair<std::uint32_t, Binding*> find(std::string_view name) {
    const std::size_t number = number_in(name);
    if (number >= most_numbered_) return find_worded(name);
    if (number >= numbered_.size()) [[unlikely]]
      numbered_.resize(number + 256);
    return {2 * number, &numbered_[number]};
  }
  [[gnu::noinline]] std::pair<std::uint32_t, Binding*> find_worded(std::string_view name) {
    const auto [entry, is_new] = words_.try_emplace(name, worded_.size());
    if (is_new) worded_.emplace_back();
    return {2 * entry->second + 1, &worded_[entry->second]};
  }

  [[gnu::always_inline]] Value checked(const ValueName& name, const Binding& binding, Type type) {
    Value value(at_offset<ValueData>(&lane_, binding.first));
    if (name.index >= binding.count) {
      (void)in_.error_at(name.text, name.text, " names only ", binding.count,
                         " of its op's results");
      return {};
    }
    if (name.index != 0) value = value.defining_op().result(value.index() + name.index);
    if (!type || value.type() == type) return value;
    (void)in_.error_at(name.text, name.text, " is used as ", type, ", but is ", value.type());
    return {};
  }

  [[gnu::noinline]] Value await(const ValueName& name, Type type) {
    auto* stand_in = new (lane_.allocator.allocate(sizeof(ArgumentData))) ArgumentData{};
    stand_in->type_and_tag = offset_of(type.impl()) | ValueData::argument;
    awaited_[name.text].push_back({name, type, stand_in});
    return Value(stand_in);
  }

  [[gnu::noinline]] bool resolve_awaited(std::string_view name, const Binding& binding) {
    const auto found = awaited_.find(name);
    if (found == awaited_.end()) return true;
    for (std::vector<Awaited>& uses = found->second; !uses.empty(); uses.pop_back()) {
      const Value value = checked(uses.back().name, binding, uses.back().type);
      if (!value) return false;
      move_uses(uses.back().stand_in, value.impl());
      lane_.allocator.deallocate(uses.back().stand_in, sizeof(ArgumentData));
    }
    awaited_.erase(found);
    return true;
  }

  TextReader& in_;
  Lane& lane_;
  std::string_view text_;
  std::size_t most_numbered_;
  std::vector<Binding> numbered_, worded_;
  TextMap<std::uint32_t> words_;
  std::vector<std::uint32_t> undo_;  // Twice a key, and 1 if its earlier binding is in `shadowed_`.
  std::vector<Binding> shadowed_;
  std::vector<Scope> scopes_;
  TextMap<std::vector<Awaited>> awaited_;
};

}  // namespace graft::detail
