// Reads and writes module files.
#include <fstream>
#include <graft/runtime/module.hpp>

#include "module/header.hpp"
#include "module/module_data.hpp"
#include "module/wire.hpp"
#include "system/output.hpp"

namespace graft {
namespace {
using runtime::FileHeader;
using runtime::ModuleData;

/// Reads and checks the header. `start` need hold only the header; `size` is the whole file's size.
FileHeader read_header(std::string_view start, std::size_t size) {
  if (!start.starts_with(FileHeader::wanted_magic)) throw Error("it is not a Graft module");
  FileHeader header{};
  if (start.size() < sizeof header) throw Error("it is damaged: it ends within its header");
  std::memcpy(&header, start.data(), sizeof header);
  if (header.version != FileHeader::current_version) {
    throw Error("it has format version " + std::to_string(header.version) +
                ", and this Graft reads version " + std::to_string(FileHeader::current_version) +
                "; it is damaged, or needs a newer Graft");
  }
  if (header.file_bytes != size) {
    throw Error("it is damaged: it has " + std::to_string(size) + " bytes, and should have " +
                std::to_string(header.file_bytes));
  }
  return header;
}

/// Parses and validates a module file. The weights and the code are used in place, in `memory`.
Module read_module(const std::shared_ptr<std::byte>& memory, std::size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(memory.get()), size);
  const FileHeader header = read_header(file, size);
  if (header.checksum != runtime::checksum_of(file))
    throw Error("it is damaged: its checksum does not match");
  const std::size_t section = runtime::wire::aligned(sizeof header + header.table_bytes);
  if (header.table_bytes > size || section > size) throw Error("it is damaged: its tables are cut");

  const auto data = std::make_shared<ModuleData>();
  runtime::wire::Reader({memory.get() + section, size - section}, memory)
      .message(file.substr(sizeof header, header.table_bytes), *data);
  validate(*data);
  return Module(data);
}

ModulePort describe(const ModuleData& module, const std::string& name, runtime::ValueId value) {
  ModulePort port{name, module.values[value].type, {}};
  for (const runtime::SizeId size : module.values[value].shape)
    port.shape.push_back(module.formulas[size].text);
  return port;
}

}  // namespace

Module Module::load(const std::filesystem::path& path) try {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) throw Error("cannot read it: " + error.message());
  std::ifstream file(path, std::ios::binary);
  std::string start(std::min(size, sizeof(FileHeader)), '\0');
  if (!file.read(start.data(), std::ssize(start)))
    throw Error("cannot read it: " + std::generic_category().message(errno));
  read_header(start, size);
  const std::shared_ptr<std::byte> memory = detail::allocate_tensor_memory(size);
  if (!file.seekg(0).read(reinterpret_cast<char*>(memory.get()),
                          static_cast<std::streamsize>(size)))
    throw Error("it changed while it was being read");
  return read_module(memory, size);
} catch (const Error& error) {
  throw Error(path.string() + ": " + error.what());
}

Module Module::from_bytes(std::string_view bytes) try {
  const std::shared_ptr<std::byte> memory = detail::allocate_tensor_memory(bytes.size());
  std::ranges::copy(std::as_bytes(std::span(bytes)), memory.get());
  return read_module(memory, bytes.size());
} catch (const Error& error) {
  throw Error(std::string("<bytes>: ") + error.what());
}

std::string Module::to_bytes() const {
  runtime::wire::Writer writer;
  ModuleData stored = *data_;
  if (stored.unshared_code) stored.code = stored.unshared_code();
  const std::string tables = writer.message(stored);
  const std::size_t section = runtime::wire::aligned(sizeof(FileHeader) + tables.size());
  std::string file(section + writer.buffer_bytes, '\0');
  std::ranges::copy(tables, file.data() + sizeof(FileHeader));
  for (const auto& [offset, buffer] : writer.buffers)
    std::ranges::copy(buffer.bytes(), reinterpret_cast<std::byte*>(file.data()) + section + offset);

  FileHeader header{{}, FileHeader::current_version, 0, file.size(), tables.size()};
  std::ranges::copy(FileHeader::wanted_magic, header.magic.begin());
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = runtime::checksum_of(file);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

void Module::save(const std::filesystem::path& path) const try {
  runtime::write_output(path == "-" ? "./-" : path, to_bytes());
} catch (const std::system_error& error) {
  throw Error(error.what());
}

std::vector<ModulePort> Module::inputs() const {
  std::vector<ModulePort> ports;
  for (const runtime::Port& port : data_->blocks.back().arguments)
    ports.push_back(describe(*data_, data_->inputs[ports.size()].name, port.value));
  return ports;
}

std::vector<ModulePort> Module::outputs() const {
  std::vector<ModulePort> ports;
  for (const runtime::ValueId value : data_->blocks.back().results)
    ports.push_back(describe(*data_, data_->output_names[ports.size()], value));
  return ports;
}

}  // namespace graft
