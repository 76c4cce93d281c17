// The loader for programs in Graft's own text format.
#include <graft/exec/ops.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/tensor/passes/substitute_sizes.hpp>
#include <graft/tensor/signature.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/source.hpp>

#include "import/loader.hpp"
#include "import/mapped_file.hpp"
#include "import/refuse.hpp"

namespace graft::import {
namespace {

ModelSignature signature_of(Op<func::Func> function) {
  ModelSignature signature{{}, output_names(function)};
  for (const std::string& name : input_names(function)) {
    const auto& type = function->signature().inputs[signature.inputs.size()].cast<TensorType>();
    signature.inputs.push_back({name, type.element, type.dims.to_vector()});
  }
  return signature;
}

class TextLoader : public Loader {
 public:
  TextLoader(const std::filesystem::path& path, const LoadOptions& options)
      : name_(path), file_(refuse_if_module(read_whole_file(path))), options_(options) {
    if (options.symbolic)
      refuse("the sizes of a program in text are as it writes them, and cannot be made symbolic");
  }

  ModelSignature signature(Context& context) const override {
    return signature_of(entry_function(parse(context)));
  }
  Program load(Context& context, std::span<const Tensor> /*examples*/,
               Specialisation& /*taken*/) const override {
    return parse(context);
  }
  std::unique_ptr<Loader> overriding(const std::vector<std::string>& names) const override {
    if (!names.empty()) refuse("it has no optional input {}", in_quotes(names[0]));
    return std::make_unique<TextLoader>(*this);
  }

 private:
  Program parse(Context& context) const {
    context.load<TensorDialects, JitDialect, kernel::Dialect, exec::Dialect>();
    DiagnosticCapture errors(context);
    FailureOr<Program> program = parse_program(context, file_.bytes, {.name = name_});
    const auto function = program ? entry_function(*program) : Op<func::Func>();
    if (function) check_fixed_dims(signature_of(function).inputs, options_);
    const bool fixes_sizes = function && !options_.dims.empty();
    if (fixes_sizes && exec::target_of(*program)) throw SizesAreFinal();
    if (!function || (fixes_sizes && failed(fix_sizes(function, options_.dims)))) {
      std::string message = with_source(errors.diagnostics().at(0), name_, file_.bytes);
      throw Error(message.erase(message.find_last_not_of('\n') + 1));
    }
    return std::move(*program);
  }

  std::string name_;
  MappedFile file_;
  const LoadOptions& options_;
};

}  // namespace

std::unique_ptr<Loader> open_text(const std::filesystem::path& path, const LoadOptions& options) {
  return std::make_unique<TextLoader>(path, options);
}

}  // namespace graft::import
