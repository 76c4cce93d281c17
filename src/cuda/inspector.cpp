// Tells the simulator how a launch may access each of its tensors.
#include "cuda/inspector.hpp"

#include <algorithm>
#include <graft/runtime/stream.hpp>

graft::cuda::LaunchNotes graft::cuda::notes_for(std::span<const runtime::EntryPoint> entries,
                                                const runtime::KernelCall& call,
                                                std::size_t phase) {
  using runtime::Argument;
  using Use = TensorArgument::Use;
  const auto uses = [&](std::size_t entry, Argument::Kind kind, std::uint32_t buffer) {
    return std::ranges::any_of(entries[entry].arguments, [&](const Argument& each) {
      return each.kind == kind && each.index == buffer;
    });
  };
  // A launch must write every byte of a buffer that no other phase writes, unless a phase reads
  // that buffer as a temporary.
  const auto use_of = [&](const Argument& argument) {
    if (argument.kind == Argument::Kind::read) return Use::read;
    if (call.buffers[argument.index].is_cache) return Use::update;
    Use use = Use::write;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i != phase && call.tasks[i] > 0 && uses(i, Argument::Kind::written, argument.index))
        return Use::update;
      if (uses(i, Argument::Kind::read, argument.index)) use = Use::scratch;
    }
    return use;
  };
  LaunchNotes notes{entries[phase].name, {}};
  for (std::size_t i = 0; i < entries[phase].arguments.size(); ++i) {
    const Argument& argument = entries[phase].arguments[i];
    if (argument.kind != Argument::Kind::read && argument.kind != Argument::Kind::written) continue;
    const runtime::KernelBuffer& buffer = call.buffers[argument.index];
    notes.tensors.push_back({i, std::string(buffer.name), buffer.bytes, use_of(argument)});
  }
  return notes;
}
