"""Streams a language model's answer, from a file that export_decoder.py made.

    pip install tokenizers
    python generate.py FOLDER/q4.onnx "Why is the sky blue?"
"""

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

import graft


def greedy_tokens(model: graft.Model, prompt: list[int]) -> Iterator[int]:
    """Yields the most likely next token, for as long as the caller asks."""
    cache = {name: name.replace("past", "present") for name in model.input_names if name.startswith("past")}
    session = model.session(state=cache)
    new, length = prompt, 0
    while True:
        positions = np.arange(length, length := length + len(new))
        [logits] = session(input_ids=[new], attention_mask=np.ones((1, length), np.int64), position_ids=positions[None])
        new = [int(logits[0, -1].argmax())]
        yield new[0]


def main() -> None:
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    parser = argparse.ArgumentParser(description="Streams a language model's answer.")
    parser.add_argument("model", type=Path)
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=200, help="the most to make")
    parser.add_argument("--target", default="auto")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(options.model.with_name("tokenizer.json")))
    prompt = tokenizer.encode(f"<|im_start|>user\n{options.question}<|im_end|>\n<|im_start|>assistant\n").ids
    end = tokenizer.token_to_id("<|im_end|>")
    tokens = greedy_tokens(graft.compile(options.model, options.target), prompt)

    text, times = DecodeStream(skip_special_tokens=True), []
    for token in takewhile(lambda token: token != end, islice(tokens, options.tokens)):
        print(text.step(tokenizer, token) or "", end="", flush=True)
        times.append(time.perf_counter())
    print()
    if len(times) > 1:
        print(f"{(len(times) - 1) / (times[-1] - times[0]):.0f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
