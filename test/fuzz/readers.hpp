// Each gives one input to one reader. A refusal is a right answer; a crash, a sanitizer's report or
// any other exception is a finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>

namespace graft::fuzz {

void read_ir(std::string_view bytes);
void read_rules(std::string_view bytes);
void read_loops(std::string_view bytes);
void read_module(std::string_view bytes);
void read_ptx(std::string_view bytes);
void read_tensor_file(std::string_view bytes);

// These also run the first stage of the pipeline, which is where a model's attributes take effect.
void read_text_model(std::string_view bytes);
void read_onnx(std::string_view bytes);
/// The program, and after a zero byte its parameters.
void read_paddle(std::string_view bytes);

// Changes that keep an input well formed, and so reach past the reader's first checks.
void mutate_text(std::string& text, std::minstd_rand& random);
void mutate_module(std::string& file, std::minstd_rand& random);
void mutate_protobuf(std::string& message, std::minstd_rand& random);

inline void expect(bool holds, const char* what, std::string_view details = {}) {
  if (holds) return;
  std::fprintf(stderr, "finding: %s\n%.*s\n", what, static_cast<int>(details.size()),
               details.data());
  std::abort();
}

}  // namespace graft::fuzz
