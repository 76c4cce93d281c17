// Spells a scheduled loop function as C++ for the host.
#pragma once

#include <cstdint>
#include <graft/loop/func.hpp>
#include <string>
#include <string_view>

namespace graft::codegen {

/// What an emitted function is. A call does tasks [first, last) of top-level loop number `phase`.
/// `locals` belong to the calling thread; `error` is a `runtime::CheckFailure`. Only
/// with `is_large` do streaming stores bypass the caches.
using HostFunction = void(int phase, std::int64_t first, std::int64_t last, void* const* buffers,
                          const std::int64_t* sizes, void* const* locals, void* error,
                          bool is_large);

/// The definitions that every emitted function needs before it.
std::string_view host_prelude();

std::string host_source(const loop::Func& func);

}  // namespace graft::codegen
