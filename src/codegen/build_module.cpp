// Builds a module: writes its plan, then emits and compiles its kernels.
#include "codegen/build_module.hpp"

#include <graft/exec/check_plan.hpp>
#include <graft/tensor/signature.hpp>

#include "codegen/or_throw.hpp"
#include "codegen/plan_writer.hpp"
#include "system/cores.hpp"

namespace graft::codegen {
using detail::concat;
using runtime::or_throw;

const CodeGenerator& generator_of(const Target& target) {
  if (target.kind.generator != nullptr) return *target.kind.generator;
  throw Error(concat("the target '", target.kind.name, "' has no code generator"));
}

BuiltModule build_module(const Program& program, const Target& target, const std::string& cache_dir,
                         int threads, Sharing sharing) {
  const CodeGenerator& generator = generator_of(target);
  const auto entry = or_throw(program.context(), [&] { return entry_function(program); });
  (void)or_throw(program.context(), [&] { return detail::check_plan(entry); });

  const auto data = std::make_shared<runtime::ModuleData>();
  data->format = generator.loader.driver().format;
  data->processor = {target.features,
                     std::min(target.vector_bytes >= 64   ? 64
                              : target.vector_bytes >= 32 ? 32
                                                          : 16,
                              target.widest_vector_bytes()),
                     target.cache_bytes};
  const std::vector<const loop::Func*> kernels =
      write_plan(*data, entry, target, threads > 0 ? threads : runtime::default_thread_count());
  std::vector<std::vector<KernelSource>> sources;
  sources.reserve(kernels.size());
  for (const loop::Func* func : kernels) sources.push_back(generator.emit(*func));

  const auto compile = [sources = std::move(sources), toolchains = generator.toolchains(target),
                        prelude = std::string(generator.prelude),
                        cache_dir](Sharing wanted, int& compilations) {
    const DiskCache cache(cache_dir);
    std::vector<runtime::Code> code(toolchains.size());
    std::ranges::transform(toolchains, code.begin(), [&](const Toolchain& toolchain) {
      return find_or_build(cache, toolchain, prelude, sources, wanted, compilations);
    });
    return code;
  };
  int compilations = 0;
  data->code = compile(sharing, compilations);
  if (sharing == Sharing::allowed) {
    data->unshared_code = [compile] {
      int unused = 0;
      return compile(Sharing::none, unused);
    };
  }
  return {Module(data), compilations};
}

}  // namespace graft::codegen
