#include <graft/loop/parse.hpp>
#include <graft/loop/print.hpp>

#include "fuzz/readers.hpp"
#include "sim/fault.hpp"
#include "sim/kernel.hpp"

namespace graft::fuzz {

void read_loops(std::string_view bytes) {
  loop::ParseError error;
  const auto funcs = loop::parse_funcs(bytes, error);
  if (!funcs) return expect(!error.message.empty(), "a refusal has no message");
  for (const loop::Func& func : *funcs) {
    expect(loop::find_fault(func) != "", "a fault has no message");
    const std::string text = loop::to_string(func);
    const bool read = succeeded(loop::parse_funcs(text, error));
    expect(read, "what was printed is refused", text + error.message);
  }
}

void read_ptx(std::string_view bytes) try {
  sim::decode_module(bytes, [](const sim::Variable&) { return sim::Address{}; });
} catch (const sim::Fault& fault) {
  expect(!fault.message.empty(), "a refusal has no message");
}

}  // namespace graft::fuzz
