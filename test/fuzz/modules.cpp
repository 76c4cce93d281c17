// The reader of module files. A module is read and written again, but its code is never loaded.
#include <cstring>
#include <graft/runtime/module.hpp>

#include "fuzz/readers.hpp"
#include "module/header.hpp"
#include "module/wire.hpp"

namespace graft::fuzz {
using runtime::FileHeader;

namespace {

/// With the size and the checksum that its contents need, so that the reader looks at those.
std::string sealed(std::string file) {
  if (file.size() < sizeof(FileHeader)) return file;
  const std::uint64_t size = file.size();
  std::memcpy(&file[offsetof(FileHeader, file_bytes)], &size, sizeof size);
  const std::uint64_t checksum = runtime::checksum_of(file);
  std::memcpy(&file[offsetof(FileHeader, checksum)], &checksum, sizeof checksum);
  return file;
}

void read_as_it_is(std::string_view bytes) try {
  const Module module = Module::from_bytes(bytes);
  const std::string written = module.to_bytes();
  try {
    const Module again = Module::from_bytes(written);
    expect(again.to_bytes() == written && again.inputs().size() == module.inputs().size() &&
               again.outputs().size() == module.outputs().size(),
           "what was written reads otherwise");
  } catch (const Error& error) {
    expect(false, "what was written is refused", error.what());
  }
} catch (const Error& error) {
  expect(*error.what() != '\0', "a refusal has no message");
}

}  // namespace

void read_module(std::string_view bytes) {
  read_as_it_is(bytes);
  read_as_it_is(sealed(std::string(bytes)));
}

void mutate_module(std::string& file, std::minstd_rand& random) {
  FileHeader header{};
  if (file.size() < sizeof header) return;
  std::memcpy(&header, file.data(), sizeof header);
  std::string tables = file.substr(sizeof header, header.table_bytes);
  const std::string section =
      file.substr(std::min(runtime::wire::aligned(sizeof header + tables.size()), file.size()));
  mutate_protobuf(tables, random);
  header.table_bytes = tables.size();
  file = std::string(reinterpret_cast<const char*>(&header), sizeof header) + tables;
  file.resize(runtime::wire::aligned(file.size()));
  file += section;
}

}  // namespace graft::fuzz
