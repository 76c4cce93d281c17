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

  /// Checks and records an access, and returns a pointer to its bytes. For a store, `stored` points
  /// to the bytes about to be written. Throws `Fault`.
  std::byte* access(Address address, unsigned size, int thread, Access kind,
                    const std::byte* stored = nullptr);

 private:
  using Time = std::uint64_t;
  /// A summary of the reads, or the writes, of one unit of memory that a later access could race
  /// with.
  struct History {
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
    std::vector<History> reads, writes;
  };

  /// Returns a thread of `history` that no barrier separates from `thread`, or -1 if there is none.
  int racing_thread(const History& history, int thread) const;
  void record(History& history, int thread) const;

  unsigned unit_;  // The bytes that one `History` covers.
  std::vector<Storage> variables_;
  Time now_ = 0, block_start_ = 0, block_barrier_ = 0;
  Lanes<Time> warp_barriers_{};
};

/// Returns the bank conflicts of a warp's access: the passes over the 32 banks that it takes beyond
/// the minimum for its size.
int bank_conflicts(const Lanes<Address>& addresses, Mask active, unsigned size);

}  // namespace graft::sim
