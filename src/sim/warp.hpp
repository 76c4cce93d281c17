// The state that an instruction runs on: that of its warp and of its thread block.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>

#include "cuda/inspector.hpp"
#include "sim/global_memory.hpp"
#include "sim/kernel.hpp"
#include "sim/shared_memory.hpp"

namespace graft::sim {

struct Block {
  GlobalMemory& global;
  SharedMemory shared;
  std::span<std::byte> parameters;
  cuda::Counters& counters;
  Mark mark = Mark::written;  ///< The mark of the global bytes that this block writes.
};

/// The type that holds a lane's `T` in the register file.
template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), std::uint32_t, T>;

/// A `cp.async` that its thread has not yet waited for.
struct AsyncCopy {
  Address address;
  unsigned bytes;
  int lane;
  std::uint64_t group;
};

struct Warp {
  Block& block;
  int first_thread = 0;
  std::vector<std::uint32_t> registers{};
  std::vector<std::byte> local{};  ///< The local memory of each lane in turn.
  std::vector<AsyncCopy> copies{};
  Lanes<std::uint64_t> copy_groups{};  ///< How many groups of copies each lane has committed.

  template <class T>
  Stored<T>* lanes(Register r) {
    return reinterpret_cast<Stored<T>*>(registers.data() + r.word);
  }

  template <class T>
  void write(Register r, const Lanes<T>& values, Mask active) {
    static_assert(sizeof(T) >= 4);
    T* to = lanes<T>(r);
    if (active == all_lanes) {
      std::memcpy(to, values.data(), sizeof values);
    } else {
      for_each_lane(active, [&](int lane) { to[lane] = values[lane]; });
    }
  }

  /// Reads the low `type.width` bits of a register, sign- or zero-extended as `type` says.
  Lanes<std::uint64_t> read_bits(Register r, Type type);
  /// Writes the low `type.width` bits, extended to the register's width as `type` says.
  void write_bits(Register r, Type type, Lanes<std::uint64_t> values, Mask active);
  /// Returns the lanes in which a predicate is true.
  Mask holds(Register predicate);
};

}  // namespace graft::sim
