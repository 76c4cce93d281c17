// Schedules the blocks, warps and lanes of a launch. Blocks run one after the other, and each warp
// of a block runs until it ends or reaches a barrier.
//
// When a warp's lanes diverge, those at the lowest instruction run first, which makes them
// reconverge after an `if` or a loop. The compiler may place a rare path after the rest, so lanes
// also wait at each shuffle until their peers arrive.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "sim/launch.hpp"
#include "sim/warp.hpp"

namespace graft::sim {
namespace {

/// Lanes of one warp that are at the same instruction.
struct Path {
  std::uint32_t at;
  Mask lanes;
};

struct WarpState {
  Warp warp;
  std::vector<Path> ready{};
  std::vector<Path> waiting{};  ///< The paths blocked at a barrier or a collective.
  Mask alive = 0;
};

/// Adds `path` to `paths`, merging it with any path at the same instruction.
void join(std::vector<Path>& paths, Path path) {
  if (path.lanes == 0) return;
  const auto same = std::ranges::find(paths, path.at, &Path::at);
  if (same == paths.end()) return paths.push_back(path);
  same->lanes |= path.lanes;
}

std::array<unsigned, 3> coordinates(std::uint64_t index, const std::array<unsigned, 3>& extent) {
  return {static_cast<unsigned>(index % extent[0]),
          static_cast<unsigned>(index / extent[0] % extent[1]),
          static_cast<unsigned>(index / extent[0] / extent[1])};
}

class Scheduler {
 public:
  Scheduler(const Launch& launch, Block& block)
      : launch_(launch),
        kernel_(*launch.kernel),
        block_(block),
        threads_(static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2])),
        executed_(threads_) {
    for (int thread = 0; thread < threads_ + warp_size; ++thread) {
      const std::array<unsigned, 3> position = coordinates(thread, launch.block);
      for (int axis = 0; axis < 3; ++axis) thread_ids_[axis].push_back(position[axis]);
    }
  }

  void run_block(std::uint64_t index) {
    block_id_ = coordinates(index, launch_.grid);
    // Marks repeat with a prime period, so that no usual stride between blocks hides a race.
    block_.mark = static_cast<Mark>(2 + index % 251);
    block_.shared.begin_block();
    exited_thread_ = -1;
    // A warp that ends passes its register file on, so without barriers one file serves all warps.
    std::size_t waiting = 0;
    for (int first = 0; first < threads_; first += warp_size) {
      if (waiting == warps_.size()) warps_.push_back(new_warp());
      start(*warps_[waiting], first);
      run_warp(*warps_[waiting]);
      if (warps_[waiting]->alive != 0) ++waiting;
    }
    const std::span started(warps_.data(), waiting);
    while (pass_barrier(started)) {
      for (const auto& state : started) run_warp(*state);
    }
    for (std::uint64_t& count : executed_) {
      work.total += count;
      work.busiest_thread = std::max(work.busiest_thread, std::exchange(count, 0));
    }
  }

  cuda::Counters::Work work;

 private:
  std::unique_ptr<WarpState> new_warp() const {
    auto state = std::make_unique<WarpState>(WarpState{{.block = block_}});
    state->warp.registers.resize(kernel_.register_words);
    state->warp.local.resize(kernel_.local_bytes * warp_size);
    for (const Kernel::Constant& constant : kernel_.constants) {
      Lanes<std::uint64_t> values;
      values.fill(constant.bits);
      state->warp.write_bits(constant.where, {Type::bits, 64}, values, all_lanes);
    }
    return state;
  }

  void start(WarpState& state, int first_thread) {
    state.warp.first_thread = first_thread;
    state.alive = all_lanes >> std::max(first_thread + warp_size - threads_, 0);
    state.ready = {{0, state.alive}};
    state.warp.copies.clear();
    for (const auto& [where, which, axis] : kernel_.specials) {
      unsigned* lanes = state.warp.lanes<unsigned>(where);
      switch (which) {
        case Special::tid: std::copy_n(&thread_ids_[axis][first_thread], warp_size, lanes); break;
        case Special::ntid: std::fill_n(lanes, warp_size, launch_.block[axis]); break;
        case Special::ctaid: std::fill_n(lanes, warp_size, block_id_[axis]); break;
        case Special::nctaid: std::fill_n(lanes, warp_size, launch_.grid[axis]); break;
        case Special::laneid: std::iota(lanes, lanes + warp_size, 0); break;
      }
    }
  }

  /// Runs until every lane has ended or waits at a barrier.
  void run_warp(WarpState& state) {
    while (!state.ready.empty() || pass_collective(state)) {
      std::ranges::sort(state.ready, std::greater{}, &Path::at);
      Path path = state.ready.back();
      state.ready.pop_back();
      const Mask lanes = path.lanes;
      const std::uint64_t before = block_.counters.instructions;
      try {
        run_path(state, path, state.ready.empty() ? ~0U : state.ready.back().at);
      } catch (Fault& fault) {
        locate(fault, state, path);
        throw;
      }
      for_each_lane(lanes, [&](int lane) {
        executed_[state.warp.first_thread + lane] += block_.counters.instructions - before;
      });
      join(state.ready, path);
    }
  }

  /// Runs `path` until its lanes diverge or stop, or it reaches `next`, where another path is
  /// ready.
  void run_path(WarpState& state, Path& path, std::uint32_t next) {
    Warp& warp = state.warp;
    while (path.at < next && path.lanes != 0) {
      const Instruction& instruction = kernel_.code[path.at];
      ++block_.counters.instructions;
      Mask active = path.lanes;
      if (instruction.guarded) {
        active &= warp.holds(instruction.guard) ^ (instruction.guard_negated ? all_lanes : 0);
      }
      if (active == 0) {
        // The guard is false in every lane, so skip the instruction.
      } else if (instruction.control == Control::none ||
                 (instruction.control == Control::collective && active == all_lanes &&
                  members(state, {path.at, active}) == all_lanes)) {
        instruction.run(instruction, warp, active);
      } else if (instruction.control == Control::branch && active == path.lanes) {
        path.at = instruction.target;
        continue;
      } else {
        divert(state, instruction, {path.at, active});
        path.lanes &= ~active;
        next = 0;
      }
      ++path.at;
    }
  }

  /// Handles lanes that leave their path: they branch, trap, exit or wait.
  void divert(WarpState& state, const Instruction& instruction, Path path) {
    const int lane = std::countr_zero(path.lanes);
    switch (instruction.control) {
      case Control::branch: return join(state.ready, {instruction.target, path.lanes});
      case Control::trap: throw Fault{Status::launch_failed, "trap", lane};
      case Control::exit:
        state.alive &= ~path.lanes;
        exited_thread_ = state.warp.first_thread + lane;
        return;
      default: return join(state.waiting, path);
    }
  }

  /// Returns the live lanes in the member mask that the first lane of `path` gives its collective.
  Mask members(WarpState& state, Path path) const {
    const Register named = kernel_.code[path.at].members;
    return state.warp.lanes<Mask>(named)[std::countr_zero(path.lanes)] & state.alive;
  }

  /// Runs one collective whose lanes have all arrived. Returns false if no lanes wait at one, and
  /// throws if they wait but none can run.
  bool pass_collective(WarpState& state) {
    const Path* stuck = nullptr;
    for (Path& path : state.waiting) {
      const Instruction& instruction = kernel_.code[path.at];
      if (instruction.control != Control::collective) continue;
      const Mask group = members(state, path);
      if ((group & ~path.lanes) != 0 || (group >> std::countr_zero(path.lanes) & 1) == 0) {
        stuck = &path;
        continue;
      }
      try {
        instruction.run(instruction, state.warp, group);
      } catch (Fault& fault) {
        locate(fault, state, path);
        throw;
      }
      state.ready.push_back({path.at + 1, group});
      path.lanes &= ~group;
      std::erase_if(state.waiting, [](Path each) { return each.lanes == 0; });
      return true;
    }
    if (stuck == nullptr) return false;
    diverged(state, *stuck, "divergent warp operation: its mask is not the lanes that reach it");
  }

  /// Releases the warps from the barrier at which they wait. Returns false if they have all ended.
  bool pass_barrier(std::span<const std::unique_ptr<WarpState>> warps) {
    const auto first = std::ranges::find_if(warps, [](auto& state) { return state->alive != 0; });
    if (first == warps.end()) return false;
    const Path barrier = (*first)->waiting.front();
    if (exited_thread_ >= 0) {
      diverged(
          **first, barrier,
          fmt::format("divergent barrier: thread {} ended without reaching it", exited_thread_));
    }
    for (const auto& state : warps) {
      for (const Path path : state->waiting) {
        if (path.at == barrier.at) continue;
        diverged(*state, path,
                 fmt::format("divergent barrier: other threads wait at the one on PTX line {}",
                             kernel_.code[barrier.at].line));
      }
      state->waiting.clear();
      state->ready = {{barrier.at + 1, state->alive}};
    }
    block_.shared.block_barrier();
    return true;
  }

  [[noreturn]] void diverged(const WarpState& state, Path path, std::string message) const {
    Fault fault{Status::launch_failed, std::move(message), std::countr_zero(path.lanes)};
    locate(fault, state, path);
    throw std::move(fault);
  }

  /// Appends the thread, the block and the PTX line to the fault's message.
  void locate(Fault& fault, const WarpState& state, Path path) const {
    fault.message +=
        fmt::format(", in thread {} of block ({}, {}, {}), at {}",
                    state.warp.first_thread + fault.lane, block_id_[0], block_id_[1], block_id_[2],
                    describe_line(kernel_.ptx, kernel_.code[path.at].line));
  }

  const Launch& launch_;
  const Kernel& kernel_;
  Block& block_;
  int threads_;
  std::vector<std::uint64_t> executed_;  // The instructions run by each thread of the block.
  std::array<std::vector<unsigned>, 3> thread_ids_;
  std::array<unsigned, 3> block_id_{};
  int exited_thread_ = -1;
  std::vector<std::unique_ptr<WarpState>> warps_;
};

}  // namespace

void run_grid(const Launch& launch, std::span<std::byte> parameters, GlobalMemory& memory,
              cuda::Counters& counters) {
  Block block{memory, {*launch.kernel, launch.dynamic_shared_bytes}, parameters, counters};
  Scheduler scheduler(launch, block);
  const std::uint64_t blocks = std::uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  for (std::uint64_t index = 0; index < blocks; ++index) scheduler.run_block(index);
  counters.work.push_back(scheduler.work);
}

}  // namespace graft::sim
