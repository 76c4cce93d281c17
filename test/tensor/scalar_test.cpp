#include <doctest/doctest.h>

#include <graft/tensor/scalar_eval.hpp>
#include <graft/tensor/tensor.hpp>
#include <initializer_list>
#include <vector>

namespace {
using namespace graft;
using enum ElementType;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double apply_to_numbers(ScalarOp op, ElementType type, std::initializer_list<double> values) {
  std::vector<ElementBits> bits;
  for (const double value : values) bits.push_back(from_double(type, value));
  return to_double(type, evaluate(op, type, bits));
}
}  // namespace

TEST_CASE("every half survives widening, and each midpoint rounds to the even neighbour") {
  for (const ElementType type : {f16, bf16}) {
    const ElementBits top = from_double(type, infinity);
    int wrong = 0;
    for (ElementBits bits = 0; bits + 1 < top; ++bits) {
      const double value = to_double(type, bits);
      const double middle = (value + to_double(type, bits + 1)) / 2;
      wrong += from_double(type, value) != bits || from_double(type, -value) != (bits | 0x8000) ||
               from_double(type, middle) != bits + bits % 2 ||
               from_double(type, std::nextafter(middle, 0)) != bits ||
               from_double(type, std::nextafter(middle, infinity)) != bits + 1;
    }
    CHECK(wrong == 0);
    CHECK(std::isnan(to_double(type, from_double(type, not_a_number))));
  }
  CHECK(from_f16(0x3c00) == 1);
  CHECK(from_f16(1) == 0x1p-24F);
  CHECK(to_f16(65519.9) == 0x7bff);
  CHECK(to_f16(65520) == 0x7c00);
  CHECK(to_f16(1e300) == 0x7c00);
}

TEST_CASE("casts saturate, wrap and round once") {
  CHECK(to_integer(i8, from_double(i8, -1e9)) == -128);
  CHECK(to_integer(i8, from_double(i8, -2.9)) == -2);
  CHECK(from_double(u8, -3) == 0);
  CHECK(from_double(u64, 1e30) == ~ElementBits{0});
  CHECK(to_integer(i64, from_double(i64, 0x1p63)) == std::numeric_limits<std::int64_t>::max());
  CHECK(from_double(i32, not_a_number) == 0);
  CHECK(from_double(boolean, not_a_number) == 1);
  CHECK(evaluate_cast(i32, boolean, 256) == 1);
  CHECK(evaluate_cast(i8, u16, 0xff) == 0xffff);
  // Just above a midpoint of f32, by less than a double can tell.
  CHECK(to_double(f32, from_integer(f32, (1LL << 60) + (1LL << 36) + 1)) == 0x1p60 + 0x1p37);
}

TEST_CASE("the edges of arithmetic") {
  CHECK(apply_to_numbers(ScalarOp::div, i32, {-13, 5}) == -2);
  CHECK(apply_to_numbers(ScalarOp::div, i32, {7, 0}) == 0);
  CHECK(apply_to_numbers(ScalarOp::div, i64, {-0x1p63, -1}) == -0x1p63);
  CHECK(apply_to_numbers(ScalarOp::rem, i8, {-13, 5}) == -3);
  CHECK(apply_to_numbers(ScalarOp::add, u8, {250, 10}) == 4);
  CHECK(apply_to_numbers(ScalarOp::pow, i32, {-1, -3}) == -1);
  CHECK(apply_to_numbers(ScalarOp::pow, i32, {2, -1}) == 0);
  CHECK(apply_to_numbers(ScalarOp::shr, i8, {-8, 9}) == -1);
  CHECK(apply_to_numbers(ScalarOp::shl, i8, {1, -1}) == 0);
  CHECK(apply_to_numbers(ScalarOp::bit_not, boolean, {1}) == 0);
  CHECK(apply_to_numbers(ScalarOp::round, f32, {2.5}) == 2);
  CHECK(std::isnan(apply_to_numbers(ScalarOp::max, f32, {1, not_a_number})));
  CHECK(std::signbit(apply_to_numbers(ScalarOp::min, f16, {0.0, -0.0})));
  CHECK_FALSE(std::signbit(apply_to_numbers(ScalarOp::max, f16, {0.0, -0.0})));
}

TEST_CASE("tensors are aligned, and copies share their elements") {
  Tensor tensor(i16, {2, 3});
  CHECK(tensor.is_aligned(64));
  for (int i = 0; i < 6; ++i) tensor.set_bits(i, i);
  const Tensor shared = tensor.reshaped({6});
  const Tensor separate = tensor.clone();
  tensor.set_bits(4, 99);
  CHECK(shared.bits(4) == 99);
  CHECK(separate.bits(4) == 4);
  CHECK(separate.describe() == "i16[2,3]");
  CHECK_THROWS_AS(Tensor(f32, {1LL << 40, 1LL << 40}), std::bad_alloc);
}
