// fuzz_readers --reader=NAME [libFuzzer's arguments]
#include <cstdint>
#include <cstring>

#include "fuzz/readers.hpp"

namespace {
using namespace graft::fuzz;

struct Reader {
  std::string_view flag;
  void (*read)(std::string_view);
  void (*mutate)(std::string&, std::minstd_rand&);
};

constexpr Reader readers[]{{"--reader=ir", read_ir, mutate_text},
                           {"--reader=rules", read_rules, mutate_text},
                           {"--reader=loops", read_loops, mutate_text},
                           {"--reader=module", read_module, mutate_module},
                           {"--reader=ptx", read_ptx, mutate_text},
                           {"--reader=npy", read_tensor_file, mutate_text},
                           {"--reader=pb", read_tensor_file, mutate_protobuf},
                           {"--reader=mlir", read_text_model, mutate_text},
                           {"--reader=onnx", read_onnx, mutate_protobuf},
                           {"--reader=paddle", read_paddle, mutate_text}};

const Reader* chosen = nullptr;

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (int i = 1; i < *argc; ++i) {
    for (const Reader& reader : readers) chosen = reader.flag == (*argv)[i] ? &reader : chosen;
  }
  if (chosen != nullptr) return 0;
  for (const Reader& reader : readers) std::fprintf(stderr, "give %s\n", reader.flag.data());
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->read({reinterpret_cast<const char*>(data), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string input(reinterpret_cast<const char*>(data), size);
  chosen->mutate(input, random);
  return input.copy(reinterpret_cast<char*>(data), capacity);
}

}  // extern "C"
