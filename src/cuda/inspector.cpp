#include "cuda/inspector.hpp"

#include <algorithm>
#include <graft/runtime/stream.hpp>

graft::cuda::LaunchNotes graft::cuda::notes_for(std::span<const runtime::EntryPoint> entries,
                                                const runtime::KernelCall& call,
                                                std::size_t phase) {
  using runtime::Argument;
  using Use = TensorArgument::Use;
  // A launch must fill a buffer that it alone writes.
  const auto use_of = [&](const Argument& argument) {
    if (argument.kind == Argument::Kind::read) return Use::read;
    if (argument.kind == Argument::Kind::written && call.buffers[argument.index].is_cache)
      return Use::update;
    const auto writes_it = [&](const Argument& other) {
      return other.kind == Argument::Kind::written && other.index == argument.index;
    };
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i != phase && call.tasks[i] > 0 && std::ranges::any_of(entries[i].arguments, writes_it))
        return Use::update;
    }
    return Use::write;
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
