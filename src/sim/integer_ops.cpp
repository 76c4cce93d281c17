// Integer arithmetic, logic, shifts and bit fields.
#include <algorithm>

#include "sim/lanewise.hpp"

namespace graft::sim {
namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// The operations that do not depend on signedness. The low bits of a result depend only on the low
/// bits of the sources, so 32-bit words serve for 16-bit integers and for predicates as well.
template <class T>
struct Modular {
  static T add(T a, T b) { return a + b; }
  static T sub(T a, T b) { return a - b; }
  static T mul(T a, T b) { return a * b; }
  static T mad(T a, T b, T c) { return a * b + c; }
  static T neg(T a) { return 0 - a; }
  static T bit_and(T a, T b) { return a & b; }
  static T bit_or(T a, T b) { return a | b; }
  static T bit_xor(T a, T b) { return a ^ b; }
  static T bit_not(T a) { return ~a; }

  static constexpr u32 width = sizeof(T) * 8;
  static T low_bits(u32 count) { return count >= width ? ~T{0} : (T{1} << count) - 1; }
  static T shl(T a, u32 count) { return count >= width ? 0 : a << count; }
  static u32 popc(T a) { return std::popcount(a); }
  static u32 clz(T a) { return std::countl_zero(a); }
  static T brev(T a) {
    T result = 0;
    for (u32 i = 0; i < width; ++i) result = result << 1 | (a >> i & 1);
    return result;
  }
  static T bfi(T field, T base, u32 position, u32 length) {
    const T mask = shl(low_bits(length & 255), position & 255);
    return (base & ~mask) | (shl(field, position & 255) & mask);
  }
};

/// The operations that depend on the exact width and signedness of `T`.
template <class T>
struct Ranged {
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr u32 width = sizeof(T) * 8;
  static constexpr bool is_signed = std::is_signed_v<T>;
  using Wide = std::conditional_t<
      width == 16, std::conditional_t<is_signed, std::int32_t, u32>,
      std::conditional_t<width == 32, std::conditional_t<is_signed, std::int64_t, u64>,
                         std::conditional_t<is_signed, Int128, Uint128>>>;

  static Wide mul_wide(T a, T b) { return static_cast<Wide>(a) * b; }
  static Wide mad_wide(T a, T b, Wide c) { return static_cast<u64>(mul_wide(a, b)) + c; }
  static T mul_hi(T a, T b) { return static_cast<T>(mul_wide(a, b) >> width); }
  static T mad_hi(T a, T b, T c) { return static_cast<u64>(mul_hi(a, b)) + c; }
  static T min(T a, T b) { return std::min(a, b); }
  static T max(T a, T b) { return std::max(a, b); }
  static T negated(T a) { return static_cast<T>(0 - static_cast<Unsigned>(a)); }
  static T abs(T a) { return a > 0 ? a : negated(a); }
  // Division by zero is unspecified. It gives all ones here, so that no kernel can rely on 0.
  static T div(T a, T b) {
    if (b == 0) return static_cast<T>(-1);
    return is_signed && b == static_cast<T>(-1) ? negated(a) : a / b;
  }
  static T rem(T a, T b) {
    if (b == 0) return static_cast<T>(-1);
    return is_signed && b == static_cast<T>(-1) ? 0 : a % b;
  }
  static T shr(T a, u32 count) {
    return !is_signed && count >= width ? 0 : a >> std::min(count, width - 1);
  }
  static T bfe(T a, u32 position, u32 length) {
    const u32 spare = width - std::min(length & 255, width);
    if (spare == width) return 0;
    return static_cast<T>(static_cast<Unsigned>(shr(a, position & 255)) << spare) >> spare;
  }
};

u32 permute_bytes(u32 a, u32 b, u32 selectors) {
  const u64 bytes = u64{b} << 32 | a;
  u32 result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    u32 byte = bytes >> (selectors & 7) * 8 & 255;
    if ((selectors & 8) != 0) byte = byte >= 128 ? 255 : 0;
    result |= byte << i * 8;
  }
  return result;
}

template <bool left, bool clamp>
u32 funnel_shift(u32 low, u32 high, u32 count) {
  const u64 both = u64{high} << 32 | low;
  count = clamp ? std::min(count, 32U) : count & 31;
  return static_cast<u32>(left ? both << count >> 32 : both >> count);
}

/// The flags of the extended-precision instructions, such as `add.cc` and `addc`. They are kept in
/// `Instruction::constant`, and the last operand is the carry.
enum Chain : std::uint8_t { reads_carry = 1, writes_carry = 2, subtracts = 4, high_half = 8 };

/// Computes d = (low or high half of a * b) +/- (c + carry). Additions and subtractions have b = 1.
template <class T>
void chained(const Instruction& instruction, Warp& warp, Mask active) {
  const auto has = [&](Chain flag) { return (instruction.constant & flag) != 0; };
  const auto& r = instruction.operands;
  u32* carry = warp.lanes<u32>(r[4]);
  for_each_lane(active, [&](int lane) {
    const Uint128 product = Uint128{warp.lanes<T>(r[1])[lane]} * warp.lanes<T>(r[2])[lane];
    const Uint128 left = static_cast<T>(has(high_half) ? product >> sizeof(T) * 8 : product);
    const Uint128 right = Uint128{warp.lanes<T>(r[3])[lane]} + (has(reads_carry) ? carry[lane] : 0);
    const Uint128 result = has(subtracts) ? left - right : left + right;
    warp.lanes<T>(r[0])[lane] = static_cast<T>(result);
    if (has(writes_carry)) carry[lane] = result >> sizeof(T) * 8 & 1;
  });
}

bool decode_chained(Decoding& d, Type type) {
  const std::string_view stem = d.opcode().substr(0, 3);
  if ((stem != "add" && stem != "sub" && stem != "mad") || type.width < 32) return false;
  const int flags =
      (d.opcode().substr(3) == "c" ? reads_carry : 0) | (d.take("cc") ? writes_carry : 0);
  if (flags == 0) return false;
  const bool high = stem == "mad" && !d.take("lo") && !type.is_signed() && d.take("hi");
  d.instruction.constant = flags | (stem == "sub" ? subtracts : 0) | (high ? high_half : 0);
  d.operands(type, stem == "mad" ? 2 : 1);
  if (stem != "mad") d.add(d.symbols().constant(1, type.width == 64));
  d.source(type);
  d.add(d.symbols().carry());
  d.instruction.run = type.width == 64 ? chained<u64> : chained<u32>;
  return true;
}

/// `dp4a` multiplies bytes by bytes, and `dp2a` halves by the low or the high two bytes.
enum Dot : std::uint8_t { signed_a = 1, signed_b = 2, halves = 4, high_bytes = 8 };

void dot_product(const Instruction& instruction, Warp& warp, Mask active) {
  const auto has = [&](Dot flag) { return (instruction.constant & flag) != 0; };
  const auto field = [](u32 word, u32 index, u32 bits, bool is_signed) -> u32 {
    return is_signed
               ? Ranged<std::int32_t>::bfe(static_cast<std::int32_t>(word), index * bits, bits)
               : Ranged<u32>::bfe(word, index * bits, bits);
  };
  const auto& r = instruction.operands;
  const u32 terms = has(halves) ? 2 : 4;
  for_each_lane(active, [&](int lane) {
    u32 sum = warp.lanes<u32>(r[3])[lane];
    for (u32 i = 0; i < terms; ++i) {
      sum += field(warp.lanes<u32>(r[1])[lane], i, 32 / terms, has(signed_a)) *
             field(warp.lanes<u32>(r[2])[lane], i + (has(high_bytes) ? 2 : 0), 8, has(signed_b));
    }
    warp.lanes<u32>(r[0])[lane] = sum;
  });
}

bool decode_dot_product(Decoding& d, Type type) {
  const bool two = d.opcode() == "dp2a";
  if ((!two && d.opcode() != "dp4a") || type.width != 32) return false;
  const std::optional<int> b_is_signed = d.take_one_of({"u32", "s32"});
  const std::optional<int> high = two ? d.take_one_of({"lo", "hi"}) : 0;
  if (!b_is_signed || !high) return false;
  d.instruction.constant = (type.is_signed() ? signed_a : 0) | *b_is_signed * signed_b |
                           (two ? halves : 0) | *high * high_bytes;
  d.operands(u32_type, 3);
  d.instruction.run = dot_product;
  return true;
}

/// An instruction's handler, and its operands, a letter each: `t` has the instruction's type, `w`
/// is twice as wide, and `u` is a u32.
struct IntegerForm {
  Handler run = nullptr;
  std::string_view operands{};
};

template <class T>
IntegerForm modular_form(Decoding& d, Type type) {
  using M = Modular<T>;
  const std::string_view op = d.opcode();
  if (op == "and") return {lanewise<M::bit_and>, "ttt"};
  if (op == "or") return {lanewise<M::bit_or>, "ttt"};
  if (op == "xor") return {lanewise<M::bit_xor>, "ttt"};
  if (op == "not") return {lanewise<M::bit_not>, "tt"};
  if (type.width < 16) return {};
  if (op == "add") return {lanewise<M::add>, "ttt"};
  if (op == "sub") return {lanewise<M::sub>, "ttt"};
  if (op == "neg") return {lanewise<M::neg>, "tt"};
  if (op == "mul" && d.take("lo")) return {lanewise<M::mul>, "ttt"};
  if (op == "mad" && d.take("lo")) return {lanewise<M::mad>, "tttt"};
  if (op == "shl") return {lanewise<M::shl>, "ttu"};
  if (type.width < 32) return {};
  if (op == "popc") return {lanewise<M::popc>, "ut"};
  if (op == "clz") return {lanewise<M::clz>, "ut"};
  if (op == "brev") return {lanewise<M::brev>, "tt"};
  if (op == "bfi") return {lanewise<M::bfi>, "tttuu"};
  if (type.width > 32) return {};
  if (op == "prmt") return {lanewise<permute_bytes>, "tttt"};
  if (op != "shf") return {};
  const std::optional<int> left = d.take_one_of({"r", "l"});
  const std::optional<int> clamp = d.take_one_of({"wrap", "clamp"});
  if (!left || !clamp) return {};
  constexpr std::array shifts{
      lanewise<funnel_shift<false, false>>, lanewise<funnel_shift<false, true>>,
      lanewise<funnel_shift<true, false>>, lanewise<funnel_shift<true, true>>};
  return {shifts[*left * 2 + *clamp], "tttt"};
}

template <class T>
IntegerForm ranged_form(Decoding& d) {
  using R = Ranged<T>;
  const std::string_view op = d.opcode();
  if constexpr (sizeof(T) < 8) {
    if (op == "mul" && d.take("wide")) return {lanewise<R::mul_wide>, "wtt"};
    if (op == "mad" && d.take("wide")) return {lanewise<R::mad_wide>, "wttw"};
  }
  if (op == "mul" && d.take("hi")) return {lanewise<R::mul_hi>, "ttt"};
  if (op == "mad" && d.take("hi")) return {lanewise<R::mad_hi>, "tttt"};
  if (op == "div") return {lanewise<R::div>, "ttt"};
  if (op == "rem") return {lanewise<R::rem>, "ttt"};
  if (op == "min") return {lanewise<R::min>, "ttt"};
  if (op == "max") return {lanewise<R::max>, "ttt"};
  if (op == "shr") return {lanewise<R::shr>, "ttu"};
  if (op == "bfe") return {lanewise<R::bfe>, "ttuu"};
  if constexpr (R::is_signed) {
    if (op == "abs") return {lanewise<R::abs>, "tt"};
  }
  return {};
}

}  // namespace

bool decode_integer(Decoding& d, Type type) {
  if (decode_chained(d, type) || decode_dot_product(d, type)) return true;
  IntegerForm form = type.width == 64 ? modular_form<u64>(d, type) : modular_form<u32>(d, type);
  if (form.run == nullptr) {
    form = with_integer_type(type, [&]<class T>(T) { return ranged_form<T>(d); });
  }
  const auto type_of = [&](char letter) {
    if (letter == 'w') return Type{type.kind, static_cast<std::uint8_t>(type.width * 2)};
    return letter == 'u' ? u32_type : type;
  };
  if (form.run == nullptr) return false;
  d.destination(type_of(form.operands[0]));
  for (const char letter : form.operands.substr(1)) d.source(type_of(letter));
  d.instruction.run = form.run;
  return true;
}

}  // namespace graft::sim
