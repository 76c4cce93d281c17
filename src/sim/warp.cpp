// Reads and writes a warp's registers as integers of any width.
#include "sim/warp.hpp"

namespace graft::sim {
namespace {

void extend_lanes(Lanes<std::uint64_t>& values, Type type) {
  if (type.width == 64) return;
  const std::uint64_t low = (std::uint64_t{1} << type.width) - 1;
  const std::uint64_t sign = type.is_signed() ? low / 2 + 1 : 0;
  for (std::uint64_t& value : values) value = ((value & low) ^ sign) - sign;
}

}  // namespace

Lanes<std::uint64_t> Warp::read_bits(Register r, Type type) {
  Lanes<std::uint64_t> values;
  if (r.wide) {
    std::memcpy(values.data(), lanes<std::uint64_t>(r), sizeof values);
  } else {
    Lanes<std::uint32_t> narrow;
    std::memcpy(narrow.data(), lanes<std::uint32_t>(r), sizeof narrow);
    for (int lane = 0; lane < warp_size; ++lane) values[lane] = narrow[lane];
  }
  extend_lanes(values, type);
  return values;
}

void Warp::write_bits(Register r, Type type, Lanes<std::uint64_t> values, Mask active) {
  extend_lanes(values, type);
  if (r.wide) return write(r, values, active);
  Lanes<std::uint32_t> narrow;
  for (int lane = 0; lane < warp_size; ++lane) narrow[lane] = values[lane];
  write(r, narrow, active);
}

Mask Warp::holds(Register predicate) {
  static constexpr Lanes<Mask> bits = [] {
    Lanes<Mask> result{};
    for (int lane = 0; lane < warp_size; ++lane) result[lane] = Mask{1} << lane;
    return result;
  }();
  const std::uint32_t* values = lanes<bool>(predicate);
  Mask mask = 0;
  for (int lane = 0; lane < warp_size; ++lane) mask |= values[lane] & bits[lane];
  return mask;
}

}  // namespace graft::sim
