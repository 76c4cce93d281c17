// The checksum, and files that are written whole or not at all.
#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "system/checksum.hpp"
#include "system/file.hpp"
#include "system/output.hpp"

TEST_CASE("the checksum is XXH64") {
  // The hashes are those of the reference library, xxHash.
  const std::tuple<std::size_t, std::uint64_t, std::uint64_t> cases[]{
      {0, 0, 0xef46db3751d8e999},  {3, 0, 0xbb3a592908a981a8},  {15, 1, 0x93335cafa7221de8},
      {32, 0, 0x8ca809248427ab85}, {63, 5, 0xa3ff7335fb229d8c}, {200, 0, 0x34981efb694b973e}};
  std::string bytes;
  for (int i = 0; i < 200; ++i) bytes += static_cast<char>((i * i + 7 * i) % 251);
  for (const auto& [length, seed, hash] : cases)
    CHECK(graft::runtime::checksum(bytes.substr(0, length), seed) == hash);
}

TEST_CASE("threads can write outputs into one folder at once") {
  const graft::runtime::TemporaryFolder folder;
  std::atomic<int> failures = 0;
  const auto write = [&](const std::string& name) {
    for (int i = 0; i < 200; ++i) {
      try {
        graft::runtime::write_output(folder.path() + '/' + name, name);
      } catch (const std::exception&) {
        ++failures;
      }
    }
  };
  std::thread other(write, "a");
  write("b");
  other.join();
  CHECK(failures == 0);
  CHECK(graft::runtime::read_file(folder.path() + "/a") == "a");
}
