"""Runs the ONNX project's node tests, and writes the table of supported operators.

    python3 conformance.py GRAFT SUITE TABLE TARGET...

It fails if a case gives a wrong answer, crashes, or passes on one target and not on another.
"""

import os
import subprocess
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BATCH = 40
GRAPH, NODE, OP_TYPE = 7, 1, 4  # field numbers in onnx.proto


def fields(message: bytes, number: int) -> Iterator[bytes]:
    """The values of a length-delimited protobuf field."""
    position = 0

    def varint() -> int:
        nonlocal position
        value = shift = 0
        while True:
            byte = message[position]
            position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    while position < len(message):
        field, wire_type = divmod(varint(), 8)
        length = {1: 8, 5: 4}[wire_type] if wire_type in (1, 5) else varint() * (wire_type == 2)
        position += length
        if field == number and wire_type == 2:
            yield message[position - length : position]


def only_operator(case: Path) -> str | None:
    graphs = fields((case / "model.onnx").read_bytes(), GRAPH)
    nodes = [node for graph in graphs for node in fields(graph, NODE)]
    return next(fields(nodes[0], OP_TYPE)).decode() if len(nodes) == 1 else None


def run_batch(graft: str, target: str, cases: list[Path]) -> dict[Path, str]:
    """Gives "passed", or "refused: ...", "wrong: ..." or "crashed: ...", for each case."""
    command = [graft, "test", "--target", target, *map(str, cases)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    lines = [line for line in result.stdout.splitlines() if line.startswith(("PASS ", "FAIL "))]
    outcomes = {
        case: "passed" if line.startswith("PASS") else line.removeprefix(f"FAIL {case}: ")
        for case, line in zip(cases, lines, strict=False)
    }
    if rest := cases[len(lines) :]:
        outcomes[rest[0]] = f"crashed: exit status {result.returncode} {result.stderr.strip()}"
        outcomes |= run_batch(graft, target, rest[1:]) if rest[1:] else {}
    return outcomes


def run_all(graft: str, target: str, cases: list[Path]) -> dict[Path, str]:
    batches = [cases[i : i + BATCH] for i in range(0, len(cases), BATCH)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = pool.map(lambda batch: run_batch(graft, target, batch), batches)
        return {case: outcome for part in parts for case, outcome in part.items()}


def kinds(outcomes: dict[Path, str]) -> Counter[str]:
    return Counter(outcome.partition(":")[0] for outcome in outcomes.values())


def write_table(graft: str, cases: list[Path], results: dict[str, dict[Path, str]], table: Path) -> None:
    listing = subprocess.run([graft, "ops"], capture_output=True, text=True, check=True).stdout
    names = [line.split() for line in listing.splitlines()]
    operators = {case: only_operator(case) for case in cases}
    total = Counter(operators.values())
    passed = Counter(operators[case] for case in cases if all(r[case] == "passed" for r in results.values()))
    cells = [f"{op} | {f'{passed[op]} of {total[op]}' if total[op] else ''}" for kind, op in names if kind == "onnx"]
    rows = -(-len(cells) // 3)
    cells += [" | "] * (3 * rows - len(cells))
    lines = [
        "# Supported operators",
        "",
        "`make conformance SUITE=DIR` writes this page. DIR holds the ONNX project's node tests",
        "(`onnx/backend/test/data/node`), and `graft ops` prints the lists.",
        "",
        "## ONNX",
        "",
        f"| Target | Of {len(cases):,} cases, passed | Refused | Wrong | Crashed |",
        "|---|---|---|---|---|",
        *(
            f"| `{target}` | "
            + " | ".join(f"{kinds(r)[k]:,}" for k in ("passed", "refused", "wrong", "crashed"))
            + " |"
            for target, r in results.items()
        ),
        "",
        "Beside each operator is how many of the cases that use it alone pass on all those targets.",
        "[Models](models.md) says what is refused.",
        "",
        "| Operator | Cases " * 3 + "|",
        "|---" * 6 + "|",
        *("| " + " | ".join(cells[row::rows]) + " |" for row in range(rows)),
        "",
        "## Paddle",
        "",
        textwrap.fill(", ".join(f"`{op}`" for kind, op in names if kind == "paddle") + ".", 100),
    ]
    table.write_text("\n".join(lines) + "\n")


def main(graft: str, suite: str, table: str, *targets: str) -> int:
    cases = sorted(model.parent for model in Path(suite).rglob("model.onnx"))
    if not cases:
        sys.exit(f"{suite}: there is no model.onnx below it")
    results = {target: run_all(graft, target, cases) for target in targets}
    faults = 0
    for target, outcomes in results.items():
        for case, outcome in outcomes.items():
            passes_elsewhere = any(other[case] == "passed" for other in results.values())
            if outcome != "passed" and (passes_elsewhere or not outcome.startswith("refused")):
                faults += 1
                print(f"{target}: {case.name}: {outcome}")
        print(f"{target}: " + ", ".join(f"{count} {kind}" for kind, count in sorted(kinds(outcomes).items())))
    write_table(graft, cases, results, Path(table))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
