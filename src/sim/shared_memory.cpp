// Detects races, reads of unwritten bytes and bank conflicts in shared memory.
#include "sim/shared_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace graft::sim {

SharedMemory::SharedMemory(const Kernel& kernel, std::uint64_t dynamic_bytes)
    : unit_(kernel.narrowest_shared_access) {
  for (const Kernel::SharedVariable& declared : kernel.shared) {
    const std::uint64_t bytes = declared.dynamic ? dynamic_bytes : declared.bytes;
    variables_.push_back({&declared, std::vector<std::byte>(bytes),
                          std::vector<History>(bytes / unit_),
                          std::vector<History>(bytes / unit_)});
  }
}

void SharedMemory::begin_block() { block_start_ = block_barrier_ = ++now_; }

int SharedMemory::racing_thread(const History& history, int thread) const {
  if (history.time < block_barrier_) return -1;
  const int warp = thread / warp_size;
  if (history.thread / warp_size != warp) return history.thread;
  if (history.spread == History::Spread::several_warps) return history.other;
  if (history.time < warp_barriers_[warp]) return -1;
  if (history.thread != thread) return history.thread;
  return history.spread == History::Spread::one_warp ? history.other : -1;
}

void SharedMemory::record(History& history, int thread) const {
  if (racing_thread(history, thread) < 0) {
    history = {.thread = static_cast<std::int16_t>(thread)};
  } else if (thread != history.thread && history.spread != History::Spread::several_warps) {
    history.other = static_cast<std::int16_t>(thread);
    history.spread = history.thread / warp_size == thread / warp_size
                         ? History::Spread::one_warp
                         : History::Spread::several_warps;
  }
  history.time = now_;
}

std::byte* SharedMemory::access(Address address, unsigned size, int thread, Access kind,
                                const std::byte* stored) {
  const int lane = thread % warp_size;
  const std::size_t index = address >> variable_bits;
  if (index >= variables_.size()) {
    throw Fault{Status::illegal_address,
                fmt::format("out of bounds: shared address {:#x} is in no variable", address),
                lane};
  }
  Storage& variable = variables_[index];
  const std::uint64_t offset = address - address_of(index);
  const auto fault = [&](Status status, std::string_view what, const std::string& more) {
    return Fault{status,
                 fmt::format("{}: {} bytes at offset {} of shared variable {}{}", what, size,
                             static_cast<std::int64_t>(offset), variable.declared->name, more),
                 lane};
  };
  if (offset > variable.data.size() || size > variable.data.size() - offset) {
    throw fault(Status::illegal_address, "out of bounds",
                fmt::format(", which has {} bytes", variable.data.size()));
  }
  // Atomics, and stores of the same value, give one result in any order, and so do not race.
  const bool agrees =
      kind == Access::atomic ||
      (stored != nullptr && std::equal(stored, stored + size, variable.data.data() + offset));
  const int shift = std::countr_zero(unit_);
  for (std::uint64_t at = offset >> shift; at < (offset + size) >> shift; ++at) {
    History& read = variable.reads[at];
    History& write = variable.writes[at];
    const bool is_written = write.time >= block_start_;
    if (!is_written && (kind == Access::load || kind == Access::atomic)) {
      throw fault(Status::launch_failed, "read of unwritten memory", "");
    }
    if (is_written && write.kind == Access::begin_copy && kind != Access::end_copy) {
      throw fault(Status::launch_failed, "shared-memory race",
                  fmt::format(", whose copy thread {} has not waited for", write.thread));
    }
    const int writer = agrees && write.kind == kind ? -1 : racing_thread(write, thread);
    const int reader = kind == Access::load ? -1 : racing_thread(read, thread);
    if (writer >= 0 || reader >= 0) {
      throw fault(Status::launch_failed, "shared-memory race",
                  fmt::format(", which thread {} {} with no barrier in between",
                              writer >= 0 ? writer : reader, writer >= 0 ? "wrote" : "read"));
    }
    record(kind == Access::load ? read : write, thread);
    if (kind != Access::load) write.kind = kind;
  }
  return variable.data.data() + offset;
}

int bank_conflicts(const Lanes<Address>& addresses, Mask active, unsigned size) {
  // A pass serves 128 bytes, so wider accesses go by half or quarter warps. Lanes that read one
  // word share it.
  constexpr int banks = 32;
  const int words = static_cast<int>(std::max(size / 4, 1U));
  const int group = warp_size / words;
  int conflicts = 0;
  for (int first = 0; first < warp_size; first += group) {
    std::array<Lanes<Address>, banks> served;
    std::array<int, banks> depths{};
    for (int lane = first; lane < first + group; ++lane) {
      if ((active >> lane & 1) == 0) continue;
      const Address word = addresses[lane] / 4;
      Lanes<Address>& bank = served[word % banks];
      int& depth = depths[word % banks];
      if (std::count(bank.begin(), bank.begin() + depth, word) == 0) bank[depth++] = word;
    }
    conflicts += std::max(std::ranges::max(depths), 1) - 1;
  }
  return conflicts;
}

}  // namespace graft::sim
