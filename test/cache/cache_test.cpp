// The disk cache, and the host compiler on top of it.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <graft/runtime/error.hpp>

#include "codegen/kernel_images.hpp"
#include "system/file.hpp"
#include "system/library.hpp"
#include "system/process.hpp"

using namespace graft::codegen;
using namespace graft::runtime;
using graft::KernelSource;
namespace fs = std::filesystem;

namespace {

std::vector<fs::path> files_under(const std::string& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

KernelSource adder(const std::string& name, int amount) {
  return {name, "extern \"C\" int " + name + "(int x) { return twice(x) + " +
                    std::to_string(amount) + "; }"};
}

constexpr std::string_view twice = "static int twice(int x) { return 2 * x; }";

struct Built {
  Code code;
  int compilations = 0;

  const Image& image(std::size_t kernel) const {
    return code.images[code.kernels[kernel].entries[0].image];
  }
  int call(std::size_t kernel, int argument) const {
    const Library library = Library::from_memory(image(kernel).bytes.bytes());
    int (*function)(int) = nullptr;
    REQUIRE(library.bind(function, code.kernels[kernel].entries[0].symbol.c_str()));
    return function(argument);
  }
};

graft::Toolchain toolchain_of(const std::string& program) {
  graft::Toolchain toolchain = graft::system_toolchain({program}, {}, ".cpp");
  toolchain.jobs = 3;
  return toolchain;
}

Built build(const std::string& folder, const std::vector<KernelSource>& sources,
            const graft::Toolchain& toolchain = toolchain_of("c++"),
            Sharing sharing = Sharing::allowed) {
  std::vector<std::vector<KernelSource>> kernels(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) kernels[i] = {sources[i]};
  Built built;
  built.code =
      find_or_build(DiskCache(folder), toolchain, twice, kernels, sharing, built.compilations);
  return built;
}

bool is_mapped(const std::string& name) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(name) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

TEST_CASE("a process is not waited for beyond its end, though another still holds its pipe") {
  const std::string sleeper = run_process({"sh", "-c", "sleep 2000 & echo $!"}).output;
  CHECK(kill(std::stoi(sleeper), SIGKILL) == 0);
}

TEST_CASE("arguments reach a process as they are") {
  const std::string text = "$(a b); `c` > d";
  CHECK(run_process({"echo", text}).output == text + "\n");
  CHECK(run_process({"false"}).describe_end() == "exited with status 1");
  CHECK(run_process({"/no/such/program"}).end == ProcessResult::End::not_started);
}

TEST_CASE("a failed write names the file and leaves nothing") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/taken";
  fs::create_directory(path);
  CHECK_THROWS_WITH_AS(write_file_atomically(path, "x"), doctest::Contains(path.c_str()),
                       graft::Error);
  CHECK(files_under(folder.path()).empty());
}

TEST_CASE("a digest depends on where its parts divide") {
  CHECK(digest({"ab", "c"}) != digest({"a", "bc"}));
}

TEST_CASE("a damaged or misplaced entry is missing") {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path() + "/é new/folder");
  const std::string key = digest({"key"});
  cache.store(key, "contents");
  REQUIRE(cache.find(key) == "contents");
  const std::string whole = *read_file(cache.path(key));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      write_file_atomically(cache.path(key), damaged);
      CHECK(!cache.find(key));
    }
  }
  write_file_atomically(cache.path(digest({"other"})), whole);
  CHECK(!cache.find(digest({"other"})));
}

TEST_CASE("a folder that others can write is not used") {
  const TemporaryFolder folder;
  const fs::path own = fs::path(DiskCache(folder.path()).path("x")).parent_path();
  CHECK(fs::status(own).permissions() == fs::perms::owner_all);
  fs::permissions(own, fs::perms::all);
  CHECK(!DiskCache(folder.path()).usable());
}

TEST_CASE("trimming keeps what was used last, and the user's own files") {
  const TemporaryFolder folder;
  write_file_atomically(folder.path() + "/notes", "mine");
  const DiskCache cache(folder.path(), 400'000);
  const auto key = [](int i) { return digest({std::to_string(i)}); };
  for (int i = 0; i < 10; ++i) {
    cache.store(key(i), std::string(65'000, 'x'));
    fs::last_write_time(cache.path(key(i)),
                        fs::file_time_type::clock::now() - std::chrono::hours(20 - i));
  }
  REQUIRE(cache.find(key(0)));
  cache.trim();
  std::uintmax_t total = 0;
  for (const fs::path& file : files_under(folder.path())) total += fs::file_size(file);
  CHECK(total <= 400'000);
  CHECK(cache.find(key(0)));
  CHECK(!cache.find(key(1)));
  CHECK(cache.find(key(9)));
  CHECK(read_file(folder.path() + "/notes") == "mine");
}

TEST_CASE("an entry stays whole while processes rewrite it and are killed") {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path());
  const std::string key = digest({"shared"});
  const std::string contents(200'000, 'x');
  cache.store(key, contents);
  std::vector<pid_t> writers;
  for (int i = 0; i < 3; ++i) {
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
      for (int round = 0; round < 10'000; ++round) cache.store(key, contents);
      _exit(0);
    }
    writers.push_back(child);
  }
  for (const pid_t writer : writers) {
    for (int i = 0; i < 50; ++i) CHECK((cache.find(key) == contents));
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
  }
  CHECK((cache.find(key) == contents));
}

TEST_CASE("a host kernel is built once, whatever its name or its batch") {
  const TemporaryFolder folder;
  const Built first = build(folder.path(), {adder("a", 1), adder("b", 2), adder("c", 1)});
  CHECK(first.compilations == 2);
  CHECK(first.call(2, 10) == 21);
  const Built second = build(folder.path(), {adder("x", 3), adder("y", 2)});
  CHECK(second.compilations == 1);
  CHECK(second.call(0, 10) == 23);
  CHECK(second.call(1, 10) == 22);
  CHECK(build(folder.path(), {adder("a", 1), adder("b", 3)}).compilations == 0);

  for (const fs::path& file : files_under(folder.path())) {
    if (fs::file_size(file) > 1000) fs::resize_file(file, 1000);
  }
  const Built rebuilt = build(folder.path(), {adder("a", 1)});
  CHECK(rebuilt.compilations == 1);
  CHECK(rebuilt.call(0, 1) == 3);
}

TEST_CASE("without sharing, an image has no other model's kernel") {
  const TemporaryFolder folder;
  const std::string secret =
      build(folder.path(), {adder("a", 1), adder("b", 2)}).code.kernels[1].entries[0].symbol;
  const auto has_secret = [&](Sharing sharing) {
    const Built built = build(folder.path(), {adder("a", 1)}, toolchain_of("c++"), sharing);
    return Library::from_memory(built.image(0).bytes.bytes()).find(secret.c_str()) != nullptr;
  };
  CHECK(has_secret(Sharing::allowed));
  CHECK(!has_secret(Sharing::none));
  CHECK(build(folder.path(), {adder("a", 1)}, toolchain_of("c++"), Sharing::none).compilations ==
        0);
}

TEST_CASE("libraries from memory stay apart, and go with their last copy") {
  const Built one = build("/dev/null/cache", {adder("a", 1)}),
              two = build("/dev/null/cache", {adder("a", 2)});
  std::optional kept = Library::from_memory(one.image(0).bytes.bytes());
  CHECK(two.call(0, 2) == 6);  // Through the same descriptor.
  CHECK(is_mapped("graft-kernels"));
  kept.reset();
  CHECK(!is_mapped("graft-kernels"));
  CHECK_THROWS_WITH_AS(Library::from_memory({}), doctest::Contains("cannot load"), graft::Error);
}

TEST_CASE("many kernels build in parallel, even with no usable cache") {
  std::vector<KernelSource> sources;
  sources.reserve(60);
  for (int i = 0; i < 60; ++i) sources.push_back(adder("k", i));
  const Built built = build("/dev/null/cache", sources);
  for (int i = 0; i < 60; ++i) CHECK(built.call(i, 1) == 2 + i);
}

TEST_CASE("a warm cache needs no compiler") {
  const TemporaryFolder folder;
  build(folder.path(), {adder("a", 1)});
  graft::Toolchain gone = toolchain_of("c++");
  gone.find_compiler = []() -> graft::Compiler { throw graft::Error("it is gone"); };
  CHECK(build(folder.path(), {adder("a", 1)}, gone).call(0, 1) == 3);
  CHECK_THROWS_WITH_AS(build(folder.path(), {adder("a", 2)}, gone), "it is gone", graft::Error);
}

TEST_CASE("a missing compiler and a refused source are errors") {
  const TemporaryFolder folder;
  CHECK_THROWS_WITH_AS(build(folder.path(), {adder("a", 1)}, toolchain_of("/no/such/c++")),
                       doctest::Contains("'/no/such/c++' could not be started"), graft::Error);
  CHECK_THROWS_WITH_AS(build(folder.path(), {{"a", "int a() { return thrice(1); }"}}),
                       doctest::Contains("thrice"), graft::Error);
}
