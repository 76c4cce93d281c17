// The context owns the types, the op kinds and the memory of programs, and must outlive them all.
//
// One thread at a time edits the programs of a context, except inside a parallel pass manager.
// Interning and reading are safe from any thread.
#pragma once

#include <atomic>
#include <cstdio>
#include <functional>
#include <graft/ir/descriptor.hpp>
#include <graft/ir/diagnostic.hpp>
#include <graft/ir/interner.hpp>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace graft {

class Context;

namespace detail {

/// The parts of a context that only Graft's own headers use.
class ContextState {
 public:
  [[gnu::noinline]] explicit ContextState(Context& owner)
      : header(new(window.take(Window::permanent, sizeof(WindowHeader)))
                   WindowHeader(owner, window)),
        lanes{&header->main_lane} {}
  [[gnu::noinline]] ~ContextState() {
    for (OpInfo* info : infos_) info->~OpInfo();
    for (Lane* lane : lanes) lane->last_dominators.reset();
  }

  /// Registers the op kind unless it is known already. Throws if another op has that name and a
  /// different layout.
  [[gnu::noinline]] OpInfo* register_op(const OpDescriptor& descriptor) {
    const std::uint64_t id = hash_name(descriptor.spec.name);
    bool added = false;
    OpInfo* info = nullptr;
    {
      const std::lock_guard lock(mutex_);
      OpInfo*& known = ops_[id];
      added = known == nullptr;
      if (added) {
        const OpLayout& layout = descriptor.layout;
        known = add({id,
                     layout.fingerprint,
                     descriptor.spec.traits,
                     layout.attribute_bytes,
                     layout.has_buffers,
                     descriptor.fold != nullptr,
                     &descriptor,
                     descriptor.spec.name,
                     {descriptor.interfaces.begin(), descriptor.interfaces.end()}});
        if (layout.has_buffers) header->has_buffers = true;
      }
      info = known;
    }
    if (info->fingerprint != descriptor.layout.fingerprint || info->name != descriptor.spec.name) {
      clash("op", descriptor.spec.name);
    }
    if (added && descriptor.load_types != nullptr) descriptor.load_types(*header->context);
    header->op_cache[id % WindowHeader::cache_size].store(offset_of(info),
                                                          std::memory_order_release);
    return info;
  }

  [[gnu::noinline]] OpInfo* find_op(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto found = ops_.find(hash_name(name));
    return found != ops_.end() && found->second->name == name ? found->second : nullptr;
  }

  [[gnu::noinline]] OpInfo* unregistered_op(std::string_view name) {
    const Interned* text = interner.intern(name.data(), name.size());
    const std::lock_guard lock(mutex_);
    OpInfo*& known = ops_[offset_of(text)];  // Cannot collide: ids have their top bit set.
    if (known == nullptr)
      known = add({0, 0, Traits::none, 0, false, false, nullptr, text->text(), {}});
    return known;
  }

  /// The registered ops and types, in the order of their registration.
  std::vector<const OpDescriptor*> ops() {
    const std::lock_guard lock(mutex_);
    std::vector<const OpDescriptor*> descriptors;
    for (const OpInfo* info : infos_) {
      if (info->descriptor != nullptr) descriptors.push_back(info->descriptor);
    }
    return descriptors;
  }
  std::vector<const TypeDescriptor*> types() {
    const std::lock_guard lock(mutex_);
    std::vector<const TypeDescriptor*> descriptors;
    descriptors.reserve(types_.size());
    for (const TypeDescriptor* const* type : types_) descriptors.push_back(*type);
    return descriptors;
  }

  /// Registers the type unless it is known already. Returns the offset in the window of the pointer
  /// to its descriptor.
  [[gnu::noinline]] std::uint32_t register_type(const TypeDescriptor& descriptor) {
    const std::lock_guard lock(mutex_);
    for (const TypeDescriptor* const* type : types_) {
      if ((*type)->id != descriptor.id) continue;
      if ((*type)->fingerprint != descriptor.fingerprint) clash("type", descriptor.spec.name);
      return offset_of(type);
    }
    types_.push_back(new (memory_.allocate(8)) const TypeDescriptor*(&descriptor));
    return offset_of(types_.back());
  }

  [[gnu::noinline]] const TypeDescriptor* find_type(std::string_view name) {
    const std::lock_guard lock(mutex_);
    for (const TypeDescriptor* const* type : types_) {
      if ((*type)->spec.name == name) return *type;
    }
    return nullptr;
  }

  [[gnu::noinline]] void attach(OpInfo& op, std::uint64_t id, const void* table, std::size_t size) {
    const InterfaceEntry entry{id, interner.intern(table, size)->bytes()};
    const std::lock_guard lock(mutex_);
    op.interfaces.insert(op.interfaces.begin(), entry);
  }

  /// Resets the allocators once the last program is destroyed, so that the next program gets
  /// unfragmented memory.
  [[gnu::noinline]] void recycle() {
    window.recycle();
    for (Lane* lane : lanes) {
      lane->allocator = Allocator(window);
      lane->last_dominators.reset();
    }
  }

  Window window;
  WindowHeader* header;
  Interner interner{window};
  std::vector<Lane*> lanes;
  std::atomic<std::size_t> programs = 0;
  std::atomic<bool> has_reported_error = false;

 private:
  OpInfo* add(OpInfo info) {
    return infos_.emplace_back(new (memory_.allocate(sizeof(OpInfo))) OpInfo(std::move(info)));
  }
  [[noreturn]] static void clash(std::string_view what, std::string_view name) {
    contract_broken(concat("two different declarations of the ", what, " '", name, "'").c_str());
  }

  std::mutex mutex_;
  Bump<Window::permanent> memory_{window};
  std::unordered_map<std::uint64_t, OpInfo*> ops_;
  std::vector<OpInfo*> infos_;
  std::vector<const TypeDescriptor**> types_;
};

}  // namespace detail

/// Owns the types, the op kinds and the memory of programs. Contexts share nothing, so each thread
/// may have its own.
class Context {
 public:
  Context() : state_(*this) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Returns the context that owns a pointer that `intern` returned.
  static Context& of(const void* interned) { return *detail::header_of(interned).context; }

  /// Registers these ops, types and dialects, so that the parser can read them. Building an op or a
  /// type needs no loading.
  template <class... Members>
  void load();

  /// Returns the interned type that has these fields.
  template <DeclaredType T>
  Type type(const T& value);

  /// Returns the unique copy of an attribute or a `GRAFT_FIELDS` struct: equal values give equal
  /// pointers.
  template <class T>
  const T* intern(const T& value);

  /// Gives the op T an interface that it does not declare, or overrides one that it does.
  template <DeclaredOp T, DeclaredInterface I>
  void attach(const I& implementation);

  /// Returns a location in a file or, if `line` is 0, a plain name such as that of a model's node.
  Location location(std::string_view name, std::uint32_t line = 0, std::uint32_t column = 0) {
    const detail::Interned* text = state_.interner.intern(name.data(), name.size());
    std::byte* memory = detail::lane_of(text).locations.allocate(sizeof(detail::LocationData));
    return Location(new (memory) detail::LocationData{{detail::offset_of(text)}, line, column, {}});
  }

  /// Returns the context's only T, which is created on first use, for a dialect that interns things
  /// in its own way. `T::spec` is a TypeSpec that names it. T must be safe to use from several
  /// threads.
  template <DeclaredType T>
  T& state() {
    const std::lock_guard lock(states_mutex_);
    std::shared_ptr<void>& object = states_[detail::id_of<T>];
    if (!object) object = std::make_shared<T>();
    return *static_cast<T*>(object.get());
  }

  /// Replaces the default handler, which prints to stderr.
  void on_diagnostic(std::function<void(const Diagnostic&)> handler) {
    handler_ = std::move(handler);
  }

  [[gnu::noinline, gnu::cold]] void report(Diagnostic diagnostic) {
    if (diagnostic.severity == Severity::error) state_.has_reported_error = true;
    if (std::vector<Diagnostic>* captured = detail::lane_of(state_.header).captured) {
      captured->push_back(std::move(diagnostic));
    } else if (handler_) {
      handler_(diagnostic);
    } else {
      const std::string line = diagnostic.str() + '\n';
      std::fwrite(line.data(), 1, line.size(), stderr);
    }
  }

  /// Reports an error whose message is `parts`, joined by `TextWriter`, and returns failure.
  template <class... Parts>
  LogicalResult error(Location location, const Parts&... parts) {
    report({Severity::error, location, detail::concat(parts...)});
    return failure();
  }

  /// For Graft's own headers.
  detail::ContextState& impl() { return state_; }

 private:
  detail::ContextState state_;
  std::function<void(const Diagnostic&)> handler_;
  std::mutex states_mutex_;
  std::unordered_map<std::uint64_t, std::shared_ptr<void>> states_;
};

inline DiagnosticCapture::DiagnosticCapture(Context& context)
    : lane_(&detail::lane_of(context.impl().header)),
      outer_(std::exchange(lane_->captured, &diagnostics_)) {}

}  // namespace graft
