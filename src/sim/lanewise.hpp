// Lifts a function of one lane's values to an instruction handler for the whole warp.
#pragma once

#include <utility>

#include "sim/decoding.hpp"
#include "sim/warp.hpp"

namespace graft::sim {

/// The function runs in inactive lanes too, so that the loop vectorises: it must never trap.
template <auto function>
struct Lanewise;

template <class Result, class... Sources, Result (*function)(Sources...)>
struct Lanewise<function> {
  static void run(const Instruction& instruction, Warp& warp, Mask active) {
    run(instruction, warp, active, std::index_sequence_for<Sources...>{});
  }

 private:
  template <std::size_t... i>
  static void run(const Instruction& instruction, Warp& warp, Mask active,
                  std::index_sequence<i...> /*sources*/) {
    Lanes<Stored<Result>> results;
    [&](const auto*... sources) {
      for (int lane = 0; lane < warp_size; ++lane) {
        results[lane] = function(static_cast<Sources>(sources[lane])...);
      }
    }(warp.lanes<Sources>(instruction.operands[i + 1])...);
    warp.write(instruction.operands[0], results, active);
  }
};

template <auto function>
inline constexpr Handler lanewise = &Lanewise<function>::run;

/// Calls `visit` with a zero of the C++ type for a 16-, 32- or 64-bit integer type.
template <class Visit>
auto with_integer_type(Type type, Visit visit) {
  if (type.width == 16) return type.is_signed() ? visit(std::int16_t{}) : visit(std::uint16_t{});
  if (type.width == 32) return type.is_signed() ? visit(std::int32_t{}) : visit(std::uint32_t{});
  if (type.width != 64) refuse_unknown();
  return type.is_signed() ? visit(std::int64_t{}) : visit(std::uint64_t{});
}

}  // namespace graft::sim
