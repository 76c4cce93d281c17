#include "runtime/host/onednn_conv.hpp"

#if __has_include(<oneapi/dnnl/dnnl.h>)
#include <oneapi/dnnl/dnnl.h>
#endif

#if DNNL_VERSION_MAJOR == 2

#include <fmt/format.h>

#include <map>

namespace graft::runtime {
namespace {

// clang-format off
#define GRAFT_DNNL_FUNCTIONS(X) \
  X(engine_create) X(engine_destroy) X(stream_create) X(stream_wait) X(stream_destroy) \
  X(memory_desc_init_by_tag) X(memory_desc_init_by_strides) X(memory_desc_equal) \
  X(memory_desc_get_size) X(memory_create) X(memory_set_data_handle) X(memory_destroy) \
  X(primitive_attr_create) X(primitive_attr_set_scratchpad_mode) X(primitive_attr_destroy) \
  X(dilated_convolution_forward_desc_init) X(reorder_primitive_desc_create) \
  X(primitive_desc_create) X(primitive_desc_query_md) X(primitive_desc_destroy) \
  X(primitive_create) X(primitive_execute) X(primitive_destroy)
// clang-format on

struct DnnlApi {
#define GRAFT_DNNL_ENTRY(name) decltype(&dnnl_##name) name = nullptr;
  GRAFT_DNNL_FUNCTIONS(GRAFT_DNNL_ENTRY)
#undef GRAFT_DNNL_ENTRY
};

class Convolutions final : public OneDnnConvolutions {
 public:
  explicit Convolutions(const DnnlApi& api) : api_(api) {
    engine_ = make(api_.engine_create, api_.engine_destroy, dnnl_cpu, 0);
    stream_ =
        make(api_.stream_create, api_.stream_destroy, engine_.get(), dnnl_stream_default_flags);
    // The library's own scratch memory would tie each primitive to the thread that made it.
    attributes_ = make(api_.primitive_attr_create, api_.primitive_attr_destroy);
    check(api_.primitive_attr_set_scratchpad_mode(attributes_.get(), dnnl_scratchpad_mode_user));
  }

  void run(const ConvCall& call) override {
    key_.assign({call.groups,
                 call.constant_filter ? reinterpret_cast<std::intptr_t>(call.filter.data) : 0});
    for (const auto part : {call.input.shape, call.filter.shape, call.output.shape, call.steps,
                            call.dilations, call.low, call.high}) {
      key_.insert(key_.end(), part.begin(), part.end());
    }
    auto found = prepared_.find(key_);
    if (found == prepared_.end()) {
      if (prepared_.size() == most_prepared) prepared_.clear();
      found = prepared_.emplace(key_, prepare(call)).first;
    }
    Prepared& p = found->second;

    place(p.input, call.input.data, scratch_[0].reserve(p.input.bytes));
    place(p.output, call.output.data, scratch_[1].reserve(p.output.bytes));
    const bool laid_out = call.constant_filter && p.kept_filter.memory;
    place(p.filter, call.filter.data,
          (call.constant_filter ? p.kept_filter : scratch_[2]).reserve(p.filter.bytes));
    reorder(p.input, p.input.plain, p.input.wanted);
    if (!laid_out) reorder(p.filter, p.filter.plain, p.filter.wanted);
    execute(p.convolution, {DNNL_ARG_SRC, p.input.wanted.get()},
            {DNNL_ARG_DST, p.output.wanted.get()}, {DNNL_ARG_WEIGHTS, p.filter.wanted.get()});
    reorder(p.output, p.output.wanted, p.output.plain);
  }

 private:
  static constexpr std::size_t most_prepared = 512;

  struct Scratch {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;

    void* reserve(std::size_t wanted) {
      if (wanted > bytes) memory = detail::allocate_tensor_memory(wanted);
      bytes = std::max(bytes, wanted);
      return memory.get();
    }
  };
  struct Primitive {
    std::shared_ptr<dnnl_primitive> handle;
    std::shared_ptr<dnnl_memory> scratch;
    std::size_t scratch_bytes = 0;
  };
  /// A tensor as Graft has it and as the primitive wants it. If those are the same, so are the two
  /// memories, and there is no reorder.
  struct Layouts {
    std::shared_ptr<dnnl_memory> plain, wanted;
    Primitive reorder{};
    std::size_t bytes = 0;
  };
  struct Prepared {
    Primitive convolution;
    Layouts input, filter, output;
    Scratch kept_filter{};
  };

  static void check(dnnl_status_t status) {
    if (status != dnnl_success)
      throw Error(
          fmt::format("oneDNN failed with status {} on a convolution", static_cast<int>(status)));
  }

  template <class T, class... Parameters>
  static std::shared_ptr<T> make(dnnl_status_t (*create)(T**, Parameters...),
                                 dnnl_status_t (*destroy)(T*),
                                 std::type_identity_t<Parameters>... arguments) {
    T* handle = nullptr;
    check(create(&handle, arguments...));
    return {handle, destroy};
  }

  std::shared_ptr<dnnl_memory> memory(const dnnl_memory_desc_t* layout) const {
    return make(api_.memory_create, api_.memory_destroy, layout, engine_.get(), nullptr);
  }

  Primitive primitive(const std::shared_ptr<dnnl_primitive_desc>& description) const {
    const auto* scratch =
        api_.primitive_desc_query_md(description.get(), dnnl_query_scratchpad_md, 0);
    return {make(api_.primitive_create, api_.primitive_destroy, description.get()), memory(scratch),
            api_.memory_desc_get_size(scratch)};
  }

  Layouts layouts(std::span<const std::int64_t> shape, const dnnl_memory_desc_t* wanted,
                  bool is_output) const {
    dnnl_memory_desc_t plain;
    check(api_.memory_desc_init_by_strides(&plain, static_cast<int>(shape.size()), shape.data(),
                                           dnnl_f32, nullptr));
    const std::shared_ptr<dnnl_memory> given = memory(&plain);
    if (api_.memory_desc_equal(&plain, wanted) != 0) return {given, given};
    const auto description = make(api_.reorder_primitive_desc_create, api_.primitive_desc_destroy,
                                  is_output ? wanted : &plain, engine_.get(),
                                  is_output ? &plain : wanted, engine_.get(), attributes_.get());
    return {given, memory(wanted), primitive(description), api_.memory_desc_get_size(wanted)};
  }

  Prepared prepare(const ConvCall& call) const {
    std::vector<std::int64_t> filter(call.filter.shape.begin(), call.filter.shape.end());
    if (call.groups > 1) {
      filter[0] /= call.groups;
      filter.insert(filter.begin(), call.groups);
    }
    std::vector<std::int64_t> gaps;  // oneDNN counts the elements between two taps
    for (const std::int64_t dilation : call.dilations) gaps.push_back(dilation - 1);
    const auto any_layout = [this](std::span<const std::int64_t> shape) {
      dnnl_memory_desc_t layout;
      check(api_.memory_desc_init_by_tag(&layout, static_cast<int>(shape.size()), shape.data(),
                                         dnnl_f32, dnnl_format_tag_any));
      return layout;
    };
    const std::array any{any_layout(call.input.shape), any_layout(filter),
                         any_layout(call.output.shape)};
    dnnl_convolution_desc_t convolution;
    check(api_.dilated_convolution_forward_desc_init(
        &convolution, dnnl_forward_inference, dnnl_convolution_direct, &any[0], &any[1], nullptr,
        &any[2], call.steps.data(), gaps.data(), call.low.data(), call.high.data()));
    const auto description = make(api_.primitive_desc_create, api_.primitive_desc_destroy,
                                  &convolution, attributes_.get(), engine_.get(), nullptr);
    const auto wanted = [&](dnnl_query_t which) {
      return api_.primitive_desc_query_md(description.get(), which, 0);
    };
    return {primitive(description), layouts(call.input.shape, wanted(dnnl_query_src_md), false),
            layouts(filter, wanted(dnnl_query_weights_md), false),
            layouts(call.output.shape, wanted(dnnl_query_dst_md), true)};
  }

  void place(const Layouts& tensor, void* plain, void* wanted) const {
    check(api_.memory_set_data_handle(tensor.plain.get(), plain));
    if (tensor.reorder.handle) check(api_.memory_set_data_handle(tensor.wanted.get(), wanted));
  }

  void reorder(const Layouts& tensor, const std::shared_ptr<dnnl_memory>& from,
               const std::shared_ptr<dnnl_memory>& to) {
    if (tensor.reorder.handle)
      execute(tensor.reorder, {DNNL_ARG_FROM, from.get()}, {DNNL_ARG_TO, to.get()});
  }

  void execute(const Primitive& what, dnnl_exec_arg_t from, dnnl_exec_arg_t to,
               dnnl_exec_arg_t filter = {}) {
    check(api_.memory_set_data_handle(what.scratch.get(), scratch_[3].reserve(what.scratch_bytes)));
    const std::array<dnnl_exec_arg_t, 4> arguments{
        from, to, {DNNL_ARG_SCRATCHPAD, what.scratch.get()}, filter};
    check(api_.primitive_execute(what.handle.get(), stream_.get(), filter.memory != nullptr ? 4 : 3,
                                 arguments.data()));
    check(api_.stream_wait(stream_.get()));
  }

  DnnlApi api_;
  std::shared_ptr<dnnl_engine> engine_;
  std::shared_ptr<dnnl_stream> stream_;
  std::shared_ptr<dnnl_primitive_attr> attributes_;
  std::map<std::vector<std::int64_t>, Prepared> prepared_;
  std::vector<std::int64_t> key_;
  std::array<Scratch, 4> scratch_;  // the input, the output, the filter, the primitive's own
};

}  // namespace

std::unique_ptr<OneDnnConvolutions> OneDnnConvolutions::open(const Library& library) {
  DnnlApi api;
#define GRAFT_DNNL_BIND(name) \
  if (!library.bind(api.name, "dnnl_" #name)) return nullptr;
  GRAFT_DNNL_FUNCTIONS(GRAFT_DNNL_BIND)
#undef GRAFT_DNNL_BIND
  return std::make_unique<Convolutions>(api);
}

}  // namespace graft::runtime

#else

std::unique_ptr<graft::runtime::OneDnnConvolutions> graft::runtime::OneDnnConvolutions::open(
    const Library&) {
  return nullptr;
}

#endif
