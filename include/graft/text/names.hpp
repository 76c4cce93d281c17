// The names of values and blocks while a file is parsed. Either may be used before it is defined.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <graft/ir.hpp>
#include <string_view>
#include <vector>

namespace graft::detail {

/// Hashes eight bytes at a time, whereas Boost's own hash reads single bytes.
struct TextHash {
  std::size_t operator()(std::string_view text) const {
    return hash_bytes(0, text.data(), text.size());
  }
};
template <class T>
using TextMap = boost::unordered_flat_map<std::string_view, T, TextHash>;

/// A reference `%name` or `%name#index`. `text` points into the source, and so gives its position.
struct ValueName {
  std::string_view text;
  std::uint32_t index = 0;
};

/// The scoped symbol table of the parser. A function that fails records an error in the reader, and
/// returns false or null.
class Names {
 public:
  Names(TextReader& in, Lane& lane)
      : in_(in), lane_(lane), text_(in.rest()), max_numbered_(text_.size() / 8) {
    // Reserving touches no memory, and saves copying later.
    undo_.reserve(max_numbered_ / 8);
    numbered_.reserve(max_numbered_ / 8);
  }
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;
  ~Names() {
    for (const auto& [name, uses] : forward_uses_) {
      for (const ForwardUse& use : uses)
        lane_.allocator.deallocate(use.placeholder, sizeof(ArgumentData));
    }
  }

  /// Opens the scope of a region.
  void enter(Region region) { scopes_.push_back({region, undo_.size(), {}}); }

  /// Closes the innermost scope, and restores the names that it shadowed. Fails if one of its
  /// blocks was mentioned but never defined.
  bool leave() {
    const char* missing = nullptr;
    for (const auto& [name, label] : scopes_.back().labels) {
      if (!label.defined && (missing == nullptr || name.data() < missing)) missing = name.data();
    }
    if (missing != nullptr)
      return succeeded(in_.error_at(missing, "no block of this region has this name"));
    for (; undo_.size() > scopes_.back().undo_size; undo_.pop_back()) {
      const std::uint32_t key = undo_.back() / 2;
      Binding& binding = (key % 2 == 0 ? numbered_ : hashed_)[key / 2];
      binding = {};
      if (undo_.back() % 2 == 0) continue;
      binding = shadowed_.back();
      shadowed_.pop_back();
    }
    scopes_.pop_back();
    return true;
  }

  /// Binds `name` to `count` results that start at `first`, or to one argument.
  [[gnu::always_inline]] bool define(std::string_view name, Value first, std::uint32_t count = 1) {
    const auto [key, binding] = find(name);
    const auto depth = static_cast<std::uint32_t>(scopes_.size());
    if (binding->depth == depth)
      return succeeded(in_.error_at(name, name, " is defined a second time"));
    undo_.push_back(2 * key + (binding->depth != 0 ? 1 : 0));
    if (binding->depth != 0) shadowed_.push_back(*binding);
    *binding = {offset_of(first.impl()), count, depth};
    return forward_uses_.empty() || resolve_forward_uses(name, *binding);
  }

  /// Returns the value of that name, a placeholder if it is not defined yet, or null after an
  /// error. `type` is the type that the use states, or null.
  [[gnu::always_inline]] Value use(const ValueName& name, Type type) {
    const Binding& binding = *find(name.text).second;
    return binding.depth != 0 ? checked(name, binding, type) : add_forward_use(name, type);
  }

  /// Whether every value that was used has been defined.
  bool finish() {
    std::string_view first;
    for (const auto& [name, uses] : forward_uses_) {
      if (first.empty() || name.data() < first.data()) first = name;
    }
    return first.empty() || succeeded(in_.error_at(first, first, " is not defined"));
  }

  /// Returns the block of that name. One that is not defined yet is created at the end of the
  /// region.
  Block block(std::string_view name) {
    Label& label = scopes_.back().labels[name];
    if (!label.block) {
      label.block = Block(allocate_block(lane_));
      link_block(label.block.impl(), scopes_.back().region.impl(), nullptr);
    }
    return label.block;
  }

  /// Defines the block, and moves it after those that are defined so far. Returns null after an
  /// error.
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
  struct ForwardUse {
    ValueName name;
    Type type;
    ValueData* placeholder;
  };

  /// Returns the number in a name such as `%12`, of up to eight digits, or else the largest
  /// `size_t`. It loads the eight bytes that end with the name, and converts them all at once
  /// (SWAR).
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

  // Returns the name's key and its binding. Printed files number their values, and a number needs
  // no hashing. Keys are even for numbers, and odd for other names.
  [[gnu::always_inline]] std::pair<std::uint32_t, Binding*> find(std::string_view name) {
    const std::size_t number = number_in(name);
    if (number >= max_numbered_) return find_hashed(name);
    if (number >= numbered_.size()) [[unlikely]]
      numbered_.resize(number + 256);
    return {2 * number, &numbered_[number]};
  }
  [[gnu::noinline]] std::pair<std::uint32_t, Binding*> find_hashed(std::string_view name) {
    const auto [entry, is_new] = hashed_indices_.try_emplace(name, hashed_.size());
    if (is_new) hashed_.emplace_back();
    return {2 * entry->second + 1, &hashed_[entry->second]};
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

  [[gnu::noinline]] Value add_forward_use(const ValueName& name, Type type) {
    auto* placeholder = new (lane_.allocator.allocate(sizeof(ArgumentData))) ArgumentData{};
    placeholder->type_and_tag = offset_of(type.impl()) | ValueData::argument;
    forward_uses_[name.text].push_back({name, type, placeholder});
    return Value(placeholder);
  }

  [[gnu::noinline]] bool resolve_forward_uses(std::string_view name, const Binding& binding) {
    const auto found = forward_uses_.find(name);
    if (found == forward_uses_.end()) return true;
    for (std::vector<ForwardUse>& uses = found->second; !uses.empty(); uses.pop_back()) {
      const Value value = checked(uses.back().name, binding, uses.back().type);
      if (!value) return false;
      move_uses(uses.back().placeholder, value.impl());
      lane_.allocator.deallocate(uses.back().placeholder, sizeof(ArgumentData));
    }
    forward_uses_.erase(found);
    return true;
  }

  TextReader& in_;
  Lane& lane_;
  std::string_view text_;
  // Larger numbers are hashed like other names, which keeps `numbered_` linear in the text's size.
  std::size_t max_numbered_;
  std::vector<Binding> numbered_, hashed_;
  TextMap<std::uint32_t> hashed_indices_;
  // Each entry is twice a key, plus 1 if the key's earlier binding is in `shadowed_`.
  std::vector<std::uint32_t> undo_;
  std::vector<Binding> shadowed_;
  std::vector<Scope> scopes_;
  TextMap<std::vector<ForwardUse>> forward_uses_;
};

}  // namespace graft::detail
