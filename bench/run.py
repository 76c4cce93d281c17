"""Times the framework beside MLIR, where that is installed: run.py BUILD [passes|process|builds]...

passes: the benchmarks in this folder. process: the opt commands, whole. builds: a user's build.
"""

import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(sys.argv[1]).resolve()
MLIR_BUILD = BUILD / "mlir"
HAS_MLIR = all(Path("/usr/lib/llvm-22/lib/cmake", name).is_dir() for name in ("mlir", "llvm"))
Command = list[str | Path]
RULES_FILE = """#include "dialect.hpp"
void add_rules(graft::PatternSet& set) { set.add(peephole::rules); }
"""
MAIN_FILE = """#include <graft/opt.hpp>
#include "dialect.hpp"
void add_rules(graft::PatternSet& set);
int main(int argc, char** argv) {
  return graft::opt_main(argc, argv, [](graft::OptRegistry& registry) {
    registry.context.load<peephole::Dialect>();
    add_rules(registry.canonicalization);
  });
}
"""


def measure(command: Command) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and peak MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(title: str, graft: float, mlir: float | None) -> None:
    print(f"| {title:28} | {graft:9.2f} |" + (f" {mlir:9.2f} | {mlir / graft:6.1f} |" if mlir else ""), flush=True)


def configure_mlir(folder: Path, source: Path = ROOT / "bench/overhead/mlir") -> None:
    side = BUILD / "bench/overhead/libbench_overhead_graft.a"
    flags = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG", f"-DGRAFT_SIDE={side}"]
    measure(["cmake", "-S", source, "-B", folder, "-GNinja", *flags])


def passes() -> None:
    if HAS_MLIR:
        configure_mlir(MLIR_BUILD)
        measure(["ninja", "-C", MLIR_BUILD, "bench_overhead"])
    subprocess.run([(MLIR_BUILD if HAS_MLIR else BUILD / "bin") / "bench_overhead"], check=True)
    scopes, merges = BUILD / "bin/bench_scopes", "merge_groups|fresh_search"
    subprocess.run([scopes, f"--benchmark_filter={merges}"], check=True)
    # The walks wait for memory, so they take turns, in a heap that the merges have not scattered.
    in_turns = ["repetitions=9", "enable_random_interleaving=true", "report_aggregates_only=true", "min_time=0.2"]
    subprocess.run([scopes, f"--benchmark_filter=-{merges}", *(f"--benchmark_{flag}" for flag in in_turns)], check=True)


def arith_function(ops: int) -> str:
    """In the generic form, which both read. A tenth of the ops are redundant."""
    generator, values = random.Random(1), ["%a", "%b"]
    lines = ['"func.func"() <{function_type = (i64, i64) -> i64, sym_name = "f"}> ({', "^bb0(%a: i64, %b: i64):"]

    def emit(text: str) -> str:
        lines.append(f"  %{len(lines)} = {text} -> i64")
        return f"%{len(lines) - 1}"

    def binary(name: str, a: str, b: str) -> str:
        flags = " <{overflowFlags = #arith.overflow<none>}>" if name in ("addi", "subi", "muli") else ""
        return emit(f'"arith.{name}"({a}, {b}){flags} : (i64, i64)')

    while len(lines) - 2 < ops:
        x, y, choice = values[-1], generator.choice(values[-32:-1]), generator.randrange(8)
        if choice == 0:
            x, y = binary("addi", x, y), binary("addi", y, x)
        elif choice == 1:
            y = emit(f'"arith.constant"() <{{value = {generator.randrange(1000)} : i64}}> : ()')
        values.append(binary(generator.choice(["addi", "subi", "muli", "xori", "andi", "ori"]), x, y))
    return "\n".join([*lines, f'  "func.return"({values[-1]}) : (i64) -> ()', "}) : () -> ()\n"])


def process(work: Path) -> None:
    source = work / "arith.mlir"
    source.write_text(arith_function(200_000))
    commands: list[Command] = [[BUILD / "bin/graft", "opt", "-p", "cse", source, "-o", work / "graft.mlir"]]
    if shutil.which("mlir-opt-22"):
        commands.append(["mlir-opt-22", "--cse", source, "-o", work / "mlir.mlir"])
    rounds = [[measure(command)[0] for command in commands] for _ in range(5)]
    if len({Path(command[-1]).read_text().count("arith.") for command in commands}) != 1:
        sys.exit("the two commands end with different numbers of ops")
    graft, *mlir = (statistics.median(times) for times in zip(*rounds, strict=True))
    show("opt with CSE, 200,000 ops", graft, mlir[0] if mlir else None)


def many_ops(count: int, with_attributes: bool = False) -> str:
    """Rules that give just operands share their code with others of their shape; those on attributes cannot."""
    lines = ["#include <graft/opt.hpp>", "using namespace graft;", "using namespace graft::variables;"]
    member, field, c = ("std::int64_t n;", "n,", ", c") if with_attributes else ("", "", "")
    for i in range(count):
        spec = f'static constexpr OpSpec spec{{"many.op{i}", pure | same_types}};'
        fields = f"Operand<> a, b; {member} Result<> r{{}}; GRAFT_FIELDS(Op{i}, a, b, {field} r);"
        lines.append(f"struct Op{i} {{ {spec} {fields} }};")
    shapes = ["op<A>(op<B>(x, y#), y), op<B>(y, x#)", "op<A>(x, op<B>(y, x#)), op<B>(x, y#)", "op<A>(x, x#), x"]
    shapes += ["op<A>(op<B>(x, y), op<B>(x, z#)), op<B>(x, op<A>(y, z#))", "op<A>(op<A>(x, y), y#), op<A>(x, y#)"]
    rules = [
        f'rule("r{i}", ' + shapes[i % len(shapes)].replace("A", f"Op{i}").replace("B", f"Op{j}").replace("#", c) + ")"
        for i, j in itertools.pairwise([*range(count), 0])
    ]
    lines.append(f"constexpr auto rules = patterns({', '.join(rules)});")
    ops = ", ".join(f"Op{i}" for i in range(count))
    return "\n".join(
        [*lines, f"void add(OptRegistry& r) {{ r.context.load<{ops}>(); r.canonicalization.add(rules); }}\n"]
    )


def builds(work: Path) -> None:
    compiler = json.loads((BUILD / "compile_commands.json").read_text())[0]["command"].split()[0]
    flags: Command = [compiler, "-std=c++20", "-O2", "-DNDEBUG", f"-I{ROOT}/include"]
    peephole = ROOT / "examples/peephole"
    libraries = [BUILD / f"src/{name}/libgraft_{name}.a" for name in ("opt", "system")]
    graft = min(measure([*flags, peephole / "opt.cpp", *libraries, "-o", work / "opt"])[1] for _ in range(2))
    # As the tutorial advises: the rules in a file of their own, after a precompiled header.
    (work / "all.hpp").write_text("#include <graft/rewrite.hpp>\n")
    (work / "rules.cpp").write_text(RULES_FILE)
    (work / "main.cpp").write_text(MAIN_FILE)
    measure([*flags, f"-I{peephole}", "-c", work / "main.cpp", "-o", work / "main.o"])

    def rebuild(level: str) -> float:
        measure([*flags, level, "-xc++-header", work / "all.hpp"])
        sources: Command = ["-include", work / "all.hpp", f"-I{peephole}", work / "rules.cpp", work / "main.o"]
        return min(measure([*flags, level, *sources, *libraries, "-o", work / "opt"])[1] for _ in range(2))

    whole = again = None
    if HAS_MLIR:
        source = shutil.copytree(ROOT / "bench/overhead", work / "overhead") / "mlir"
        configure_mlir(work / "mlir", source)
        whole = measure(["ninja", "-C", work / "mlir", "-j1", "peephole_opt"])[1]
        (source / "patterns.cpp").touch()
        again = measure(["ninja", "-C", work / "mlir", "-j1", "peephole_opt"])[1]
    show("build a dialect and its opt", graft, whole)
    show("rebuild after a pattern", rebuild("-O2"), again)
    show("the same, that file at -O0", rebuild("-O0"), None)
    precompiled = BUILD / "src/precompiled/libgraft_precompiled.a"
    bril: Command = [ROOT / "examples/bril/main.cpp", "-o", work / "bril"]
    show("examples/bril, headers alone", measure([*flags, *bril])[1], None)
    show("with graft::precompiled", measure([*flags, "-DGRAFT_PRECOMPILED", *bril, precompiled])[1], None)
    for count, with_attributes in (10, False), (200, False), (200, True):
        (work / "many.cpp").write_text(many_ops(count, with_attributes))
        _, seconds, megabytes = measure([*flags, "-c", work / "many.cpp", "-o", work / "many.o"])
        show(f"{count} ops and rules{' on attributes' * with_attributes}, {megabytes:.0f} MB", seconds, None)


def main() -> None:
    parts = sys.argv[2:] or ["passes", "process", "builds"]
    if not HAS_MLIR:
        print("To compare with MLIR, install libmlir-22-dev, mlir-22-tools and llvm-22-dev.")
    if "passes" in parts:
        passes()
    print(f"\n| {'seconds':28} | {'Graft':>9} | {'MLIR':>9} | {'ratio':>6} |\n|---|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as work:
        for part in (process, builds):
            if part.__name__ in parts:
                part(Path(work))


if __name__ == "__main__":
    main()
