// Checks and counts one access of a warp to memory.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "sim/decoding.hpp"
#include "sim/warp.hpp"

namespace graft::sim {

inline constexpr unsigned widest_access = 16;
inline constexpr Address sector_bytes = 32;
using Payload = std::array<std::byte, widest_access>;

/// One warp-level access of `size` bytes per lane.
template <unsigned size>
class WarpAccess {
 public:
  /// Accesses the address in the instruction's first operand.
  WarpAccess(const Instruction& instruction, Warp& warp, Access kind)
      : WarpAccess(instruction.space, instruction.operands[0], instruction.constant, warp, kind) {}
  WarpAccess(Space space, Register base, std::uint64_t offset, Warp& warp, Access kind)
      : space_(space), base_(base), offset_(offset), warp_(warp), kind_(kind) {}

  /// Returns a lane's address. It is valid only after `locate`.
  Address address(int lane) const { return addresses_[lane]; }

  /// Checks each active lane's access, and returns host pointers to the bytes. For a store,
  /// `stored` holds the bytes about to be written.
  Lanes<std::byte*> locate(Mask active, const Lanes<Payload>* stored = nullptr) {
    addresses_ = std::bit_cast<Lanes<Address>>(warp_.read_bits(base_, u64_type));
    Lanes<std::byte*> places;
    Mask shared_lanes = 0;
    for_each_lane(active, [&](int lane) {
      Address& address = addresses_[lane] += offset_;
      if (address % size != 0) misaligned(lane);
      const std::byte* payload = stored != nullptr ? (*stored)[lane].data() : nullptr;
      switch (space_ == Space::generic ? resolve(address) : space_) {
        case Space::global: places[lane] = global(lane, payload); break;
        case Space::shared:
          address = static_cast<std::uint32_t>(address);
          places[lane] =
              warp_.block.shared.access(address, size, warp_.first_thread + lane, kind_, payload);
          // Store at once, so that the next lane can tell whether it stores the same value.
          if (payload != nullptr) std::memcpy(places[lane], payload, size);
          shared_lanes |= Mask{1} << lane;
          break;
        case Space::local: {
          const std::size_t each = warp_.local.size() / warp_size;
          places[lane] = within(std::span(warp_.local).subspan(lane * each, each), lane, "local");
          break;
        }
        default: places[lane] = within(warp_.block.parameters, lane, "parameter");
      }
    });
    if (shared_lanes != 0) {
      warp_.block.counters.bank_conflicts += bank_conflicts(addresses_, shared_lanes, size);
    }
    return places;
  }

 private:
  /// Returns the space of a generic address, and makes the address relative to that space.
  static Space resolve(Address& address) {
    const Address base = address >> GlobalMemory::window_bits << GlobalMemory::window_bits;
    if (base != GlobalMemory::shared_base && base != GlobalMemory::local_base) return Space::global;
    address -= base;
    return base == GlobalMemory::shared_base ? Space::shared : Space::local;
  }

  [[noreturn, gnu::cold]] void misaligned(int lane) const {
    throw Fault{Status::misaligned_address,
                fmt::format("misaligned: {} bytes at an address that is {} past a multiple of {}",
                            size, addresses_[lane] % size, size),
                lane};
  }

  std::byte* within(std::span<std::byte> memory, int lane, const char* space) const {
    const Address offset = addresses_[lane];
    if (offset <= memory.size() && size <= memory.size() - offset) return &memory[offset];
    throw Fault{Status::illegal_address,
                fmt::format("out of bounds: {} bytes at offset {} of {} bytes of {} memory", size,
                            static_cast<std::int64_t>(offset), memory.size(), space),
                lane};
  }

  std::byte* global(int lane, const std::byte* stored) {
    const Address address = addresses_[lane];
    if (window_ == nullptr || (address ^ window_->address) >> GlobalMemory::window_bits != 0) {
      window_ = &warp_.block.global.window_at(address, lane);
    }
    const std::uint64_t offset = window_->offset_of(address, size, lane);
    count(address / sector_bytes);

    Mark* marks = window_->marks + offset;
    std::array<Mark, size> usual;
    usual.fill(kind_ == Access::store ? Mark::unwritten : Mark::written);
    if (std::memcmp(marks, usual.data(), size) != 0 ||
        (kind_ != Access::load && window_->read_only)) {
      check_marks(offset, lane, stored);
    }
    if (kind_ == Access::store) {
      set_marks(marks, size, warp_.block.mark);
      window_->stored_to = true;
    }
    return window_->data + offset;
  }

  /// Counts a sector, unless another lane of this access has already touched it.
  void count(Address sector) {
    // Addresses mostly ascend with the lane, so the search is rarely needed.
    if (sector > highest_sector_) {
      highest_sector_ = sector;
    } else if (sector == highest_sector_ ||
               std::count(sectors_.begin(), sectors_.begin() + sector_count_, sector) > 0) {
      return;
    }
    sectors_[sector_count_++] = sector;
    ++window_->sectors;
    ++warp_.block.counters.sectors;
  }

  /// The slow path of `global`. Throws for a write to an input, a read of unwritten memory, or a
  /// race between blocks.
  [[gnu::noinline]] void check_marks(std::uint64_t offset, int lane,
                                     const std::byte* stored) const {
    const auto fail = [&](std::string_view what) {
      throw Fault{Status::launch_failed,
                  fmt::format("{}: {} bytes at offset {} of {}", what, size, offset, window_->name),
                  lane};
    };
    if (kind_ != Access::load && window_->read_only) fail("write to an input");
    for (unsigned i = 0; i < size; ++i) {
      const Mark mark = window_->marks[offset + i];
      if (mark == Mark::unwritten && kind_ != Access::store) fail("read of unwritten memory");
      // Blocks that all store the same value, as into a flag, do not race.
      const bool agrees = stored != nullptr && stored[i] == window_->data[offset + i];
      if (mark > Mark::written && mark != warp_.block.mark && !agrees) {
        fail("race with another block's write");
      }
    }
  }

  Space space_;
  Register base_;
  std::uint64_t offset_;
  Warp& warp_;
  Access kind_;
  Lanes<Address> addresses_;
  Window* window_ = nullptr;
  Lanes<Address> sectors_;
  int sector_count_ = 0;
  Address highest_sector_ = 0;
};

}  // namespace graft::sim
