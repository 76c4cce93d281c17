// Times Graft, and MLIR if this was built with it, on the same programs. It first checks that both
// end with the same IR. `--quick` runs each case once on small programs.
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>

#include "measure.hpp"
#include "side.hpp"

namespace overhead {
namespace {

constexpr std::size_t full_size = 100'000;

struct Row {
  const char* title;
  Flavor flavor;
  void (*work)(Side&);
  std::size_t ops_left = 0;  // As MLIR has it at the full size.
};

const Row rows[]{
    {"walk with a type test", Flavor::plain,
     [](Side& side) { benchmark::DoNotOptimize(side.count_additions()); }},
    {"replace all uses", Flavor::plain, [](Side& side) { side.replace_all_uses(); }},
    {"greedy, nothing matches", Flavor::plain, [](Side& side) { side.greedy(false); }},
    {"greedy, a quarter match", Flavor::rewritable, [](Side& side) { side.greedy(false); }, 66'070},
    {"greedy, 200 more patterns", Flavor::rewritable, [](Side& side) { side.greedy(true); },
     66'070},
    {"single walk", Flavor::rewritable, [](Side& side) { side.single_walk(); }},
    {"CSE", Flavor::redundant, [](Side& side) { side.cse(); }, 83'018},
    {"DCE", Flavor::dead, [](Side& side) { side.dce(); }, 72'778},
    {"clone", Flavor::plain, [](Side& side) { side.clone(); }},
    {"verify", Flavor::plain, [](Side& side) { side.verify(); }},
    {"print", Flavor::plain, [](Side& side) { benchmark::DoNotOptimize(side.print()); }},
};

struct NamedSide {
  std::string name;
  std::unique_ptr<Side> side;
};

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

// Memory comes in pages of 2 MiB, so the script must be long.
double resident_bytes_per_op(Side& side, const Script& script) {
  side.build(script, 1);  // Brings in the code and the harness's own table of values.
  side.clear(true);
  malloc_trim(0);
  const double before = resident_bytes();
  side.build(script, 1);
  return (resident_bytes() - before) / static_cast<double>(script.size());
}

void prepare(Side& side, const Script& script, int functions = 1) {
  side.clear(false);
  malloc_trim(0);  // Merges the free lists, so that malloc lays the new ops out in order.
  side.build(script, functions);
}

void check_results(const std::vector<NamedSide>& sides) {
  for (const Row& row : rows) {
    const Script script = Generator::make(row.flavor, full_size);
    std::string expected;
    for (const auto& [name, side] : sides) {
      prepare(*side, script);
      row.work(*side);
      const std::string listing = side->listing();
      const std::size_t ops = std::count(listing.begin(), listing.end(), '\n');
      if (expected.empty()) expected = listing;
      if (listing != expected || (row.ops_left != 0 && ops != row.ops_left)) {
        throw std::runtime_error(name + " ends with other IR (" + std::to_string(ops) +
                                 " ops) after: " + row.title);
      }
    }
  }
}

template <class Measure>
void register_timed(const std::string& name, Flavor flavor, std::size_t ops, Measure measure) {
  register_case(name, [=, script = Generator::make(flavor, ops)](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(measure(script));
  });
}

void register_row(const Row& row, const std::string& name, Side& side, std::size_t size) {
  register_timed(row.title + ("/" + name), row.flavor, size, [&side, &row](const Script& script) {
    prepare(side, script);
    return seconds_per(script.size(), [&] { row.work(side); });
  });
}

std::vector<std::string> register_side(const std::string& name, Side& side, std::size_t size) {
  std::vector<std::string> titles;
  const auto add = [&](const std::string& title, Flavor flavor, std::size_t ops, auto measure) {
    titles.push_back(title);
    register_timed(title + "/" + name, flavor, ops, measure);
  };
  for (const bool fresh : {true, false}) {
    add(fresh ? "build, fresh memory" : "build, reused memory", Flavor::plain, size,
        [&side, fresh](const Script& script) {
          prepare(side, script);
          side.clear(fresh);
          if (fresh) malloc_trim(0);
          return seconds_per(script.size(), [&] { side.build(script, 1); });
        });
  }
  for (const Row& row : rows) {
    titles.emplace_back(row.title);
    register_row(row, name, side, size);
  }
  add("parse", Flavor::plain, size, [&side](const Script& script) {
    prepare(side, script);
    const std::string text = side.print(), listing = side.listing();
    side.clear(false);
    const double seconds = seconds_per(script.size(), [&] { side.parse(text); });
    if (side.listing() != listing) throw std::runtime_error("the parsed IR differs");
    return seconds;
  });
  add("an empty pass on a function", Flavor::plain, 10,
      [&side, functions = size / 100](const Script& script) {
        prepare(side, script, static_cast<int>(functions));
        return seconds_per(functions * empty_passes, [&] { side.run_empty_passes(); });
      });
  return titles;
}

/// Keeps the median of each case's repetitions.
class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration || run.aggregate_name == "median") {
        nanoseconds_[run.run_name.function_name] = run.GetAdjustedRealTime();
      }
    }
  }

  void print(const char* first, const char* second, const std::vector<Comparison>& table) const {
    std::printf("\n| %-28s | %9s | %9s | %6s |\n|---|--:|--:|--:|\n", "ns per op", first, second,
                "ratio");
    for (const Comparison& row : table) {
      const auto a = nanoseconds_.find(row.first), b = nanoseconds_.find(row.second);
      if (a == nanoseconds_.end()) continue;
      std::printf("| %-28s | %9.1f |", row.title.c_str(), a->second);
      if (b == nanoseconds_.end()) {
        std::printf("\n");
      } else {
        std::printf(" %9.1f | %6.1f |\n", b->second, b->second / a->second);
      }
    }
  }

 private:
  std::map<std::string, double> nanoseconds_;
};

int run(std::vector<std::string> arguments) {
  const bool quick = std::erase(arguments, "--quick") > 0;
  const bool check = std::erase(arguments, "--no-check") == 0;
  if (!quick) {
    arguments.insert(arguments.begin() + 1,
                     {"--benchmark_repetitions=9", "--benchmark_enable_random_interleaving"});
  }
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  int argc = static_cast<int>(argv.size());
  benchmark::Initialize(&argc, argv.data());
  if (benchmark::ReportUnrecognizedArguments(argc, argv.data())) return 2;
  // Freed memory stays with the process, except where a case asks for fresh memory.
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);

  std::vector<NamedSide> sides;
  sides.push_back({"Graft", make_graft_side()});
#ifdef GRAFT_WITH_MLIR
  sides.push_back({"MLIR", make_mlir_side()});
#endif
  const std::size_t size = quick ? full_size / 100 : full_size;
  std::vector<Comparison> against_mlir;
  for (const auto& [name, side] : sides) {
    std::printf("%s: %.0f resident bytes per op\n", name.c_str(),
                resident_bytes_per_op(*side, Generator::make(Flavor::plain, 10 * size)));
    against_mlir.clear();
    for (const std::string& title : register_side(name, *side, size)) {
      against_mlir.push_back({title, title + "/Graft", title + "/MLIR"});
    }
  }
  sides.push_back({"text", make_graft_side(true)});
  std::vector<Comparison> text_against_compiled, text_against_mlir;
  for (const Row& row : rows) {
    const std::string title = row.title;
    if (!title.starts_with("greedy") && title != "single walk") continue;
    register_row(row, "text", *sides.back().side, size);
    text_against_compiled.push_back({title, title + "/Graft", title + "/text"});
    text_against_mlir.push_back({title, title + "/text", title + "/MLIR"});
  }
  if (check) check_results(sides);
  const std::vector<Comparison> scaling = register_scaling(size);

  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);
  medians.print("Graft", "MLIR", against_mlir);
  medians.print("compiled", "text", text_against_compiled);
  medians.print("text", "MLIR", text_against_mlir);
  medians.print(std::to_string(size).c_str(), std::to_string(10 * size).c_str(), scaling);
  return 0;
}

}  // namespace
}  // namespace overhead

int main(int argc, char** argv) {
  try {
    return overhead::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
