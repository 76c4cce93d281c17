#include "gpu/space_check.hpp"

#include <doctest/doctest.h>

#include <cstring>
#include <graft/loop/optimize.hpp>
#include <graft/loop/parse.hpp>
#include <random>

#include "codegen/kernel_images.hpp"
#include "runtime/cuda/stream.hpp"
#include "sim/rig.hpp"
#include "system/file.hpp"

namespace graft::test {
namespace {

using loop::Expr;
using loop::Kind;
using Elements = std::vector<ElementBits>;

/// The meaning of a Space, point by point, with reductions of floats in f64. It shares no code
/// with the loop passes.
class SpaceMeaning {
 public:
  SpaceMeaning(const loop::Func& func, const std::vector<std::int64_t>& sizes)
      : space_(*func.body.at(0).as<loop::Space>()) {
    for (std::size_t i = 0; i < func.sizes.size(); ++i) variables_[func.sizes[i].bits()] = sizes[i];
  }

  std::int64_t index(Expr e) { return static_cast<std::int64_t>(value(e)); }
  Elements& buffer(Expr variable) { return buffers_[variable.bits()]; }

  void run() {
    for_points(space_.parallel, 0, [&] {
      totals_.clear();
      for (const loop::Store& s : space_.stores) {
        const auto store = [&] { buffer(s.buffer).at(index(s.index)) = value(s.value); };
        const bool each = loop::detail::uses_any(s.index, space_.reduced);
        for_points(space_.reduced, each ? 0 : space_.reduced.size(), store);
      }
    });
  }

 private:
  void for_points(const loop::Exprs& axes, std::size_t first, const std::function<void()>& visit) {
    if (first == axes.size()) return visit();
    ElementBits& variable = variables_[axes[first].bits()];
    const ElementBits before = variable;
    const ElementBits extent = value(axes[first].extent());
    for (variable = 0; variable < extent; ++variable) for_points(axes, first + 1, visit);
    variable = before;
  }

  ElementBits total(Expr e) {
    for (const auto& [known, bits] : totals_) {
      if (known == e) return bits;
    }
    const ElementType type = e.type().element;
    const ElementType wide = is_float(type) ? ElementType::f64 : type;
    ElementBits sum = detail::identity_of(e.reduce_kind(), wide);
    for_points(space_.reduced, 0, [&] {
      sum = evaluate(combiner_of(e.reduce_kind()), wide,
                     std::array{sum, evaluate_cast(type, wide, value(e[0]))});
    });
    return totals_.emplace_back(e, evaluate_cast(wide, type, sum)).second;
  }

  ElementBits value(Expr e) {
    const loop::detail::Node& node = *e.operator->();
    const Expr* x = node.operands.data();
    switch (node.kind) {
      case Kind::constant: return node.bits;
      case Kind::variable: return variables_[node.bits];
      case Kind::reduce: return total(e);
      case Kind::load: return value(x[2]) != 0 ? buffer(x[0]).at(index(x[1])) : 0;
      case Kind::sum: return loop::detail::evaluate_index(e, [&](Expr v) { return index(v); });
      default: break;
    }
    if (e.op() == ScalarOp::cast) {
      return evaluate_cast(x[0].type().element, node.type.element, value(x[0]));
    }
    std::array<ElementBits, 3> operands{};
    const std::size_t count = node.operands.size();
    for (std::size_t i = 0; i < count; ++i) operands[i] = value(x[i]);
    return evaluate(e.op(), x[count - 1].type().element, {operands.data(), count});
  }

  const loop::Space& space_;
  std::array<ElementBits, 128> variables_{};
  std::array<Elements, 128> buffers_;
  std::vector<std::pair<Expr, ElementBits>> totals_;
};

std::string text_of(const SpaceCase& c) {
  std::string sizes;
  std::string text = c.text;
  for (std::size_t i = 0; i < c.shape.size(); ++i) {
    const std::string name = "n" + std::to_string(i);
    if (c.symbolic) sizes += "size " + name + " ";
    for (std::size_t at = 0; (at = text.find("@" + std::to_string(i))) != std::string::npos;) {
      text.replace(at, 2, c.symbolic ? name : std::to_string(c.shape[i]));
    }
  }
  return "kernel k { " + sizes + text + " }";
}

bool is_close(ElementType type, ElementBits got, ElementBits expected, std::uint64_t ulps) {
  if (!is_float(type)) return got == expected;
  const bool got_nan = std::isnan(to_double(type, got));
  if (std::isnan(to_double(type, expected))) return got_nan;
  return !got_nan && std::max(got, expected) - std::min(got, expected) <= ulps;
}

ElementBits random_element(ElementType type, bool extreme, std::mt19937_64& random) {
  if (type == ElementType::boolean) return random() % 2;
  const double small = static_cast<int>(random() % 33) - 16;
  if (!extreme) return from_double(type, is_float(type) ? small / 4 : small);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array edges{0.0,
                             -0.0,
                             1.0,
                             -1.0,
                             0.5,
                             2.5,
                             0x1p31,
                             0x1p63,
                             -0x1p63,
                             65520.0,
                             infinity,
                             -infinity,
                             std::numeric_limits<double>::quiet_NaN()};
  // Just past a tie of bf16 or f16, where rounding twice goes wrong.
  const std::int64_t past_tie = (std::int64_t{random() % 2 == 0 ? 257 : 2049} << 30) + 1;
  switch (random() % 5) {
    case 0: return from_double(type, edges[random() % edges.size()]);
    case 1: return from_double(type, small);
    case 2:
      return from_double(type, std::ldexp(static_cast<std::int32_t>(random()),
                                          -27 - static_cast<int>(random() % 8)));
    case 3:
      return is_float(type) ? from_double(type, std::ldexp(past_tie, -40))
                            : from_integer(type, past_tie);
    default: return random() >> (64 - 8 * size_of(type));
  }
}

SpaceResult check_space(const LoadedKernels& kernels, std::size_t kernel, const SpaceCase& c) {
  runtime::Stream& stream = *kernels.stream;
  const loop::Func& scheduled = kernels.funcs[kernel];
  INFO(text_of(c), " at ", doctest::toString(c.shape.front()), " ... ",
       doctest::toString(c.shape.back()));
  const loop::Func plain = parse_kernel(text_of(c));
  SpaceMeaning meaning(plain, c.shape);
  std::mt19937_64 random(kernel + 1);
  std::vector<std::shared_ptr<void>> memory;
  std::vector<runtime::KernelBuffer> buffers;
  for (std::size_t i = 0; i < scheduled.buffers.size(); ++i) {
    const Expr buffer = scheduled.buffers[i];
    const ElementType type = buffer.type().element;
    const std::size_t count = loop::detail::evaluate_index(buffer.extent(), [&](Expr size) {
      return c.shape[std::ranges::find(scheduled.sizes, size) - scheduled.sizes.begin()];
    });
    const std::size_t bytes = count * size_of(type);
    buffers.push_back({memory.emplace_back(stream.allocate(bytes)).get(), bytes, buffer.name()});
    if (buffer.role() == loop::Role::temporary) continue;
    Elements& elements = meaning.buffer(plain.buffers[i]) = Elements(count);
    if (buffer.role() != loop::Role::input) continue;
    std::string packed(bytes, '\0');
    for (std::size_t j = 0; j < count; ++j) {
      elements[j] = random_element(type, c.extreme, random);
      std::memcpy(&packed[j * size_of(type)], &elements[j], size_of(type));
    }
    stream.upload(buffers.back().data, packed.data(), bytes);
  }
  meaning.run();

  SpaceResult result{0, {}, kernels.sources[kernel]};
  std::shared_ptr<void> recording;
  stream.submit(recording, false,
                [&] { result.launches = kernels.launch(kernel, buffers, c.shape); });
  stream.add_to(result.report, *kernels.loaded);
  for (std::size_t i = 0; i < plain.buffers.size(); ++i) {
    if (plain.buffers[i].role() != loop::Role::output) continue;
    const ElementType type = plain.buffers[i].type().element;
    std::string packed(buffers[i].bytes, '\0');
    stream.download(packed.data(), buffers[i].data, packed.size());
    const Elements& expected = meaning.buffer(plain.buffers[i]);
    std::size_t j = 0;
    ElementBits got = 0;
    for (; j < expected.size(); ++j) {
      std::memcpy(&got, &packed[j * size_of(type)], size_of(type));
      if (!is_close(type, got, expected[j], c.ulps)) break;
    }
    CHECK_MESSAGE(j == expected.size(), plain.buffers[i].name(), "[", j, "] is ",
                  to_double(type, got), ", not ", to_double(type, expected[j]));
  }

  return result;
}

}  // namespace

Device gpu_under_test() {
  return runtime::environment("GRAFT_TEST_DEVICE") == "cuda" ? Device::cuda : Device::cuda_sim;
}

cuda::DriverApi driver_under_test() {
  return gpu_under_test() == Device::cuda ? cuda::open_driver() : cuda::open_simulator();
}

loop::Func parse_kernel(const std::string& text) {
  loop::ParseError error;
  auto funcs = loop::parse_funcs(text, error);
  REQUIRE_MESSAGE(funcs.has_value(), error.message, " at ", text.substr(error.offset, 40));
  return std::move(funcs->front());
}

bool can_compile_cuda() { return find_nvrtc().has_value(); }

LoadedKernels::LoadedKernels(std::vector<loop::Func> unscheduled)
    : funcs(std::move(unscheduled)), stream(cuda::open_stream(driver_under_test())) {
  const Target target{.kind = Target::Kind::cuda,
                      .architectures = {stream->architecture()},
                      .multiprocessors = stream->multiprocessors()};
  const CodeGenerator& generator = *target.kind.generator;
  std::vector<std::vector<KernelSource>> parts;
  for (loop::Func& func : funcs) {
    REQUIRE(succeeded(loop::optimize(func, target)));
    REQUIRE(loop::find_fault(func).value_or("") == "");
    sources.emplace_back();
    for (const KernelSource& part : parts.emplace_back(generator.emit(func)))
      sources.back() += part.text;
  }
  int compilations = 0;
  code = codegen::find_or_build(codegen::DiskCache(), generator.toolchains(target).at(0),
                                generator.prelude, parts, codegen::Sharing::allowed, compilations);
  loaded = stream->load({&code, 1}, {});
}

int LoadedKernels::launch(std::size_t kernel, std::span<const runtime::KernelBuffer> buffers,
                          std::span<const std::int64_t> sizes,
                          runtime::CheckFailure* failure) const {
  const loop::Func& func = funcs[kernel];
  const auto value_of = [&](Expr e) {
    return loop::detail::evaluate_index(e, [&](Expr size) {
      return sizes[std::ranges::find(func.sizes, size) - func.sizes.begin()];
    });
  };
  std::vector<std::int64_t> tasks(func.body.size()), local_bytes(func.locals.size());
  std::ranges::transform(func.body, tasks.begin(), [&](const loop::Stmt& stmt) {
    return value_of(stmt.as<loop::For>()->extent);
  });
  std::ranges::transform(func.locals, local_bytes.begin(), [&](Expr local) {
    return value_of(local.extent()) * static_cast<std::int64_t>(size_of(local.type().element));
  });
  return stream->run(*loaded,
                     runtime::KernelCall{kernel, buffers, sizes, tasks, local_bytes, failure});
}

std::vector<SpaceResult> check_spaces(const std::vector<SpaceCase>& cases) {
  std::vector<loop::Func> funcs;
  funcs.reserve(cases.size());
  for (const SpaceCase& c : cases) funcs.push_back(parse_kernel(text_of(c)));
  const LoadedKernels kernels(std::move(funcs));
  std::vector<SpaceResult> results;
  results.reserve(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    results.push_back(check_space(kernels, i, cases[i]));
  }
  return results;
}

}  // namespace graft::test
