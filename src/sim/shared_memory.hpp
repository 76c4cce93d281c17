// A block's shared memory, which remembers who last read and wrote each byte.
//
// Two threads race if they touch one byte, at least one of them writes it, and no barrier lies
// between them. That is found whatever order the warps happened to run in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sim/kernel.hpp"

namespace graft::sim {

enum class Access : std::uint8_t { load, store, atomic, begin_copy, end_copy };

class SharedMemory {
 public:
  /// Each variable has an address range of its own, so an overrun reaches no other.
  static constexpr int variable_bits = 20;
  static constexpr Address address_of(std::size_t variable) {
    return (Address{variable} << variable_bits) + (Address{1} << (variable_bits - 1));
  }

  SharedMemory(const Kernel& kernel, std::uint64_t dynamic_bytes);

  /// Forgets all contents.
  void begin_block();
  void block_barrier() { block_barrier_ = ++now_; }
  void warp_barrier(int warp) { warp_barriers_[warp] = ++now_; }

  /// Checks and records an access, and returns its bytes. A store gives what it is about to write
  /// in `stored`. Throws `Fault`.
  std::byte* access(Address address, unsigned size, int thread, Access kind,
                    const std::byte* stored = nullptr);

 private:
  using Time = std::uint64_t;
  /// The reads, or the writes, of one unit that a later access could race with.
  struct Touch {
    enum class Spread : std::uint8_t { one_thread, one_warp, several_warps };
    Time time = 0;
    std::int16_t thread = 0;
    std::int16_t other = 0;  ///< Another of the threads, if there are several.
    Spread spread = Spread::one_thread;
    Access kind = Access::load;
  };
  struct Storage {
    const Kernel::SharedVariable* declared;
    std::vector<std::byte> data;
    std::vector<Touch> reads, writes;
  };

  /// A thread of `touch` that no barrier separates from `thread`, or -1.
  int rival(const Touch& touch, int thread) const;
  void record(Touch& touch, int thread) const;

  unsigned unit_;  // the bytes that one Touch stands for
  std::vector<Storage> variables_;
  Time now_ = 0, block_start_ = 0, block_barrier_ = 0;
  Lanes<Time> warp_barriers_{};
};

/// How many more passes over the 32 banks a warp's access takes than the least that its size needs.
int bank_conflicts(const Lanes<Address>& addresses, Mask active, unsigned size);

}  // namespace graft::sim
