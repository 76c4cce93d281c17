#include <array>
#include <cctype>
#include <cstdint>
#include <graft/runtime/error.hpp>
#include <limits>
#include <vector>

#include "fuzz/readers.hpp"
#include "system/protobuf.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace graft::fuzz {
namespace {

std::int64_t edge_number(std::minstd_rand& random) {
  using Limits = std::numeric_limits<std::int64_t>;
  const auto large = std::to_array<std::int64_t>({33, 255, 65536, 1 << 30, (1LL << 31) - 1,
                                                  1LL << 32, -(1LL << 31), 1LL << 55, 1LL << 62,
                                                  Limits::max(), Limits::min()});
  return random() % 3 == 0 ? large[random() % large.size()]
                           : static_cast<std::int64_t>(random() % 16) - 4;
}

/// The run of characters of one class that starts at or after a random place, as begin and size.
template <class Belongs>
std::pair<std::size_t, std::size_t> random_run(const std::string& text, std::minstd_rand& random,
                                               Belongs belongs) {
  const auto inside = [&](std::size_t i) { return belongs(static_cast<unsigned char>(text[i])); };
  std::size_t begin = random() % text.size();
  while (begin < text.size() && !inside(begin)) ++begin;
  std::size_t end = begin;
  while (begin > 0 && inside(begin - 1)) --begin;
  while (end < text.size() && inside(end)) ++end;
  return {begin, end - begin};
}

/// Each field with its tag. Empty if `message` is no message.
std::vector<std::string> fields_of(const std::string& message) try {
  std::vector<std::string> fields;
  for (std::string_view rest = message; !rest.empty();) {
    const char* begin = rest.data();
    protobuf::Field::take(rest);
    fields.emplace_back(begin, rest.data());
  }
  return fields;
} catch (const Error&) {
  return {};
}

void mutate_bytes(std::string& bytes, std::minstd_rand& random) {
  if (!bytes.empty() && bytes.size() % 8 == 0 && random() % 2 == 0) {
    const std::int64_t number = edge_number(random);
    bytes.replace(random() % (bytes.size() / 8) * 8, 8, reinterpret_cast<const char*>(&number), 8);
    return;
  }
  const std::size_t size = bytes.size();
  bytes.resize(size + 8);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate_field(std::string& field, std::minstd_rand& random) {
  std::string_view bytes = field;
  const protobuf::Field old = protobuf::Field::take(bytes);
  std::string changed;
  if (old.type() == protobuf::WireType::varint) {
    protobuf::add_integer(changed, old.number(), edge_number(random));
  } else if (old.type() == protobuf::WireType::length_delimited) {
    std::string inner(old.bytes());
    mutate_protobuf(inner, random);
    protobuf::add_bytes(changed, old.number(), inner);
  } else {
    changed = field;
    changed.back() = static_cast<char>(random());
  }
  field = changed;
}

}  // namespace

void mutate_text(std::string& text, std::minstd_rand& random) {
  const auto is_word = [](int c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '%';
  };
  const auto is_line = [](int c) { return c != '\n'; };
  const unsigned choice = random() % 8;
  if (choice < 4) {
    const auto [begin, size] = random_run(text, random, [](int c) { return std::isdigit(c) != 0; });
    text.replace(begin, size, std::to_string(edge_number(random)));
  } else if (choice < 7) {
    const auto [from, length] = random_run(text, random, is_word);
    const auto [begin, size] = random_run(text, random, is_word);
    text.replace(begin, size, text.substr(from, length));
  } else {
    const auto [from, length] = random_run(text, random, is_line);
    const std::string line = text.substr(from, length + 1);
    if (random() % 2 == 0) text.erase(from, length);
    if (!text.empty() && random() % 2 == 0)
      text.insert(random_run(text, random, is_line).first, line);
  }
}

void mutate_protobuf(std::string& message, std::minstd_rand& random) {
  std::vector<std::string> fields = fields_of(message);
  if (fields.empty()) return mutate_bytes(message, random);
  // Of two the longer, since most of a model's choices lie deep inside it.
  const std::size_t a = random() % fields.size(), b = random() % fields.size();
  std::string& field = fields[fields[a].size() >= fields[b].size() ? a : b];
  switch (random() % 16) {
    case 0: field.clear(); break;
    case 1: field += fields[b]; break;
    case 2: std::swap(fields[a], fields[b]); break;
    default: mutate_field(field, random);
  }
  message.clear();
  for (const std::string& each : fields) message += each;
}

}  // namespace graft::fuzz
