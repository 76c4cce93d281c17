// Offsets are those of PKWARE's APPNOTE.TXT, section 4.3. NumPy writes the Zip64 records too.
#include "import/zip.hpp"

#include <boost/beast/zlib/inflate_stream.hpp>
#include <boost/crc.hpp>
#include <cstring>

#include "import/refuse.hpp"

namespace graft::import {
namespace {

/// Deflate cannot shrink data further. An archive that claims more lies, or its members overlap.
constexpr std::uint64_t greatest_ratio = 1032;

std::string_view part_of(std::string_view bytes, std::uint64_t at, std::uint64_t count) {
  if (at > bytes.size() || count > bytes.size() - at)
    refuse("it is a zip archive that is damaged or cut short");
  return bytes.substr(at, count);
}

/// Reads a little-endian number that is `width` bytes long.
std::uint64_t number_at(std::string_view bytes, std::uint64_t at, std::size_t width) {
  std::uint64_t number = 0;
  std::memcpy(&number, part_of(bytes, at, width).data(), width);
  return number;
}

/// Returns the rest of the archive from `at`, which must hold `signature`.
std::string_view record_at(std::string_view archive, std::uint64_t at, std::string_view signature) {
  if (part_of(archive, at, 4) != signature) refuse("its list of members is damaged");
  return archive.substr(at);
}

/// A member's record in the central directory.
struct DirectoryEntry {
  explicit DirectoryEntry(std::string_view record)
      : is_encrypted((number_at(record, 8, 2) & 1) != 0),
        method(number_at(record, 10, 2)),
        crc(number_at(record, 16, 4)),
        packed_size(number_at(record, 20, 4)),
        size(number_at(record, 24, 4)),
        offset(number_at(record, 42, 4)),
        name(part_of(record, 46, number_at(record, 28, 2))) {
    const std::string_view extras = part_of(record, 46 + name.size(), number_at(record, 30, 2));
    record_size = 46 + name.size() + extras.size() + number_at(record, 32, 2);
    // The extra field with the id 1 holds each number that 32 bits cannot.
    for (std::uint64_t at = 0; at + 4 <= extras.size(); at += 4 + number_at(extras, at + 2, 2)) {
      if (number_at(extras, at, 2) != 1) continue;
      std::uint64_t next = at + 4;
      for (std::uint64_t* number : {&size, &packed_size, &offset}) {
        if (*number != 0xffffffff) continue;
        *number = number_at(extras, next, 8);
        next += 8;
      }
    }
  }

  bool is_encrypted;
  std::uint64_t method, crc, packed_size, size, offset, record_size;
  std::string_view name;
};

/// Inflates the stream at the start of `packed`. It stops at damage, or once it has more than
/// `size` bytes. So memory follows the data that is really there, whatever the archive claims.
std::string inflated(std::string_view packed, std::uint64_t size) {
  namespace zlib = boost::beast::zlib;
  zlib::inflate_stream stream;
  zlib::z_params cursor{};
  cursor.next_in = packed.data();
  cursor.avail_in = packed.size();
  std::string bytes, chunk(1 << 16, '\0');
  for (boost::beast::error_code end; !end && bytes.size() <= size;) {
    cursor.next_out = chunk.data();
    cursor.avail_out = chunk.size();
    stream.write(cursor, zlib::Flush::sync, end);
    bytes.append(chunk, 0, chunk.size() - cursor.avail_out);
  }
  return bytes;
}

std::string unpack(std::string_view archive, const DirectoryEntry& entry) {
  constexpr std::uint64_t stored = 0, deflated = 8;
  if (entry.method != stored && entry.method != deflated)
    refuse("its member {} is damaged, or packed in an unknown way", in_quotes(entry.name));
  const std::string_view header = record_at(archive, entry.offset, "PK\3\4");
  const std::uint64_t start = 30 + number_at(header, 26, 2) + number_at(header, 28, 2);
  const std::string_view packed = part_of(header, start, entry.packed_size);
  // The inflater may look a few bytes past the end of the stream.
  std::string bytes =
      entry.method == stored ? std::string(packed) : inflated(header.substr(start), entry.size);
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  if (bytes.size() != entry.size || crc.checksum() != entry.crc)
    refuse("its member {} is damaged", in_quotes(entry.name));
  return bytes;
}

}  // namespace

std::vector<ZipMember> unzip(std::string_view archive) {
  constexpr std::size_t end_size = 22, end64_size = 56, locator_size = 20;
  std::size_t end_at = archive.rfind("PK\5\6", archive.size() - end_size);
  const std::string_view end = part_of(archive, end_at, end_size);
  std::uint64_t count = number_at(end, 10, 2), size = number_at(end, 12, 4),
                at = number_at(end, 16, 4);
  if (end_at >= locator_size && archive.substr(end_at - locator_size).starts_with("PK\6\7")) {
    end_at -= locator_size + end64_size;
    const std::string_view end64 = record_at(archive, end_at, "PK\6\6");
    count = number_at(end64, 32, 8);
    size = number_at(end64, 40, 8);
    at = number_at(end64, 48, 8);
  }
  // The directory ends where those records begin. Other data may stand before the archive, and
  // offsets do not count it.
  if (size > end_at || at > end_at - size) refuse("its list of members is damaged");
  archive.remove_prefix(end_at - size - at);

  std::vector<ZipMember> members;
  std::uint64_t allowance = greatest_ratio * archive.size();
  while (members.size() < count) {
    const DirectoryEntry entry(record_at(archive, at, "PK\1\2"));
    if (entry.is_encrypted) refuse("its member {} is encrypted", in_quotes(entry.name));
    if (entry.size > allowance)
      refuse("its member {} claims more data than the file can hold", in_quotes(entry.name));
    allowance -= entry.size;
    members.push_back({std::string(entry.name), unpack(archive, entry)});
    at += entry.record_size;
  }
  return members;
}

}  // namespace graft::import
