// Compiles and runs, for `graft.compile` and the PyTorch backend.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/unique_ptr.h>

#include <graft/lower/ops.hpp>
#include <graft/runtime/model.hpp>
#include <graft/tensor/signature.hpp>

#include "import/loader.hpp"
#include "python/dlpack.hpp"
#include "python/workspace.hpp"
#include "runtime/or_throw.hpp"

namespace graft::python {
namespace {

DeviceTensor on_device(const Tensor& view) {
  return {view.type(), view.shape(), const_cast<std::byte*>(view.data()), view.owner()};
}

Tensor view_of(const DeviceTensor& tensor) {
  return Tensor::view(tensor.type(), tensor.shape(), tensor.data(),
                      std::make_shared<DeviceTensor>(tensor));
}

class Compiled {
 public:
  /// Compiles a copy of the program.
  Compiled(const ProgramHandle& source, const CompileOptions& options) : home_(source.home) {
    home_->edit([&] {
      (void)runtime::or_throw(home_->context, [&] { return verify(*home_->program); });
      home_->program->walk<JitKernelOp>([](Operation) {
        throw Error("the program is already lowered; compile it before that stage");
      });
      Program copy(home_->context);
      Builder builder(copy.body());
      for (const Operation op : home_->program->body().ops()) builder.clone(op);
      compile_now(std::move(copy), options);
    });
  }

  Compiled(const std::filesystem::path& path, const std::map<std::string, std::int64_t>& dims,
           const CompileOptions& options)
      : home_(std::make_shared<Workspace>()) {
    home_->edit([&] {
      try {
        compile_now(load_model(home_->context, path, {.dims = dims}), options);
      } catch (const import::NeedsExamples&) {
        deferred_.emplace(path, LoadOptions{.dims = dims}, options);
        for (const ModelInput& input : deferred_->inputs()) {
          input_names.push_back(input.name);
          input_types_.push_back(input.type);
        }
        output_names = deferred_->output_names();
      }
    });
  }

  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() {
    const auto held = home_->lock();  // Its program goes back to a context that others may use.
    executable_.reset();
  }

  nb::list call(const nb::args& positional, const nb::kwargs& named) {
    const bool in_order = named.empty() && positional.size() == input_names.size();
    const nb::object given =
        in_order ? nb::borrow(positional) : array_helper("arrange")(input_names, positional, named);
    Exchange exchange;
    const std::vector<Exchanged> inputs = take_inputs(exchange, given);
    std::vector<Tensor> outputs;
    const bool on_gpu = run_on(inputs, outputs, exchange.stream());
    nb::list results;
    for (Tensor& output : outputs) results.append(exchange.give({std::move(output), on_gpu}));
    return results;
  }

  /// `buffers` must be dense.
  void run_into(const nb::list& given, const nb::list& buffers) {
    Exchange exchange;
    const std::vector<Exchanged> inputs = take_inputs(exchange, given);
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
    Exchange exchange;
    const Exchanged tensor = exchange.take(array, "array", ElementType::f32);
    if (tensor.on_gpu) throw Error("the array is already on the GPU");
    return exchange.give({view_of(gpu().upload(tensor.view)), true});
  }
  nb::object download(nb::handle array) const {
    Exchange exchange;
    const Exchanged tensor = exchange.take(array, "array", ElementType::f32);
    if (!tensor.on_gpu) throw Error("the array is not on the GPU");
    return exchange.give({gpu().download(on_device(tensor.view)), false});
  }

  Report report() const {
    const std::shared_ptr<const Executable> last = executable_;
    if (!last) throw Error("this model is compiled when it is first called");
    const nb::gil_scoped_release released;  // It waits for a run in progress.
    return last->report();
  }

  std::vector<std::string> input_names, output_names;

 private:
  void compile_now(Program program, const CompileOptions& options) {
    const auto entry = runtime::or_throw(home_->context, [&] { return entry_function(program); });
    input_names = graft::input_names(entry);
    output_names = graft::output_names(entry);
    for (const Type type : entry->signature().inputs)
      input_types_.push_back(type.cast<TensorType>().element);
    executable_ = std::make_shared<Executable>(compile(std::move(program), options));
    device_ = executable_->report().target;
  }

  std::vector<Exchanged> take_inputs(Exchange& exchange, nb::handle objects) const {
    std::vector<Exchanged> tensors;
    tensors.reserve(input_names.size());
    for (const nb::handle object : objects) {
      const std::size_t i = tensors.size();
      tensors.push_back(exchange.take(object, input_names.at(i), input_types_[i]));
    }
    return tensors;
  }

  const Executable& gpu() const {
    if (deferred_)
      throw Error("this model's structure depends on its inputs, so they must be on the host");
    if (device_ == Device::cuda || device_ == Device::cuda_sim) return *executable_;
    throw Error(detail::concat("a model compiled for '", device_, "' cannot use a GPU's memory"));
  }

  /// Gives whether the outputs are on the GPU, as they are if any input is.
  bool run_on(const std::vector<Exchanged>& inputs, std::vector<Tensor>& outputs,
              std::uintptr_t stream, bool on_gpu = false) {
    if (on_gpu || std::ranges::any_of(inputs, &Exchanged::on_gpu))
      return run_on_gpu(inputs, outputs, stream), true;
    std::vector<Tensor> views(inputs.size());
    std::ranges::transform(inputs, views.begin(), &Exchanged::view);
    if (deferred_) {
      std::shared_ptr<const Executable> chosen;
      {
        const nb::gil_scoped_release released;
        (chosen = deferred_->executable_for(views))->run(views, outputs);
      }
      executable_ = chosen;
    } else if (device_ == Device::interp) {
      home_->edit([&] { executable_->run(views, outputs); });  // It reports through the context.
    } else {
      const nb::gil_scoped_release released;
      executable_->run(views, outputs);
    }
    return false;
  }

  void run_on_gpu(const std::vector<Exchanged>& inputs, std::vector<Tensor>& outputs,
                  std::uintptr_t stream) const {
    const Executable& executable = gpu();
    const nb::gil_scoped_release released;
    std::vector<DeviceTensor> arguments(inputs.size()), results(outputs.size());
    std::ranges::transform(inputs, arguments.begin(), [&](const Exchanged& input) {
      return input.on_gpu ? on_device(input.view) : executable.upload(input.view);
    });
    std::ranges::transform(outputs, results.begin(), on_device);
    // 0 stands for the default stream, for which DLPack's producers order their work.
    constexpr std::uintptr_t legacy_stream = 1;
    if (stream == 0 && device_ == Device::cuda) stream = legacy_stream;
    executable.run_on_device(arguments, results, reinterpret_cast<void*>(stream));
    outputs.resize(results.size());
    std::ranges::transform(results, outputs.begin(), view_of);
  }

  std::shared_ptr<Workspace> home_;
  std::vector<ElementType> input_types_;
  /// Of a deferred model it is the last to run, and the GIL guards it.
  std::shared_ptr<const Executable> executable_;
  Device device_ = Device::automatic;
  /// A model whose structure depends on its inputs is compiled when it sees them.
  std::optional<Model> deferred_;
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
      .def_ro("run_ms", &Report::run_ms, "Without copies between host and device.");

  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(
          "__init__",
          [](CompileOptions* self, std::string_view target, int threads, std::string cache_dir,
             bool fusion, bool strict_math, std::uint64_t max_trips) {
            new (self) CompileOptions{
                .target = named(target, Device::interp, "target"),
                .pipeline = {.fusion = {.enabled = fusion}, .strict_math = strict_math},
                .threads = threads,
                .cache_dir = std::move(cache_dir),
                .max_trips = max_trips};
          },
          "target"_a, "threads"_a, "cache_dir"_a, "fusion"_a = true, "strict_math"_a = false,
          "max_trips"_a = 0);

  nb::class_<Compiled>(module, "Model",
                       "What `compile` gives. Any thread may call it; runs take turns.")
      .def_ro("input_names", &Compiled::input_names)
      .def_ro("output_names", &Compiled::output_names)
      .def_prop_ro("report", &Compiled::report)
      .def("__call__", &Compiled::call,
           nb::sig("def __call__(self, /, *inputs: object, **named: object) -> list[typing.Any]"),
           "Gives PyTorch tensors if any input is one, else NumPy arrays; on the GPU if any is.")
      .def("upload", &Compiled::upload, nb::sig("def upload(self, array: object, /) -> typing.Any"),
           "Copies an array to the model's GPU. The result has `__dlpack__`.")
      .def("download", &Compiled::download,
           nb::sig("def download(self, array: object, /) -> typing.Any"),
           "Copies a finished array from the model's GPU to the host.");

  module.def("compile_program", [](const ProgramHandle& program, const CompileOptions& options) {
    return std::make_unique<Compiled>(program, options);
  });
  module.def("compile_file",
             [](const std::filesystem::path& path, const std::map<std::string, std::int64_t>& dims,
                const CompileOptions& options) {
               return std::make_unique<Compiled>(path, dims, options);
             });
  module.def("run_into", [](Compiled& model, const nb::list& inputs, const nb::list& buffers) {
    model.run_into(inputs, buffers);
  });
}

}  // namespace graft::python
