// Unpacks a zip archive from memory, with minizip.
#include "import/zip.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <memory>

#include "import/refuse.hpp"

namespace graft::import {
namespace {

/// Deflate's greatest compression ratio. An archive that claims more is damaged, or its members
/// overlap.
constexpr std::uint64_t greatest_ratio = 1032;

struct Cursor {
  std::string_view bytes;
  std::uint64_t at = 0;
};

zlib_filefunc64_def reading_from(Cursor& cursor) {
  return {
      .zopen64_file = [](void* opaque, const void*, int) { return opaque; },
      .zread_file = [](void* opaque, void*, void* to, uLong count) -> uLong {
        auto& [bytes, at] = *static_cast<Cursor*>(opaque);
        const std::size_t copied = bytes.copy(static_cast<char*>(to), count, at);
        at += copied;
        return copied;
      },
      .zwrite_file = nullptr,
      .ztell64_file = [](void* opaque, void*) -> ZPOS64_T {
        return static_cast<Cursor*>(opaque)->at;
      },
      .zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int origin) -> long {
        auto& [bytes, at] = *static_cast<Cursor*>(opaque);
        if (origin != ZLIB_FILEFUNC_SEEK_SET)
          offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? at : bytes.size();
        if (offset > bytes.size()) return -1;
        at = offset;
        return 0;
      },
      .zclose_file = [](void*, void*) { return 0; },
      .zerror_file = [](void*, void*) { return 0; },
      .opaque = &cursor,
  };
}

/// Unpacks the current member. `member.bytes` grows with the real data, since `size` may be false.
void unpack(unzFile zip, ZipMember& member, std::uint64_t size) {
  if (unzOpenCurrentFile(zip) != UNZ_OK)
    refuse("its member {} is damaged, or packed in an unknown way", in_quotes(member.name));
  std::string chunk(1 << 16, '\0');
  int count = 0;
  while ((count = unzReadCurrentFile(zip, chunk.data(), chunk.size())) > 0)
    member.bytes.append(chunk, 0, count);
  if (unzCloseCurrentFile(zip) != UNZ_OK || count < 0 || member.bytes.size() != size)
    refuse("its member {} is damaged", in_quotes(member.name));
}

}  // namespace

std::vector<ZipMember> unzip(std::string_view archive) {
  if (archive.starts_with("PK\5\6")) return {};  // minizip reports an empty archive as damaged.
  Cursor cursor{archive};
  zlib_filefunc64_def functions = reading_from(cursor);
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
  unz_global_info64 contents{};
  if (!zip || unzGetGlobalInfo64(zip.get(), &contents) != UNZ_OK)
    refuse("it is a zip archive that is damaged or cut short");

  std::vector<ZipMember> members;
  std::uint64_t allowance = greatest_ratio * archive.size();
  std::string name(1 << 16, '\0');  // The longest name that the format allows.
  for (std::uint64_t i = 0; i < contents.number_entry; ++i) {
    unz_file_info64 info{};
    if ((i == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(), nullptr, 0, nullptr,
                                0) != UNZ_OK) {
      refuse("its list of members is damaged");
    }
    ZipMember& member = members.emplace_back();
    member.name = name.substr(0, info.size_filename);
    if ((info.flag & 1) != 0) refuse("its member {} is encrypted", in_quotes(member.name));
    if (info.uncompressed_size > allowance)
      refuse("its member {} claims more data than the file can hold", in_quotes(member.name));
    allowance -= info.uncompressed_size;
    unpack(zip.get(), member, info.uncompressed_size);
  }
  return members;
}

}  // namespace graft::import
