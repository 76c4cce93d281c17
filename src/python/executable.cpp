// Binds `graft.Model` and the functions that compile one, for `graft.compile` and the PyTorch
// backend.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/unique_ptr.h>
#include <unistd.h>

#include <graft/runtime/model.hpp>
#include <graft/tensor/signature.hpp>

#include "codegen/or_throw.hpp"
#include "import/loader.hpp"
#include "python/calls.hpp"
#include "python/session.hpp"
#include "python/workspace.hpp"
#include "system/interrupt.hpp"
#include "system/output.hpp"

namespace graft::python {
namespace {

Tensor without_gil(FunctionRef<Tensor()> work) {
  const WithoutGil released;
  return work();
}

Device device_named(std::string_view name) {
  std::string known;
  for (const Device device :
       {Device::automatic, Device::cuda, Device::cuda_sim, Device::host, Device::interp}) {
    if (name_of(device) == name) return device;
    known.append(known.empty() ? "" : ", ").append(name_of(device));
  }
  throw Error("unknown target '" + std::string(name) + "'; there are " + known);
}

/// Implements `graft.Model`: a compiled program, a model file or a loaded module.
class Compiled {
 public:
  /// Compiles a copy of the program.
  Compiled(const ProgramHandle& source, const CompileOptions& options)
      : workspace_(source.workspace) {
    const runtime::InterruptScope interruptible(handle_signals);
    workspace_->edit([&] {
      (void)runtime::or_throw(workspace_->context, [&] { return verify(*workspace_->program); });
      Program copy(workspace_->context);
      Builder builder(copy.body());
      for (const Operation op : workspace_->program->body().ops()) builder.clone(op);
      adopt(std::make_shared<Executable>(compile(std::move(copy), options)));
    });
  }

  /// Compiles the model that `open` returns. If its structure depends on its inputs, compilation is
  /// deferred until it is called.
  explicit Compiled(FunctionRef<Model()> open) {
    const runtime::InterruptScope interruptible(handle_signals);
    const WithoutGil released;
    model_.emplace(open());
    optional_inputs = model_->optional_inputs();
    try {
      adopt(model_->executable_for({}));
    } catch (const import::NeedsExamples&) {
      is_deferred_ = true;
      for (const auto& [name, type, dims] : model_->inputs())
        input_infos.emplace_back(name, type, dims);
      output_names = model_->output_names();
      for (const std::string& name : output_names)
        output_infos.emplace_back(name, std::nullopt, std::nullopt);
    }
    input_names = names_of(input_infos);
  }

  /// Loads a saved module.
  Compiled(const std::filesystem::path& module, const RunOptions& options) {
    const WithoutGil released;
    adopt(std::make_shared<Executable>(Module::load(module), options));
  }

  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() {
    if (!workspace_) return;
    // Destroying the executable frees its program, in a context that other threads may be using.
    const auto held = workspace_->lock();
    executable_.reset();
  }

  nb::list call(const nb::args& positional, const nb::kwargs& named) {
    const bool in_order = named.empty() && positional.size() == input_names.size();
    last_called_ = this;
    if (in_order) return call_with(positional);
    std::vector<std::string> overrides = optional_inputs;
    std::erase_if(overrides,
                  [&](const std::string& name) { return !named.contains(to_python(name)); });
    Compiled& chosen = overrides.empty() ? *this : overriding(overrides);
    nb::list results =
        chosen.call_with(array_helper("arrange")(chosen.input_names, positional, named));
    last_called_ = &chosen;
    return results;
  }

  /// Runs the model and writes its outputs into `buffers`, which must be contiguous. On a GPU it
  /// returns once the work is queued.
  void run_into(const nb::list& given, const nb::list& buffers) {
    Exchange exchange(gpu_);
    const std::vector<Exchanged> inputs = take_inputs(exchange, given, input_infos);
    std::vector<Tensor> targets;
    bool on_gpu = false;
    for (const nb::handle buffer : buffers) {
      Exchanged target = exchange.take(buffer, "buffers", ElementType::f32);
      targets.push_back(std::move(target.view));
      on_gpu |= target.on_gpu;
    }
    std::vector<Tensor> outputs = targets;
    run_on(inputs, outputs, exchange.stream(), on_gpu);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (outputs.at(i).data() == targets[i].data() || outputs[i].size() == 0) continue;
      throw Error(detail::concat("output ", i, " is ", outputs[i].describe(), ", not ",
                                 targets[i].describe()));
    }
  }

  nb::object upload(nb::handle array) const {
    Exchange exchange(gpu_);
    const Exchanged tensor = exchange.take(array, "array", ElementType::f32);
    if (tensor.on_gpu) throw Error("the array is already on the GPU");
    return exchange.give({without_gil([&] { return view_of(gpu().upload(tensor.view)); }), true});
  }
  nb::object download(nb::handle array) const {
    Exchange exchange(gpu_);
    const Exchanged tensor = exchange.take(array, "array", ElementType::f32);
    if (!tensor.on_gpu) throw Error("the array is not on the GPU");
    return exchange.give(
        {without_gil([&] { return gpu().download(on_device(tensor.view)); }), false});
  }

  Report report() const {
    const std::shared_ptr<const Executable> last = last_called_->executable();
    const WithoutGil released;  // The interpreter waits for a run in progress.
    return last->report();
  }

  SessionHandle session(const StatePairs& state) const {
    if (is_deferred_) {
      throw Error(
          "this model's structure depends on its inputs, so it has no sessions; `dims` may fix it");
    }
    return {*executable_, state};
  }

  void save(const std::filesystem::path& path) const {
    const std::shared_ptr<const Executable> own = executable();
    const WithoutGil released;
    try {
      for (const std::filesystem::path& source : sources_) runtime::check_not_read(path, source);
    } catch (const std::runtime_error& error) {
      throw Error(error.what());
    }
    own->module().save(path);
  }

  /// Records the file `model` and its weight files, so that `save` refuses to overwrite them.
  void protect(const std::filesystem::path& model) {
    if (import::is_module(model)) return;
    sources_ = model_->weight_files();
    sources_.push_back(model);
    for (std::filesystem::path& source : sources_) source = std::filesystem::absolute(source);
  }

  std::shared_ptr<const Executable> executable() const {
    if (!executable_) throw Error("this model is compiled when it is first called");
    return executable_;
  }

  std::vector<TensorInfo> input_infos, output_infos;
  std::vector<std::string> input_names, output_names, optional_inputs;

 private:
  void adopt(std::shared_ptr<const Executable> executable) {
    executable_ = std::move(executable);
    device_ = executable_->report().target;
    gpu_ = executable_->report().gpu;
    if (device_ == Device::interp) {
      const Op<func::Func> entry = entry_function(executable_->program());
      input_infos = describe(graft::input_names(entry), entry->signature().inputs);
      output_infos = describe(graft::output_names(entry), entry->signature().results);
    } else {
      for (const ModulePort& port : executable_->module().inputs()) input_infos.emplace_back(port);
      for (const ModulePort& port : executable_->module().outputs())
        output_infos.emplace_back(port);
    }
    input_names = names_of(input_infos);
    output_names = names_of(output_infos);
  }

  static std::vector<TensorInfo> describe(const std::vector<std::string>& names,
                                          const Array<Type>& types) {
    std::vector<TensorInfo> all;
    for (const Type type : types) {
      const auto& tensor = type.cast<TensorType>();
      all.emplace_back(names[all.size()], tensor.element, tensor.dims.to_vector());
    }
    return all;
  }

  /// Returns a cached variant of this model in which the initializers `names` are inputs.
  Compiled& overriding(const std::vector<std::string>& names) {
    if (const auto known = overridden_.find(names); known != overridden_.end())
      return *known->second;
    auto other = std::make_unique<Compiled>([&] { return model_->overriding(names); });
    return *overridden_.try_emplace(names, std::move(other)).first->second;
  }

  nb::list call_with(nb::handle given) {
    Exchange exchange(gpu_);
    const std::vector<Exchanged> arguments = take_inputs(exchange, given, input_infos);
    std::vector<Tensor> tensors;
    const bool on_gpu = run_on(arguments, tensors, exchange.stream());
    return give_outputs(exchange, std::move(tensors), on_gpu);
  }

  const Executable& gpu() const {
    if (is_deferred_)
      throw Error("this model's structure depends on its inputs, so they must be on the host");
    check_is_gpu(device_);
    return *executable_;
  }

  /// Runs the model, and returns whether the outputs are on the GPU, as they are if any input is.
  /// With `has_gpu_outputs` the caller supplies their GPU memory, and the work is only queued.
  bool run_on(const std::vector<Exchanged>& inputs, std::vector<Tensor>& outputs,
              std::uintptr_t stream, bool has_gpu_outputs = false) {
    const runtime::InterruptScope interruptible(handle_signals);
    if (has_gpu_outputs || std::ranges::any_of(inputs, &Exchanged::on_gpu)) {
      run_on_gpu(gpu(), device_, inputs, outputs, stream, has_gpu_outputs);
      return true;
    }
    const std::vector<Tensor> views = views_of(inputs);
    if (is_deferred_) {
      std::shared_ptr<const Executable> chosen;
      {
        const WithoutGil released;
        chosen = model_->executable_for(views);
        chosen->run(views, outputs);
      }
      executable_ = chosen;
    } else if (workspace_ && device_ == Device::interp) {
      // The interpreter reports errors through the context, so it needs the workspace's lock.
      workspace_->edit([&] { executable_->run(views, outputs); });
    } else {
      const WithoutGil released;
      executable_->run(views, outputs);
    }
    return false;
  }

  // Where the executable came from: a program's workspace, a model, or for a loaded module neither.
  std::shared_ptr<Workspace> workspace_;
  std::optional<Model> model_;
  std::vector<std::filesystem::path> sources_;
  /// A model whose structure depends on its inputs is compiled when it sees them.
  bool is_deferred_ = false;
  Device device_ = Device::automatic;
  int gpu_ = 0;

  // The GIL guards these.
  std::shared_ptr<const Executable> executable_;  ///< For a deferred model, the last that ran.
  std::map<std::vector<std::string>, std::unique_ptr<Compiled>> overridden_;
  const Compiled* last_called_ = this;
};

}  // namespace

void bind_executable(nb::module_& module) {
  nb::class_<Report>(module, "Report", "What compiling took, and what the last run did.")
      .def_prop_ro(
          "target", [](const Report& report) { return name_of(report.target); }, "Never `auto`.")
      .def_ro("compilations", &Report::compilations, "Kernels that were not found in the cache.")
      .def_ro("passes_ms", &Report::passes_ms)
      .def_ro("kernels", &Report::kernels)
      .def_ro("library_calls", &Report::library_calls)
      .def_ro("interpreted_ops", &Report::interpreted_ops)
      .def_ro("arena_bytes", &Report::arena_bytes,
              "Planned for all tensors but inputs, outputs and constants.")
      .def_ro("run_ms", &Report::run_ms, "Without copies between host and device.")
      .def_ro("spill_bytes", &Report::spill_bytes,
              "This and the rest are counted on `cuda-sim` only.")
      .def_ro("instructions", &Report::instructions)
      .def_ro("mma_instructions", &Report::mma_instructions)
      .def_ro("bank_conflicts", &Report::bank_conflicts)
      .def_ro("busiest_thread_share", &Report::busiest_thread_share)
      .def_prop_ro("sectors", [](const Report& report) {
        std::map<std::string, std::uint64_t> sectors;
        for (const auto& [name, traffic] : report.tensors) sectors[name] = traffic.sectors;
        return sectors;
      });

  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(
          "__init__",
          [](CompileOptions* self, std::string_view target, int threads, std::string cache_dir,
             bool fusion, bool strict_math, std::uint64_t max_trips, std::string_view cpu,
             const PatternSet* rules, std::uint64_t seed, int gpu) {
            new (self) CompileOptions{
                .target = device_named(target),
                .pipeline = {.fusion = {.enabled = fusion}, .strict_math = strict_math},
                .threads = threads,
                .cache_dir = std::move(cache_dir),
                .max_trips = max_trips,
                .seed = seed,
                .gpu = gpu};
            if (rules != nullptr && rules->size() != 0)
              self->pipeline.rules = std::make_shared<PatternSet>(*rules);
            if (cpu != "native") self->build_for = host_target(cpu);
          },
          "target"_a, "threads"_a, "cache_dir"_a, "fusion"_a = true, "strict_math"_a = false,
          "max_trips"_a = 0, "cpu"_a = "native", "rules"_a = nb::none(), "seed"_a = 0, "gpu"_a = 0);

  bind_tensor_info(module);
  bind_session(module);
  nb::class_<Compiled>(module, "Model",
                       "What `compile` gives. Any thread may call it, and calls overlap.")
      .def_ro("input_names", &Compiled::input_names)
      .def_ro("output_names", &Compiled::output_names)
      .def_prop_ro("inputs", [](const Compiled& model) { return model.input_infos; })
      .def_prop_ro("outputs", [](const Compiled& model) { return model.output_infos; })
      .def_ro("optional_inputs", &Compiled::optional_inputs,
              "The inputs that have an initializer, which a call may override by name.")
      .def_prop_ro("report", &Compiled::report)
      .def("__call__", &Compiled::call,
           nb::sig("def __call__(self, /, *inputs: object, **named: object) -> list[typing.Any]"),
           "Gives PyTorch tensors if any input is one, else NumPy arrays; on the GPU if any is.")
      .def("session", &Compiled::session, "state"_a = StatePairs(),
           "`state` names inputs, each with the output that becomes it in the next call.")
      .def("save", &Compiled::save, "path"_a,
           "Writes a module file, which runs without the model, a compiler or a cache.")
      .def_static(
          "load",
          [](const std::filesystem::path& path, std::string_view target, unsigned short threads,
             std::uint64_t max_trips, std::uint64_t seed, int gpu) {
            return std::make_unique<Compiled>(
                path, RunOptions{device_named(target), threads, max_trips, seed, gpu});
          },
          "path"_a, "target"_a = "auto", nb::kw_only(), "threads"_a = 0, "max_trips"_a = 0,
          "seed"_a = 0, "gpu"_a = 0,
          "Loads a module file. It holds native code, so it must be one that you trust.")
      .def("upload", &Compiled::upload, nb::sig("def upload(self, array: object, /) -> typing.Any"),
           "Copies an array to the model's GPU. The result has `__dlpack__`.")
      .def("download", &Compiled::download,
           nb::sig("def download(self, array: object, /) -> typing.Any"),
           "Copies a finished array from the model's GPU to the host.");

  module.def(
      "compile_program",
      [](const ProgramHandle& program, CompileOptions options, const Compiled* share_with) {
        const auto neighbour = share_with != nullptr ? share_with->executable() : nullptr;
        options.share_with = neighbour.get();
        return std::make_unique<Compiled>(program, options);
      },
      "program"_a, "options"_a, "share_with"_a.none() = nb::none());
  module.def("compile_file", [](const std::filesystem::path& path,
                                const std::map<std::string, std::int64_t>& dims,
                                const CompileOptions& options) {
    auto model = std::make_unique<Compiled>([&] { return Model(path, {.dims = dims}, options); });
    model->protect(path);
    return model;
  });
  module.def(
      "compile_bytes", [](const nb::bytes& onnx, const std::map<std::string, std::int64_t>& dims,
                          const CompileOptions& options) {
        std::string bytes(onnx.c_str(), onnx.size());
        return std::make_unique<Compiled>(
            [&] { return Model::from_onnx_bytes(std::move(bytes), {.dims = dims}, options); });
      });
  module.def("run_into", [](Compiled& model, const nb::list& inputs, const nb::list& buffers) {
    model.run_into(inputs, buffers);
  });
}

}  // namespace graft::python
