// What an op may do besides giving its results.
#pragma once

#include <graft/ir/walk.hpp>

namespace graft {

/// Some of `reads`, `writes` and `allocates`. An op that declares no effect trait has all three.
[[gnu::noinline]] inline Traits effects_of(Operation root) {
  Traits effects = Traits::none;
  root.walk_preorder([&](Operation op) {
    const bool unknown = !op.has(pure | reads | writes | allocates | effects_of_regions);
    for (const Traits effect : {reads, writes, allocates}) {
      if (unknown || op.has(effect)) effects = effects | effect;
    }
    if (unknown) return WalkResult::interrupt;
    return op.has(effects_of_regions) ? WalkResult::advance : WalkResult::skip;
  });
  return effects;
}

/// Whether erasing it changes nothing: it is unused, writes nothing and does not end a block.
[[gnu::always_inline]] inline bool is_dead(Operation op) {
  if (op.is_used() || op.has(terminator | writes)) return false;
  if (op.has(effects_of_regions)) [[unlikely]]
    return !has_any(effects_of(op), writes);
  return op.has(pure | reads | allocates);
}

}  // namespace graft
