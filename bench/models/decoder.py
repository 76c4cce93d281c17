"""Times a language model's prompt and its tokens beside ONNX Runtime, and measures the memory that it needs.

    python decoder.py FOLDER [--threads N] [--memory] [f32 | f16 | q4 ...]

FOLDER holds what examples/python/export_decoder.py writes. The bandwidth is the weights and the cache that a token
reads, as a share of what NumPy reads from a large array on as many threads.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
from compare import session
from generate import greedy_tokens
from tokenizers import Tokenizer
from turns import in_turns, milliseconds

import graft

PROMPT, TOKENS = 1500, 30
PEAK = """
import sys, itertools, graft
from generate import greedy_tokens
tokens = greedy_tokens(graft.compile(sys.argv[1], "host"), [1000] * int(sys.argv[2]))
list(itertools.islice(tokens, 10))
print(next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) * 1024)
"""


def prompt_for(folder: Path) -> list[int]:
    """Real text: the start of Python's documentation of its statistics."""
    text = Path(statistics.__file__).read_text()
    return Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids[:PROMPT]


class Peer:
    """ONNX Runtime. The cache stays in its own tensors, and so costs no copy into NumPy."""

    def __init__(self, path: Path, threads: int) -> None:
        self.session = session(path, threads)
        self.empty = {
            port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), "f2" if "16" in port.type else "f4")
            for port in self.session.get_inputs()
            if port.name.startswith("past")
        }
        self.cache_bytes_per_token = sum(x.shape[1] * x.shape[3] * x.itemsize for x in self.empty.values())

    def greedy_tokens(self, prompt: list[int]) -> Iterator[int]:
        from onnxruntime import OrtValue

        cache = [OrtValue.ortvalue_from_numpy(x) for x in self.empty.values()]
        new, length = prompt, 0
        while True:
            positions = np.arange(length, length := length + len(new))
            given = {"input_ids": [new], "attention_mask": np.ones((1, length), np.int64), "position_ids": [positions]}
            feed = {name: OrtValue.ortvalue_from_numpy(np.array(x)) for name, x in given.items()}
            logits, *cache = self.session.run_with_ort_values(None, feed | dict(zip(self.empty, cache, strict=True)))
            new = [int(logits.numpy()[0, -1].argmax())]
            yield new[0]


def bytes_per_millisecond(threads: int) -> float:
    arrays = [np.ones((1 << 30) // threads, np.uint8) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        return (1 << 30) / min(milliseconds(lambda: list(pool.map(np.max, arrays))) for _ in range(5))


def weight_bytes_per_token(path: Path) -> int:
    """Of a table that is only gathered from, a token reads next to nothing."""
    graph = onnx.load(path).graph
    read = {name for node in graph.node if not node.op_type.startswith("Gather") for name in node.input}
    return sum(len(tensor.raw_data) for tensor in graph.initializer if tensor.name in read)


def compare(path: Path, threads: int, rounds: int, bandwidth: float) -> None:
    prompt = prompt_for(path.parent)
    model, peer = graft.compile(path, "host", threads=threads), Peer(path, threads)
    starts = [lambda: greedy_tokens(model, prompt), lambda: peer.greedy_tokens(prompt)]
    prompts = in_turns([lambda start=start: milliseconds(start().__next__) for start in starts], rounds)

    texts = [list(islice(start(), 100)) for start in starts]
    same = next((i for i, (ours, theirs) in enumerate(zip(*texts, strict=True)) if ours != theirs), 100)
    if path.stem == "f32" and same < 100:
        raise SystemExit(f"the greedy texts part after {same} tokens")

    streams = [start() for start in starts]
    sides = [lambda x=x: statistics.median([milliseconds(x.__next__) for _ in range(TOKENS)]) for x in streams]
    tokens = in_turns(sides, rounds)
    read = weight_bytes_per_token(path) + peer.cache_bytes_per_token * (PROMPT + rounds * TOKENS // 2)
    print(
        f"| {path.stem} | {tokens[0]:.2f} | {tokens[1]:.2f} | {tokens[1] / tokens[0]:.2f} "
        f"| {read / tokens[0] / bandwidth:.0%} | {prompts[0]:.0f} | {prompts[1]:.0f} | {prompts[1] / prompts[0]:.2f} "
        f"| {same} |",
        flush=True,
    )


def measure_memory(paths: list[Path]) -> None:
    lengths = (PROMPT, 2 * PROMPT, 4 * PROMPT)
    print("\n| peak of the process, and its bound, MB | " + " | ".join(f"{n} tokens" for n in lengths) + " |")
    print("|---" * (len(lengths) + 1) + "|")
    for path in paths:
        cache = Peer(path, 1).cache_bytes_per_token
        cells = []
        for length in lengths:
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path, str(length)]))
            cells.append(f"{peak / 1e6:.0f} of {(1.25 * path.stat().st_size + cache * length) / 1e6 + 100:.0f}")
        print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a language model beside ONNX Runtime.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=["f32", "f16", "q4"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="measure that instead")
    args = parser.parse_intermixed_args()
    paths = [args.folder / f"{kind}.onnx" for kind in args.kinds]
    if args.memory:
        return measure_memory(paths)
    bandwidth = bytes_per_millisecond(args.threads)
    print(
        f"\n| threads: {args.threads} | token, ms | ONNX Runtime | ratio | of {bandwidth / 1e6:.0f} GB/s "
        "| prompt, ms | ONNX Runtime | ratio | tokens that agree |"
    )
    print("|---" * 9 + "|")
    for path in paths:
        compare(path, args.threads, args.rounds, bandwidth)


if __name__ == "__main__":
    main()
