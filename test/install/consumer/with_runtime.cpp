#include <cstdio>
#include <graft/runtime/executable.hpp>
#include <graft/tensor/ops.hpp>

using namespace graft;

int main() {
  Context context;
  Program program(context);
  Builder top(program.body());
  const Type pair = context.type(TensorType{ElementType::f32, {2}});
  const Block body = func::create(top, "main", {pair}, {pair})->body.front();
  ops::Builder b{Builder(body)};
  b.ir().create(func::Return{{b(body.argument(0)) * 2}});

  const float input[]{1, 3};
  const Tensor output = compile(std::move(program), {.target = Device::host})
                            .run({{Tensor::view(ElementType::f32, {2}, input)}})[0];
  std::printf("%g %g\n", output.elements<float>()[0], output.elements<float>()[1]);
}
